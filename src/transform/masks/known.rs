//! What the hashed fields hold, so that it can be found wherever else it stands.
//!
//! Only a 64-bit fingerprint of each value is kept. A value that its shape is sure to find, as an
//! e-mail address is, needs none, and so takes no memory.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::shapes::{PersonalShape, SHORTEST_SHAPE, addresses, is_boundary, number_at};
use super::tokens::SpelledId;
use crate::document::spell;
use crate::error::{Error, Result};
use crate::words::counted;

/// A shorter text is too likely to stand elsewhere by chance.
const SHORTEST: usize = 8;
/// A longer text is found only as a whole value.
const LONGEST_WITHIN: usize = 1024;
const START_SLOTS: usize = 1 << 16;

/// What one chunk's hashed fields hold.
#[derive(Default)]
pub(super) struct FoundValues {
    /// Each value's fingerprint, the slot of its first bytes, and its length.
    values: Vec<(u64, u16, u16)>,
    sorts: Sorts,
}

/// The sorts of value that have been met. The others need not be looked for.
#[derive(Default, Clone, Copy)]
pub(super) struct Sorts {
    shapes: [bool; PersonalShape::COUNT],
    pub object_ids: bool,
    /// UUIDs among them.
    pub binaries: bool,
}

#[derive(Default)]
pub(super) struct KnownValues {
    pub sorts: Sorts,
    /// Sorted and distinct once [`Self::finish`] has run.
    fingerprints: Vec<u64>,
    /// How many of them were distinct at the last count.
    distinct: usize,
    /// Where the fingerprints of each of [`Self::bucket`]'s ranges start.
    buckets: Vec<usize>,
    /// By the slot of a value's first bytes: a bit for its length, modulo 64.
    starts: Vec<u64>,
    longest: usize,
}

impl FoundValues {
    pub fn add_text(&mut self, text: &[u8]) {
        if let Some(shape) = PersonalShape::of(text.trim_ascii()) {
            self.sorts.shapes[shape as usize] = true;
            // Where a number with spaces in it ends, only its fingerprint can tell.
            let is_compact = text[0] == b'+' && text[1..].iter().all(u8::is_ascii_digit);
            if shape == PersonalShape::Address || is_compact {
                return;
            }
        }
        match SpelledId::read(text) {
            Some(SpelledId::ObjectId(_)) => self.sorts.object_ids = true,
            Some(SpelledId::Uuid(_)) => self.sorts.binaries = true,
            None => {}
        }
        let Ok(valid) = str::from_utf8(text) else {
            return self.add(text);
        };
        if valid.trim().chars().nth(SHORTEST - 1).is_none() {
            return;
        }
        self.add(text);
        // JSON that is held as text escapes some letters always, and some in some programs.
        if text
            .iter()
            .any(|byte| matches!(byte, ..0x20 | b'"' | b'\\' | 0x80..))
        {
            let quoted = serde_json::Value::from(valid).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            self.add(escaped.as_bytes());
            self.add(ascii_only(escaped).as_bytes());
        }
    }

    pub fn add_binary(&mut self, content: &[u8]) {
        self.sorts.binaries = true;
        self.add(content);
    }

    fn add(&mut self, bytes: &[u8]) {
        if let Some(start) = bytes.first_chunk() {
            let length = bytes.len().min(LONGEST_WITHIN) as u16;
            self.values
                .push((fingerprint(bytes), start_slot(start) as u16, length));
        }
    }
}

impl KnownValues {
    /// Refuses more values than `memory` bytes hold.
    pub fn add(&mut self, found: FoundValues, memory: usize) -> Result<()> {
        for (own, more) in self.sorts.shapes.iter_mut().zip(found.sorts.shapes) {
            *own |= more;
        }
        self.sorts.object_ids |= found.sorts.object_ids;
        self.sorts.binaries |= found.sorts.binaries;
        self.starts.resize(START_SLOTS, 0);
        for (fingerprint, slot, length) in found.values {
            self.fingerprints.push(fingerprint);
            self.starts[usize::from(slot)] |= 1 << (length % 64);
            self.longest = self.longest.max(length.into());
        }
        let most = memory / size_of::<u64>();
        if self.fingerprints.len() > (2 * self.distinct).min(most + most / 4) {
            self.count_distinct(memory)?;
        }
        Ok(())
    }

    fn count_distinct(&mut self, memory: usize) -> Result<()> {
        self.fingerprints.sort_unstable();
        self.fingerprints.dedup();
        self.distinct = self.fingerprints.len();
        let most = memory / size_of::<u64>();
        if self.distinct > most {
            return Err(Error::Input(format!(
                "the hashed fields hold over {}, which must all be in memory to be masked \
                 elsewhere; give --memory 24 bytes for each",
                counted(most as u64, "distinct value")
            )));
        }
        Ok(())
    }

    pub fn finish(&mut self, memory: usize) -> Result<()> {
        self.count_distinct(memory)?;
        self.fingerprints.shrink_to_fit();
        self.buckets = vec![0; self.distinct / 16 + 2];
        for index in 0..self.distinct {
            let bucket = self.bucket(self.fingerprints[index]);
            self.buckets[bucket + 1] += 1;
        }
        for bucket in 1..self.buckets.len() {
            self.buckets[bucket] += self.buckets[bucket - 1];
        }
        Ok(())
    }

