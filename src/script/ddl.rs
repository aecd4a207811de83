//! `schema.sql` and `constraints.sql`: the tables and their keys, for those who load by hand.
//!
//! `load.sh` builds its own statements from the same parts, by way of the inventory.

use super::sql::{Sql, Stage, column_lines};
use super::statements::PrimaryKey;
use crate::plan::{Column, Table};

impl Sql<'_> {
    /// The schemas and tables.
    pub fn schema(&self) -> String {
        let mut text = String::new();
        for schema in self.schemas().into_iter().flatten() {
            text += &self.create_schema(schema);
        }
        text + &self.for_each(|table| self.creation("TABLE", table, Stage::Final) + ";\n\n")
    }

    /// CREATE TABLE, without its semicolon. `kind` stands for the word TABLE.
    pub fn creation(&self, kind: &str, table: &Table, stage: Stage) -> String {
        let mut lines = column_lines(table, |column| {
            let declaration = self.column_type(self, column, is_required(table, column));
            format!("{} {declaration}", self.identifier(&column.name))
        });
        if self.keys().primary == PrimaryKey::InTable {
            lines += &format!(",\n  PRIMARY KEY ({})", self.identifiers(&table.key));
        }
        let name = self.table(table, stage);
        format!("CREATE {kind} {name} (\n{lines}\n){}", self.options(table))
    }

    /// What follows the closing parenthesis of CREATE TABLE.
    pub fn options(&self, table: &Table) -> String {
        match &table.sql_clause {
            Some(clause) => self.chosen_options(self, table, clause),
            None => self.table_options(self, table),
        }
    }

    /// All that is built on the loaded tables: primary keys, each child's foreign key, and indexes.
    pub fn constraints(&self) -> String {
        let keys = self.keys();
        let mut text = String::new();
        if keys.primary == PrimaryKey::AfterLoad {
            text += &self.for_each(|table| {
                let (name, key) = (
                    self.table(table, Stage::Final),
                    self.identifiers(&table.key),
                );
                format!(
                    "ALTER TABLE {name} ADD PRIMARY KEY ({key}){};\n",
                    keys.suffix
                )
            });
        }
        text += &self.for_each(|table| {
            let Some(key) = self.parent_key(table) else {
                return String::new();
            };
            format!(
                "ALTER TABLE {} {};\n",
                self.table(table, Stage::Final),
                self.adding(&key)
            )
        });
        text + &self.indexes()
    }
}

pub fn is_required(table: &Table, column: &Column) -> bool {
    column.not_null || table.key.contains(&column.name)
}
