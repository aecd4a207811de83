//! An input, opened, and all that pass 1 has found in it.
//!
//! Collections are numbered here, and in all later stages, by their database and name. The input
//! has an order of its own, which only [`Analysis::collection_of`] knows.

use super::contents::Contents;
use super::control::{Control, Phase};
use super::first_pass::{Goal, Observed};
use super::masked_chunks::MaskedChunks;
use super::options::InputOptions;
use super::schema_memory::SchemaMemory;
use super::tracking::Tracker;
use crate::error::{Error, Result};
use crate::mapping::{
    DropRule, Duplicates, InputNames, Mapping, MappingNode, Path, SchemaOptions, qualified_name,
};
use crate::plan::{InferredSchema, OnDrift, Profiled, infer};
use crate::profile::FingerprintStore;
use crate::relate::{KeySets, unique_fields};
use crate::source::{Collection, Input, Resources};
use crate::transform::{MaskChoices, MaskKey, Masks};

/// Keys may take one part in this many of the memory before they go to disk.
pub(super) const KEY_SHARE: usize = 6;

/// How closely to look at the documents.
#[derive(Debug, Clone, Copy, Default)]
pub struct ProfileOptions {
    /// Keep a few values of each path.
    pub samples: bool,
    /// Ignore the mapping's drops and masks, for the Mapper, where they can be taken back.
    pub dropped_fields: bool,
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
    /// For each of the input's collections, its index in `collections`.
    pub(super) collection_of: Vec<usize>,
    /// `None` where no references are looked for, and once the search has used them up.
    pub(super) keys: Option<KeySets>,
    /// `None` until this process has made the profiles.
    pub(super) profiled_with: Option<ProfileOptions>,
    /// `None` until this process has made a first pass.
    pub(super) schema_memory: Option<SchemaMemory>,
    /// The key of the masks, unless that is left to the environment.
    pub mask_key: Option<MaskKey>,
    /// It masks nothing until [`Self::gather_masks`] has run.
    pub(super) masks: Masks,
    /// Those that the last pass 1 has kept.
    pub(super) masked_chunks: MaskedChunks,
    /// Only in a tracked run.
    pub tracker: Option<Tracker>,
}

impl Analysis {
    pub fn read(
        options: &InputOptions,
        look: ProfileOptions,
        resources: &Resources,
        control: &Control,
    ) -> Result<Self> {
        let mut analysis = Self::open(options, resources)?;
        analysis.profile(look, resources, control)?;
        Ok(analysis)
    }

    /// With empty profiles.
    pub(super) fn open(options: &InputOptions, resources: &Resources) -> Result<Self> {
        let mapping = options.mapping.as_deref().map(Mapping::read).transpose()?;
        let mask_key = options.mask_key()?;
        let input = Input::open(&options.paths, &options.selection, resources)?;
        Ok(Self {
            mask_key,
            ..Self::new(input, mapping, &options.schema)
        })
    }

    pub fn new(input: Input, mut mapping: Option<Mapping>, options: &SchemaOptions) -> Self {
        if let Some(mapping) = &mut mapping {
            mapping.meet(&InputNames::of(&input));
        }
        let options = match &mapping {
            Some(mapping) => options.or(&mapping.options),
            None => options.clone(),
        };
        let mut sorted: Vec<_> = input.collections().iter().enumerate().collect();
        sorted.sort_by_key(|(_, collection)| (&collection.database, &collection.name));
        let mut collection_of = vec![0; sorted.len()];
        let mut collections = Vec::new();
        for (in_input, collection) in sorted {
            collection_of[in_input] = collections.len();
            collections.push(Profiled {
                database: collection.database.clone(),
                name: collection.name.clone(),
                union: collection.union.as_ref().map(|it| it.pattern.clone()),
                ..Profiled::default()
            });
        }
        Self {
            contents: collections.iter().map(|_| Contents::default()).collect(),
            input,
            mapping,
            options,
            collections,
            collection_of,
            keys: None,
            profiled_with: None,
            schema_memory: None,
            mask_key: None,
            masks: Masks::default(),
            masked_chunks: MaskedChunks::default(),
            tracker: None,
        }
    }

    pub fn profile(
        &mut self,
        look: ProfileOptions,
        resources: &Resources,
        control: &Control,
    ) -> Result<()> {
        let outcome = self.profile_in_passes(look, resources, control);
        outcome.map_err(|error| self.discreet(error))
    }

    /// The keys below a dropped or masked field can be data, and damage is met before any mapping
    /// applies.
    pub(super) fn discreet(&self, error: Error) -> Error {
        if self.mapping.as_ref().is_some_and(Mapping::protects) {
            error.with_outermost_field()
        } else {
            error
        }
    }

