//! One GridFS file, from its description to its last chunk.
//!
//! Chunks can come in any order, and twice in a dump that was taken during writes. A file is whole
//! once each chunk has come with exactly its size.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::names;
use crate::document::json::JsonWriter;
use crate::document::{Malformed, Value, tag};
use crate::error::{Error, Result};
use crate::words::counted;

/// A file's `_id`. Whole numbers are equal whatever their types, as they are to a server.
#[derive(PartialEq, Eq, Hash)]
pub struct FileId {
    tag: u8,
    pub text: String,
}

impl FileId {
    pub fn of(id: Value) -> Result<Self, Malformed> {
        if let Some(number) = whole_number(id) {
            let (tag, text) = (tag::INT64, number.to_string());
            return Ok(Self { tag, text });
        }
        let mut text = Vec::new();
        match id.tag {
            tag::BINARY if id.uuid(None).is_none() => {
                crate::document::spell::hex(&mut text, id.binary().1);
            }
            _ => JsonWriter::default().write_text(&mut text, id)?,
        }
        let text = String::from_utf8_lossy(&text).into();
        Ok(Self { tag: id.tag, text })
    }
}

#[derive(Default)]
pub struct StoredFile {
    pub name: String,
    pub length: u64,
    chunk_size: u64,
    uploaded: Option<SystemTime>,
    path: PathBuf,
    /// All chunks before this one have come.
    next: u64,
    /// Those that have come early.
    ahead: BTreeSet<u64>,
    /// The first thing that is wrong with it, as the rest of a sentence.
    fault: Option<String>,
}

impl StoredFile {
    pub fn described_by(description: Value) -> Result<Self, Malformed> {
        let name = description.field("filename", tag::STRING);
        let uploaded = description.field("uploadDate", tag::DATE);
        let mut file = Self {
            name: String::from_utf8_lossy(name.map_or(&[], Value::text)).into(),
            uploaded: uploaded.and_then(|date| time_of(date.int())),
            chunk_size: 1,
            ..Self::default()
        };
        match (
            count(description, "length")?,
            count(description, "chunkSize")?,
        ) {
            (Some(0), _) => {}
            (Some(length), Some(size @ 1..)) => (file.length, file.chunk_size) = (length, size),
            _ => file.fail("has no valid length or chunkSize".into()),
        }
        Ok(file)
    }

    /// For a second description with the same `_id`.
    pub fn meet_again(&mut self, other: &Self) {
        if (self.length, self.chunk_size) != (other.length, other.chunk_size) {
            self.fail("is described twice, with different sizes".into());
        }
    }

    /// Creates it, empty, in a folder of its own.
    pub fn create(&mut self, bucket: &Path, id: &FileId) -> Result<()> {
        self.path = names::new_folder(bucket, &id.text)?.join(names::safe(&self.name));
        File::create_new(&self.path).map_err(Error::io("create", &self.path))?;
        Ok(())
    }

    pub fn add(&mut self, chunk: Value) -> Result<()> {
        let data = chunk.field("data", tag::BINARY).map(|data| data.binary().1);
        let (Some(number), Some(data)) = (count(chunk, "n")?, data) else {
            self.fail("has a chunk without a valid n or data".into());
            return Ok(());
        };
        let offset = number.saturating_mul(self.chunk_size);
        let expected = self.length.saturating_sub(offset).min(self.chunk_size);
        if data.len() as u64 != expected {
            let found = counted(data.len() as u64, "byte");
            self.fail(format!("has {found} in chunk {number}, not {expected}"));
        }
        // Old drivers end a file with an empty chunk.
        if self.fault.is_some() || expected == 0 {
            return Ok(());
        }
        let is_repeat = number < self.next || !self.ahead.insert(number);
        while self.ahead.remove(&self.next) {
            self.next += 1;
        }
        let agrees = self.put(offset, data, is_repeat);
        if !agrees.map_err(Error::io("write", &self.path))? {
            self.fail(format!("has chunk {number} twice, with different bytes"));
        }
        Ok(())
    }

    /// A repeat is not written. Gives whether the file now has these bytes there.
    fn put(&self, offset: u64, data: &[u8], is_repeat: bool) -> io::Result<bool> {
        let mut file = File::options().read(true).write(true).open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        if !is_repeat {
            return file.write_all(data).map(|()| true);
        }
        let mut earlier = vec![0; data.len()];
        file.read_exact(&mut earlier)?;
        Ok(earlier == data)
    }

    /// Gives what is wrong with a file that is not whole, and removes it.
    pub fn finish(&self) -> Result<Option<String>> {
        let chunks = self.length.div_ceil(self.chunk_size);
        let mut fault = self.fault.clone();
        if fault.is_none() && self.next < chunks {
            fault = Some(format!("lacks chunk {} of its {chunks}", self.next));
        }
        if let (Some(_), Some(folder)) = (&fault, self.path.parent()) {
            fs::remove_dir_all(folder).map_err(Error::io("remove", folder))?;
        } else if let Some(time) = self.uploaded {
            // Not every file system keeps times.
            let file = File::options().write(true).open(&self.path);
            _ = file.and_then(|file| file.set_modified(time));
        }
        Ok(fault)
    }

    fn fail(&mut self, fault: String) {
        self.fault.get_or_insert(fault);
    }
}

fn time_of(millis: i64) -> Option<SystemTime> {
    let distance = Duration::from_millis(millis.unsigned_abs());
    if millis < 0 {
        SystemTime::UNIX_EPOCH.checked_sub(distance)
    } else {
        SystemTime::UNIX_EPOCH.checked_add(distance)
    }
}

fn count(document: Value, field: &str) -> Result<Option<u64>, Malformed> {
    let number = document.get(field.as_bytes())?.and_then(whole_number);
    Ok(number.and_then(|number| number.try_into().ok()))
}

/// JavaScript's drivers store large numbers as doubles.
fn whole_number(value: Value) -> Option<i64> {
    match value.tag {
        tag::INT32 | tag::INT64 => Some(value.int()),
        tag::DOUBLE => Some(value.double() as i64).filter(|whole| *whole as f64 == value.double()),
        _ => None,
    }
}
