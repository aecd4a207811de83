//! The paths at which masked values were found beyond their own fields, for the summary.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::document::{Key, is_data_key};
use crate::locks::lock;
use crate::mapping::{Path, Step};

/// A map can have any number of keys, and each makes a path.
const MOST_PATHS: usize = 1000;
const RECENT_SLOTS: usize = 251;

/// The keys on the way to a value, the innermost first. `None` is a key that has been masked.
pub(super) struct KeyTrail<'t> {
    pub key: Option<&'t [u8]>,
    pub above: Option<&'t Self>,
}

impl KeyTrail<'_> {
    fn keys(trail: Option<&Self>) -> impl Iterator<Item = Option<&[u8]>> {
        std::iter::successors(trail, |trail| trail.above).map(|trail| trail.key)
    }

    /// Without arrays, and with `*` for the keys that are data.
    pub fn path(trail: Option<&Self>) -> Path {
        let step = |key: Option<&[u8]>| match key {
            Some(key) if !is_data_key(key) => Step::Field(Key(key.to_vec())),
            _ => Step::Values,
        };
        let mut steps: Vec<_> = Self::keys(trail).map(step).collect();
        steps.reverse();
        Path(steps)
    }
}

pub struct CopyPaths {
    paths: Mutex<BTreeSet<Path>>,
    /// The hashes of trails that were met lately. They spare nearly every value the lock.
    recent: [AtomicU64; RECENT_SLOTS],
}

impl Default for CopyPaths {
    fn default() -> Self {
        Self {
            paths: Mutex::default(),
            recent: std::array::from_fn(|_| AtomicU64::new(0)),
        }
    }
}

impl CopyPaths {
    pub(super) fn add(&self, trail: Option<&KeyTrail>) {
        let add_key = |hash, key: Option<&[u8]>| xxh3_64_with_seed(key.unwrap_or(b"*"), hash);
        let hash = KeyTrail::keys(trail).fold(1, add_key);
        let recent = &self.recent[hash as usize % RECENT_SLOTS];
        if recent.load(Relaxed) == hash {
            return;
        }
        recent.store(hash, Relaxed);
        self.add_path(KeyTrail::path(trail));
    }

    pub(super) fn add_path(&self, path: Path) {
        let mut paths = lock(&self.paths);
        paths.insert(path);
        // Keeping the first in order gives the same paths, whichever thread comes first.
        if paths.len() > MOST_PATHS {
            paths.pop_last();
        }
    }

    pub fn paths(&self) -> Vec<Path> {
        lock(&self.paths).iter().cloned().collect()
    }
}
