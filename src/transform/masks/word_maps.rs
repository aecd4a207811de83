//! Finds the maps within hashed fields whose keys are plain words, such as user names.
//!
//! No single such key shows that it is data. But the names that a programmer chose come again in
//! most subdocuments of one place, and the keys of a map do not.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::document::{Value, tag};

/// A key is rare if at most one subdocument in this many has it, or only one at all.
const RARE_SHARE: usize = 4;

/// Stands for a path at or below a hashed field.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PlaceId(u64);

impl PlaceId {
    /// The place of a field that has the rule of this number.
    pub fn of_field(rule: usize, key: &[u8]) -> Self {
        Self(rule as u64).below(Some(key))
    }

    /// `None` stands for all the keys of a map.
    pub fn below(self, key: Option<&[u8]>) -> Self {
        Self(xxh3_64_with_seed(key.unwrap_or(b"\0"), self.0))
    }
}

/// By place: the fields that have a rare key, less those that have another. Each chunk is judged
/// by itself, so the sum depends on no order.
#[derive(Default)]
pub(super) struct WordMaps(HashMap<PlaceId, i64>);

impl WordMaps {
    /// Takes all that one chunk has at a place, which must be valid.
    pub fn weigh(&mut self, place: PlaceId, mut values: Vec<Value>) {
        let mut subdocuments = 0;
        // By key: how often it stands there, and the subdocuments and arrays below it.
        let mut keys = HashMap::<&[u8], (usize, Vec<Value>)>::default();
        while let Some(value) = values.pop() {
            subdocuments += usize::from(value.tag == tag::DOCUMENT && !value.is_empty());
            for (key, inner) in value.elements().flatten() {
                let nested = matches!(inner.tag, tag::DOCUMENT | tag::ARRAY).then_some(inner);
                if value.tag == tag::ARRAY {
                    values.extend(nested);
                } else {
                    let (count, below) = keys.entry(key).or_default();
                    *count += 1;
                    below.extend(nested);
                }
            }
        }
        let mut excess = 0;
        // One subdocument alone shows nothing.
        if subdocuments > 1 {
            for (count, _) in keys.values() {
                let is_rare = *count == 1 || RARE_SHARE * count <= subdocuments;
                excess += if is_rare { 1 } else { -1 } * *count as i64;
            }
            *self.0.entry(place).or_default() += excess;
        }
        if excess > 0 {
            let below = keys.into_values().flat_map(|(_, below)| below);
            return self.weigh(place.below(None), below.collect());
        }
        for (key, (_, below)) in keys {
            self.weigh(place.below(Some(key)), below);
        }
    }

    pub fn add(&mut self, other: Self) {
        for (place, excess) in other.0 {
            *self.0.entry(place).or_default() += excess;
        }
    }

    /// After the last chunk, leaves only the places at which most keys are rare.
    pub fn finish(&mut self) {
        self.0.retain(|_, excess| *excess > 0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, place: PlaceId) -> bool {
        self.0.contains_key(&place)
    }
}
