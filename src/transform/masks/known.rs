//! What the hashed fields hold, so that it can be found wherever else it stands.
//!
//! Only a 64-bit fingerprint of each value is kept. A value that its shape is sure to find, as an
//! e-mail address is, needs none, and so takes no memory.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::byte_classes::{for_each_start, is_short_word};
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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sought {
    Values,
    ValuesAndShapes,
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
    /// Two bits for each fingerprint. It is small, and spares most searches the list.
    sieve: Vec<u64>,
    /// By the slot of a value's first bytes: a bit for its length, modulo 64.
    starts: Vec<u64>,
    longest: usize,
}

impl FoundValues {
    /// Tells whether its copies can be found, which those of a short text cannot.
    pub fn add_text(&mut self, text: &[u8]) -> bool {
        if let Some(shape) = PersonalShape::of(text.trim_ascii()) {
            self.sorts.shapes[shape as usize] = true;
            // Where a number with spaces in it ends, only its fingerprint can tell.
            let is_compact = text[0] == b'+' && text[1..].iter().all(u8::is_ascii_digit);
            if shape == PersonalShape::Address || is_compact {
                return true;
            }
        }
        match SpelledId::read(text) {
            Some(SpelledId::ObjectId(_)) => self.sorts.object_ids = true,
            Some(SpelledId::Uuid(_)) => self.sorts.binaries = true,
            None => {}
        }
        let starts_letter = |byte: &&u8| !matches!(byte, 0x80..=0xBF);
        let mut letters = text.trim_ascii().iter().filter(starts_letter);
        let is_long = letters.nth(SHORTEST - 1).is_some();
        if is_long {
            self.add(text);
        }
        // Within a text, a value is found without the spaces around it.
        if is_long && text.trim_ascii().len() < text.len() {
            self.add(text.trim_ascii());
        }
        is_long
    }

    pub fn add_binary(&mut self, content: &[u8]) -> bool {
        self.sorts.binaries = true;
        self.add(content);
        content.len() >= SHORTEST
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
        self.sieve = vec![0; (self.distinct / 8).next_power_of_two()];
        for index in 0..self.distinct {
            let (word, bits) = self.in_sieve(self.fingerprints[index]);
            self.sieve[word] |= bits;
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

    #[inline(always)]
    fn in_sieve(&self, fingerprint: u64) -> (usize, u64) {
        let word = (fingerprint >> 12) as usize & (self.sieve.len() - 1);
        (word, 1 << (fingerprint % 64) | 1 << (fingerprint / 64 % 64))
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.distinct == 0 && !self.sorts.shapes.contains(&true)
    }

    pub fn has_shape(&self, shape: PersonalShape) -> bool {
        self.sorts.shapes[shape as usize]
    }

    /// Whether a hashed field holds exactly these bytes.
    #[inline(always)]
    pub fn contains(&self, bytes: &[u8]) -> bool {
        let length = bytes.len().min(LONGEST_WITHIN);
        self.lengths_at(bytes) >> (length % 64) & 1 == 1 && self.has_fingerprint_of(bytes)
    }

    fn has_fingerprint_of(&self, bytes: &[u8]) -> bool {
        let wanted = fingerprint(bytes);
        let (word, bits) = self.in_sieve(wanted);
        if self.sieve[word] & bits != bits {
            return false;
        }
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

    /// As [`Self::find`], unless the text may have escapes. Then it finds nothing, and says so.
    #[inline(always)]
    pub fn find_in_plain(&self, text: &[u8], found: &mut Vec<Range<usize>>) -> bool {
        if text.len() < SHORTEST_SHAPE {
            return false;
        }
        let signs = if is_short_word(text) {
            0
        } else {
            signs_of(text)
        };
        // A plus stands for a space in the values of a form, which follow an equals sign.
        let has_escapes = signs & ESCAPE != 0 || signs & (PLUS | EQUALS) == PLUS | EQUALS;
        if !has_escapes {
            self.find_by_signs(text, signs, Sought::ValuesAndShapes, found);
        }
        has_escapes
    }

    /// Adds the stretches of a text that must be masked to `found`. They can overlap.
    pub fn find(&self, text: &[u8], sought: Sought, found: &mut Vec<Range<usize>>) {
        self.find_by_signs(text, signs_of(text), sought, found);
    }

    #[inline(always)]
    fn find_by_signs(&self, text: &[u8], signs: u8, sought: Sought, found: &mut Vec<Range<usize>>) {
        if self.contains(text) {
            return found.push(0..text.len());
        }
        // One word has now been looked up, and has no shape.
        if signs & BREAK == 0 {
            return;
        }
        let has_shapes = sought == Sought::ValuesAndShapes;
        if has_shapes && signs & AT != 0 && self.has_shape(PersonalShape::Address) {
            found.extend(addresses(text));
        }
        let has_numbers =
            has_shapes && signs & DIGIT != 0 && self.sorts.shapes[1..].contains(&true);
        if has_numbers || self.distinct > 0 {
            self.find_words(text, has_numbers, found);
        }
    }

    fn find_words(&self, text: &[u8], has_numbers: bool, found: &mut Vec<Range<usize>>) {
        let mut done = 0;
        for_each_start(text, |at| {
            if at < done {
                return;
            }
            let mut end = self.known_value_at(text, at);
            if end.is_none() && has_numbers {
                end = self.shaped_number_at(text, at);
            }
            if let Some(end) = end {
                found.push(at..end);
                done = end;
            }
        });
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
        self.longest_value_at(text, start, lengths)
    }

    fn longest_value_at(&self, text: &[u8], start: usize, lengths: u64) -> Option<usize> {
        let longest = self.longest.min(text.len() - start);
        for base in (0..=longest / 64).rev().map(|block| 64 * block) {
            let mut lengths = lengths & u64::MAX >> (63 - (longest - base).min(63));
            while lengths != 0 {
                let end = start + base + lengths.ilog2() as usize;
                lengths ^= 1 << lengths.ilog2();
                if is_boundary(text, end) && self.contains(&text[start..end]) {
                    return Some(end);
                }
            }
        }
        None
    }
}

const AT: u8 = 1;
const DIGIT: u8 = 2;
const BREAK: u8 = 4;
const ESCAPE: u8 = 8;
const PLUS: u8 = 16;
const EQUALS: u8 = 32;

/// What each byte says of the text that has it.
const SIGNS: [u8; 256] = {
    let mut signs = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        signs[byte] = match byte as u8 {
            b'@' => AT | BREAK,
            b'\\' | b'%' => ESCAPE | BREAK,
            b'+' => PLUS | BREAK,
            b'=' => EQUALS | BREAK,
            b'0'..=b'9' => DIGIT,
            b'a'..=b'z' | b'A'..=b'Z' => 0,
            _ => BREAK,
        };
        byte += 1;
    }
    signs
};

#[inline(always)]
fn signs_of(text: &[u8]) -> u8 {
    text.iter()
        .fold(0, |signs, byte| signs | SIGNS[usize::from(*byte)])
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
