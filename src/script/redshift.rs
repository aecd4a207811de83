//! Amazon Redshift's statements, for psql.

use super::postgres;
use super::sql::{Sql, Stage, column_lines, file_line, literal_with_backslashes, parses_json};
use super::statements::{Client, DateUnit, ScriptFile, Statements};
use crate::plan::{Column, Table};
use crate::target::{Compression, Format, Type};

pub struct Redshift;

const SESSION: &str = r"\set ON_ERROR_STOP on
SET timezone TO 'UTC';
SET enable_case_sensitive_super_attribute TO true;
";

impl Statements for Redshift {
    fn client(&self) -> Client {
        Client {
            hint: "-- -h HOST -p 5439 -U USER -d DATABASE",
            options: &[(
                "--from S3_URL",
                "load a copy of the output folder that lies in S3",
            )],
            shell: include_str!("shell/redshift.sh.in"),
            steps: include_str!("steps/redshift.sql"),
            fills: Stage::Final,
        }
    }

    fn own_files(&self, sql: &Sql) -> Vec<ScriptFile> {
        vec![("session.sql", SESSION.into()), ("load.sql", sql.loads())]
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        let csv = sql.plan.format == Format::Csv;
        let format = match (csv, sql.plan.compression) {
            (false, _) => "PARQUET",
            (true, Compression::Gzip) => "CSV IGNOREHEADER 1 TIMEFORMAT 'auto' GZIP",
            (true, _) => "CSV IGNOREHEADER 1 TIMEFORMAT 'auto'",
        };
        // COPY reads all files whose names start so.
        let files = file_line("", &format!("{}/part-", sql.folder(table)));
        // COPY wants the file's own types, and leaves JSON text in a SUPER column as one string.
        let file_type = |column: &Column| match column.shape.ty {
            Type::Json => "VARCHAR(65535)".into(),
            Type::String if csv => {
                let with_guard = column.shape.size.map_or(usize::MAX, |size| size + 1);
                format!("VARCHAR({})", with_guard.min(65_535))
            }
            _ => sql.usual_type(column),
        };
        let value = |column: &Column| {
            let name = self.identifier(&column.name);
            match column.shape.ty {
                _ if parses_json(column, &["SUPER"]) => format!("JSON_PARSE({name})"),
                Type::String if csv => {
                    format!(
                        "CASE WHEN ASCII({name}) = 92 THEN SUBSTRING({name} FROM 2) ELSE {name} END"
                    )
                }
                _ => name,
            }
        };
        let raw_columns = column_lines(table, |column| {
            format!("{} {}", self.identifier(&column.name), file_type(column))
        });
        // COPY goes by position, and a table that was loaded before may have another order.
        format!(
            "CREATE TEMPORARY TABLE unbson_raw (\n{raw_columns}\n);\n\
             COPY unbson_raw FROM{files}\nIAM_ROLE :role FORMAT AS {format};\n\
             INSERT INTO {} ({}) SELECT\n{}\nFROM unbson_raw;\nDROP TABLE unbson_raw;\n\n",
            sql.filled(table),
            sql.column_names(table),
            column_lines(table, value)
        )
    }

    /// Redshift raises errors only in stored procedures. psql unsets a variable for NULL.
    fn fail_if(&self, query: &str) -> String {
        format!(
            "{query}\n\\gset\n\\if :{{?unbson_problem}}\n\\warn :unbson_problem\n\
             SELECT 1 / 0;\n\\endif\n"
        )
    }

    fn since_1970(&self, date: &str, unit: DateUnit) -> String {
        let unit = match unit {
            DateUnit::Day => "day",
            DateUnit::Millisecond => "ms",
            DateUnit::Microsecond => "microsecond",
        };
        format!("DATEDIFF({unit}, TIMESTAMP 'epoch', CAST({date} AS TIMESTAMP))")
    }

    fn literal(&self, text: &str) -> String {
        literal_with_backslashes(text)
    }

    fn listed_type(&self, column: &Column) -> String {
        postgres::listed_type(column)
            .replace("TIMESTAMP", "timestamp without time zone")
            .replace("VARBYTE", "binary varying")
    }

    /// A child's rows lie on the slice of their parent, so that joins move no data.
    fn table_options(&self, sql: &Sql, table: &Table) -> String {
        format!(
            " DISTKEY ({}) COMPOUND SORTKEY ({})",
            sql.identifiers(&table.key[..1]),
            sql.identifiers(&table.key)
        )
    }

    fn text_cast(&self) -> &'static str {
        "VARCHAR(65535)"
    }
}
