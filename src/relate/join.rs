//! Counts how many of a column's values are keys of a few collections, when the keys do not fit in
//! memory.
//!
//! Values and keys are sorted into the same buckets by their fingerprints, so each bucket is joined
//! on its own.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rayon::prelude::*;

use super::referents::KeySets;
use crate::error::Result;
use crate::profile::{BUCKETS, BucketedRun, FingerprintStore};

/// Some of the collections that a column was joined with, a bit for each.
pub type Among = u8;

#[derive(Debug, Clone, Copy, Default)]
pub struct Count {
    pub rows: u64,
    pub distinct: u64,
}

/// How many values are keys of exactly these collections.
#[derive(Debug, Default)]
pub struct Matches(BTreeMap<Among, Count>);

impl Count {
    fn add(&mut self, more: Self) {
        self.rows += more.rows;
        self.distinct += more.distinct;
    }
}

impl Matches {
    pub fn of(counts: [Count; 1 << Among::BITS]) -> Self {
        Self(
            (0..=Among::MAX)
                .zip(counts)
                .filter(|(_, count)| count.rows + count.distinct > 0)
                .collect(),
        )
    }

    pub fn add(&mut self, more: &Self) {
        for (among, count) in more.0.iter() {
            self.0.entry(*among).or_default().add(*count);
        }
    }

    /// The values whose collections pass the test.
    pub fn count(&self, test: impl Fn(Among) -> bool) -> Count {
        let mut sum = Count::default();
        for (_, count) in self.0.iter().filter(|(among, _)| test(**among)) {
            sum.add(*count);
        }
        sum
    }
}

/// The tags of `runs` count rows.
pub fn join(
    runs: &[BucketedRun],
    store: &FingerprintStore,
    parents: &[usize],
    keys: &KeySets,
) -> Result<Matches> {
    let entries = |bucket| runs.iter().map(|run| run.len(bucket)).sum::<usize>();
    // A small join is one task, as starting many would cost more than it does.
    let per_task = if entries(0) < 40 { BUCKETS } else { 16 };
    let join_buckets = |first: usize| {
        let mut values = HashMap::<u128, (u64, Among)>::default();
        let mut counts = [Count::default(); 1 << Among::BITS];
        for bucket in first..first + per_task {
            for slice in store.slices(entries(bucket)) {
                for run in runs {
                    store.read(run, bucket..bucket + 1, |fingerprint, rows| {
                        if slice.has(fingerprint) {
                            values.entry(fingerprint).or_default().0 += u64::from(rows);
                        }
                    })?;
                }
                for (bit, parent) in parents.iter().enumerate() {
                    keys.read(*parent, bucket, |key| {
                        if let Some((_, among)) = values.get_mut(&key) {
                            *among |= 1 << bit;
                        }
                    })?;
                }
                for (_, (rows, among)) in values.drain() {
                    counts[usize::from(among)].add(Count { rows, distinct: 1 });
                }
            }
        }
        Ok(Matches::of(counts))
    };
    let tasks: Vec<_> = (0..BUCKETS)
        .into_par_iter()
        .step_by(per_task)
        .map(join_buckets)
        .collect::<Result<_>>()?;
    let mut matches = Matches::default();
    for more in tasks.iter() {
        matches.add(more);
    }
    Ok(matches)
}
