//! The mapping: every choice is optional, and what is left out is inferred.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::drops::DropRule;
use super::mask::Mask;
use super::options::{Nested, SchemaOptions};
use super::path::Path;
use super::patterns::{Inherited, Reach};
use super::spelling::Spelling;
use super::type_name::TypeName;
use crate::document::Kinds;
use crate::source::qualified_name;
use crate::target::{Target, Type};

/// A mapping file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    pub format_version: Option<u32>,
    pub options: SchemaOptions,
    /// By `database.collection`, by `collection` for that name in any database, or by a glob.
    pub collections: IndexMap<String, CollectionMapping>,
    #[serde(skip)]
    pub reach: Reach,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CollectionMapping {
    /// Tells where the database's name ends, for use without an input.
    pub database: Option<String>,
    /// The `--union` that joins it from several databases.
    pub union: Option<String>,
    /// The schema of its tables. A full entry without one has them in the connection's default.
    pub schema: Option<String>,
    pub table: Option<String>,
    /// The table's name gains an underscore in the targets that would evaluate it.
    #[serde(skip_serializing_if = "Not::not")]
    pub avoid_keywords: bool,
    /// Empty for the row number.
    pub primary_key: Option<Vec<Path>>,
    /// The targets that cannot have `_id` as the key, and so have the row number.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub row_number_for: BTreeSet<Target>,
    /// New names for generated columns, by their usual names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub keys: BTreeMap<String, String>,
    /// What follows the root table's columns in a target's CREATE TABLE.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sql_clause: BTreeMap<Target, String>,
    /// `fields` is complete: what it has no place for overflows.
    #[serde(skip_serializing_if = "Not::not")]
    pub pinned: bool,
    /// It had no documents to pin it by.
    #[serde(skip_serializing_if = "Not::not")]
    pub empty: bool,
    pub fields: IndexMap<Path, Field>,
    /// The fields of the patterns that apply, most specific first. [`Mapping::choices`] fills it.
    #[serde(skip)]
    pub inherited: Vec<Inherited>,
    #[serde(skip)]
    pub line: Line,
}

/// The choices for one path: first for its column, then for its subdocuments and arrays.
///
/// A switch that a pattern can set is an `Option`, so that `false` can take it back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Field {
    pub drop: Option<bool>,
    pub mask: Option<Mask>,
    /// No document need have the dropped or masked path.
    #[serde(skip_serializing_if = "Not::not")]
    pub optional: bool,

    pub column: Option<String>,
    /// Its names gain an underscore in the targets that would evaluate them.
    #[serde(skip_serializing_if = "Not::not")]
    pub avoid_keywords: bool,
    #[serde(rename = "type")]
    pub ty: Option<TypeName>,
    /// The kinds of value that the column takes.
    pub from: Option<Kinds>,
    /// The spellings that it reads beyond those that its type always does.
    pub parse: Option<Vec<Spelling>>,
    /// A number or date with too many places is rounded, and does not overflow.
    pub round: Option<bool>,
    /// The column of the minutes by which a date's text was ahead of UTC.
    pub offset_column: Option<String>,
    /// Among `also`: it repeats values that the field's first column holds too.
    #[serde(skip_serializing_if = "Not::not")]
    pub copy: bool,
    /// Among `also`: it takes the field's placeholders, such as `""` and `"n/a"`.
    #[serde(skip_serializing_if = "Not::not")]
    pub placeholders: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sql_type: BTreeMap<Target, String>,
    /// The targets whose list, struct or JSON type would alter its values, and which have a plainer
    /// one.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub fallback_for: BTreeSet<Target>,
    /// VARCHAR's length in characters.
    pub length: Option<usize>,
    pub not_null: Option<bool>,
    pub references: Option<References>,
    /// Bytes to make room for, in targets that size their columns. Longer values widen the column.
    pub size: Option<usize>,
    /// The subtype that all binaries have.
    pub subtype: Option<u8>,
    pub subtype_column: Option<String>,
    /// In a table too wide for its target, the columns of lowest rank stay.
    pub rank: Option<usize>,
    /// The columns for the field's other types.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Field>,

    pub layout: Option<Nested>,
    pub map: Option<bool>,
    /// The elements hold the same array again, and all depths share one table.
    #[serde(skip_serializing_if = "Not::not")]
    pub tree: bool,
    /// Subfields that also get columns beside a JSON column, by their paths from here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extract: Vec<Path>,
    /// The two columns of an array that is a pair.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pair: Vec<Field>,
    /// The array's table or, without an array, that of the subdocument or map.
    pub table: Option<String>,
    /// What follows that table's columns in a target's CREATE TABLE.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sql_clause: BTreeMap<Target, String>,
    /// The table of a subdocument or map that stands beside arrays.
    pub object_table: Option<String>,
    /// The table of the keys that are data, in a subdocument whose other fields are columns.
    pub fields_table: Option<String>,
    /// New names for the generated columns of these tables, by their usual names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub keys: BTreeMap<String, String>,
    /// The column of a map's keys.
    pub key_column: Option<String>,
    /// The column of an array's length.
    pub count_column: Option<String>,
    /// The column of a map's size.
    pub map_count_column: Option<String>,
    /// The kinds of value that stand for an array of one.
    pub lone: Option<Kinds>,
    pub is_array_column: Option<String>,

    #[serde(skip)]
    pub line: Line,
}

