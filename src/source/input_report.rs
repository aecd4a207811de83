//! What the summary and the manifest say of an input besides its collections.
//!
//! The report is stored in the manifest, so it holds neither data values nor absolute paths.

use serde::{Deserialize, Serialize};

/// What the input holds besides the collections, without data values or absolute paths.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InputReport {
    pub skipped: Vec<Skipped>,
    /// Plain sentences for the summary.
    pub notes: Vec<String>,
    /// What `--salvage` skipped.
    pub damaged: Vec<Damaged>,
}

impl InputReport {
    /// Whether `--salvage` met any damage.
    pub fn is_damaged(&self) -> bool {
        !self.damaged.is_empty()
    }
}

/// The damage in one file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Damaged {
    pub file: String,
    pub places: u64,
    /// The bytes that were skipped.
    pub bytes: u64,
}

/// Something that the input holds and the output does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

impl Skipped {
    /// The rest of a sentence that starts with its name, which may be a count of collections.
    pub fn what(&self) -> String {
        let is_plural = self.name.ends_with(" collections");
        let verb = if is_plural { "were" } else { "was" };
        format!("{verb} skipped: {}", self.reason)
    }
}
