//! The rest of a stream that had to make way for another pass, in a temporary file with no name.
//!
//! A dump runs one pass at a time, and to make a second reader wait could be a deadlock: one thread
//! may read two tables in turns, as a join does. So the first is read to its end, to the disk.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;

use super::reader::TableItem;
use crate::error::{Error, Result};

const ACTION: &str = "use a temporary file in";

#[derive(Default)]
pub struct SetAside {
    folder: PathBuf,
    /// Each batch is a stream of its own in it, since tables have different schemas.
    file: Option<File>,
    /// The table and the offset of each batch that is still to come.
    places: VecDeque<(usize, u64)>,
    /// It comes after the batches.
    failure: Option<Error>,
}

impl SetAside {
    pub fn new(batches: impl Iterator<Item = TableItem>, folder: &Path) -> Self {
        let mut rest = Self {
            folder: folder.into(),
            ..Self::default()
        };
        rest.failure = rest.keep(batches).err();
        rest
    }

    fn keep(&mut self, batches: impl Iterator<Item = TableItem>) -> Result<()> {
        for item in batches {
            let (table, batch) = item?;
            let offset = self.write(&batch).map_err(|error| self.failed(error))?;
            self.places.push_back((table, offset));
        }
        Ok(())
    }

    fn file(&mut self) -> io::Result<&File> {
        let file = self.file.take();
        let file = file.map_or_else(|| tempfile::tempfile_in(&self.folder), Ok)?;
        Ok(self.file.insert(file))
    }

    /// Gives the offset.
    fn write(&mut self, batch: &RecordBatch) -> Result<u64, ArrowError> {
        let mut file = self.file()?;
        let offset = file.stream_position()?;
        let mut writer = StreamWriter::try_new(BufWriter::new(file), batch.schema_ref())?;
        writer.write(batch)?;
        writer.finish()?;
        writer.flush()?;
        Ok(offset)
    }

    fn read(&mut self, offset: u64) -> Result<RecordBatch, ArrowError> {
        let mut file = self.file()?;
        file.seek(SeekFrom::Start(offset))?;
        let batch = StreamReader::try_new_buffered(file, None)?.next();
        batch.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?
    }

    fn failed(&self, error: ArrowError) -> Error {
        Error::io(ACTION, &self.folder)(match error {
            ArrowError::IoError(_, cause) => cause,
            other => io::Error::other(other),
        })
    }
}

impl Iterator for SetAside {
    type Item = TableItem;

    fn next(&mut self) -> Option<TableItem> {
        let Some((table, offset)) = self.places.pop_front() else {
            self.file = None;
            return self.failure.take().map(Err);
        };
        match self.read(offset) {
            Ok(batch) => Some(Ok((table, batch))),
            Err(error) => {
                let error = self.failed(error);
                *self = Self::default();
                Some(Err(error))
            }
        }
    }
}
