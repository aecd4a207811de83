//! Holds encoded bytes on their way to the writer.
//!
//! They can be far more than their input, so past a limit it waits in a temporary file.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

#[derive(Default)]
pub struct Payload {
    /// The first bytes, if there were too many.
    spilled: Option<File>,
    pub bytes: Vec<u8>,
}

impl Payload {
    pub fn spill_past(&mut self, limit: usize, temp_dir: &Path) -> io::Result<()> {
        if self.bytes.len() > limit {
            let file = match &mut self.spilled {
                Some(file) => file,
                none => none.insert(tempfile::tempfile_in(temp_dir)?),
            };
            file.write_all(&self.bytes)?;
            self.bytes.clear();
        }
        Ok(())
    }

    /// The same once all is written. What has gone to the file then gives its memory back.
    pub fn finish(&mut self, limit: usize, temp_dir: &Path) -> io::Result<()> {
        self.spill_past(if self.spilled.is_some() { 0 } else { limit }, temp_dir)?;
        if self.spilled.is_some() {
            self.bytes = Vec::new();
        }
        Ok(())
    }

    pub fn copy_to(self, out: &mut impl Write) -> io::Result<()> {
        if let Some(mut file) = self.spilled {
            file.rewind()?;
            io::copy(&mut io::BufReader::with_capacity(1 << 20, file), out)?;
        }
        out.write_all(&self.bytes)
    }
}
