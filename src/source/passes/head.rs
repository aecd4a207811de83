//! Gives the first documents of each collection, for `inspect --sample`.
//!
//! The rest of a large collection is not read, where its container allows that.

use std::ops::ControlFlow;

use crate::document::{Malformed, valid_documents};
use crate::error::Result;
use crate::source::collection::{Chunk, Collection};
use crate::source::input::Input;
use crate::source::resources::CHUNK_BYTES;

impl Input {
    /// Whether collections share a stream, so that going on to another can mean reading it again
    /// from its start.
    pub fn has_shared_streams(&self) -> bool {
        let files = &self.files.catalog.files;
        files.iter().any(|file| file.parts.len() > 1)
            || files
                .windows(2)
                .any(|pair| pair[0].range.shares_decoder(&pair[1].range))
    }

    /// Gives `visit` the first `wanted` documents of each collection, in order. It stands in for a
    /// first pass.
    pub fn scan_head(
        &mut self,
        wanted: u64,
        mut visit: impl FnMut(Chunk) -> Result<()> + Send,
    ) -> Result<()> {
        let is_shared = self.has_shared_streams();
        // For each collection: the documents still wanted, and the next chunk.
        let mut state = vec![(wanted, 0); self.collections().len()];
        let work = |chunk: Chunk, _: &Collection| {
            let (bytes, _) = first_documents(chunk.bytes, wanted)?;
            let is_large = chunk.bytes.len() >= CHUNK_BYTES / 4;
            Ok((chunk.collection, chunk.index, bytes.to_vec(), is_large))
        };
        // Once a large collection has given enough, the pass starts again without it.
        loop {
            let is_wanted: Vec<bool> = state.iter().map(|(left, _)| *left > 0).collect();
            let mut has_stopped = false;
            let gather = |(collection, index, bytes, is_large): (usize, usize, Vec<u8>, bool)| {
                let (left, next) = &mut state[collection];
                if *left > 0 && index == *next {
                    let (bytes, count) = first_documents(&bytes, *left)?;
                    *left -= count;
                    *next += 1;
                    visit(Chunk {
                        collection,
                        index,
                        bytes,
                    })?;
                }
                has_stopped = is_large
                    && *left == 0
                    && (!is_shared || state.iter().all(|(left, _)| *left == 0));
                Ok(if has_stopped {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            };
            self.scan_only(|collection| is_wanted[collection], work, gather)?;
            if !has_stopped {
                return Ok(());
            }
        }
    }
}

/// Up to `wanted` documents, checked, and their number.
fn first_documents(bytes: &[u8], wanted: u64) -> Result<(&[u8], u64), Malformed> {
    let mut end = 0;
    let mut count = 0;
    for (_, document) in (0..wanted).zip(valid_documents(bytes)) {
        end += document?.size();
        count += 1;
    }
    Ok((&bytes[..end], count))
}