    fn profile_in_passes(
        &mut self,
        look: ProfileOptions,
        resources: &Resources,
        control: &Control,
    ) -> Result<()> {
        if !look.dropped_fields && self.profiled_with.is_none() {
            self.gather_masks(resources, control)?;
        }
        if self.drops_duplicates() {
            let (found, store) =
                self.observe(Goal::FindDuplicates, look.first, resources, control)?;
            self.keep_duplicates(found, store, control)?;
        }
        let (found, store) = self.observe(Goal::Profile(look), look.first, resources, control)?;
        self.keep_profiles(found, store, control)?;
        if !self.keeps_keys(look) {
            self.keys = None;
        }
        self.profiled_with = Some(look);
        Ok(())
    }

    /// Makes the mapping's masks ready, which takes a pass over the collections with hashed fields.
    pub(super) fn gather_masks(&mut self, resources: &Resources, control: &Control) -> Result<()> {
        let Some(mapping) = &self.mapping else {
            return Ok(());
        };
        let names = self.collections.iter();
        let names = names.map(|found| (found.database.as_deref(), found.name.as_str()));
        let key = self.mask_key.as_ref();
        if let Some(choices) = MaskChoices::new(mapping, names, &self.input, key)? {
            control.start(Phase::Reading, self.input.bytes())?;
            self.masks = Masks::gather(
                choices,
                key,
                self.options.legacy_uuid,
                &mut self.input,
                |in_input| Some(self.collection_of[in_input]),
                resources,
            )?;
        }
        Ok(())
    }

    /// The keys of a sample would make orphans of nearly all references.
    pub(super) fn keeps_keys(&self, look: ProfileOptions) -> bool {
        look.first.is_none() && !self.options.no_references
    }

    pub(super) fn drops_duplicates(&self) -> bool {
        self.options.duplicates == Some(Duplicates::First)
    }

    pub(super) fn key_store(resources: &Resources) -> FingerprintStore {
        FingerprintStore::new(resources.memory / KEY_SHARE, resources.temp_dir.clone())
    }

    pub fn schema(&self, on_drift: OnDrift) -> Result<InferredSchema> {
        let schema = infer(
            &self.collections,
            self.mapping.as_ref(),
            &self.options,
            on_drift,
        )?;
        self.masks.refuse_unseen()?;
        Ok(schema)
    }

    /// For each collection, the fields beside its key that a reference may lead to.
    pub(super) fn unique_fields(&self) -> Vec<Vec<Path>> {
        let mut fields = vec![Vec::new(); self.collections.len()];
        if !self.options.no_references {
            for (listed, collection) in self.input.collections().iter().zip(&self.collection_of) {
                fields[*collection] = unique_fields(&listed.indexes);
            }
        }
        fields
    }

    /// The paths that the mapping drops from a collection.
    pub(super) fn dropped(&self, collection: &Profiled) -> Vec<DropRule> {
        let Some(mapping) = &self.mapping else {
            return Vec::new();
        };
        let choices = mapping.choices(collection.database.as_deref(), &collection.name);
        choices.dropped()
    }

    /// Compares the `_id`s of a whole pass, and notes the documents that later passes must skip.
    pub(super) fn keep_duplicates(
        &mut self,
        found: Vec<Observed>,
        mut store: FingerprintStore,
        control: &Control,
    ) -> Result<()> {
        for (contents, mut observed) in self.contents.iter_mut().zip(found) {
            control.check()?;
            let (facts, repeats) = observed.keys.finish(&mut store)?;
            *contents = Contents {
                removed: repeats,
                duplicate_count: facts.repeats,
                ..observed.contents
            };
        }
        Ok(())
    }

    /// Compares the keys of a whole pass, and keeps them with the profiles.
    pub(super) fn keep_profiles(
        &mut self,
        found: Vec<Observed>,
        mut store: FingerprintStore,
        control: &Control,
    ) -> Result<()> {
        let mut checks = Vec::new();
        let mut unique_values = Vec::new();
        for (collection, mut observed) in found.into_iter().enumerate() {
            control.check()?;
            let (facts, _) = observed.keys.finish(&mut store)?;
            observed.profile.key = facts.among_all(&observed.contents.removed);
            observed.contents.duplicate_count = self.contents[collection].duplicate_count;
            self.collections[collection].profile = observed.profile;
            self.contents[collection] = observed.contents;
            checks.push(observed.keys);
            unique_values.push(observed.unique_values);
        }
        if !self.options.no_references {
            self.keys = Some(KeySets::new(checks, unique_values, store));
        }
        Ok(())
    }
}

/// Each collection's choices as a tree, which tells the profile what it must not fold.
pub(super) fn listed_paths<'m>(
    mapping: Option<&'m Mapping>,
    collections: &[Profiled],
) -> Vec<MappingNode<'m>> {
    let tree = |found: &Profiled| {
        let layers = mapping.map(|it| it.layers(found.database.as_deref(), &found.name));
        MappingNode::layered(&Vec::from_iter(layers.iter().flat_map(|it| it.shaping())))
    };
    collections.iter().map(tree).collect()
}

/// Adds the collection's name to an error that arose in one of its documents.
pub(super) fn with_collection_name(collection: &Collection, error: Error) -> Error {
    error.in_collection(qualified_name(
        collection.database.as_deref(),
        &collection.name,
    ))
}
