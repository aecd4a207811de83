//! The choices that hold for a whole run.

use serde::{Deserialize, Serialize};

use crate::document::LegacyUuid;
use crate::document::json::{JsonStyle, JsonWriter};

/// How documents become tables. A choice left out comes from the mapping file, or else is the
/// default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SchemaOptions {
    /// What subdocuments and arrays become (default: auto)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nested: Option<Nested>,
    /// How tables and columns are named (default: snake)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<Case>,
    /// What a field with several scalar types becomes (default: auto)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mixed: Option<Mixed>,
    /// What to do with documents that repeat an _id (default: keep)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<Duplicates>,
    /// Read binary subtype 3 as a UUID, in the byte order of this driver
    #[serde(skip_serializing_if = "Option::is_none")]
    pub legacy_uuid: Option<LegacyUuid>,
    /// How JSON columns spell the types that JSON lacks (default: plain)
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json_style: Option<JsonStyle>,
    /// Add a _document column with each whole document as canonical Extended JSON
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_document: bool,
    /// Declare NOT NULL each column that has a value in every row
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub infer_not_null: bool,
    /// Do not look for references between collections
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_references: bool,
    /// Extend a full mapping to new fields, types and collections, as `plan` would
    #[serde(skip)]
    pub evolve: bool,
}

impl SchemaOptions {
    /// These choices, with `fallback`'s where they make none.
    pub(crate) fn or(&self, fallback: &Self) -> Self {
        Self {
            nested: self.nested.or(fallback.nested),
            case: self.case.or(fallback.case),
            mixed: self.mixed.or(fallback.mixed),
            duplicates: self.duplicates.or(fallback.duplicates),
            legacy_uuid: self.legacy_uuid.or(fallback.legacy_uuid),
            json_style: self.json_style.or(fallback.json_style),
            keep_document: self.keep_document || fallback.keep_document,
            infer_not_null: self.infer_not_null || fallback.infer_not_null,
            no_references: self.no_references || fallback.no_references,
            evolve: self.evolve,
        }
    }

    pub(crate) fn json_writer(&self) -> JsonWriter {
        JsonWriter {
            style: self.json_style.unwrap_or_default(),
            legacy_uuid: self.legacy_uuid,
        }
    }
}

/// What subdocuments and arrays become.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Nested {
    /// Columns for subdocuments and child tables for arrays and maps, within 20 tables
    #[default]
    Auto,
    /// A child table for each
    Tables,
    /// Prefixed columns for subdocuments; child tables for arrays and maps
    Flatten,
    /// One JSON column for each
    Json,
    /// STRUCT and ARRAY columns where the target holds the data exactly, else JSON
    Native,
}

impl Nested {
    /// Whether it takes subdocuments and arrays apart, rather than keeping each in one column.
    pub(crate) fn makes_tables(self) -> bool {
        !matches!(self, Self::Json | Self::Native)
    }
}

/// How tables and columns are named.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Case {
    /// userId becomes user_id
    #[default]
    Snake,
    /// userId becomes USER_ID
    Upper,
    /// userId stays userId
    Preserve,
}

/// What a field with several scalar types becomes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Mixed {
    /// One column that holds every value, typed where a type can read them all
    #[default]
    Auto,
    /// A column for each type
    Split,
    /// One text column
    Text,
}

/// What to do with documents that repeat an `_id`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Duplicates {
    /// Keep all, and key the table by row number
    #[default]
    Keep,
    /// Keep the first of each, as mongorestore does
    First,
}
