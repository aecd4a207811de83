//! SQL Server's statements, for sqlcmd.

use super::statements::{Client, Sql, Stage, Statements, Steps, column_lines, join};
use crate::plan::{Column, Table, Tree};
use crate::target::{Type, quote};

pub struct SqlServer;

const START: &str =
    "-- Run with: sqlcmd -b -f 65001 -i load.sql -v UNBSON_SERVER_OUT=\"C:\\out\" UNBSON_REPLACE=0
:on error exit
SET NOCOUNT ON;
SET XACT_ABORT ON;
SET QUOTED_IDENTIFIER ON;
BEGIN TRANSACTION;
GO
";

const ENCODING_GUARD: &str = "IF UNICODE(N'\u{20ac}') <> 8364 THROW 50001, N'sqlcmd misreads this file: pass -f 65001', 1;\nGO\n";

/// The default of 10 errors would skip bad rows, and `\n` means CR LF on Windows.
const OPTIONS: &str = "FORMAT = 'CSV', FIRSTROW = 2, FIELDTERMINATOR = ',', ROWTERMINATOR = '0x0a', KEEPNULLS, \
                       MAXERRORS = 0, TABLOCK";

const FOREIGN_KEYS: &str =
    "SELECT OBJECT_SCHEMA_NAME(parent_object_id) AS from_schema, OBJECT_NAME(parent_object_id) AS from_table,
  OBJECT_SCHEMA_NAME(referenced_object_id) AS to_schema, OBJECT_NAME(referenced_object_id) AS to_table
FROM sys.foreign_keys WHERE N'$(UNBSON_REPLACE)' = N'1'";

impl Statements for SqlServer {
    fn client(&self) -> Client {
        let shell = include_str!("shell/sqlserver.sh.in");
        Client {
            hint: "-- -S HOST -U USER -d DATABASE",
            shell,
            transactional: true,
        }
    }

    /// The whole load is one file, for those who have sqlcmd but no shell.
    fn steps(&self, sql: &Sql) -> Steps {
        let ours = sql.among_tables("TABLE_SCHEMA", "TABLE_NAME");
        let drop = |statement: &str, view: &str, condition: &str| {
            format!(
                "DECLARE @statements NVARCHAR(MAX) = (\nSELECT STRING_AGG(CAST({statement} AS NVARCHAR(MAX)), N';')\n\
                 FROM INFORMATION_SCHEMA.{view} WHERE {condition} AND ({ours})\n);\n\
                 IF N'$(UNBSON_REPLACE)' = N'1' EXEC (@statements);\nGO\n"
            )
        };
        let table = "QUOTENAME(TABLE_SCHEMA) + N'.' + QUOTENAME(TABLE_NAME)";
        let drop_key = format!(
            "N'ALTER TABLE ' + {table} + N' DROP CONSTRAINT ' + QUOTENAME(CONSTRAINT_NAME)"
        );
        let steps = [
            sql.refuse_referenced(FOREIGN_KEYS),
            drop(
                &drop_key,
                "TABLE_CONSTRAINTS",
                "CONSTRAINT_TYPE = 'FOREIGN KEY'",
            ),
            drop(
                &format!("N'DROP TABLE ' + {table}"),
                "TABLES",
                "TABLE_TYPE = 'BASE TABLE'",
            ),
            sql.refuse_existing(),
            sql.schema(Stage::Final) + "GO\n",
            sql.loads(),
            sql.checks(),
            sql.constraints(Stage::Final) + "GO\nCOMMIT TRANSACTION;\nGO\n",
        ]
        .concat();
        let guard = if steps.is_ascii() { "" } else { ENCODING_GUARD };
        vec![("load.sql", format!("{START}{guard}{steps}"))]
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        let file_type = |column: &Column| match column.shape.ty {
            Type::String | Type::Json | Type::Binary => {
                let hex = column
                    .shape
                    .size
                    .map(|size| 4 * size + 2)
                    .filter(|hex| *hex <= 8000);
                format!(
                    "VARCHAR({})",
                    hex.map_or("MAX".into(), |hex| hex.to_string())
                )
            }
            _ => sql.usual_type(column),
        };
        let value = |column: &Column| {
            let name = self.identifier(&column.name);
            match column.shape.ty {
                Type::String | Type::Json => format!(
                    "CASE WHEN LEFT({name}, 2) = '0x' THEN CAST(CONVERT(VARBINARY(MAX), {name}, 1) AS NVARCHAR(MAX)) \
                     ELSE CAST({name} AS NVARCHAR(MAX)) END"
                ),
                Type::Binary => format!("CONVERT(VARBINARY(MAX), STUFF({name}, 1, 1, '0'), 1)"),
                _ => name,
            }
        };
        let insert = |file: &String| {
            format!("BULK INSERT #raw FROM '$(UNBSON_SERVER_OUT)/{file}'\nWITH ({OPTIONS});\n")
        };
        format!(
            "CREATE TABLE #raw (\n{}\n);\n{}INSERT INTO {} WITH (TABLOCK) SELECT\n{}\nFROM #raw;\nDROP TABLE #raw;\nGO\n\n",
            column_lines(table, |column| format!(
                "{} {} NULL",
                self.identifier(&column.name),
                file_type(column)
            )),
            sql.files(table).map(insert).collect::<String>(),
            sql.table(table, Stage::Final),
            column_lines(table, value)
        )
    }

