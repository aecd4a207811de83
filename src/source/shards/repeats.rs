//! Looks for an `_id` in two shards, which without the config server may be an orphan or not.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use crate::document::valid_documents;
use crate::error::{Error, Result};
use crate::source::collection::Chunk;
use crate::source::oplog::{self, IdHasher, Replay};
use crate::source::passes::input_files::InputFiles;
use crate::source::resources::Resources;
use crate::source::storage::store::{Store, array};
use crate::words::{counted, shell_word};

/// The hash of the collection and the `_id`, and then the part.
const RECORD_BYTES: usize = 24;

/// Reads the collections that are in several shards, and fails if two shards have one `_id`.
pub fn refuse(
    files: &mut InputFiles,
    replay: &mut Option<Replay>,
    collection_of_part: &[Option<usize>],
    resources: &Resources,
) -> Result<()> {
    let mut shards = HashMap::<usize, BTreeSet<_>>::new();
    for (part, collection) in files.catalog.parts.iter().zip(collection_of_part) {
        if let Some(collection) = collection {
            shards.entry(*collection).or_default().insert(&part.origin);
        }
    }
    let is_spread = |collection: &usize| shards[collection].len() > 1;
    let spread: Vec<_> = collection_of_part
        .iter()
        .map(|number| number.filter(is_spread))
        .collect();

    let hasher = IdHasher::new();
    let work = |chunk: Chunk, part: usize| {
        let mut records = Vec::new();
        let mut scratch = Vec::new();
        for document in valid_documents(chunk.bytes) {
            if let Some(id) = document?.get(b"_id")? {
                records.extend(hasher.of(chunk.collection, id, &mut scratch)?.to_be_bytes());
                records.extend((part as u64).to_be_bytes());
            }
        }
        Ok(records)
    };
    let mut store = Store::new(resources);
    oplog::pass(files, replay, &spread, work, |records: Vec<u8>| {
        store.append(&[&records])?;
        Ok(ControlFlow::Continue(()))
    })?;

    let sorted = store.into_sorted::<RECORD_BYTES>()?;
    let part_of = |record: &[u8; RECORD_BYTES]| u64::from_be_bytes(array(record, 16)) as usize;
    let parts = &files.catalog.parts;
    let mut repeats = HashMap::<(usize, usize), u64>::new();
    let records = sorted.as_chunks().0;
    for (one, other) in records.iter().zip(records.iter().skip(1)) {
        let pair = (part_of(one), part_of(other));
        if one[..16] == other[..16] && parts[pair.0].origin != parts[pair.1].origin {
            *repeats.entry(pair).or_default() += 1;
        }
    }
    let Some((count, (one, other))) = repeats.into_iter().map(|(pair, count)| (count, pair)).max()
    else {
        return Ok(());
    };
    let one = &parts[one];
    let other = &parts[other];
    Err(Error::Input(format!(
        "{} and {} have {} of {} in common, and only the config server knows which copies are \
         orphans; add its backup to the inputs, or dump through mongos. To keep every copy, \
         convert this collection alone, with --include {} --collection {} in place of --shards",
        one.origin.display(),
        other.origin.display(),
        counted(count, "_id"),
        one.full_name(),
        shell_word(&one.full_name()),
        shell_word(&one.name)
    )))
}
