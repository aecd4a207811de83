//! What reading may use, and the size of a chunk. Every other module of `source` builds on these.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::error::{Error, Result};

/// A chunk holds the documents that start within this many bytes of its collection's data.
/// A fuzzer's inputs are short, and must have boundaries too.
pub const CHUNK_BYTES: usize = if cfg!(fuzzing) { 512 } else { 16 << 20 };

/// What a run may use. None of it changes the output.
#[derive(Debug, Clone)]
pub struct Resources {
    /// Bytes of work in flight, and of what waits in memory between passes.
    pub memory: usize,
    /// An existing folder for temporary files.
    pub temp_dir: PathBuf,
    /// Once set, work stops with [`crate::Error::Interrupted`].
    pub cancel: Arc<AtomicBool>,
    /// Grows by the size of the input over each pass.
    pub progress: Arc<AtomicU64>,
}

impl Resources {
    pub fn check_cancel(&self) -> Result<()> {
        if self.cancel.load(Ordering::Relaxed) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }
}
