-- The steps of load.sh for BigQuery; steps.awk explains the notation, and load.sh the lines that
-- start with #.
--
-- The rows are loaded and checked under other names. A new table is a copy of those. A table that
-- exists is altered, emptied and filled, and so keeps its grants, policies and tags. No step drops
-- the staging tables while another could still need them. A first load uses no DML, which the free
-- sandbox lacks. A table takes five changes in ten seconds, so like ones share a statement.

--: step locate
SELECT 'current', @@dataset_project_id, @@dataset_id, 0;

--: step inspect
-- A dataset that does not exist has no catalog to ask.
--: do create_schemas
# send
--: each schema
SELECT 'table', table_schema, table_name,
  CASE table_type WHEN 'BASE TABLE' THEN 'table' WHEN 'VIEW' THEN 'view' ELSE 'other' END
FROM @SCHEMA@.INFORMATION_SCHEMA.TABLES;
# send
--: end

--: step recall
--: each registry
SELECT 'loaded', @'schema'@, kind, root_table, table_name, name, declared_as, description, run, state,
  contents
FROM @REGISTRY@;
# send
--: end
--: each schema if found
SELECT 'column', table_schema, table_name, column_name, data_type, IF(is_nullable = 'NO', '1', '0'), '', ''
FROM @SCHEMA@.INFORMATION_SCHEMA.COLUMNS WHERE is_hidden = 'NO'
UNION ALL
SELECT 'reader', table_schema, table_name, view_definition, '', '', '', ''
FROM @SCHEMA@.INFORMATION_SCHEMA.VIEWS;
# send
SELECT DISTINCT 'reference', k.table_schema, k.table_name, '',
  SUBSTR(k.constraint_name, LENGTH(k.table_name) + 2), u.table_schema, u.table_name, '', 'depends'
FROM @SCHEMA@.INFORMATION_SCHEMA.TABLE_CONSTRAINTS AS k
JOIN @SCHEMA@.INFORMATION_SCHEMA.CONSTRAINT_COLUMN_USAGE AS u ON u.constraint_name = k.constraint_name
WHERE k.constraint_type = 'FOREIGN KEY';
# send
--: end

--: step probe
--: each doubtful
SELECT 'filled', @'schema'@, @'table'@ FROM @TABLE@ LIMIT 1;
# send
--: end
--: each may_be_guarded
# guards @schema@.@table@
SELECT 'uses', table_schema, table_name, '', 'policy', CONCAT('the policy tag of ', field_path)
FROM @SCHEMA@.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS
WHERE table_name = @'table'@ AND ARRAY_LENGTH(policy_tags) > 0;
# send
--: end

--: step prepare
--: each stray
DROP TABLE IF EXISTS @TABLE@;
--: end
--: include load.sql
--: each column
CREATE TABLE @NEW@ (
--: item
  @NAME@ @DECLARATION@ OPTIONS (description = @'comment'@)
--: tail
  , PRIMARY KEY (@KEY@) NOT ENFORCED
)@OPTIONS@ OPTIONS (description = @'table_comment'@)@SELECT@;
DROP TABLE IF EXISTS @RAW@;
--: end
--: include check.sql
--: include stage.sql
-- Without billing this fails here, before any change.
--: each kept
DELETE FROM @NEW@ WHERE FALSE;
--: end

--: step finish
--: do marked_unfinished
--: each old_reference if kept
ALTER TABLE @TABLE@
--: item
  DROP CONSTRAINT @NAME@
--: end
--: each old_reference if patched
ALTER TABLE @TABLE@
--: item
  DROP CONSTRAINT @NAME@
--: end
--: do drop_old_tables
--: each created
CREATE TABLE @TABLE@ COPY @NEW@;
--: end
--: each gone
ALTER TABLE @TABLE@
--: item
  DROP COLUMN @NAME@
--: end
--: each loosened
ALTER TABLE @TABLE@
--: item
  ALTER COLUMN @NAME@ DROP NOT NULL
--: end
--: each added
ALTER TABLE @TABLE@
--: item
  ADD COLUMN @NAME@ @TYPE@ OPTIONS (description = @'comment'@)
--: end
--: each kept
BEGIN TRANSACTION;
TRUNCATE TABLE @TABLE@;
INSERT INTO @TABLE@ (@COLUMNS@) SELECT @COLUMNS@ FROM @NEW@;
COMMIT TRANSACTION;
--: end
--: do patch
--: do relate
--: each table
DROP TABLE @NEW@;
--: end
--: do marked_loaded

--: step reshape_patched
--: each grown
ALTER TABLE @TABLE@
--: item
  ADD COLUMN @NAME@ @TYPE@ OPTIONS (description = @'comment'@)
--: end

--: step cleanup
--: include unstage.sql
--: each table
DROP TABLE IF EXISTS @NEW@;
DROP TABLE IF EXISTS @RAW@;
--: end

--: step marked_unfinished
--: each no_registry
CREATE TABLE IF NOT EXISTS @REGISTRY@ (
  kind STRING, root_table STRING, table_name STRING, name STRING, declared_as STRING,
  description STRING, contents STRING, run STRING, state STRING
);
--: end
--: each record
CREATE OR REPLACE TABLE @REGISTRY@ AS SELECT * FROM @REGISTRY@ UNION ALL
SELECT *, @'run'@, 'unfinished' FROM UNNEST([
--: item
  STRUCT(@'kind'@ AS a, @'root'@ AS b, @'table'@ AS c, @'name'@ AS d, @'definition'@ AS e, @'description'@ AS f, @'contents'@ AS g)
--: tail
]);
--: end

--: step marked_loaded
--: each forgotten
CREATE OR REPLACE TABLE @REGISTRY@ AS SELECT * FROM @REGISTRY@ WHERE run = @'run'@ OR table_name NOT IN (
--: item
  @'name'@
--: tail
);
--: end
--: each schema
CREATE OR REPLACE TABLE @REGISTRY@ AS
SELECT * REPLACE (IF(run = @'run'@, 'loaded', state) AS state) FROM @REGISTRY@;
--: end
