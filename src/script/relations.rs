//! Indexes and foreign keys.
//!
//! Every foreign key has a name that starts with `unbson_`, by which a later load knows it from the
//! user's. Those between collections go on with `ref_`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::sql::{Sql, Stage, column_named, join, name_hash};
use crate::plan::{Columns, Condition, Index, Reference, Table, Test};

pub struct ForeignKey {
    pub name: String,
    /// From `FOREIGN KEY` on.
    pub clause: String,
}

impl Sql<'_> {
    /// The statements for some things, which are given table by table.
    pub(super) fn for_each_on<T>(
        &self,
        all: &[T],
        on: impl Fn(&T) -> &Columns,
        statements: impl Fn(&Table, &[&T]) -> String,
    ) -> String {
        let by_table = by_table(all, on);
        if by_table.is_empty() {
            return String::new();
        }
        self.for_each(|table| match by_table.get(&table.id.0) {
            Some(things) => statements(table, things),
            None => String::new(),
        })
    }

    pub fn indexes(&self) -> String {
        let create = |table: &Table, indexes: &[&Index]| {
            let mut text = String::new();
            for index in indexes {
                text += &format!(
                    "CREATE {}INDEX {} ON {} {};\n",
                    uniqueness(index),
                    self.identifier(&index.name),
                    self.table(table, Stage::Final),
                    self.indexed(index)
                );
            }
            text
        };
        self.for_each_on(&self.outcome.relations.indexes, |index| &index.on, create)
    }

    /// What follows the table's name in CREATE INDEX.
    pub fn indexed(&self, index: &Index) -> String {
        let (mut parts, mut conditions) = (Vec::new(), Vec::new());
        for (number, column) in index.on.columns.iter().enumerate() {
            let mut part = self.identifier(column);
            if index.unique && self.nulls_collide() {
                conditions.push(format!("{part} IS NOT NULL"));
            }
            if let Some(length) = index.prefixes[number] {
                part += &format!("({length})");
            }
            if index.descending[number] {
                part += " DESC";
            }
            parts.push(part);
        }
        conditions.extend(index.filter.iter().map(|part| self.condition(part)));
        let mut text = format!("({})", parts.join(", "));
        if !conditions.is_empty() {
            text += &format!(" WHERE {}", conditions.join(" AND "));
        }
        text
    }

    fn condition(&self, condition: &Condition) -> String {
        let constant = |value: &Value| match value {
            Value::String(text) => self.literal(text),
            Value::Bool(truth) => self.boolean(*truth),
            number => number.to_string(),
        };
        let test = match &condition.test {
            Test::HasValue => "IS NOT NULL".into(),
            Test::IsNull => "IS NULL".into(),
            Test::IsAmong(values) => match values.as_slice() {
                [value] => format!("= {}", constant(value)),
                _ => format!("IN ({})", join(values.iter().map(constant), ", ")),
            },
            Test::Compares(comparison, value) => {
                format!("{} {}", comparison.sql(), constant(value))
            }
        };
        format!("{} {test}", self.identifier(&condition.column))
    }

    /// The key by which a child table refers to its parent, where the target can have one.
    pub fn parent_key(&self, table: &Table) -> Option<ForeignKey> {
        let (target, parent) = (self.plan.target, self.parent(table)?);
        if !table.takes_foreign_keys(target) || !parent.takes_foreign_keys(target) {
            return None;
        }
        Some(ForeignKey {
            name: format!("unbson_parent_{}", name_hash(&table.name)),
            clause: self.referring(&table.key[..parent.key.len()], parent, &parent.key),
        })
    }

    fn referring(&self, from: &[String], parent: &Table, to: &[String]) -> String {
        format!(
            "FOREIGN KEY ({}) REFERENCES {} ({}){}",
            self.identifiers(from),
            self.table(parent, Stage::Final),
            self.identifiers(to),
            self.keys().suffix
        )
    }

    /// The clause of ALTER TABLE that adds the key.
    pub fn adding(&self, key: &ForeignKey) -> String {
        format!(
            "ADD CONSTRAINT {} {}",
            self.identifier(&key.name),
            key.clause
        )
    }

    /// A statement for each reference, as a comment where it would fail.
    pub fn foreign_keys(&self) -> String {
        let statements = |table: &Table, references: &[&Reference]| {
            let alter = format!("ALTER TABLE {}", self.table(table, Stage::Final));
            let (mut clauses, mut comments) = (Vec::new(), String::new());
            for reference in references {
                let clause = self.reference_clause(table, reference);
                match &reference.no_foreign_key {
                    None => clauses.push(clause),
                    Some(reason) => {
                        // A mapping's SQL type can hold a line break, which would end the comment.
                        let reason = reason.replace(char::is_control, " ");
                        comments += &format!("-- {alter} {clause}; -- {reason}\n");
                    }
                }
            }
            if self.keys().added_together && !clauses.is_empty() {
                clauses = vec![clauses.join(",\n  ")];
            }
            join(
                clauses.iter().map(|clause| format!("{alter} {clause};\n")),
                "",
            ) + &comments
        };
        let references = &self.outcome.relations.references;
        self.for_each_on(references, |reference| &reference.from, statements)
    }

    /// The clause of ALTER TABLE that makes the reference a foreign key.
    pub fn reference_clause(&self, table: &Table, reference: &Reference) -> String {
        let Reference { from, to, .. } = reference;
        let mut clause = String::new();
        if let Some(sql_type) = &reference.retype {
            let column = column_named(table, &from.columns[0]);
            let column = column.expect("a reference names a column of its table");
            // MODIFY restates the whole column.
            clause += &format!(
                "MODIFY {} {sql_type}{} COMMENT {}, ",
                self.identifier(&column.name),
                if column.not_null { " NOT NULL" } else { "" },
                self.literal(&super::comments::of_column(table, column))
            );
        }
        let [own, referred] = reference.joined_columns();
        clause += &self.adding(&ForeignKey {
            name: reference_name(reference),
            clause: self.referring(&own, &self.plan.tables[to.place], &referred),
        });
        if reference.orphans > 0 && reference.no_foreign_key.is_none() {
            clause += " NOT VALID";
        }
        clause
    }
}

pub fn reference_name(Reference { from, to, .. }: &Reference) -> String {
    format!("unbson_ref_{}", name_hash(&format!("{from} {to}")))
}

/// The things on each table, by that table's place in the plan.
pub fn by_table<T>(all: &[T], on: impl Fn(&T) -> &Columns) -> BTreeMap<usize, Vec<&T>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for thing in all {
        found.entry(on(thing).place).or_default().push(thing);
    }
    found
}

/// What stands between CREATE and INDEX.
pub fn uniqueness(index: &Index) -> &'static str {
    if index.unique { "UNIQUE " } else { "" }
}
