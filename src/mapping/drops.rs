//! The dropped paths of a collection, as a tree to walk beside a document.
//!
//! Arrays are looked through, as in a MongoDB projection. A tree has one table for all its depths,
//! so the drop of `replies[].email` also holds for `replies[].replies[].email`, and so on down.

use std::collections::{BTreeMap, BTreeSet};

use super::path::{Path, Step};
use crate::document::Key;

/// What is dropped at and below one place.
#[derive(Debug, Clone, Default)]
pub struct Drops {
    dropped: bool,
    /// Each already holds what `any` drops. `None` stands for the same drops as here.
    named: BTreeMap<Vec<u8>, Option<Self>>,
    any: Option<Box<Self>>,
}

/// What is left of one dropped path, part of the way down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Remainder<'p> {
    steps: &'p [Step],
    /// The array that the last step has entered, under whose name the steps apply again.
    tree: Option<&'p Key>,
}

impl<'p> Remainder<'p> {
    /// What is left after the first step, which must be a name or `*`.
    fn advanced(self) -> Self {
        let arrays = self.steps[1..]
            .iter()
            .take_while(|step| **step == Step::Elements);
        let steps = &self.steps[1 + arrays.count()..];
        let tree = match self.steps {
            [Step::Field(key), Step::Elements, ..] => Some(key),
            _ => None,
        };
        Self { steps, tree }
    }
}

impl Drops {
    pub fn new(paths: &[Path]) -> Self {
        let whole = paths.iter().map(|path| Remainder {
            steps: &path.0,
            tree: None,
        });
        Self::of(&whole.collect())
    }

    fn of(paths: &BTreeSet<Remainder>) -> Self {
        let mut drops = Self::default();
        if paths.iter().any(|path| path.steps.is_empty()) {
            drops.dropped = true;
            return drops;
        }
        let mut keys = BTreeSet::new();
        for path in paths {
            keys.extend(path.tree);
            if let Step::Field(key) = &path.steps[0] {
                keys.insert(key);
            }
        }
        for key in keys {
            let below = after(paths, Some(key));
            let child = if below == *paths {
                None
            } else {
                Some(Self::of(&below))
            };
            drops.named.insert(key.0.clone(), child);
        }
        let below_any = after(paths, None);
        if !below_any.is_empty() {
            drops.any = Some(Self::of(&below_any).into());
        }
        drops
    }

    pub fn is_dropped(&self) -> bool {
        self.dropped
    }

    /// Whether the path is dropped, or lies below one that is.
    pub fn covers(&self, path: &Path) -> bool {
        let mut drops = self;
        for step in path.through_arrays() {
            let below = match step {
                _ if drops.dropped => break,
                Step::Field(key) => drops.below(&key.0),
                _ => drops.below_any(),
            };
            let Some(below) = below else { return false };
            drops = below;
        }
        drops.dropped
    }

    /// Whether the path lies below a dropped one. A profile has nothing of such a path.
    pub fn hides(&self, path: &Path) -> bool {
        let above = path.0.split_last().map(|(_, above)| Path(above.to_vec()));
        above.is_some_and(|above| self.covers(&above))
    }

    pub fn below(&self, key: &[u8]) -> Option<&Self> {
        match self.named.get(key) {
            Some(child) => Some(child.as_ref().unwrap_or(self)),
            None => self.below_any(),
        }
    }

    /// What is dropped below every key.
    pub fn below_any(&self) -> Option<&Self> {
        self.any.as_deref()
    }
}

/// What is left of the paths below one key or, for `None`, below a key that none of them names.
fn after<'p>(paths: &BTreeSet<Remainder<'p>>, key: Option<&Key>) -> BTreeSet<Remainder<'p>> {
    let mut below = BTreeSet::new();
    for path in paths {
        if key.is_some() && path.tree == key {
            below.insert(*path);
        }
        if !matches!(&path.steps[0], Step::Field(name) if Some(name) != key) {
            below.insert(path.advanced());
        }
    }
    below
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drop_within_an_array_holds_at_every_depth_of_its_tree() {
        let cases = [
            ("a[].x", "a.x", true),
            ("a[].x", "a[].a[].a[].x.y", true),
            ("a[].x", "a.b.x", false),
            ("a[].x", "a.a", false),
            ("a.x", "a[].x", true),
            ("a.x", "a[].a[].x", false),
            ("a[].*.x", "a.a.a.b.x", true),
            ("a[].b[].x", "a.a.b.b.x", true),
            ("a[]", "a", true),
        ];
        for (dropped, path, expected) in cases {
            let drops = Drops::new(&[dropped.parse().unwrap()]);
            assert_eq!(
                drops.covers(&path.parse().unwrap()),
                expected,
                "{dropped} {path}"
            );
        }
    }
}
