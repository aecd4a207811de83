//! What the reader of every format gives: raw chunks, each of which becomes one chunk.
//!
//! A raw chunk is cheap to make, since one thread draws them in order. Whatever can wait (mapping,
//! parsing, decompressing pages) happens when a worker loads its bytes.

use super::damage::salvage::Losses;
use super::resources::{CHUNK_BYTES, Resources};
use super::storage::spool::Stored;
use crate::error::Result;

/// The end of a part's last raw chunk.
pub const END: u64 = u64::MAX;

#[derive(Clone)]
pub struct RawChunk {
    /// An index into the catalog's parts.
    pub part: usize,
    /// Where the next raw chunk starts in the part's data.
    pub end: u64,
    /// How much of the file had been read, for the progress count.
    pub reached: u64,
    /// Whole BSON documents, once loaded.
    pub bytes: Stored,
}

/// Reads one file. It is not asked again after `None` or an error.
pub trait RawChunks: Send {
    fn next(&mut self) -> Result<Option<RawChunk>>;
}

/// The documents of one part, where they do not stand in their file back to back.
pub trait ChunkSource: Send + Sync {
    /// Starts one reading. Every reading with the same `resume` gives the same raw chunks.
    fn open<'a>(&'a self, terms: ChunkTerms<'a>) -> Result<Box<dyn RawChunks + 'a>>;
}

/// The terms on which a [`ChunkSource`] is read.
#[derive(Clone, Copy)]
pub struct ChunkTerms<'a> {
    pub part: usize,
    /// Either 0, or the end of a raw chunk that an earlier reading gave.
    pub resume: u64,
    /// Check every document before passing it on, so as to name the place of any damage.
    pub careful: bool,
    /// Where damage is recorded, if it is to be skipped.
    pub losses: Option<&'a Losses>,
    pub resources: &'a Resources,
}

/// Where the chunk that holds the document at `offset` stops taking documents.
pub fn chunk_limit(offset: u64) -> u64 {
    (offset / CHUNK_BYTES as u64 + 1) * CHUNK_BYTES as u64
}
