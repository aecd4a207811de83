//! Which entries of a mapping apply to a collection, and how they add up.
//!
//! A collection has at most one entry of its own. Every other entry that fits is a pattern: a bare
//! name, for that collection in any database, or a glob. The more specific entry wins, key by key.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::model::{CollectionMapping, Field, Mapping};
use super::path::{Path, Step};
use crate::source::{Input, NamePattern, qualified_name};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// What a mapping's names reach beyond the collections that they spell. It is never stored.
#[derive(Debug, Clone, Default)]
pub struct Reach {
    /// The names that are globs.
    globs: Vec<NamePattern>,
    /// The databases that each union stands for.
    unions: BTreeMap<String, BTreeSet<String>>,
    /// The input is read with `--union`, whether or not a database matches.
    has_union_option: bool,
    /// The entries for collections that the input has, and the selection leaves out.
    unread: BTreeSet<String>,
    /// One of those collections that no entry names.
    unknown_unread: Option<String>,
}

impl PartialEq for Reach {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// What a mapping must know of an input, beyond the collections that are read.
#[derive(Default)]
pub struct InputNames {
    unions: BTreeMap<String, BTreeSet<String>>,
    has_union_option: bool,
    /// Each collection that the selection leaves out: its database, its union and its name.
    unread: Vec<(Option<String>, Option<String>, String)>,
}

impl InputNames {
    pub fn of(input: &Input) -> Self {
        let mut names = Self {
            has_union_option: input.has_unions(),
            ..Self::default()
        };
        for collection in input.collections() {
            if let (Some(name), Some(union)) = (&collection.database, &collection.union) {
                let members = names.unions.entry(name.clone()).or_default();
                members.extend(union.members.clone());
            }
        }
        for (database, collection) in input.unread() {
            let union = database.and_then(|database| input.union_of(database));
            let [database, union] = [database, union].map(|name| name.map(String::from));
            names.unread.push((database, union, collection.into()));
        }
        names
    }
}

/// One path's choices in a pattern.
#[derive(Debug, Clone, PartialEq)]
pub struct Inherited {
    /// The pattern's name.
    pub entry: String,
    pub path: Path,
    pub field: Field,
}

type NamedEntry<'m> = (&'m String, &'m CollectionMapping);

/// The entries that apply to one collection.
pub struct Layers<'m> {
    pub own: Option<NamedEntry<'m>>,
    /// The most specific first.
    pub patterns: Vec<NamedEntry<'m>>,
}

impl<'m> Layers<'m> {
    pub fn all(&self) -> impl Iterator<Item = NamedEntry<'m>> {
        self.own.iter().chain(&self.patterns).copied()
    }

    /// Those that have a say in its tables. The full entry of a namesake only protects its values.
    pub fn shaping(&self) -> impl Iterator<Item = &'m CollectionMapping> {
        let patterns = self.patterns.iter().filter(|(_, entry)| !entry.is_full());
        self.own.iter().chain(patterns).map(|(_, entry)| *entry)
    }

    /// The `primary_key` that holds, if one is chosen.
    pub fn chosen_key(&self) -> Option<Vec<Path>> {
        self.shaping().find_map(|entry| entry.primary_key.clone())
    }
}

impl Mapping {
    pub(super) fn find_globs(&mut self) {
        let is_glob = |(name, entry): &NamedEntry| name.contains(WILDCARDS) && !entry.is_full();
        let globs = self.collections.iter().filter(is_glob);
        self.reach.globs = globs.map(|(name, _)| NamePattern::new(name)).collect();
        // Without an input, a union's own pattern must stand for its databases.
        for entry in self.collections.values() {
            if let (Some(name), Some(pattern)) = (&entry.database, &entry.union) {
                self.reach
                    .unions
                    .insert(name.clone(), [pattern.clone()].into());
            }
        }
    }

    /// Whether the input that it has met is read with `--union`.
    pub fn has_met_unions(&self) -> bool {
        self.reach.has_union_option
    }

    /// Notes what the entries mean for this input.
    pub fn meet(&mut self, input: &InputNames) {
        self.reach.unions.extend(input.unions.clone());
        self.reach.has_union_option = input.has_union_option;
        let mut unread = BTreeSet::new();
        let mut unknown = None;
        for (database, union, collection) in &input.unread {
            let database = database.as_deref();
            let layers = self.layers(database, collection);
            unread.extend(layers.all().map(|(name, _)| name.clone()));
            let is_named = |(name, _): NamedEntry| !name.contains(WILDCARDS);
            let is_internal = matches!(database, Some("admin" | "config" | "local"));
            if !is_internal && !layers.all().any(is_named) {
                unknown.get_or_insert_with(|| qualified_name(database, collection));
            }
            if let Some(union) = union {
                let layers = self.layers(Some(union), collection);
                unread.extend(layers.all().map(|(name, _)| name.clone()));
            }
        }
        self.reach.unread = unread;
        self.reach.unknown_unread = unknown;
    }

    /// Whether this entry applies to a collection that `--include` or `--exclude` leaves out.
    pub fn is_for_unread(&self, entry: &str) -> bool {
        self.reach.unread.contains(entry)
    }

    /// A collection that the selection leaves out, and that the mapping does not know.
    pub fn unknown_unread(&self) -> Option<&str> {
        self.reach.unknown_unread.as_deref()
    }

