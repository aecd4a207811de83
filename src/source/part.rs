//! The catalog of an input: its files, and in them the parts that become collections.
//!
//! A part is what one file holds of one collection. Parts are only ever appended, so a part's
//! index names it for the whole run.

use std::ops::Range;
use std::sync::Arc;

use super::collection::qualified_name;
use super::file_range::FileRange;
use super::format::FileFormat;
use super::input_report::Skipped;
use super::metadata::Metadata;
use super::raw_chunk::ChunkSource;
use super::timeseries::series::Series;

/// What the name of a time series' buckets starts with.
pub const BUCKETS: &str = "system.buckets.";

#[derive(Default)]
pub struct Catalog {
    /// In the order of the inputs.
    pub files: Vec<InputFile>,
    pub parts: Vec<CollectionPart>,
    /// Files that hold no part, and metadata without data.
    pub skipped: Vec<Skipped>,
    /// Plain sentences for the summary.
    pub notes: Vec<String>,
}

/// A file of documents.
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
}

/// The documents that one file holds of one collection.
#[derive(Debug, Clone)]
pub struct CollectionPart {
    pub database: Option<String>,
    /// For a time series its own name, whichever name its buckets have.
    pub name: String,
    pub metadata: Metadata,
    pub role: PartRole,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PartRole {
    Documents,
    /// The buckets of a time series.
    Buckets,
    /// A view whose rows the dump does not hold.
    View,
    /// The writes made during a dump.
    Oplog,
    /// An oplog that has been applied to the other parts.
    Replayed,
    /// A collection that has no table once the oplog is replayed, and why.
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
        }
    }

    pub fn series(&self) -> Option<Series> {
        self.metadata.time_series().map(Series::new)
    }

    pub fn full_name(&self) -> String {
        qualified_name(self.database.as_deref(), &self.name)
    }
}

impl Catalog {
    pub fn add(&mut self, file: InputFile, parts: impl IntoIterator<Item = CollectionPart>) {
        let first = self.parts.len();
        self.parts.extend(parts);
        self.files.push(InputFile {
            parts: first..self.parts.len(),
            ..file
        });
    }
}
