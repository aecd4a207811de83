//! One search, from its proposals through pass 2 to the relations of each target.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::confirm::{Counts, Link, is_path};
use super::join::join;
use super::metadata::{self, DumpedIndex};
use super::observe::{Directory, Runs};
use super::propose::{Candidate, Claim, Proposer};
use super::referents::{KeySets, Owners, Referent, referents};
use super::trees::{self, Hierarchy};
use super::values::Reader;
use super::{Places, foreign_keys, indexes};
use crate::error::Result;
use crate::mapping::Mapping;
use crate::plan::{Plan, Profiled, Relations, Schema, Source, TreeShape};
use crate::profile::{ChunkKeys, KeyCheck, PrintStore, Run};
use crate::shred::Batch;

/// The runs that are saved as one, whose entries must be countable in 32 bits.
const SAVED_RUNS: usize = 256;

/// What is searched.
pub struct Subject<'a> {
    pub profiles: &'a [Profiled],
    pub mapping: Option<&'a Mapping>,
    pub schema: &'a Schema,
    /// The plan whose batches pass 2 shows.
    pub plan: &'a Plan,
    /// `None` to look for no references.
    pub owners: Option<&'a Owners>,
    /// For each collection, the indexes of its metadata.
    pub indexes: Vec<&'a [Value]>,
}

/// What is to be looked at in pass 2.
pub struct Search {
    referents: Vec<Referent>,
    directory: Directory,
    /// By collection. Each has the reader of its document's key, if it may refer to its own collection.
    candidates: Vec<Vec<(Candidate, Option<Reader>)>>,
    /// By collection.
    indexes: Vec<Vec<DumpedIndex>>,
}

/// What one chunk showed.
pub struct Seen {
    collection: usize,
    candidates: Vec<(Runs, Counts)>,
    /// For each index that may be unique: its keys, and their number.
    keys: Vec<(usize, ChunkKeys, u64)>,
}

/// What all chunks showed, by collection.
#[derive(Serialize, Deserialize)]
pub struct Evidence {
    candidates: Vec<Vec<Gathered>>,
    keys: Vec<BTreeMap<usize, KeyCheck>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Gathered {
    runs: BTreeMap<Option<usize>, Vec<Run>>,
    counts: Counts,
}

/// What holds for every target.
pub struct Findings {
    links: Vec<Link>,
    hierarchies: Vec<Hierarchy>,
    indexes: Vec<Vec<DumpedIndex>>,
}

impl Search {
    pub fn new(subject: &Subject) -> Result<Self> {
        let Subject { profiles, schema, plan, .. } = *subject;
        let no_mapping = Mapping::default();
        let mapping = subject.mapping.unwrap_or(&no_mapping);
        let referents = referents(profiles, mapping, plan);
        let proposer = Proposer::new(schema, plan, mapping, &referents);
        let mut candidates: Vec<Vec<_>> = profiles.iter().map(|_| Vec::new()).collect();
        let places = Places::new(plan);
        for candidate in subject.owners.map_or(Ok(Vec::new()), |owners| proposer.candidates(owners))? {
            let (collection, row_set) = (candidate.site.collection, candidate.reader.row_set);
            let key = referents[collection].key.filter(|_| candidate.parents(None).contains(&collection));
            let own_key = key.map(|key| {
                let source = if row_set == 0 { Source::Cell(key.cell) } else { Source::RootKey(key.cell) };
                Reader { source, ..Reader::new(row_set, places.of(key).column) }
            });
            candidates[collection].push((candidate, own_key));
        }
        let indexes = subject.indexes.iter().enumerate().map(|(collection, all)| metadata::read(all, plan, collection));
        Ok(Self { directory: Directory::new(&referents), indexes: indexes.collect(), referents, candidates })
    }

    /// Whether any column of the collection may be a reference.
    pub fn has_candidates(&self, collection: usize) -> bool {
        !self.candidates[collection].is_empty()
    }

    /// Frees the keys that no candidate will be joined with, so that the values can take their place.
    pub fn release_unneeded(&self, keys: &mut KeySets) {
        let candidates = || self.candidates.iter().flatten().map(|(candidate, _)| candidate);
        if !candidates().any(|candidate| matches!(candidate.claim, Claim::DbRef { .. })) {
            let needed: foldhash::HashSet<_> = candidates().flat_map(|candidate| candidate.parents(None)).collect();
            let unneeded = keys.checks.iter_mut().enumerate().filter(|(collection, _)| !needed.contains(collection));
            unneeded.for_each(|(_, check)| *check = KeyCheck::default());
        }
    }

    /// Somewhere to gather what the chunks show.
    pub fn evidence(&self) -> Evidence {
        let candidates = self.candidates.iter().map(|own| own.iter().map(|_| Gathered::default()).collect()).collect();
        Evidence { candidates, keys: self.indexes.iter().map(|_| BTreeMap::new()).collect() }
    }

    /// The batch must come from the subject's plan.
    pub fn observe(&self, collection: usize, batch: &Batch) -> Seen {
        let observe = |(candidate, own_key): &(Candidate, Option<Reader>)| {
            candidate.observe(batch, own_key.as_ref(), &self.referents[collection], &self.directory)
        };
        let keys = self.indexes[collection].iter().enumerate().filter_map(|(number, index)| {
            let prints = index.unique_keys(batch)?;
            Some((number, ChunkKeys::of(&prints), prints.len() as u64))
        });
        Seen { collection, candidates: self.candidates[collection].iter().map(observe).collect(), keys: keys.collect() }
    }

