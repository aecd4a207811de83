//! The evictions from capped collections, which servers before 5.0 leave out of their oplog.
//!
//! Such a server evicts again as it replays an insert: the oldest documents go until the collection
//! is within its limits. It never deletes from one otherwise, nor changes a document's size.

use std::collections::{HashMap, VecDeque};
use std::ops::Bound;

use bson::{RawArrayBuf, RawBson, RawDocument, RawDocumentBuf, rawdoc};
use serde_json::Value as Json;

use super::collections::{CatalogEntry, for_each_document};
use super::engine::Engine;
use super::recovered_tree::RecoveredTree;
use super::scan::TreeScan;
use crate::document::{Value, tag};
use crate::error::Result;
use crate::source::metadata::Metadata;

/// How many of a checkpoint's oldest documents are read at a time.
const BATCH: usize = 1000;

/// A document's `_id` and size.
type Held = (Option<RawBson>, u64);

pub struct Evictions<'a> {
    engine: &'a Engine<'a>,
    /// By UUID in hex.
    collections: HashMap<String, CappedCollection>,
}

struct CappedCollection {
    /// The bytes and the documents that can still be added. Either is negative past its limit.
    room: (i64, i64),
    /// Its checkpoint, and where the documents start that have not been read from it.
    stored: Option<(RecoveredTree, Bound<Vec<u8>>)>,
    /// Whether `room` counts the checkpoint's documents, which takes a scan.
    is_measured: bool,
    oldest: VecDeque<Held>,
    inserted: VecDeque<Held>,
}

impl<'a> Evictions<'a> {
    pub fn new(engine: &'a Engine<'a>, catalog: &[CatalogEntry]) -> Self {
        let mut collections = HashMap::new();
        for CatalogEntry { part, file } in catalog {
            let Metadata(metadata) = &part.metadata;
            if let Some(mut capped) = CappedCollection::new(&metadata["options"])
                && let Some(uuid) = metadata["uuid"].as_str()
                // A collection that cannot be read fails later, unless it is left out.
                && let Ok(Some(tree)) = engine.tree(file)
            {
                capped.stored = Some((tree, Bound::Unbounded));
                collections.insert(uuid.into(), capped);
            }
        }
        Self {
            engine,
            collections,
        }
    }

    /// If the entry evicts documents, a batch that has it and their deletes, to stand in its place.
    pub fn add_to(&mut self, entry: Value) -> Result<Option<RawDocumentBuf>> {
        let uuid = entry.uuid_field("ui").map(const_hex::encode);
        let (Some(uuid), Some(body)) = (uuid, entry.field("o", tag::DOCUMENT)) else {
            return Ok(None);
        };
        if entry.text_field("op") == Some("c") && body.text_field("create").is_some() {
            let Metadata(options) = Metadata::of(body).unwrap_or_default();
            self.collections
                .extend(CappedCollection::new(&options).map(|capped| (uuid, capped)));
            return Ok(None);
        }
        let (Some("i"), Some(capped)) = (entry.text_field("op"), self.collections.get_mut(&uuid))
        else {
            return Ok(None);
        };
        let evicted = capped.insert(body, self.engine)?;
        Ok(batch(entry, evicted))
    }
}

impl CappedCollection {
    fn new(options: &Json) -> Option<Self> {
        let limit = |key| {
            options[key]
                .as_f64()
                .filter(|limit| *limit > 0.0)
                .map_or(i64::MAX, |limit| limit as i64)
        };
        (options["capped"] == true).then(|| Self {
            room: (limit("size"), limit("max")),
            stored: None,
            is_measured: false,
            oldest: VecDeque::new(),
            inserted: VecDeque::new(),
        })
    }

    /// Gives the `_id`s of the documents that make way.
    fn insert(&mut self, document: Value, engine: &Engine) -> Result<Vec<RawBson>> {
        let mut count = |document: Value| {
            self.room = (self.room.0 - document.size() as i64, self.room.1 - 1);
        };
        if let Some((tree, _)) = self.stored.as_ref().filter(|_| !self.is_measured) {
            for_each_document(engine, tree, &mut count)?;
            self.is_measured = true;
        }
        count(document);
        let mut evicted = Vec::new();
        while (self.room.0 < 0 || self.room.1 < 0)
            && let Some((id, size)) = self.take_oldest(engine)?
        {
            self.room = (self.room.0 + size as i64, self.room.1 + 1);
            evicted.extend(id);
        }
        self.inserted.push_back(held(document.bytes()));
        Ok(evicted)
    }

    fn take_oldest(&mut self, engine: &Engine) -> Result<Option<Held>> {
        if self.oldest.is_empty()
            && let Some((tree, start)) = &mut self.stored
        {
            let mut scan = TreeScan::new(tree, (start.clone(), Bound::Unbounded), engine.losses)?;
            while self.oldest.len() < BATCH
                && let Some(row) = scan.next_row()?
            {
                self.oldest.push_back(held(&row.value));
                *start = Bound::Excluded(row.key);
            }
            if self.oldest.is_empty() {
                self.stored = None;
            }
        }
        Ok(self
            .oldest
            .pop_front()
            .or_else(|| self.inserted.pop_front()))
    }
}

fn held(document: &[u8]) -> Held {
    let id = RawDocument::from_bytes(document).and_then(|document| document.get("_id"));
    (id.ok().flatten().map(RawBson::from), document.len() as u64)
}

fn batch(insert: Value, evicted: Vec<RawBson>) -> Option<RawDocumentBuf> {
    if evicted.is_empty() {
        return None;
    }
    let insert = RawDocument::from_bytes(insert.bytes()).ok()?;
    let field = |key| insert.get(key).ok().flatten().map(RawBson::from);
    let mut writes = RawArrayBuf::new();
    writes.push(insert);
    for id in evicted {
        writes.push(rawdoc! {"op": "d", "ns": field("ns")?, "ui": field("ui")?, "o": {"_id": id}});
    }
    Some(rawdoc! {"ts": field("ts")?, "op": "c", "ns": "admin.$cmd", "o": {"applyOps": writes}})
}
