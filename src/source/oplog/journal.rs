//! Keeps the committed writes of all oplogs, each under its collection and `_id`.

use bytes::Bytes;

use super::index::{Effect, Index, Keys, Record};
use super::store::{Place, Store, array};
use crate::document::Value;
use crate::error::Result;
use crate::source::Resources;

pub struct Journal {
    pub keys: Keys,
    /// Documents, each after the offset of the entry that it comes from.
    documents: Store,
    /// Those that have not been taken as an index.
    records: Store,
    scratch: Vec<u8>,
    /// By part: whether it has any write.
    written: Vec<bool>,
}

impl Journal {
    pub fn new(resources: &Resources) -> Self {
        let (documents, records) = (Store::new(resources), Store::new(resources));
        Self {
            keys: Keys::new(),
            documents,
            records,
            scratch: Vec::new(),
            written: Vec::new(),
        }
    }

    pub fn keep(&mut self, offset: u64, document: &[u8]) -> Result<Place> {
        self.documents.append(&[&offset.to_le_bytes(), document])
    }

    pub fn read(&self, place: Place) -> Result<(u64, Bytes)> {
        let bytes = self.documents.read(place)?;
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
        let place = self.keep(offset, body.bytes())?;
        Record {
            key,
            place,
            part,
            effect,
        }
        .append_to(&mut self.records)
    }

    pub fn has_writes(&self, part: usize) -> bool {
        self.written.get(part) == Some(&true)
    }

    /// An index of the writes since the last one was taken.
    pub fn take_index(&mut self, resources: &Resources) -> Result<Index> {
        Index::new(std::mem::replace(&mut self.records, Store::new(resources)))
    }
}
