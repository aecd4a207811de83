//! Keeps the chunks that pass 1 has masked, since masking them again costs several times as much.
//!
//! A chunk that is not kept is masked again, and gives the same documents.

use foldhash::HashMap;

use crate::mapping::Path;
use crate::source::{CHUNK_BYTES, SpareSpool, Stored};
use crate::transform::{CopyPaths, Transformed};

/// A smaller chunk is masked as quickly as its copy is written and mapped.
const LEAST_BYTES: usize = CHUNK_BYTES / 256;

/// By the number of the collection, and the chunk's index.
pub(super) type MaskedChunks = HashMap<(usize, usize), MaskedChunk>;

/// All documents of a chunk, with their masks and no other transform.
pub(super) struct MaskedChunk {
    pub bytes: Stored,
    /// The paths at which copies of masked values were found.
    pub copies: Vec<Path>,
}

impl MaskedChunk {
    /// No field of `masked` may have been dropped, since pass 1 leaves the names of those behind.
    pub fn keep(masked: &Transformed, copies: &CopyPaths, spool: &SpareSpool) -> Option<Self> {
        if masked.bytes().len() < LEAST_BYTES || !masked.removed.is_empty() {
            return None;
        }
        Some(Self {
            bytes: spool.keep(masked.bytes())?,
            copies: copies.paths(),
        })
    }
}
