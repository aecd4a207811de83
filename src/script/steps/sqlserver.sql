-- The steps of load.sh for SQL Server; steps.awk explains the notation. The load is one
-- transaction, in which a table that exists is emptied and filled, and so keeps all that is on it.

-- sqlcmd pads and cuts the fields of a result, so answers are gathered in a table and printed.
--: step ask
CREATE TABLE #answers (
  number INT IDENTITY,
  a NVARCHAR(MAX), b NVARCHAR(MAX), c NVARCHAR(MAX), d NVARCHAR(MAX),
  e NVARCHAR(MAX), f NVARCHAR(MAX), g NVARCHAR(MAX), h NVARCHAR(MAX),
  i NVARCHAR(MAX), j NVARCHAR(MAX), k NVARCHAR(MAX)
);
GO

--: step print
DECLARE @line NVARCHAR(MAX), @lines CURSOR;
SET @lines = CURSOR FAST_FORWARD FOR SELECT (
  SELECT STRING_AGG(CAST(REPLACE(REPLACE(REPLACE(COALESCE(field, N''), N'\', N'\\'), NCHAR(9), N'\t'), NCHAR(10), N'\n')
    AS NVARCHAR(MAX)), NCHAR(9)) WITHIN GROUP (ORDER BY place)
  FROM (VALUES (1, a), (2, b), (3, c), (4, d), (5, e), (6, f), (7, g), (8, h), (9, i), (10, j), (11, k))
    AS fields (place, field)
) FROM #answers ORDER BY number;
OPEN @lines;
FETCH NEXT FROM @lines INTO @line;
WHILE @@FETCH_STATUS = 0
BEGIN
  PRINT @line;
  FETCH NEXT FROM @lines INTO @line;
END;
GO

--: step locate
-- Another load, or the end of an interrupted one, is waited for.
EXEC sp_getapplock @Resource = N'unbson', @LockMode = 'Exclusive', @LockOwner = 'Session';
PRINT CONCAT(N'current', NCHAR(9), NCHAR(9), REPLACE(SCHEMA_NAME(), N'\', N'\\'), NCHAR(9),
  IIF(N'a' = N'A', 1, 0));
GO

--: step inspect
--: do ask
INSERT INTO #answers (a, b, c, d, e)
SELECT N'table', SCHEMA_NAME(t.schema_id), t.name, IIF(t.type = 'U', N'table', N'view'), CAST(p.value AS NVARCHAR(1000))
FROM sys.objects AS t LEFT JOIN sys.extended_properties AS p
  ON p.class = 1 AND p.major_id = t.object_id AND p.minor_id = 0 AND p.name = N'MS_Description'
WHERE t.type IN ('U', 'V') AND SCHEMA_NAME(t.schema_id) IN (@SCHEMAS@);
--: do print

--: step recall
--: if found
--: do ask
--: do find_objects
--: end
--: each registry
INSERT INTO #answers (a, b, c, d, e, f, g, h, i, j, k)
SELECT N'loaded', @'schema'@, kind, root_table, table_name, name, declared_as, description, run, state,
  contents
FROM @REGISTRY@;
--: end
--: if found
--: do print
--: end

--: step find_objects
INSERT INTO #answers (a, b, c, d, e, f, g, h)
SELECT N'column', SCHEMA_NAME(t.schema_id), t.name, c.name,
  CONCAT(y.name, CASE
    WHEN c.max_length = -1 THEN N'(max)'
    WHEN y.name IN (N'varchar', N'varbinary') THEN CONCAT(N'(', c.max_length, N')')
    WHEN y.name = N'nvarchar' THEN CONCAT(N'(', c.max_length / 2, N')')
    WHEN y.name = N'decimal' THEN CONCAT(N'(', c.[precision], N',', c.scale, N')')
    WHEN y.name = N'datetime2' THEN CONCAT(N'(', c.scale, N')')
  END),
  IIF(c.is_nullable = 1, 0, 1),
  (SELECT COUNT(*) FROM sys.indexes AS i
    JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
    WHERE i.is_primary_key = 1 AND i.object_id = t.object_id AND k.column_id = c.column_id),
  CAST(p.value AS NVARCHAR(1000))
FROM sys.tables AS t JOIN sys.columns AS c ON c.object_id = t.object_id
JOIN sys.types AS y ON y.user_type_id = c.user_type_id
LEFT JOIN sys.extended_properties AS p
  ON p.class = 1 AND p.major_id = t.object_id AND p.minor_id = c.column_id AND p.name = N'MS_Description'
WHERE SCHEMA_NAME(t.schema_id) IN (@SCHEMAS@) AND c.is_computed = 0;

INSERT INTO #answers (a, b, c, d, e)
SELECT N'index', SCHEMA_NAME(t.schema_id), t.name, COL_NAME(t.object_id, k.column_id), i.name
FROM sys.tables AS t JOIN sys.indexes AS i ON i.object_id = t.object_id
JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
WHERE SCHEMA_NAME(t.schema_id) IN (@SCHEMAS@) AND i.is_primary_key = 0;

-- The user's foreign keys rest during the load, and are then proved on the new rows.
INSERT INTO #answers (a, b, c, d, e, f, g, h, i, j, k)
SELECT N'reference', OBJECT_SCHEMA_NAME(f.parent_object_id), OBJECT_NAME(f.parent_object_id),
  COL_NAME(f.parent_object_id, k.parent_column_id), f.name,
  OBJECT_SCHEMA_NAME(f.referenced_object_id), OBJECT_NAME(f.referenced_object_id),
  COL_NAME(f.referenced_object_id, k.referenced_column_id),
  IIF(f.delete_referential_action = 0, N'typed', N'blocks'),
  CONCAT(o.alteration, N' NOCHECK CONSTRAINT ', QUOTENAME(f.name), N';'),
  IIF(f.is_disabled = 1, N'', CONCAT(o.alteration, N' WITH CHECK CHECK CONSTRAINT ', QUOTENAME(f.name), N';'))
FROM sys.foreign_keys AS f JOIN sys.foreign_key_columns AS k ON k.constraint_object_id = f.object_id
CROSS APPLY (SELECT CONCAT(N'ALTER TABLE ', QUOTENAME(OBJECT_SCHEMA_NAME(f.parent_object_id)), N'.',
  QUOTENAME(OBJECT_NAME(f.parent_object_id))) AS alteration) AS o
ORDER BY k.constraint_column_id;

INSERT INTO #answers (a, b, c, d, e, f, h)
SELECT N'uses', OBJECT_SCHEMA_NAME(u.id), OBJECT_NAME(u.id), u.column_name, u.effect, u.kind, u.name
FROM (
  SELECT target_object_id AS id, N'' AS column_name, N'policy' AS effect, N'security policy' AS kind,
    OBJECT_NAME(object_id) AS name
  FROM sys.security_predicates
  UNION ALL
  SELECT object_id, name, N'defined', N'the mask of', name FROM sys.masked_columns WHERE is_masked = 1
  UNION ALL
  SELECT major_id, N'', N'attached', N'the grant to', USER_NAME(grantee_principal_id)
  FROM sys.database_permissions WHERE class = 1 AND major_id > 0
  UNION ALL
  SELECT parent_object_id, N'', N'attached', N'constraint or trigger', name
  FROM sys.objects WHERE type IN ('C', 'D', 'TR')
  UNION ALL
  SELECT t.parent_id, N'', N'blocks', N'delete trigger', t.name
  FROM sys.triggers AS t JOIN sys.trigger_events AS e ON e.object_id = t.object_id
  WHERE t.parent_class = 1 AND t.is_disabled = 0 AND e.type_desc = N'DELETE'
  UNION ALL
  SELECT object_id, N'', N'blocks', N'the history of', name FROM sys.tables WHERE temporal_type <> 0
) AS u;

INSERT INTO #answers (a, b, c, d)
SELECT N'reader', SCHEMA_NAME(v.schema_id), v.name, SUBSTRING(OBJECT_DEFINITION(v.object_id), 1, 3000)
FROM sys.views AS v;

-- A load fires no trigger, and a filter would hide rows from it. A view with * keeps the places of
-- its columns until it is refreshed.
INSERT INTO #answers (a, b, c, d, e)
SELECT DISTINCT N'aside', OBJECT_SCHEMA_NAME(s.id), OBJECT_NAME(s.id), s.before_load, s.after_load
FROM (
  SELECT parent_id AS id,
    CONCAT(N'ALTER TABLE ', o.name, N' DISABLE TRIGGER ', QUOTENAME(t.name), N';') AS before_load,
    CONCAT(N'ALTER TABLE ', o.name, N' ENABLE TRIGGER ', QUOTENAME(t.name), N';') AS after_load
  FROM sys.triggers AS t CROSS APPLY (
    SELECT CONCAT(QUOTENAME(OBJECT_SCHEMA_NAME(parent_id)), N'.', QUOTENAME(OBJECT_NAME(parent_id))) AS name
  ) AS o WHERE parent_class = 1 AND is_disabled = 0
  UNION ALL
  SELECT target_object_id, CONCAT(o.alteration, N' WITH (STATE = OFF);'), CONCAT(o.alteration, N' WITH (STATE = ON);')
  FROM sys.security_predicates AS d JOIN sys.security_policies AS p ON p.object_id = d.object_id CROSS APPLY (
    SELECT CONCAT(N'ALTER SECURITY POLICY ', QUOTENAME(SCHEMA_NAME(p.schema_id)), N'.', QUOTENAME(p.name)) AS alteration
  ) AS o WHERE p.is_enabled = 1
  UNION ALL
  SELECT d.referenced_id, N'', CONCAT(N'EXEC sp_refreshview N', QUOTENAME(
    CONCAT(QUOTENAME(SCHEMA_NAME(v.schema_id)), N'.', QUOTENAME(v.name)), N''''), N';')
  FROM sys.sql_expression_dependencies AS d JOIN sys.views AS v ON v.object_id = d.referencing_id
  WHERE d.is_schema_bound_reference = 0 AND OBJECT_DEFINITION(v.object_id) LIKE N'%*%'
) AS s;

--: step probe
--: each doubtful
IF EXISTS (SELECT 1 FROM @TABLE@)
  PRINT REPLACE(CONCAT(N'filled', NCHAR(9), @'schema'@, NCHAR(9), @'table'@), N'\', N'\\');
GO
--: end

--: step prepare
BEGIN TRANSACTION;
EXEC sp_getapplock @Resource = N'unbson', @LockMode = 'Exclusive';
GO
--: each named_schema
IF SCHEMA_ID(@'schema'@) IS NULL EXEC (N'CREATE SCHEMA ' + @'SCHEMA'@);
--: end
--: each aside
@BEFORE@
--: end
--: each user_reference
@BEFORE@
--: end
--: do drop_old_references
--: do drop_old_tables
--: each old_index
DROP INDEX @NAME@ ON @TABLE@;
--: end
-- TRUNCATE is refused where anything refers to the table, or replicates it.
--: each kept
DELETE FROM @TABLE@ WITH (TABLOCKX);
--: end
GO
--: each gone
ALTER TABLE @TABLE@ DROP COLUMN @NAME@;
--: end
-- Some types do not convert to each other even without rows.
--: each retyped
ALTER TABLE @TABLE@ DROP COLUMN @NAME@;
--: end
GO
--: each added_or_retyped
ALTER TABLE @TABLE@ ADD @NAME@ @DECLARATION@;
--: end
GO
--: each loosened
ALTER TABLE @TABLE@ ALTER COLUMN @NAME@ @DECLARATION@;
--: end
--: each tightened
ALTER TABLE @TABLE@ ALTER COLUMN @NAME@ @DECLARATION@;
--: end
--: do create_tables
GO
--: include rows.sql
--: include check.sql
--: include stage.sql
--: do patch
GO
--: do add_primary_keys
--: each index
CREATE @UNIQUE@INDEX @NAME@ ON @TABLE@ @INDEXED@;
--: end
--: each table
UPDATE STATISTICS @TABLE@;
--: end
GO
--: do relate
GO
--: each user_reference
@AFTER@
--: end
--: each aside
@AFTER@
--: end
--: each described
IF EXISTS (SELECT 1 FROM sys.fn_listextendedproperty(N'MS_Description', N'SCHEMA', @'schema'@, N'TABLE', @'table'@, NULL, NULL))
  EXEC sp_dropextendedproperty N'MS_Description', N'SCHEMA', @'schema'@, N'TABLE', @'table'@;
EXEC sp_addextendedproperty N'MS_Description', @'comment'@, N'SCHEMA', @'schema'@, N'TABLE', @'table'@;
GO
--: end
--: each column_described
IF EXISTS (SELECT 1 FROM sys.fn_listextendedproperty(N'MS_Description', N'SCHEMA', @'schema'@, N'TABLE', @'table'@, N'COLUMN', @'name'@))
  EXEC sp_dropextendedproperty N'MS_Description', N'SCHEMA', @'schema'@, N'TABLE', @'table'@, N'COLUMN', @'name'@;
EXEC sp_addextendedproperty N'MS_Description', @'comment'@, N'SCHEMA', @'schema'@, N'TABLE', @'table'@, N'COLUMN', @'name'@;
--: end
--: do marked_unfinished
--: do marked_loaded
GO

--: step reshape_patched
--: each spent_index
DROP INDEX @NAME@ ON @TABLE@;
--: end
--: each grown
ALTER TABLE @TABLE@ ADD @NAME@ @DECLARATION@;
--: end
GO

--: step finish
COMMIT TRANSACTION;
GO

--: step create_registry
--: each no_registry
CREATE TABLE @REGISTRY@ (
  kind NVARCHAR(20), root_table NVARCHAR(128), table_name NVARCHAR(128), name NVARCHAR(128),
  declared_as NVARCHAR(MAX), description NVARCHAR(1000), contents NVARCHAR(32), run NVARCHAR(64), state NVARCHAR(20)
);
GO
--: end
