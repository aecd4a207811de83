//! SQL Server's statements, for sqlcmd.

mod without_shell;

use super::sql::{Sql, Stage, column_lines};
use super::statements::{Client, DateUnit, NEXT_TABLE, ScriptFile, Statements};
use crate::plan::{Column, Table, Tree};
use crate::target::{Type, quote};

pub struct SqlServer;

/// sqlcmd may start with a warning that has no line end, and would spoil the first answer.
const SESSION: &str = ":on error exit
SET NOCOUNT ON;
SET XACT_ABORT ON;
SET QUOTED_IDENTIFIER ON;
PRINT '';
GO
";

/// The sqlcmd of ODBC reads a file in the system's code page. The newer one has no `-f`.
const ENCODING_GUARD: &str = "IF UNICODE(N'\u{20ac}') <> 8364
  THROW 50001, N'this sqlcmd misreads UTF-8: pass it -f 65001', 1;
GO
";

/// The default of 10 errors would skip bad rows, and `\n` means CR LF on Windows.
const OPTIONS: &str = "FORMAT = 'CSV', FIRSTROW = 2, FIELDTERMINATOR = ',', \
                       ROWTERMINATOR = '0x0a', KEEPNULLS, MAXERRORS = 0, TABLOCK";

impl Statements for SqlServer {
    fn client(&self) -> Client {
        Client {
            hint: "-- -S HOST -U USER -d DATABASE",
            options: &[(
                "--data-source NAME",
                "read the files from this external data source, in Azure",
            )],
            shell: include_str!("shell/sqlserver.sh.in"),
            steps: include_str!("steps/sqlserver.sql"),
            fills: Stage::Final,
        }
    }

    fn own_files(&self, sql: &Sql) -> Vec<ScriptFile> {
        let mut whole_load = without_shell::statements(sql);
        let mut session = SESSION.to_owned();
        if !whole_load.is_ascii() || !sql.schema().is_ascii() {
            session += ENCODING_GUARD;
        }
        // In place, as this is the largest of all scripts.
        whole_load.insert_str(0, &format!("{}{session}", without_shell::USAGE));
        vec![
            ("load.sql", whole_load),
            ("session.sql", session),
            ("rows.sql", sql.loads()),
        ]
    }

    fn announce_table(&self) -> String {
        format!("PRINT '{NEXT_TABLE}';\nGO\n")
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        let file_type = |column: &Column| match column.shape.ty {
            Type::String | Type::Json | Type::Binary => {
                match column.shape.size.map(|size| 4 * size + 2) {
                    Some(as_hex) if as_hex <= 8000 => format!("VARCHAR({as_hex})"),
                    _ => "VARCHAR(MAX)".into(),
                }
            }
            _ => sql.usual_type(column),
        };
        let value = |column: &Column| {
            let name = self.identifier(&column.name);
            match column.shape.ty {
                Type::String | Type::Json => format!(
                    "CASE WHEN LEFT({name}, 2) = '0x' \
                     THEN CAST(CONVERT(VARBINARY(MAX), {name}, 1) AS NVARCHAR(MAX)) \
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
            "CREATE TABLE #raw (\n{}\n);\n{}\
             INSERT INTO {} WITH (TABLOCK) ({}) SELECT\n{}\nFROM #raw;\nDROP TABLE #raw;\nGO\n\n",
            column_lines(table, |column| format!(
                "{} {} NULL",
                self.identifier(&column.name),
                file_type(column)
            )),
            sql.files(table).map(insert).collect::<String>(),
            sql.filled(table),
            sql.column_names(table),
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

    fn since_1970(&self, date: &str, unit: DateUnit) -> String {
        let unit = match unit {
            DateUnit::Day => "DAY",
            DateUnit::Millisecond => "MILLISECOND",
            DateUnit::Microsecond => "MICROSECOND",
        };
        format!("DATEDIFF_BIG({unit}, CAST('1970' AS DATETIME2), {date})")
    }

    fn literal(&self, text: &str) -> String {
        format!("N{}", quote::doubling('\'', text))
    }

    /// CREATE SCHEMA must be a batch of its own.
    fn create_schema(&self, schema: &str) -> String {
        let create = self.literal(&format!("CREATE SCHEMA {}", self.identifier(schema)));
        format!(
            "IF SCHEMA_ID({}) IS NULL EXEC ({create});\n",
            self.literal(schema)
        )
    }

    /// The usual collation ignores case. All text gets the binary one, since a join of two
    /// collations is an error.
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

    fn boolean(&self, truth: bool) -> String {
        u8::from(truth).to_string()
    }

    fn nulls_collide(&self) -> bool {
        true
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
