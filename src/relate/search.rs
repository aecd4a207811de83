//! Leads one search from its proposals, through pass 2, to the relations of each target.
//!
//! Workers turn batches into `Seen`, which is added to the `Evidence` in order. Evidence can be
//! saved and merged, so the tasks of a cluster find what one machine would.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Seek, Write};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::confirm::{Counts, Link, is_path};
use super::join::{Matches, join};
use super::lookup::{KeyTable, Lookup};
use super::metadata::{self, DumpedIndex};
use super::observe::Directory;
use super::propose::{Candidate, Hypothesis, Proposer};
use super::referents::{KeySets, Referent, ReferentsByValue, referents};
use super::trees::{self, Hierarchy};
use super::values::{Reader, counted_run};
use super::{ColumnsById, foreign_keys, indexes};
use crate::error::Result;
use crate::mapping::{self, Mapping};
use crate::plan::{
    CollectionPlan, InferredSchema, Plan, Profiled, Relations, Shredding, Source, TargetPlan,
    TreeShape,
};
use crate::profile::{BucketedRun, ChunkKeys, FingerprintStore, KeyCheck, KeyScope};
use crate::shred::Batch;
use crate::target::Type;

/// The runs that are saved as one, whose entries must be countable in 32 bits.
const SAVED_RUNS: usize = 256;

/// What is searched.
pub struct SearchInput<'a> {
    pub profiles: &'a [Profiled],
    pub mapping: Option<&'a Mapping>,
    pub schema: &'a InferredSchema,
    /// The portable plan, in which no target has altered a value.
    pub plan: &'a Plan,
    /// `None` to look for no references.
    pub owners: Option<&'a ReferentsByValue>,
    /// For each collection, the indexes of its metadata.
    pub indexes: Vec<&'a [Value]>,
    /// For each collection, the fields whose values pass 1 kept beside its key.
    pub unique_fields: Vec<Vec<mapping::Path>>,
}

/// What is to be looked at in pass 2.
pub struct Search {
    referents: Vec<Referent>,
    directory: Directory,
    /// By collection.
    candidates: Vec<Vec<Watched>>,
    /// By collection.
    indexes: Vec<Vec<DumpedIndex>>,
    /// By collection, what reads its database within a union.
    members: Vec<Option<Reader>>,
}

struct Watched {
    candidate: Candidate,
    /// Reads its document's key, if it may refer to its own collection.
    own_key: Option<Reader>,
    /// If the keys that it may refer to are in memory. Else its values are kept, and joined at the
    /// end.
    lookup: Option<Lookup>,
}

/// What one chunk showed of a candidate.
struct Sighting {
    runs: Vec<(Option<usize>, BucketedRun)>,
    matches: Matches,
    counts: Counts,
}

/// What one chunk showed.
pub struct Seen {
    collection: usize,
    candidates: Vec<Sighting>,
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
    runs: BTreeMap<Option<usize>, Vec<BucketedRun>>,
    /// The rows that were looked up, which is done only on one machine.
    #[serde(skip)]
    matches: Matches,
    counts: Counts,
}

/// The references, trees and indexes that hold for every target.
pub struct Connections {
    links: Vec<Link>,
    hierarchies: Vec<Hierarchy>,
    indexes: Vec<Vec<DumpedIndex>>,
}

