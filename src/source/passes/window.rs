//! The stretch of a divided file that one task of a cluster reads.
//!
//! A task guesses where its first document starts, and proves where its last one ends, provided
//! that the start was true. So once each start equals the end of the task before, all are proven.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::source::raw_chunk::{RawChunk, RawChunks};

/// The documents of a divided file that one task reads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub(in crate::source) file: usize,
    /// Of the first document.
    pub(in crate::source) start: u64,
    /// The documents that start from here on are another task's.
    pub(in crate::source) limit: u64,
    /// Once a pass has ended: where the first of those starts.
    pub(in crate::source) end: u64,
}

/// What a task's first pass learned of its files, which gives a later process the same chunks.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Bounds {
    pub(in crate::source) windows: Vec<Window>,
    /// The files in which a guess failed.
    pub(in crate::source) careful: Vec<usize>,
}

impl Bounds {
    /// If this task did not start where the one before it ended, the bounds with which it does.
    pub fn corrected(&self, before: &Ends) -> Option<Self> {
        let (file, end) = before.0?;
        let wrong = self
            .windows
            .iter()
            .position(|window| window.file == file && window.start != end)?;
        let mut corrected = Self {
            windows: self.windows.clone(),
            careful: Vec::new(),
        };
        (corrected.windows[wrong].start, corrected.windows[wrong].end) = (end, end);
        Some(corrected)
    }
}

/// How far the tasks so far have read the last file that was divided.
#[derive(Default)]
pub struct Ends(Option<(usize, u64)>);

impl Ends {
    pub fn advance(&mut self, bounds: &Bounds) {
        self.0 = bounds
            .windows
            .last()
            .map(|window| (window.file, window.end))
            .or(self.0);
    }
}

/// A file's raw chunks, up to a window's limit.
pub struct Until<'a> {
    pub raw_chunks: Box<dyn RawChunks + 'a>,
    /// Where the next raw chunk starts.
    pub at: u64,
    pub limit: u64,
}

impl RawChunks for Until<'_> {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        if self.at >= self.limit {
            return Ok(None);
        }
        Ok(self.raw_chunks.next()?.inspect(|raw| self.at = raw.end))
    }
}
