//! Lists what a column can refer to, and finds which of those hold the values that pass 1 sampled.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::name_heuristics::{FieldName, Words};
use super::{ColumnId, field_columns};
use crate::error::Result;
use crate::mapping::{Mapping, Path};
use crate::plan::{InferredSchema, Plan, Profiled, usual_key};
use crate::profile::{FingerprintStore, KeyCheck, WantedKeys};
use crate::target::Type;

/// For a sampled key, the referents that have it, in order.
pub type ReferentsByValue = HashMap<u128, Vec<usize>>;

/// The values of every referent, as pass 1 left them.
pub struct KeySets {
    pub checks: Vec<KeyCheck>,
    pub store: FingerprintStore,
}

impl KeySets {
    /// `unique_values` has, for each collection, those of each of its unique fields.
    pub fn new(
        mut checks: Vec<KeyCheck>,
        unique_values: Vec<Vec<KeyCheck>>,
        store: FingerprintStore,
    ) -> Self {
        checks.extend(unique_values.into_iter().flatten());
        Self { checks, store }
    }

    pub(super) fn read(
        &self,
        collection: usize,
        bucket: usize,
        visit: impl FnMut(u128),
    ) -> Result<()> {
        self.checks[collection].read(&self.store, bucket, visit)
    }

    /// Looks up the sampled keys of all columns.
    pub fn owners(&self, schema: &InferredSchema) -> Result<ReferentsByValue> {
        let mut wanted = HashSet::default();
        for column in schema
            .collections
            .iter()
            .flat_map(|collection| &collection.columns)
        {
            let could_be_path =
                !column.key_sample.heads.is_empty() && FieldName::of(&column.path).could_be_path();
            let heads = column.key_sample.heads.iter().map(|head| head.0);
            let values = column
                .key_sample
                .values
                .iter()
                .map(|sampled| sampled.fingerprint);
            wanted.extend(values);
            if could_be_path {
                wanted.extend(heads);
            }
        }
        let wanted = WantedKeys::new(wanted);
        let pieces = self
            .checks
            .iter()
            .enumerate()
            .flat_map(|(referent, keys)| keys.pieces().map(move |it| (referent, it)));
        let found = pieces
            .collect::<Vec<_>>()
            .into_par_iter()
            .map(|(collection, piece)| Ok((collection, wanted.among(&piece, &self.store)?)));
        let mut owners = ReferentsByValue::default();
        for (collection, found) in found.collect::<Result<Vec<_>>>()? {
            for fingerprint in found {
                let owners = owners.entry(fingerprint).or_default();
                if owners.last() != Some(&collection) {
                    owners.push(collection);
                }
            }
        }
        Ok(owners)
    }
}

/// What a column can refer to. The first referents are the collections' keys, each with the index
/// of its collection. The fields with a unique index follow.
#[derive(Clone)]
pub struct Referent {
    pub database: Option<String>,
    pub name: String,
    pub words: Words,
    pub documents: u64,
    /// It is of a union, so its keys have a [`crate::profile::KeyScope`].
    pub is_scoped: bool,
    /// The one column that holds all its values, if there is such a column.
    pub key: Option<ColumnId>,
}

pub fn referents(
    profiles: &[Profiled],
    unique_fields: &[Vec<Path>],
    mapping: &Mapping,
    plan: &Plan,
) -> Vec<Referent> {
    let referent = |(
        collection,
        Profiled {
            database,
            name,
            union,
            profile,
        },
    ): (usize, &Profiled)| {
        let mut paths = mapping.key_paths(database.as_deref(), name);
        if paths == [Path::field("_id")] {
            paths = vec![usual_key(&profile.root)];
        }
        let key = match &paths[..] {
            [path] if profile.key.first_lacking(&paths).is_none() => {
                only_column(plan, collection, path)
            }
            _ => None,
        };
        Referent {
            database: database.clone(),
            name: name.clone(),
            words: Words::of(name),
            documents: profile.root.instances,
            is_scoped: union.is_some(),
            key,
        }
    };
    let mut all: Vec<_> = profiles.iter().enumerate().map(referent).collect();
    for (collection, paths) in unique_fields.iter().enumerate() {
        for path in paths {
            let own = all[collection].clone();
            // A mapping can make a unique field the key, which is a referent already.
            let key = only_column(plan, collection, path).filter(|id| Some(*id) != own.key);
            all.push(Referent { key, ..own });
        }
    }
    all
}

/// The column of a path, if it has just one, and that can hold keys.
fn only_column(plan: &Plan, collection: usize, path: &Path) -> Option<ColumnId> {
    let mut columns =
        field_columns(plan, collection).filter(|placed| placed.column.path.as_ref() == Some(path));
    match (columns.next(), columns.next()) {
        (Some(only), None) if holds_keys(&only.column.shape.ty) => Some(only.id),
        _ => None,
    }
}

pub fn holds_keys(ty: &Type) -> bool {
    matches!(
        ty,
        Type::ObjectId | Type::Uuid | Type::String | Type::Int { .. } | Type::Double | Type::Binary
    )
}
