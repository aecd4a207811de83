-- The steps of load.sh for PostgreSQL; steps.awk explains the notation. The load is one
-- transaction, in which a table that exists is emptied and filled, and so keeps all that is on it.

--: step locate
BEGIN ISOLATION LEVEL READ COMMITTED;
-- Another load of this schema, or the end of an interrupted one, is waited for.
SELECT pg_advisory_xact_lock(hashtext('unbson ' || COALESCE(current_schema(), '')));
SELECT 'current', '', current_schema(), 0;

--: step inspect
SELECT 'table', nspname, relname,
  CASE relkind WHEN 'r' THEN 'table' WHEN 'v' THEN 'view' ELSE 'other' END,
  obj_description(t.oid, 'pg_class')
FROM pg_class AS t JOIN pg_namespace AS s ON s.oid = relnamespace
WHERE nspname IN (@SCHEMAS@) AND relkind IN ('r', 'v', 'm', 'p', 'f');

--: step find_objects
SELECT 'column', nspname, relname, attname, format_type(atttypid, atttypmod), attnotnull::INT,
  (SELECT COUNT(*) FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p' AND attnum = ANY (conkey)),
  col_description(t.oid, attnum)
FROM pg_class AS t JOIN pg_namespace AS s ON s.oid = relnamespace JOIN pg_attribute ON attrelid = t.oid
WHERE nspname IN (@SCHEMAS@) AND relkind = 'r' AND attnum > 0 AND NOT attisdropped AND attgenerated = '';

SELECT 'index', nspname, t.relname, attname, i.relname
FROM pg_depend JOIN pg_class AS i ON classid = 'pg_class'::REGCLASS AND i.oid = objid AND i.relkind = 'i'
JOIN pg_class AS t ON refclassid = 'pg_class'::REGCLASS AND t.oid = refobjid
JOIN pg_namespace AS s ON s.oid = t.relnamespace
LEFT JOIN pg_attribute ON attrelid = t.oid AND attnum = refobjsubid
WHERE nspname IN (@SCHEMAS@);

-- The user's foreign keys are dropped and added again, which also proves them on the new rows.
SELECT 'reference', cs.nspname, c.relname, attname, conname, ps.nspname, p.relname, '',
  CASE WHEN confdeltype IN ('a', 'r') THEN 'depends' ELSE 'blocks' END,
  format('ALTER TABLE %I.%I DROP CONSTRAINT %I;', cs.nspname, c.relname, conname),
  format('ALTER TABLE %1$I.%2$I ADD CONSTRAINT %3$I %4$s; COMMENT ON CONSTRAINT %3$I ON %1$I.%2$I IS %5$L;',
    cs.nspname, c.relname, conname, pg_get_constraintdef(k.oid), obj_description(k.oid, 'pg_constraint'))
FROM pg_constraint AS k
JOIN pg_class AS c ON c.oid = conrelid JOIN pg_namespace AS cs ON cs.oid = c.relnamespace
JOIN pg_class AS p ON p.oid = confrelid JOIN pg_namespace AS ps ON ps.oid = p.relnamespace
JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
WHERE conparentid = 0 AND (cs.nspname IN (@SCHEMAS@) OR ps.nspname IN (@SCHEMAS@));

SELECT DISTINCT 'uses', s.nspname, t.relname, attname,
  CASE WHEN deptype = 'n' AND classid <> ALL ('{pg_constraint,pg_attrdef}'::REGCLASS[])
    THEN 'typed' ELSE 'attached' END,
  CASE WHEN v.oid IS NULL THEN pg_describe_object(classid, objid, objsubid) ELSE 'view' END,
  vs.nspname, v.relname
FROM pg_depend JOIN pg_class AS t ON refclassid = 'pg_class'::REGCLASS AND t.oid = refobjid
JOIN pg_namespace AS s ON s.oid = t.relnamespace
LEFT JOIN pg_attribute ON attrelid = t.oid AND attnum = refobjsubid
LEFT JOIN pg_rewrite AS r ON classid = 'pg_rewrite'::REGCLASS AND r.oid = objid AND rulename = '_RETURN'
LEFT JOIN pg_class AS v ON v.oid = ev_class LEFT JOIN pg_namespace AS vs ON vs.oid = v.relnamespace
WHERE s.nspname IN (@SCHEMAS@) AND t.relkind IN ('r', 'v') AND deptype IN ('n', 'a')
  AND NOT (classid = 'pg_class'::REGCLASS AND objid IN (SELECT indexrelid FROM pg_index))
  AND NOT (classid = 'pg_constraint'::REGCLASS
    AND objid IN (SELECT oid FROM pg_constraint WHERE contype IN ('p', 'f', 'n')));

SELECT 'uses', nspname, relname, '', effect, object
FROM pg_class AS t JOIN pg_namespace AS s ON s.oid = relnamespace, LATERAL (
  SELECT 'policy', 'the row security of ' || relname WHERE relrowsecurity
  UNION ALL
  SELECT 'attached', 'the grant to ' || COALESCE(NULLIF(grantee::REGROLE::TEXT, '-'), 'PUBLIC')
  FROM (SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = t.oid) AS lists (list),
    aclexplode(list) WHERE grantee <> relowner
  UNION ALL
  SELECT 'blocks', 'delete trigger ' || tgname FROM pg_trigger
  WHERE tgrelid = t.oid AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 8 <> 0
  UNION ALL
  SELECT 'follows', 'rule ' || rulename FROM pg_rewrite WHERE ev_class = t.oid AND ev_type IN ('3', '4')
  UNION ALL
  SELECT 'blocks', 'the inheritance of ' || inhrelid::REGCLASS FROM pg_inherits
  WHERE t.oid IN (inhparent, inhrelid)
) AS objects (effect, object)
WHERE nspname IN (@SCHEMAS@) AND relkind IN ('r', 'v');

-- A load fires no trigger. COPY refuses row security that binds the owner too. Replacing a view
-- resets its options.
SELECT 'aside', nspname, relname, before, after
FROM pg_class AS t JOIN pg_namespace AS s ON s.oid = relnamespace,
format('%I.%I', nspname, relname) AS name, LATERAL (
  SELECT format('ALTER TABLE %s DISABLE TRIGGER %I;', name, tgname),
    format('ALTER TABLE %s ENABLE %s TRIGGER %I;', name,
      CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, tgname)
  FROM pg_trigger WHERE tgrelid = t.oid AND NOT tgisinternal AND tgenabled <> 'D' AND relkind = 'r'
  UNION ALL
  SELECT format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY;', name),
    format('ALTER TABLE %s FORCE ROW LEVEL SECURITY;', name) WHERE relforcerowsecurity
  UNION ALL
  SELECT '', format('ALTER VIEW %s SET (%s);', name, array_to_string(reloptions, ', '))
  WHERE relkind = 'v' AND reloptions IS NOT NULL
) AS statements (before, after)
WHERE nspname IN (@SCHEMAS@) AND relkind IN ('r', 'v');

--: step prepare
--: do create_schemas
--: each aside
@BEFORE@
--: end
--: each user_reference
@BEFORE@
--: end
--: do drop_old_references
--: do drop_old_tables
--: each old_index
DROP INDEX @SCHEMA@.@NAME@;
--: end
--: each kept
TRUNCATE ONLY @TABLE@;
--: end
--: each gone
ALTER TABLE @TABLE@ DROP COLUMN @NAME@;
--: end
--: each retyped
ALTER TABLE @TABLE@ ALTER COLUMN @NAME@ TYPE @TYPE@ USING NULL;
--: end
--: each loosened
ALTER TABLE @TABLE@ ALTER COLUMN @NAME@ DROP NOT NULL;
--: end
--: each tightened
ALTER TABLE @TABLE@ ALTER COLUMN @NAME@ SET NOT NULL;
--: end
--: each added
ALTER TABLE @TABLE@ ADD COLUMN @NAME@ @DECLARATION@;
--: end
--: do create_tables
-- Default privileges may give a new child table readers that were taken from its parent.
--: each new_child
SELECT format('DO %L', format('BEGIN RAISE USING MESSAGE = %L; END', format(
  '%s is new, and %s could read it but not its parent: create it as schema.sql does, set its grants, and load again',
  @'table'@, reader)))
FROM pg_class, aclexplode(relacl), COALESCE(
  (SELECT rolname::TEXT FROM pg_roles WHERE oid = grantee), 'public') AS reader
WHERE oid = @'TABLE'@::REGCLASS AND privilege_type = 'SELECT' AND grantee <> relowner
  AND NOT has_table_privilege(reader, @'PARENT'@, 'SELECT')
\gexec
--: end
--: include load.sql
--: include check.sql
--: include stage.sql
--: do patch
--: do add_primary_keys
--: each index
CREATE @UNIQUE@INDEX @NAME@ ON @TABLE@ @INDEXED@;
--: end
-- Autovacuum counts the loaded rows only at the commit, and so analyzes the tables again soon after
-- it. Where it is left to do that, a quarter of the usual sample serves until then.
SELECT 'SET LOCAL default_statistics_target = '
  || (current_setting('default_statistics_target')::INT + 3) / 4
WHERE current_setting('autovacuum')::BOOL AND current_setting('track_counts')::BOOL AND NOT EXISTS (
  SELECT FROM pg_class JOIN pg_namespace AS s ON s.oid = relnamespace
  WHERE nspname IN (@SCHEMAS@) AND reloptions::TEXT LIKE '%autovacuum%')
\gexec
--: each table
ANALYZE @TABLE@;
--: end
-- Merging the indexes of two keys proves a foreign key in half the time, which the planner misses.
SET LOCAL enable_hashjoin = off;
--: do relate
RESET enable_hashjoin;
-- A view reads with its owner's rights unless it is told otherwise.
--: each guarded_view
ALTER VIEW @TABLE@ SET (security_invoker = true);
--: end
--: each user_reference
@AFTER@
--: end
--: each aside
@AFTER@
--: end
--: do describe
--: do marked_unfinished
--: do marked_loaded
