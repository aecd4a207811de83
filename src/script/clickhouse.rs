//! ClickHouse's statements.

use super::statements::{
    Client, Keys, PrimaryKey, Sql, Stage, Statements, Steps, column_lines, file_line,
    literal_with_backslashes,
};
use crate::plan::{Column, Table};
use crate::target::{Format, Type, quote};

pub struct ClickHouse;

/// By default a NULL or a missing column becomes a zero, and a long statement is refused.
const SESSION: &str =
    "SET max_query_size = 100000000, max_ast_elements = 10000000, max_expanded_ast_elements = 10000000;
SET input_format_null_as_default = 0, input_format_parquet_allow_missing_columns = 0, async_insert = 0;
SET input_format_with_names_use_header = 0, input_format_csv_empty_as_default = 0, precise_float_parsing = 1,
  format_csv_null_representation = 'NULL';
";

impl Statements for ClickHouse {
    fn client(&self) -> Client {
        let shell = concat!(
            include_str!("shell/clickhouse.sh.in"),
            include_str!("shell/staging.sh.in")
        );
        Client {
            hint: "-- --host HOST --database DATABASE",
            shell,
            transactional: false,
        }
    }

    fn steps(&self, sql: &Sql) -> Steps {
        let cleanup = sql.drops(Stage::New)
            + &if sql.plan.format == Format::Csv {
                sql.drops(Stage::Raw)
            } else {
                String::new()
            };
        vec![
            ("session.sql", SESSION.into()),
            ("refuse.sql", sql.refuse_existing()),
            ("replace.sql", String::new()),
            (
                "load.sql",
                sql.create_staging() + &sql.loads() + &sql.constraints(Stage::New),
            ),
            ("check.sql", sql.checks()),
            (
                "swap.sql",
                sql.swap(|from, to| format!("RENAME TABLE IF EXISTS {from} TO {to};\n")),
            ),
            ("cleanup.sql", cleanup),
        ]
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        let insert = |stage, format| -> String {
            let name = sql.table(table, stage);
            let insert = |file: &String| {
                format!(
                    "INSERT INTO {name} FROM INFILE{} FORMAT {format};\n",
                    file_line("", file)
                )
            };
            sql.files(table).map(insert).collect()
        };
        if sql.plan.format == Format::Parquet {
            return insert(Stage::New, "Parquet");
        }
        // Binary is hex in the file, and only the function parses every double exactly.
        let function = |column: &Column| match column.shape.ty {
            Type::Binary => Some("unhex"),
            Type::Double => Some("toFloat64"),
            _ => None,
        };
        if table
            .columns
            .iter()
            .all(|column| function(column).is_none())
        {
            return insert(Stage::New, "CSVWithNames");
        }
        let types = column_lines(table, |column| {
            let ty = function(column).map_or(sql.usual_type(column), |_| "String".into());
            format!("{} Nullable({ty})", self.identifier(&column.name))
        });
        let values = column_lines(table, |column| {
            let name = self.identifier(&column.name);
            function(column).map_or(name.clone(), |function| format!("{function}({name})"))
        });
        let (raw, new) = (sql.table(table, Stage::Raw), sql.table(table, Stage::New));
        format!(
            "DROP TABLE IF EXISTS {raw};\nCREATE TABLE {raw} (\n{types}\n) ENGINE = MergeTree ORDER BY tuple();\n\
             {}INSERT INTO {new} SELECT\n{values}\nFROM {raw};\nDROP TABLE {raw};\n\n",
            insert(Stage::Raw, "CSVWithNames")
        )
    }

    /// `throwIf` takes only a constant message.
    fn fail_if(&self, query: &str) -> String {
        format!(
            "SELECT toUInt8(ifNull(nullIf(unbson_problem, ''), '0')) FROM (\n{query}\n) FORMAT Null;\n"
        )
    }

    fn identifier(&self, name: &str) -> String {
        quote::escaping('`', name)
    }

    fn epoch_millis(&self, date: &str) -> String {
        format!("toUnixTimestamp64Milli({date})")
    }

    fn literal(&self, text: &str) -> String {
        literal_with_backslashes(text)
    }

    fn current_schema(&self) -> &'static str {
        "currentDatabase()"
    }

    fn create_schema(&self, schema: &str) -> String {
        format!(
            "CREATE DATABASE IF NOT EXISTS {};\n",
            self.identifier(schema)
        )
    }

    fn column_type(&self, _: &Sql, column: &Column, required: bool) -> String {
        let ty = column.sql_type.as_str();
        if required
            || ty.contains("Nullable(")
            || ["Array", "Dynamic", "Map", "Tuple", "Variant"]
                .iter()
                .any(|name| ty.starts_with(name))
        {
            return ty.into();
        }
        match ty.strip_prefix("LowCardinality") {
            Some(inner) => format!("LowCardinality(Nullable{inner})"),
            None => format!("Nullable({ty})"),
        }
    }

    fn table_options(&self, sql: &Sql, table: &Table) -> String {
        format!(
            " ENGINE = MergeTree ORDER BY ({})",
            sql.identifiers(&table.key)
        )
    }

    fn keys(&self) -> Keys {
        Keys {
            primary: PrimaryKey::None,
            ..Keys::STANDARD
        }
    }

    fn with_recursive(&self, name: &str, _: &str) -> String {
        format!("WITH RECURSIVE {name}")
    }

    /// A cast of NULL to any other type fails.
    fn text_cast(&self) -> &'static str {
        "Nullable(String)"
    }

    fn bigint_cast(&self) -> &'static str {
        "Nullable(Int64)"
    }
}
