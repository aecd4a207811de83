//! Bytes and sorted records that stay in memory up to a budget, and past it move to a temporary
//! file with no name.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use bytes::Bytes;
use memmap2::MmapMut;
use rayon::slice::ParallelSliceMut;

use crate::error::{Error, Result};
use crate::source::resources::Resources;

/// Each store gets this fraction of the memory, since several live at once, beside the work in
/// flight.
const MEMORY_SHARE: usize = 16;

/// Where some bytes are in a [`Store`].
#[derive(Debug, Clone, Copy)]
pub struct StoredAt {
    pub offset: u64,
    pub len: u32,
}

pub struct Store {
    folder: PathBuf,
    budget: usize,
    /// Holds the first `written` bytes; `recent` holds the rest.
    file: Option<File>,
    written: u64,
    recent: Vec<u8>,
}

impl Store {
    pub fn new(resources: &Resources) -> Self {
        let folder = resources.temp_dir.clone();
        let budget = resources.memory / MEMORY_SHARE;
        Self {
            folder,
            budget,
            file: None,
            written: 0,
            recent: Vec::new(),
        }
    }

    /// Appends these parts as one.
    pub fn append(&mut self, parts: &[&[u8]]) -> Result<StoredAt> {
        if self.recent.len() > self.budget {
            self.flush().map(|_| ()).map_err(self.failed())?;
        }
        let start = self.recent.len();
        for part in parts {
            self.recent.extend_from_slice(part);
        }
        Ok(StoredAt {
            offset: self.written + start as u64,
            len: (self.recent.len() - start) as u32,
        })
    }

    pub fn read(&self, StoredAt { offset, len }: StoredAt) -> Result<Bytes> {
        match (offset.checked_sub(self.written), self.file.as_ref()) {
            (None, Some(mut file)) => {
                let mut bytes = vec![0; len as usize];
                file.seek(SeekFrom::Start(offset))
                    .and_then(|_| file.read_exact(&mut bytes))
                    .map_err(self.failed())?;
                Ok(bytes.into())
            }
            (start, _) => Ok(Bytes::copy_from_slice(
                &self.recent[start.unwrap_or(0) as usize..][..len as usize],
            )),
        }
    }

    /// All that was appended, as records of `N` bytes in the order of their first 24.
    #[allow(unsafe_code)]
    pub fn into_sorted<const N: usize>(mut self) -> Result<Bytes> {
        let sort = |bytes: &mut [u8]| {
            bytes
                .as_chunks_mut::<N>()
                .0
                .par_sort_unstable_by_key(|record| {
                    (
                        u128::from_be_bytes(array(record, 0)),
                        u64::from_be_bytes(array(record, 16)),
                    )
                });
        };
        if self.file.is_none() {
            sort(&mut self.recent);
            return Ok(self.recent.into());
        }
        // SAFETY: the file has no name, and its only handle is closed on return, so only the map
        // can change it.
        let mapped = self
            .flush()
            .and_then(|file| unsafe { MmapMut::map_mut(file) });
        let mut map = mapped.map_err(self.failed())?;
        sort(&mut map);
        Ok(Bytes::from_owner(map))
    }

    fn flush(&mut self) -> io::Result<&File> {
        let file = self
            .file
            .take()
            .map_or_else(|| tempfile::tempfile_in(&self.folder), Ok)?;
        let file = self.file.insert(file);
        file.seek(SeekFrom::End(0))?;
        file.write_all(&self.recent)?;
        self.written += self.recent.len() as u64;
        self.recent.clear();
        Ok(file)
    }

    fn failed(&self) -> impl FnOnce(io::Error) -> Error + '_ {
        |error| Error::io("use a temporary file in", &self.folder)(error)
    }
}

/// The `N` bytes of a record from `at` on.
#[inline(always)]
pub fn array<const N: usize>(record: &[u8], at: usize) -> [u8; N] {
    *record[at..]
        .first_chunk()
        .expect("a record has a fixed layout")
}
