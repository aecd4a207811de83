//! Dictionary encoding, which gives up as soon as the values show that they hardly repeat.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use super::hybrid::bit_width;
use super::plain;
use super::statistics::bounds;
use crate::document::head_of;
use crate::shred::{Records, width};
use crate::target::Type;

/// The values that are read before the first decision whether to go on. Each later one doubles it.
const FIRST_LOOK: usize = 1024;
/// A larger dictionary does not stay in the cache, and pays only for long values that each come
/// several times.
const MAX_VARIETY: usize = 80_000;
/// Longer values are few, and costly to hash. So all are glanced at, where others are sampled.
const LONG_RECORD: usize = 1 << 9;
/// The bytes of a record's head.
const HEAD: usize = 16;
/// A slot that has no record's number.
const FREE: u32 = u32::MAX;

#[derive(Default)]
pub struct Dictionary {
    /// The distinct records.
    pub records: Vec<u8>,
    /// For each value, the number of its record.
    pub indices: Vec<u32>,
    /// The numbers of the distinct records, by open addressing. It is at most a quarter full, so
    /// the first slot nearly always decides, which is twice as quick as a general hash table.
    slots: Vec<u32>,
    /// Each distinct record's first 16 bytes, which decide nearly every comparison.
    heads: Vec<u128>,
    /// Where each starts in `records`, and where the last ends.
    starts: Vec<u32>,
}

impl Dictionary {
    /// Builds the dictionary of `count` records, and gives their number of distinct ones if it is
    /// worth having.
    pub fn build(&mut self, ty: &Type, data: &[u8], count: usize) -> Option<usize> {
        self.reset(count);
        // A constant width lets the loop drop all tests of length.
        let distinct = match width(ty) {
            Some(4) => match self.add_small_ints(data) {
                None => self.add_all(data, Some(4), count),
                distinct => distinct,
            },
            Some(8) => self.add_all(data, Some(8), count),
            Some(12) => self.add_all(data, Some(12), count),
            Some(width) => self.add_all(data, Some(width), count),
            None => self.add_all(data, None, count),
        }?;
        let encoded =
            plain::size(ty, self.records.len()) + count * bit_width(distinct as u32) as usize / 8;
        // It must save a tenth, to be worth the reader's extra step.
        (10 * encoded < 9 * plain::size(ty, data.len())).then_some(distinct)
    }

    /// Builds the dictionary however little the records repeat, and gives its number of entries.
    pub fn build_whole(&mut self, ty: &Type, data: &[u8]) -> usize {
        self.reset(0);
        let width = width(ty);
        for record in (Records { data, width }) {
            let index = self.add(record, head_of(record, record.len()));
            self.indices.push(index);
        }
        self.heads.len()
    }

    fn reset(&mut self, count: usize) {
        self.records.clear();
        self.indices.clear();
        self.heads.clear();
        self.starts.clear();
        self.starts.push(0);
        self.slots.clear();
        let expected = count.min(FIRST_LOOK).next_power_of_two();
        self.slots.resize(4 * expected, FREE);
    }

    /// Positions, counts and codes lie close together, so a table with a slot for each needs no
    /// hashing.
    fn add_small_ints(&mut self, data: &[u8]) -> Option<usize> {
        let (low, high) = bounds(data, i32::from_le_bytes);
        let low = low?;
        let range = high?.abs_diff(low) as usize + 1;
        // With more than one slot for every two values, the table costs more than hashing.
        if range > data.len() / 8 {
            return None;
        }
        let slot_of = |record: &[u8; 4]| i32::from_le_bytes(*record).wrapping_sub(low) as usize;
        let values = data.as_chunks().0;
        let mut numbers = vec![0; range];
        for record in values.iter() {
            numbers[slot_of(record)] = 1;
        }
        for (slot, number) in numbers
            .iter_mut()
            .enumerate()
            .filter(|(_, seen)| **seen == 1)
        {
            *number = self.records.len() as u32 / 4;
            self.records.extend((low + slot as i32).to_le_bytes());
        }
        self.indices
            .extend(values.iter().map(|record| numbers[slot_of(record)]));
        Some(self.records.len() / 4)
    }

