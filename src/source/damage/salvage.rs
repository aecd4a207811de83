//! Records what `--salvage` skipped. The record waits on disk, since it can have millions of lines.
//!
//! Every pass meets the same damage again, and each place is recorded only the first time.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::locks::lock;
use crate::source::input_report::Damaged;
use crate::source::resources::CHUNK_BYTES;
use crate::source::storage::file_range::FileRange;
use crate::source::storage::spool::Spool;

/// What mends a fault in the input, short of skipping it.
#[derive(Clone, Copy)]
pub enum Remedy {
    /// Bytes are lost or changed.
    Copy,
    /// Text is there, but cannot be read.
    Correct,
}

impl fmt::Display for Remedy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let first = match self {
            Self::Copy => "get a good copy",
            Self::Correct => "correct the text",
        };
        write!(
            formatter,
            "{first}, or pass --salvage to convert every sound document"
        )
    }
}

/// Hands a long stretch of skipped bytes, which starts at `offset`, to `lose`. Its last `kept`
/// bytes stay, for the search to look back at.
pub fn shed(
    skipped: &mut Vec<u8>,
    offset: &mut u64,
    kept: usize,
    lose: impl FnOnce(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    if skipped.len() >= CHUNK_BYTES + kept {
        let len = skipped.len() - kept;
        lose(*offset, &skipped[..len])?;
        *offset += len as u64;
        skipped.drain(..len);
    }
    Ok(())
}

/// A log's entries go to the spool in blocks of this size.
const BLOCK_BYTES: usize = 64 << 10;

pub struct Losses {
    spool: Spool,
    logs: Mutex<BTreeMap<(PathBuf, Track), Log>>,
}

/// Damage in one file that every pass meets alike, in the order of its offsets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Track {
    /// In the documents of this part.
    Read(usize),
    /// The same, as seen by a pass that does not want the part, and so checks less.
    Passed(usize),
    /// In the headers of an archive's blocks.
    Headers,
    /// In the metadata, or at the end.
    File,
    /// In the page at this offset. A tree's pages are not met in the order of their file.
    Page(u64),
}

/// One damaged place.
pub struct Loss<'a> {
    pub track: Track,
    pub offset: u64,
    pub skipped: &'a [u8],
    /// Whether the skipped bytes may stand in the output.
    pub save: bool,
    pub cause: &'a str,
}

#[derive(Default)]
struct Log {
    file: String,
    places: u64,
    bytes: u64,
    /// An earlier pass has recorded what starts before this.
    recorded_to: u64,
    /// Each [`LogEntry`], followed by its bytes if they are saved.
    spooled: Vec<FileRange>,
    pending: Vec<u8>,
}

/// The offset, the length, whether the bytes follow, and the cause.
type LogEntry = (u64, usize, bool, String);

impl<'a> Loss<'a> {
    /// Damage for which no bytes are skipped.
    pub fn at(track: Track, offset: u64, cause: &'a str) -> Self {
        Self {
            track,
            offset,
            skipped: &[],
            save: true,
            cause,
        }
    }
}

impl Losses {
    pub fn new(temp_dir: &Path) -> Self {
        Self {
            spool: Spool::new(temp_dir, 0),
            logs: Mutex::default(),
        }
    }

    /// `name` is what the output calls the file at `path`.
    pub fn record(
        &self,
        path: &Path,
        name: &str,
        Loss {
            track,
            offset,
            skipped,
            save,
            cause,
        }: Loss,
    ) -> Result<()> {
        let mut logs = lock(&self.logs);
        let log = logs.entry((path.into(), track)).or_insert_with(|| Log {
            file: name.into(),
            ..Log::default()
        });
        if offset < log.recorded_to {
            return Ok(());
        }
        log.recorded_to = offset.saturating_add(skipped.len().max(1) as u64);
        log.places += 1;
        log.bytes += skipped.len() as u64;
        let entry: LogEntry = (offset, skipped.len(), save, cause.into());
        rmp_serde::encode::write(&mut log.pending, &entry).expect("an entry is plain data");
        log.pending
            .extend_from_slice(if save { skipped } else { &[] });
        if log.pending.len() >= BLOCK_BYTES {
            log.spooled
                .push(self.spool.append(&std::mem::take(&mut log.pending))?);
        }
        Ok(())
    }

    pub fn summary(&self) -> Vec<Damaged> {
        let mut files: Vec<Damaged> = Vec::new();
        for Log {
            file,
            places,
            bytes,
            ..
        } in told(&lock(&self.logs))
        {
            match files.last_mut().filter(|last| last.file == *file) {
                Some(last) => {
                    (last.places, last.bytes) = (last.places + places, last.bytes + bytes)
                }
                None => files.push(Damaged {
                    file: file.clone(),
                    places: *places,
                    bytes: *bytes,
                }),
            }
        }
        files
    }

    /// Writes a line for each place to `skipped.jsonl` and, `with_bytes`, those back to back to
    /// `skipped.bin`.
    pub fn write(&self, folder: &Path, with_bytes: bool) -> Result<()> {
        let failed = || Error::io("write to", folder);
        fs::create_dir_all(folder).map_err(failed())?;
        let create = |name| {
            File::create(folder.join(name))
                .map(BufWriter::new)
                .map_err(failed())
        };
        let data = with_bytes.then(|| create("skipped.bin")).transpose()?;
        let mut files = SalvageFiles {
            listing: create("skipped.jsonl")?,
            data,
            saved: 0,
        };
        for log in told(&lock(&self.logs)) {
            for block in &log.spooled {
                files.add(&log.file, &block.map(true)?).map_err(failed())?;
            }
            files.add(&log.file, &log.pending).map_err(failed())?;
        }
        if let Some(data) = &mut files.data {
            data.flush().map_err(failed())?;
        }
        files.listing.flush().map_err(failed())
    }
}

/// The logs, without those that a closer look at the same part repeats.
fn told(logs: &BTreeMap<(PathBuf, Track), Log>) -> impl Iterator<Item = &Log> {
    let is_repeated = |(path, track): &(PathBuf, Track)| match track {
        Track::Passed(part) => logs.contains_key(&(path.clone(), Track::Read(*part))),
        _ => false,
    };
    logs.iter()
        .filter(move |(key, _)| !is_repeated(key))
        .map(|(_, log)| log)
}

struct SalvageFiles {
    listing: BufWriter<File>,
    data: Option<BufWriter<File>>,
    saved: usize,
}

impl SalvageFiles {
    fn add(&mut self, file: &str, mut entries: &[u8]) -> io::Result<()> {
        while !entries.is_empty() {
            let (offset, bytes, save, cause): LogEntry =
                rmp_serde::from_read(&mut entries).map_err(io::Error::other)?;
            let skipped;
            (skipped, entries) = entries.split_at(if save { bytes } else { 0 });
            let data = if save { self.data.as_mut() } else { None };
            let saved_at = data.is_some().then_some(self.saved);
            // A cause names a field, and in a damaged document any value can pass for a name.
            let cause = (data.is_some() || bytes == 0).then_some(cause);
            let line = serde_json::json!({
                "file": file, "offset": offset, "bytes": bytes, "saved_at": saved_at, "cause": cause
            });
            writeln!(self.listing, "{line}")?;
            if let Some(data) = data {
                data.write_all(skipped)?;
                self.saved += bytes;
            }
        }
        Ok(())
    }
}
