//! What pass 2 has shown to a search.
//!
//! Workers turn batches into `Seen`, which is added to the `Evidence` in order. Evidence can be
//! saved and merged, so the tasks of a cluster find what one machine would.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::confirm::Counts;
use super::join::Matches;
use crate::error::Result;
use crate::profile::{BucketedRun, ChunkKeys, FingerprintStore, KeyCheck};

/// The runs that are saved as one, whose entries must be countable in 32 bits.
const SAVED_RUNS: usize = 256;

/// What one chunk showed of a candidate.
pub(super) struct Sighting {
    pub(super) runs: Vec<(Option<usize>, BucketedRun)>,
    pub(super) matches: Matches,
    pub(super) counts: Counts,
}

/// What one chunk showed.
pub struct Seen {
    pub(super) collection: usize,
    pub(super) candidates: Vec<Sighting>,
    /// For each index that may be unique: its keys, and their number.
    pub(super) keys: Vec<(usize, ChunkKeys, u64)>,
}

/// What all chunks showed, by collection.
#[derive(Serialize, Deserialize)]
pub struct Evidence {
    pub(super) candidates: Vec<Vec<Gathered>>,
    pub(super) keys: Vec<BTreeMap<usize, KeyCheck>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Gathered {
    pub(super) runs: BTreeMap<Option<usize>, Vec<BucketedRun>>,
    /// The rows that were looked up, which is done only on one machine.
    #[serde(skip)]
    pub(super) matches: Matches,
    pub(super) counts: Counts,
}

impl Evidence {
    /// Chunks of one collection must come in order.
    pub fn add(&mut self, seen: Seen, store: &mut FingerprintStore) -> Result<()> {
        let candidates = self.candidates[seen.collection].iter_mut();
        for (gathered, sighting) in candidates.zip(seen.candidates) {
            gathered.counts.add(sighting.counts);
            gathered.matches.add(&sighting.matches);
            for (named, run) in sighting.runs {
                gathered
                    .runs
                    .entry(named)
                    .or_default()
                    .push(store.keep(run)?);
            }
        }
        for (number, keys, count) in seen.keys {
            self.keys[seen.collection]
                .entry(number)
                .or_default()
                .add(keys, count, store)?;
        }
        Ok(())
    }

    /// Moves the values to `out`, after which the evidence can be serialized.
    pub fn save(
        &mut self,
        store: &mut FingerprintStore,
        out: &mut (impl Write + Seek),
    ) -> Result<()> {
        for runs in self
            .candidates
            .iter_mut()
            .flatten()
            .flat_map(|gathered| gathered.runs.values_mut())
        {
            let save = |runs: &[BucketedRun]| store.save(runs.iter().map(|run| (0, run)), out);
            *runs = runs.chunks(SAVED_RUNS).map(save).collect::<Result<_>>()?;
        }
        KeyCheck::save(
            self.keys.iter_mut().flat_map(BTreeMap::values_mut),
            store,
            out,
        )
    }

    /// Adds the evidence of the chunks that follow, whose values were saved to `file`.
    pub fn append(&mut self, later: Self, file: &Arc<Path>) {
        for (gathered, more) in self
            .candidates
            .iter_mut()
            .flatten()
            .zip(later.candidates.into_iter().flatten())
        {
            gathered.counts.add(more.counts);
            for (named, mut runs) in more.runs {
                for run in runs.iter_mut() {
                    run.locate(file);
                }
                gathered.runs.entry(named).or_default().extend(runs);
            }
        }
        for (checks, more) in self.keys.iter_mut().zip(later.keys) {
            for (number, check) in more {
                checks.entry(number).or_default().append(check, file);
            }
        }
    }
}
