//! Decides which proposed references the values bear out.
//!
//! The less a match proves, the more is asked of it. An ObjectId that is a key of a collection
//! refers to it almost surely, while the number 3 is a key of many, and needs a telling name too.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::ColumnId;
use super::join::{Among, Count, Matches};
use super::name_heuristics::{Kin, Suits};
use super::propose::{Candidate, Hypothesis, Parent};
use super::referents::Referent;
use crate::plan::{Cardinality, ReferenceKind};
use crate::profile::Form;

/// A bare name such as `customer` makes small numbers a reference only if they reach half the keys,
/// or this many.
const MANY_KEYS: u64 = 200;

/// A reference, in every target.
#[derive(Debug, Clone)]
pub struct Link {
    pub from: ColumnId,
    pub to: ColumnId,
    pub kind: ReferenceKind,
    pub cardinality: Cardinality,
    pub values: u64,
    pub orphans: u64,
    /// Other rows of the column refer to something else.
    pub partial: bool,
}

/// What pass 2 counted of a candidate, besides its values.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    /// Rows with a value.
    pub rows: u64,
    /// Those whose value is their own document's key.
    pub own_keys: u64,
    /// Over all chunks, how many more distinct values start an array than end one.
    pub lead_of_firsts: i64,
}

impl Candidate {
    /// The link to the collection that the mapping or a DBRef names.
    pub fn declared(&self, to: ColumnId, matches: &Matches, counts: Counts) -> Link {
        self.link(
            to,
            matches.count(|among| among != 0),
            matches.count(|among| among == 0).rows,
            counts,
        )
    }

    /// The links to those of `parents` that the values confirm.
    pub fn confirmed(
        &self,
        parents: &[Parent],
        matches: &Matches,
        counts: Counts,
        all: &[Referent],
    ) -> Vec<Link> {
        let own = &all[self.id.collection];
        let mut taken: Among = 0;
        let mut chosen: Vec<(Parent, Count)> = Vec::new();
        // Only ids that are unique everywhere can tell which of several collections each row means.
        while chosen.is_empty()
            || (self.form == Form::Unique && self.kind != ReferenceKind::SharedKey)
        {
            let fresh =
                |bit: usize| matches.count(|among| among & taken == 0 && among >> bit & 1 == 1);
            let options = parents
                .iter()
                .enumerate()
                .map(|(bit, parent)| (bit, *parent, fresh(bit)));
            let best = options
                .filter(|(_, parent, count)| self.is_plausible(*parent, *count, counts, all))
                .max_by_key(|(bit, parent, count)| {
                    let is_near = all[parent.collection].database == own.database;
                    (
                        is_near,
                        (self.form != Form::Unique).then_some(parent.suits),
                        count.rows,
                        Reverse(*bit),
                    )
                });
            let Some((bit, parent, count)) = best else {
                break;
            };
            taken |= 1 << bit;
            chosen.push((parent, count));
        }
        let mut orphans = matches.count(|among| among & taken == 0).rows;
        let is_named = chosen
            .first()
            .is_some_and(|(parent, _)| parent.suits == Suits::Fully);
        if self.form == Form::Unique && !is_named && 2 * orphans > counts.rows {
            return Vec::new();
        }
        // The orphans go to the collection that most rows refer to.
        let link = |(parent, count): (Parent, Count)| {
            Some(self.link(
                all[parent.collection].key?,
                count,
                std::mem::take(&mut orphans),
                counts,
            ))
        };
        chosen.into_iter().filter_map(link).collect()
    }

    fn is_plausible(
        &self,
        parent: Parent,
        matched: Count,
        counts: Counts,
        all: &[Referent],
    ) -> bool {
        let is_own = parent.collection == self.id.collection;
        let keys = all[parent.collection].documents;
        if matched.rows == 0 || (is_own && counts.own_keys == counts.rows) {
            return false;
        }
        let kin = if is_own { self.kin } else { None };
        let is_named = kin.is_some() || (self.name.marked && parent.suits == Suits::Fully);
        // Half of the values must match under a telling name, and nine in ten under any other.
        let has_enough = matched.rows * 10 >= counts.rows * if is_named { 5 } else { 9 };
        match (self.form, kin) {
            (Form::Unique, _) => true,
            (Form::Plain, _) => has_enough,
            // A tree has a root.
            (Form::Small, Some(Kin::Parent)) => {
                has_enough && matched.rows.saturating_sub(counts.own_keys) < keys
            }
            (Form::Small, _) => {
                has_enough
                    && (kin.is_some()
                        || self.name.marked
                        || matched.distinct >= MANY_KEYS.min(keys.div_ceil(2)))
            }
        }
    }

    fn link(&self, to: ColumnId, matched: Count, orphans: u64, counts: Counts) -> Link {
        let cardinality = match (matched.rows > matched.distinct, self.repeated) {
            (false, false) => Cardinality::OneToOne,
            (true, false) => Cardinality::ManyToOne,
            (false, true) => Cardinality::OneToMany,
            (true, true) => Cardinality::ManyToMany,
        };
        let values = matched.rows + orphans;
        Link {
            from: self.id,
            to,
            kind: self.kind,
            cardinality,
            values,
            orphans,
            partial: values < counts.rows,
        }
    }

    /// The collections to join the values with. Those of a DBRef come grouped by the collection
    /// that they name.
    pub fn parents(&self, named: Option<usize>) -> Vec<usize> {
        match &self.hypothesis {
            Hypothesis::Guess(parents) => parents.iter().map(|parent| parent.collection).collect(),
            Hypothesis::Given(parent) => vec![*parent],
            Hypothesis::DbRef { .. } => named.into_iter().collect(),
            Hypothesis::Path(_) => vec![self.id.collection],
        }
    }
}

/// Whether the parts of a text are its collection's keys often enough to make it a materialized
/// path.
pub fn is_path(matches: &Matches) -> bool {
    let matched = matches.count(|among| among != 0).rows;
    matched > 0 && matched * 10 >= matches.count(|_| true).rows * 8
}
