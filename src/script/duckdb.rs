//! DuckDB's statements.

use super::statements::{Client, Sql, Stage, Statements, Steps, column_lines, file_line, join};
use crate::plan::{Column, Table};
use crate::target::{Compression, Format, Type};

pub struct DuckDb;

impl Statements for DuckDb {
    fn client(&self) -> Client {
        let shell = concat!(
            include_str!("shell/duckdb.sh.in"),
            include_str!("shell/transaction.sh.in")
        );
        Client {
            hint: "-- data.duckdb",
            shell,
            transactional: true,
        }
    }

    fn steps(&self, sql: &Sql) -> Steps {
        // DROP TABLE falls back on the schema `main`, unless the current schema has such a table.
        let drops = sql.for_each(|table| {
            let name = sql.table(table, Stage::Final);
            format!(
                "CREATE TABLE IF NOT EXISTS {name} (placeholder INTEGER);\nDROP TABLE {name};\n"
            )
        });
        let ours = format!(
            "table_catalog = current_database() AND ({})",
            sql.among_tables("table_schema", "table_name")
        );
        vec![
            (
                "session.sql",
                "SET autoinstall_known_extensions = false;\n".into(),
            ),
            (
                "refuse.sql",
                sql.refuse_listed("information_schema.tables", &ours),
            ),
            ("replace.sql", sql.create_schemas() + &drops),
            ("load.sql", sql.loads()),
            ("check.sql", sql.checks()),
        ]
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        let name = sql.table(table, Stage::Final);
        let files = join(sql.files(table).map(|file| file_line("", file)), ",");
        if sql.plan.format == Format::Parquet {
            return format!(
                "INSERT INTO {name} SELECT * FROM read_parquet([{files}\n], hive_partitioning = false);\n"
            );
        }
        let values = column_lines(table, |column| {
            let name = self.identifier(&column.name);
            match column.shape.ty {
                Type::Date => format!("CAST({name} || '+00' AS TIMESTAMPTZ)"),
                Type::Binary => format!("unhex({name}[3:])"),
                _ => name,
            }
        });
        let types = table
            .columns
            .iter()
            .map(|column| format!("{}: '{}'", self.literal(&column.name), read_as(sql, column)));
        let longest = longest_line(sql, table);
        format!(
            "INSERT INTO {name} SELECT\n{values}\nFROM read_csv([{files}\n], columns = {{{}}},\n\
             auto_detect = false, header = true, delim = ',', quote = '\"', escape = '\"', new_line = '\\n', \
             nullstr = 'NULL',\nallow_quoted_nulls = false, hive_partitioning = false, max_line_size = {longest}, \
             buffer_size = {});\n",
            join(types, ", "),
            (2 * longest).max(32 << 20)
        )
    }

    fn fail_if(&self, query: &str) -> String {
        format!(
            "SET VARIABLE unbson_check = (SELECT error(unbson_problem) FROM (\n{query}\n) WHERE unbson_problem IS NOT NULL);\n"
        )
    }

    /// `shop.orders` is ambiguous in a database file that is named `shop` too.
    fn qualified(&self, _: Option<&str>, name: &str) -> String {
        self.identifier(name)
    }

    fn enter(&self, schema: Option<&str>) -> String {
        let set = |schema| format!("SET schema = {};\n", self.literal(&self.identifier(schema)));
        schema.map_or("RESET schema;\n".into(), set)
    }

    fn text_bytes(&self, text: &str) -> String {
        format!("strlen({text})")
    }

    fn epoch_millis(&self, date: &str) -> String {
        format!("epoch_ms({date})")
    }
}

/// The type that a CSV field is read as.
fn read_as(sql: &Sql, column: &Column) -> String {
    match column.shape.ty {
        Type::Date | Type::Binary | Type::Json => "VARCHAR".into(),
        _ => sql.usual_type(column),
    }
}

/// A bound on the bytes of a CSV line. The reader's buffers grow with it.
fn longest_line(sql: &Sql, table: &Table) -> u64 {
    let by_columns = table
        .columns
        .iter()
        .map(|column| 2 * column.shape.size.unwrap_or(0) as u64 + 64)
        .sum::<u64>();
    let groups = sql
        .outcome
        .table(table)
        .files
        .iter()
        .flat_map(|part| &part.groups);
    // Deflate shrinks data at most 1,032 times.
    let inflation = if sql.plan.compression == Compression::Gzip {
        1032
    } else {
        1
    };
    let by_groups = groups
        .map(|group| group.bytes * inflation)
        .max()
        .unwrap_or(0);
    by_columns.min(by_groups).clamp(2 << 20, 256 << 20) + 16
}