impl Search {
    pub fn new(input: &SearchInput) -> Result<Self> {
        let SearchInput {
            profiles,
            schema,
            plan,
            ..
        } = *input;
        let no_mapping = Mapping::default();
        let mapping = input.mapping.unwrap_or(&no_mapping);
        let referents = referents(profiles, &input.unique_fields, mapping, plan);
        let proposer = Proposer::new(schema, plan, mapping, &referents);
        let mut candidates: Vec<Vec<_>> = profiles.iter().map(|_| Vec::new()).collect();
        let columns_by_id = ColumnsById::new(plan);
        for candidate in input
            .owners
            .map_or(Ok(Vec::new()), |owners| proposer.candidates(owners))?
        {
            let collection = candidate.id.collection;
            let row_set = candidate.reader.row_set;
            let key = referents[collection]
                .key
                .filter(|_| candidate.parents(None).contains(&collection));
            let own_key = key.map(|key| {
                let source = if row_set == 0 {
                    Source::Cell(key.cell)
                } else {
                    Source::RootKey(key.cell)
                };
                Reader {
                    source,
                    ..Reader::new(row_set, columns_by_id.of(key).column)
                }
            });
            candidates[collection].push(Watched {
                candidate,
                own_key,
                lookup: None,
            });
        }
        let indexes = input
            .indexes
            .iter()
            .enumerate()
            .map(|(collection, all)| metadata::read(all, plan, collection));
        let member = |own: &CollectionPlan| {
            own.shredding.database.map(|cell| Reader {
                row_set: 0,
                source: Source::Cell(cell),
                ty: Type::String,
            })
        };
        Ok(Self {
            members: plan.collections.iter().map(member).collect(),
            directory: Directory::new(&referents[..profiles.len()]),
            indexes: indexes.collect(),
            referents,
            candidates,
        })
    }

    /// The columns of a collection that pass 2 must show.
    fn readers(&self, collection: usize) -> Vec<&Reader> {
        let mut readers = Vec::new();
        for Watched {
            candidate, own_key, ..
        } in &self.candidates[collection]
        {
            readers.push(&candidate.reader);
            readers.extend(own_key);
            if let Hypothesis::DbRef {
                collection,
                database,
            } = &candidate.hypothesis
            {
                readers.push(collection);
                readers.extend(database);
            }
        }
        for index in &self.indexes[collection] {
            readers.extend(index.unique.iter().flatten());
        }
        readers
    }

