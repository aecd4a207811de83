//! Keeps bytes for a later pass: in memory up to a budget, and past it in a temporary file.
//!
//! The file has no name, so nothing is left of it after a crash. What was written is never changed.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::file_range::FileRange;
use crate::error::{Error, Result};
use crate::locks::lock;
use crate::source::resources::{CHUNK_BYTES, Resources};

/// Bytes that are in memory, or that the thread which needs them will map.
#[derive(Clone)]
pub enum Stored {
    Memory(Bytes),
    Disk(FileRange),
    /// Made by the thread that needs them, so that parsing and decoding run in parallel.
    Deferred(Arc<dyn Fn() -> Result<Bytes> + Send + Sync>),
}

impl Stored {
    /// A map lives only as long as the result, so that mapped pages do not add up.
    pub fn load(&self) -> Result<Bytes> {
        match self {
            Self::Memory(bytes) => Ok(bytes.clone()),
            Self::Disk(range) => Ok(Bytes::from_owner(range.map(true)?)),
            Self::Deferred(make) => make(),
        }
    }
}

pub struct Spool {
    folder: PathBuf,
    room: AtomicUsize,
    file: Mutex<Option<Arc<Mutex<File>>>>,
}

impl Spool {
    pub fn new(folder: &Path, budget: usize) -> Self {
        Self {
            folder: folder.into(),
            room: AtomicUsize::new(budget),
            file: Mutex::new(None),
        }
    }

    pub fn keep(&self, bytes: Bytes) -> Result<Stored> {
        // Arrays of short numbers grow fivefold as BSON, and then the work in flight needs the
        // memory.
        let is_small = bytes.len() <= 2 * CHUNK_BYTES;
        let take = |room: usize| room.checked_sub(bytes.len());
        if is_small
            && self
                .room
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
                .is_ok()
        {
            return Ok(Stored::Memory(bytes));
        }
        self.append(&bytes).map(Stored::Disk)
    }

    /// Writes to the end of the file.
    pub fn append(&self, bytes: &[u8]) -> Result<FileRange> {
        let failed = || Error::io("write a temporary file in", &self.folder);
        let mut slot = lock(&self.file);
        let shared = match &*slot {
            Some(file) => file,
            None => slot.insert(Arc::new(Mutex::new(
                tempfile::tempfile_in(&self.folder).map_err(failed())?,
            ))),
        };
        let mut file = lock(shared);
        let start = file.seek(SeekFrom::End(0)).map_err(failed())?;
        file.write_all(bytes).map_err(failed())?;
        Ok(FileRange::temporary(
            &self.folder,
            shared.clone(),
            start,
            bytes.len() as u64,
        ))
    }

    /// Writes all that `source`, the file at `path`, gives. No one else may append meanwhile.
    pub fn copy(
        &self,
        mut source: impl Read,
        path: &Path,
        resources: &Resources,
    ) -> Result<FileRange> {
        let mut whole = self.append(&[])?;
        whole.path = path.into();
        let mut block = Vec::new();
        loop {
            block.clear();
            let outcome = source.by_ref().take(1 << 20).read_to_end(&mut block);
            // Ctrl-C ends the program at the other end of a pipe too.
            resources.check_cancel()?;
            if outcome.map_err(Error::io("read", path))? == 0 {
                return Ok(whole);
            }
            whole.len += self.append(&block)?.len;
        }
    }
}
