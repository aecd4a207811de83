//! The dropped paths of a collection, as a tree to walk beside a document.

use std::collections::BTreeMap;

use super::path::{Path, Step};

/// What is dropped at and below one place. Arrays are looked through, as in a MongoDB projection.
#[derive(Debug, Clone, Default)]
pub struct Drops {
    dropped: bool,
    /// Each already holds what `any` drops.
    named: BTreeMap<Vec<u8>, Self>,
    any: Option<Box<Self>>,
}

impl Drops {
    pub fn new(paths: &[Path]) -> Self {
        Self::of(
            &paths
                .iter()
                .map(|path| path.0.as_slice())
                .collect::<Vec<_>>(),
        )
    }

    fn of(paths: &[&[Step]]) -> Self {
        let after = |matches: &dyn Fn(&Step) -> bool| -> Vec<_> {
            paths
                .iter()
                .filter_map(|path| path.split_first())
                .filter(|(step, _)| matches(step))
                .map(|(_, rest)| rest)
                .collect()
        };
        let mut drops = Self {
            dropped: paths.iter().any(|path| path.is_empty()),
            ..Self::default()
        };
        for step in paths.iter().filter_map(|path| path.first()) {
            let below = || Self::of(&after(&|other| other == step || *other == Step::Values));
            match step {
                Step::Field(key) => _ = drops.named.entry(key.0.clone()).or_insert_with(below),
                _ => _ = drops.any.get_or_insert_with(|| below().into()),
            }
        }
        drops
    }

    pub fn is_dropped(&self) -> bool {
        self.dropped
    }

    /// Whether the path is dropped, or lies below one that is.
    pub fn covers(&self, path: &Path) -> bool {
        let mut steps = path.through_arrays();
        let mut places = std::iter::successors(Some(self), |drops| match steps.next()? {
            Step::Field(key) => drops.below(&key.0),
            _ => drops.below_any(),
        });
        places.any(Self::is_dropped)
    }

    /// Whether the path lies below a dropped one. A profile has nothing of such a path.
    pub fn hides(&self, path: &Path) -> bool {
        let above = path.0.split_last().map(|(_, above)| Path(above.to_vec()));
        above.is_some_and(|above| self.covers(&above))
    }

    pub fn below(&self, key: &[u8]) -> Option<&Self> {
        self.named.get(key).or(self.below_any())
    }

    /// What is dropped below every key.
    pub fn below_any(&self) -> Option<&Self> {
        self.any.as_deref()
    }
}
