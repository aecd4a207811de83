//! Buckets can unpack to hundreds of times their size, so their raw chunks are cut again, by what
//! they will unpack to.

use std::collections::HashMap;

use bytes::Bytes;

use crate::error::Result;
use crate::source::part::PartRole;
use crate::source::raw_chunk::{RawChunk, RawChunks};
use crate::source::reading::Reading;
use crate::source::storage::spool::Stored;

/// A file's raw chunks, those of time series made small.
pub struct BucketSplitter<'a> {
    raw_chunks: Box<dyn RawChunks + 'a>,
    reading: Reading<'a>,
    /// By part: where its last raw chunk ended.
    ends: HashMap<usize, u64>,
    /// A raw chunk, and those of its buckets that have not been given.
    rest: Option<(RawChunk, Bytes)>,
}

impl<'a> BucketSplitter<'a> {
    pub fn new(raw_chunks: Box<dyn RawChunks + 'a>, reading: Reading<'a>) -> Self {
        Self {
            raw_chunks,
            reading,
            ends: HashMap::new(),
            rest: None,
        }
    }
}

impl RawChunks for BucketSplitter<'_> {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        let (whole, mut buckets) = match self.rest.take() {
            Some(rest) => rest,
            None => match self.raw_chunks.next()? {
                Some(raw) if self.reading.parts[raw.part].role == PartRole::Buckets => {
                    raw.bytes.load().map(|bytes| (raw, bytes))?
                }
                other => return Ok(other),
            },
        };
        let series = self.reading.parts[whole.part]
            .series()
            .expect("only buckets are cut again");
        let first = buckets.split_to(series.chunk_length(&buckets)?);
        // Only skipped damage puts this count off, and a pass that skips damage never resumes.
        let end = self
            .ends
            .entry(whole.part)
            .or_insert(self.reading.resume[whole.part]);
        *end = if buckets.is_empty() {
            whole.end
        } else {
            *end + first.len() as u64
        };
        let raw = RawChunk {
            end: *end,
            bytes: Stored::Memory(first),
            ..whole.clone()
        };
        self.rest = (!buckets.is_empty()).then_some((whole, buckets));
        Ok(Some(raw))
    }
}
