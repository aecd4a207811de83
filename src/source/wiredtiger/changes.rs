//! Writes that are to be applied to the rows of a checkpoint, filed by tree and key.
//!
//! Keys stay in memory. Values move to a temporary file past a share of it.

use std::collections::HashMap;
use std::ops::{Bound, RangeBounds};
use std::sync::Mutex;

use super::block::MAX_PAGE_BYTES;
use super::flaw::{Flaw, PageFailure};
use super::packed::Unpacker;
use crate::error::Result;
use crate::locks::lock;
use crate::source::resources::Resources;
use crate::source::storage::store::{Store, StoredAt};

/// The number that the metadata gives a `.wt` file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TreeId(pub u64);

/// What a change does to its row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Put,
    Patch,
    Remove,
}

/// One write to one row.
#[derive(Clone, Copy)]
pub struct RowChange {
    key_start: usize,
    key_len: u32,
    /// Later changes have higher offsets.
    value_offset: u64,
    value_len: u32,
    kind: ChangeKind,
}

/// The keys between two bounds.
pub type KeyRange = (Bound<Vec<u8>>, Bound<Vec<u8>>);

/// The changes to one tree.
#[derive(Default)]
struct TreeChanges {
    rows: Vec<RowChange>,
    /// Ranges that were removed, each with the offset that tells its turn among the rows' changes.
    truncations: Vec<(KeyRange, u64)>,
}

pub struct Changes {
    trees: HashMap<TreeId, TreeChanges>,
    keys: Vec<u8>,
    values: Mutex<Store>,
}

impl Changes {
    pub fn new(resources: &Resources) -> Self {
        Self {
            trees: HashMap::new(),
            keys: Vec::new(),
            values: Mutex::new(Store::new(resources)),
        }
    }

    /// Changes are added in the order in which they apply.
    pub fn add(&mut self, tree: TreeId, key: &[u8], kind: ChangeKind, value: &[u8]) -> Result<()> {
        let place = self.keep(value)?;
        self.trees.entry(tree).or_default().rows.push(RowChange {
            key_start: self.keys.len(),
            key_len: key.len() as u32,
            value_offset: place.offset,
            value_len: value.len() as u32,
            kind,
        });
        self.keys.extend_from_slice(key);
        Ok(())
    }

    pub fn truncate(&mut self, tree: TreeId, range: KeyRange) -> Result<()> {
        let turn = self.keep(&[])?.offset;
        let changes = self.trees.entry(tree).or_default();
        changes.truncations.push((range, turn));
        Ok(())
    }

    /// The extra byte gives an empty value an offset of its own.
    fn keep(&mut self, value: &[u8]) -> Result<StoredAt> {
        lock(&self.values).append(&[value, &[0]])
    }

    /// Must follow the last change.
    pub fn sort(&mut self) {
        for tree in self.trees.values_mut() {
            tree.rows
                .sort_unstable_by_key(|change| (change.key(&self.keys), change.value_offset));
        }
    }

    pub fn key(&self, change: &RowChange) -> &[u8] {
        change.key(&self.keys)
    }

    /// The changes to a tree's rows from `key` on, by key and then in their order.
    pub fn starting_at(&self, tree: TreeId, key: &[u8]) -> &[RowChange] {
        let rows = self.trees.get(&tree).map_or(&[][..], |tree| &tree.rows);
        &rows[rows.partition_point(|change| self.key(change) < key)..]
    }

    /// Takes the changes of `key` off the front of `changes`.
    pub fn take<'a>(&self, changes: &mut &'a [RowChange], key: &[u8]) -> &'a [RowChange] {
        let own = changes.iter().take_while(|change| self.key(change) == key);
        changes.split_off(..own.count()).unwrap_or_default()
    }

    pub fn has_truncations(&self, tree: TreeId) -> bool {
        let changes = self.trees.get(&tree);
        changes.is_some_and(|changes| !changes.truncations.is_empty())
    }

    /// What its `changes`, and the tree's truncations, make of a row's value.
    pub fn apply(
        &self,
        tree: TreeId,
        key: &Vec<u8>,
        mut value: Option<Vec<u8>>,
        mut changes: &[RowChange],
    ) -> Result<Option<Vec<u8>>, PageFailure> {
        let truncations = self.trees.get(&tree).map(|tree| &tree.truncations[..]);
        let mut newest_first = truncations.unwrap_or_default().iter().rev();
        if let Some((_, turn)) = newest_first.find(|(range, _)| range.contains(key)) {
            value = None;
            changes = &changes[changes.partition_point(|change| change.value_offset < *turn)..];
        }
        // The checkpoint can already hold later changes, which the earlier patches do not fit.
        let last_whole = changes
            .iter()
            .rposition(|change| change.kind != ChangeKind::Patch);
        for change in &changes[last_whole.unwrap_or(0)..] {
            let bytes = lock(&self.values).read(StoredAt {
                offset: change.value_offset,
                len: change.value_len,
            })?;
            match (change.kind, &mut value) {
                (ChangeKind::Put, _) => value = Some(bytes.into()),
                (ChangeKind::Remove, _) => value = None,
                (ChangeKind::Patch, Some(value)) => patch(value, &bytes)?,
                (ChangeKind::Patch, None) => {
                    return Err(Flaw("a row that it changes is missing").into());
                }
            }
        }
        Ok(value)
    }
}

impl RowChange {
    fn key<'a>(&self, keys: &'a [u8]) -> &'a [u8] {
        &keys[self.key_start..][..self.key_len as usize]
    }
}

/// A patch is a count, that many edits, and then the new bytes of each.
pub fn patch(value: &mut Vec<u8>, patch: &[u8]) -> Result<(), Flaw> {
    const EDIT_BYTES: u64 = 24;
    let mut contents = Unpacker::new(patch);
    let count = contents.fixed(8)?;
    let mut edits = Unpacker::new(contents.take(count.saturating_mul(EDIT_BYTES))?);
    for _ in 0..count {
        let content = contents.take(edits.fixed(8)?)?;
        let (start, replaced) = (edits.fixed(8)?, edits.fixed(8)?);
        if start > value.len() as u64 || value.len() + content.len() > MAX_PAGE_BYTES {
            return Err(Flaw("a patch does not fit its row"));
        }
        let end = start.saturating_add(replaced).min(value.len() as u64);
        value.splice(start as usize..end as usize, content.iter().copied());
    }
    Ok(())
}
