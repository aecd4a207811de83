//! The mapping as TOML: one line a path, so that it reads well in a diff.

use std::fmt::Write;

use serde::Serialize;
use toml::de::{DeTable, DeValue};

use super::model::{CollectionMapping, Field, Line, Mapping};
use super::options::SchemaOptions;
use super::path::Path;
use super::suggestion::suggestion;
use crate::error::{Error, Result};

const HEADER: &str = r#"
# An unbson mapping: edit it, then run `unbson convert INPUT -o OUT --mapping THIS_FILE`.
#
# A path has dots between names, [] for an array's elements and * for a map's values. For any path:
#   column = "name"   table = "name"   drop = true   not_null = true   length = 80
#   type = "int64"    (int32, double, decimal(18,2), date, day, bool, objectid, uuid, string, json)
#   parse = ["epoch_s"]   (epoch_ms, epoch_us, ticks, js, money, "%d/%m/%Y")   round = true
#   sql_type = { postgres = "CITEXT" }   layout = "flatten" (auto, tables, json, native)   map = false
#   extract = ["city"]   gives a subfield of a JSON column a column too
#   references = "customers" adds a reference to that collection, and references = false removes one
# [collections."*".fields] and [collections."tenant_*.orders".fields] hold for all collections that
# match, later ones too, and the path "**.email" holds at any depth.
# `from` lists the types that a column takes. In a pinned collection, new fields and types go to the
# overflow table; `unbson plan INPUT --mapping THIS_FILE` gives them columns.
"#;

impl Mapping {
    /// Reads a mapping file.
    pub fn read(path: &std::path::Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(Error::io("read", path))?;
        Self::from_text(&text, &path.display().to_string())
    }

    /// Reads and validates a mapping. Messages call its text by `name`.
    pub fn from_text(text: &str, name: &str) -> Result<Self> {
        let mapping = Self::parse(text).map_err(|it| Error::Conflict(format!("{name}, {it}")))?;
        mapping.validate()?;
        Ok(mapping)
    }

    /// Reads a mapping's text. An error starts with its line.
    pub fn parse(text: &str) -> Result<Self, String> {
        let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line = |offset: usize| line_ends.partition_point(|end| *end < offset) + 1;
        let located = |error: toml::de::Error| {
            format!(
                "line {}: {}",
                line(error.span().map_or(0, |span| span.start)),
                with_suggestion(error.message())
            )
        };
        let spanned = DeTable::parse(text).map_err(located)?.into_inner();
        let version = spanned.get("format_version");
        if let Some(version) = version.filter(|version| !is_known(version.get_ref())) {
            let line = line(version.span().start);
            return Err(format!(
                "line {line}: this unbson reads format_version {}; upgrade it",
                Self::FORMAT_VERSION
            ));
        }
        let mut mapping: Self = toml::from_str(text).map_err(located)?;
        for (name, entry) in table(&spanned, "collections").into_iter().flatten() {
            let Some(collection) = mapping.collections.get_mut(name.get_ref().as_ref()) else {
                continue;
            };
            collection.line = Line(Some(line(name.span().start)));
            let fields = entry
                .get_ref()
                .as_table()
                .and_then(|it| table(it, "fields"));
            for (path, _) in fields.into_iter().flatten() {
                let (line, path) = (line(path.span().start), path.get_ref().parse::<Path>()?);
                let field = collection.fields.get_mut(&path);
                // The later entry has taken the place of the earlier, which may have been a drop.
                if let Some(other) = field.and_then(|field| field.line.0.replace(line)) {
                    return Err(format!(
                        "line {line}: `{path}` is on line {other} too, in another spelling"
                    ));
                }
            }
        }
        mapping.migrate();
        mapping.find_globs();
        Ok(mapping)
    }

    pub fn to_toml(&self) -> String {
        Self::toml_of(&self.options, self.collections.clone())
    }

    /// The text of a mapping with these options and entries.
    pub fn toml_of(
        options: &SchemaOptions,
        entries: impl IntoIterator<Item = (String, CollectionMapping)>,
    ) -> String {
        let header = HEADER.trim_start();
        let mut text = format!("{header}\nformat_version = {}\n", Self::FORMAT_VERSION);
        section(&mut text, "options", lines(options));
        for (name, mut settings) in entries {
            let name = format!("collections.{}", toml_edit::Key::new(name));
            let fields = std::mem::take(&mut settings.fields);
            section(&mut text, &name, lines(&settings));
            // One at a time, since the serializer takes kilobytes for each.
            let fields = fields.iter().map(|(path, field)| field.to_line(path));
            section(&mut text, &format!("{name}.fields"), fields.collect());
        }
        text
    }

    /// The entries that differ in `newer`, a line each.
    pub fn changes(&self, newer: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        for (name, new) in &newer.collections {
            let Some(old) = self.collections.get(name) else {
                changes.push(format!("+ {name}: a new collection"));
                continue;
            };
            if let Some(key) = &new.primary_key
                && old.pinned
                && old.primary_key != new.primary_key
            {
                changes.push(format!("~ {name}: primary_key = {}", inline(key)));
            }
            if old.row_number_for != new.row_number_for {
                changes.push(format!(
                    "~ {name}: row_number_for = {}",
                    inline(&new.row_number_for)
                ));
            }
            for (path, field) in &new.fields {
                let sign = match old.fields.get(path) {
                    Some(earlier) if earlier == field => continue,
                    Some(_) => '~',
                    None => '+',
                };
                changes.push(format!("{sign} {name}: {path} = {}", inline(field)));
            }
        }
        changes
    }
}

impl Field {
    /// The keys that it sets, with their values.
    pub fn to_table(&self) -> toml::Table {
        toml::Table::try_from(self).expect("a field is a table")
    }

    /// The line of a mapping file that makes these choices for a path.
    pub fn to_line(&self, path: &Path) -> String {
        format!(
            "{} = {}",
            toml_edit::Key::new(path.to_string()),
            inline(self)
        )
    }
}

fn is_known(version: &DeValue) -> bool {
    version
        .as_integer()
        .and_then(|number| number.as_str().parse().ok())
        .is_none_or(|n: u32| n <= Mapping::FORMAT_VERSION)
}

fn table<'a, 't>(parent: &'a DeTable<'t>, key: &str) -> Option<&'a DeTable<'t>> {
    parent.get(key)?.get_ref().as_table()
}

fn inline(value: &impl Serialize) -> toml_edit::Value {
    value
        .serialize(toml_edit::ser::ValueSerializer::new())
        .expect("a mapping has only strings as keys")
}

/// A line for each key of some settings. Their fields have a section of their own.
fn lines(settings: &impl Serialize) -> Vec<String> {
    let table = inline(settings);
    let mut lines = Vec::new();
    for (key, value) in table.as_inline_table().into_iter().flatten() {
        if key != "fields" {
            let key = toml_edit::Key::new(key);
            lines.push(format!("{key} = {}", value.to_string().trim()));
        }
    }
    lines
}

fn section(text: &mut String, name: &str, lines: Vec<String>) {
    if !lines.is_empty() {
        _ = writeln!(text, "\n[{name}]\n{}", lines.join("\n"));
    }
}

/// Serde's message for an unknown name quotes it and then the known ones; this puts the nearest
/// first.
fn with_suggestion(message: &str) -> String {
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    match (message.split_once(", expected "), quoted.split_first()) {
        (Some((problem, _)), Some((typo, known))) if problem.starts_with("unknown") => {
            format!(
                "{problem}{} (expected {})",
                suggestion(typo, known.iter().copied()),
                known.join(", ")
            )
        }
        _ => message.into(),
    }
}
