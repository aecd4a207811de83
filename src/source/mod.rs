//! Any input -> collections -> chunks of whole BSON documents.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use serde::{Deserialize, Serialize};

use crate::error::Result;

/// A chunk holds the documents that start within this many bytes of its collection's data.
pub const CHUNK_BYTES: usize = 16 << 20;

/// Which documents of the input are read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Input", about = None, long_about = None)]
pub struct Selection {}

/// What a run may use. None of it changes the output.
#[derive(Debug, Clone)]
pub struct Resources {
    /// Bytes of work in flight, and of what waits in memory between passes.
    pub memory: usize,
    /// An existing folder for temporary files.
    pub temp_dir: PathBuf,
    /// Once set, work stops with [`crate::Error::Interrupted`].
    pub cancel: Arc<AtomicBool>,
    /// Grows by [`Input::bytes`] over each pass.
    pub progress: Arc<AtomicU64>,
}

/// One collection of the input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    pub database: Option<String>,
    pub name: String,
    /// The `indexes` of the dump's metadata, as they stand there.
    pub indexes: Vec<serde_json::Value>,
}

/// What the input holds besides the collections, without data values or absolute paths.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Survey {
    pub skipped: Vec<Skipped>,
    /// Plain sentences for the summary.
    pub notes: Vec<String>,
}

/// Something that the input holds and the output does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

/// Whole documents of one collection, back to back. Their insides are not checked yet.
#[derive(Debug, Clone, Copy)]
pub struct Chunk<'a> {
    /// An index into [`Input::collections`].
    pub collection: usize,
    /// Counts the chunks of this collection from 0.
    pub index: usize,
    pub bytes: &'a [u8],
}

/// An opened input, which can be read any number of times and gives the same chunks each time.
pub struct Input {}

impl Input {
    pub fn open(paths: &[PathBuf], selection: &Selection, resources: &Resources) -> Result<Self> {
        todo!()
    }

    /// Complete once the first scan has ended: a stream can name more as it goes, but never renumbers them.
    pub fn collections(&self) -> &[Collection] {
        todo!()
    }

    /// Complete once the first scan has ended.
    pub fn survey(&self) -> Survey {
        todo!()
    }

    /// The size of the input files, as far as it is known.
    pub fn bytes(&self) -> u64 {
        todo!()
    }

    /// One pass. `work` runs on the current rayon pool's threads, and `gather` gets its results one at a time, each
    /// collection's in chunk order. Breaking from `gather` ends the pass early.
    ///
    /// In the first pass, `work` must walk every value, must have no side effects, and must answer invalid BSON with
    /// [`crate::Error::Malformed`]: a chunk can start at a wrong guess, and is then given again.
    pub fn scan<T: Send>(
        &mut self,
        work: impl Fn(Chunk, &Collection) -> Result<T> + Sync,
        gather: impl FnMut(T) -> Result<std::ops::ControlFlow<()>> + Send,
    ) -> Result<()> {
        todo!()
    }
}
