//! Whether every document has its key, and whether any two share one.

use std::io::{Seek, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::fingerprint;
use super::print_set::{BUCKETS, PrintStore, Run};
use crate::document::{Kind, LegacyUuid, Malformed, Value, tag};
use crate::error::Result;
use crate::mapping::{Path, Step};

/// About the most documents in a saved run, whose buckets are each read in one piece.
const SAVED_RUN_DOCUMENTS: u64 = 1 << 24;

/// What is known of a collection's key. Documents are named by their ordinal.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KeyFacts {
    /// The first document where a part of the key is missing or null. Repeats are then not counted.
    pub first_missing: Option<u64>,
    pub first_repeat: Option<u64>,
    pub repeats: u64,
    /// The bytes of the longest JSON text of a key that is a subdocument.
    pub longest_json: usize,
}

/// Collects the keys of one chunk.
pub struct KeyRun<'a> {
    paths: &'a [Path],
    legacy_uuid: Option<LegacyUuid>,
    /// Compare keys as the server does, rather than as a column spells them.
    typed: bool,
    prints: Vec<u128>,
    incomplete: bool,
    longest_json: usize,
    text: Vec<u8>,
}

impl<'a> KeyRun<'a> {
    pub fn new(paths: &'a [Path], legacy_uuid: Option<LegacyUuid>, typed: bool) -> Self {
        Self { paths, legacy_uuid, typed, prints: Vec::new(), incomplete: false, longest_json: 0, text: Vec::new() }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, document: Value) -> Result<(), Malformed> {
        if !self.incomplete {
            match self.print(document)? {
                Some(print) => self.prints.push(print),
                None => self.incomplete = true,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn print(&mut self, document: Value) -> Result<Option<u128>, Malformed> {
        let mut whole = None;
        for path in self.paths {
            let Some(value) = find(document, path)? else { return Ok(None) };
            let print = match self.typed {
                true => fingerprint::of_typed_value(value, &mut self.text)?,
                false => fingerprint::of_value(value, self.legacy_uuid, &mut self.text)?,
            };
            if value.tag == tag::DOCUMENT {
                self.longest_json = self.longest_json.max(self.text.len());
            }
            whole = Some(whole.map_or(print, |first| fingerprint::of_pair(first, print)));
        }
        Ok(whole)
    }

    /// Sorts the keys into buckets, which is work for the chunk's own thread.
    pub fn finish(self) -> ChunkKeys {
        ChunkKeys {
            first_missing: self.incomplete.then_some(self.prints.len() as u64),
            longest_json: self.longest_json,
            ..ChunkKeys::of(&self.prints)
        }
    }
}

#[inline(always)]
fn find<'a>(mut value: Value<'a>, path: &Path) -> Result<Option<Value<'a>>, Malformed> {
    for step in &path.0 {
        let (Step::Field(key), tag::DOCUMENT) = (step, value.tag) else { return Ok(None) };
        let Some(inner) = value.get(&key.0)? else { return Ok(None) };
        value = inner;
    }
    Ok((Kind::of(value, None) != Kind::Null).then_some(value))
}

/// The keys of one chunk.
pub struct ChunkKeys {
    run: Run,
    ends: Option<(u128, u128)>,
    ascending: bool,
    first_missing: Option<u64>,
    longest_json: usize,
}

impl ChunkKeys {
    pub fn of(prints: &[u128]) -> Self {
        Self {
            run: Run::new(prints.iter().copied().zip(0..)),
            ends: prints.first().copied().zip(prints.last().copied()),
            ascending: prints.is_sorted_by(|earlier, later| earlier < later),
            first_missing: None,
            longest_json: 0,
        }
    }
}

/// The keys of one collection.
#[derive(Default, Serialize, Deserialize)]
pub struct KeyCheck {
    /// Each with the ordinal of its first document.
    runs: Vec<(u64, Run)>,
    documents: u64,
    /// The first key and the last.
    ends: Option<(u128, u128)>,
    /// Keys that only ever ascend need no second look.
    unsorted: bool,
    facts: KeyFacts,
}

impl KeyCheck {
    /// Adds the keys of the next `documents`.
    pub fn add(&mut self, keys: ChunkKeys, documents: u64, store: &mut PrintStore) -> Result<()> {
        let ChunkKeys { run, ends, ascending, first_missing, longest_json } = keys;
        let facts = KeyFacts { first_missing, longest_json, ..KeyFacts::default() };
        if let Some(first) = self.follow(&Self { runs: Vec::new(), documents, ends, unsorted: !ascending, facts }) {
            self.runs.push((first, store.keep(run)?));
        }
        Ok(())
    }

