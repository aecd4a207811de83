//! Indexes, and the foreign keys between collections.

use std::collections::BTreeMap;

use super::statements::{Sql, Stage, join};
use crate::plan::{Columns, Index, Reference};

impl Sql<'_> {
    /// The statements for each of some things, table by table.
    pub(super) fn for_each_on<T>(
        &self,
        all: &[T],
        on: impl Fn(&T) -> &Columns,
        statements: impl Fn(&T) -> String,
    ) -> String {
        let mut texts = BTreeMap::<_, String>::new();
        all.iter().for_each(|one| {
            *texts
                .entry((on(one).schema.as_deref(), on(one).table.as_str()))
                .or_default() += &statements(one)
        });
        if texts.is_empty() {
            return String::new();
        }
        self.for_each(|table| {
            texts
                .get(&(table.schema.as_deref(), table.name.as_str()))
                .cloned()
                .unwrap_or_default()
        })
    }

    pub fn indexes(&self, stage: Stage) -> String {
        self.for_each_on(
            &self.outcome.relations.indexes,
            |index| &index.on,
            |index| self.create_index(index, stage),
        )
    }

    fn create_index(&self, index: &Index, stage: Stage) -> String {
        let parts = index
            .on
            .columns
            .iter()
            .zip(&index.prefixes)
            .zip(&index.descending)
            .map(|((name, prefix), down)| {
                let prefix = prefix
                    .map(|length| format!("({length})"))
                    .unwrap_or_default();
                format!(
                    "{}{prefix}{}",
                    self.identifier(name),
                    if *down { " DESC" } else { "" }
                )
            });
        let name = self.index_name(&index.name);
        let filter = if index.unique {
            self.unique_filter(&index.on.columns)
        } else {
            String::new()
        };
        let (unique, table) = (
            if index.unique { "UNIQUE " } else { "" },
            self.table(&self.plan.tables[index.on.place], stage),
        );
        format!(
            "CREATE {unique}INDEX {name}ON {table} ({}){filter};\n",
            join(parts, ", ")
        )
    }

    /// A statement for each reference, as a comment where it would fail.
    pub fn foreign_keys(&self) -> String {
        let statement = |Reference {
                             from,
                             to,
                             no_foreign_key,
                             retype,
                             ..
                         }: &Reference| {
            let (table, parent) = (&self.plan.tables[from.place], &self.plan.tables[to.place]);
            let required = table
                .columns
                .iter()
                .any(|column| column.not_null && from.columns.contains(&column.name));
            let (name, column) = (
                self.table(table, Stage::Final),
                self.identifiers(&from.columns),
            );
            let modify = retype.as_ref().map(|ty| {
                format!(
                    " MODIFY {column} {ty}{},",
                    if required { " NOT NULL" } else { "" }
                )
            });
            let add = self.add_foreign_key(&from.columns, parent, &to.columns, Stage::Final);
            let statement = format!("ALTER TABLE {name}{} {add};", modify.unwrap_or_default());
            match no_foreign_key {
                None => statement + "\n",
                // A mapping's SQL type can hold a line break, which would end the comment.
                Some(reason) => format!(
                    "-- {statement} -- {}\n",
                    reason.replace(char::is_control, " ")
                ),
            }
        };
        self.for_each_on(
            &self.outcome.relations.references,
            |reference| &reference.from,
            statement,
        )
    }
}