    /// Fingerprints are spread evenly, so one's value tells about where it stands.
    #[inline]
    fn bucket(&self, fingerprint: u64) -> usize {
        ((u128::from(fingerprint) * (self.buckets.len() - 1) as u128) >> 64) as usize
    }

    pub fn is_empty(&self) -> bool {
        self.distinct == 0 && !self.sorts.shapes.contains(&true)
    }

    pub fn has_shape(&self, shape: PersonalShape) -> bool {
        self.sorts.shapes[shape as usize]
    }

    /// Whether a hashed field holds exactly these bytes.
    #[inline]
    pub fn contains(&self, bytes: &[u8]) -> bool {
        let length = bytes.len().min(LONGEST_WITHIN);
        if self.lengths_at(bytes) >> (length % 64) & 1 == 0 {
            return false;
        }
        let wanted = fingerprint(bytes);
        let bucket = self.bucket(wanted);
        self.fingerprints[self.buckets[bucket]..self.buckets[bucket + 1]].contains(&wanted)
    }

    /// The lengths, modulo 64, of the values that may start as these bytes do.
    #[inline(always)]
    fn lengths_at(&self, bytes: &[u8]) -> u64 {
        match bytes.first_chunk() {
            Some(start) if self.distinct > 0 => self.starts[start_slot(start)],
            _ => 0,
        }
    }

    /// Fills `found` with the stretches of a text that must be masked, in order and apart.
    #[inline]
    pub fn find(&self, text: &[u8], found: &mut Vec<Range<usize>>) {
        found.clear();
        if text.len() < SHORTEST_SHAPE {
            return;
        }
        if self.contains(text) {
            return found.push(0..text.len());
        }
        let signs = text
            .iter()
            .fold(0, |signs, byte| signs | SIGNS[usize::from(*byte)]);
        if signs & AT != 0 && self.has_shape(PersonalShape::Address) {
            found.extend(addresses(text));
        }
        let may_have_number = signs & DIGIT != 0 && self.sorts.shapes[1..].contains(&true);
        // A text that is one word has been looked up, and can only be a number without spaces.
        if signs & BREAK == 0 {
            if may_have_number {
                found.extend(self.shaped_number_at(text, 0).map(|end| 0..end));
            }
        } else if may_have_number || self.distinct > 0 {
            self.find_words(text, found);
        }
        if found.len() > 1 {
            join_overlaps(found);
        }
    }

    fn find_words(&self, text: &[u8], found: &mut Vec<Range<usize>>) {
        let mut at = 0;
        while at + SHORTEST <= text.len() {
            let known = self.known_value_at(text, at);
            if let Some(end) = known.or_else(|| self.shaped_number_at(text, at)) {
                found.push(at..end);
                at = end;
                continue;
            }
            at += 1;
            while !is_boundary(text, at) {
                at += 1;
            }
        }
    }

    #[inline(always)]
    fn shaped_number_at(&self, text: &[u8], start: usize) -> Option<usize> {
        let (shape, end) = number_at(text, start)?;
        self.has_shape(shape).then_some(end)
    }

    /// The end of the longest known value that starts here, and ends with a word.
    #[inline(always)]
    fn known_value_at(&self, text: &[u8], start: usize) -> Option<usize> {
        let lengths = self.lengths_at(&text[start..]);
        if lengths == 0 {
            return None;
        }
        let longest = self.longest.min(text.len() - start);
        let is_known = |length: &usize| {
            lengths >> (length % 64) & 1 == 1
                && is_boundary(text, start + length)
                && self.contains(&text[start..start + length])
        };
        let length = (SHORTEST..=longest).rev().find(is_known)?;
        Some(start + length)
    }
}

const AT: u8 = 1;
const DIGIT: u8 = 2;
const BREAK: u8 = 4;

/// What each byte says of the text that has it.
const SIGNS: [u8; 256] = {
    let mut signs = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        signs[byte] = match byte as u8 {
            b'@' | b'%' => AT | BREAK,
            b'0'..=b'9' => DIGIT,
            b'a'..=b'z' | b'A'..=b'Z' => 0,
            _ => BREAK,
        };
        byte += 1;
    }
    signs
};

fn join_overlaps(found: &mut Vec<Range<usize>>) {
    found.sort_unstable_by_key(|range| range.start);
    found.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
}

/// An id is the same in capitals.
fn fingerprint(bytes: &[u8]) -> u64 {
    match SpelledId::read(bytes) {
        Some(SpelledId::ObjectId(id)) => xxh3_64(&spell::object_id(id)),
        Some(SpelledId::Uuid(id)) => xxh3_64(&spell::uuid(id)),
        None => xxh3_64(bytes),
    }
}

/// Capitals make no difference to it.
#[inline(always)]
fn start_slot(start: &[u8; SHORTEST]) -> usize {
    let folded = u64::from_le_bytes(*start) | 0x2020_2020_2020_2020;
    (folded.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48) as usize
}

/// With `\uXXXX` for each letter beyond ASCII, as Python and PHP write JSON.
fn ascii_only(text: &str) -> String {
    let mut escaped = String::new();
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            _ => escaped += &format!("\\u{unit:04x}"),
        }
    }
    escaped
}
