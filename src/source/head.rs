//! The first documents of each collection, without reading the rest where the files allow.

use std::ops::ControlFlow;

use super::collection::{Chunk, Collection};
use super::input::Input;
use super::resources::CHUNK_BYTES;
use crate::document::{Malformed, documents, validate};
use crate::error::Result;

impl Input {
    /// Gives `visit` the first `wanted` documents of each collection, in order. It stands in for a first pass.
    pub fn scan_head(
        &mut self,
        wanted: u64,
        mut visit: impl FnMut(Chunk) -> Result<()> + Send,
    ) -> Result<()> {
        let all_chosen = self.chosen.collection_of_part.clone();
        // Leaving a stream that collections share would mean reading it again from its start.
        let files = &self.files.catalog.files;
        let shared = files.iter().any(|file| file.parts.len() > 1)
            || files
                .windows(2)
                .any(|pair| pair[0].range.shares_decoder(&pair[1].range));
        // For each collection: the documents still wanted, and the next chunk.
        let mut state = vec![(wanted, 0); self.collections().len()];
        let mut stopped = true;
        while std::mem::take(&mut stopped) {
            self.chosen
                .collection_of_part
                .iter_mut()
                .for_each(|chosen| *chosen = chosen.filter(|collection| state[*collection].0 > 0));
            let work = |chunk: Chunk, _: &Collection| {
                let (bytes, _) = first_documents(chunk.bytes, wanted)?;
                Ok((
                    chunk.collection,
                    chunk.index,
                    bytes.to_vec(),
                    chunk.bytes.len() >= CHUNK_BYTES / 4,
                ))
            };
            self.scan(work, |(collection, index, bytes, is_large)| {
                let (left, next) = &mut state[collection];
                if *left > 0 && index == *next {
                    let (bytes, count) = first_documents(&bytes, *left)?;
                    (*left, *next) = (*left - count, index + 1);
                    visit(Chunk {
                        collection,
                        index,
                        bytes,
                    })?;
                }
                stopped =
                    is_large && *left == 0 && (!shared || state.iter().all(|(left, _)| *left == 0));
                Ok(if stopped {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
        }
        self.chosen.collection_of_part = all_chosen;
        Ok(())
    }
}

/// Up to `wanted` documents, checked, and their number.
fn first_documents(bytes: &[u8], wanted: u64) -> Result<(&[u8], u64), Malformed> {
    let (mut end, mut count) = (0, 0);
    for (_, document) in (0..wanted).zip(documents(bytes)) {
        end += validate(document?.bytes()).map_err(|_| Malformed)?;
        count += 1;
    }
    Ok((&bytes[..end], count))
}
