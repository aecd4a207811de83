//! Counts how many of a column's values are keys of a few collections, when the keys fit in memory.
//!
//! Each value is looked up as pass 2 meets it, and none is kept. The counts are the same that
//! `join` would give.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wide::bytemuck::cast_slice;

use super::join::{Among, Count, Matches};
use super::referents::KeySets;
use crate::document::prefetch;
use crate::error::Result;
use crate::profile::spread;

/// No key has this fingerprint.
const FREE: u128 = 0;
/// The values whose slots are fetched together, so that their waits for memory overlap.
const BLOCK: usize = 16;
/// The slots of one cache line, which are compared without a branch.
const LINE: usize = 4;

/// The keys of one collection, by open addressing. A key's slot also names it in the sets of keys
/// met.
pub struct KeyTable(Vec<u128>);

impl KeyTable {
    pub fn slots(keys: u64) -> usize {
        ((keys + keys / 2 + 1) as usize).next_multiple_of(LINE)
    }

    pub fn new(keys: &KeySets, collection: usize) -> Result<Self> {
        let check = &keys.checks[collection];
        let mut table = Self(vec![FREE; Self::slots(check.documents)]);
        let mut fingerprints = Vec::new();
        for piece in check.pieces() {
            fingerprints.clear();
            piece.read(&keys.store, |fingerprint| fingerprints.push(fingerprint))?;
            for (number, block) in fingerprints.chunks(BLOCK).enumerate() {
                table.fetch_after(number, &fingerprints);
                for fingerprint in block {
                    let (Ok(slot) | Err(slot)) = table.find(*fingerprint);
                    table.0[slot] = *fingerprint;
                }
            }
        }
        Ok(table)
    }

    #[inline(always)]
    fn home(&self, fingerprint: u128) -> usize {
        ((u128::from(spread(fingerprint)) * self.0.len() as u128) >> 64) as usize / LINE * LINE
    }

    /// Asks for the slots of the block after the one with this number, so that they are on their way.
    fn fetch_after(&self, number: usize, fingerprints: &[u128]) {
        for fingerprint in fingerprints
            .chunks(BLOCK)
            .nth(number + 1)
            .unwrap_or_default()
        {
            let offset = self.home(*fingerprint) * size_of::<u128>();
            prefetch(cast_slice(&self.0), offset, 0);
        }
    }

    /// The slot of a key, or else the free one where it would go.
    #[inline(always)]
    fn find(&self, fingerprint: u128) -> Result<usize, usize> {
        let mut first = self.home(fingerprint);
        loop {
            let line = &self.0[first..][..LINE];
            let slots_with = |wanted| {
                (0..LINE).fold(0_u32, |slots_with, at| {
                    slots_with | u32::from(line[at] == wanted) << at
                })
            };
            if let found @ 1.. = slots_with(fingerprint) {
                return Ok(first + found.trailing_zeros() as usize);
            }
            if line[LINE - 1] == FREE {
                return Err(first + slots_with(FREE).trailing_zeros() as usize);
            }
            first = if first + LINE == self.0.len() {
                0
            } else {
                first + LINE
            };
        }
    }
}

/// The collections that one column may refer to, each with a bit for every key that a value has
/// equalled.
pub struct Lookup(Vec<(Arc<KeyTable>, Vec<AtomicU64>)>);

impl Lookup {
    pub fn new(tables: impl Iterator<Item = Arc<KeyTable>>) -> Self {
        let none_met = |table: &KeyTable| {
            (0..table.0.len().div_ceil(64))
                .map(|_| AtomicU64::new(0))
                .collect()
        };
        Self(
            tables
                .map(|table| (table.clone(), none_met(&table)))
                .collect(),
        )
    }

    /// Counts the rows of one chunk. Distinct values are counted by [`Self::distinct`], at the end.
    pub fn rows(&self, fingerprints: &[u128]) -> Matches {
        let mut counts = [Count::default(); 1 << Among::BITS];
        for (number, block) in fingerprints.chunks(BLOCK).enumerate() {
            let mut among: [Among; BLOCK] = [0; BLOCK];
            for (bit, (table, met)) in self.0.iter().enumerate() {
                table.fetch_after(number, fingerprints);
                for (fingerprint, among) in block.iter().zip(&mut among) {
                    let Ok(slot) = table.find(*fingerprint) else {
                        continue;
                    };
                    *among |= 1 << bit;
                    // A read is far cheaper than a write that other cores must hear of.
                    if met[slot / 64].load(Relaxed) >> (slot % 64) & 1 == 0 {
                        met[slot / 64].fetch_or(1 << (slot % 64), Relaxed);
                    }
                }
            }
            for among in among[..block.len()].iter() {
                counts[usize::from(*among)].rows += 1;
            }
        }
        Matches::of(counts)
    }

    /// Counts the distinct values that are keys, each under the first collection that has it.
    pub fn distinct(&self) -> Matches {
        let mut counts = [Count::default(); 1 << Among::BITS];
        if let [(_, met)] = self.0.as_slice() {
            counts[1].distinct = met
                .iter()
                .map(|word| u64::from(word.load(Relaxed).count_ones()))
                .sum();
            return Matches::of(counts);
        }
        for (first, (table, met)) in self.0.iter().enumerate() {
            for slot in (0..table.0.len())
                .filter(|slot| met[slot / 64].load(Relaxed) >> (slot % 64) & 1 == 1)
            {
                let has = |(other, _): &(Arc<KeyTable>, _)| {
                    usize::from(other.find(table.0[slot]).is_ok())
                };
                let among = self
                    .0
                    .iter()
                    .rev()
                    .fold(0, |among, other| among << 1 | has(other));
                counts[among].distinct += u64::from(among.trailing_zeros() as usize == first);
            }
        }
        Matches::of(counts)
    }
}
