//! Tells a shard's own documents from its orphans, by the ranges of the shard key.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::config::{ClusterConfig, ShardedCollection};
use super::hash::hashed;
use super::order::compare;
use crate::document::{Malformed, Value, tag};
use crate::error::{Error, Result};
use crate::source::choice::sieve;
use crate::source::damage::lack::Lack;
use crate::source::part::CollectionPart;
use crate::source::passes::input_files::InputFiles;

pub struct Ownership {
    /// By part. One that is not listed owns all its documents.
    claims: HashMap<usize, ShardClaim>,
}

/// The documents of one collection that one shard owns.
struct ShardClaim {
    /// The shard key: each field's path, and whether it is hashed.
    key: Vec<(Vec<u8>, bool)>,
    /// In order, each key from which on the answer changes, as a document. It starts as no.
    turns: Vec<Vec<u8>>,
}

impl Ownership {
    pub fn new(
        config: &ClusterConfig,
        files: &InputFiles,
        collection_of_part: &[Option<usize>],
    ) -> Result<Self> {
        check_shards(config, files)?;
        check_holders(config, files, collection_of_part)?;
        let mut claims = HashMap::new();
        for (index, part) in files.catalog.parts.iter().enumerate() {
            if collection_of_part[index].is_some() && part.internal().is_none() {
                claims.extend(ShardClaim::of(part, config)?.map(|claim| (index, claim)));
            }
        }
        Ok(Self { claims })
    }

    /// The documents that the part's shard owns, and the number of the others.
    pub fn sift<'a>(
        &self,
        bytes: &'a [u8],
        part: usize,
    ) -> Result<(Cow<'a, [u8]>, u64), Malformed> {
        let Some(claim) = self.claims.get(&part) else {
            return Ok((bytes.into(), 0));
        };
        let mut orphans = 0;
        let kept = sieve::retain(bytes, |document| {
            let is_owned = claim.owns(document)?;
            orphans += u64::from(!is_owned);
            Ok(is_owned)
        })?;
        Ok((kept, orphans))
    }
}

/// Every shard of the cluster must be among the inputs, and only once.
fn check_shards(config: &ClusterConfig, files: &InputFiles) -> Result<()> {
    for shard in &config.shards {
        let mut backups = config.shard_of.iter().filter(|(_, name)| *name == shard);
        match (backups.next(), backups.next()) {
            (Some(_), None) => {}
            (Some((one, _)), Some((other, _))) => {
                let one = one.display();
                let other = other.display();
                return Err(Error::Usage(format!(
                    "{one} and {other} are both of the shard {shard}; give one"
                )));
            }
            (None, _) => {
                let lack = Lack {
                    path: config.origin.join(shard),
                    name: format!("the shard {shard}"),
                    problem: "is a shard that the config server lists, but no input is its \
                              backup; give that too, with its admin database"
                        .into(),
                };
                lack.tolerate(files.losses.as_ref())?;
            }
        }
    }
    Ok(())
}

/// A shard that owns a range of a collection has that collection, and so must its backup. mongodump
/// leaves out a time series on all shards but one, since only that has its view.
fn check_holders(
    config: &ClusterConfig,
    files: &InputFiles,
    collection_of_part: &[Option<usize>],
) -> Result<()> {
    let mut holders = BTreeMap::new();
    for (part, chosen) in files.catalog.parts.iter().zip(collection_of_part) {
        if let (Some(_), Some(collection)) = (chosen, config.sharding_of(part)) {
            let (_, origins) = holders
                .entry(part.full_name())
                .or_insert((collection, BTreeSet::new()));
            origins.insert(&part.origin);
        }
    }
    for (name, (collection, origins)) in holders {
        for (origin, shard) in &config.shard_of {
            if !origins.contains(origin)
                && collection.ranges.iter().any(|(_, owner)| owner == shard)
            {
                let lack = Lack {
                    path: origin.clone(),
                    name: format!("the shard {shard}"),
                    problem: format!(
                        "lacks {name}, of which its shard owns a part; dump that through mongos \
                         and --exclude it here, or give the shards' data folders"
                    ),
                };
                lack.tolerate(files.losses.as_ref())?;
            }
        }
    }
    Ok(())
}

