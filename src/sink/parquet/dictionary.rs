//! Dictionary encoding, which gives up as soon as the values show that they hardly repeat.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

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
/// Longer values are seldom repeated, and are costly to hash.
const LONG_RECORD: usize = 1 << 10;

/// A distinct record. Its first 16 bytes decide nearly every comparison.
#[derive(Clone, Copy)]
struct DictionaryEntry {
    head: u128,
    hash: u64,
    start: u32,
    number: u32,
}

#[derive(Default)]
pub struct Dictionary {
    /// The distinct records.
    pub records: Vec<u8>,
    /// For each value, the number of its record.
    pub indices: Vec<u32>,
    entries: HashTable<DictionaryEntry>,
}

impl Dictionary {
    /// Builds the dictionary of `count` records, and gives their number of distinct ones if it is
    /// worth having.
    pub fn build(&mut self, ty: &Type, data: &[u8], count: usize) -> Option<usize> {
        self.reset(count);
        // A constant width lets the loop drop all tests of length.
        let distinct = match width(ty) {
            Some(4) => self.add_small_ints(data).or_else(|| {
                self.add_all(
                    Records {
                        data,
                        width: Some(4),
                    },
                    count,
                )
            }),
            Some(8) => self.add_all(
                Records {
                    data,
                    width: Some(8),
                },
                count,
            ),
            Some(12) => self.add_all(
                Records {
                    data,
                    width: Some(12),
                },
                count,
            ),
            Some(width) => self.add_all(
                Records {
                    data,
                    width: Some(width),
                },
                count,
            ),
            None => self.add_all(Records { data, width: None }, count),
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
        self.entries.len()
    }

    fn reset(&mut self, count: usize) {
        self.records.clear();
        self.indices.clear();
        // Clearing costs by capacity, and one large column must not slow all the small ones after
        // it.
        if self.entries.capacity() > 4 * count.max(FIRST_LOOK) {
            self.entries = HashTable::with_capacity(FIRST_LOOK);
        } else {
            self.entries.clear();
        }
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
    fn add_all(&mut self, mut records: Records, count: usize) -> Option<usize> {
        // Numbers compress fairly well as they are, so they must repeat more.
        let variety = match records.width {
            Some(..=8) => count.min(MAX_VARIETY) / 3,
            _ => count.min(MAX_VARIETY).max(count / 4),
        } as u64;
        let is_long = records.data.len() > LONG_RECORD * count;
        let mut look = if is_long {
            count.div_ceil(16)
        } else {
            FIRST_LOOK.max(count / 256)
        };
        let mut indices = std::mem::take(&mut self.indices);
        while indices.len() < count {
            indices.extend((indices.len()..look.min(count)).map(|_| {
                let ahead = records.data;
                let record = records.next().unwrap_or_default();
                self.add(record, head_of(ahead, record.len()))
            }));
            // `seen` random draws from `variety` values give about `2 * variety * seen / (2 *
            // variety + seen)` distinct ones. If there are more, most values will not come again.
            let seen = indices.len() as u64;
            if indices.len() < count
                && self.entries.len() as u64 * (2 * variety + seen) > 2 * variety * seen
            {
                break;
            }
            look *= 2;
        }
        self.indices = indices;
        (self.indices.len() == count).then_some(self.entries.len())
    }

    /// Gives the number of a record's entry, which is new unless the record has come before.
    #[inline(always)]
    fn add(&mut self, record: &[u8], head: u128) -> u32 {
        let Self {
            records, entries, ..
        } = self;
        let is_short = record.len() <= 16;
        let hash = if is_short {
            FixedState::default().hash_one(head)
        } else {
            FixedState::default().hash_one(record)
        };
        // Equal heads mean equal lengths, as a length is part of its record.
        let is_it = |entry: &DictionaryEntry| {
            entry.head == head && (is_short || records[entry.start as usize..].starts_with(record))
        };
        if let Some(entry) = entries.find(hash, is_it) {
            return entry.number;
        }
        let entry = DictionaryEntry {
            head,
            hash,
            start: records.len() as u32,
            number: entries.len() as u32,
        };
        records.extend_from_slice(record);
        entries.insert_unique(hash, entry, |entry| entry.hash);
        entry.number
    }
}
