//! Keeps the committed writes of all oplogs, each under its collection and `_id`.
//!
//! The log only grows, so a later write always has a higher offset in it.

use bytes::Bytes;

use super::index::{Effect, IdHasher, Record, WriteIndex};
use crate::document::Value;
use crate::error::Result;
use crate::source::resources::Resources;
use crate::source::storage::store::{Store, StoredAt, array};

pub struct WriteLog {
    pub keys: IdHasher,
    /// Documents, each after the offset of the entry that it comes from.
    documents: Store,
    /// Those that have not been taken as an index.
    records: Store,
    scratch: Vec<u8>,
    /// By part: whether it has any write.
    written: Vec<bool>,
}

impl WriteLog {
    pub fn new(resources: &Resources) -> Self {
        let documents = Store::new(resources);
        let records = Store::new(resources);
        Self {
            keys: IdHasher::new(),
            documents,
            records,
            scratch: Vec::new(),
            written: Vec::new(),
        }
    }

    pub fn keep(&mut self, offset: u64, document: &[u8]) -> Result<StoredAt> {
        self.documents.append(&[&offset.to_le_bytes(), document])
    }

    pub fn read(&self, stored: StoredAt) -> Result<(u64, Bytes)> {
        let bytes = self.documents.read(stored)?;
        Ok((u64::from_le_bytes(array(&bytes, 0)), bytes.slice(8..)))
    }

    pub fn write(
        &mut self,
        part: usize,
        id: Value,
        effect: Effect,
        offset: u64,
        body: Value,
    ) -> Result<()> {
        self.written.resize(self.written.len().max(part + 1), false);
        self.written[part] = true;
        let key = self.keys.of(part, id, &mut self.scratch)?;
        let stored = self.keep(offset, body.bytes())?;
        Record {
            key,
            stored,
            part,
            effect,
        }
        .append_to(&mut self.records)
    }

    pub fn has_writes(&self, part: usize) -> bool {
        self.written.get(part) == Some(&true)
    }

    /// An index of the writes since the last one was taken.
    pub fn take_index(&mut self, resources: &Resources) -> Result<WriteIndex> {
        WriteIndex::new(std::mem::replace(&mut self.records, Store::new(resources)))
    }
}
