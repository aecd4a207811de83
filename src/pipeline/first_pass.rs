//! Pass 1: each chunk is transformed and profiled by one worker, and the results merge in order.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::analysis::{Analysis, ProfileOptions, listed_paths, with_collection_name};
use super::contents::Contents;
use super::control::{Control, Phase};
use super::masked_chunks::MaskedChunk;
use super::schema_memory::SchemaMemory;
use super::tracking::EntryFeed;
use crate::changes::{EncodedBlock, KeyFields};
use crate::document::{Malformed, Value, documents, valid_documents};
use crate::error::Result;
use crate::mapping::{Mapping, MappingNode};
use crate::profile::{
    ChunkKeys, CollectionProfile, FingerprintStore, KeyCheck, KeyRun, KeyScope, Object, Profiler,
};
use crate::source::{Chunk, Collection, Resources, SpareSpool};
use crate::transform::{CopyPaths, ForPass};

/// What a pass over the input is for.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// The schema must come from the documents that are kept, so the others are found first.
    FindDuplicates,
    Profile(ProfileOptions),
}

/// What one pass saw of a collection, before its keys are compared.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Observed {
    pub profile: CollectionProfile,
    pub keys: KeyCheck,
    /// The values of each of the collection's unique fields.
    pub unique_values: Vec<KeyCheck>,
    pub contents: Contents,
}

/// What a worker saw in one chunk.
struct ObservedChunk {
    collection: usize,
    /// `None` while duplicates are being found.
    root: Option<Object>,
    keys: ChunkKeys,
    /// For each unique field, its values and their number.
    unique_values: Vec<(ChunkKeys, u64)>,
    kept: u64,
    removed: Vec<u64>,
    bytes: u64,
    /// Only in a tracked run.
    entries: Option<EncodedBlock>,
    /// With the chunk's index.
    masked: Option<(usize, MaskedChunk)>,
}

impl Analysis {
    /// One pass over the input, or over the `first` documents of each collection. The keys that
    /// it has seen are in the store.
    pub(super) fn observe(
        &mut self,
        goal: Goal,
        first: Option<u64>,
        resources: &Resources,
        control: &Control,
    ) -> Result<(Vec<Observed>, FingerprintStore)> {
        let mut schema_memory = SchemaMemory::new(self.collections.len(), resources.memory)?;
        let mut store = Self::key_store(resources);
        control.start(Phase::Reading, self.input.bytes())?;
        let legacy_uuid = self.options.legacy_uuid;
        let no_mapping = Mapping::default();
        let mapping = self.mapping.as_ref().unwrap_or(&no_mapping);
        let mut key_paths = Vec::new();
        let mut all_choices = Vec::new();
        let mut entry_feeds = Vec::new();
        let mut found = Vec::new();
        let unique_fields = self.unique_fields();
        let listed = listed_paths(Some(mapping), &self.collections);
        let heeds_drops = matches!(goal, Goal::Profile(look) if !look.dropped_fields);
        for (number, collection) in self.collections.iter().enumerate() {
            let (database, name) = (collection.database.as_deref(), &collection.name);
            let choices = heeds_drops.then(|| mapping.choices(database, name));
            let dropped = choices.as_ref().map_or(Vec::new(), |it| it.dropped());
            let masks = self.masks.of(number, ForPass::Profile);
            key_paths.push(mapping.key_paths(database, name));
            let feed_for_shredding = || self.contents[number].feed(&dropped, masks, ForPass::Shred);
            entry_feeds.push(self.tracker.is_some().then(|| EntryFeed {
                key: KeyFields::new(&key_paths[number], collection.union.is_some()),
                feed: (!dropped.is_empty()).then(feed_for_shredding),
            }));
            all_choices.push((choices, dropped));
            found.push(Observed::new(unique_fields[number].len()));
        }

        self.masked_chunks.clear();
        let spool = SpareSpool::new(&resources.temp_dir);

        let work = |chunk: Chunk, named: &Collection| {
            let collection = self.collection_of[chunk.collection];
            let Goal::Profile(look) = goal else {
                return stored_ids(collection, named, chunk.bytes);
            };
            let (choices, dropped) = &all_choices[collection];
            // The chunk has its own record of copies, as it may yet prove to be a wrong guess.
            let copies = CopyPaths::default();
            let masks = self.masks.of(collection, ForPass::Profile);
            let masks = masks.map(|masks| masks.noting(&copies));
            let mut feed = self.contents[collection].feed(dropped, masks, ForPass::Profile);
            if let Some(choices) = choices {
                feed.check_texts(choices);
            }
            let kept = feed
                .documents(chunk)
                .map_err(|error| with_collection_name(named, error))?;
            let scope = key_scope(named, kept.documents().map(|(_, document)| document))?;
            let mut keys = KeyRun::new(&key_paths[collection], legacy_uuid).within(scope);
            let mut root = Profiler::new(legacy_uuid, look.samples)
                .run(kept.bytes(), &mut keys, &listed[collection])
                .map_err(|error| with_collection_name(named, error))?;
            scope.apply_to_samples(&mut root);
            let mut unique_values = Vec::new();
            for path in &unique_fields[collection] {
                let documents = kept.documents().map(|(_, document)| document);
                unique_values.push(ChunkKeys::at_path(documents, path, scope, legacy_uuid)?);
            }
            let entry_feed = entry_feeds[collection].as_ref();
            let mut masked = None;
            if masks.is_some() && dropped.is_empty() && first.is_none() {
                masked = MaskedChunk::keep(&kept, &copies, &spool);
            }
            Ok(ObservedChunk {
                collection,
                masked: masked.map(|masked| (chunk.index, masked)),
                entries: entry_feed.map(|it| it.entries(chunk, &kept)).transpose()?,
                unique_values,
                kept: root.instances,
                root: Some(root),
                keys: keys.finish(),
                removed: kept.removed,
                bytes: chunk.bytes.len() as u64,
            })
        };
        let mut gather = |mut chunk: ObservedChunk| {
            let collection = chunk.collection;
            if let Some((index, masked)) = chunk.masked.take() {
                self.masked_chunks.insert((collection, index), masked);
            }
            if let (Some(tracker), Some(entries)) = (&mut self.tracker, &chunk.entries) {
                tracker.add(collection, entries, found[collection].contents.documents)?;
            }
            let paths = found[collection].add(chunk, &listed[collection], &mut store)?;
            schema_memory.set_paths(collection, paths)
        };
        match first {
            None => self
                .input
                .scan(work, |chunk| gather(chunk).map(ControlFlow::Continue))?,
            Some(wanted) => {
                let names = self.input.collections().to_vec();
                self.input.scan_head(wanted, |chunk| {
                    gather(work(chunk, &names[chunk.collection])?)
                })?;
            }
        }
        self.schema_memory = Some(schema_memory);
        Ok((found, store))
    }
}

