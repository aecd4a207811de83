//! Takes from one batch the fingerprints of a column that may be a reference. It runs on any
//! worker.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::confirm::Counts;
use super::name_heuristics::Kin;
use super::propose::{Candidate, Hypothesis};
use super::referents::Referent;
use super::values::Reader;
use crate::profile::fingerprint;
use crate::shred::Batch;

/// A candidate's values, under the collection that their rows name if it is a DBRef.
pub type ValuesByCollection = BTreeMap<Option<usize>, Vec<u128>>;

/// The collections that have a key, by the fingerprints of their database's name and their own.
pub struct Directory(HashMap<(Option<u128>, u128), usize>);

impl Directory {
    pub fn new(referents: &[Referent]) -> Self {
        let keyed = referents
            .iter()
            .enumerate()
            .filter(|(_, referent)| referent.key.is_some());
        Self(
            keyed
                .map(|(index, found)| {
                    (
                        (
                            found.database.as_deref().map(fingerprint),
                            fingerprint(&found.name),
                        ),
                        index,
                    )
                })
                .collect(),
        )
    }
}

fn fingerprint(name: &str) -> u128 {
    fingerprint::of_text(name.as_bytes())
}

impl Candidate {
    /// `own_key` reads the key of each row's document, and is given where the column may refer to
    /// its own collection. `member` is the batch's database within a union.
    pub fn observe(
        &self,
        batch: &Batch,
        own_key: Option<&Reader>,
        own: &Referent,
        all: &Directory,
        member: Option<&[u8]>,
    ) -> (ValuesByCollection, Counts) {
        let mut counts = Counts::default();
        let mut fingerprints = Vec::new();
        match &self.hypothesis {
            Hypothesis::DbRef {
                collection,
                database,
            } => {
                let names = collection.prints_by_row(batch);
                let own_database = own.database.as_deref().map(fingerprint);
                let member = member.map(fingerprint::of_text);
                let databases = database
                    .as_ref()
                    .map(|database| database.prints_by_row(batch));
                let mut values = ValuesByCollection::new();
                self.reader.fingerprints(batch, |row, fingerprint| {
                    counts.rows += 1;
                    // An export does not say which database it is of.
                    let named = databases
                        .as_ref()
                        .and_then(|rows| rows[row])
                        .filter(|named| own_database.is_some() && Some(*named) != member);
                    if let Some(parent) =
                        names[row].and_then(|name| all.0.get(&(named.or(own_database), name)))
                    {
                        values.entry(Some(*parent)).or_default().push(fingerprint);
                    }
                });
                return (values, counts);
            }
            Hypothesis::Path(separator) => self.reader.values(batch, |_, text| {
                let parts = text
                    .split(|byte| byte == separator)
                    .filter(|part| !part.is_empty());
                fingerprints.extend(parts.map(fingerprint::of_text));
            }),
            Hypothesis::Guess(_) | Hypothesis::Given(_) => {
                fingerprints = self.reader.all_fingerprints(batch);
                counts.rows = fingerprints.len() as u64;
                if let Some(own_keys) = own_key.map(|key| key.runs(batch)) {
                    counts.own_keys = self.reader.count_equal(batch, &fingerprints, &own_keys);
                    if self.kin == Some(Kin::Ancestors) {
                        counts.lead_of_firsts = self.lead_of_firsts(batch, &own_keys);
                    }
                }
            }
        }
        let mut values = ValuesByCollection::new();
        if !fingerprints.is_empty() {
            values.insert(None, fingerprints);
        }
        (values, counts)
    }

    /// A tree has fewer roots than parents, which tells at which end its arrays of ancestors start.
    fn lead_of_firsts(&self, batch: &Batch, own_keys: &[(Range<usize>, u128)]) -> i64 {
        let fingerprints = self.reader.prints_by_row(batch);
        let mut firsts = HashSet::default();
        let mut lasts = HashSet::default();
        for (rows, _) in own_keys {
            if let [first, .., last] = fingerprints[rows.clone()] {
                firsts.extend(first);
                lasts.extend(last);
            }
        }
        firsts.len() as i64 - lasts.len() as i64
    }
}

impl Counts {
    pub fn add(&mut self, more: Self) {
        self.rows += more.rows;
        self.own_keys += more.own_keys;
        self.lead_of_firsts += more.lead_of_firsts;
    }
}
