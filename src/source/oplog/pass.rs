//! One pass under replay: the documents without writes as the files hold them, then those with
//! writes.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::ops::ControlFlow;

use bytes::Bytes;

use super::index::{Effect, IdHasher, WriteIndex};
use super::refusal::Refusal;
use super::replay::Replay;
use super::tree::EditedValue;
use super::update;
use crate::document::{Malformed, documents, tag, validate};
use crate::error::{Error, Result};
use crate::source::choice::sieve;
use crate::source::collection::Chunk;
use crate::source::part::CollectionPart;
use crate::source::passes::input_files::InputFiles;
use crate::source::passes::ordered;
use crate::source::resources::CHUNK_BYTES;
use crate::source::storage::spool::{Spool, Stored};

/// The fraction of the memory in which rewritten documents wait for the next pass.
const MEMORY_SHARE: usize = 8;

/// As [`InputFiles::pass`], with the oplog applied if there is one.
pub fn pass<T: Send>(
    files: &mut InputFiles,
    replay: &mut Option<Replay>,
    collection_of_part: &[Option<usize>],
    work: impl Fn(Chunk, usize) -> Result<T> + Sync,
    gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
) -> Result<()> {
    match replay {
        Some(replay) => replay.pass(files, collection_of_part, work, gather),
        None => files.pass(collection_of_part, work, gather).map(drop),
    }
}

