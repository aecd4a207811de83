//! BigQuery's statements. A line `# load TABLE FILE...` in them tells `load.sh` to run load jobs.

use super::patches::Patch;
use super::sql::{
    Sql, Stage, column_lines, join, parses_json, staged_name, standard_column, standard_view,
};
use super::statements::{Client, DateUnit, Keys, ScriptFile, StagingTables, Statements};
use crate::mapping::qualified_name;
use crate::plan::{Column, Table, Tree};
use crate::target::{Format, Type, quote};

pub struct BigQuery;

/// Stands for the default dataset until a statement runs. No name holds a control character.
const DATASET: &str = "\t";
/// The arguments of CONCAT that take its place.
const DEFAULT_DATASET: &str =
    ", '`', COALESCE(@@dataset_project_id, @@project_id), '`.`', @@dataset_id, '`', ";

impl Statements for BigQuery {
    fn client(&self) -> Client {
        Client {
            hint: "-- --dataset_id=DATASET",
            options: &[(
                "--from GS_URL",
                "load a copy of the output folder that lies in Cloud Storage",
            )],
            shell: include_str!("shell/bigquery.sh.in"),
            steps: include_str!("steps/bigquery.sql"),
            fills: Stage::New,
        }
    }

    fn own_files(&self, sql: &Sql) -> Vec<ScriptFile> {
        vec![("session.sql", String::new()), ("load.sql", sql.loads())]
    }

    /// `load.sh` announces a table when it meets its `# load`.
    fn announce_table(&self) -> String {
        String::new()
    }

    /// A load job neither parses JSON from Parquet nor keeps NOT NULL, so the files go to a table
    /// of their own.
    fn load(&self, sql: &Sql, table: &Table) -> String {
        let mut text = String::new();
        if sql.plan.format == Format::Csv {
            let types = column_lines(table, |column| {
                format!(
                    "{} {}",
                    self.identifier(&column.name),
                    file_type(sql, column)
                )
            });
            text += &format!(
                "CREATE TABLE {} (\n{types}\n);\n",
                sql.table(table, Stage::Raw)
            );
        }
        let raw = qualified_name(
            table.schema.as_deref(),
            &staged_name(&table.name, Stage::Raw),
        );
        format!(
            "{text}# load {raw} {}\n\n",
            join(sql.files(table).cloned(), " ")
        )
    }

    /// The free sandbox has no INSERT.
    fn filling_query(&self, sql: &Sql, table: &Table) -> String {
        if sql.rows(table) == 0 {
            return String::new();
        }
        let values = table.columns.iter().map(|column| {
            format!(
                "{} AS {}",
                typed_value(sql, column),
                self.identifier(&column.name)
            )
        });
        format!(
            " AS SELECT {} FROM {}",
            join(values, ", "),
            sql.table(table, Stage::Raw)
        )
    }

    fn staging(&self) -> StagingTables {
        StagingTables::WITH_RAW
    }

    /// A transaction takes at most 100 tables, and must be within one request.
    fn apply(&self, sql: &Sql, patches: &[Patch]) -> String {
        sql.for_each_patch(patches, |patch| {
            let mut text = sql.apply_patch(patch);
            if patch.tables.len() <= 100 {
                text = format!("BEGIN TRANSACTION;\n{text}COMMIT TRANSACTION;\n");
            }
            text + &sql.check_patched(patch)
        })
    }

    fn fail_if(&self, query: &str) -> String {
        format!(
            "SELECT IF(unbson_problem IS NULL, TRUE, ERROR(unbson_problem)) AS checked \
             FROM (\n{query}\n);\n"
        )
    }

    fn identifier(&self, name: &str) -> String {
        quote::escaping('`', name)
    }

    fn since_1970(&self, date: &str, unit: DateUnit) -> String {
        match unit {
            DateUnit::Day => format!("UNIX_DATE({date})"),
            DateUnit::Millisecond => format!("UNIX_MILLIS({date})"),
            DateUnit::Microsecond => format!("UNIX_MICROS({date})"),
        }
    }

    fn remainder(&self, integer: &str, divisor: i64) -> String {
        format!("MOD({integer}, {divisor})")
    }

    fn literal(&self, text: &str) -> String {
        quote::escaping('\'', text)
    }

    /// An array cannot be declared NOT NULL; it is never NULL in a table.
    fn column_type(&self, _: &Sql, column: &Column, required: bool) -> String {
        standard_column(column, required && !column.sql_type.starts_with("ARRAY"))
    }

    fn table_options(&self, sql: &Sql, table: &Table) -> String {
        let clusters = table.columns[..table.key.len().min(4)]
            .iter()
            .take_while(|column| column.shape.ty != Type::Binary);
        let names = sql.identifiers(clusters.map(|column| &column.name));
        if names.is_empty() {
            names
        } else {
            format!(" CLUSTER BY {names}")
        }
    }

    fn keys(&self) -> Keys {
        Keys {
            suffix: " NOT ENFORCED",
            added_together: true,
            ..Keys::STANDARD
        }
    }

    fn text_bytes(&self, text: &str) -> String {
        format!("BYTE_LENGTH({text})")
    }

    fn create_view(&self, tree: &Tree, name: &str, query: &str) -> String {
        if tree.nodes.schema.is_some() {
            return standard_view(name, query);
        }
        let statement = format!(
            "CREATE OR REPLACE VIEW {name} AS {}",
            query.replace('\n', " ")
        );
        let pieces = statement.split(DATASET).map(|piece| self.literal(piece));
        format!(
            "EXECUTE IMMEDIATE CONCAT({});\n\n",
            join(pieces, DEFAULT_DATASET)
        )
    }

    /// A view's query must name the dataset of each table.
    fn viewed(&self, table: &Table) -> String {
        let name = self.qualified(table.schema.as_deref(), &table.name);
        if table.schema.is_some() {
            name
        } else {
            format!("{DATASET}.{name}")
        }
    }

    fn with_recursive(&self, name: &str, _: &str) -> String {
        format!("WITH RECURSIVE {name}")
    }

    fn text_cast(&self) -> &'static str {
        "STRING"
    }

    fn integer_cast(&self) -> &'static str {
        "INT64"
    }

    fn bigint_cast(&self) -> &'static str {
        "INT64"
    }

    fn position(&self, part: &str, text: &str) -> String {
        format!("STRPOS({text}, {part})")
    }
}

/// The type that a load job gives the column.
fn file_type(sql: &Sql, column: &Column) -> String {
    let ty = &column.shape.ty;
    if matches!(ty, Type::Json | Type::String) || ty.is_wide_decimal() {
        "STRING".into()
    } else {
        sql.usual_type(column)
    }
}

/// An expression that makes the column's value from what the load job stored.
fn typed_value(sql: &Sql, column: &Column) -> String {
    let mut value = sql.identifier(&column.name);
    if sql.plan.format == Format::Csv && column.shape.ty == Type::String {
        value = format!(r"IF(STARTS_WITH({value}, '\\'), SUBSTR({value}, 2), {value})");
    }
    // A cast takes no length or precision.
    let ty = if column.shape.ty.is_native() {
        &column.sql_type
    } else {
        column.sql_type.split('(').next().unwrap_or_default()
    };
    if parses_json(column, &["JSON"]) {
        // Each number came from a double or a 64-bit integer, so the nearest one is the value.
        format!("PARSE_JSON({value}, wide_number_mode => 'round')")
    } else if ty == file_type(sql, column) {
        value
    } else {
        format!("CAST({value} AS {ty})")
    }
}
