//! Buckets can unpack to hundreds of times their size, so their pieces are cut again, by what they will unpack to.

use std::collections::HashMap;

use bytes::Bytes;

use crate::error::Result;
use crate::source::catalog::Role;
use crate::source::piece::{Piece, Pieces, Reading};
use crate::source::spool::Stored;

/// A file's pieces, those of time series made small.
pub struct Split<'a> {
    pieces: Box<dyn Pieces + 'a>,
    reading: Reading<'a>,
    /// By part: where its last piece ended.
    ends: HashMap<usize, u64>,
    /// A piece, and those of its buckets that have not been given.
    rest: Option<(Piece, Bytes)>,
}

impl<'a> Split<'a> {
    pub fn new(pieces: Box<dyn Pieces + 'a>, reading: Reading<'a>) -> Self {
        Self {
            pieces,
            reading,
            ends: HashMap::new(),
            rest: None,
        }
    }
}

impl Pieces for Split<'_> {
    fn next(&mut self) -> Result<Option<Piece>> {
        let (whole, mut buckets) = match self.rest.take() {
            Some(rest) => rest,
            None => match self.pieces.next()? {
                Some(piece) if self.reading.parts[piece.part].role == Role::Buckets => {
                    piece.bytes.load().map(|bytes| (piece, bytes))?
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
        let piece = Piece {
            end: *end,
            bytes: Stored::Memory(first),
            ..whole.clone()
        };
        self.rest = (!buckets.is_empty()).then_some((whole, buckets));
        Ok(Some(piece))
    }
}
