//! Finds a few fingerprints among all keys, and reads only the keys where one could be.

use foldhash::HashSet;

use super::fingerprint_store::{BUCKETS, FingerprintStore, bucket_of, spread};
use super::keys::Piece;
use crate::error::Result;

const HINT_BITS: u32 = 15;

pub struct WantedKeys {
    all: HashSet<u128>,
    sorted: Vec<u128>,
    /// Whether each bucket has any.
    buckets: [bool; BUCKETS],
    /// Nearly no key is wanted, and this tells so sooner than the set.
    hints: Vec<bool>,
}

impl WantedKeys {
    pub fn new(fingerprints: HashSet<u128>) -> Self {
        let mut wanted = Self {
            sorted: fingerprints.iter().copied().collect(),
            all: fingerprints,
            buckets: [false; BUCKETS],
            hints: vec![false; 1 << HINT_BITS],
        };
        wanted.sorted.sort_unstable();
        for fingerprint in &wanted.sorted {
            wanted.buckets[bucket_of(*fingerprint)] = true;
            wanted.hints[hint(*fingerprint)] = true;
        }
        wanted
    }

    /// Those that the piece has.
    pub fn among(&self, piece: &Piece, store: &FingerprintStore) -> Result<HashSet<u128>> {
        let mut found = HashSet::default();
        let mut test = |fingerprint| {
            if self.hints[hint(fingerprint)] && self.all.contains(&fingerprint) {
                found.insert(fingerprint);
            }
        };
        match piece {
            Piece::AscendingKeys(keys) => {
                let reached = self.sorted.partition_point(|wanted| *wanted <= keys.last);
                if let Some(highest) = self.sorted[..reached].last() {
                    keys.read_up_to(*highest, store, test)?;
                }
            }
            Piece::Buckets(run, buckets) => {
                let mut start = buckets.start;
                for alike in self.buckets[buckets.clone()].chunk_by(|one, next| one == next) {
                    if alike[0] {
                        store.read(run, start..start + alike.len(), |key, _| test(key))?;
                    }
                    start += alike.len();
                }
            }
        }
        Ok(found)
    }
}

#[inline(always)]
fn hint(fingerprint: u128) -> usize {
    // The highest byte is the bucket.
    (spread(fingerprint) << 8 >> (64 - HINT_BITS)) as usize
}
