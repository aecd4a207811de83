//! Finds where sound data starts again after damage.

use std::collections::HashSet;

use super::archive::{TERMINATOR, block_header};
use super::{opening_length, stated_length};
use crate::document::{Value, tag, validate};
use crate::error::Result;
use crate::source::CHUNK_BYTES;
use crate::source::piece::Reading;
use crate::source::reader::Reader;
use crate::source::salvage::{Loss, Track};

/// The largest document that a server writes. Random bytes often state a larger one, and looking there costs memory.
pub const MAX_STORED_BYTES: usize = (16 << 20) + (16 << 10);

pub struct Resync<'a> {
    pub reading: &'a Reading<'a>,
    pub what: &'a str,
    pub track: Track,
    /// Whether the damaged document may be kept.
    pub save: bool,
    /// In an archive, damage can hide the start of another collection's block. So only the end of a block will do
    /// there, or a document like this one.
    pub archive_sample: Option<&'a [u8]>,
}

impl Resync<'_> {
    /// Skips at least one byte.
    pub fn skip(&self, reader: &mut Reader) -> Result<()> {
        let (mut start, mut skipped) = (reader.offset(), Vec::new());
        let intact_frame = self.intact_frame(reader);
        let mut step = intact_frame.unwrap_or(1);
        // In an archive, what lies past a document can be any collection's.
        let save = self.save && (self.archive_sample.is_none() || intact_frame.is_some());
        let lose = |offset, skipped: &[u8]| {
            self.reading.lose(Loss { track: self.track, offset, skipped, save, cause: self.what })
        };
        loop {
            skipped.extend_from_slice(&reader.ahead()[..step]);
            reader.advance(step);
            let embedded = embedded_documents(reader, &skipped);
            if intact_frame.is_some() || (embedded.is_none() && self.resumes(reader)) {
                return lose(start, &skipped);
            }
            if skipped.len() >= CHUNK_BYTES {
                lose(start, &skipped)?;
                start = reader.offset();
                skipped.clear();
            }
            self.reading.resources.check_cancel()?;
            step = embedded.unwrap_or(1);
        }
    }

    /// The length of the damaged document, if only its inside is damaged. A damaged length that happens to end at a
    /// later document must not take those between along.
    fn intact_frame(&self, reader: &mut Reader) -> Option<usize> {
        let len = stated_length(reader.fill(4))?;
        if reader.fill(len).get(len - 1) != Some(&0) || !self.frame_at(reader, len) {
            return None;
        }
        let bytes = &reader.ahead()[..len];
        let mut cursor = Value::read(tag::DOCUMENT, bytes).ok()?.elements();
        let stop = std::iter::from_fn(|| Some((cursor.offset(), cursor.next()?))).find(|(_, element)| element.is_err());
        let closes_early = stop.is_some_and(|(at, _)| bytes[at] == 0 && validate(&bytes[at + 1..]).is_ok());
        (!closes_early).then_some(len)
    }

    fn resumes(&self, reader: &mut Reader) -> bool {
        if reader.fill(8).is_empty() || (self.archive_sample.is_some() && ends_block(reader)) {
            return true;
        }
        let Some(len) = sound_document(reader) else { return false };
        // A subdocument is sound too, but is followed by the rest of its parent.
        self.frame_at(reader, len) && self.archive_sample.is_none_or(|sample| alike(sample, reader.ahead()))
    }

    /// Whether a document's frame, the end of a block or the end of the data is `at` bytes ahead.
    fn frame_at(&self, reader: &mut Reader, at: usize) -> bool {
        let rest = &reader.fill(at + 5)[at..];
        if rest.is_empty() || (self.archive_sample.is_some() && rest.starts_with(&TERMINATOR)) {
            return true;
        }
        opening_length(rest).is_some_and(|len| reader.fill(at + len).get(at + len - 1).is_none_or(|last| *last == 0))
    }
}

fn sound_document(reader: &mut Reader) -> Option<usize> {
    let len = opening_length(reader.fill(5)).filter(|len| *len <= MAX_STORED_BYTES)?;
    let bytes = reader.fill(len);
    (bytes.get(len - 1) == Some(&0)).then(|| validate(bytes).ok())?
}

fn ends_block(reader: &mut Reader) -> bool {
    reader.ahead().starts_with(&TERMINATOR) && block_header(&reader.fill(1024)[TERMINATOR.len()..]).is_some()
}

/// The length of a binary value ahead that is itself a dump, whose documents are not the collection's.
fn embedded_documents(reader: &mut Reader, before: &[u8]) -> Option<usize> {
    let len = stated_length(before.last_chunk::<5>()?).filter(|len| *len <= MAX_STORED_BYTES)?;
    opening_length(reader.fill(5))?;
    (super::hop(reader.fill(len), len).0 == len).then_some(len)
}

/// Whether two documents have more than half of the shorter one's field names in common.
fn alike(one: &[u8], other: &[u8]) -> bool {
    fn keys(bytes: &[u8]) -> HashSet<&[u8]> {
        let elements = Value::read(tag::DOCUMENT, bytes).into_iter().flat_map(Value::elements);
        elements.flatten().map(|(key, _)| key).collect()
    }
    let (one, other) = (keys(one), keys(other));
    2 * one.intersection(&other).count() > one.len().min(other.len())
}
