//! Reads the rows of a tree in the order of their keys, with the journal's changes merged in.

use std::borrow::Cow;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::block::{Address, Block, BlockFile, PageKind};
use super::cell::{CellKind, Pairs};
use super::changes::{KeyRange, RowChange};
use super::flaw::{Flaw, PageFailure};
use super::recovered_tree::RecoveredTree;
use super::tree::{Branch, Leaves, tolerate_page};
use crate::error::Result;
use crate::source::damage::salvage::Losses;

pub const ALL_KEYS: KeyRange = (Bound::Unbounded, Bound::Unbounded);

pub struct TreeRow {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// What a scan meets next.
pub enum ScanStep {
    Row(TreeRow),
    /// A leaf that holds its values itself and has no changes, so that any thread can read it.
    Leaf(Block),
}

/// A leaf whose rows are given one by one.
struct OpenLeaf {
    address: Address,
    pairs: Pairs,
}

pub struct TreeScan<'a> {
    tree: &'a RecoveredTree,
    range: KeyRange,
    losses: Option<&'a Losses>,
    leaves: Leaves<'a>,
    next_leaf: Option<Branch>,
    open: Option<OpenLeaf>,
    /// The checkpoint's next row, which waits for the journal's rows with lower keys.
    waiting: Option<TreeRow>,
    changes: &'a [RowChange],
}

impl<'a> TreeScan<'a> {
    pub fn new(
        tree: &'a RecoveredTree,
        range: KeyRange,
        losses: Option<&'a Losses>,
    ) -> Result<Self> {
        let from = match &range.0 {
            Bound::Included(key) | Bound::Excluded(key) => &key[..],
            Bound::Unbounded => &[],
        };
        let mut leaves = Leaves::new(&tree.tree, from, losses)?;
        Ok(Self {
            changes: tree.journal.starting_at(tree.id, from),
            next_leaf: leaves.next()?,
            open: None,
            waiting: None,
            tree,
            range,
            losses,
            leaves,
        })
    }

    pub fn blocks(&self) -> Arc<BlockFile> {
        self.leaves.blocks.clone()
    }

    pub fn next_row(&mut self) -> Result<Option<TreeRow>> {
        while let Some(step) = self.next()? {
            match step {
                ScanStep::Row(row) => return Ok(Some(row)),
                ScanStep::Leaf(block) => self.open(&block)?,
            }
        }
        Ok(None)
    }

    pub fn next(&mut self) -> Result<Option<ScanStep>> {
        let journal = &*self.tree.journal;
        loop {
            self.read_waiting()?;
            let changed_key = self.changes.first().map(|change| journal.key(change));
            let stored_key = match (&self.waiting, &self.next_leaf) {
                (Some(row), _) => Some(&row.key[..]),
                (None, leaf) => leaf.as_ref().map(|leaf| &leaf.lowest_key[..]),
            };
            let (key, stored) = match changed_key {
                Some(key) if stored_key.is_none_or(|stored| key < stored) => (key.to_vec(), None),
                _ => match (self.waiting.take(), self.next_leaf.is_some()) {
                    (Some(row), _) => (row.key, Some(row.value)),
                    (None, false) => return Ok(None),
                    (None, true) => match self.enter_leaf()? {
                        Some(block) => return Ok(Some(ScanStep::Leaf(block))),
                        None => continue,
                    },
                },
            };
            let is_past = match &self.range.1 {
                Bound::Included(last) => key > *last,
                Bound::Excluded(limit) => key >= *limit,
                Bound::Unbounded => false,
            };
            if is_past {
                return Ok(None);
            }
            let changes = journal.take(&mut self.changes, &key);
            if !self.range.contains(&key) {
                continue;
            }
            match journal.apply(self.tree.id, &key, stored, changes) {
                Ok(Some(value)) => return Ok(Some(ScanStep::Row(TreeRow { key, value }))),
                Ok(None) => {}
                Err(PageFailure::Fatal(error)) => return Err(error),
                Err(PageFailure::Flaw(Flaw(cause))) => {
                    let what = format!("the journal cannot be applied to it: {cause}");
                    self.tree.tree.file.tolerate(0, &[], &what, self.losses)?;
                }
            }
        }
    }

    /// Opens the next leaf, or gives it if it can be read apart.
    fn enter_leaf(&mut self) -> Result<Option<Block>> {
        let Some(leaf) = std::mem::replace(&mut self.next_leaf, self.leaves.next()?) else {
            return Ok(None);
        };
        let RecoveredTree { id, journal, .. } = self.tree;
        let is_changed = self.changes.first().is_some_and(|change| {
            let following = self.next_leaf.as_ref();
            following.is_none_or(|following| journal.key(change) < &following.lowest_key[..])
        });
        let stands_alone = leaf.kind == CellKind::PlainLeaf
            && self.range == ALL_KEYS
            && !(is_changed || journal.has_truncations(*id) || self.tree.has_dictionary);
        match self.leaves.blocks.read(leaf.address) {
            Ok(block) if stands_alone => return Ok(Some(block)),
            Ok(block) => self.open(&block)?,
            Err(failure) => self.tolerate(leaf.address, failure)?,
        }
        Ok(None)
    }

    fn open(&mut self, block: &Block) -> Result<()> {
        match block.unpack(PageKind::Leaf, Vec::new()) {
            Ok(page) => {
                self.open = Some(OpenLeaf {
                    address: block.address,
                    pairs: Pairs::new(page),
                });
                Ok(())
            }
            Err(flaw) => self.tolerate(block.address, flaw.into()),
        }
    }

    /// Has a row wait, if the open leaf has any left.
    fn read_waiting(&mut self) -> Result<()> {
        if self.waiting.is_some() {
            return Ok(());
        }
        let Some(OpenLeaf { address, pairs }) = &mut self.open else {
            return Ok(());
        };
        let (address, blocks) = (*address, &self.leaves.blocks);
        let mut read = || -> Result<_, PageFailure> {
            while let Some(cell) = pairs.next(blocks)? {
                let value = self.tree.value(pairs, &cell, blocks, self.losses)?;
                if let Some(value) = value.map(Cow::into_owned) {
                    let key = pairs.key.clone();
                    return Ok(Some(TreeRow { key, value }));
                }
            }
            Ok(None)
        };
        match read() {
            Ok(row) => self.waiting = row,
            Err(failure) => self.tolerate(address, failure)?,
        }
        if self.waiting.is_none() {
            self.open = None;
        }
        Ok(())
    }

    fn tolerate(&self, address: Address, failure: PageFailure) -> Result<()> {
        tolerate_page(&self.leaves.blocks, address, failure, self.losses)
    }
}
