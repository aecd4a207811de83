//! Finds what two ledgers have in common, in any order and within a budget of memory.

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::ledger::{Ledger, LedgerEntry, LedgerFile};
use crate::error::Result;
use crate::profile::{BUCKETS, BucketedRun, FingerprintStore};
use crate::source::Resources;
use crate::transform::DocumentSet;

/// A comparison may take one part in this many of the memory.
pub const MEMORY_SHARE: usize = 6;
const RUN_ENTRIES: usize = 1 << 18;

/// Equal for entries of the same key and digest.
pub fn of_version(entry: LedgerEntry) -> u128 {
    u128::from(xxh3_64(entry.key)) << 64 | u128::from(entry.digest)
}

/// For each ledger, the entries whose key the other has too, by their places from 0.
pub fn shared_keys(
    file: &LedgerFile,
    ledgers: [&Ledger; 2],
    resources: &Resources,
) -> Result<[DocumentSet; 2]> {
    shared(file, ledgers, |entry| xxh3_128(entry.key), resources)
}

/// For each ledger, the entries whose fingerprint the other has too, by their places from 0.
pub fn shared(
    file: &LedgerFile,
    ledgers: [&Ledger; 2],
    fingerprint: fn(LedgerEntry) -> u128,
    resources: &Resources,
) -> Result<[DocumentSet; 2]> {
    let mut found: [DocumentSet; 2] = Default::default();
    if ledgers.iter().any(|ledger| ledger.documents() == 0) {
        return Ok(found);
    }
    let mut store =
        FingerprintStore::new(resources.memory / MEMORY_SHARE, resources.temp_dir.clone());
    let left = runs(file, ledgers[0], fingerprint, &mut store)?;
    let right = runs(file, ledgers[1], fingerprint, &mut store)?;
    let place = |run: usize, index: u32| (run * RUN_ENTRIES) as u64 + u64::from(index);

    let mut places = HashMap::default();
    for bucket in 0..BUCKETS {
        resources.check_cancel()?;
        for slice in store.slices(left.iter().map(|run| run.len(bucket)).sum()) {
            places.clear();
            for (number, run) in left.iter().enumerate() {
                store.read(run, bucket..bucket + 1, |fingerprint, index| {
                    if slice.has(fingerprint) {
                        places.insert(fingerprint, place(number, index));
                    }
                })?;
            }
            for (number, run) in right.iter().enumerate() {
                store.read(run, bucket..bucket + 1, |fingerprint, index| {
                    if let Some(other) = places.get(&fingerprint) {
                        found[0].insert(*other);
                        found[1].insert(place(number, index));
                    }
                })?;
            }
        }
    }
    Ok(found)
}

fn runs(
    file: &LedgerFile,
    ledger: &Ledger,
    fingerprint: fn(LedgerEntry) -> u128,
    store: &mut FingerprintStore,
) -> Result<Vec<BucketedRun>> {
    let mut reader = file.reader(ledger);
    let mut runs = Vec::new();
    loop {
        let mut fingerprints = Vec::new();
        while fingerprints.len() < RUN_ENTRIES
            && let Some(entry) = reader.advance()?
        {
            fingerprints.push(fingerprint(entry));
        }
        if fingerprints.is_empty() {
            return Ok(runs);
        }
        runs.push(store.keep(BucketedRun::new(fingerprints.iter().copied().zip(0..)))?);
    }
}
