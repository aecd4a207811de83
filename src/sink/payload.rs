//! Holds encoded bytes on their way to the writer.
//!
//! They can be far more than their input, so past a limit they wait in a temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use bytes::Bytes;

/// So much of the temporary file is read back at a time.
const READ_BYTES: usize = 4 << 20;

pub struct Payload<'a> {
    /// The bytes that it may hold in memory.
    room: usize,
    temp_dir: &'a Path,
    filled: FilledPayload,
}

/// All its bytes are either in memory or in the file.
#[derive(Default)]
pub struct FilledPayload {
    pieces: Vec<Bytes>,
    /// The bytes of `pieces`.
    pub held: usize,
    spilled: Option<File>,
}

impl<'a> Payload<'a> {
    pub fn new(room: usize, temp_dir: &'a Path) -> Self {
        Self {
            room,
            temp_dir,
            filled: FilledPayload::default(),
        }
    }

    pub fn push(&mut self, piece: Bytes) -> io::Result<()> {
        let FilledPayload {
            pieces,
            held,
            spilled,
        } = &mut self.filled;
        *held += piece.len();
        pieces.push(piece);
        if spilled.is_none() && *held > self.room {
            *spilled = Some(tempfile::tempfile_in(self.temp_dir)?);
        }
        if let Some(file) = spilled {
            *held = 0;
            pieces.drain(..).try_for_each(|it| file.write_all(&it))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<FilledPayload> {
        if let Some(file) = &mut self.filled.spilled {
            file.rewind()?;
        }
        Ok(self.filled)
    }
}

impl FilledPayload {
    /// Takes out the next of its bytes, until none are left.
    pub fn take(&mut self) -> io::Result<Option<Vec<Bytes>>> {
        if let Some(file) = &mut self.spilled {
            let mut piece = Vec::with_capacity(READ_BYTES);
            if file.take(READ_BYTES as u64).read_to_end(&mut piece)? > 0 {
                self.pieces.push(piece.into());
            }
        }
        Ok(Some(std::mem::take(&mut self.pieces)).filter(|pieces| !pieces.is_empty()))
    }
}
