//! Cuts a plain `.bson` file without reading it: each chunk's end is guessed from the bytes there.
//!
//! The first chunk starts at a document. So if walking a chunk succeeds, its end is a document's
//! start too, and the guess is proven. Nothing else is trusted.

use super::frame::{MAX_STORED_BYTES, hop, opening_length};
use crate::document::{MAX_DOCUMENT_BYTES, documents, validate};
use crate::error::{Error, Result};
use crate::source::raw_chunk::{RawChunk, RawChunks, chunk_limit};
use crate::source::reading::Reading;
use crate::source::storage::file_range::FileRange;
use crate::source::storage::spool::Stored;

/// How far a guess looks. Where documents are longer, there are few, and stepping over them costs
/// less.
const SEARCH_BYTES: usize = 32 << 10;
/// Sound documents in a row that make a guess.
const CHAIN: usize = 4;
/// Openings that may turn out false before the search gives up.
const TRIES: usize = 256;

pub struct Mapped<'a> {
    reading: Reading<'a>,
    start: u64,
}

impl<'a> Mapped<'a> {
    pub fn new(reading: Reading<'a>) -> Self {
        Self {
            start: reading.resume[reading.file.parts.start],
            reading,
        }
    }

    /// The length of the chunk at `self.start`, with `left` bytes of the file from there on.
    fn chunk_length(&self, left: u64) -> Result<u64> {
        let limit = (chunk_limit(self.start) - self.start) as usize;
        if left <= limit as u64 {
            return Ok(left);
        }
        let reach = limit + SEARCH_BYTES + (CHAIN + 1) * MAX_DOCUMENT_BYTES;
        let bytes = self
            .reading
            .file
            .range
            .slice(self.start, left.min(reach as u64))
            .map(false)?;
        let len =
            guess(&bytes[limit..]).map_or_else(|| hop(&bytes, limit).0, |found| limit + found);
        if len < limit {
            Err(Error::Malformed)
        } else {
            Ok(len as u64)
        }
    }
}

impl RawChunks for Mapped<'_> {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        let file = self.reading.file;
        if self.start >= file.range.len {
            return Ok(None);
        }
        let bytes = file
            .range
            .slice(self.start, self.chunk_length(file.range.len - self.start)?);
        self.start += bytes.len;
        Ok(Some(RawChunk {
            part: file.parts.start,
            end: self.start,
            reached: self.start,
            bytes: Stored::Disk(bytes),
        }))
    }
}

/// The first place where documents seem to start, unless it is in doubt. A true start is never
/// overlooked.
fn guess(bytes: &[u8]) -> Option<usize> {
    let openings =
        (0..bytes.len().min(SEARCH_BYTES)).filter(|at| opening_length(&bytes[*at..]).is_some());
    let found = openings.take(TRIES).find(|at| {
        let step = |rest: &'_ [u8]| {
            if rest.is_empty() {
                Some(0)
            } else {
                opening_length(rest).and_then(|_| validate(rest).ok())
            }
        };
        (0..CHAIN)
            .try_fold(*at, |at, _| Some(at + step(&bytes[at..])?))
            .is_some()
    })?;
    // The tail of an array of integers often reads as a document. Its first key gives it away.
    let mut first_keys = documents(&bytes[found..])
        .flatten()
        .map(|document| document.elements().flatten().next().map(|(key, _)| key));
    (first_keys.next() == first_keys.next()).then_some(found)
}

/// Where the first document from `from` on seems to start, for a reader that has not seen what
/// comes before. A wrong guess costs more there, so sound documents must follow for longer than any
/// one document could hold them.
pub fn first_start(range: &FileRange, from: u64) -> Result<Option<u64>> {
    let left = range.len - from;
    let bytes = range
        .slice(from, left.min(3 * MAX_DOCUMENT_BYTES as u64))
        .map(false)?;
    let mut start = 0;
    while start < bytes.len().min(MAX_DOCUMENT_BYTES) {
        let mut end = start;
        while let Some(len) =
            opening_length(&bytes[end..]).and_then(|_| validate(&bytes[end..]).ok())
        {
            end += len;
            if end - start > MAX_STORED_BYTES || end as u64 == left {
                return Ok(Some(from + start as u64));
            }
        }
        start = end.max(start + 1);
    }
    Ok(None)
}
