//! Finds where sound data starts again after damage.

use super::frame::{MAX_STORED_BYTES, hop, opening_length, stated_length};
use super::prelude::{TERMINATOR, block_header};
use crate::document::{Value, tag, validate};
use crate::error::Result;
use crate::source::damage::salvage::{Loss, Track, shed};
use crate::source::damage::similar_fields::{alike, names};
use crate::source::reading::Reading;
use crate::source::storage::lookahead::Lookahead;

/// How far back an element's type and name are looked for.
const NAME_BYTES: usize = 1024;

/// Whose the documents after the damage are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The one collection of a `.bson` file.
    File,
    /// The only collection of an archive that lacks any.
    Known,
    /// Damage can hide the start of another collection's block. So only the end of a block will do,
    /// or a document like the sample.
    Unknown,
}

pub struct Resync<'a> {
    pub reading: &'a Reading<'a>,
    pub what: &'a str,
    pub track: Track,
    /// Whether the damaged document may be kept.
    pub save: bool,
    pub owner: Owner,
    /// A sound document of the damaged block's collection, or nothing.
    pub sample: &'a [u8],
}

impl Resync<'_> {
    /// Skips at least one byte.
    pub fn skip(&self, reader: &mut Lookahead) -> Result<()> {
        let mut start = reader.offset();
        let mut skipped = Vec::new();
        let intact_frame = if self.track == Track::Headers {
            None
        } else {
            self.intact_frame(reader)
        };
        let mut step = intact_frame.unwrap_or(1);
        // In an archive, what lies past a document can be any collection's.
        let save = self.save && (self.owner == Owner::File || intact_frame.is_some());
        let lose = |offset, skipped: &[u8]| {
            self.reading.lose(Loss {
                track: self.track,
                offset,
                skipped,
                save,
                cause: self.what,
            })
        };
        loop {
            skipped.extend_from_slice(&reader.ahead()[..step]);
            reader.advance(step);
            let embedded = embedded_documents(reader, &skipped);
            if intact_frame.is_some() || (embedded.is_none() && self.resumes(reader, &skipped)) {
                return lose(start, &skipped);
            }
            shed(&mut skipped, &mut start, NAME_BYTES, lose)?;
            self.reading.resources.check_cancel()?;
            step = embedded.unwrap_or(1);
        }
    }

    /// The length of the damaged document, if only its inside is damaged. A damaged length that
    /// happens to end at a later document must not take those between along.
    fn intact_frame(&self, reader: &mut Lookahead) -> Option<usize> {
        let len = stated_length(reader.fill(4))?;
        if reader.fill(len).get(len - 1) != Some(&0) || !self.frame_at(reader, len) {
            return None;
        }
        let bytes = &reader.ahead()[..len];
        let mut cursor = Value::read(tag::DOCUMENT, bytes).ok()?.elements();
        let stop = std::iter::from_fn(|| Some((cursor.offset(), cursor.next()?)))
            .find(|(_, element)| element.is_err());
        let closes_early =
            stop.is_some_and(|(at, _)| bytes[at] == 0 && validate(&bytes[at + 1..]).is_ok());
        (!closes_early).then_some(len)
    }

    fn resumes(&self, reader: &mut Lookahead, before: &[u8]) -> bool {
        if reader.fill(8).is_empty() || (self.owner != Owner::File && ends_block(reader)) {
            return true;
        }
        let Some(len) = sound_document(reader, 0) else {
            return false;
        };
        if self.owner != Owner::File && block_header(reader.ahead()).is_some() {
            return true;
        }
        // A subdocument is sound too, but is followed by the rest of its parent, unless that is cut
        // off. A document's last bytes can look like an element's start, but then a document of its
        // own kind tends to follow.
        let is_root = if may_be_value(before, &reader.ahead()[..len]) {
            sound_document(reader, len).is_some()
                && names(reader.ahead()) == names(&reader.ahead()[len..])
        } else {
            self.frame_at(reader, len)
        };
        is_root && (self.owner != Owner::Unknown || alike(&names(self.sample), reader.ahead()))
    }

    /// Whether a document's frame, the end of a block or the end of the data is `at` bytes ahead.
    fn frame_at(&self, reader: &mut Lookahead, at: usize) -> bool {
        let rest = &reader.fill(at + 5)[at..];
        if rest.is_empty() || (self.owner != Owner::File && rest.starts_with(&TERMINATOR)) {
            return true;
        }
        opening_length(rest).is_some_and(|len| {
            reader
                .fill(at + len)
                .get(at + len - 1)
                .is_none_or(|last| *last == 0)
        })
    }
}

/// The length of the document `at` bytes ahead, if it is sound.
fn sound_document(reader: &mut Lookahead, at: usize) -> Option<usize> {
    let len = opening_length(&reader.fill(at + 5)[at..]).filter(|len| *len <= MAX_STORED_BYTES)?;
    let bytes = &reader.fill(at + len)[at..];
    if bytes.get(len - 1) != Some(&0) {
        return None;
    }
    validate(bytes).ok()
}

fn ends_block(reader: &mut Lookahead) -> bool {
    reader.ahead().starts_with(&TERMINATOR)
        && block_header(&reader.fill(1024)[TERMINATOR.len()..]).is_some()
}

/// The type of the element whose name seems to end these bytes.
fn element_before(bytes: &[u8]) -> Option<u8> {
    let bytes = bytes[bytes.len().saturating_sub(NAME_BYTES)..].strip_suffix(&[0])?;
    let at = bytes.iter().rposition(|byte| *byte < b' ')?;
    str::from_utf8(&bytes[at + 1..])
        .is_ok()
        .then_some(bytes[at])
}

/// Whether this document may be an element's value. An integer and the elements after it can read
/// as one too.
fn may_be_value(before: &[u8], document: &[u8]) -> bool {
    match (element_before(before), &document[4..]) {
        (_, [0]) | (Some(tag::ARRAY), [_, b'0', 0, ..]) => true,
        (element, _) => matches!(element, Some(tag::DOCUMENT | tag::INT32)),
    }
}

/// How much of a binary value ahead is itself a dump, whose documents are not the collection's. It
/// may be cut.
fn embedded_documents(reader: &mut Lookahead, before: &[u8]) -> Option<usize> {
    let (before, prefix) = before.split_last_chunk::<5>()?;
    let len = stated_length(prefix).filter(|len| *len <= MAX_STORED_BYTES)?;
    opening_length(reader.fill(5))?;
    let (whole, _) = hop(reader.fill(len), len);
    (whole == len || ((1..len).contains(&whole) && element_before(before) == Some(tag::BINARY)))
        .then_some(whole)
}
