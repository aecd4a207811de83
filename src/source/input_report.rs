//! What the summary and the manifest say of an input besides its collections.
//!
//! The report is stored in the manifest, so it holds neither data values nor absolute paths.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::words::counted;

/// What the input holds besides the collections, without data values or absolute paths.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InputReport {
    pub skipped: Vec<Skipped>,
    /// Plain sentences for the summary.
    pub notes: Vec<String>,
    /// Those of `notes` that say that the input may not be what the user thinks.
    #[serde(skip)]
    pub doubts: Vec<String>,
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

impl fmt::Display for Damaged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let places = counted(self.places, "place");
        write!(f, "{} is damaged in {places}; ", self.file)?;
        match self.bytes {
            0 => write!(
                f,
                "all that is there was read, but documents can be missing or changed"
            ),
            bytes => write!(f, "{bytes} bytes were skipped"),
        }
    }
}

/// Something that the input holds and the output does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}
