//! `tables.tsv`: all that a load makes, which `awk/read.awk` compares with the database.
//!
//! Names stand as the catalog lists them, and an empty schema is the default one. The first field
//! says what a line is. The kinds after `table` belong to the table above them.
//!
//! | Kind | Further fields |
//! |---|---|
//! | `tracked`, `changes` | none; they say that the output is tracked, and has only changes |
//! | `earlier` | schema and name of a table that must be there, its root from now on, its state |
//! | `view` | schema, name, root table, definition |
//! | `table` | schema, name, root, parent, hash, definition, comment, options, contents, query |
//! | `column` | name, type, listed type, declaration, definition, NOT NULL, in the key, comment |
//! | `index` | name, `UNIQUE ` or nothing, columns and filter |
//! | `parent_key` | name, clause |
//! | `reference` | first column, the other table's schema and name |
//! | `patched` | a query for the rows that it will have, if the target's steps need one |
//! | `foreign_key` | name, first column, the other's schema and name, has no orphans, clause |
//!
//! A *definition* is stored in the database's `unbson_loaded`, and the next load compares its own
//! with it. *Contents* is a digest of the table's files, which says what rows the table was given;
//! in a tracked output it is that output's state.

use foldhash::HashSet;
use xxhash_rust::xxh3::Xxh3Default;

use super::comments;
use super::ddl::is_required;
use super::relations::{by_table, reference_name, uniqueness};
use super::sql::{Sql, name_hash};
use crate::plan::{Reference, Table};

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn add(&mut self, fields: &[&str]) {
        for (number, field) in fields.iter().enumerate() {
            if number > 0 {
                self.0.push('\t');
            }
            // Only SQL from a mapping can hold these.
            self.0 += &field.replace(['\t', '\n', '\r'], " ");
        }
        self.0.push('\n');
    }
}

impl Sql<'_> {
    pub fn inventory(&self) -> String {
        let relations = &self.outcome.relations;
        let indexes = by_table(&relations.indexes, |index| &index.on);
        let references = by_table(&relations.references, |reference| &reference.from);
        let mut lines = Lines::default();
        self.list_earlier_tables(&mut lines);
        let mut patches = self.patches().into_iter().peekable();
        for collection in &self.plan.collections {
            let tables = &self.plan.tables[collection.tables.clone()];
            let patch = patches.next_if(|patch| patch.tables[0].id == tables[0].id);
            for table in tables {
                let references = references.get(&table.id.0).map_or(&[][..], Vec::as_slice);
                self.list_table(table, &tables[0], &mut lines);
                match patch.as_ref().filter(|_| self.is_patched(table)) {
                    Some(patch) if patch.changes_rows() => {
                        lines.add(&["patched", &self.rows_after(self, patch, table)])
                    }
                    Some(_) => lines.add(&["patched"]),
                    None => {}
                }
                self.list_columns(table, references, &mut lines);
                for index in indexes.get(&table.id.0).into_iter().flatten() {
                    let name = self.listed(&index.name);
                    lines.add(&["index", &name, uniqueness(index), &self.indexed(index)]);
                }
                self.list_foreign_keys(table, references, &mut lines);
            }
        }
        for tree in &relations.trees {
            let root = &self.plan.tables[tree.nodes.place];
            let (view, root_name) = (self.listed(&tree.view), self.listed(&root.name));
            let query = name_hash(&self.view_query(tree));
            lines.add(&["view", &self.listed_schema(root), &view, &root_name, &query]);
        }
        lines.0
    }

    fn list_earlier_tables(&self, lines: &mut Lines) {
        if self.tracked.is_some() {
            lines.add(&["tracked"]);
        }
        if self.has_only_changes() {
            lines.add(&["changes"]);
        }
        let collections = self.tracked.iter().flat_map(|it| &it.collections);
        for (collection, load) in collections.enumerate() {
            let Some(earlier) = &load.earlier else {
                continue;
            };
            for table in &earlier.layout.tables {
                lines.add(&[
                    "earlier",
                    &self.listed(table.schema.as_deref().unwrap_or_default()),
                    &self.listed(&table.name),
                    &self.listed(&self.plan.tables_of(collection)[0].name),
                    earlier.state,
                ]);
            }
        }
    }

    fn listed_schema(&self, table: &Table) -> String {
        self.listed(table.schema.as_deref().unwrap_or_default())
    }

    fn list_table(&self, table: &Table, root: &Table, lines: &mut Lines) {
        let mut definition = format!("KEY ({})", table.key.join(", "));
        if let Some(clause) = &table.sql_clause {
            definition += &format!(" {clause}");
        }
        let mut contents = Xxh3Default::new();
        for file in &self.outcome.table(table).files {
            contents.update(file.xxh128.as_bytes());
        }
        let contents = format!("{:032x}", contents.digest128());
        lines.add(&[
            "table",
            &self.listed_schema(table),
            &self.listed(&table.name),
            &self.listed(&root.name),
            &self.listed(table.parent.as_deref().unwrap_or_default()),
            &name_hash(&table.name),
            &definition,
            &comments::of_table(table),
            &self.options(table),
            self.tracked.map_or(&contents, |tracked| tracked.state),
            &self.filling_query(self, table),
        ]);
    }

    fn list_columns(&self, table: &Table, references: &[&Reference], lines: &mut Lines) {
        let flag = |is_set| if is_set { "1" } else { "0" };
        let retyped = references
            .iter()
            .filter(|reference| reference.retype.is_some());
        let retyped: HashSet<_> = retyped
            .map(|reference| &reference.from.columns[0])
            .collect();
        let mut room = self.comment_room(table);
        for (number, column) in table.columns.iter().enumerate() {
            let required = is_required(table, column);
            let mut definition = column.sql_type.clone();
            // `--foreign-keys` gives it another type, so the next load must ask the catalog.
            if retyped.contains(&column.name) {
                definition += " or its key's";
            }
            if required {
                definition += " NOT NULL";
            }
            let mut comment = comments::of_column(table, column);
            if comment.len() > room {
                comment.clear();
            }
            room -= comment.len();
            lines.add(&[
                "column",
                &self.listed(&column.name),
                &column.sql_type,
                &self.listed_type(column),
                &self.column_type(self, column, required),
                &definition,
                flag(required),
                flag(number < table.key.len()),
                &comment,
            ]);
        }
    }

    /// By the `reference` lines a load knows the unnamed foreign keys that version 0.1 made.
    fn list_foreign_keys(&self, table: &Table, references: &[&Reference], lines: &mut Lines) {
        let mut targets = Vec::new();
        if let Some(key) = self.parent_key(table) {
            lines.add(&["parent_key", &self.listed(&key.name), &key.clause]);
            targets.extend(self.parent(table).map(|parent| (&table.key[0], parent)));
        }
        for reference in references {
            let (column, other) = (
                &reference.from.columns[0],
                &self.plan.tables[reference.to.place],
            );
            targets.push((column, other));
            if self.has_only_changes() && reference.no_foreign_key.is_none() {
                lines.add(&[
                    "foreign_key",
                    &self.listed(&reference_name(reference)),
                    &self.listed(column),
                    &self.listed_schema(other),
                    &self.listed(&other.name),
                    if reference.orphans == 0 { "1" } else { "0" },
                    &self.reference_clause(table, reference),
                ]);
            }
        }
        for (column, other) in targets {
            let (column, name) = (self.listed(column), self.listed(&other.name));
            lines.add(&["reference", &column, &self.listed_schema(other), &name]);
        }
    }
}
