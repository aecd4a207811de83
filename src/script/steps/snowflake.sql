-- The steps of load.sh for Snowflake; steps.awk explains the notation.
--
-- The rows are loaded and checked in temporary tables, which no other session sees. A table that
-- exists is then altered and overwritten, and so keeps its grants, policies, tags and streams.

--: step locate
SELECT 'current' AS kind, '' AS catalog, CURRENT_SCHEMA() AS name, 0 AS ignores_case;

--: step inspect
SELECT 'table' AS kind, TABLE_SCHEMA, TABLE_NAME,
  CASE TABLE_TYPE WHEN 'BASE TABLE' THEN 'table' WHEN 'VIEW' THEN 'view' ELSE 'other' END AS type, COMMENT
FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_CATALOG = CURRENT_DATABASE() AND TABLE_SCHEMA IN (@SCHEMAS@);

--: step find_objects
SELECT 'column' AS kind, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME,
  CASE
    WHEN DATA_TYPE = 'NUMBER' THEN 'NUMBER(' || NUMERIC_PRECISION || ',' || NUMERIC_SCALE || ')'
    WHEN DATA_TYPE = 'TEXT' AND CHARACTER_MAXIMUM_LENGTH >= 16777216 THEN 'VARCHAR'
    WHEN DATA_TYPE = 'TEXT' THEN 'VARCHAR(' || CHARACTER_MAXIMUM_LENGTH || ')'
    WHEN DATA_TYPE = 'TIMESTAMP_NTZ' THEN 'TIMESTAMP_NTZ(' || COALESCE(DATETIME_PRECISION, 3) || ')'
    ELSE DATA_TYPE
  END AS type,
  IFF(IS_NULLABLE = 'NO', 1, 0) AS required, 0 AS in_key, COMMENT
FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_CATALOG = CURRENT_DATABASE() AND TABLE_SCHEMA IN (@SCHEMAS@);

SELECT 'reference' AS kind, c.TABLE_SCHEMA, c.TABLE_NAME, '' AS column_name, c.CONSTRAINT_NAME,
  p.TABLE_SCHEMA AS parent_schema, p.TABLE_NAME AS parent, '' AS parent_column, 'depends' AS effect
FROM INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS AS r
JOIN INFORMATION_SCHEMA.TABLE_CONSTRAINTS AS c
  ON c.CONSTRAINT_SCHEMA = r.CONSTRAINT_SCHEMA AND c.CONSTRAINT_NAME = r.CONSTRAINT_NAME
JOIN INFORMATION_SCHEMA.TABLE_CONSTRAINTS AS p
  ON p.CONSTRAINT_SCHEMA = r.UNIQUE_CONSTRAINT_SCHEMA AND p.CONSTRAINT_NAME = r.UNIQUE_CONSTRAINT_NAME;

SELECT 'uses' AS kind, TABLE_SCHEMA, TABLE_NAME, '' AS column_name, 'attached' AS effect,
  'the grant to ' || GRANTEE AS object
FROM INFORMATION_SCHEMA.TABLE_PRIVILEGES WHERE TABLE_SCHEMA IN (@SCHEMAS@) AND PRIVILEGE_TYPE <> 'OWNERSHIP';

SELECT 'reader' AS kind, TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION FROM INFORMATION_SCHEMA.VIEWS
WHERE TABLE_CATALOG = CURRENT_DATABASE() AND TABLE_SCHEMA <> 'INFORMATION_SCHEMA';

--: step probe
--: each doubtful
SELECT 'filled' AS kind, @'schema'@ AS table_schema, @'table'@ AS table_name FROM @TABLE@ LIMIT 1;
--: end
--: each may_be_guarded
SELECT 'uses' AS kind, @'schema'@ AS table_schema, @'table'@ AS table_name, '' AS column_name,
  'policy' AS effect, 'the policy or tag of ' || @'table'@ AS object
WHERE REGEXP_LIKE(GET_DDL('TABLE', @'TABLE'@), '.*WITH (TAG|[A-Z ]+ POLICY) .*', 's');
--: end
-- A column of another type is dropped and added, which would unmask it.
--: each retyped
SELECT 'uses' AS kind, @'schema'@ AS table_schema, @'table'@ AS table_name, @'name'@ AS column_name,
  'typed' AS effect, 'the policy or tag of ' || @'table'@ AS object
WHERE REGEXP_LIKE(GET_DDL('TABLE', @'TABLE'@), '.*WITH (TAG|[A-Z ]+ POLICY) .*', 's');
--: end

--: step prepare
--: do create_schemas
-- Creating a schema makes it the current one.
--: if default_schema
USE SCHEMA @CURRENT_SCHEMA@;
--: end
--: each stray
DROP TABLE IF EXISTS @TABLE@;
--: end
--: each column
CREATE TEMPORARY TABLE @NEW@ (
--: item
  @NAME@ @DECLARATION@
--: tail
);
--: end
--: unless from
CREATE TEMPORARY STAGE unbson_files;
--: include upload.sql
--: end
--: include load.sql
--: include check.sql
--: include stage.sql

--: step finish
--: do marked_unfinished
--: do drop_old_references
--: do drop_old_tables
--: each column if created
CREATE TABLE @TABLE@ (
--: item
  @NAME@ @DECLARATION@ COMMENT @'comment'@
--: tail
  , PRIMARY KEY (@KEY@)
)@OPTIONS@ COMMENT = @'table_comment'@;
--: end
--: each gone
ALTER TABLE @TABLE@ DROP COLUMN @NAME@;
--: end
--: each loosened
ALTER TABLE @TABLE@ ALTER COLUMN @NAME@ DROP NOT NULL;
--: end
--: each retyped
ALTER TABLE @TABLE@ DROP COLUMN @NAME@;
--: end
--: each added_or_retyped
ALTER TABLE @TABLE@ ADD COLUMN @NAME@ @TYPE@ COMMENT @'comment'@;
--: end
BEGIN;
--: each table
INSERT OVERWRITE INTO @TABLE@ (@COLUMNS@) SELECT @COLUMNS@ FROM @NEW@;
--: end
COMMIT;
--: each required
ALTER TABLE @TABLE@ ALTER COLUMN @NAME@ SET NOT NULL;
--: end
--: do patch
--: do relate
--: do marked_loaded

--: step reshape_patched
--: each grown
ALTER TABLE @TABLE@ ADD COLUMN @NAME@ @TYPE@ COMMENT @'comment'@;
--: end
