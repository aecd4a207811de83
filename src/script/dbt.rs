//! `sources.yml`, which declares the tables to dbt, with tests of their keys and references.
//!
//! It uses only the tests that dbt has built in. Those take one column, so a key of several is
//! tested as one text. dbt runs all text through Jinja, so none from the data may hold a brace.

use std::fmt::Write;

use indexmap::IndexMap;

use super::comments;
use super::relations::by_table;
use super::sql::{Sql, column_named, join, name_hash};
use crate::plan::{Column, Reference, Source, Table};
use crate::target::Type;

const HEADER: &str = "\
# The tables that unbson loads, as sources for dbt 1.10.5 or later. Copy this file into models/.
version: 2

sources:
";

/// The name of the source for the default schema, if no database lends it one.
const DEFAULT_SOURCE: &str = "mongodb";

struct Sources<'a> {
    sql: &'a Sql<'a>,
    /// The name of each schema's source.
    names: IndexMap<Option<&'a str>, &'a str>,
    text: String,
}

impl Sql<'_> {
    pub fn dbt_sources(&self) -> String {
        let mut by_schema = IndexMap::<_, Vec<&Table>>::new();
        for table in self.plan.tables.iter().filter(|table| is_declared(table)) {
            by_schema
                .entry(table.schema.as_deref())
                .or_default()
                .push(table);
        }
        let mut sources = Sources {
            sql: self,
            names: IndexMap::new(),
            text: HEADER.into(),
        };
        for (schema, tables) in &by_schema {
            let is_free = |name: &&str| is_plain(name) && !by_schema.contains_key(&Some(*name));
            let database = tables[0].database.as_deref().filter(is_free);
            sources
                .names
                .insert(*schema, schema.or(database).unwrap_or(DEFAULT_SOURCE));
        }
        let references = by_table(&self.outcome.relations.references, |it| &it.from);
        let trees = by_table(&self.outcome.relations.trees, |it| &it.nodes);
        for (schema, tables) in by_schema {
            sources.source(schema);
            for table in tables {
                let references = references.get(&table.id.0).map_or(&[][..], Vec::as_slice);
                sources.table(table, references);
                for tree in trees.get(&table.id.0).into_iter().flatten() {
                    sources.line(6, format!("- name: {}", quoted(&tree.view)));
                    sources.line(8, "description: Each node with each of its ancestors");
                }
            }
        }
        sources.text
    }
}

