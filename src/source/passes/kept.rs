//! Keeps the documents of files that are costly to read, so that later passes need not parse or
//! inflate them again.
//!
//! JSON is always kept. What a compressed file inflates to is kept only while there is room to
//! spare, and a pass gives the same chunks either way.

use std::sync::atomic::Ordering;

use bytes::Bytes;

use crate::error::Result;
use crate::source::format::FileFormat;
use crate::source::part::InputFile;
use crate::source::raw_chunk::{END, RawChunk, RawChunks};
use crate::source::resources::{CHUNK_BYTES, Resources};
use crate::source::storage::spare_spool::SpareSpool;
use crate::source::storage::spool::{Spool, Stored};

/// Documents are taken to inflate at least so many times.
const LEAST_RATIO: u64 = 3;
/// A smaller file inflates as quickly as its copy is written and mapped.
const LEAST_COMPRESSED_BYTES: u64 = CHUNK_BYTES as u64 / 64;

/// What one pass read of a file.
#[derive(Clone)]
pub struct KeptFile {
    /// The parts that the pass did not want.
    skipped: Vec<usize>,
    pub raw_chunks: Vec<RawChunk>,
}

pub struct KeptFiles {
    parsed: Spool,
    /// All of it is on disk. The one thread that inflates can then use its buffers again.
    pub inflated: SpareSpool,
    /// By file.
    pub files: Vec<Option<KeptFile>>,
}

impl KeptFiles {
    pub fn new(files: usize, resources: &Resources) -> Self {
        Self {
            parsed: Spool::new(&resources.temp_dir, resources.memory / 3),
            inflated: SpareSpool::new(&resources.temp_dir),
            files: vec![None; files],
        }
    }

    /// An empty record of the file, if a pass that starts with `resume` should keep it.
    pub fn start(&self, number: usize, file: &InputFile, resume: &[u64]) -> Option<KeptFile> {
        let largest = self.inflated.room.load(Ordering::Relaxed) / LEAST_RATIO;
        let is_compressed = !file.mappable && file.source.is_none();
        let pays = file.format == FileFormat::Json
            || is_compressed && (LEAST_COMPRESSED_BYTES..=largest).contains(&file.range.len);
        if !pays || self.find(number, resume).is_some() {
            return None;
        }
        let parts = file.parts.clone();
        Some(KeptFile {
            skipped: parts.filter(|part| resume[*part] == END).collect(),
            raw_chunks: Vec::new(),
        })
    }

    /// Keeps the bytes of one raw chunk. After a `None`, its file must be read again.
    pub fn keep(&self, file: &InputFile, bytes: &Bytes) -> Result<Option<Stored>> {
        if file.format == FileFormat::Json {
            return self.parsed.keep(bytes.clone()).map(Some);
        }
        Ok(self.inflated.keep(bytes))
    }

    /// The file's raw chunks from `resume` on, if all of those were kept.
    pub fn open<'a>(&'a self, number: usize, resume: &'a [u64]) -> Option<Box<dyn RawChunks + 'a>> {
        let raw_chunks = &self.find(number, resume)?.raw_chunks;
        Some(Box::new(KeptChunks { raw_chunks, resume }))
    }

    fn find(&self, number: usize, resume: &[u64]) -> Option<&KeptFile> {
        let kept = self.files[number].as_ref()?;
        let has_all = kept.skipped.iter().all(|part| resume[*part] == END);
        has_all.then_some(kept)
    }
}

struct KeptChunks<'a> {
    raw_chunks: &'a [RawChunk],
    resume: &'a [u64],
}

impl RawChunks for KeptChunks<'_> {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        while let Some(raw) = self.raw_chunks.split_off_first() {
            if raw.end > self.resume[raw.part] {
                return Ok(Some(raw.clone()));
            }
        }
        Ok(None)
    }
}
