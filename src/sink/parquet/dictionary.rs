//! Dictionary encoding, which gives up as soon as the values show that they hardly repeat.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::hybrid::bit_width;
use crate::document::head_of;
use crate::shred::Records;

const FIRST_LOOK: usize = 1024;
/// Longer values are seldom repeated, and are costly to hash.
const LONG_RECORD: usize = 1 << 10;

/// A distinct record. Its first 16 bytes decide nearly every comparison.
#[derive(Clone, Copy)]
struct Entry {
    head: u128,
    hash: u32,
    start: u32,
}

#[derive(Default)]
pub struct Dictionary {
    /// The distinct records, in order of first appearance.
    pub records: Vec<u8>,
    /// For each value, the number of its record.
    pub indices: Vec<u32>,
    entries: Vec<Entry>,
    /// Open addressing, sparse so that few probes collide: an entry's number plus one, or 0 for a free slot.
    slots: Vec<u32>,
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Builds the dictionary of `count` records, and says whether it is worth having.
    /// Each takes `growth` more bytes in a page than here.
    pub fn build(&mut self, data: &[u8], width: Option<usize>, count: usize, growth: usize) -> bool {
        self.records.clear();
        self.indices.clear();
        self.entries.clear();
        self.place_entries(count.min(FIRST_LOOK));
        // A constant width lets the loop drop all tests of length.
        let complete = match width {
            Some(4) => self.add_all(Records { data, width: Some(4) }, count),
            Some(8) => self.add_all(Records { data, width: Some(8) }, count),
            Some(12) => self.add_all(Records { data, width: Some(12) }, count),
            Some(width) => self.add_all(Records { data, width: Some(width) }, count),
            None => self.add_all(Records { data, width: None }, count),
        };
        let encoded = self.records.len() + growth * self.len() + count * bit_width(self.len() as u32) as usize / 8;
        complete && 10 * encoded < 9 * (data.len() + growth * count)
    }

    #[inline(always)]
    fn add_all(&mut self, mut records: Records, count: usize) -> bool {
        let mut look = if records.data.len() > LONG_RECORD * count { count.div_ceil(16) } else { FIRST_LOOK };
        let mut indices = std::mem::take(&mut self.indices);
        while indices.len() < count {
            let next = look.min(count) - indices.len();
            indices.extend((0..next).map(|_| {
                let ahead = records.data;
                let record = records.next().unwrap_or_default();
                self.add(record, head_of(ahead, record.len()))
            }));
            // As many distinct values as random draws from `count` would give: most will not come again.
            let (seen, all) = (indices.len() as u64, count as u64);
            if seen < all && self.len() as u64 * (2 * all + seen) > 2 * all * seen {
                break;
            }
            look *= 2;
        }
        self.indices = indices;
        self.indices.len() == count
    }

    #[inline(always)]
    fn add(&mut self, record: &[u8], head: u128) -> u32 {
        let is_short = record.len() <= 16;
        let hash =
            (if is_short { FixedState::default().hash_one(head) } else { FixedState::default().hash_one(record) })
                as u32;
        let (mask, mut slot) = (self.slots.len() - 1, hash as usize);
        while let Some(number) = self.slots[slot & mask].checked_sub(1) {
            let entry = &self.entries[number as usize];
            // Equal heads mean equal lengths, as a length is part of its record.
            if entry.head == head && (is_short || self.records[entry.start as usize..].starts_with(record)) {
                return number;
            }
            slot += 1;
        }
        self.entries.push(Entry { head, hash, start: self.records.len() as u32 });
        self.records.extend_from_slice(record);
        self.slots[slot & mask] = self.entries.len() as u32;
        if 4 * self.entries.len() > self.slots.len() {
            self.place_entries(2 * self.entries.len() - 2);
        }
        self.entries.len() as u32 - 1
    }

    #[cold]
    fn place_entries(&mut self, room: usize) {
        self.slots.clear();
        self.slots.resize((8 * room).next_power_of_two().max(8), 0);
        let mask = self.slots.len() - 1;
        for (entry, number) in self.entries.iter().zip(1..) {
            let mut slot = entry.hash as usize;
            while self.slots[slot & mask] != 0 {
                slot += 1;
            }
            self.slots[slot & mask] = number;
        }
    }
}
