//! Collections as something to refer to: their keys, and which witnesses are among those.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::names::{FieldName, Words};
use super::{Site, field_columns};
use crate::error::Result;
use crate::mapping::{Mapping, Path};
use crate::plan::{Plan, Profiled, Schema, usual_key};
use crate::profile::{KeyCheck, PrintStore, spread};
use crate::target::Type;

/// For a witness, the collections that have it as a key, in order.
pub type Owners = HashMap<u128, Vec<usize>>;

/// The keys of every collection, as pass 1 left them.
pub struct KeySets {
    pub checks: Vec<KeyCheck>,
    pub store: PrintStore,
}

impl KeySets {
    pub(super) fn read(
        &self,
        collection: usize,
        bucket: usize,
        visit: impl FnMut(u128),
    ) -> Result<()> {
        self.checks[collection].read(&self.store, bucket, visit)
    }

    /// Looks the witnesses of all columns up.
    pub fn owners(&self, schema: &Schema) -> Result<Owners> {
        let mut wanted = HashSet::default();
        for column in schema
            .collections
            .iter()
            .flat_map(|collection| &collection.columns)
        {
            let could_be_path =
                !column.witnesses.heads.is_empty() && FieldName::of(&column.path).could_be_path();
            let heads = column
                .witnesses
                .heads
                .iter()
                .map(|head| head.0)
                .filter(|_| could_be_path);
            let values = column.witnesses.values.iter().map(|witness| witness.print);
            wanted.extend(values.chain(heads));
        }
        // Nearly no key is wanted, and this tells so sooner than the set.
        let (mut hints, hint) = (vec![false; 1 << 15], |print| (spread(print) >> 49) as usize);
        wanted.iter().for_each(|print| hints[hint(*print)] = true);
        let pieces = self
            .checks
            .iter()
            .enumerate()
            .flat_map(|(place, keys)| keys.pieces().map(move |it| (place, it)));
        let found = pieces
            .collect::<Vec<_>>()
            .into_par_iter()
            .map(|(collection, piece)| {
                let mut found = HashSet::default();
                piece.read(&self.store, |print| {
                    if hints[hint(print)] && wanted.contains(&print) {
                        found.insert(print);
                    }
                })?;
                Ok((collection, found))
            });
        let mut owners = Owners::default();
        for (collection, found) in found.collect::<Result<Vec<_>>>()? {
            for print in found {
                let owners = owners.entry(print).or_default();
                owners.extend((owners.last() != Some(&collection)).then_some(collection));
            }
        }
        Ok(owners)
    }
}

pub struct Referent {
    pub database: Option<String>,
    pub name: String,
    pub words: Words,
    pub documents: u64,
    /// The one column that holds every document's key, if there is such a column.
    pub key: Option<Site>,
}

pub fn referents(profiles: &[Profiled], mapping: &Mapping, plan: &Plan) -> Vec<Referent> {
    let referent = |(
        collection,
        Profiled {
            database,
            name,
            profile,
        },
    ): (usize, &Profiled)| {
        let mut paths = mapping.key_paths(database.as_deref(), name);
        if paths == [Path::field("_id")] {
            paths = vec![usual_key(&profile.root)];
        }
        let mut columns = field_columns(plan, collection)
            .filter(|placed| placed.column.path.as_ref() == paths.first());
        let only = columns
            .next()
            .filter(|_| columns.next().is_none() && paths.len() == 1);
        let key = only.filter(|key| {
            profile.key.first_lacking(&paths).is_none() && holds_keys(&key.column.shape.ty)
        });
        let (database, words, documents) =
            (database.clone(), Words::of(name), profile.root.instances);
        Referent {
            database,
            name: name.clone(),
            words,
            documents,
            key: key.map(|key| key.site),
        }
    };
    profiles.iter().enumerate().map(referent).collect()
}

pub fn holds_keys(ty: &Type) -> bool {
    matches!(
        ty,
        Type::ObjectId | Type::Uuid | Type::String | Type::Int { .. } | Type::Double | Type::Binary
    )
}
