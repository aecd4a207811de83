//! ClickHouse's statements.

use super::patches::Patch;
use super::sql::{Sql, Stage, column_lines, file_line, literal_with_backslashes};
use super::statements::{
    Client, DateUnit, Keys, NEXT_TABLE, PrimaryKey, ScriptFile, StagingTables, Statements,
};
use crate::plan::{Column, Table};
use crate::target::{Format, Type, quote};

pub struct ClickHouse;

/// By default a NULL or a missing column becomes a zero, a long statement is refused, a table of
/// over 50 GB cannot be dropped, and an update of the registry is not waited for.
const SESSION: &str = "\
SET max_query_size = 100000000, max_ast_elements = 10000000, max_expanded_ast_elements = 10000000;
SET input_format_null_as_default = 0, input_format_parquet_allow_missing_columns = 0;
SET input_format_with_names_use_header = 0, input_format_csv_empty_as_default = 0;
SET precise_float_parsing = 1, format_csv_null_representation = 'NULL', async_insert = 0;
SET max_table_size_to_drop = 0, mutations_sync = 2;
";

impl Statements for ClickHouse {
    fn client(&self) -> Client {
        Client {
            hint: "-- --host HOST --database DATABASE",
            options: &[],
            shell: concat!(
                include_str!("shell/clickhouse.sh.in"),
                include_str!("shell/local.sh.in")
            ),
            steps: include_str!("steps/clickhouse.sql"),
            fills: Stage::New,
        }
    }

    fn own_files(&self, sql: &Sql) -> Vec<ScriptFile> {
        vec![("session.sql", SESSION.into()), ("load.sql", sql.loads())]
    }

    fn announce_table(&self) -> String {
        format!("SELECT '{NEXT_TABLE}' FORMAT TSV;\n")
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        let insert = |stage, format| -> String {
            let name = format!("{} ({})", sql.table(table, stage), sql.column_names(table));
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
            "CREATE TABLE {raw} (\n{types}\n) ENGINE = MergeTree ORDER BY tuple();\n\
             {}INSERT INTO {new} ({}) SELECT\n{values}\nFROM {raw};\nDROP TABLE {raw};\n\n",
            insert(Stage::Raw, "CSVWithNames"),
            sql.column_names(table)
        )
    }

    fn staging(&self) -> StagingTables {
        StagingTables::WITH_RAW
    }

    /// A replicated table would refuse the subquery, and skip the rows of a second try.
    fn apply(&self, sql: &Sql, patches: &[Patch]) -> String {
        let settings = "SET allow_nondeterministic_mutations = 1, insert_deduplicate = 0;\n";
        settings.to_owned() + &sql.apply_in_turn(patches)
    }

    fn delete(&self, sql: &Sql, patch: &Patch, table: &Table) -> String {
        let [name, copy] = [Stage::Final, Stage::Raw].map(|stage| sql.table(table, stage));
        let has_key = format!(
            "({}) IN (SELECT * FROM {})",
            patch.root_key(sql, table),
            patch.keys()
        );
        // A mutation fails on a column that has the name of these virtual ones.
        if !(table.key.iter()).any(|column| column == "_database" || column == "_table") {
            return format!("ALTER TABLE {name} DELETE WHERE {has_key};\n");
        }
        format!(
            "DROP TABLE IF EXISTS {copy};\nCREATE TABLE {copy} AS {name};\n\
             INSERT INTO {copy} SELECT * FROM {name} WHERE NOT ({has_key});\n\
             EXCHANGE TABLES {copy} AND {name};\nDROP TABLE {copy};\n"
        )
    }

    /// `throwIf` takes only a constant message.
    fn fail_if(&self, query: &str) -> String {
        format!(
            "SELECT toUInt8(ifNull(nullIf(unbson_problem, ''), '0')) \
             FROM (\n{query}\n) FORMAT Null;\n"
        )
    }

    fn identifier(&self, name: &str) -> String {
        quote::escaping('`', name)
    }

    fn since_1970(&self, date: &str, unit: DateUnit) -> String {
        match unit {
            DateUnit::Day => format!("toInt32({date})"),
            DateUnit::Millisecond => format!("toUnixTimestamp64Milli({date})"),
            DateUnit::Microsecond => format!("toUnixTimestamp64Micro({date})"),
        }
    }

    fn literal(&self, text: &str) -> String {
        literal_with_backslashes(text)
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
        let key = sql.identifiers(&table.key);
        format!(" ENGINE = MergeTree ORDER BY ({key})")
    }

    /// The engine stays unless the clause names one, and with it the order, unless it names that.
    fn chosen_options(&self, sql: &Sql, table: &Table, clause: &str) -> String {
        let has_engine = table.clause_mentions("ENGINE");
        match (has_engine, table.clause_mentions("ORDER BY")) {
            (true, _) => format!(" {clause}"),
            (false, true) => format!(" ENGINE = MergeTree {clause}"),
            (false, false) => format!("{} {clause}", self.table_options(sql, table)),
        }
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
