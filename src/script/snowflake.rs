//! Snowflake's statements.

use super::statements::{
    Client, Sql, Stage, Statements, Steps, file_line, join, literal_with_backslashes, parses_json,
    staged_name,
};
use crate::plan::Table;
use crate::target::{Compression, Format, Type, quote};

pub struct Snowflake;

const SESSION: &str = "ALTER SESSION SET TIMEZONE = 'UTC';
ALTER SESSION SET AUTOCOMMIT = TRUE;
ALTER SESSION SET TIMESTAMP_INPUT_FORMAT = 'AUTO';
ALTER SESSION SET BINARY_INPUT_FORMAT = 'HEX';
";

/// The defaults read binary as text and timestamps as integers.
const PARQUET: &str =
    "TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE";
/// The defaults ignore quotes, and take the text `\N` for NULL.
const CSV: &str = "TYPE = CSV SKIP_HEADER = 1 FIELD_OPTIONALLY_ENCLOSED_BY = '\"' ESCAPE_UNENCLOSED_FIELD = NONE\n  \
                   EMPTY_FIELD_AS_NULL = TRUE NULL_IF = () BINARY_FORMAT = HEX";

impl Statements for Snowflake {
    fn client(&self) -> Client {
        let shell = concat!(
            include_str!("shell/snowflake.sh.in"),
            include_str!("shell/staging.sh.in")
        );
        Client {
            hint: "-- -c CONNECTION",
            shell,
            transactional: false,
        }
    }

    fn steps(&self, sql: &Sql) -> Steps {
        let stage = "CREATE TEMPORARY STAGE unbson_files;\n\n";
        vec![
            ("session.sql", SESSION.into()),
            ("refuse.sql", sql.refuse_existing()),
            ("replace.sql", String::new()),
            (
                "load.sql",
                sql.create_staging() + stage + &sql.loads() + &sql.constraints(Stage::New),
            ),
            ("check.sql", sql.checks()),
            (
                "swap.sql",
                sql.swap(|from, to| format!("ALTER TABLE IF EXISTS {from} RENAME TO {to};\n")),
            ),
            ("cleanup.sql", sql.drops(Stage::New)),
        ]
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        let folder = format!(
            "@unbson_files/{}/",
            staged_name(&sql.outcome.table(table).files[0].name, Stage::Raw)
        );
        let put = |file: &String| {
            format!(
                "PUT{}\n{folder} AUTO_COMPRESS = FALSE;\n",
                file_line("file://", file)
            )
        };
        let values = table.columns.iter().enumerate().map(|(index, column)| {
            let json = parses_json(column, &["VARIANT", "OBJECT", "ARRAY"]);
            let field = match sql.plan.format {
                Format::Csv => format!("${}", index + 1),
                Format::Parquet if column.shape.ty == Type::Json => {
                    format!("$1:{}::VARCHAR", quote::doubling('"', &column.name))
                }
                Format::Parquet => format!(
                    "$1:{}::{}",
                    quote::doubling('"', &column.name),
                    sql.usual_type(column)
                ),
            };
            // Unparsed, the text would be one string that no path reaches into.
            if json {
                format!("  PARSE_JSON({field})")
            } else {
                format!("  {field}")
            }
        });
        let format = match (sql.plan.format, sql.plan.compression) {
            (Format::Parquet, _) => PARQUET.into(),
            (Format::Csv, Compression::Gzip) => format!("{CSV} COMPRESSION = GZIP"),
            (Format::Csv, _) => format!("{CSV} COMPRESSION = NONE"),
        };
        format!(
            "{}COPY INTO {} FROM (SELECT\n{}\nFROM {folder})\nFILE_FORMAT = ({format})\nON_ERROR = ABORT_STATEMENT;\n\n",
            sql.files(table).map(put).collect::<String>(),
            sql.table(table, Stage::New),
            join(values, ",\n")
        )
    }

    fn fail_if(&self, query: &str) -> String {
        format!("SELECT TO_NUMBER(MAX(unbson_problem)) AS problem FROM (\n{query}\n);\n")
    }

    /// Names in upper case can be queried without quotes. Other scripts need quotes in either case.
    fn identifier(&self, name: &str) -> String {
        quote::doubling('"', &name.to_ascii_uppercase())
    }

    fn epoch_millis(&self, date: &str) -> String {
        format!("DATE_PART(EPOCH_MILLISECOND, {date})")
    }

    fn literal(&self, text: &str) -> String {
        literal_with_backslashes(text)
    }

    fn text_bytes(&self, text: &str) -> String {
        format!("BIT_LENGTH({text}) / 8")
    }

    fn listed(&self, name: &str) -> String {
        self.literal(&name.to_ascii_uppercase())
    }

    fn position(&self, part: &str, text: &str) -> String {
        format!("CHARINDEX({part}, {text})")
    }
}
