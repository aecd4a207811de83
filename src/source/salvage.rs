//! The record of what `--salvage` skipped.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::blob::Blob;
use super::spool::Spool;
use super::{Damaged, lock};
use crate::error::{Error, Result};

pub struct Losses {
    spool: Spool,
    /// By file, offset and length, since every pass meets the same damage.
    places: Mutex<BTreeMap<(PathBuf, u64, usize), Loss>>,
}

struct Loss {
    file: String,
    cause: String,
    saved: Option<Blob>,
}

impl Losses {
    pub fn new(temp_dir: &Path) -> Self {
        Self { spool: Spool::new(temp_dir, 0), places: Mutex::default() }
    }

    /// `name` is what the output calls the file at `path`.
    pub fn record(&self, path: &Path, name: &str, offset: u64, bytes: &[u8], cause: &str) -> Result<()> {
        let (mut places, place) = (lock(&self.places), (path.to_owned(), offset, bytes.len()));
        if let std::collections::btree_map::Entry::Vacant(entry) = places.entry(place) {
            let saved = (!bytes.is_empty()).then(|| self.spool.append(bytes)).transpose()?;
            entry.insert(Loss { file: name.into(), cause: cause.into(), saved });
        }
        Ok(())
    }

    pub fn summary(&self) -> Vec<Damaged> {
        let mut files: Vec<Damaged> = Vec::new();
        for ((_, _, bytes), loss) in lock(&self.places).iter() {
            match files.last_mut().filter(|last| last.file == loss.file) {
                Some(last) => (last.places, last.bytes) = (last.places + 1, last.bytes + *bytes as u64),
                None => files.push(Damaged { file: loss.file.clone(), places: 1, bytes: *bytes as u64 }),
            }
        }
        files
    }

    /// Writes the skipped bytes back to back to `skipped.bin`, and a line for each place to `skipped.jsonl`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let failed = || Error::io("write to", folder);
        fs::create_dir_all(folder).map_err(failed())?;
        let create = |name| File::create(folder.join(name)).map(BufWriter::new).map_err(failed());
        let (mut data, mut index, mut saved_at) = (create("skipped.bin")?, create("skipped.jsonl")?, 0);
        for ((_, offset, bytes), Loss { file, cause, saved }) in lock(&self.places).iter() {
            let line = serde_json::json!({
                "file": file, "offset": offset, "bytes": bytes, "saved_at": saved_at, "cause": cause
            });
            writeln!(index, "{line}").map_err(failed())?;
            if let Some(saved) = saved {
                saved_at += io::copy(&mut saved.reader()?, &mut data).map_err(failed())?;
            }
        }
        data.flush().and_then(|()| index.flush()).map_err(failed())
    }
}
