//! Whether every document has its key, and whether any two share one.

use std::io::{Seek, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ascending::AscendingKeys;
use super::chunk_keys::{ChunkFingerprints, ChunkKeys};
use super::fingerprint_store::{BUCKETS, BucketedRun, FingerprintStore};
use super::repeat_filter::RepeatFilter;
use crate::error::Result;
use crate::mapping::Path;
use crate::transform::DocumentSet;

/// About the most documents in a saved run, whose buckets are each read in one piece.
const SAVED_RUN_DOCUMENTS: u64 = 1 << 24;

/// What is known of a collection's key. Documents are named by their ordinal.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KeyFacts {
    /// The first document where a part of the key is missing or null. Repeats are then not counted.
    pub first_missing: Option<u64>,
    /// The first document whose `id` had to stand in for its `_id`.
    pub first_without_id: Option<u64>,
    pub first_repeat: Option<u64>,
    pub repeats: u64,
    /// The bytes of the longest JSON text of a key that is a subdocument.
    pub longest_json: usize,
}

impl KeyFacts {
    /// The first document that lacks a part of this key, which must be the one that was checked.
    pub fn first_lacking(&self, key: &[Path]) -> Option<u64> {
        match self.first_without_id {
            Some(first) if key == [Path::field("_id")] => Some(first),
            _ => self.first_missing,
        }
    }

    /// A check counts only the documents that it saw. This counts the `removed` ones too, as a
    /// user who looks for a document in the input does.
    pub fn among_all(self, removed: &DocumentSet) -> Self {
        Self {
            first_missing: self.first_missing.map(|index| removed.nth_outside(index)),
            first_without_id: self
                .first_without_id
                .map(|index| removed.nth_outside(index)),
            first_repeat: self.first_repeat.map(|index| removed.nth_outside(index)),
            ..self
        }
    }
}

/// The keys of one collection.
#[derive(Default, Serialize, Deserialize)]
pub struct KeyCheck {
    /// Each with the ordinal of its first document.
    runs: Vec<(u64, BucketedRun)>,
    /// Likewise. They become runs only if they must be read by bucket.
    #[serde(skip)]
    ascents: Vec<(u64, AscendingKeys)>,
    pub documents: u64,
    /// The first key and the last, as long as they ascend.
    ends: Option<(u128, u128)>,
    /// Keys that only ever ascend need no second look.
    unsorted: bool,
    facts: KeyFacts,
}

/// Some of a collection's keys, few enough to read at once.
pub enum Piece<'c> {
    AscendingKeys(&'c AscendingKeys),
    Buckets(&'c BucketedRun, Range<usize>),
}

impl Piece<'_> {
    pub fn read(&self, store: &FingerprintStore, mut visit: impl FnMut(u128)) -> Result<()> {
        match self {
            Self::AscendingKeys(ascending) => ascending.read(store, visit),
            Self::Buckets(run, buckets) => {
                store.read(run, buckets.clone(), |fingerprint, _| visit(fingerprint))
            }
        }
    }
}

impl KeyCheck {
    /// Adds the keys of the next `documents`.
    pub fn add(
        &mut self,
        keys: ChunkKeys,
        documents: u64,
        store: &mut FingerprintStore,
    ) -> Result<()> {
        let ChunkKeys {
            keys,
            first_missing,
            first_without_id,
            longest_json,
        } = keys;
        let facts = KeyFacts {
            first_missing,
            first_without_id,
            longest_json,
            ..KeyFacts::default()
        };
        let (ends, unsorted) = match &keys {
            ChunkFingerprints::Ascending(ascending) => (
                ascending.held().next().map(|first| (first, ascending.last)),
                false,
            ),
            ChunkFingerprints::Unsorted(_) => (None, true),
        };
        let added = Self {
            documents,
            ends,
            unsorted,
            facts,
            ..Self::default()
        };
        let Some(first) = self.follow(&added) else {
            return Ok(());
        };
        match keys {
            ChunkFingerprints::Ascending(keys) => self.ascents.push((first, keys.keep(store)?)),
            ChunkFingerprints::Unsorted(run) => self.runs.push((first, store.keep(run)?)),
        }
        Ok(())
    }

    /// Makes ready for [`Self::read`].
    pub fn sort_into_buckets(&mut self, store: &mut FingerprintStore) -> Result<()> {
        while !self.ascents.is_empty() {
            let some = self.ascents.split_off(
                self.ascents
                    .len()
                    .saturating_sub(rayon::current_num_threads()),
            );
            let runs = some.into_par_iter().map(|(first, ascending)| {
                let mut fingerprints = Vec::new();
                ascending.read(store, |fingerprint| fingerprints.push(fingerprint))?;
                Ok((
                    first,
                    BucketedRun::new(fingerprints.iter().copied().zip(0..)),
                ))
            });
            for (first, run) in runs.collect::<Result<Vec<_>>>()? {
                self.runs.push((first, store.keep(run)?));
            }
        }
        self.runs.sort_by_key(|(first, _)| *first);
        Ok(())
    }