    /// Moves the keys of these checks to `out`, after which the checks can be serialized.
    pub fn save<'c>(
        checks: impl Iterator<Item = &'c mut Self>,
        store: &PrintStore,
        out: &mut (impl Write + Seek),
    ) -> Result<()> {
        for check in checks {
            let groups = check.runs.chunk_by(|one, next| one.0 / SAVED_RUN_DOCUMENTS == next.0 / SAVED_RUN_DOCUMENTS);
            let save = |runs: &[(u64, Run)]| {
                let shifted = runs.iter().map(|(first, run)| ((first - runs[0].0) as u32, run));
                Ok((runs[0].0, store.save(shifted, out)?))
            };
            check.runs = groups.map(save).collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// Adds the check of the documents that follow, whose keys were saved to `file`.
    pub fn append(&mut self, later: Self, file: &Arc<std::path::Path>) {
        let Some(shift) = self.follow(&later) else { return };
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
        self.facts.first_missing = self.facts.first_missing.or(later.facts.first_missing.map(|index| first + index));
        let (low, high) = later.ends.filter(|_| self.facts.first_missing.is_none())?;
        self.unsorted |= later.unsorted || self.ends.is_some_and(|(_, last)| last >= low);
        self.ends = Some((self.ends.map_or(low, |(earliest, _)| earliest), high));
        Some(first)
    }

    /// Visits the keys of one bucket.
    pub fn read(&self, store: &PrintStore, bucket: usize, mut visit: impl FnMut(u128)) -> Result<()> {
        self.runs.iter().try_for_each(|(_, run)| store.read(run, bucket, |print, _| visit(print)))
    }

    /// Finds the documents whose key an earlier one has.
    pub fn finish(&self, store: &PrintStore) -> Result<(KeyFacts, Repeats)> {
        if !self.unsorted || self.facts.first_missing.is_some() {
            return Ok((self.facts.clone(), Repeats::default()));
        }
        let bits: Vec<_> = (0..self.documents.div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        let per_task = if self.documents < 10_000 { BUCKETS } else { 8 };
        (0..BUCKETS).into_par_iter().with_min_len(per_task).try_for_each_init(HashSet::default, |seen, bucket| {
            for slice in store.slices(self.runs.iter().map(|(_, run)| run.len(bucket)).sum()) {
                seen.clear();
                for (first, run) in &self.runs {
                    store.read(run, bucket, |print, index| {
                        if slice.has(print) && !seen.insert(print) {
                            let ordinal = first + u64::from(index);
                            bits[(ordinal / 64) as usize].fetch_or(1 << (ordinal % 64), Relaxed);
                        }
                    })?;
                }
            }
            Result::<()>::Ok(())
        })?;
        let bits: Vec<_> = bits.into_iter().map(AtomicU64::into_inner).collect();
        let word = bits.iter().position(|word| *word != 0);
        let facts = KeyFacts {
            first_repeat: word.map(|word| 64 * word as u64 + u64::from(bits[word].trailing_zeros())),
            repeats: bits.iter().map(|word| u64::from(word.count_ones())).sum(),
            ..self.facts.clone()
        };
        Ok((facts, Repeats { skipped: 0, words: word.map(|_| bits).unwrap_or_default() }))
    }
}

/// A set of documents, by ordinal.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Repeats {
    /// The words before the first of `words`.
    skipped: usize,
    words: Vec<u64>,
}

impl Repeats {
    #[inline]
    pub fn has(&self, ordinal: u64) -> bool {
        let word = self.words.get(((ordinal / 64) as usize).wrapping_sub(self.skipped));
        word.is_some_and(|word| word >> (ordinal % 64) & 1 == 1)
    }

    /// As much of a whole collection's set as answers for these ordinals.
    pub fn within(&self, ordinals: Range<u64>) -> Self {
        let (skipped, end) = ((ordinals.start / 64) as usize, ordinals.end.div_ceil(64) as usize);
        Self { skipped, words: self.words.get(skipped..end).unwrap_or_default().into() }
    }
}
