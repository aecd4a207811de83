//! The search for references, as a part of pass 2 or as a pass of its own.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::analysis::{Analysis, KEY_SHARE, naming};
use super::control::{Control, Phase};
use crate::error::Result;
use crate::plan::{Plan, Schema};
use crate::profile::PrintStore;
use crate::relate::{Evidence, KeySets, Owners, Search, Subject};
use crate::shred::{Batch, Program};
use crate::source::{Chunk, Collection, Resources};

/// A search, and what the batches of its plan have shown so far.
pub struct Relating {
    pub search: Search,
    pub evidence: Evidence,
    pub store: PrintStore,
}

impl Relating {
    /// For a run on one machine, which has all keys at hand. Only this search can use them afterwards.
    pub(super) fn take_keys(
        &mut self,
        keys: Option<&mut KeySets>,
        resources: &Resources,
    ) -> Result<()> {
        keys.map_or(Ok(()), |keys| {
            self.search.take_keys(keys, resources.memory / KEY_SHARE)
        })
    }

    pub(super) fn finish(
        mut self,
        keys: Option<&mut KeySets>,
        schema: &Schema,
        plans: &mut [Plan],
    ) -> Result<()> {
        let findings = self.search.finish(self.evidence, &mut self.store, keys)?;
        plans
            .par_iter_mut()
            .for_each(|plan| plan.relations = findings.fit(schema, plan));
        Ok(())
    }
}

impl Analysis {
    /// Fills in the plan's references and trees, with no file written. Reads the input again only if a column may be
    /// a reference. Finds none in a sample, whose keys are incomplete, and leaves out the dump's own indexes.
    pub fn relate(
        &mut self,
        schema: &Schema,
        plan: &mut Plan,
        resources: &Resources,
        control: &Control,
    ) -> Result<()> {
        let owners = self.owners(schema)?;
        let mut relating = Self::start(&self.subject(schema, plan, owners.as_ref()), resources)?;
        relating.take_keys(self.keys.as_mut(), resources)?;
        let Relating {
            search,
            evidence,
            store,
        } = &mut relating;
        let json = self.options.json_writer();
        let program = |place| {
            search
                .has_candidates(place)
                .then(|| Program::new(&plan.collections[place].shredding, json))
        };
        let programs: Vec<_> = (0..self.collections.len()).map(program).collect();
        if programs.iter().any(Option::is_some) {
            control.start(Phase::Reading, self.input.bytes())?;
            let (places, contents) = (&self.places, &self.contents);
            let work = |chunk: Chunk, collection: &Collection| {
                let (place, mut batch) = (places[chunk.collection], Batch::default());
                let Some(program) = &programs[place] else {
                    return Ok(None);
                };
                program
                    .shred(contents[place].documents(chunk), &mut batch)
                    .map_err(|error| naming(collection, error))?;
                Ok(Some(search.observe(place, &batch)))
            };
            self.input.scan(work, |seen| {
                seen.map_or(Ok(()), |seen| evidence.add(seen, store))
                    .map(ControlFlow::Continue)
            })?;
        }
        drop(programs);
        relating.finish(
            self.keys.take().as_mut(),
            schema,
            std::slice::from_mut(plan),
        )
    }

    /// `None` where no references are looked for.
    pub(super) fn owners(&self, schema: &Schema) -> Result<Option<Owners>> {
        self.keys
            .as_ref()
            .map(|keys| keys.owners(schema))
            .transpose()
    }

    /// Proposes references, and makes ready to check them and the dump's indexes in the batches of `plan`.
    pub(super) fn start_relating(
        &self,
        schema: &Schema,
        plan: &Plan,
        owners: Option<&Owners>,
        resources: &Resources,
    ) -> Result<Relating> {
        let mut subject = self.subject(schema, plan, owners);
        for (collection, place) in self.input.collections().iter().zip(&self.places) {
            subject.indexes[*place] = &collection.indexes;
        }
        Self::start(&subject, resources)
    }

    fn subject<'a>(
        &'a self,
        schema: &'a Schema,
        plan: &'a Plan,
        owners: Option<&'a Owners>,
    ) -> Subject<'a> {
        let indexes = vec![&[][..]; self.collections.len()];
        Subject {
            profiles: &self.collections,
            mapping: self.mapping.as_ref(),
            schema,
            plan,
            owners,
            indexes,
        }
    }

    fn start(subject: &Subject, resources: &Resources) -> Result<Relating> {
        let search = Search::new(subject)?;
        Ok(Relating {
            evidence: search.evidence(),
            search,
            store: Self::key_store(resources),
        })
    }
}
