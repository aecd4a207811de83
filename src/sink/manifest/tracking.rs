//! What the manifest says of a tracked output, and of an output of changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::target::Target;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TrackedEntry {
    /// What a database is marked with once it has loaded the output.
    pub state: String,
    /// Of `tracked/state.json`.
    pub xxh128: String,
    /// Only in an output of changes: the state of the earlier output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// Likewise: one for each of the manifest's collections, and then those that the backup lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<CollectionChanges>,
}

/// What an output of changes has of one collection.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CollectionChanges {
    /// `None` where the input names no database.
    pub database: Option<String>,
    /// Its name within the database.
    pub name: String,
    /// Which of its documents the tables have.
    pub extent: ChangeExtent,
    /// Why it is replaced whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The documents whose key is new. Where the tables have all documents, it counts all.
    pub new: u64,
    /// The documents that differ from the earlier one of their key.
    pub changed: u64,
    /// The earlier documents that are gone.
    pub deleted: u64,
    /// For each target, the files with the keys of those.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub deleted_files: BTreeMap<Target, Vec<String>>,
    /// The databases of a union that had the collection before, and that the backup lacks. Their
    /// rows stay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent_databases: Vec<String>,
}

/// Which documents of a collection an output of changes has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeExtent {
    /// The new and the changed ones.
    Changes,
    /// All, which replace the earlier ones.
    Whole,
    /// All, as the earlier output lacks the collection.
    New,
    /// None, as the backup lacks the collection. Its rows stay.
    Absent,
}

impl CollectionChanges {
    /// Whether the backup lacks all of it, or some database's part.
    pub fn is_incomplete(&self) -> bool {
        self.extent == ChangeExtent::Absent || !self.absent_databases.is_empty()
    }
}
