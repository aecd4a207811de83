-- The steps of load.sh for Redshift; steps.awk explains the notation. The load is one transaction,
-- in which a table that exists is emptied and filled, and so keeps its grants, policies and views.
-- Only the leader has the catalog, so no query joins it with a table.

--: step locate
SELECT 'current', '', CURRENT_SCHEMA(), 1;

--: step inspect
SELECT 'table', nspname, relname, CASE relkind WHEN 'r' THEN 'table' ELSE 'view' END,
  obj_description(t.oid, 'pg_class')
FROM pg_class AS t JOIN pg_namespace AS s ON s.oid = relnamespace
WHERE nspname IN (@SCHEMAS@) AND relkind IN ('r', 'v');

--: step find_objects
SELECT 'column', nspname, relname, attname, format_type(atttypid, atttypmod),
  CASE WHEN attnotnull THEN 1 ELSE 0 END, CASE WHEN attnum = ANY (conkey) THEN 1 ELSE 0 END,
  col_description(t.oid, attnum)
FROM pg_class AS t JOIN pg_namespace AS s ON s.oid = relnamespace
JOIN pg_attribute ON attrelid = t.oid LEFT JOIN pg_constraint ON conrelid = t.oid AND contype = 'p'
WHERE nspname IN (@SCHEMAS@) AND relkind = 'r' AND attnum > 0 AND NOT attisdropped;

SELECT 'reference', cs.nspname, c.relname, attname, conname, ps.nspname, p.relname, '', 'depends'
FROM pg_constraint AS k
JOIN pg_class AS c ON c.oid = conrelid JOIN pg_namespace AS cs ON cs.oid = c.relnamespace
JOIN pg_class AS p ON p.oid = confrelid JOIN pg_namespace AS ps ON ps.oid = p.relnamespace
JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1];

SELECT DISTINCT 'uses', s.nspname, t.relname, attname, 'defined', 'view', vs.nspname, v.relname
FROM pg_depend JOIN pg_rewrite AS r ON r.oid = objid
JOIN pg_class AS v ON v.oid = ev_class JOIN pg_namespace AS vs ON vs.oid = v.relnamespace
JOIN pg_class AS t ON t.oid = refobjid JOIN pg_namespace AS s ON s.oid = t.relnamespace
LEFT JOIN pg_attribute ON attrelid = t.oid AND attnum = refobjsubid
WHERE s.nspname IN (@SCHEMAS@) AND v.oid <> t.oid;

SELECT 'uses', nspname, relname, '', 'attached', 'a grant on', '', relname
FROM pg_class AS t JOIN pg_namespace AS s ON s.oid = relnamespace
WHERE nspname IN (@SCHEMAS@) AND relacl[2] IS NOT NULL;

SELECT 'reader', schemaname, viewname, definition FROM pg_views
WHERE definition ILIKE '%with no schema binding%';

--: step probe
--: each doubtful
SELECT 'filled', @'schema'@, @'table'@ FROM @TABLE@ LIMIT 1;
--: end
--: if may_be_guarded
SELECT 'uses', relschema, relname, '', 'policy', 'the row security of', '', relname
FROM svv_rls_relation WHERE is_rls_on;
--: end
-- A column that changes is dropped and added, which would unmask it.
--: if altered
SELECT 'uses', schema_name, table_name, '*', 'defined', 'masking policy', '', policy_name
FROM svv_attached_masking_policy;
--: end

-- TRUNCATE would commit. A transaction can change neither a column's type nor its NOT NULL.
--: step prepare
BEGIN;
--: do create_schemas
--: do drop_old_references
--: do drop_old_tables
--: each kept
DELETE FROM @TABLE@;
--: end
--: each gone
ALTER TABLE @TABLE@ DROP COLUMN @NAME@;
--: end
--: each altered
ALTER TABLE @TABLE@ DROP COLUMN @NAME@;
--: end
--: each added_or_altered
ALTER TABLE @TABLE@ ADD COLUMN @NAME@ @TYPE@;
--: end
--: do create_tables
--: include load.sql
--: include check.sql
--: include stage.sql
--: do patch
--: do add_primary_keys
--: each table
ANALYZE @TABLE@;
--: end
--: do relate
--: do describe
--: do marked_unfinished
--: do marked_loaded

--: step create_registry
--: each no_registry
CREATE TABLE IF NOT EXISTS @REGISTRY@ (
  kind VARCHAR, root_table VARCHAR, table_name VARCHAR, name VARCHAR, declared_as VARCHAR(65535),
  description VARCHAR(4096), contents VARCHAR, run VARCHAR, state VARCHAR
);
--: end
