//! What passes between the catalog and the reader of a server's data folder.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::part::CollectionPart;
use super::raw_chunk::ChunkSource;
use super::storage::file_range::FileRange;

/// The files of one data folder, whichever container they came in.
pub struct DataFolder {
    /// What messages call the folder.
    pub path: PathBuf,
    /// The folder's path within its input, which is empty if it is the input.
    pub name: String,
    /// By their paths in the folder, with `/` between the parts. All can be mapped. The files of
    /// indexes and diagnostics are left out.
    pub files: BTreeMap<String, FileRange>,
}

/// What a server would hold after its own recovery.
pub struct Recovered {
    pub collections: Vec<RecoveredPart>,
    pub views: Vec<CollectionPart>,
    /// The oplog's entries after `moment` as plain BSON, led by the earlier entries of the
    /// transactions that were open then.
    pub oplog: Option<FileRange>,
    /// The BSON timestamp that the collections show. A standalone server has none.
    pub moment: Option<u64>,
    /// Plain sentences for the summary.
    pub notes: Vec<String>,
}

/// One collection of a data folder.
pub struct RecoveredPart {
    pub part: CollectionPart,
    /// The file that holds it, and that file's path in the folder.
    pub file: FileRange,
    pub name: String,
    pub source: Arc<dyn ChunkSource>,
}
