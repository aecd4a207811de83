//! Amazon Redshift's statements, for psql.

use super::postgres::FOREIGN_KEYS;
use super::statements::{
    Client, Sql, Stage, Statements, Steps, column_lines, join, literal_with_backslashes,
    parses_json,
};
use crate::plan::{Column, Table};
use crate::target::{Compression, Format, Type};

pub struct Redshift;

const SESSION: &str = r"\set ON_ERROR_STOP on
SET timezone TO 'UTC';
SET enable_case_sensitive_super_attribute TO true;
";

/// An unqualified DROP would reach into other schemas of the search path.
const PIN_SCHEMA: &str =
    "SELECT CURRENT_SCHEMA() AS unbson_schema\n\\gset\nSET search_path TO :\"unbson_schema\";\n";

impl Statements for Redshift {
    fn client(&self) -> Client {
        let shell = concat!(
            include_str!("shell/redshift.sh.in"),
            include_str!("shell/transaction.sh.in")
        );
        Client {
            hint: "-- -h HOST -p 5439 -U USER -d DATABASE",
            shell,
            transactional: true,
        }
    }

    fn steps(&self, sql: &Sql) -> Steps {
        // Tables that refer to each other can only be dropped together.
        let tables = join(
            sql.plan
                .tables
                .iter()
                .rev()
                .map(|table| sql.table(table, Stage::Final)),
            ",\n  ",
        );
        let drop = if tables.is_empty() {
            String::new()
        } else {
            format!("DROP TABLE IF EXISTS\n  {tables};\n")
        };
        let existing = format!(
            "SELECT MIN(tablename::VARCHAR || ' exists already: pass --replace to replace it') AS unbson_problem\n\
             FROM pg_tables WHERE {}",
            sql.among_tables("schemaname", "tablename")
        );
        vec![
            ("session.sql", SESSION.into()),
            ("refuse.sql", self.fail_if(&existing)),
            (
                "replace.sql",
                sql.refuse_referenced(FOREIGN_KEYS)
                    + &sql.create_schemas()
                    + PIN_SCHEMA
                    + &sql.drop_views()
                    + &drop,
            ),
            ("load.sql", sql.loads()),
            ("check.sql", sql.checks()),
        ]
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        let csv = sql.plan.format == Format::Csv;
        let folder = sql.outcome.table(table).files[0]
            .name
            .rsplit_once('/')
            .map_or("", |(folder, _)| folder);
        let format = match (csv, sql.plan.compression) {
            (false, _) => "PARQUET",
            (true, Compression::Gzip) => "CSV IGNOREHEADER 1 TIMEFORMAT 'auto' GZIP",
            (true, _) => "CSV IGNOREHEADER 1 TIMEFORMAT 'auto'",
        };
        let copy = |name: &str| {
            format!(
                "\\set manifest :s3 '/{folder}.manifest'\n\
                 COPY {name} FROM :'manifest' IAM_ROLE :'role' FORMAT AS {format} MANIFEST;\n"
            )
        };
        // COPY wants the file's own types, and leaves JSON text in a SUPER column as one string.
        let file_type = |column: &Column| match column.shape.ty {
            Type::Json => "VARCHAR(65535)".into(),
            Type::String if csv => {
                format!(
                    "VARCHAR({})",
                    column
                        .shape
                        .size
                        .map_or(65_535, |size| 65_535.min(size + 1))
                )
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
        let name = sql.table(table, Stage::Final);
        let as_it_is = |column: &Column| {
            file_type(column) == column.sql_type && !(csv && column.shape.ty == Type::String)
        };
        if table.columns.iter().all(as_it_is) {
            return copy(&name) + "\n";
        }
        format!(
            "CREATE TEMPORARY TABLE unbson_raw (\n{}\n);\n{}INSERT INTO {name} SELECT\n{}\nFROM unbson_raw;\n\
             DROP TABLE unbson_raw;\n\n",
            column_lines(table, |column| format!(
                "{} {}",
                self.identifier(&column.name),
                file_type(column)
            )),
            copy("unbson_raw"),
            column_lines(table, value)
        )
    }

    /// Redshift raises errors only in stored procedures. psql unsets a variable for NULL.
    fn fail_if(&self, query: &str) -> String {
        format!(
            "{query}\n\\gset\n\\if :{{?unbson_problem}}\n\\warn :unbson_problem\nSELECT 1 / 0;\n\\endif\n"
        )
    }

    fn epoch_millis(&self, date: &str) -> String {
        format!("DATEDIFF(ms, TIMESTAMP 'epoch', CAST({date} AS TIMESTAMP))")
    }

    fn literal(&self, text: &str) -> String {
        literal_with_backslashes(text)
    }

    /// Even quoted names fold to lower case, unless the cluster says otherwise.
    fn listed(&self, name: &str) -> String {
        self.literal(&name.to_ascii_lowercase())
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
