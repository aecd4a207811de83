//! The mappings that undo and redo lead to.

use crate::mapping::Mapping;

const UNDO_STEPS: usize = 200;

#[derive(Default)]
pub struct EditHistory {
    pub undo: Vec<Mapping>,
    pub redo: Vec<Mapping>,
    /// The last of `undo` is from before an edit that may yet be revised.
    is_open: bool,
}

impl EditHistory {
    /// From here on, the last edit is not revised.
    pub fn close(&mut self) {
        self.is_open = false;
    }

    /// The mapping from before the edit that may be revised.
    pub fn origin(&self) -> Option<&Mapping> {
        self.undo.last().filter(|_| self.is_open)
    }

    /// Records an edit, in place of the one that it revises.
    pub fn record(&mut self, before: Mapping, after: &Mapping) {
        if self.is_open {
            self.undo.pop();
        }
        self.is_open = before != *after;
        if self.is_open {
            self.undo.push(before);
            self.undo
                .drain(..self.undo.len().saturating_sub(UNDO_STEPS));
            self.redo.clear();
        }
    }
}
