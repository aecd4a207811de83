//! The history store, which has the older values of rows whose newest is past the checkpoint.
//!
//! It is read only once such a row is met. Of its versions, only those on the way back to the
//! checkpoint's are kept.

use std::sync::{Arc, Mutex};

use super::block::{BlockFile, PageKind};
use super::cell::Pairs;
use super::changes::{ChangeKind, Changes, TreeId};
use super::flaw::{Flaw, PageFailure};
use super::horizon::{Commit, Horizon};
use super::packed::Unpacker;
use super::tree::{Leaves, StoredTree, tolerate_page};
use crate::error::Result;
use crate::locks::lock;
use crate::source::damage::salvage::Losses;
use crate::source::resources::Resources;

pub struct History {
    /// Servers before 4.4 have none, and need none.
    tree: Option<StoredTree>,
    resources: Resources,
    loaded: Mutex<Option<Arc<Changes>>>,
}

impl History {
    pub fn new(tree: Option<StoredTree>, resources: &Resources) -> Self {
        Self {
            tree,
            resources: resources.clone(),
            loaded: Mutex::new(None),
        }
    }

    /// The value that a row had at the checkpoint, if it existed, given its `newest`.
    pub fn restore(
        &self,
        tree: TreeId,
        key: &Vec<u8>,
        newest: Vec<u8>,
        losses: Option<&Losses>,
    ) -> Result<Option<Vec<u8>>, PageFailure> {
        let all = self.load(losses)?;
        let own = all.take(&mut all.starting_at(tree, key), key);
        if own.is_empty() {
            return Ok(None);
        }
        all.apply(tree, key, Some(newest), own)
    }

    fn load(&self, losses: Option<&Losses>) -> Result<Arc<Changes>> {
        let mut loaded = lock(&self.loaded);
        if let Some(changes) = &*loaded {
            return Ok(changes.clone());
        }
        let mut versions = Versions {
            changes: Changes::new(&self.resources),
            row: (TreeId(0), Vec::new()),
            way_back: Vec::new(),
        };
        if let Some(tree) = &self.tree {
            let mut leaves = Leaves::new(tree, &[], losses)?;
            while let Some(leaf) = leaves.next()? {
                self.resources.check_cancel()?;
                let blocks = &leaves.blocks;
                let outcome = blocks.read(leaf.address).and_then(|block| {
                    let page = block.unpack(PageKind::Leaf, Vec::new())?;
                    versions.read_leaf(Pairs::new(page), blocks, &tree.horizon)
                });
                if let Err(failure) = outcome {
                    // A patch is of no use without the versions after it.
                    versions.way_back.clear();
                    tolerate_page(blocks, leaf.address, failure, losses)?;
                }
            }
        }
        versions.end_row()?;
        versions.changes.sort();
        Ok(loaded.insert(Arc::new(versions.changes)).clone())
    }
}

/// Reads the versions of each row, which come oldest first.
struct Versions {
    changes: Changes,
    row: (TreeId, Vec<u8>),
    /// The row's version at the checkpoint, and those after it up to a whole one. A patch is
    /// against the next newer version.
    way_back: Vec<(ChangeKind, Vec<u8>)>,
}

impl Versions {
    fn read_leaf(
        &mut self,
        mut pairs: Pairs,
        blocks: &BlockFile,
        horizon: &Horizon,
    ) -> Result<(), PageFailure> {
        while let Some(cell) = pairs.next(blocks)? {
            let mut key = Unpacker::new(&pairs.key);
            let (tree, row_key) = (TreeId(key.number()?), key.sized()?);
            if (tree, row_key) != (self.row.0, &self.row.1) {
                self.end_row()?;
                self.row = (tree, row_key.into());
            }
            let stored = pairs.value(&cell, blocks)?;
            let mut value = Unpacker::new(&stored);
            let (stop_time, start_time) = (value.number()?, value.number()?);
            let kind = match value.number()? {
                1 => ChangeKind::Patch,
                3 => ChangeKind::Put,
                _ => return Err(Flaw("it has a version of an unknown kind").into()),
            };
            let holds =
                |commit, time| horizon.holds(Commit { time, ..commit }, pairs.page.generation);
            let is_needed = if holds(cell.lifetime.start, start_time) {
                self.way_back.clear();
                !cell
                    .lifetime
                    .stop
                    .is_some_and(|stop| holds(stop, stop_time))
            } else {
                matches!(self.way_back.last(), Some((ChangeKind::Patch, _)))
            };
            if is_needed {
                self.way_back.push((kind, value.rest.into()));
            }
        }
        Ok(())
    }

    fn end_row(&mut self) -> Result<()> {
        let (tree, key) = &self.row;
        while let Some((kind, bytes)) = self.way_back.pop() {
            self.changes.add(*tree, key, kind, &bytes)?;
        }
        Ok(())
    }
}