impl ShardClaim {
    /// `None` if the part's shard owns the whole collection.
    fn of(part: &CollectionPart, config: &ClusterConfig) -> Result<Option<Self>> {
        let name = part.full_name();
        let origin = part.origin.display();
        let database = part.database.as_deref().unwrap_or_default();
        let Some(shard) = config
            .shard_of
            .get(&part.origin)
            .filter(|shard| config.shards.contains(shard))
        else {
            return Err(Error::Input(format!(
                "{origin} holds {name}, but is no shard that the config server lists; give each \
                 shard's backup with its admin database, which has the shard's name"
            )));
        };
        match config.sharding_of(part) {
            Some(collection) => Self::of_ranges(collection, shard).map(Some).ok_or_else(|| {
                Error::Input(format!(
                    "{} does not say where all of {name} lies; give a whole \
                     backup of the config server",
                    config.origin.display()
                ))
            }),
            None if config
                .primaries
                .get(database)
                .is_none_or(|primary| primary == shard) =>
            {
                Ok(None)
            }
            None => Ok(Some(Self {
                key: Vec::new(),
                turns: Vec::new(),
            })),
        }
    }

    fn of_ranges(collection: &ShardedCollection, shard: &str) -> Option<Self> {
        let mut key = Vec::new();
        for (path, kind) in Value::read(tag::DOCUMENT, &collection.key)
            .ok()?
            .elements()
            .flatten()
        {
            key.push((path.to_vec(), kind.tag == tag::STRING));
        }
        let mut ranges = Vec::new();
        for (least, owner) in &collection.ranges {
            ranges.push((Value::read(tag::DOCUMENT, least).ok()?, owner == shard));
        }
        ranges.sort_by(|(one, _), (other, _)| compare(*one, *other));
        let (first, _) = ranges.first()?;
        if first
            .elements()
            .flatten()
            .any(|(_, value)| value.tag != tag::MIN_KEY)
        {
            return None;
        }
        let mut turns = Vec::new();
        for (least, is_owned) in ranges {
            if is_owned == (turns.len() % 2 == 0) {
                turns.push(least.bytes().to_vec());
            }
        }
        Some(Self { key, turns })
    }

    fn owns(&self, document: Value) -> Result<bool, Malformed> {
        let mut values = Vec::with_capacity(self.key.len());
        for (path, is_hashed) in &self.key {
            let value = field_at(document, path)?;
            let hash = if *is_hashed {
                Some(hashed(value)?.to_le_bytes())
            } else {
                None
            };
            values.push((value, hash));
        }
        let is_reached = |least: &Vec<u8>| {
            let bounds = Value::read(tag::DOCUMENT, least)
                .into_iter()
                .flat_map(Value::elements);
            for ((value, hash), (_, bound)) in values.iter().zip(bounds.flatten()) {
                let hash = hash
                    .as_ref()
                    .and_then(|hash| Value::read(tag::INT64, hash).ok());
                let order = compare(hash.unwrap_or(*value), bound);
                if order.is_ne() {
                    return order.is_gt();
                }
            }
            true
        };
        Ok(self.turns.partition_point(is_reached) % 2 == 1)
    }
}

/// A field of the shard key that is missing counts as null.
fn field_at<'a>(document: Value<'a>, path: &[u8]) -> Result<Value<'a>, Malformed> {
    let mut value = document;
    for name in path.split(|byte| *byte == b'.') {
        let inner = if value.tag == tag::DOCUMENT {
            value.get(name)?
        } else {
            None
        };
        match inner {
            Some(inner) => value = inner,
            None => return Value::read(tag::NULL, &[]),
        }
    }
    Ok(value)
}
