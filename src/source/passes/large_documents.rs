//! Lets only so many chunks with very large documents be worked on at once as the memory holds.
//!
//! A document cannot be taken in parts, and as JSON or CSV it can be many times its size. So the
//! usual limit on the chunks in flight does not bound what such documents need.

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::document::documents;
use crate::source::freed_memory::PromptRelease;
use crate::source::input::Input;

/// A smaller document needs no more than any chunk does.
const LARGE_BYTES: usize = 4 << 20;
/// A text of control characters is 6 times its size as JSON, and that stands in a batch and in CSV.
const GROWTH: usize = 16;

/// `None` where an input has no large document. Each message in the channel is a turn being taken.
pub struct LargeDocuments(Option<(Sender<()>, Receiver<()>)>);

/// The right to work on a chunk with a large document, until it is dropped.
pub struct LargeTurn<'a> {
    turns: &'a Receiver<()>,
    _release: PromptRelease,
}

impl Input {
    /// `largest` is the size of the input's largest document.
    pub fn large_documents(&self, largest: usize) -> LargeDocuments {
        let turns = || (self.files.memory() / (GROWTH * largest)).max(1);
        LargeDocuments((largest > LARGE_BYTES).then(|| bounded(turns())))
    }
}

impl LargeDocuments {
    /// Waits for a turn, if the chunk has a large document.
    pub fn wait(&self, chunk: &[u8]) -> Option<LargeTurn<'_>> {
        let (start, end) = self.0.as_ref()?;
        documents(chunk)
            .flatten()
            .find(|it| it.size() > LARGE_BYTES)?;
        start.send(()).ok()?;
        Some(LargeTurn {
            turns: end,
            _release: PromptRelease::start(),
        })
    }
}

impl Drop for LargeTurn<'_> {
    fn drop(&mut self) {
        _ = self.turns.recv();
    }
}