impl Replay {
    fn pass<T: Send>(
        &mut self,
        files: &mut InputFiles,
        collection_of_part: &[Option<usize>],
        work: impl Fn(Chunk, usize) -> Result<T> + Sync,
        mut gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<()> {
        let written: Vec<bool> = (0..collection_of_part.len())
            .map(|part| self.write_log.has_writes(part))
            .collect();
        let is_due = |part: usize| {
            written[part]
                && collection_of_part[part].is_some()
                && !self.rewritten.contains_key(&part)
        };
        let due: Vec<bool> = (0..collection_of_part.len()).map(is_due).collect();
        let written_ids = WrittenIds {
            writes: &self.writes,
            keys: self.write_log.keys,
        };
        let mut chunks: HashMap<usize, usize> = HashMap::new();
        let sift = |chunk: Chunk, part: usize| {
            let (bytes, originals) = if written[part] {
                written_ids.sift(chunk.bytes, part, due[part])?
            } else {
                (chunk.bytes.into(), Vec::new())
            };
            let bytes = &bytes;
            let result = work(Chunk { bytes, ..chunk }, part)?;
            Ok((result, chunk.collection, part, originals))
        };
        let keep_originals = |(result, collection, part, originals): (T, usize, usize, Vec<u8>)| {
            *chunks.entry(collection).or_default() += 1;
            for original in documents(&originals) {
                let original = original?;
                let id = original.get(b"_id")?.ok_or(Malformed)?;
                self.write_log.write(part, id, Effect::Put, 0, original)?;
            }
            gather(result)
        };
        let flow = files.pass(collection_of_part, sift, keep_originals)?;
        if flow.is_break() {
            return Ok(());
        }
        if due.contains(&true) {
            let mut rewritten = self.rewrite(files, &due)?;
            self.rewritten.append(&mut rewritten);
        }
        let raw_chunks = self
            .rewritten
            .iter()
            .flat_map(|(part, raw_chunks)| raw_chunks.iter().map(|raw| (*part, raw)));
        let jobs = raw_chunks.filter_map(|(part, stored)| {
            let collection = collection_of_part[part]?;
            let index = chunks.entry(collection).or_default();
            Some((part, collection, mem::replace(index, *index + 1), stored))
        });
        let run = |(part, collection, index, stored): (usize, usize, usize, &Stored)| {
            self.resources.check_cancel()?;
            work(
                Chunk {
                    collection,
                    index,
                    bytes: &stored.load()?,
                },
                part,
            )
        };
        let stop = ordered::run(vec![jobs], files.job_limit(), run, |result| {
            match result.and_then(&mut gather) {
                Ok(flow) => flow.map_break(Ok),
                Err(error) => ControlFlow::Break(Err(error)),
            }
        });
        stop.unwrap_or(Ok(()))
    }

    /// What the writes make of the documents of the parts that are `due`, in the order of their
    /// first writes.
    fn rewrite(
        &mut self,
        files: &InputFiles,
        due: &[bool],
    ) -> Result<BTreeMap<usize, Vec<Stored>>> {
        let originals = self.write_log.take_index(&self.resources)?;
        let salvaged = files
            .losses
            .as_ref()
            .is_some_and(|losses| !losses.summary().is_empty());
        let spool = Spool::new(
            &self.resources.temp_dir,
            self.resources.memory / MEMORY_SHARE,
        );
        let mut rewritten = BTreeMap::<_, Vec<_>>::new();
        let mut raw = Vec::new();
        let mut keys = self
            .writes
            .documents(&self.resources)?
            .filter(|(part, _)| due[*part])
            .peekable();
        while let Some(&(number, _)) = keys.peek() {
            let part = &files.catalog.parts[number];
            let mut unpacked = 0;
            // The original can be among the damage, and servers before 5.0 log no eviction from a
            // capped collection.
            let may_be_gone = salvaged || part.metadata.0["options"]["capped"] == true;
            let series = part.series();
            while let Some((_, key)) =
                keys.next_if(|(next, _)| *next == number && unpacked < CHUNK_BYTES)
            {
                self.resources.check_cancel()?;
                let refuse = |offset, refusal| self.refusal(number, part, offset, refusal);
                let Some((offset, document)) = self.replay(key, &originals, may_be_gone, refuse)?
                else {
                    continue;
                };
                let size = match &series {
                    Some(series) => (series.check(&document).ok())
                        .and_then(|_| series.unpacked_size(&document).ok())
                        .ok_or(Refusal("it leaves a bucket that cannot be unpacked")),
                    None => validate(&document).or(Err(Refusal("it nests too deeply"))),
                };
                unpacked += size.map_err(|refusal| refuse(offset, refusal))?;
                raw.extend_from_slice(&document);
            }
            let raw_chunks = rewritten.entry(number).or_default();
            if !raw.is_empty() {
                raw_chunks.push(spool.keep(mem::take(&mut raw).into())?);
            }
        }
        Ok(rewritten)
    }

    /// One document after its last write, with the offset of that write's entry.
    fn replay(
        &self,
        key: u128,
        originals: &WriteIndex,
        may_be_gone: bool,
        refuse: impl Fn(u64, Refusal) -> Error,
    ) -> Result<Option<(u64, Bytes)>> {
        let writes = self.writes.get(key);
        let updates = writes
            .clone()
            .rev()
            .take_while(|write| write.effect == Effect::Update)
            .count();
        let updates_start = writes.len() - updates;
        // Of a document that the dump holds twice, the first copy counts.
        let start = match updates_start.checked_sub(1) {
            Some(last) => writes.clone().nth(last),
            None => originals.get(key).next(),
        };
        let mut updates = writes.skip(updates_start);
        let Some(start) = start.filter(|start| start.effect == Effect::Put) else {
            let (false, Some(orphan)) = (may_be_gone, updates.next()) else {
                return Ok(None);
            };
            let cause = Refusal("it updates a document that neither the dump nor the oplog holds");
            return Err(refuse(self.write_log.read(orphan.stored)?.0, cause));
        };
        let (mut offset, document) = self.write_log.read(start.stored)?;
        let mut document = EditedValue::Whole(tag::DOCUMENT, document);
        for write in updates {
            let update;
            (offset, update) = self.write_log.read(write.stored)?;
            update::apply(&mut document, &update).map_err(|refusal| refuse(offset, refusal))?;
        }
        match document.into_bytes() {
            Ok(bytes) => Ok(Some((offset, bytes))),
            Err(refusal) => Err(refuse(offset, refusal)),
        }
    }

    fn refusal(
        &self,
        number: usize,
        part: &CollectionPart,
        offset: u64,
        refusal: Refusal,
    ) -> Error {
        let oplog = self
            .oplogs
            .iter()
            .find(|oplog| oplog.parts.contains(&number));
        oplog
            .expect("a part with writes has an oplog")
            .error(Some(offset), Some(part), refusal)
    }
}

/// Takes the documents that have writes out of a chunk.
struct WrittenIds<'a> {
    writes: &'a WriteIndex,
    keys: IdHasher,
}

impl WrittenIds<'_> {
    /// The documents without writes, and if wanted those that only updates apply to.
    fn sift<'a>(
        &self,
        bytes: &'a [u8],
        part: usize,
        wants_originals: bool,
    ) -> Result<(Cow<'a, [u8]>, Vec<u8>), Malformed> {
        let mut originals = Vec::new();
        let mut scratch = Vec::new();
        let kept = sieve::retain(bytes, |document| {
            let Some(id) = document.get(b"_id")? else {
                return Ok(true);
            };
            let mut writes = self.writes.get(self.keys.of(part, id, &mut scratch)?);
            let is_untouched = writes.len() == 0;
            if !is_untouched
                && wants_originals
                && writes.all(|write| write.effect == Effect::Update)
            {
                originals.extend_from_slice(document.bytes());
            }
            Ok(is_untouched)
        })?;
        Ok((kept, originals))
    }
}