impl Observed {
    pub fn new(unique_fields: usize) -> Self {
        Self {
            unique_values: (0..unique_fields).map(|_| KeyCheck::default()).collect(),
            ..Self::default()
        }
    }

    pub fn checks(&mut self) -> impl Iterator<Item = &mut KeyCheck> {
        [&mut self.keys].into_iter().chain(&mut self.unique_values)
    }

    /// Gives the number of its paths so far.
    fn add(
        &mut self,
        chunk: ObservedChunk,
        listed: &MappingNode,
        store: &mut FingerprintStore,
    ) -> Result<usize> {
        let documents = chunk.kept + chunk.removed.len() as u64;
        self.contents
            .add_chunk(documents, chunk.bytes, &chunk.removed);
        self.keys.add(chunk.keys, chunk.kept, store)?;
        for (check, (values, count)) in self.unique_values.iter_mut().zip(chunk.unique_values) {
            check.add(values, count, store)?;
        }
        match chunk.root {
            Some(root) => self.profile.merge(root, listed),
            None => Ok(0),
        }
    }
}

fn key_scope<'d>(
    collection: &Collection,
    documents: impl Iterator<Item = Result<Value<'d>, Malformed>>,
) -> Result<KeyScope, Malformed> {
    match collection.union {
        Some(_) => KeyScope::of_chunk(documents),
        None => Ok(KeyScope::default()),
    }
}

/// Looks at nothing but each `_id`. As the first pass, it must still prove that all is BSON.
fn stored_ids(collection: usize, named: &Collection, bytes: &[u8]) -> Result<ObservedChunk> {
    let mut keys = KeyRun::of_stored_ids().within(key_scope(named, documents(bytes))?);
    let mut kept = 0;
    for document in valid_documents(bytes) {
        keys.add(document?)?;
        kept += 1;
    }
    Ok(ObservedChunk {
        collection,
        root: None,
        entries: None,
        masked: None,
        keys: keys.finish(),
        unique_values: Vec::new(),
        kept,
        removed: Vec::new(),
        bytes: bytes.len() as u64,
    })
}
