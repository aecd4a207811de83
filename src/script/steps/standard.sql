
-- The steps below serve every database that has none of its own by that name.

--: step recall
--: each registry
SELECT 'loaded', @'schema'@, kind, root_table, table_name, name, declared_as, description, run, state,
  contents
FROM @REGISTRY@;
--: end
--: if found
--: do find_objects
--: end

--: step probe
--: each doubtful
SELECT 'filled', @'schema'@, @'table'@ FROM @TABLE@ LIMIT 1;
--: end

--: step create_schemas
--: each named_schema
CREATE SCHEMA IF NOT EXISTS @SCHEMA@;
--: end

--: step create_tables
--: each column if created
CREATE TABLE @TABLE@ (
--: item
  @NAME@ @DECLARATION@
--: tail
)@OPTIONS@;
--: end

--: step drop_old_references
--: each old_reference
ALTER TABLE @TABLE@ DROP CONSTRAINT @NAME@;
--: end

--: step drop_old_tables
--: each old_view
DROP VIEW @TABLE@;
--: end
--: each dropped
DROP TABLE @TABLE@;
--: end

--: step add_primary_keys
--: each unkeyed
ALTER TABLE @TABLE@ ADD PRIMARY KEY (@KEY@);
--: end

--: step relate
--: each parent_key
ALTER TABLE @TABLE@ ADD CONSTRAINT @NAME@ @CLAUSE@;
--: end
--: unless standing_views
--: include views.sql
--: end
--: if foreign_keys
--: include foreign_keys.sql
--: end
--: each lacking_reference
ALTER TABLE @TABLE@ @CLAUSE@;
--: end

-- Changes the tables that are there, from the rows that stage.sql has loaded and checked. Only an
-- output of changes has these files.
--: step patch
--: do reshape_patched
--: include apply.sql
--: do index_patched
--: include unstage.sql

--: step reshape_patched
--: each spent_index
DROP INDEX @SCHEMA@.@NAME@;
--: end
--: each grown
ALTER TABLE @TABLE@ ADD COLUMN @NAME@ @DECLARATION@;
--: end

--: step index_patched
--: each lacking_index
CREATE @UNIQUE@INDEX @NAME@ ON @TABLE@ @INDEXED@;
--: end

--: step describe
--: each described
COMMENT ON TABLE @TABLE@ IS @'comment'@;
--: end
--: each column_described
COMMENT ON COLUMN @TABLE@.@NAME@ IS @'comment'@;
--: end

--: step create_registry
--: each no_registry
CREATE TABLE IF NOT EXISTS @REGISTRY@ (
  kind TEXT, root_table TEXT, table_name TEXT, name TEXT, declared_as TEXT, description TEXT,
  contents TEXT, run TEXT, state TEXT
);
--: end

-- Until `marked_loaded`, the registry lists both the earlier objects and the new ones.
--: step marked_unfinished
--: do create_registry
--: each record
INSERT INTO @REGISTRY@ (kind, root_table, table_name, name, declared_as, description, contents, run, state)
VALUES
--: item
  (@'kind'@, @'root'@, @'table'@, @'name'@, @'definition'@, @'description'@, @'contents'@, @'run'@, 'unfinished')
--: end

--: step marked_loaded
--: each forgotten
DELETE FROM @REGISTRY@ WHERE run <> @'run'@ AND table_name IN (
--: item
  @'name'@
--: tail
);
--: end
--: each schema
UPDATE @REGISTRY@ SET state = 'loaded' WHERE run = @'run'@;
--: end

--: step finish
COMMIT;
