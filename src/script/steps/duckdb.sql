-- The steps of load.sh for DuckDB; steps.awk explains the notation. The load is one transaction.
-- Tables are made anew, and the user's indexes, defaults and comments are put on them again.

--: step locate
BEGIN;
SELECT 'current', current_database(), current_schema(), 1;

--: step inspect
SELECT 'table', schema_name, table_name, 'table', comment FROM duckdb_tables()
WHERE database_name = current_database() AND schema_name IN (@SCHEMAS@)
UNION ALL
SELECT 'table', schema_name, view_name, 'view', comment FROM duckdb_views()
WHERE database_name = current_database() AND schema_name IN (@SCHEMAS@) AND NOT internal;

--: step find_objects
SELECT 'column', schema_name, table_name, column_name, data_type, (NOT is_nullable)::INTEGER,
  COALESCE(list_contains(constraint_column_names, column_name), false)::INTEGER, comment
FROM duckdb_columns() LEFT JOIN (
  SELECT database_name, table_oid, constraint_column_names FROM duckdb_constraints()
  WHERE constraint_type = 'PRIMARY KEY'
) USING (database_name, table_oid)
WHERE database_name = current_database() AND schema_name IN (@SCHEMAS@) AND NOT internal;

SELECT 'index', schema_name, table_name, column_name, index_name,
  sql || ' COMMENT ON INDEX "' || replace(index_name, '"', '""') || '" IS '
    || COALESCE('''' || replace(i.comment, '''', '''''') || '''', 'NULL') || ';'
FROM duckdb_indexes() AS i JOIN duckdb_columns() USING (database_name, schema_name, table_name)
WHERE database_name = current_database() AND schema_name IN (@SCHEMAS@)
  AND regexp_matches(expressions, '(?i)(^|\W)' || regexp_escape(column_name) || '(\W|$)');

SELECT 'aside', schema_name, table_name, '',
  'ALTER COLUMN "' || replace(column_name, '"', '""') || '" SET DEFAULT ' || column_default
FROM duckdb_columns()
WHERE database_name = current_database() AND schema_name IN (@SCHEMAS@) AND column_default IS NOT NULL;

-- DuckDB cannot add these to a table, nor drop or empty a table that another refers to.
SELECT 'uses', schema_name, unnest([table_name, referenced_table]), '', 'fixed',
  'constraint', '', constraint_name || ' of ' || table_name
FROM duckdb_constraints()
WHERE database_name = current_database() AND constraint_type IN ('FOREIGN KEY', 'CHECK', 'UNIQUE');

SELECT 'reader', schema_name, view_name, sql FROM duckdb_views()
WHERE database_name = current_database() AND NOT internal;

--: step prepare
-- A dropped index goes on refusing repeated values until its transaction ends.
--: each spent_index
DROP INDEX @SCHEMA@.@NAME@;
COMMIT;
BEGIN;
--: end
--: do create_schemas
--: each old_view
DROP VIEW @TABLE@;
--: end
--: each leftover
DROP TABLE @TABLE@;
--: end
--: each existing
DROP @FOUND_TYPE@ @TABLE@;
--: end
--: if views
--: include file_views.sql
--: end
--: unless views
--: do load_tables
--: end
--: include stage.sql
--: do patch
--: include views.sql
--: each table
COMMENT ON @MADE_TYPE@ @TABLE@ IS @'comment'@;
--: end
--: each column
COMMENT ON COLUMN @TABLE@.@NAME@ IS @'comment'@;
--: end
--: each aside unless patched
ALTER TABLE @TABLE@ @AFTER@;
--: end
--: each user_required
ALTER TABLE @TABLE@ ALTER COLUMN @NAME@ SET NOT NULL;
--: end
--: do create_indexes
--: do marked_unfinished
--: do marked_loaded

--: step load_tables
--: each column
CREATE TABLE @TABLE@ (
--: item
  @NAME@ @DECLARATION@
--: tail
)@OPTIONS@;
--: end
--: include load.sql
--: include check.sql

--: step reshape_patched
--: each grown
ALTER TABLE @TABLE@ ADD COLUMN @NAME@ @DECLARATION@;
COMMENT ON COLUMN @TABLE@.@NAME@ IS @'comment'@;
--: end

--: step index_patched

-- An index that is built in the transaction of a DELETE gets the deleted rows too.
--: step finish
COMMIT;
--: each newly_keyed
ALTER TABLE @TABLE@ ADD PRIMARY KEY (@KEY@);
--: end
--: each lacking_index if keyed
CREATE @UNIQUE@INDEX @NAME@ ON @TABLE@ @INDEXED@;
--: end

-- A table that had a key gets it again.
--: step create_indexes
--: each table if keyed
ALTER TABLE @TABLE@ ADD PRIMARY KEY (@KEY@);
--: end
--: each index if keyed
CREATE @UNIQUE@INDEX @NAME@ ON @TABLE@ @INDEXED@;
--: end
--: each user_index
USE @SCHEMA@;
@AFTER@
USE @CURRENT_SCHEMA@;
--: end
