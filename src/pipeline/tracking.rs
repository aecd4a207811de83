//! The ledgers that a tracked run keeps in pass 1, so that it needs no pass of its own.

use std::sync::Arc;

use super::contents::DocumentFeed;
use super::since::Tracking;
use crate::changes::{EncodedBlock, KeyFields, Ledger, LedgerFile, StoredState};
use crate::error::Result;
use crate::source::{Chunk, Resources};
use crate::transform::Transformed;

/// The ledgers of pass 1.
pub struct Tracker {
    pub(super) tracking: Arc<Tracking>,
    pub(super) file: LedgerFile,
    /// One for each collection.
    pub(super) ledgers: Vec<Ledger>,
}

/// Takes the entries of one collection's chunks in pass 1.
pub(super) struct EntryFeed<'a> {
    pub key: KeyFields,
    /// Only where fields are dropped, as the profile's documents still have their names.
    pub feed: Option<DocumentFeed<'a>>,
}

impl EntryFeed<'_> {
    /// `profiled` is what the profile has seen of the chunk, and proved to be BSON.
    pub fn entries(&self, chunk: Chunk, profiled: &Transformed) -> Result<EncodedBlock> {
        Ok(match &self.feed {
            Some(feed) => self.key.entries(&feed.documents(chunk)?)?,
            None => self.key.entries(profiled)?,
        })
    }
}

impl Tracker {
    pub fn new(tracking: Arc<Tracking>, collections: usize, resources: &Resources) -> Result<Self> {
        Ok(Self {
            tracking,
            file: LedgerFile::temporary(&resources.temp_dir)?,
            ledgers: vec![Ledger::default(); collections],
        })
    }

    /// Adds the entries of a collection's next chunk, whose first document has this ordinal.
    pub(super) fn add(
        &mut self,
        collection: usize,
        block: &EncodedBlock,
        first: u64,
    ) -> Result<()> {
        self.file
            .append(&mut self.ledgers[collection], block, first)
    }

    pub(super) fn earlier(&self) -> Option<&StoredState> {
        self.tracking.earlier.as_ref().map(|(_, stored)| stored)
    }
}
