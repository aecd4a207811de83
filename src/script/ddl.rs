//! The statements that create, constrain and drop tables, in every database.

use std::collections::HashMap;

use super::statements::{PrimaryKey, Sql, Stage, column_lines, join};
use crate::plan::Table;

impl Sql<'_> {
    pub fn create_schemas(&self) -> String {
        self.schemas()
            .into_iter()
            .flatten()
            .map(|schema| self.create_schema(schema))
            .collect()
    }

    /// The schemas and tables.
    pub fn schema(&self, stage: Stage) -> String {
        self.create_schemas() + &self.for_each(|table| self.create_table(table, stage))
    }

    fn create_table(&self, table: &Table, stage: Stage) -> String {
        let mut lines = column_lines(table, |column| {
            let required = column.not_null || table.key.contains(&column.name);
            format!(
                "{} {}",
                self.identifier(&column.name),
                self.column_type(self, column, required)
            )
        });
        if self.keys().primary == PrimaryKey::InTable {
            lines += &format!(",\n  PRIMARY KEY ({})", self.identifiers(&table.key));
        }
        format!(
            "CREATE TABLE {} (\n{lines}\n){};\n\n",
            self.table(table, stage),
            self.table_options(self, table)
        )
    }

    /// All that is built on the loaded tables: primary keys, each child's foreign key, and indexes.
    pub fn constraints(&self, stage: Stage) -> String {
        let keys = self.keys();
        let mut text = String::new();
        if keys.primary == PrimaryKey::AfterLoad {
            text += &self.for_each(|table| {
                let (name, key) = (self.table(table, stage), self.identifiers(&table.key));
                format!(
                    "ALTER TABLE {name} ADD PRIMARY KEY ({key}){};\n",
                    keys.suffix
                )
            });
        }
        if self.plan.target.dialect().foreign_keys().is_some() {
            let by_name: HashMap<_, _> = self
                .plan
                .tables
                .iter()
                .map(|table| ((&table.schema, &table.name), table))
                .collect();
            text += &self.for_each(|table| {
                let key = |parent: &Table| {
                    let clause = self.add_foreign_key(
                        &table.key[..parent.key.len()],
                        parent,
                        &parent.key,
                        stage,
                    );
                    format!("ALTER TABLE {} {clause};\n", self.table(table, stage))
                };
                table
                    .parent
                    .as_ref()
                    .map(|parent| key(by_name[&(&table.schema, parent)]))
                    .unwrap_or_default()
            });
        }
        text + &self.indexes(stage)
    }

    /// The clause of ALTER TABLE by which these columns refer to those of `parent`.
    pub fn add_foreign_key(
        &self,
        from: &[String],
        parent: &Table,
        to: &[String],
        stage: Stage,
    ) -> String {
        let (from, parent, to) = (
            self.identifiers(from),
            self.table(parent, stage),
            self.identifiers(to),
        );
        format!(
            "ADD FOREIGN KEY ({from}) REFERENCES {parent} ({to}){}",
            self.keys().suffix
        )
    }

    /// Drops each table that exists under this name, children first.
    pub fn drops(&self, stage: Stage) -> String {
        let tables = self.plan.tables.iter().rev();
        tables
            .map(|table| format!("DROP TABLE IF EXISTS {};\n", self.table(table, stage)))
            .collect()
    }

    /// Creates the tables under their staging names, in place of any that an interrupted load left.
    pub fn create_staging(&self) -> String {
        self.create_schemas()
            + &self.drops(Stage::New)
            + &self.for_each(|table| self.create_table(table, Stage::New))
    }

    /// Gives the staging tables their final names. `rename` spells one step, which does nothing if its table is missing.
    pub fn swap(&self, rename: impl Fn(String, String) -> String) -> String {
        let renames = self.for_each(|table| {
            let name = |stage| self.table(table, stage);
            rename(name(Stage::Final), name(Stage::Old))
                + &rename(name(Stage::New), name(Stage::Final))
        });
        self.drops(Stage::Old) + &renames + &self.drops(Stage::Old)
    }

    /// A condition on two columns of INFORMATION_SCHEMA, which holds for the plan's tables and views.
    pub fn among_tables(&self, schema_column: &str, name_column: &str) -> String {
        let conditions = self.schemas().into_iter().map(|schema| {
            format!(
                "({schema_column} = {} AND {name_column} IN ({}))",
                self.listed_schema(schema),
                self.listed_tables(schema)
            )
        });
        conditions
            .reduce(|all, next| format!("{all}\n  OR {next}"))
            .unwrap_or("1 = 0".into())
    }

    pub fn listed_schema(&self, schema: Option<&str>) -> String {
        schema.map_or(self.current_schema().into(), |schema| self.listed(schema))
    }

    pub fn listed_tables(&self, schema: Option<&str>) -> String {
        let trees = self
            .outcome
            .relations
            .trees
            .iter()
            .filter(|tree| tree.nodes.schema.as_deref() == schema);
        let names = self
            .tables_in(schema)
            .map(|table| &table.name)
            .chain(trees.map(|tree| &tree.view));
        join(names.map(|name| self.listed(name)), ", ")
    }

    /// Fails if one of the plan's tables exists.
    pub fn refuse_existing(&self) -> String {
        self.refuse_listed(
            "INFORMATION_SCHEMA.TABLES",
            &self.among_tables("TABLE_SCHEMA", "TABLE_NAME"),
        )
    }

    /// Fails if a table that is not the plan's refers to one that is. `keys` is a query for each foreign key's
    /// `from_schema`, `from_table`, `to_schema` and `to_table`.
    pub fn refuse_referenced(&self, keys: &str) -> String {
        // MySQL shows 200 characters, up to the first comma.
        let [verb, remedy] = [
            " refers to ",
            " and is not in this output: drop it if an earlier load left it; else drop its foreign key",
        ]
        .map(|text| self.literal(text));
        self.fail_if(&format!(
            "SELECT MIN(CONCAT(CONCAT(from_table, {verb}), CONCAT(to_table, {remedy}))) AS unbson_problem FROM (\n\
             {keys}\n) AS unbson_keys\nWHERE ({})\nAND NOT ({})",
            self.among_tables("to_schema", "to_table"),
            self.among_tables("from_schema", "from_table")
        ))
    }

    /// Fails if this view of tables has a row that meets the condition.
    pub fn refuse_listed(&self, view: &str, condition: &str) -> String {
        let message = self.literal(" exists already: pass --replace to replace it");
        self.fail_if(&format!(
            "SELECT MIN(CONCAT(TABLE_NAME, {message})) AS unbson_problem FROM {view}\nWHERE {condition}"
        ))
    }
}