    fn fail_if(&self, query: &str) -> String {
        format!(
            "DECLARE @problem NVARCHAR(2048) = REPLACE((\n{query}\n), N'%', N'%%');\n\
             IF @problem IS NOT NULL THROW 50001, @problem, 1;\nGO\n"
        )
    }

    fn identifier(&self, name: &str) -> String {
        format!("[{}]", name.replace(']', "]]"))
    }

    fn epoch_millis(&self, date: &str) -> String {
        format!("DATEDIFF_BIG(MILLISECOND, CAST('1970' AS DATETIME2), {date})")
    }

    fn literal(&self, text: &str) -> String {
        format!("N{}", quote::doubling('\'', text))
    }

    fn current_schema(&self) -> &'static str {
        "SCHEMA_NAME()"
    }

    /// CREATE SCHEMA must be a batch of its own.
    fn create_schema(&self, schema: &str) -> String {
        let create = self.literal(&format!("CREATE SCHEMA {}", self.identifier(schema)));
        format!(
            "IF SCHEMA_ID({}) IS NULL EXEC ({create});\n",
            self.literal(schema)
        )
    }

    /// The usual collation ignores case. All text gets the binary one, since a join of two collations is an error.
    fn column_type(&self, sql: &Sql, column: &Column, required: bool) -> String {
        let text = matches!(column.shape.ty, Type::String | Type::ObjectId)
            && column.has_usual_type(sql.plan.target);
        let collation = if text {
            " COLLATE Latin1_General_100_BIN2"
        } else {
            ""
        };
        format!(
            "{}{collation} {}",
            column.sql_type,
            if required { "NOT NULL" } else { "NULL" }
        )
    }

    fn text_bytes(&self, text: &str) -> String {
        format!("DATALENGTH(CAST({text} COLLATE Latin1_General_100_BIN2_UTF8 AS VARCHAR(MAX)))")
    }

    fn count(&self, what: &str) -> String {
        format!("COUNT_BIG({what})")
    }

    /// It takes two NULLs for equal.
    fn unique_filter(&self, columns: &[String]) -> String {
        let tests = columns
            .iter()
            .map(|name| format!("{} IS NOT NULL", self.identifier(name)));
        format!(" WHERE {}", join(tests, " AND "))
    }

    fn create_view(&self, _: &Tree, name: &str, query: &str) -> String {
        format!("GO\nCREATE OR ALTER VIEW {name} AS\n{query};\nGO\n\n")
    }

    fn with_recursive(&self, name: &str, columns: &str) -> String {
        format!("WITH {name} ({columns})")
    }

    fn text_cast(&self) -> &'static str {
        "NVARCHAR(MAX)"
    }

    fn position(&self, part: &str, text: &str) -> String {
        format!("CHARINDEX({part}, {text})")
    }
}
