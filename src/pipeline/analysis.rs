//! Pass 1: an input, opened and profiled.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::control::{Control, Phase};
use super::options::InputOptions;
use crate::document::{Malformed, Value, documents};
use crate::error::{Error, Result};
use crate::mapping::{Duplicates, Mapping, SchemaOptions, qualified_name};
use crate::plan::{Pins, Profiled, Schema, infer};
use crate::profile::{KeyCheck, KeyRun, Object, PrintStore, Profile, Profiler, Repeats};
use crate::relate::KeySets;
use crate::source::{Chunk, Collection, Input, Resources};

/// The share of the memory that keys may take before they go to disk.
pub(super) const KEY_SHARE: usize = 6;

/// How closely to look at the documents.
#[derive(Debug, Clone, Copy, Default)]
pub struct Look {
    /// Keep a few values of each path.
    pub samples: bool,
    /// Profile only this many documents of each collection.
    pub first: Option<u64>,
}

/// An input with all that planning needs to know of it.
pub struct Analysis {
    pub input: Input,
    pub mapping: Option<Mapping>,
    /// The command line's choices, and then the mapping's.
    pub options: SchemaOptions,
    /// Sorted by database and name.
    pub collections: Vec<Profiled>,
    /// One for each of `collections`.
    pub(super) contents: Vec<Contents>,
    /// For each of the input's collections, its place in `collections`.
    pub(super) places: Vec<usize>,
    /// `None` where no references are looked for.
    pub(super) keys: Option<KeySets>,
}

/// Which documents a collection has, and where.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Contents {
    /// The ordinal of each chunk's first document.
    pub chunk_starts: Vec<u64>,
    pub documents: u64,
    pub bytes: u64,
    /// Left out under `--duplicates first`.
    pub duplicates: Repeats,
    pub duplicate_count: u64,
}

/// What one pass saw of a collection, before its keys are compared.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Observed {
    pub profile: Profile,
    pub keys: KeyCheck,
    pub contents: Contents,
}

impl Contents {
    /// The chunk's documents that are kept, with their ordinals.
    pub fn documents<'c>(
        &self,
        chunk: Chunk<'c>,
    ) -> impl Iterator<Item = (u64, Result<Value<'c>, Malformed>)> {
        let first = self
            .chunk_starts
            .get(chunk.index)
            .copied()
            .unwrap_or(self.documents);
        (first..)
            .zip(documents(chunk.bytes))
            .filter(|(ordinal, _)| !self.duplicates.has(*ordinal))
    }
}

impl Analysis {
    pub fn read(
        options: &InputOptions,
        look: Look,
        resources: &Resources,
        control: &Control,
    ) -> Result<Self> {
        let mut analysis = Self::open(options, resources)?;
        // The schema must come from the documents that are kept, so finding the others takes a pass of its own.
        for find_duplicates in analysis
            .drops_duplicates()
            .then_some(true)
            .into_iter()
            .chain([false])
        {
            let mut store = Self::key_store(resources);
            let found = analysis.observe(find_duplicates, look, &mut store, control)?;
            analysis.settle(found, find_duplicates, store, control)?;
        }
        // The keys of a sample would make orphans of nearly all references.
        analysis.keys.take_if(|_| look.first.is_some());
        Ok(analysis)
    }

    /// With empty profiles.
    pub(super) fn open(options: &InputOptions, resources: &Resources) -> Result<Self> {
        let mapping = options.mapping.as_deref().map(Mapping::read).transpose()?;
        let schema = options.schema.or(&mapping
            .as_ref()
            .map(|mapping| mapping.options.clone())
            .unwrap_or_default());
        let input = Input::open(&options.paths, &options.selection, resources)?;
        let mut order: Vec<_> = (0..input.collections().len()).collect();
        order.sort_by_key(|number| {
            (
                &input.collections()[*number].database,
                &input.collections()[*number].name,
            )
        });
        let mut places = vec![0; order.len()];
        order
            .iter()
            .enumerate()
            .for_each(|(place, number)| places[*number] = place);
        let unprofiled = |Collection { database, name, .. }: &Collection| Profiled {
            database: database.clone(),
            name: name.clone(),
            profile: Profile::default(),
        };
        let collections = order
            .iter()
            .map(|number| unprofiled(&input.collections()[*number]))
            .collect();
        let contents = order.iter().map(|_| Contents::default()).collect();
        Ok(Self {
            input,
            mapping,
            options: schema,
            collections,
            contents,
            places,
            keys: None,
        })
    }

