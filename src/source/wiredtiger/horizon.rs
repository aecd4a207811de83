//! Which of the writes on a page belong to the checkpoint.
//!
//! A page keeps deleted values, and can hold writes that came after the checkpoint's moment or had
//! not committed then. A server undoes those when it starts.

use std::sync::Arc;

/// What a page records of one write. The default is a write that is long past.
#[derive(Debug, Clone, Copy, Default)]
pub struct Commit {
    pub transaction: u64,
    /// The oplog timestamp at which it became durable, or 0.
    pub time: u64,
    pub is_prepared: bool,
}

/// The writes that made a value and that deleted it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lifetime {
    pub start: Commit,
    pub stop: Option<Commit>,
}

/// The transactions that had not committed when the checkpoint began.
#[derive(Clone)]
pub struct Unfinished {
    /// This one and all higher ones.
    pub from: u64,
    /// Lower ones, in order.
    pub running: Arc<[u64]>,
    /// Numbers restart with the server, so they count only on pages of a later generation.
    pub after_generation: u64,
}

/// The checkpoint's edge. The default holds every write that has committed.
#[derive(Clone, Default)]
pub struct Horizon {
    /// Only a member of a replica set has one.
    pub time: Option<u64>,
    pub unfinished: Option<Unfinished>,
}

impl Horizon {
    /// Whether a write on a page of this generation is part of the checkpoint.
    #[inline]
    pub fn holds(&self, commit: Commit, generation: u64) -> bool {
        if commit.is_prepared || self.time.is_some_and(|time| commit.time > time) {
            return false;
        }
        match &self.unfinished {
            Some(unfinished) if generation > unfinished.after_generation => {
                commit.transaction < unfinished.from
                    && unfinished
                        .running
                        .binary_search(&commit.transaction)
                        .is_err()
            }
            _ => true,
        }
    }
}
