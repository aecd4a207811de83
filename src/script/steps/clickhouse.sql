-- The steps of load.sh for ClickHouse; steps.awk explains the notation.
--
-- Tables are filled and checked under other names, and exchanged one by one. Each starts as a copy
-- of the earlier table's definition, with the user's indexes, projections, codecs and comments.
-- Views, dictionaries, grants and row policies go by name.

--: step locate
SELECT 'current', '', currentDatabase(), 0 FORMAT CSV;

--: step inspect
SELECT 'table', database, name,
  multiIf(engine = 'View', 'view', engine IN ('MaterializedView', 'Dictionary', 'Distributed'), 'other', 'table'),
  comment
FROM system.tables WHERE database IN (@SCHEMAS@) FORMAT CSV;

--: step recall
--: each registry
SELECT 'loaded', @'schema'@, kind, root_table, table_name, name, declared_as, description, run, state,
  contents
FROM @REGISTRY@ FORMAT CSV;
--: end
--: if found
SELECT 'column', database, table, name, replaceRegexpOne(type, '^Nullable[(](.*)[)]$', '\\1'),
  NOT match(type, '^(LowCardinality[(])?Nullable[(]|^(Array|Dynamic|Map|Tuple|Variant)'), 0, comment
FROM system.columns
WHERE database IN (@SCHEMAS@) AND default_kind NOT IN ('ALIAS', 'MATERIALIZED') FORMAT CSV;
SELECT 'uses', database, table, name, 'defined', 'the default or codec of', '', name FROM system.columns
WHERE database IN (@SCHEMAS@) AND (default_kind != '' OR compression_codec != '') FORMAT CSV;
SELECT 'uses', database, name, '', 'attached', lower(object[1]), '', object[2] FROM system.tables
ARRAY JOIN extractAllGroupsVertical(create_table_query, ', (INDEX|PROJECTION|CONSTRAINT) ([^ ]+)') AS object
WHERE database IN (@SCHEMAS@) FORMAT CSV;
SELECT 'uses', database, name, '', 'follows', 'materialized view', '', dependent FROM system.tables
ARRAY JOIN dependencies_table AS dependent WHERE database IN (@SCHEMAS@) FORMAT CSV;
SELECT 'reader', database, name, create_table_query FROM system.tables
WHERE engine IN ('View', 'MaterializedView', 'Dictionary')
  AND lower(database) NOT IN ('system', 'information_schema') FORMAT CSV;
--: end

--: step probe
--: each doubtful
SELECT 'filled', @'schema'@, @'table'@ FROM @TABLE@ LIMIT 1 FORMAT CSV;
--: end
-- This needs the right SHOW ROW POLICIES, so it is asked only where it matters.
--: if new_child
SELECT 'uses', database, table, '', 'policy', 'row policy', '', short_name FROM system.row_policies FORMAT CSV;
--: end

--: step prepare
--: each named_schema
CREATE DATABASE IF NOT EXISTS @SCHEMA@;
--: end
--: each stray
DROP TABLE IF EXISTS @TABLE@;
--: end
--: each column if created
CREATE TABLE @NEW@ (
--: item
  @NAME@ @DECLARATION@ COMMENT @'comment'@
--: tail
)@OPTIONS@ COMMENT @'table_comment'@;
--: end
--: each kept
CREATE TABLE @NEW@ AS @TABLE@;
ALTER TABLE @NEW@ MODIFY COMMENT @'comment'@;
--: end
--: each gone
ALTER TABLE @NEW@ DROP COLUMN @NAME@;
--: end
-- Adding a column anew needs no conversion between its types.
--: each altered
ALTER TABLE @NEW@ DROP COLUMN @NAME@;
--: end
--: each added_or_altered
ALTER TABLE @NEW@ ADD COLUMN @NAME@ @DECLARATION@ COMMENT @'comment'@ AFTER @PREVIOUS@;
--: end
--: include load.sql
--: include check.sql
--: include stage.sql

--: step finish
--: do marked_unfinished
--: each existing
EXCHANGE TABLES @NEW@ AND @TABLE@;
--: end
--: each created unless existing
RENAME TABLE @NEW@ TO @TABLE@;
--: end
--: each existing
DROP TABLE @NEW@;
--: end
--: do patch
--: each old_view
DROP VIEW @TABLE@;
--: end
--: each leftover
DROP TABLE @TABLE@;
--: end
--: include views.sql
--: do marked_loaded

--: step reshape_patched
--: each grown
ALTER TABLE @TABLE@ ADD COLUMN @NAME@ @DECLARATION@ COMMENT @'comment'@ AFTER @PREVIOUS@;
--: end

--: step cleanup
--: include unstage.sql
--: each table
DROP TABLE IF EXISTS @NEW@;
DROP TABLE IF EXISTS @RAW@;
--: end

--: step create_registry
--: each no_registry
CREATE TABLE IF NOT EXISTS @REGISTRY@ (
  kind String, root_table String, table_name String, name String, declared_as String,
  description String, contents String, run String, state String
) ENGINE = MergeTree ORDER BY table_name;
--: end

--: step marked_loaded
--: each forgotten
ALTER TABLE @REGISTRY@ DELETE WHERE run != @'run'@ AND table_name IN (
--: item
  @'name'@
--: tail
);
--: end
--: each schema
ALTER TABLE @REGISTRY@ UPDATE state = 'loaded' WHERE run = @'run'@;
--: end
