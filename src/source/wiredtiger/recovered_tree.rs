//! A tree with all that its recovery needs: the history that undoes what came too late for the
//! checkpoint, and the journal's changes since.

use std::borrow::Cow;
use std::sync::Arc;

use super::block::BlockFile;
use super::cell::{PageCell, Pairs};
use super::changes::{Changes, TreeId};
use super::flaw::PageFailure;
use super::history::History;
use super::tree::StoredTree;
use crate::error::Result;
use crate::source::damage::salvage::Losses;

pub struct RecoveredTree {
    pub id: TreeId,
    pub tree: StoredTree,
    /// Whether a leaf's values can be far larger than the leaf, by repeating one another.
    pub has_dictionary: bool,
    pub history: Arc<History>,
    pub journal: Arc<Changes>,
}

impl RecoveredTree {
    /// The value that a leaf's row has at the checkpoint, if it exists then.
    #[inline]
    pub fn value<'a>(
        &self,
        pairs: &'a Pairs,
        cell: &PageCell,
        blocks: &BlockFile,
        losses: Option<&Losses>,
    ) -> Result<Option<Cow<'a, [u8]>>, PageFailure> {
        let holds = |commit| self.tree.horizon.holds(commit, pairs.page.generation);
        if !holds(cell.lifetime.start) {
            let newest = pairs.value(cell, blocks)?.into_owned();
            let restored = self.history.restore(self.id, &pairs.key, newest, losses)?;
            return Ok(restored.map(Cow::Owned));
        }
        if cell.lifetime.stop.is_some_and(holds) {
            return Ok(None);
        }
        pairs.value(cell, blocks).map(Some)
    }
}
