//! Finds the maps within hashed fields whose keys are plain words, such as user names.
//!
//! No single such key shows that it is data. But the names that a programmer chose come again in
//! most subdocuments of one place, and the keys of a map do not. The result does not depend on the
//! order in which chunks are added.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::document::MOST_NAMES;

/// A key is rare if at most one subdocument in this many has it, or only one at all.
const RARE_SHARE: u64 = 4;
/// So many subdocuments of one chunk can show a map, whose keys then take no more memory.
const TELLING_SUBDOCUMENTS: u64 = 32;

/// For one collection, the keys of the fields that each rule hashes, by the rule's number.
pub(super) type HashedFields = HashMap<usize, KeyCounts>;

/// The keys of the subdocuments at one place, and of those below it.
#[derive(Default)]
pub(super) struct KeyCounts {
    subdocuments: u64,
    /// By each key's hash: how often it stands here, and what stands below it. A map has none.
    keys: HashMap<u64, (u64, Self)>,
    /// Only in a map: what stands below all of its keys.
    values: Option<Box<Self>>,
}

impl KeyCounts {
    pub fn count_subdocument(&mut self) {
        self.subdocuments += 1;
    }

    /// Gives the place below the key.
    pub fn count_key(&mut self, key: &[u8]) -> &mut Self {
        self.add_key(xxh3_64(key), 1)
    }

    fn add_key(&mut self, hash: u64, times: u64) -> &mut Self {
        if self.keys.len() == MOST_NAMES && !self.keys.contains_key(&hash) {
            self.make_map();
        }
        match &mut self.values {
            Some(values) => values,
            None => {
                let (count, below) = self.keys.entry(hash).or_default();
                *count += times;
                below
            }
        }
    }

    /// Gives the place below all of its keys.
    pub fn make_map(&mut self) -> &mut Self {
        let values = self.values.get_or_insert_default();
        for (_, below) in std::mem::take(&mut self.keys).into_values() {
            values.add(below);
        }
        values
    }

    pub fn add(&mut self, other: Self) {
        self.subdocuments += other.subdocuments;
        if let Some(values) = other.values {
            self.make_map().add(*values);
        }
        for (hash, (times, below)) in other.keys {
            self.add_key(hash, times).add(below);
        }
    }

    /// At the end of a chunk, makes maps of the places that it has shown enough of.
    pub fn judge_chunk(&mut self) {
        self.judge(TELLING_SUBDOCUMENTS);
    }

    /// After the last chunk. Nothing shows that the keys of a lone subdocument are names, so it is
    /// a map too.
    pub fn judge_all(&mut self) {
        self.judge(0);
    }

    fn judge(&mut self, least_subdocuments: u64) {
        let (mut rare, mut common) = (0, 0);
        for (count, _) in self.keys.values() {
            if *count == 1 || RARE_SHARE * count <= self.subdocuments {
                rare += count;
            } else {
                common += count;
            }
        }
        if rare > common && self.subdocuments >= least_subdocuments {
            self.make_map();
        }
        let below_keys = self.keys.values_mut().map(|(_, below)| below);
        for below in below_keys.chain(self.values.as_deref_mut()) {
            below.judge(least_subdocuments);
        }
    }

    pub fn is_map(&self) -> bool {
        self.values.is_some()
    }

    pub fn below(&self, key: &[u8]) -> Option<&Self> {
        let own = || self.keys.get(&xxh3_64(key)).map(|(_, below)| below);
        self.values.as_deref().or_else(own)
    }
}
