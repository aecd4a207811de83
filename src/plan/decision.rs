//! The choices that were made for the user, in plain words and without data values.

use serde::{Deserialize, Serialize};

use crate::mapping::{Field, Path};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    #[serde(default)]
    pub topic: Topic,
    pub path: Path,
    /// What was done, and why. Like decisions have the same words, so that they can share a line.
    pub what: String,
    /// How to choose otherwise, where `entry` does not say it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub otherwise: String,
    /// The line to paste among the collection's `fields` in a mapping, to choose otherwise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
}

/// What a decision is about. Those that matter most to a query come first.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// A field of mostly numbers or dates has no column of its own name.
    NoPlainColumn,
    Ciphertext,
    /// A mask reached beyond its own field, or could not.
    Mask,
    /// A name went to another source.
    NameClash,
    RowNumber,
    /// A column has a plainer type than most of its values.
    Type,
    /// The values of one field stand in several places.
    Shapes,
    Placeholders,
    /// A table gave way to a column.
    Budget,
    Json,
    Map,
    Tree,
    /// A target's own limits changed a column or table.
    Target,
    /// It is from a manifest of version 1, which had no topics.
    #[default]
    Other,
}

impl Decision {
    pub fn new(topic: Topic, path: &Path, what: impl Into<String>) -> Self {
        Self {
            topic,
            path: path.clone(),
            what: what.into(),
            otherwise: String::new(),
            entry: None,
        }
    }

    /// With the way to choose otherwise, in words.
    pub fn or(self, otherwise: &str) -> Self {
        Self {
            otherwise: otherwise.into(),
            ..self
        }
    }

    /// With the mapping's entry that chooses otherwise.
    pub fn or_map(self, entry: Field) -> Self {
        Self {
            entry: Some(entry.to_line(&self.path)),
            ..self
        }
    }

    /// How to choose otherwise, as one text. It is empty where there is no other way.
    pub fn remedy(&self) -> String {
        match &self.entry {
            Some(entry) => format!("in a mapping: {entry}"),
            None => self.otherwise.clone(),
        }
    }
}
