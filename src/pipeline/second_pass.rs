//! Pass 2: each chunk is transformed, shredded and encoded by one worker, and appended in order.
//!
//! This is the only loop that makes rows. What becomes of them is up to the [`Sink`].

use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::HashMap;

use super::analysis::{Analysis, with_collection_name};
use super::contents::{Contents, DocumentFeed};
use crate::error::{Error, Result};
use crate::plan::Shredding;
use crate::pool::Pool;
use crate::shred::{Batch, Program, Unshredded};
use crate::sink::{ChunkBatch, Sink, Subset};
use crate::source::{Chunk, Collection};
use crate::transform::{CollectionMasks, ForPass, Transformed};

/// A batch ends early once its overflow table is this large, and the chunk goes on in another.
const BATCH_OVERFLOW_BYTES: usize = 32 << 20;

/// All that is done to the chunks of one collection.
struct CollectionWork<'a> {
    feed: DocumentFeed<'a>,
    drops_nothing: bool,
    /// One for each distinct shredding and subset, with the indices under which the sink asked for
    /// it.
    programs: Vec<(Arc<Program<'a>>, Subset<'a>, Vec<usize>)>,
}

impl Analysis {
    /// Gives the sink the rows of the collections that it wants. `Break` says that it stopped
    /// early.
    pub fn shred_into<S: Sink>(
        &mut self,
        sink: &S,
        state: &mut S::State,
    ) -> Result<ControlFlow<()>> {
        let json = self.options.json_writer();
        // Like collections have the very same shredding, and so need only one program.
        let mut compiled = HashMap::default();
        let mut compile = |shredding| {
            let program = compiled.entry(std::ptr::from_ref(shredding));
            Arc::clone(program.or_insert_with(|| Arc::new(Program::new(shredding, json))))
        };
        let all_work: Vec<_> = (self.contents.iter().enumerate())
            .map(|(collection, contents)| {
                let masks = self.masks.of(collection, ForPass::Shred);
                CollectionWork::new(sink, collection, contents, masks, &mut compile)
            })
            .collect();
        if all_work.iter().all(Option::is_none) {
            return Ok(ControlFlow::Continue(()));
        }

        // A batch lets go of the buffers that it has not filled, so subsets have their own.
        let [whole_batches, subset_batches] = <[Pool<Batch>; 2]>::default();
        let largest = self.collections.iter().map(|it| it.profile.root.largest);
        let large_documents = self.input.large_documents(largest.max().unwrap_or(0));
        let encode = |chunk: Chunk, named: &Collection| {
            let _turn = large_documents.wait(chunk.bytes);
            let collection = self.collection_of[chunk.collection];
            let work = all_work[collection]
                .as_ref()
                .expect("no other collection is read");
            let input_bytes = chunk.bytes.len() as u64;
            let mut encoded = Vec::new();
            if !sink.wants_chunk(chunk.index) {
                return Ok((collection, input_bytes, encoded));
            }
            let masked_bytes;
            let documents = match self.masked_chunks.get(&(collection, chunk.index)) {
                Some(masked) if work.drops_nothing => {
                    self.masks.add_paths_of_copies(collection, &masked.copies);
                    masked_bytes = masked.bytes.load()?;
                    let first = self.contents[collection].chunk_starts[chunk.index];
                    Transformed::whole(first, &masked_bytes)
                }
                _ => work.feed.documents(chunk)?,
            };
            for (program, subset, shreddings) in &work.programs {
                let batches = match subset {
                    Subset::All => &whole_batches,
                    _ => &subset_batches,
                };
                let mut batch = batches.take();
                let is_wanted = |ordinal| subset.contains(ordinal);
                let mut left = Unshredded::new(&documents);
                if !subset.is(Subset::All) {
                    left.keep_only(&is_wanted);
                }
                let mut continues = false;
                loop {
                    let was_cut = program
                        .shred_until(BATCH_OVERFLOW_BYTES, &mut left, &mut batch)
                        .map_err(|error| with_collection_name(named, error))?;
                    for &shredding in shreddings {
                        encoded.push(sink.encode(ChunkBatch {
                            collection,
                            shredding,
                            input_bytes: if continues { 0 } else { input_bytes },
                            documents: &documents,
                            batch: &batch,
                            continues,
                        })?);
                    }
                    if !was_cut {
                        break;
                    }
                    continues = true;
                }
                batches.give_back(batch);
            }
            Ok((collection, input_bytes, encoded))
        };
        let mut bytes_read = vec![0; all_work.len()];
        let mut flow = ControlFlow::Continue(());
        let append = |(collection, input_bytes, all): (usize, u64, Vec<S::Encoded>)| {
            bytes_read[collection] += input_bytes;
            for encoded in all {
                if flow.is_continue() {
                    flow = sink.append(state, encoded)?;
                }
            }
            Ok(flow)
        };
        let is_wanted = |in_input: usize| all_work[self.collection_of[in_input]].is_some();
        self.input.scan_only(is_wanted, encode, append)?;

        for (collection, work) in all_work.iter().enumerate() {
            if work.is_some()
                && flow.is_continue()
                && bytes_read[collection] != self.contents[collection].bytes
            {
                return Err(Error::Input(format!(
                    "{} changed between the two passes; is the input still being written?",
                    self.collections[collection].name
                )));
            }
        }
        Ok(flow)
    }
}

impl<'a> CollectionWork<'a> {
    /// `None` if the sink wants nothing of the collection.
    fn new(
        sink: &'a impl Sink,
        collection: usize,
        contents: &'a Contents,
        masks: Option<CollectionMasks<'a>>,
        compile: &mut impl FnMut(&'a Shredding) -> Arc<Program<'a>>,
    ) -> Option<Self> {
        let wanted = sink.shreddings(collection);
        // Drops come from the mapping, so every shredding of a collection has the same.
        let dropped = &wanted.first()?.dropped;
        let feed = contents.feed(dropped, masks, ForPass::Shred);
        let mut programs: Vec<(Arc<Program>, Subset, Vec<usize>)> = Vec::new();
        for (index, shredding) in wanted.iter().enumerate() {
            let subset = sink.subset(collection, index);
            match programs
                .iter_mut()
                .find(|(_, other, indices)| other.is(subset) && wanted[indices[0]] == *shredding)
            {
                Some((.., indices)) => indices.push(index),
                None => programs.push((compile(shredding), subset, vec![index])),
            }
        }
        Some(Self {
            feed,
            drops_nothing: dropped.is_empty(),
            programs,
        })
    }
}