    /// Moves the keys of these checks to `out`, after which the checks can be serialized.
    pub fn save<'c>(
        checks: impl Iterator<Item = &'c mut Self>,
        store: &mut FingerprintStore,
        out: &mut (impl Write + Seek),
    ) -> Result<()> {
        for check in checks {
            check.sort_into_buckets(store)?;
            let groups = check
                .runs
                .chunk_by(|one, next| one.0 / SAVED_RUN_DOCUMENTS == next.0 / SAVED_RUN_DOCUMENTS);
            let save = |runs: &[(u64, BucketedRun)]| {
                let shifted = runs
                    .iter()
                    .map(|(first, run)| ((first - runs[0].0) as u32, run));
                Ok((runs[0].0, store.save(shifted, out)?))
            };
            check.runs = groups.map(save).collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// Adds the check of the documents that follow, whose keys were saved to `file`.
    pub fn append(&mut self, later: Self, file: &Arc<std::path::Path>) {
        let Some(shift) = self.follow(&later) else {
            return;
        };
        for (first, mut run) in later.runs {
            run.locate(file);
            self.runs.push((shift + first, run));
        }
    }

    /// Takes in all but the runs. Gives the ordinal of the first document, if the runs are needed.
    fn follow(&mut self, later: &Self) -> Option<u64> {
        let first = self.documents;
        self.documents += later.documents;
        self.facts.longest_json = self.facts.longest_json.max(later.facts.longest_json);
        self.facts.first_missing = self
            .facts
            .first_missing
            .or(later.facts.first_missing.map(|index| first + index));
        let later_without_id = later.facts.first_without_id.map(|index| first + index);
        self.facts.first_without_id = self.facts.first_without_id.or(later_without_id);
        self.unsorted |= later.unsorted;
        if let Some((low, high)) = later.ends {
            self.unsorted |= self.ends.is_some_and(|(_, last)| last >= low);
            self.ends = Some((self.ends.map_or(low, |(earliest, _)| earliest), high));
        }
        self.facts.first_missing.is_none().then_some(first)
    }

    /// All keys, in no order.
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let of_runs = self
            .runs
            .iter()
            .flat_map(|(_, run)| run.pieces().map(|buckets| Piece::Buckets(run, buckets)));
        self.ascents
            .iter()
            .map(|(_, ascending)| Piece::AscendingKeys(ascending))
            .chain(of_runs)
    }

    /// Visits the keys of one bucket.
    pub fn read(
        &self,
        store: &FingerprintStore,
        bucket: usize,
        mut visit: impl FnMut(u128),
    ) -> Result<()> {
        assert!(
            self.ascents.is_empty(),
            "keys are sorted into buckets before they are read so"
        );
        self.runs.iter().try_for_each(|(_, run)| {
            store.read(run, bucket..bucket + 1, |fingerprint, _| visit(fingerprint))
        })
    }

    /// Finds the documents whose key an earlier one has.
    pub fn finish(&mut self, store: &mut FingerprintStore) -> Result<(KeyFacts, DocumentSet)> {
        if !self.unsorted || self.facts.first_missing.is_some() {
            return Ok((self.facts.clone(), DocumentSet::default()));
        }
        self.sort_into_buckets(store)?;
        let bits: Vec<_> = (0..self.documents.div_ceil(64))
            .map(|_| AtomicU64::new(0))
            .collect();
        let per_task = if self.documents < 10_000 { BUCKETS } else { 8 };
        (0..BUCKETS)
            .into_par_iter()
            .with_min_len(per_task)
            .try_for_each_init(Default::default, |scratch, bucket| {
                self.find_repeats(store, bucket, scratch, |ordinal| {
                    bits[(ordinal / 64) as usize].fetch_or(1 << (ordinal % 64), Relaxed);
                })
            })?;
        let bits: Vec<_> = bits.into_iter().map(AtomicU64::into_inner).collect();
        let word = bits.iter().position(|word| *word != 0);
        let facts = KeyFacts {
            first_repeat: word
                .map(|word| 64 * word as u64 + u64::from(bits[word].trailing_zeros())),
            repeats: bits.iter().map(|word| u64::from(word.count_ones())).sum(),
            ..self.facts.clone()
        };
        Ok((
            facts,
            DocumentSet::from_words(word.map(|_| bits).unwrap_or_default()),
        ))
    }

    /// Visits the documents of one bucket whose key an earlier one has.
    fn find_repeats(
        &self,
        store: &FingerprintStore,
        bucket: usize,
        (filter, seen): &mut (RepeatFilter, HashSet<u128>),
        mut visit: impl FnMut(u64),
    ) -> Result<()> {
        let entries = self.runs.iter().map(|(_, run)| run.len(bucket)).sum();
        for slice in store.slices(entries) {
            // Where one bucket has a repeat, the next is likely to have one too.
            if !filter.may_have_repeat {
                filter.reset(slice.share_of(entries));
                self.read(store, bucket, |fingerprint| {
                    if slice.has(fingerprint) {
                        filter.add(fingerprint);
                    }
                })?;
            }
            if !std::mem::take(&mut filter.may_have_repeat) {
                continue;
            }
            seen.clear();
            for (first, run) in &self.runs {
                store.read(run, bucket..bucket + 1, |fingerprint, index| {
                    if slice.has(fingerprint) && !seen.insert(fingerprint) {
                        filter.may_have_repeat = true;
                        visit(first + u64::from(index));
                    }
                })?;
            }
        }
        Ok(())
    }
}
