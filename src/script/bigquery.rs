//! BigQuery's statements. `load.sh` acts on two kinds of comment line in them: `-- send` and `-- upload TABLE FILE`.

use super::statements::{
    Client, Keys, Sql, Stage, Statements, Steps, column_lines, join, parses_json, staged_name,
    standard_view,
};
use crate::plan::{Column, Table, Tree};
use crate::target::{Format, Type, quote};

pub struct BigQuery;

/// Where a request ends. It may hold 1,024,000 characters, and no statement has half as many.
const REQUEST_BYTES: usize = 400_000;
/// Stands for the default dataset until a statement runs. No name holds a control character.
const DATASET: &str = "\t";

impl Statements for BigQuery {
    fn client(&self) -> Client {
        let shell = concat!(
            include_str!("shell/bigquery.sh.in"),
            include_str!("shell/staging.sh.in")
        );
        Client {
            hint: "-- --dataset_id=DATASET",
            shell,
            transactional: false,
        }
    }

    fn steps(&self, sql: &Sql) -> Steps {
        let refuse = sql.schemas().into_iter().map(|schema| {
            let dataset = schema.map_or(String::new(), |schema| self.identifier(schema) + ".");
            let ours = format!("TABLE_NAME IN ({})", sql.listed_tables(schema));
            sql.refuse_listed(&format!("{dataset}INFORMATION_SCHEMA.TABLES"), &ours)
        });
        // A table with a primary key cannot be renamed, so the old one is dropped and the keys come last.
        let swap = sql.for_each(|table| {
            let (name, new) = (sql.table(table, Stage::Final), sql.table(table, Stage::New));
            format!(
                "DROP TABLE IF EXISTS {name};\nALTER TABLE {new} RENAME TO {};\n",
                self.identifier(&table.name)
            )
        });
        let steps = [
            ("session.sql", String::new()),
            (
                "refuse.sql",
                sql.create_schemas() + &refuse.collect::<String>(),
            ),
            ("replace.sql", String::new()),
            ("load.sql", sql.create_staging() + &sql.loads()),
            ("check.sql", sql.checks()),
            ("swap.sql", swap + &sql.constraints(Stage::Final)),
            (
                "cleanup.sql",
                sql.drops(Stage::New) + &sql.drops(Stage::Raw),
            ),
        ];
        steps
            .into_iter()
            .map(|(name, statements)| (name, in_requests(&statements)))
            .collect()
    }

    /// A load job neither parses JSON from Parquet nor keeps NOT NULL, so the files go to a table of their own.
    fn load(&self, sql: &Sql, table: &Table) -> String {
        let (raw, csv) = (sql.table(table, Stage::Raw), sql.plan.format == Format::Csv);
        let is_text = |column: &Column| {
            matches!(column.shape.ty, Type::Json | Type::String)
                || column.shape.ty.is_wide_decimal()
        };
        let file_type = |column: &Column| {
            if is_text(column) {
                "STRING".into()
            } else {
                sql.usual_type(column)
            }
        };
        let mut text = format!("DROP TABLE IF EXISTS {raw};\n");
        if csv {
            let types = column_lines(table, |column| {
                format!("{} {}", self.identifier(&column.name), file_type(column))
            });
            text += &format!("CREATE TABLE {raw} (\n{types}\n);\n");
        }
        let dataset = table
            .schema
            .as_ref()
            .map_or(String::new(), |schema| format!("{schema}."));
        for file in sql.files(table) {
            text += &format!(
                "-- upload {dataset}{} {file}\n",
                staged_name(&table.name, Stage::Raw)
            );
        }
        let values = column_lines(table, |column| {
            let mut value = self.identifier(&column.name);
            if csv && column.shape.ty == Type::String {
                value = format!(r"IF(STARTS_WITH({value}, '\\'), SUBSTR({value}, 2), {value})");
            }
            // A cast takes no length or precision.
            let ty = if column.shape.ty.is_native() {
                &column.sql_type
            } else {
                column.sql_type.split('(').next().unwrap_or_default()
            };
            if parses_json(column, &["JSON"]) {
                // Each number came from a double or a 64-bit integer, so the nearest one is the value itself.
                format!("PARSE_JSON({value}, wide_number_mode => 'round')")
            } else if ty == file_type(column) {
                value
            } else {
                format!("CAST({value} AS {ty})")
            }
        });
        format!(
            "{text}INSERT INTO {} SELECT\n{values}\nFROM {raw};\nDROP TABLE {raw};\n\n",
            sql.table(table, Stage::New)
        )
    }

    fn fail_if(&self, query: &str) -> String {
        format!(
            "SELECT IF(unbson_problem IS NULL, TRUE, ERROR(unbson_problem)) AS checked FROM (\n{query}\n);\n"
        )
    }

    fn identifier(&self, name: &str) -> String {
        quote::escaping('`', name)
    }

    fn epoch_millis(&self, date: &str) -> String {
        format!("UNIX_MILLIS({date})")
    }

    fn remainder(&self, integer: &str, divisor: i64) -> String {
        format!("MOD({integer}, {divisor})")
    }

    fn literal(&self, text: &str) -> String {
        quote::escaping('\'', text)
    }

    /// An array cannot be declared NOT NULL; it is never NULL in a table.
    fn column_type(&self, _: &Sql, column: &Column, required: bool) -> String {
        let required = required && !column.sql_type.starts_with("ARRAY");
        format!(
            "{}{}",
            column.sql_type,
            if required { " NOT NULL" } else { "" }
        )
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
            join(pieces, ", '`', @@dataset_id, '`', ")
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

/// The statements, with `-- send` after each request's worth.
fn in_requests(statements: &str) -> String {
    let (mut text, mut sent) = (String::new(), 0);
    // No name holds a line break, so this ends a statement.
    for statement in statements.split_inclusive(";\n") {
        text += statement;
        if text.len() - sent > REQUEST_BYTES {
            text += "-- send\n";
            sent = text.len();
        }
    }
    if text.len() > sent {
        text + "-- send\n"
    } else {
        text
    }
}
