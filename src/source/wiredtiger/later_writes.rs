//! Sorts the journal's writes: those to the metadata apply at once, and those to collections are
//! kept if their checkpoint lacks them.

use std::collections::HashMap;

use super::changes::{ChangeKind, Changes, TreeId};
use super::checkpoint::Checkpoint;
use super::flaw::{Flaw, PageFailure};
use super::journal::{JournalPosition, JournalWrite};
use crate::source::resources::Resources;

const METADATA_TREE: TreeId = TreeId(0);

pub struct LaterWrites<'a> {
    checkpoint: &'a mut Checkpoint,
    /// A backup names its checkpoints itself, and later ones may not have been copied.
    is_backup: bool,
    /// By tree, where the writes start that its checkpoint lacks. An index has no entry.
    starts: HashMap<TreeId, JournalPosition>,
    changes: Changes,
    /// Of the rows that were written.
    pub count: u64,
}

impl<'a> LaterWrites<'a> {
    pub fn new(checkpoint: &'a mut Checkpoint, is_backup: bool, resources: &Resources) -> Self {
        let mut starts = HashMap::new();
        for file in checkpoint.files.values() {
            starts.insert(file.id, file.position.unwrap_or_default());
        }
        Self {
            checkpoint,
            is_backup,
            starts,
            changes: Changes::new(resources),
            count: 0,
        }
    }

    pub fn add(
        &mut self,
        at: JournalPosition,
        tree: TreeId,
        write: JournalWrite,
    ) -> Result<(), PageFailure> {
        if tree == METADATA_TREE {
            return Ok(self.change_metadata(write)?);
        }
        if self.starts.get(&tree).is_none_or(|start| at < *start) {
            return Ok(());
        }
        match write {
            JournalWrite::Row { key, kind, value } => {
                self.count += 1;
                self.changes.add(tree, key, kind, value)?;
            }
            JournalWrite::Truncate(range) => self.changes.truncate(tree, range)?,
        }
        Ok(())
    }

    pub fn into_changes(mut self) -> Changes {
        self.changes.sort();
        self.changes
    }

    fn change_metadata(&mut self, write: JournalWrite) -> Result<(), Flaw> {
        let (key, value) = match write {
            _ if self.is_backup => return Ok(()),
            JournalWrite::Row {
                key,
                kind: ChangeKind::Put,
                value,
            } => (key, Some(value)),
            JournalWrite::Row {
                key,
                kind: ChangeKind::Remove,
                ..
            } => (key, None),
            _ => return Err(Flaw("it patches or truncates the metadata")),
        };
        if let Some(file) = self.checkpoint.set(key, value) {
            // A file that was made since the checkpoint has all its writes in the journal.
            self.starts.entry(file.id).or_default();
        }
        Ok(())
    }
}
