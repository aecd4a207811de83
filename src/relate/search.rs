//! Leads one search from its proposals, through pass 2, to what the rows confirm.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::ColumnsById;
use super::confirm::{Link, is_path};
use super::connections::Connections;
use super::evidence::{Evidence, Gathered, Seen, Sighting};
use super::join::{Matches, join};
use super::lookup::{KeyTable, Lookup};
use super::metadata::{self, DumpedIndex};
use super::observe::Directory;
use super::propose::{Candidate, Hypothesis, Proposer};
use super::referents::{KeySets, Referent, ReferentsByValue, referents};
use super::trees::Hierarchy;
use super::values::{Reader, counted_run};
use crate::error::Result;
use crate::mapping::{Mapping, Path};
use crate::plan::{CollectionPlan, InferredSchema, Plan, Profiled, Shredding, Source, TreeShape};
use crate::profile::{ChunkKeys, FingerprintStore, KeyCheck, KeyScope};
use crate::shred::Batch;
use crate::target::Type;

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
    pub unique_fields: Vec<Vec<Path>>,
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
    /// frees all keys that no join will need. Gives the bytes of the tables.
    pub fn take_keys(&mut self, keys: &mut KeySets, room: usize) -> Result<usize> {
        let mut taken = 0;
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
            } else if taken + bytes > room {
                joined.extend(parents);
            } else {
                taken += bytes;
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
        Ok(taken)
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
        let observe = |watched: &Watched| {
            let candidate = &watched.candidate;
            let (values, counts) = candidate.observe(
                batch,
                watched.own_key.as_ref(),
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
                match &watched.lookup {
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
        watched: &Watched,
        seen: &Gathered,
        store: &FingerprintStore,
        keys: &KeySets,
    ) -> Result<(Vec<Link>, Option<Hierarchy>)> {
        let candidate = &watched.candidate;
        let mut links = Vec::new();
        let own_key = self.referents[candidate.id.collection].key;
        let mut all_matches = Vec::new();
        if let Some(lookup) = &watched.lookup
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
