//! DuckDB's statements.

use super::sql::{Sql, Stage, column_lines, file_line, join};
use super::statements::{Client, DateUnit, ScriptFile, StagingTables, Statements};
use crate::plan::{Column, Table};
use crate::target::{Compression, Format, Type};

pub struct DuckDb;

/// `load.sh` reads the answers as CSV, whatever `~/.duckdbrc` says.
const SESSION: &str = ".mode csv
.headers off
.nullvalue ''
.timer off
.changes off
.echo off
SET autoinstall_known_extensions = false;
";

impl Statements for DuckDb {
    fn client(&self) -> Client {
        Client {
            hint: "-- data.duckdb",
            options: &[
                ("--keys", "also build primary keys and indexes"),
                ("--views", "make views on the data files, and copy nothing"),
            ],
            shell: include_str!("shell/duckdb.sh.in"),
            steps: include_str!("steps/duckdb.sql"),
            fills: Stage::Final,
        }
    }

    fn own_files(&self, sql: &Sql) -> Vec<ScriptFile> {
        vec![
            ("session.sql", SESSION.into()),
            ("load.sql", sql.loads()),
            (
                "file_views.sql",
                sql.for_each(|table| file_view(sql, table)),
            ),
        ]
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        format!(
            "INSERT INTO {} {};\n",
            sql.filled(table),
            reading(sql, table)
        )
    }

    /// No failure leaves any, and a name that its schema lacks would find another schema's table.
    fn staging(&self) -> StagingTables {
        StagingTables {
            drops_strays: false,
            ..StagingTables::PLAIN
        }
    }

    fn fail_if(&self, query: &str) -> String {
        format!(
            "SET VARIABLE unbson_check = (SELECT error(unbson_problem) FROM (\n{query}\n) \
             WHERE unbson_problem IS NOT NULL);\n"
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

    fn since_1970(&self, date: &str, unit: DateUnit) -> String {
        match unit {
            DateUnit::Day => format!("({date} - DATE 'epoch')"),
            DateUnit::Millisecond => format!("epoch_ms({date})"),
            DateUnit::Microsecond => format!("epoch_us({date})"),
        }
    }
}

/// A view with the columns and types that the table would have.
fn file_view(sql: &Sql, table: &Table) -> String {
    let values = column_lines(table, |column| {
        let name = sql.identifier(&column.name);
        format!("CAST({name} AS {}) AS {name}", column.sql_type)
    });
    format!(
        "CREATE VIEW {} AS SELECT\n{values}\nFROM ({}) AS files ({});\n",
        sql.table(table, Stage::Final),
        reading(sql, table),
        sql.column_names(table)
    )
}

/// A query for the rows of a table's files.
fn reading(sql: &Sql, table: &Table) -> String {
    let files = join(sql.files(table).map(|file| file_line("", file)), ",");
    if sql.plan.format == Format::Parquet {
        return format!("SELECT * FROM read_parquet([{files}\n], hive_partitioning = false)");
    }
    let values = column_lines(table, |column| {
        let name = sql.identifier(&column.name);
        match column.shape.ty {
            Type::Date | Type::MicroDate => format!("CAST({name} || '+00' AS TIMESTAMPTZ)"),
            Type::Binary => format!("unhex({name}[3:])"),
            _ => name,
        }
    });
    let mut types = Vec::new();
    for column in &table.columns {
        types.push(format!(
            "{}: '{}'",
            sql.literal(&column.name),
            read_as(sql, column)
        ));
    }
    let longest = longest_line(sql, table);
    format!(
        "SELECT\n{values}\nFROM read_csv([{files}\n], columns = {{{}}},\n\
         auto_detect = false, header = true, delim = ',', quote = '\"', escape = '\"', \
         new_line = '\\n', nullstr = 'NULL',\nallow_quoted_nulls = false, \
         hive_partitioning = false, max_line_size = {longest}, buffer_size = {})",
        types.join(", "),
        (2 * longest).max(32 << 20)
    )
}

/// The type that a CSV field is read as.
fn read_as(sql: &Sql, column: &Column) -> String {
    match column.shape.ty {
        Type::Date | Type::MicroDate | Type::Binary | Type::Json => "VARCHAR".into(),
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