    /// The shredding whose batches to observe, or `None` if the collection has nothing to show. It
    /// is one of those that are `running` anyway, if that leaves the watched values unaltered.
    pub fn choose_shredding<'s>(
        &self,
        collection: usize,
        portable: &'s Shredding,
        running: Vec<&'s Shredding>,
    ) -> Option<&'s Shredding> {
        let readers = self.readers(collection);
        if readers.is_empty() {
            return None;
        }
        let is_unaltered = |other: &&Shredding| {
            readers.iter().all(|reader| match reader.source {
                Source::Cell(cell) | Source::RootKey(cell) => {
                    other.cells[cell] == portable.cells[cell]
                }
                _ => true,
            })
        };
        Some(running.into_iter().find(is_unaltered).unwrap_or(portable))
    }

    /// Copies into tables the keys that candidates may refer to, as far as `room` bytes go, and
    /// frees all keys that no join will need.
    pub fn take_keys(&mut self, keys: &mut KeySets, mut room: usize) -> Result<()> {
        let mut held = BTreeSet::new();
        let mut joined = BTreeSet::new();
        let mut chosen = Vec::new();
        let slots = |parent: &usize| KeyTable::slots(keys.checks[*parent].documents);
        let mut joins_any = false;
        for watched in self.candidates.iter_mut().flatten() {
            let parents = watched.candidate.parents(None);
            let new_slots: usize = parents
                .iter()
                .filter(|parent| !held.contains(*parent))
                .map(slots)
                .sum();
            let bytes =
                size_of::<u128>() * new_slots + parents.iter().map(slots).sum::<usize>() / 8;
            if let Hypothesis::DbRef { .. } = watched.candidate.hypothesis {
                joins_any = true;
            } else if bytes > room {
                joined.extend(parents);
            } else {
                room -= bytes;
                held.extend(parents.iter().copied());
                chosen.push((watched, parents));
            }
        }
        let tables = held
            .into_par_iter()
            .map(|parent| Ok((parent, Arc::new(KeyTable::new(keys, parent)?))));
        let tables: BTreeMap<_, _> = tables.collect::<Result<_>>()?;
        for (watched, parents) in chosen {
            watched.lookup = Some(Lookup::new(
                parents.iter().map(|parent| tables[parent].clone()),
            ));
        }
        let unneeded = keys
            .checks
            .iter_mut()
            .enumerate()
            .filter(|(collection, _)| !joins_any && !joined.contains(collection));
        for (_, check) in unneeded {
            *check = KeyCheck::default();
        }
        Ok(())
    }

    /// Somewhere to gather what the chunks show.
    pub fn evidence(&self) -> Evidence {
        let candidates = self
            .candidates
            .iter()
            .map(|own| own.iter().map(|_| Gathered::default()).collect())
            .collect();
        Evidence {
            candidates,
            keys: self.indexes.iter().map(|_| BTreeMap::new()).collect(),
        }
    }

    /// The batch must come from the shredding that was chosen.
    pub fn observe(&self, collection: usize, batch: &Batch) -> Seen {
        let mut member = None;
        if let Some(reader) = &self.members[collection] {
            reader.values(batch, |_, name| {
                _ = member.get_or_insert_with(|| name.to_vec())
            });
        }
        let scope = member.as_deref().map(KeyScope::of_database);
        let observe = |Watched {
                           candidate,
                           own_key,
                           lookup,
                       }: &Watched| {
            let (values, counts) = candidate.observe(
                batch,
                own_key.as_ref(),
                &self.referents[collection],
                &self.directory,
                member.as_deref(),
            );
            let mut runs = Vec::new();
            let mut matches = Matches::default();
            for (named, mut fingerprints) in values {
                let is_scoped = |parent: &usize| self.referents[*parent].is_scoped;
                if let Some(scope) = scope
                    && candidate.parents(named).iter().any(is_scoped)
                {
                    fingerprints
                        .iter_mut()
                        .for_each(|it| *it = scope.apply(*it));
                }
                match lookup {
                    Some(lookup) => matches = lookup.rows(&fingerprints),
                    None => runs.push((named, counted_run(&fingerprints))),
                }
            }
            Sighting {
                runs,
                matches,
                counts,
            }
        };
        let keys = self.indexes[collection]
            .iter()
            .enumerate()
            .filter_map(|(number, index)| {
                let fingerprints = index.unique_keys(batch)?;
                Some((
                    number,
                    ChunkKeys::of(&fingerprints),
                    fingerprints.len() as u64,
                ))
            });
        Seen {
            collection,
            candidates: self.candidates[collection].iter().map(observe).collect(),
            keys: keys.collect(),
        }
    }

    pub fn finish(
        mut self,
        mut evidence: Evidence,
        store: &mut FingerprintStore,
        keys: Option<&mut KeySets>,
    ) -> Result<Connections> {
        for (indexes, checks) in self.indexes.iter_mut().zip(&mut evidence.keys) {
            for (number, check) in checks {
                indexes[*number].has_repeats = check.finish(store)?.0.repeats > 0;
            }
        }
        let mut links = Vec::new();
        let mut hierarchies = Vec::new();
        if let Some(keys) = keys {
            let all: Vec<_> = self
                .candidates
                .iter()
                .flatten()
                .zip(evidence.candidates.iter().flatten())
                .collect();
            for (watched, seen) in &all {
                for parent in seen
                    .runs
                    .keys()
                    .flat_map(|named| watched.candidate.parents(*named))
                {
                    keys.checks[parent].sort_into_buckets(&mut keys.store)?;
                }
            }
            let confirmed = all
                .par_iter()
                .map(|(watched, seen)| self.confirm(watched, seen, store, keys));
            for (more, hierarchy) in confirmed.collect::<Result<Vec<_>>>()? {
                links.extend(more);
                hierarchies.extend(hierarchy);
            }
        }
        Ok(Connections {
            links,
            hierarchies,
            indexes: self.indexes,
        })
    }

    fn confirm(
        &self,
        Watched {
            candidate, lookup, ..
        }: &Watched,
        seen: &Gathered,
        store: &FingerprintStore,
        keys: &KeySets,
    ) -> Result<(Vec<Link>, Option<Hierarchy>)> {
        let mut links = Vec::new();
        let own_key = self.referents[candidate.id.collection].key;
        let mut all_matches = Vec::new();
        if let Some(lookup) = lookup
            && seen.matches.count(|_| true).rows > 0
        {
            let mut matches = lookup.distinct();
            matches.add(&seen.matches);
            all_matches.push((None, matches));
        }
        for (named, runs) in &seen.runs {
            all_matches.push((*named, join(runs, store, &candidate.parents(*named), keys)?));
        }
        for (named, matches) in all_matches {
            let parents = candidate.parents(named);
            match &candidate.hypothesis {
                Hypothesis::Guess(parents) => links.extend(candidate.confirmed(
                    parents,
                    &matches,
                    seen.counts,
                    &self.referents,
                )),
                Hypothesis::Given(_) | Hypothesis::DbRef { .. } => {
                    links.extend(
                        self.referents[parents[0]]
                            .key
                            .map(|key| candidate.declared(key, &matches, seen.counts)),
                    );
                }
                Hypothesis::Path(separator) => {
                    let shape = TreeShape::Path(char::from(*separator));
                    let hierarchy = match own_key {
                        Some(key) if is_path(&matches) => {
                            Some(Hierarchy::new(shape, key, candidate.id))
                        }
                        _ => None,
                    };
                    return Ok((links, hierarchy));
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
    pub fn add(&mut self, seen: Seen, store: &mut FingerprintStore) -> Result<()> {
        for (
            gathered,
            Sighting {
                runs,
                matches,
                counts,
            },
        ) in self.candidates[seen.collection]
            .iter_mut()
            .zip(seen.candidates)
        {
            gathered.counts.add(counts);
            gathered.matches.add(&matches);
            for (named, run) in runs {
                gathered
                    .runs
                    .entry(named)
                    .or_default()
                    .push(store.keep(run)?);
            }
        }
        for (number, keys, count) in seen.keys {
            self.keys[seen.collection]
                .entry(number)
                .or_default()
                .add(keys, count, store)?;
        }
        Ok(())
    }

    /// Moves the values to `out`, after which the evidence can be serialized.
    pub fn save(
        &mut self,
        store: &mut FingerprintStore,
        out: &mut (impl Write + Seek),
    ) -> Result<()> {
        for runs in self
            .candidates
            .iter_mut()
            .flatten()
            .flat_map(|gathered| gathered.runs.values_mut())
        {
            let save = |runs: &[BucketedRun]| store.save(runs.iter().map(|run| (0, run)), out);
            *runs = runs.chunks(SAVED_RUNS).map(save).collect::<Result<_>>()?;
        }
        KeyCheck::save(
            self.keys.iter_mut().flat_map(BTreeMap::values_mut),
            store,
            out,
        )
    }

    /// Adds the evidence of the chunks that follow, whose values were saved to `file`.
    pub fn append(&mut self, later: Self, file: &Arc<Path>) {
        for (gathered, more) in self
            .candidates
            .iter_mut()
            .flatten()
            .zip(later.candidates.into_iter().flatten())
        {
            gathered.counts.add(more.counts);
            for (named, mut runs) in more.runs {
                for run in runs.iter_mut() {
                    run.locate(file);
                }
                gathered.runs.entry(named).or_default().extend(runs);
            }
        }
        for (checks, more) in self.keys.iter_mut().zip(later.keys) {
            for (number, check) in more.into_iter() {
                checks.entry(number).or_default().append(check, file);
            }
        }
    }
}

impl Connections {
    /// What one target gets.
    pub fn fit(&self, schema: &InferredSchema, plan: &TargetPlan) -> Relations {
        let columns_by_id = ColumnsById::new(plan);
        let mut relations = Relations::default();
        (relations.indexes, relations.skipped_indexes) =
            indexes::fit(&self.indexes, &self.links, schema, plan, &columns_by_id);
        relations.references =
            foreign_keys::fit(&self.links, &relations.indexes, plan, &columns_by_id);
        (relations.trees, relations.skipped_trees) =
            trees::fit(&self.hierarchies, plan, &columns_by_id);
        super::index_names::name(
            &mut relations,
            plan,
            schema.options.case.unwrap_or_default(),
        );
        relations
    }
}
