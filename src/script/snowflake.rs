//! Snowflake's statements.

use super::patches::Patch;
use super::sql::{Sql, Stage, file_line, join, literal_with_backslashes, parses_json};
use super::statements::{Client, DateUnit, NEXT_TABLE, ScriptFile, StagingTables, Statements};
use crate::plan::{Table, Tree};
use crate::target::{Compression, Format, Type, quote};

pub struct Snowflake;

const SESSION: &str = "ALTER SESSION SET TIMEZONE = 'UTC';
ALTER SESSION SET AUTOCOMMIT = TRUE;
ALTER SESSION SET TIMESTAMP_INPUT_FORMAT = 'AUTO';
ALTER SESSION SET BINARY_INPUT_FORMAT = 'HEX';
ALTER SESSION SET QUOTED_IDENTIFIERS_IGNORE_CASE = FALSE;
";

/// The temporary stage, which holds the files as the output folder does.
const STAGE: &str = "@unbson_files";

/// The defaults read binary as text and timestamps as integers.
const PARQUET: &str =
    "TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE";
/// The defaults ignore quotes, and take the text `\N` for NULL.
const CSV: &str = "TYPE = CSV SKIP_HEADER = 1 FIELD_OPTIONALLY_ENCLOSED_BY = '\"'
  ESCAPE_UNENCLOSED_FIELD = NONE EMPTY_FIELD_AS_NULL = TRUE NULL_IF = () BINARY_FORMAT = HEX";

impl Statements for Snowflake {
    fn client(&self) -> Client {
        Client {
            hint: "-- -c CONNECTION",
            options: &[(
                "--from @STAGE",
                "load a copy of the output folder that lies in a stage",
            )],
            shell: include_str!("shell/snowflake.sh.in"),
            steps: include_str!("steps/snowflake.sql"),
            fills: Stage::New,
        }
    }

    fn own_files(&self, sql: &Sql) -> Vec<ScriptFile> {
        let plans = [sql].into_iter().chain(sql.deleted);
        let uploads = plans.map(|sql| sql.for_each_filled(|table| upload(sql, table)));
        vec![
            ("session.sql", SESSION.into()),
            ("upload.sql", uploads.collect()),
            ("load.sql", sql.loads()),
        ]
    }

    fn announce_table(&self) -> String {
        format!("SELECT '{NEXT_TABLE}' AS progress;\n")
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        let values = table.columns.iter().enumerate().map(|(index, column)| {
            let json = parses_json(column, &["VARIANT", "OBJECT", "ARRAY"]);
            let name = quote::doubling('"', &column.name);
            let field = match sql.plan.format {
                Format::Csv => format!("${}", index + 1),
                Format::Parquet if column.shape.ty == Type::Json => format!("$1:{name}::VARCHAR"),
                Format::Parquet => format!("$1:{name}::{}", sql.usual_type(column)),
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
        // The stage stands on a line of its own, where `load.sh --from` puts the user's.
        format!(
            "COPY INTO {} FROM (SELECT\n{}\nFROM\n  {STAGE}/{}/\n)\n\
             FILE_FORMAT = ({format})\nON_ERROR = ABORT_STATEMENT;\n\n",
            sql.table(table, Stage::New),
            join(values, ",\n"),
            sql.folder(table)
        )
    }

    fn staging(&self) -> StagingTables {
        StagingTables {
            kind: "TEMPORARY TABLE",
            ..StagingTables::PLAIN
        }
    }

    fn apply(&self, sql: &Sql, patches: &[Patch]) -> String {
        format!("BEGIN;\n{}COMMIT;\n", sql.apply_in_turn(patches))
    }

    fn fail_if(&self, query: &str) -> String {
        format!("SELECT TO_NUMBER(MAX(unbson_problem)) AS problem FROM (\n{query}\n);\n")
    }

    /// Names in upper case can be queried without quotes. Other scripts need quotes in either case.
    fn identifier(&self, name: &str) -> String {
        quote::doubling('"', &name.to_ascii_uppercase())
    }

    fn since_1970(&self, date: &str, unit: DateUnit) -> String {
        match unit {
            DateUnit::Day => format!("(DATE_PART(EPOCH_SECOND, {date}) / 86400)"),
            DateUnit::Millisecond => format!("DATE_PART(EPOCH_MILLISECOND, {date})"),
            DateUnit::Microsecond => format!("DATE_PART(EPOCH_MICROSECOND, {date})"),
        }
    }

    fn literal(&self, text: &str) -> String {
        literal_with_backslashes(text)
    }

    fn text_bytes(&self, text: &str) -> String {
        format!("BIT_LENGTH({text}) / 8")
    }

    fn listed(&self, name: &str) -> String {
        name.to_ascii_uppercase()
    }

    fn create_view(&self, _: &Tree, name: &str, query: &str) -> String {
        format!("CREATE OR REPLACE VIEW {name} COPY GRANTS AS\n{query};\n\n")
    }

    fn position(&self, part: &str, text: &str) -> String {
        format!("CHARINDEX({part}, {text})")
    }
}

fn upload(sql: &Sql, table: &Table) -> String {
    let mut text = String::new();
    for file in sql.files(table) {
        let (path, folder) = (file_line("file://", file), sql.folder(table));
        text += &format!("PUT{path}\n{STAGE}/{folder}/ AUTO_COMPRESS = FALSE;\n");
    }
    text
}
