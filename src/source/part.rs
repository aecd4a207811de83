//! The catalog of an input: its files, and in them the parts that become collections.
//!
//! A part is what one file holds of one collection. Parts are only ever appended, so a part's
//! index names it for the whole run.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::collection::qualified_name;
use super::damage::lack::Lack;
use super::format::FileFormat;
use super::input_report::Skipped;
use super::metadata::Metadata;
use super::raw_chunk::ChunkSource;
use super::storage::file_range::FileRange;
use super::timeline::{OplogSlice, Timeline};
use super::timeseries::series::Series;

/// What the name of a time series' buckets starts with.
pub const BUCKETS: &str = "system.buckets.";

/// Why a collection is read only on request. Each is the start of a sentence in the summary.
pub const SYSTEM_DATA: &str = "credentials or system data";
pub const LONE_OPLOG: &str =
    "an oplog, which can hold password hashes; replay it on its backup with --oplog";
pub const ENCRYPTION_DATA: &str = "the keys or internal state of field-level encryption";

#[derive(Default)]
pub struct Catalog {
    /// In the order of the inputs.
    pub files: Vec<InputFile>,
    pub parts: Vec<CollectionPart>,
    /// Files that hold no part.
    pub skipped: Vec<Skipped>,
    /// Plain sentences for the summary.
    pub notes: Vec<String>,
    /// Likewise, but these say that the input may not be what the user thinks.
    pub doubts: Vec<String>,
    /// What is missing of single parts. It counts only if that part is chosen.
    pub lacks: Vec<(usize, Lack)>,
    /// Of the backups that record their moment. Those of dumps follow from where the files lie.
    pub timelines: Vec<Timeline>,
    /// The files of `--oplog`, oldest first.
    pub later_oplog: Vec<OplogSlice>,
    /// Whether the backups in it are the shards of one cluster.
    pub is_cluster: bool,
}

/// A file of documents.
#[derive(Clone)]
pub struct InputFile {
    pub range: FileRange,
    /// Its path within its input.
    pub name: String,
    pub format: FileFormat,
    pub mappable: bool,
    /// One part, or those of an archive's prelude.
    pub parts: Range<usize>,
    /// Reads a file that holds its documents in a form of its own, as a data folder's files do.
    pub source: Option<Arc<dyn ChunkSource>>,
    /// For JSON: the path of the array or map whose members are the documents.
    pub records: Option<String>,
    /// The length and CRC-64 of its documents, where the backup records them apart from the file.
    pub seal: Option<(u64, u64)>,
}

impl InputFile {
    pub fn new(range: FileRange, name: String, format: FileFormat, mappable: bool) -> Self {
        Self {
            range,
            name,
            format,
            mappable,
            parts: 0..0,
            source: None,
            records: None,
            seal: None,
        }
    }

    /// Whether any of its parts goes to a collection.
    pub fn is_wanted(&self, collection_of_part: &[Option<usize>]) -> bool {
        let own = &collection_of_part[self.parts.clone()];
        own.iter().any(Option::is_some)
    }
}

/// The documents that one file holds of one collection.
#[derive(Debug, Clone)]
pub struct CollectionPart {
    pub database: Option<String>,
    /// For a time series its own name, whichever name its buckets have.
    pub name: String,
    pub metadata: Metadata,
    pub role: PartRole,
    /// The backup of one server that it is in. In a cluster, that is its shard.
    pub origin: PathBuf,
    /// Whether it goes on with the collection of the part before it.
    pub continues: bool,
    /// Set if its documents show that it is internal, where its name does not.
    pub looks_internal: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PartRole {
    Documents,
    /// The buckets of a time series.
    Buckets,
    /// A view whose rows the dump does not hold.
    View,
    /// The writes made during a dump, or after it.
    Oplog,
    /// An oplog that has been applied to the other parts.
    Replayed,
    /// A collection that has no table, and why.
    Gone(&'static str),
}

impl CollectionPart {
    pub fn new(database: Option<String>, name: String, metadata: Metadata) -> Self {
        let role = if metadata.is_view() {
            PartRole::View
        } else if metadata.time_series().is_some() {
            PartRole::Buckets
        } else {
            PartRole::Documents
        };
        Self {
            database,
            name,
            metadata,
            role,
            origin: PathBuf::new(),
            continues: false,
            looks_internal: None,
        }
    }

    pub fn oplog() -> Self {
        Self {
            role: PartRole::Oplog,
            ..Self::new(None, "oplog".into(), Metadata::default())
        }
    }

    /// What unpacks its documents, if they are buckets.
    pub fn series(&self) -> Option<Series> {
        match self.role {
            PartRole::Buckets => self.metadata.time_series().map(Series::new),
            _ => None,
        }
    }

    pub fn full_name(&self) -> String {
        qualified_name(self.database.as_deref(), &self.name)
    }

    /// Whether it has documents that can be read.
    pub fn is_held(&self) -> bool {
        matches!(self.role, PartRole::Documents | PartRole::Buckets)
    }

    /// Says why, if it belongs to MongoDB or its tools and not to an application.
    pub fn internal(&self) -> Option<&'static str> {
        let name = self.name.as_str();
        // A file that is given alone has its database in its name, if anywhere.
        let prefixes = ["system.", "$admin.", "admin.system.", "admin.pbm"];
        if matches!(name, "oplog.rs" | "local.oplog.rs") {
            Some(LONE_OPLOG)
        } else if matches!(self.database.as_deref(), Some("admin" | "config" | "local"))
            || (prefixes.iter().any(|prefix| name.starts_with(prefix))
                && !name.starts_with(BUCKETS))
        {
            Some(SYSTEM_DATA)
        } else if name.starts_with("enxcol_.")
            || name == "__keyVault"
            || self.metadata.is_key_vault()
        {
            Some(ENCRYPTION_DATA)
        } else {
            self.looks_internal
        }
    }
}

impl Catalog {
    /// Gives the index of the first of the parts.
    pub fn add(
        &mut self,
        file: InputFile,
        parts: impl IntoIterator<Item = CollectionPart>,
    ) -> usize {
        let first = self.parts.len();
        self.parts.extend(parts);
        self.files.push(InputFile {
            parts: first..self.parts.len(),
            ..file
        });
        first
    }

    /// Adds a collection whose documents the backup should have, and has not.
    pub fn add_missing(&mut self, part: CollectionPart, lack: Lack) {
        self.lacks.push((self.parts.len(), lack));
        let role = PartRole::Gone("its data file is missing or cannot be read");
        self.parts.push(CollectionPart { role, ..part });
    }

    pub fn skip(&mut self, name: String, reason: &str) {
        self.skipped.push(Skipped {
            name,
            reason: reason.into(),
        });
    }

    pub fn file_of(&self, part: usize) -> Option<&InputFile> {
        let at = self.files.partition_point(|file| file.parts.end <= part);
        self.files.get(at).filter(|file| file.parts.contains(&part))
    }
}
