-- The steps of load.sh for MySQL and MariaDB; steps.awk explains the notation.
--
-- Tables are filled and checked under other names, and swapped in by one RENAME. Each starts as a
-- copy of the earlier table's definition, with the user's indexes, defaults and comments. Views and
-- grants go by name. A trigger or a foreign key would follow the earlier table, so a table that has
-- one stays, and is refilled from its copy.

--: step locate
-- Another load of this database, or the end of an interrupted one, is waited for.
DO GET_LOCK(LEFT(CONCAT('unbson ', COALESCE(DATABASE(), '')), 64), 1000000);
SELECT 'current', '', COALESCE(DATABASE(), ''), @@lower_case_table_names > 0;

--: step inspect
SELECT 'table', TABLE_SCHEMA, TABLE_NAME,
  CASE TABLE_TYPE WHEN 'BASE TABLE' THEN 'table' WHEN 'VIEW' THEN 'view' ELSE 'other' END, TABLE_COMMENT
FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA IN (@SCHEMAS@);

--: step find_objects
SELECT 'column', TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME,
  REPLACE(REPLACE(REPLACE(COLUMN_TYPE, 'int(11)', 'int'), 'int(20)', 'int'), 'tinyint(1)', 'boolean'),
  IS_NULLABLE = 'NO', COLUMN_KEY = 'PRI', COLUMN_COMMENT
FROM INFORMATION_SCHEMA.COLUMNS
WHERE TABLE_SCHEMA IN (@SCHEMAS@) AND COALESCE(GENERATION_EXPRESSION, '') = '';

SELECT 'uses', TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, 'defined', 'the default or formula of', '', COLUMN_NAME
FROM INFORMATION_SCHEMA.COLUMNS
WHERE TABLE_SCHEMA IN (@SCHEMAS@) AND (COALESCE(COLUMN_DEFAULT, 'NULL') <> 'NULL' OR EXTRA <> '');

SELECT 'index', TABLE_SCHEMA, TABLE_NAME, COALESCE(COLUMN_NAME, ''), INDEX_NAME
FROM INFORMATION_SCHEMA.STATISTICS WHERE TABLE_SCHEMA IN (@SCHEMAS@) AND INDEX_NAME <> 'PRIMARY';

-- No statement keeps a trigger from firing.
SELECT 'uses', EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE, '',
  IF(EVENT_MANIPULATION = 'UPDATE', 'pins', 'blocks'),
  CONCAT(LOWER(EVENT_MANIPULATION), ' trigger'), '', TRIGGER_NAME
FROM INFORMATION_SCHEMA.TRIGGERS WHERE EVENT_OBJECT_SCHEMA IN (@SCHEMAS@);

-- A copy would give these other names.
SELECT 'uses', TABLE_SCHEMA, TABLE_NAME, '', 'pins', 'check', '', CONSTRAINT_NAME
FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS WHERE TABLE_SCHEMA IN (@SCHEMAS@) AND CONSTRAINT_TYPE = 'CHECK';

-- The last two fields are the conditions by which the key is proved on the new rows.
SELECT 'reference', k.TABLE_SCHEMA, k.TABLE_NAME, k.COLUMN_NAME, k.CONSTRAINT_NAME,
  k.REFERENCED_TABLE_SCHEMA, k.REFERENCED_TABLE_NAME, k.REFERENCED_COLUMN_NAME,
  IF(r.DELETE_RULE IN ('RESTRICT', 'NO ACTION'), 'typed', 'blocks'), whole.has_values, whole.matches
FROM INFORMATION_SCHEMA.KEY_COLUMN_USAGE AS k
JOIN INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS AS r USING (CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME)
JOIN (
  SELECT CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME,
    GROUP_CONCAT('c.`', REPLACE(COLUMN_NAME, '`', '``'), '` IS NOT NULL' SEPARATOR ' AND ') AS has_values,
    GROUP_CONCAT('c.`', REPLACE(COLUMN_NAME, '`', '``'), '` = p.`',
      REPLACE(REFERENCED_COLUMN_NAME, '`', '``'), '`' SEPARATOR ' AND ') AS matches
  FROM INFORMATION_SCHEMA.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL
  GROUP BY CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME
) AS whole USING (CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME)
WHERE k.REFERENCED_TABLE_NAME IS NOT NULL
  AND (k.TABLE_SCHEMA IN (@SCHEMAS@) OR k.REFERENCED_TABLE_SCHEMA IN (@SCHEMAS@))
ORDER BY k.ORDINAL_POSITION;

SELECT 'reader', TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION FROM INFORMATION_SCHEMA.VIEWS
WHERE TABLE_SCHEMA <> 'sys';

