DECLARE @problem NVARCHAR(2048) = (
  SELECT MIN(CONCAT(OBJECT_NAME(id), N' exists already: set UNBSON_REPLACE=1 to replace it'))
  FROM #existing WHERE N'$(UNBSON_REPLACE)' <> N'1'
);
IF @problem IS NULL SET @problem = (
  SELECT MIN(CONCAT(what, N' would be lost with ', OBJECT_NAME(id), N': use load.sh --replace, which keeps it'))
  FROM (
    SELECT major_id, CONCAT(N'the grant to ', USER_NAME(grantee_principal_id))
    FROM sys.database_permissions WHERE class = 1
    UNION ALL SELECT major_id, CONCAT(N'the property ', name) FROM sys.extended_properties WHERE class = 1
    UNION ALL SELECT object_id, CONCAT(N'the mask of ', name) FROM sys.masked_columns WHERE is_masked = 1
    UNION ALL SELECT object_id, CONCAT(N'column ', name) FROM sys.computed_columns
    UNION ALL SELECT target_object_id, OBJECT_NAME(object_id) FROM sys.security_predicates
    UNION ALL SELECT parent_object_id, name FROM sys.objects WHERE type IN ('C', 'D', 'TR', 'UQ')
    UNION ALL SELECT object_id, name FROM sys.indexes WHERE is_primary_key = 0 AND LOWER(name) NOT LIKE N'%[_]idx%'
    UNION ALL SELECT parent_object_id, name FROM sys.foreign_keys
    WHERE is_system_named = 0 AND name NOT LIKE N'unbson[_]%'
    UNION ALL SELECT referenced_object_id, CONCAT(N'the foreign key of ', OBJECT_NAME(parent_object_id))
    FROM sys.foreign_keys WHERE parent_object_id NOT IN (SELECT id FROM #existing)
  ) AS objects (id, what) WHERE id IN (SELECT id FROM #existing)
);
SET @problem = REPLACE(@problem, N'%', N'%%');
IF @problem IS NOT NULL THROW 50001, @problem, 1;
DECLARE @drops NVARCHAR(MAX) = (
  SELECT STRING_AGG(CAST(CONCAT(verb, QUOTENAME(OBJECT_SCHEMA_NAME(id)), N'.', QUOTENAME(OBJECT_NAME(id)), rest)
    AS NVARCHAR(MAX)), N';') WITHIN GROUP (ORDER BY verb)
  FROM (
    SELECT N'ALTER TABLE ', parent_object_id, N' DROP CONSTRAINT ' + QUOTENAME(name) FROM sys.foreign_keys
    UNION ALL SELECT N'DROP TABLE ', id, N'' FROM #existing
  ) AS statements (verb, id, rest) WHERE id IN (SELECT id FROM #existing)
);
EXEC (@drops);
GO
