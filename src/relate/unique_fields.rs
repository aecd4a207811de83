//! References to a field that is not the key, but has a unique index in the dump, as `sku` often
//! has.
//!
//! Pass 1 keeps such a field's values as it does the keys. They are tried only for a column that
//! can refer to no key, since a unique field is often itself a copy of some collection's key.

use serde_json::Value;

use super::metadata::is_set;
use super::name_heuristics::{FieldName, Suits, Words};
use super::propose::{Candidate, Hypothesis, MANY_OWNERS, MAX_PARENTS, Parent, Proposer};
use super::referents::ReferentsByValue;
use crate::mapping::{Path, Step};
use crate::plan::ReferenceKind;
use crate::profile::Form;

/// Each costs pass 1 a look at every document, and a fingerprint to keep.
const MAX_UNIQUE_FIELDS: usize = 4;

/// The fields that have a unique index of their own, over all documents that have them.
pub fn unique_fields(indexes: &[Value]) -> Vec<Path> {
    let mut paths = Vec::new();
    for index in indexes.iter().filter(|index| is_set(&index["unique"])) {
        let fields: Vec<_> = index["key"].as_object().into_iter().flatten().collect();
        if let [(field, _)] = fields[..]
            && field != "_id"
        {
            let path = Path(
                field
                    .split('.')
                    .map(|name| Step::Field(name.into()))
                    .collect(),
            );
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    paths.truncate(MAX_UNIQUE_FIELDS);
    paths
}

impl Proposer<'_> {
    pub(super) fn guess_unique_field(
        &self,
        candidate: &Candidate,
        owners: &ReferentsByValue,
    ) -> Option<Hypothesis> {
        if candidate.kind == ReferenceKind::SharedKey {
            return None;
        }
        // Unique fields are sorted by database, and only those of the column's own count.
        let all = self.all_referents;
        let database = &all[candidate.id.collection].database;
        let keys = self.collection_count();
        let start = keys + all[keys..].partition_point(|other| other.database < *database);
        let end = keys + all[keys..].partition_point(|other| other.database <= *database);

        let mut pool = Vec::new();
        for sampled in &self.draft(candidate.id).key_sample.values {
            let having = owners
                .get(&{ sampled.fingerprint })
                .map_or(&[][..], Vec::as_slice);
            let near = &having[having.partition_point(|it| *it < start)..];
            let near = &near[..near.partition_point(|it| *it < end)];
            if near.len() <= MANY_OWNERS {
                pool.extend_from_slice(near);
            }
        }
        pool.sort_unstable();
        pool.dedup();
        let is_unique = pool.iter().any(|it| all[*it].key == Some(candidate.id));
        let mut parents = Vec::new();
        for referent in pool {
            if let Some(suits) = self.suits_unique_field(candidate, is_unique, referent) {
                parents.push(Parent {
                    collection: referent,
                    suits,
                });
            }
        }
        parents.sort_by_key(|parent| std::cmp::Reverse(parent.suits));
        parents.truncate(MAX_PARENTS);
        match (&parents[..], candidate.form) {
            ([], _) => None,
            ([best, next, ..], Form::Small) if best.suits == next.suits => None,
            _ => Some(Hypothesis::Guess(parents)),
        }
    }

    /// How well the names agree, unless they agree too little. `is_unique` says that the column is
    /// a unique field itself.
    fn suits_unique_field(
        &self,
        candidate: &Candidate,
        is_unique: bool,
        referent: usize,
    ) -> Option<Suits> {
        let other = &self.all_referents[referent];
        let field = other.key.filter(|field| *field != candidate.id)?;
        let field_path = &self.draft(field).path;
        let is_bare_id = !FieldName::of(field_path).has_subject();
        // `productSku` is `product` before `sku`, and `sku` is nothing before it.
        let before =
            Words::of_field(&self.draft(candidate.id).path).before(&Words::of_field(field_path));
        let is_namesake = !is_bare_id && before.as_ref().is_some_and(|name| !name.has_subject());
        let by_both = before.map_or(Suits::No, |name| name.suits(&other.words));
        let by_collection = candidate.name.suits(&other.words);

        if field.collection == candidate.id.collection {
            // `managerEmail` refers to another document, where `contactEmail` may repeat its own.
            return (by_both == Suits::Role).then_some(Suits::Role);
        }
        // Of two unique namesakes, the one in the smaller collection refers to the other.
        let own = &self.all_referents[candidate.id.collection];
        let is_outranked =
            (own.documents, field.collection) < (other.documents, candidate.id.collection);
        let by_name = if is_namesake && (!is_unique || is_outranked) {
            Suits::Partly
        } else {
            Suits::No
        };
        let suits = by_both.max(by_collection).max(by_name);
        let is_allowed = match candidate.form {
            Form::Unique => suits > Suits::No || !is_unique,
            Form::Plain => suits > Suits::No,
            Form::Small => {
                by_both == Suits::Fully || (by_name > Suits::No && candidate.name.marked)
            }
        };
        is_allowed.then_some(suits)
    }
}