/// What a field refers to, where that is not left to the values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "`references` takes a collection's name, or false"
)]
pub enum References {
    Collection(String),
    /// Whether to look for a reference.
    Search(bool),
}

/// Where an entry stands in its file, if it came from one. It never makes two entries differ.
#[derive(Debug, Clone, Copy, Default)]
pub struct Line(pub Option<usize>);

impl PartialEq for Line {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Display for Line {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the mapping")?;
        self.0.map_or(Ok(()), |line| write!(f, ", line {line}"))
    }
}

impl Mapping {
    pub const FORMAT_VERSION: u32 = 2;

    /// The entry for a collection, and its name. An export, which names no database, takes the only
    /// entry that fits.
    pub fn entry(
        &self,
        database: Option<&str>,
        collection: &str,
    ) -> Option<(&String, &CollectionMapping)> {
        let entries = &self.collections;
        let exact = entries.get_key_value(&qualified_name(database, collection));
        let named = exact.or_else(|| entries.get_key_value(collection));
        if named.is_some() || database.is_some() {
            return named;
        }
        let fits = |name: &str| name.split_once('.').is_some_and(|(_, it)| it == collection);
        let mut fitting = entries.iter().filter(|(name, _)| fits(name));
        fitting.next().filter(|_| fitting.next().is_none())
    }

    /// The paths whose values make a collection's key within its database, if the data allows.
    pub fn key_paths(&self, database: Option<&str>, collection: &str) -> Vec<Path> {
        let chosen = self.layers(database, collection).chosen_key();
        chosen
            .filter(|paths| !paths.is_empty())
            .unwrap_or_else(|| vec![Path::field("_id")])
    }

    /// Whether it was written out in full, and so is expected to list every collection.
    pub fn is_pinned(&self) -> bool {
        self.collections
            .values()
            .any(|collection| collection.pinned)
    }
}

impl Field {
    pub fn with_layout(layout: Nested) -> Self {
        Self {
            layout: Some(layout),
            ..Self::default()
        }
    }

    pub fn is_dropped(&self) -> bool {
        self.drop == Some(true)
    }

    pub fn is_masked(&self) -> bool {
        self.mask.is_some_and(|mask| mask != Mask::Off)
    }

    pub fn rounds(&self) -> bool {
        self.round == Some(true)
    }

    pub fn is_required(&self) -> bool {
        self.not_null == Some(true)
    }

    /// Whether it keeps values from the output.
    pub fn protects(&self) -> bool {
        self.is_dropped() || self.is_masked()
    }

    /// Whether it protects values, or says that they are not to be protected.
    pub fn speaks_of_protection(&self) -> bool {
        self.drop.is_some() || self.mask.is_some()
    }