impl Sources<'_> {
    fn line(&mut self, indent: usize, text: impl std::fmt::Display) {
        _ = writeln!(self.text, "{:indent$}{text}", "");
    }

    fn source(&mut self, schema: Option<&str>) {
        self.line(2, format!("- name: {}", quoted(self.names[&schema])));
        if schema.is_none() {
            self.line(4, r#"schema: "{{ target.schema }}""#);
        }
        self.line(4, "loader: unbson");
        let of_schema = if schema.is_some() {
            "schema: true, "
        } else {
            ""
        };
        self.line(4, format!("quoting: {{{of_schema}identifier: true}}"));
        self.line(4, "tables:");
    }

    fn table(&mut self, table: &Table, references: &[&Reference]) {
        self.line(6, format!("- name: {}", quoted(&table.name)));
        self.line(
            8,
            format!("description: {}", quoted(&comments::of_table(table))),
        );
        let key = join(table.key.iter().map(|name| quoted(name)), ", ");
        self.line(8, format!("config: {{meta: {{primary_key: [{key}]}}}}"));

        let mut tests = Vec::new();
        tests.extend(self.unique_key(table));
        if let Some(parent) = self.sql.parent(table) {
            let own = &table.key[..parent.key.len()];
            tests.extend(self.relationship((table, own), (parent, &parent.key), "error"));
        }
        // MongoDB does not enforce references, so an orphan is no reason to stop a run.
        for reference in references {
            let is_only = |other: &&&Reference| other.from == reference.from;
            let [own, referred] = reference.joined_columns();
            let parent = &self.sql.plan.tables[reference.to.place];
            if references.iter().filter(is_only).count() == 1 {
                tests.extend(self.relationship((table, &own), (parent, &referred), "warn"));
            }
        }
        if !tests.is_empty() {
            self.line(8, "data_tests:");
        }
        for line in tests.iter().flat_map(|test| test.lines()) {
            self.line(10, line);
        }

        self.line(8, "columns:");
        for column in table.columns.iter().filter(|column| is_plain(&column.name)) {
            let mut description = comments::of_column(table, column);
            for reference in references
                .iter()
                .filter(|it| it.from.columns[0] == column.name)
            {
                description += &format!("; refers to {}", reference.to);
            }
            let tests = if column.shape.in_key || column.not_null {
                ", data_tests: [not_null]"
            } else {
                ""
            };
            let fields = [&column.name, &column.sql_type, &description].map(|text| quoted(text));
            let [name, sql_type, description] = fields;
            let fields = format!("name: {name}, quote: true, data_type: {sql_type}");
            self.line(
                10,
                format!("- {{{fields}, description: {description}{tests}}}"),
            );
        }
    }

    fn unique_key(&self, table: &Table) -> Option<String> {
        let key = quoted(&self.as_one_value(table, &table.key, false)?);
        let name = self.test_name("unique", table, &table.key.join(" "));
        Some(format!(
            "- unique:\n    name: {name}\n    arguments: {{column_name: {key}}}"
        ))
    }

    fn relationship(
        &self,
        (table, own): (&Table, &[String]),
        (parent, referred): (&Table, &[String]),
        severity: &str,
    ) -> Option<String> {
        let types = [(table, own), (parent, referred)]
            .map(|(table, names)| Some(&column_named(table, names.last()?)?.shape.ty));
        let as_text = types[0] != types[1];
        let from = self.as_one_value(table, own, as_text)?;
        let to = self
            .as_one_value(parent, referred, as_text)
            .filter(|_| is_declared(parent))?;
        let source = self.names[&parent.schema.as_deref()];
        let name = self.test_name("relationships", table, &format!("{from} {}", parent.name));
        // CONCAT takes NULL for an empty text in some databases.
        let is_set = format!("{} IS NOT NULL", self.sql.identifier(own.last()?));
        Some(format!(
            "- relationships:\n    name: {name}\n    arguments:\n      column_name: {}\n      \
             to: {}\n      field: {}\n    config: {{severity: {severity}, where: {}}}",
            quoted(&from),
            quoted(&format!("source('{source}', '{}')", parent.name)),
            quoted(&to),
            quoted(&is_set)
        ))
    }

    /// SQL that is equal for two rows just if these columns are, if there is such SQL.
    fn as_one_value(&self, table: &Table, names: &[String], as_text: bool) -> Option<String> {
        let columns = names
            .iter()
            .map(|name| column_named(table, name).filter(|_| is_plain(name)));
        let columns: Vec<_> = columns.collect::<Option<_>>()?;
        if let ([only], false) = (&columns[..], as_text) {
            return Some(self.sql.identifier(&only.name));
        }
        let (mut parts, mut free_texts) = (Vec::new(), 0);
        for column in columns {
            let name = self.sql.identifier(&column.name);
            let text = format!("CAST({name} AS {})", self.sql.text_cast());
            parts.push(match column.shape.ty {
                Type::String | Type::ObjectId => name,
                Type::Int { .. } => text,
                Type::Uuid => format!("LOWER({text})"),
                _ => return None,
            });
            free_texts +=
                usize::from(column.shape.ty == Type::String && !self.is_database(column, table));
        }
        // Only one part may hold the separator, which no database's name has. Redshift's CONCAT
        // takes just two arguments.
        let joined = |all, next| format!("CONCAT(CONCAT({all}, '/'), {next})");
        parts.into_iter().reduce(joined).filter(|_| free_texts <= 1)
    }

    fn is_database(&self, column: &Column, table: &Table) -> bool {
        let collections = &self.sql.plan.collections;
        let own = &collections[collections.partition_point(|it| it.tables.end <= table.id.0)];
        let is_its = |cell| [Source::Cell(cell), Source::RootKey(cell)].contains(&column.source);
        own.shredding.database.is_some_and(is_its)
    }

    /// dbt would make a name of the whole expression.
    fn test_name(&self, test: &str, table: &Table, subject: &str) -> String {
        let source = self.names[&table.schema.as_deref()];
        let name = format!("{test}_{source}_{}_{}", table.name, name_hash(subject));
        quoted(&name.replace(|letter: char| !letter.is_alphanumeric(), "_"))
    }
}

/// dbt does not escape names, neither in SQL nor in Jinja, so it cannot have those that need it.
fn is_plain(name: &str) -> bool {
    name.chars()
        .all(|it| it.is_alphanumeric() || matches!(it, '_' | '-' | ' ' | '$' | '@'))
}

fn is_declared(table: &Table) -> bool {
    is_plain(&table.name) && table.schema.as_deref().is_none_or(is_plain)
}

/// A text of YAML that Jinja leaves alone.
fn quoted(text: &str) -> String {
    let is_unprintable = |it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}');
    let plain = text
        .replace('{', "(")
        .replace('}', ")")
        .replace(is_unprintable, " ");
    serde_json::Value::from(plain).to_string()
}
