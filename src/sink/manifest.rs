//! `manifest.json`: what an output folder holds, and how it was made.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Error, Result};
use crate::mapping::SchemaOptions;
use crate::plan::{Decision, Plan};
use crate::source::{InputReport, Selection};
use crate::target::Target;

/// What an output folder holds. It has no data values, timings or absolute paths.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub options: SchemaOptions,
    /// How the input was read; reading it so again gives the same documents.
    pub selection: Selection,
    /// What the input held besides the collections.
    pub input: InputReport,
    /// Sorted by database and name.
    pub collections: Vec<CollectionSummary>,
    /// The files that are neither data files nor the manifest.
    pub other_files: BTreeSet<String>,
    /// Of `mapping.toml` as it was written, to tell whether someone has edited it since.
    pub mapping_xxh128: String,
    pub targets: BTreeMap<Target, Plan>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CollectionSummary {
    pub database: Option<String>,
    pub name: String,
    /// All that the input holds, `duplicates` included.
    pub documents: u64,
    /// Documents left out because an earlier one has the same key.
    pub duplicates: u64,
    /// What holds for every target.
    pub decisions: Vec<Decision>,
}

impl Manifest {
    pub const FILE: &str = "manifest.json";
    pub const MAPPING_FILE: &str = "mapping.toml";
    pub const FORMAT_VERSION: u32 = 1;

    pub fn mapping_digest(text: &[u8]) -> String {
        format!("{:032x}", xxh3_128(text))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a manifest has only strings as keys") + "\n"
    }

    /// Every file that the run wrote.
    pub fn all_files(&self) -> BTreeSet<String> {
        let data = self
            .targets
            .values()
            .flat_map(|plan| &plan.tables)
            .flat_map(|table| &table.files);
        data.chain(&self.other_files)
            .cloned()
            .chain([Self::FILE.into()])
            .collect()
    }

    /// Reads the manifest of an output folder.
    pub fn read(out: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }

        let path = out.join(Self::FILE);
        let text = fs::read(&path).map_err(Error::io("read", &path))?;
        let invalid = |error| {
            Error::Input(format!(
                "{} is no manifest of unbson: {error}",
                path.display()
            ))
        };
        let version = serde_json::from_slice::<Versioned>(&text)
            .map_err(invalid)?
            .format_version;
        if version > Self::FORMAT_VERSION {
            return Err(Error::Input(format!(
                "{} has format version {version}; upgrade unbson",
                path.display()
            )));
        }
        serde_json::from_slice(&text).map_err(invalid)
    }
}