    pub fn layers(&self, database: Option<&str>, collection: &str) -> Layers<'_> {
        let is_bare = |name: &str| database.is_some() && name == collection;
        let own = (self.entry(database, collection))
            .filter(|(name, entry)| entry.is_full() || !is_bare(name))
            .filter(|(name, entry)| {
                let is_exact = **name == qualified_name(database, collection);
                is_exact || entry.is_full() || !name.contains(WILDCARDS)
            });
        let mut patterns = Vec::from_iter(self.collections.get_key_value(collection));
        for glob in &self.reach.globs {
            // An export names no database, so only the rest of the pattern can tell.
            let of_export = || {
                glob.text
                    .split_once('.')
                    .is_some_and(|(_, it)| it == collection)
            };
            let mut members = self.members(database);
            let fits = glob.matches(database, collection)
                || (database.is_none() && of_export())
                || members.any(|member| glob.matches(Some(member), collection));
            if fits && glob.text != collection {
                patterns.extend(self.collections.get_key_value(&glob.text));
            }
        }
        patterns.retain(|(name, _)| own.is_none_or(|(own, _)| own != *name));
        patterns.sort_by_key(|(name, _)| Reverse(specificity(name)));
        Layers { own, patterns }
    }

    /// The databases that a union joins, if this is one.
    fn members(&self, database: Option<&str>) -> impl Iterator<Item = &String> {
        let members = database.and_then(|name| self.reach.unions.get(name));
        members.into_iter().flatten()
    }

    /// Whether a pattern is for only some databases of a union.
    fn is_for_some(&self, name: &str, database: Option<&str>, collection: &str) -> bool {
        let glob = self.reach.globs.iter().find(|glob| glob.text == name);
        glob.is_some_and(|glob| {
            let mut members = self.members(database);
            !glob.matches(database, collection)
                && !members.all(|it| glob.matches(Some(it), collection))
        })
    }

    /// A collection's entry, with what its patterns add. Their fields stay apart, in `inherited`,
    /// since only the data tells which of them apply.
    pub fn choices(&self, database: Option<&str>, collection: &str) -> Cow<'_, CollectionMapping> {
        let layers = self.layers(database, collection);
        let mut choices = layers
            .own
            .map_or_else(Cow::default, |(_, own)| Cow::Borrowed(own));
        for (name, pattern) in layers.patterns {
            let choices = choices.to_mut();
            let is_for_some = self.is_for_some(name, database, collection);
            for (path, field) in pattern.fields_by_specificity() {
                let mut field = field.clone();
                if pattern.is_full() {
                    let full = std::mem::take(&mut field);
                    field.protect_as(&full);
                }
                // The databases share their columns, so one's `false` cannot expose the others.
                if is_for_some && !field.protects() {
                    field = field.without_protection();
                }
                choices.inherited.push(Inherited {
                    entry: name.clone(),
                    path: path.clone(),
                    field,
                });
            }
            if !pattern.is_full() {
                choices.fall_back_on(pattern);
            }
        }
        choices
    }
}

/// A pattern that spells the collection's name outranks one that does not, and then the longer.
fn specificity(name: &str) -> (bool, usize) {
    let collection = name.split_once('.').map_or(name, |(_, rest)| rest);
    let spelled = name.chars().filter(|it| !WILDCARDS.contains(it));
    (!collection.contains(WILDCARDS), spelled.count())
}

impl CollectionMapping {
    /// The paths without `**` first, and among the others those that spell the most.
    pub fn fields_by_specificity(&self) -> Vec<(&Path, &Field)> {
        let mut fields = Vec::from_iter(&self.fields);
        fields.sort_by_key(|(path, _)| {
            let count = |step: Step| path.0.iter().filter(|it| **it == step).count();
            let spelled = if path.is_pattern() { path.0.len() } else { 0 };
            (count(Step::Anywhere), count(Step::Values), Reverse(spelled))
        });
        fields
    }

    fn fall_back_on(&mut self, pattern: &Self) {
        self.schema = self.schema.take().or(pattern.schema.clone());
        self.table = self.table.take().or(pattern.table.clone());
        self.primary_key = self.primary_key.take().or(pattern.primary_key.clone());
        self.row_number_for.extend(&pattern.row_number_for);
        for (usual, name) in &pattern.keys {
            self.keys.entry(usual.clone()).or_insert(name.clone());
        }
        for (target, sql) in &pattern.sql_clause {
            self.sql_clause.entry(*target).or_insert(sql.clone());
        }
        self.line.0 = self.line.0.or(pattern.line.0);
    }
}

impl Field {
    /// Takes from a pattern each choice for tables and columns that it does not make itself.
    pub fn fall_back_on(&mut self, pattern: &Self) {
        let mut keys = pattern.without_protection().to_table();
        for (key, own) in self.to_table() {
            match (keys.get_mut(&key), own) {
                (Some(toml::Value::Table(by_name)), toml::Value::Table(own)) => by_name.extend(own),
                (_, own) => _ = keys.insert(key, own),
            }
        }
        let line = self.line.0.or(pattern.line.0);
        *self = keys.try_into().expect("a field reads back");
        self.line.0 = line;
    }
}
