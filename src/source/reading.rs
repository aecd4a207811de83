//! What the readers of all formats share: the terms of one reading, what to do about damage, and
//! the cutting of a stream of documents into raw chunks.

use std::mem;

use super::damage::salvage::{Loss, Losses, Remedy, Track};
use super::part::{CollectionPart, InputFile};
use super::raw_chunk::{RawChunk, chunk_limit};
use super::resources::{CHUNK_BYTES, Resources};
use super::storage::lookahead::{Lookahead, is_refusal};
use super::storage::spool::Stored;
use crate::error::{Error, Location, Result};
use crate::words::counted;

/// The terms on which one file is read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub file: &'a InputFile,
    pub parts: &'a [CollectionPart],
    /// Guess nothing and check every document before passing it on, so as to name the place of any
    /// damage.
    pub careful: bool,
    /// For each part of the catalog, the offset in its data from which raw chunks are wanted: `END`
    /// for none.
    pub resume: &'a [u64],
    /// Where damage is recorded, if it is to be skipped.
    pub losses: Option<&'a Losses>,
    pub resources: &'a Resources,
}

impl Reading<'_> {
    /// Fails, unless damage is to be skipped. `what` gives the place and the cause.
    pub fn tolerate(
        &self,
        location: Location,
        what: &str,
        sound: u64,
        remedy: Remedy,
    ) -> Result<()> {
        if self.losses.is_some() {
            return Ok(());
        }
        let path = self.file.range.path.display();
        let sound = counted(sound, "sound document");
        Err(Error::Damaged {
            message: format!("{path}: {what}, after {sound}; {remedy}"),
            location: Box::new(Location {
                file: Some(self.file.range.path.clone()),
                ..location
            }),
        })
    }

    /// An error in this file that `--salvage` cannot skip.
    pub fn refusal(&self, problem: &str) -> Error {
        Error::Input(format!("{}: {problem}", self.file.range.path.display()))
    }

    pub fn lose(&self, loss: Loss) -> Result<()> {
        self.losses.map_or(Ok(()), |losses| {
            losses.record(&self.file.range.path, &self.file.name, loss)
        })
    }

    /// Fails on damage that costs no bytes, or else records it.
    pub fn note(&self, track: Track, offset: u64, what: &str, sound: u64) -> Result<()> {
        let location = Location {
            offset: Some(offset),
            ..Location::default()
        };
        self.tolerate(location, what, sound, Remedy::Copy)?;
        self.lose(Loss::at(track, offset, what))
    }

    /// For a reader that has run out: finds out whether that was the end of the data.
    pub fn check_end(&self, reader: &mut Lookahead, sound: u64) -> Result<()> {
        let Some(failure) = reader.take_failure() else {
            return Ok(());
        };
        if is_refusal(&failure) {
            return Err(Error::io("read", &self.file.range.path)(failure));
        }
        let offset = reader.offset() + reader.ahead().len() as u64;
        let what = format!("at offset {offset} the data is cut or does not decompress ({failure})");
        self.note(Track::File, offset, &what, sound)
    }
}

/// Collects the documents of one part, as a stream gives them, into raw chunks.
pub struct Cutter {
    part: usize,
    resume: u64,
    limit: u64,
    buffer: Vec<u8>,
}

impl Cutter {
    pub fn new(part: usize, reading: &Reading) -> Self {
        Self {
            part,
            resume: reading.resume[part],
            limit: 0,
            buffer: Vec::new(),
        }
    }

    /// Whether the document at `offset` is wanted.
    pub fn wants(&self, offset: u64) -> bool {
        offset >= self.resume
    }

    /// How far documents can be pushed along with the one at `offset`. A pass can resume within a
    /// chunk of buckets.
    pub fn reach(&self, offset: u64) -> u64 {
        if self.wants(offset) {
            chunk_limit(offset)
        } else {
            chunk_limit(offset).min(self.resume)
        }
    }

    /// The raw chunk that is complete if the next document starts at `offset`.
    pub fn cut(&mut self, offset: u64, reached: u64) -> Option<RawChunk> {
        if offset < self.limit || self.buffer.is_empty() {
            return None;
        }
        Some(RawChunk {
            part: self.part,
            end: offset,
            reached,
            bytes: Stored::Memory(mem::take(&mut self.buffer).into()),
        })
    }

    /// Lets the next cut come early, before the next document.
    pub fn close(&mut self) {
        self.limit = 0;
    }

    /// Adds documents that all start in the chunk of the first, which is at `offset`.
    pub fn push(&mut self, offset: u64, documents: &[u8]) {
        const SMALL: usize = CHUNK_BYTES / 32;
        if self.wants(offset) {
            self.limit = chunk_limit(offset);
            let needed = self.buffer.len() + documents.len();
            // Past a small size, one step to the full size saves the copies of doubling.
            if needed > self.buffer.capacity().max(SMALL) {
                self.buffer
                    .reserve((CHUNK_BYTES + SMALL).max(needed) - self.buffer.len());
            }
            self.buffer.extend_from_slice(documents);
        }
    }
}