    pub fn finish(mut self, evidence: Evidence, store: &PrintStore, keys: Option<&KeySets>) -> Result<Findings> {
        for (indexes, checks) in self.indexes.iter_mut().zip(&evidence.keys) {
            for (number, check) in checks {
                indexes[*number].has_repeats = check.finish(store)?.0.repeats > 0;
            }
        }
        let (mut links, mut hierarchies) = (Vec::new(), Vec::new());
        if let Some(keys) = keys {
            let all: Vec<_> = self.candidates.iter().flatten().zip(evidence.candidates.iter().flatten()).collect();
            let judged = all.par_iter().map(|((candidate, _), seen)| self.judge(candidate, seen, store, keys));
            for (more, hierarchy) in judged.collect::<Result<Vec<_>>>()? {
                links.extend(more);
                hierarchies.extend(hierarchy);
            }
        }
        Ok(Findings { links, hierarchies: trees::one_for_each_collection(hierarchies), indexes: self.indexes })
    }

    fn judge(
        &self,
        candidate: &Candidate,
        seen: &Gathered,
        store: &PrintStore,
        keys: &KeySets,
    ) -> Result<(Vec<Link>, Option<Hierarchy>)> {
        let (mut links, own_key) = (Vec::new(), self.referents[candidate.site.collection].key);
        for (named, runs) in &seen.runs {
            let parents = candidate.parents(*named);
            let matches = join(runs, store, &parents, keys)?;
            match &candidate.claim {
                Claim::Guess(parents) => {
                    links.extend(candidate.confirmed(parents, &matches, seen.counts, &self.referents))
                }
                Claim::Given(_) | Claim::DbRef { .. } => {
                    links.extend(
                        self.referents[parents[0]].key.map(|key| candidate.declared(key, &matches, seen.counts)),
                    );
                }
                Claim::Path(separator) => {
                    let shape = TreeShape::Path(char::from(*separator));
                    return Ok((
                        links,
                        own_key.filter(|_| is_path(&matches)).map(|key| Hierarchy::new(shape, key, candidate.site)),
                    ));
                }
            }
        }
        let hierarchy = match (candidate.kin, links.as_slice()) {
            (Some(kin), [link]) if Some(link.to) == own_key && !link.partial => {
                Some(Hierarchy::of(kin, link, seen.counts))
            }
            _ => None,
        };
        Ok((links, hierarchy))
    }
}

impl Evidence {
    /// Chunks of one collection must come in order.
    pub fn add(&mut self, seen: Seen, store: &mut PrintStore) -> Result<()> {
        for (gathered, (runs, counts)) in self.candidates[seen.collection].iter_mut().zip(seen.candidates) {
            gathered.counts.add(counts);
            for (named, run) in runs {
                gathered.runs.entry(named).or_default().push(store.keep(run)?);
            }
        }
        for (number, keys, count) in seen.keys {
            self.keys[seen.collection].entry(number).or_default().add(keys, count, store)?;
        }
        Ok(())
    }

    /// Moves the values to `out`, after which the evidence can be serialized.
    pub fn save(&mut self, store: &PrintStore, out: &mut (impl Write + Seek)) -> Result<()> {
        for runs in self.candidates.iter_mut().flatten().flat_map(|gathered| gathered.runs.values_mut()) {
            let save = |runs: &[Run]| store.save(runs.iter().map(|run| (0, run)), out);
            *runs = runs.chunks(SAVED_RUNS).map(save).collect::<Result<_>>()?;
        }
        KeyCheck::save(self.keys.iter_mut().flat_map(BTreeMap::values_mut), store, out)
    }

    /// Adds the evidence of the chunks that follow, whose values were saved to `file`.
    pub fn append(&mut self, later: Self, file: &Arc<Path>) {
        for (gathered, more) in self.candidates.iter_mut().flatten().zip(later.candidates.into_iter().flatten()) {
            gathered.counts.add(more.counts);
            for (named, mut runs) in more.runs {
                runs.iter_mut().for_each(|run| run.locate(file));
                gathered.runs.entry(named).or_default().extend(runs);
            }
        }
        for (checks, more) in self.keys.iter_mut().zip(later.keys) {
            more.into_iter().for_each(|(number, check)| checks.entry(number).or_default().append(check, file));
        }
    }
}

impl Findings {
    /// What one target gets.
    pub fn fit(&self, schema: &Schema, plan: &Plan) -> Relations {
        let places = Places::new(plan);
        let mut relations = Relations::default();
        (relations.indexes, relations.skipped_indexes) =
            indexes::fit(&self.indexes, &self.links, schema, plan, &places);
        relations.references = foreign_keys::fit(&self.links, &relations.indexes, plan, &places);
        relations.trees = self.hierarchies.iter().filter_map(|hierarchy| hierarchy.fit(&places)).collect();
        super::naming::name(&mut relations, plan, schema.options.case.unwrap_or_default());
        relations
    }
}