    /// Takes over what another entry says of protection.
    pub fn protect_as(&mut self, other: &Self) {
        self.drop = other.drop;
        self.mask = other.mask;
        self.optional = other.optional;
    }

    /// Only its choices for tables and columns.
    pub fn without_protection(&self) -> Self {
        let mut rest = self.clone();
        rest.protect_as(&Self::default());
        rest
    }

    /// Whether it says that its path has a place in the tables.
    pub fn is_placed(&self) -> bool {
        let says_no_more = || self.without_protection() == Self::default();
        !(self.is_dropped() || (self.speaks_of_protection() && says_no_more()))
    }

    /// Whether both stand for the same column among those of one path.
    pub fn is_column_of(&self, other: &Self) -> bool {
        let shares_a_kind = self
            .from
            .zip(other.from)
            .is_some_and(|(own, others)| own.overlaps(others));
        shares_a_kind && (self.copy, self.placeholders) == (other.copy, other.placeholders)
    }

    /// Whether it says what values a column takes, and not only what things are called.
    pub fn narrows_values(&self) -> bool {
        self.chosen_type().is_some()
            || self.from.is_some()
            || self.subtype.is_some()
            || !self.pair.is_empty()
    }

    pub fn spellings(&self) -> &[Spelling] {
        self.parse.as_deref().unwrap_or_default()
    }

    /// Whether it reads values in a way that only a user would choose. The profile cannot tell
    /// whether they fit such a column.
    pub fn has_chosen_reading(&self) -> bool {
        let is_inferable = |it: &Spelling| matches!(it, Spelling::JavaScript | Spelling::Epoch);
        self.rounds() || !self.spellings().iter().all(is_inferable)
    }

    /// The type that it names, or else the one that its spellings are spellings of.
    pub fn chosen_type(&self) -> Option<TypeName> {
        if self.ty.is_some() {
            return self.ty.clone();
        }
        Some(match self.spellings() {
            [] => return None,
            [Spelling::Money, ..] => TypeName::AnyDecimal,
            [Spelling::Json, ..] => TypeName::Exactly(Type::Json),
            all if all.iter().any(Spelling::has_time) => TypeName::Exactly(Type::Date),
            _ => TypeName::Exactly(Type::Day),
        })
    }

    /// The same column for other values. An SQL type goes with the type that it was chosen for.
    pub fn retyped(&self, ty: Type, from: Kinds) -> Self {
        let ty = Some(TypeName::Exactly(ty));
        let sql_type = if ty == self.ty {
            self.sql_type.clone()
        } else {
            BTreeMap::new()
        };
        Self {
            ty,
            from: Some(from),
            sql_type,
            ..self.clone()
        }
    }
}

impl CollectionMapping {
    /// Whether `plan` wrote it, so that it may be for a collection that an input lacks.
    pub fn is_full(&self) -> bool {
        self.pinned || self.empty
    }

    /// The collection's own name, within the name of this entry.
    pub fn collection_in<'n>(&self, name: &'n str) -> &'n str {
        let database = self.database.as_ref();
        let own = database.and_then(|database| name.strip_prefix(database)?.strip_prefix('.'));
        own.unwrap_or(name)
    }

    /// One key's choices, its own and those of patterns, most specific first.
    pub fn rules<T>(&self, choice: impl Fn(&Field) -> Option<T>) -> Vec<(Path, T)> {
        let inherited = self.inherited.iter().map(|it| (&it.path, &it.field));
        let fields = self.fields_by_specificity().into_iter().chain(inherited);
        fields
            .filter_map(|(path, field)| Some((path.clone(), choice(field)?)))
            .collect()
    }

    /// Its drops, which is none if all are `false`. Each looks through arrays, whether it names
    /// them or not.
    pub fn dropped(&self) -> Vec<DropRule> {
        let mut rules = Vec::new();
        for (path, is_dropped) in self.rules(|field| field.drop) {
            rules.push(match is_dropped {
                true => DropRule::Drop(path),
                false => DropRule::Keep { keep: path },
            });
        }
        // An exception matters only to the drops that follow it.
        while rules.pop_if(|rule| rule.dropped().is_none()).is_some() {}
        rules
    }
}
