//! The search for references, as a sink beside the files or in a pass of its own.
//!
//! It looks at the rows of the portable plan, in which no target has altered a value. So what it
//! finds does not depend on which targets a run has.

use std::ops::ControlFlow;

use super::analysis::{Analysis, KEY_SHARE};
use super::control::{Control, Phase};
use crate::error::Result;
use crate::plan::{InferredSchema, Plan, Relations, Shredding, TargetPlan};
use crate::profile::FingerprintStore;
use crate::relate::{Connections, Evidence, KeySets, ReferentsByValue, Search, SearchInput, Seen};
use crate::sink::{ChunkBatch, Sink};
use crate::source::Resources;
use crate::transform::ForPass;

/// A search, and what the rows have shown so far.
pub struct Relating {
    portable: Plan,
    search: Search,
    pub evidence: Evidence,
    pub store: FingerprintStore,
    /// What the values are joined with at the end. `None` where no references are looked for.
    pub keys: Option<KeySets>,
}

/// Whether the search also checks the indexes that the dump lists.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DumpIndexes {
    Check,
    Ignore,
}

pub struct ReferenceSink<'a> {
    search: &'a Search,
    /// For each collection, unless it has nothing to show.
    shreddings: Vec<Option<&'a Shredding>>,
}

impl<'a> Sink for ReferenceSink<'a> {
    type Encoded = Seen;
    type State = (&'a mut Evidence, &'a mut FingerprintStore);

    fn shreddings(&self, collection: usize) -> Vec<&Shredding> {
        self.shreddings[collection].into_iter().collect()
    }

    fn encode(&self, rows: ChunkBatch) -> Result<Seen> {
        Ok(self.search.observe(rows.collection, rows.batch))
    }

    fn append(&self, (evidence, store): &mut Self::State, seen: Seen) -> Result<ControlFlow<()>> {
        evidence.add(seen, store).map(ControlFlow::Continue)
    }
}

impl Relating {
    /// The sink and its state. Where it can, it shares the shredding of one of `plans`.
    pub(super) fn sink<'a>(
        &'a mut self,
        plans: &'a [TargetPlan],
    ) -> (ReferenceSink<'a>, <ReferenceSink<'a> as Sink>::State) {
        let mut shreddings = Vec::new();
        for (collection, own) in self.portable.collections.iter().enumerate() {
            let running = plans
                .iter()
                .map(|plan| &*plan.collections[collection].shredding);
            shreddings.push(self.search.choose_shredding(
                collection,
                &own.shredding,
                running.collect(),
            ));
        }
        (
            ReferenceSink {
                search: &self.search,
                shreddings,
            },
            (&mut self.evidence, &mut self.store),
        )
    }

    pub(super) fn finish(mut self) -> Result<Connections> {
        self.search
            .finish(self.evidence, &mut self.store, self.keys.as_mut())
    }
}

impl Analysis {
    /// The references and trees of a plan, with no file written. It reads again only the
    /// collections that may hold a reference, and finds none in a sample, whose keys are
    /// incomplete.
    pub fn relate(
        &mut self,
        schema: &InferredSchema,
        plan: &TargetPlan,
        resources: &Resources,
        control: &Control,
    ) -> Result<Relations> {
        let mut relating =
            self.start_relating_alone(schema, DumpIndexes::Ignore, resources, control)?;
        control.start(Phase::Reading, self.input.bytes())?;
        let (sink, mut state) = relating.sink(&[]);
        _ = self.shred_into(&sink, &mut state)?;
        Ok(relating.finish()?.fit(schema, plan))
    }

    /// `None` where no references are looked for.
    pub(super) fn owners(&self, schema: &InferredSchema) -> Result<Option<ReferentsByValue>> {
        self.keys
            .as_ref()
            .map(|keys| keys.owners(schema))
            .transpose()
    }

    /// For a run on one machine, which has all keys at hand.
    pub(super) fn start_relating_alone(
        &mut self,
        schema: &InferredSchema,
        indexes: DumpIndexes,
        resources: &Resources,
        control: &Control,
    ) -> Result<Relating> {
        // A search uses the keys up, so a second one must gather them again.
        if let Some(options) = self.profiled_with
            && self.keys.is_none()
            && self.keeps_keys(options)
        {
            self.profile(options, resources, control)?;
        }
        let mut relating = self.start_relating(schema, self.owners(schema)?, indexes, resources)?;
        relating.keys = self.keys.take();
        if let Some(keys) = &mut relating.keys {
            // The tables of keys, and the values that no table is for, have one share between them.
            let room = resources.memory / KEY_SHARE;
            let taken = relating.search.take_keys(keys, room)?;
            relating.store.count_against_budget(taken);
        }
        Ok(relating)
    }

    /// Proposes references, and makes ready to check them in the rows.
    pub(super) fn start_relating(
        &self,
        schema: &InferredSchema,
        owners: Option<ReferentsByValue>,
        dump_indexes: DumpIndexes,
        resources: &Resources,
    ) -> Result<Relating> {
        let mut indexes = vec![Vec::new(); self.collections.len()];
        if dump_indexes == DumpIndexes::Check {
            for (listed, collection) in self.input.collections().iter().zip(&self.collection_of) {
                let masks = self.masks.of(*collection, ForPass::Profile);
                let shown =
                    |index| masks.map_or_else(|| Clone::clone(index), |it| it.hide_in_index(index));
                indexes[*collection] = listed.indexes.iter().map(shown).collect();
            }
        }
        let portable = schema.portable_plan();
        let search = Search::new(&SearchInput {
            profiles: &self.collections,
            mapping: self.mapping.as_ref(),
            schema,
            plan: &portable,
            owners: owners.as_ref(),
            indexes: indexes.iter().map(Vec::as_slice).collect(),
            unique_fields: self.unique_fields(),
        })?;
        Ok(Relating {
            portable,
            evidence: search.evidence(),
            search,
            store: Self::key_store(resources),
            keys: None,
        })
    }
}