    pub(super) fn drops_duplicates(&self) -> bool {
        self.options.duplicates == Some(Duplicates::First)
    }

    pub(super) fn key_store(resources: &Resources) -> PrintStore {
        PrintStore::new(resources.memory / KEY_SHARE, resources.temp_dir.clone())
    }

    pub fn schema(&self, pins: Pins) -> Result<Schema> {
        infer(
            &self.collections,
            self.mapping.as_ref(),
            &self.options,
            pins,
        )
    }

    /// One pass over the input.
    pub(super) fn observe(
        &mut self,
        find_duplicates: bool,
        look: Look,
        store: &mut PrintStore,
        control: &Control,
    ) -> Result<Vec<Observed>> {
        control.start(Phase::Reading, self.input.bytes())?;
        let (no_mapping, legacy_uuid) = (Mapping::default(), self.options.legacy_uuid);
        let mapping = self.mapping.as_ref().unwrap_or(&no_mapping);
        let key_paths: Vec<_> = self
            .collections
            .iter()
            .map(|found| mapping.key_paths(found.database.as_deref(), &found.name))
            .collect();
        let mut found: Vec<Observed> = self
            .collections
            .iter()
            .map(|_| Default::default())
            .collect();
        let (places, earlier) = (&self.places, &self.contents);

        let work = |chunk: Chunk, collection: &Collection| {
            let place = places[chunk.collection];
            let mut keys = if find_duplicates {
                KeyRun::of_stored_ids()
            } else {
                KeyRun::new(&key_paths[place], legacy_uuid)
            };
            let kept = earlier[place]
                .documents(chunk)
                .map(|(_, document)| document);
            let root = Profiler::new(legacy_uuid, look.samples)
                .run(kept, &mut keys)
                .map_err(|error| naming(collection, error))?;
            Ok((place, root, keys.finish(), chunk.bytes.len()))
        };
        let mut gather = |(place, root, keys, bytes): (usize, Object, _, usize)| {
            let Observed {
                profile,
                keys: check,
                contents,
            } = &mut found[place];
            contents.chunk_starts.push(contents.documents);
            contents.documents += root.instances;
            contents.bytes += bytes as u64;
            check.add(keys, root.instances, store)?;
            profile.merge(root)
        };
        match look.first {
            None => self
                .input
                .scan(work, |result| gather(result).map(ControlFlow::Continue))?,
            Some(wanted) => {
                let collections = self.input.collections().to_vec();
                self.input.scan_head(wanted, |chunk| {
                    gather(work(chunk, &collections[chunk.collection])?)
                })?;
            }
        }
        Ok(found)
    }

    /// Compares the keys, and keeps what a pass over the whole input has found.
    pub(super) fn settle(
        &mut self,
        found: Vec<Observed>,
        find_duplicates: bool,
        mut store: PrintStore,
        control: &Control,
    ) -> Result<()> {
        let mut checks = Vec::new();
        for (
            place,
            Observed {
                mut profile,
                mut keys,
                contents,
            },
        ) in found.into_iter().enumerate()
        {
            control.check()?;
            let repeats;
            (profile.key, repeats) = keys.finish(&mut store)?;
            checks.push(keys);
            if find_duplicates {
                self.contents[place] = Contents {
                    duplicates: repeats,
                    duplicate_count: profile.key.repeats,
                    ..contents
                };
            } else if self.contents[place].duplicate_count == 0 {
                self.contents[place] = contents;
            }
            self.collections[place].profile = profile;
        }
        self.keys =
            (!find_duplicates && !self.options.no_references).then_some(KeySets { checks, store });
        Ok(())
    }
}

/// Adds the collection's name to an error that arose in one of its documents.
pub(super) fn naming(collection: &Collection, error: Error) -> Error {
    let name = qualified_name(collection.database.as_deref(), &collection.name);
    match error {
        Error::Input(problem) => Error::Input(format!("{name}: {problem}")),
        Error::Conflict(problem) => Error::Conflict(format!("{name}: {problem}")),
        other => other,
    }
}
