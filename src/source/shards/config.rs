//! Reads how a cluster is laid out from the system collections of its backups, after their oplogs.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::document::{Value, documents, tag, valid_documents};
use crate::error::{Error, Result};
use crate::source::collection::Chunk;
use crate::source::oplog::{self, Replay};
use crate::source::part::{BUCKETS, CollectionPart};
use crate::source::passes::input_files::InputFiles;

const SHARDS: &str = "config.shards";
const DATABASES: &str = "config.databases";
const COLLECTIONS: &str = "config.collections";
const RANGES: &str = "config.chunks";
/// Each shard has its own name here.
const IDENTITY: &str = "admin.system.version";

pub struct ClusterConfig {
    /// The config server's backup.
    pub origin: PathBuf,
    /// By backup, the name of its shard.
    pub shard_of: BTreeMap<PathBuf, String>,
    /// The names of all the cluster's shards.
    pub shards: Vec<String>,
    /// By database, the shard that has its unsharded collections.
    pub primaries: HashMap<String, String>,
    /// By full name.
    sharded: HashMap<String, ShardedCollection>,
}

impl ClusterConfig {
    /// A time series is sharded by the fields of its buckets, and under their name.
    pub fn sharding_of(&self, part: &CollectionPart) -> Option<&ShardedCollection> {
        let buckets = format!("{}.{BUCKETS}{}", part.database.as_deref()?, part.name);
        self.sharded
            .get(&part.full_name())
            .or_else(|| self.sharded.get(&buckets))
    }
}

pub struct ShardedCollection {
    /// The shard key's fields, as a document.
    pub key: Vec<u8>,
    /// The least key of each range as a document, with the range's shard.
    pub ranges: Vec<(Vec<u8>, String)>,
}

/// By backup and full name, the documents of the collections that matter here.
type SystemDocuments = BTreeMap<(PathBuf, String), Vec<u8>>;

/// `None` if no backup is a config server's.
pub fn read(files: &mut InputFiles, replay: &mut Option<Replay>) -> Result<Option<ClusterConfig>> {
    let system = read_system_documents(files, replay)?;
    let mut servers = system
        .iter()
        .filter(|((_, name), bytes)| name == SHARDS && !bytes.is_empty());
    let Some(((origin, _), _)) = servers.next() else {
        return Ok(None);
    };
    if let Some(((other, _), _)) = servers.next() {
        let origin = origin.display();
        let other = other.display();
        return Err(Error::Usage(format!(
            "{origin} and {other} are both of a config server; give one"
        )));
    }
    let listed = |origin: &Path, name: &str| {
        let bytes = system.get(&(origin.into(), name.into()));
        documents(bytes.map_or(&[], Vec::as_slice)).flatten()
    };

    let mut shard_of = BTreeMap::new();
    for part in &files.catalog.parts {
        if !shard_of.contains_key(&part.origin) {
            let stated =
                listed(&part.origin, IDENTITY).find_map(|identity| text(identity, "shardName"));
            let name = stated.or_else(|| shard_by_folder(&part.origin, listed(origin, SHARDS)));
            shard_of.extend(name.map(|name| (part.origin.clone(), name)));
        }
    }
    let primary = |database| Some((text(database, "_id")?, text(database, "primary")?));
    Ok(Some(ClusterConfig {
        origin: origin.clone(),
        shard_of,
        shards: listed(origin, SHARDS)
            .filter_map(|shard| text(shard, "_id"))
            .collect(),
        primaries: listed(origin, DATABASES).filter_map(primary).collect(),
        sharded: sharded_collections(listed(origin, COLLECTIONS), listed(origin, RANGES)),
    }))
}

fn read_system_documents(
    files: &mut InputFiles,
    replay: &mut Option<Replay>,
) -> Result<SystemDocuments> {
    let mut names = Vec::new();
    let mut collection_of_part = vec![None; files.catalog.parts.len()];
    for (index, part) in files.catalog.parts.iter().enumerate() {
        let name = part.full_name();
        if part.is_held()
            && [SHARDS, DATABASES, COLLECTIONS, RANGES, IDENTITY].contains(&name.as_str())
        {
            collection_of_part[index] = Some(names.len());
            names.push((part.origin.clone(), name));
        }
    }
    // Nothing says who owns what if a part of that is missing, so `--salvage` is no way out.
    for (part, lack) in &files.catalog.lacks {
        if [SHARDS, DATABASES, COLLECTIONS, RANGES]
            .contains(&files.catalog.parts[*part].full_name().as_str())
        {
            return Err(lack.error());
        }
    }
    if let Some(replay) = replay {
        replay.check(&files.catalog.parts, &collection_of_part)?;
    }
    let mut system = SystemDocuments::new();
    let work = |chunk: Chunk, _| {
        for document in valid_documents(chunk.bytes) {
            document?;
        }
        Ok((chunk.collection, chunk.bytes.to_vec()))
    };
    let gather = |(number, bytes): (usize, Vec<u8>)| {
        let name = names[number].clone();
        system.entry(name).or_default().extend(bytes);
        Ok(ControlFlow::Continue(()))
    };
    oplog::pass(files, replay, &collection_of_part, work, gather)?;
    Ok(system)
}

/// A backup without `admin` can still lie in a folder that is named after its shard or replica set.
fn shard_by_folder<'a>(
    origin: &Path,
    mut shards: impl Iterator<Item = Value<'a>>,
) -> Option<String> {
    let folder = origin.file_name()?.to_str()?;
    shards.find_map(|shard| {
        let name = text(shard, "_id")?;
        let host = text(shard, "host")?;
        (name == folder || host.split('/').next() == Some(folder)).then_some(name)
    })
}

fn sharded_collections<'a>(
    collections: impl Iterator<Item = Value<'a>>,
    ranges: impl Iterator<Item = Value<'a>>,
) -> HashMap<String, ShardedCollection> {
    let mut sharded = HashMap::new();
    let mut name_of_uuid = HashMap::new();
    for collection in collections {
        if let Some(name) = text(collection, "_id")
            && let Some(key) = collection.field("key", tag::DOCUMENT)
            && !collection.is_set("dropped")
        {
            if let Some(uuid) = collection.field("uuid", tag::BINARY) {
                name_of_uuid.insert(uuid.bytes(), name.clone());
            }
            sharded.insert(
                name,
                ShardedCollection {
                    key: key.bytes().into(),
                    ranges: Vec::new(),
                },
            );
        }
    }
    for range in ranges {
        // From 5.0 on, a range names its collection by UUID.
        let by_uuid = || {
            name_of_uuid
                .get(range.field("uuid", tag::BINARY)?.bytes())
                .cloned()
        };
        if let Some(name) = text(range, "ns").or_else(by_uuid)
            && let Some(collection) = sharded.get_mut(&name)
            && let (Some(least), Some(shard)) =
                (range.field("min", tag::DOCUMENT), text(range, "shard"))
        {
            collection.ranges.push((least.bytes().into(), shard));
        }
    }
    sharded
}

fn text(document: Value, key: &str) -> Option<String> {
    document.text_field(key).map(String::from)
}