--: step prepare
-- Outside a stored program, only an invalid setting raises an error that has a message.
SET sql_mode = IF(@@local_infile, @@sql_mode, 'the server refuses LOAD DATA LOCAL: SET GLOBAL local_infile = 1');
--: do create_schemas
--: each stray
DROP TABLE IF EXISTS @TABLE@;
--: end
--: each column if created
CREATE TABLE @NEW@ (
--: item
  @NAME@ @DECLARATION@ COMMENT @'comment'@
--: tail
  , PRIMARY KEY (@KEY@)
) COMMENT = @'table_comment'@@OPTIONS@;
--: end
--: each kept
CREATE TABLE @NEW@ LIKE @TABLE@;
--: end
--: each described if kept
ALTER TABLE @NEW@ COMMENT = @'comment'@;
--: end
-- A copy lacks some of the indexes that the server made for foreign keys.
--: each old_index
SET @statement = (
  SELECT IF(COUNT(*) > 0, CONCAT('ALTER TABLE ', @'NEW'@, ' DROP INDEX ', @'NAME'@), 'DO 0')
  FROM INFORMATION_SCHEMA.STATISTICS WHERE TABLE_SCHEMA = @'schema'@ AND TABLE_NAME = @'new'@ AND INDEX_NAME = @'name'@
);
PREPARE dropping FROM @statement;
EXECUTE dropping;
--: end
--: each gone
ALTER TABLE @NEW@ ALGORITHM = COPY,
--: item
  DROP COLUMN @NAME@
--: end
--: each altered
ALTER TABLE @NEW@ ALGORITHM = COPY,
--: item
  MODIFY COLUMN @NAME@ @DECLARATION@ COMMENT @'comment'@
--: end
--: each added
ALTER TABLE @NEW@ ALGORITHM = COPY,
--: item
  ADD COLUMN @NAME@ @DECLARATION@ COMMENT @'comment'@ AFTER @PREVIOUS@
--: end
-- Rounding is reported only as a note.
SET sql_notes = 1;
--: include load.sql
--: include stage.sql
SET sql_notes = 0;
--: include check.sql
--: each unkeyed if kept
ALTER TABLE @NEW@ ADD PRIMARY KEY (@KEY@);
--: end
--: each index unless refilled
ALTER TABLE @NEW@
--: item
  ADD @UNIQUE@INDEX @NAME@ @INDEXED@
--: end
--: each user_reference
SELECT (
  SELECT CONCAT('the new rows break foreign key ', @'name'@, ' of ', @'table'@) FROM @CHILD_ROWS@ AS c
  WHERE @BEFORE@ AND NOT EXISTS (SELECT 1 FROM @PARENT_ROWS@ AS p WHERE @AFTER@) LIMIT 1
) INTO @problem;
SET sql_mode = COALESCE(@problem, @@sql_mode);
--: end

--: step finish
--: do marked_unfinished
--: each old_reference if refilled
ALTER TABLE @TABLE@ DROP FOREIGN KEY @NAME@;
--: end
--: each old_reference if patched
ALTER TABLE @TABLE@ DROP FOREIGN KEY @NAME@;
--: end
--: each rename
RENAME TABLE
--: item
  @FROM@ TO @TO@
--: end
--: each existing unless refilled
DROP TABLE @OLD@;
--: end
--: do refill
--: do patch
--: each old_view
DROP VIEW @TABLE@;
--: end
--: each leftover
DROP TABLE @TABLE@;
--: end
--: do relate
--: each table
ANALYZE TABLE @TABLE@;
--: end
--: do marked_loaded

--: step refill
--: each stale_index if refilled
ALTER TABLE @TABLE@
--: item
  DROP INDEX @NAME@
--: end
-- The earlier values need not fit a column's new definition.
--: each refilled if altered
DELETE FROM @TABLE@;
--: end
--: each gone if refilled
ALTER TABLE @TABLE@
--: item
  DROP COLUMN @NAME@
--: end
--: each altered if refilled
ALTER TABLE @TABLE@
--: item
  MODIFY COLUMN @NAME@ @DECLARATION@ COMMENT @'comment'@
--: end
--: each added if refilled
ALTER TABLE @TABLE@
--: item
  ADD COLUMN @NAME@ @DECLARATION@ COMMENT @'comment'@ AFTER @PREVIOUS@
--: end
--: each refilled
START TRANSACTION;
DELETE FROM @TABLE@;
INSERT INTO @TABLE@ (@COLUMNS@) SELECT @COLUMNS@ FROM @NEW@;
COMMIT;
DROP TABLE @NEW@;
--: end
--: each missing_index if refilled
ALTER TABLE @TABLE@
--: item
  ADD @UNIQUE@INDEX @NAME@ @INDEXED@
--: end

--: step reshape_patched
--: each spent_index
ALTER TABLE @TABLE@
--: item
  DROP INDEX @NAME@
--: end
--: each restored
ALTER TABLE @TABLE@
--: item
  MODIFY COLUMN @NAME@ @DECLARATION@ COMMENT @'comment'@
--: end
--: each grown
ALTER TABLE @TABLE@
--: item
  ADD COLUMN @NAME@ @DECLARATION@ COMMENT @'comment'@ AFTER @PREVIOUS@
--: end

--: step cleanup
--: include unstage.sql
--: each table
DROP TABLE IF EXISTS @NEW@;
--: end

--: step create_registry
--: each no_registry
CREATE TABLE IF NOT EXISTS @REGISTRY@ (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  kind TEXT, root_table TEXT, table_name TEXT, name TEXT, declared_as TEXT, description TEXT,
  contents TEXT, run TEXT, state TEXT
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
--: end