    #[inline(always)]
    fn add_all(&mut self, data: &[u8], width: Option<usize>, count: usize) -> Option<usize> {
        // Numbers compress fairly well as they are, so they must repeat more.
        let variety = match width {
            Some(..=8) => count.min(MAX_VARIETY) / 3,
            _ => count.min(MAX_VARIETY).max(count / 2),
        } as u64;
        let mut records = Records { data, width };
        let mut look = FIRST_LOOK.max(count / 256);
        if data.len() > LONG_RECORD * count {
            if !may_repeat(records.clone()) {
                return None;
            }
            look = count;
        }
        let mut indices = std::mem::take(&mut self.indices);
        while indices.len() < count {
            let seen = indices.len();
            indices.resize(look.min(count), 0);
            for index in &mut indices[seen..] {
                let ahead = records.data;
                let record = records.next()?;
                *index = self.add(record, head_of(ahead, record.len()));
            }
            // `seen` random draws from `variety` values give about `2 * variety * seen / (2 *
            // variety + seen)` distinct ones. If there are more, most values will not come again.
            let seen = indices.len() as u64;
            if indices.len() < count
                && self.heads.len() as u64 * (2 * variety + seen) > 2 * variety * seen
            {
                break;
            }
            look *= 2;
        }
        self.indices = indices;
        (self.indices.len() == count).then_some(self.heads.len())
    }

    /// Gives the number of a record's entry, which is new unless the record has come before.
    #[inline(always)]
    fn add(&mut self, record: &[u8], head: u128) -> u32 {
        let mask = self.slots.len() - 1;
        let mut slot = hash(record, head) & mask;
        loop {
            let number = self.slots[slot];
            let Some(known) = self.heads.get(number as usize) else {
                return self.insert(record, head, slot);
            };
            // Equal heads mean equal lengths, as a length is part of its record.
            if *known == head
                && (record.len() <= HEAD || nth(&self.records, &self.starts, number) == record)
            {
                return number;
            }
            slot = (slot + 1) & mask;
        }
    }

    #[inline(always)]
    fn insert(&mut self, record: &[u8], head: u128, slot: usize) -> u32 {
        let number = self.heads.len() as u32;
        self.slots[slot] = number;
        self.heads.push(head);
        self.records.extend_from_slice(record);
        self.starts.push(self.records.len() as u32);
        if 4 * self.heads.len() > self.slots.len() {
            self.grow();
        }
        number
    }

    #[cold]
    fn grow(&mut self) {
        let mask = 2 * self.slots.len() - 1;
        self.slots.clear();
        self.slots.resize(mask + 1, FREE);
        for (head, number) in self.heads.iter().zip(0..) {
            let mut slot = hash(nth(&self.records, &self.starts, number), *head) & mask;
            while self.slots[slot] != FREE {
                slot = (slot + 1) & mask;
            }
            self.slots[slot] = number;
        }
    }
}

#[inline(always)]
fn nth<'r>(records: &'r [u8], starts: &[u32], number: u32) -> &'r [u8] {
    &records[starts[number as usize] as usize..starts[number as usize + 1] as usize]
}

#[inline(always)]
fn hash(record: &[u8], head: u128) -> usize {
    // The slot is taken from the low bits, so this is the variant that mixes all of them well.
    let state = FixedState::default();
    if record.len() <= HEAD {
        state.hash_one(head) as usize
    } else {
        state.hash_one(record) as usize
    }
}

/// Whether a tenth of some long records look like an earlier one, by their two ends.
fn may_repeat(records: Records) -> bool {
    let mut seen = HashSet::default();
    let mut count = 0;
    for record in records {
        let end = record.len().min(2 * HEAD);
        seen.insert((&record[..end], &record[record.len() - end..]));
        count += 1;
    }
    10 * seen.len() < 9 * count
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shred::with_length;

    #[test]
    fn long_values_get_a_dictionary_however_late_they_come_again() {
        for (cycle, expected) in [(300, Some(300)), (1000, None)] {
            let mut data = Vec::new();
            for number in 0..1000 {
                let text = format!("{}{}", "x".repeat(2 * LONG_RECORD), number % cycle);
                with_length(&mut data, |out| out.extend(text.bytes()));
            }
            let distinct = Dictionary::default().build(&Type::String, &data, 1000);
            assert_eq!(distinct, expected);
        }
    }
}
