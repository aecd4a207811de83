//! Any input -> collections -> chunks of whole BSON documents.

mod blob;
mod bson;
mod catalog;
mod format;
mod head;
mod json;
mod likeness;
mod oplog;
mod ordered;
mod pass;
mod piece;
mod reader;
mod salvage;
mod selection;
mod share;
mod spool;
#[cfg(test)]
mod tests;
mod timeseries;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

pub use selection::Selection;
pub use share::{Bounds, Ends};
#[cfg(fuzzing)]
pub use timeseries::Series;

use crate::error::{Error, Result};
use crate::words::counted;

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
    /// Grows by [`Input::bytes`] over each pass.
    pub progress: Arc<AtomicU64>,
}

impl Resources {
    fn check_cancel(&self) -> Result<()> {
        if self.cancel.load(Ordering::Relaxed) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }
}

/// One collection of the input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    pub database: Option<String>,
    pub name: String,
    /// The `indexes` of the dump's metadata, as plain JSON.
    pub indexes: Vec<serde_json::Value>,
}

/// A collection's name with its database's, as mappings and messages give it.
pub fn qualified_name(database: Option<&str>, collection: &str) -> String {
    database.map_or_else(
        || collection.into(),
        |database| format!("{database}.{collection}"),
    )
}

/// What the input holds besides the collections, without data values or absolute paths.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Survey {
    pub skipped: Vec<Skipped>,
    /// Plain sentences for the summary.
    pub notes: Vec<String>,
    /// What `--salvage` skipped.
    pub damaged: Vec<Damaged>,
}

impl Survey {
    /// Whether `--salvage` met any damage.
    pub fn is_damaged(&self) -> bool {
        !self.damaged.is_empty()
    }
}

/// The damage in one file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Damaged {
    pub file: String,
    pub places: u64,
    /// The bytes that were skipped.
    pub bytes: u64,
}

/// Something that the input holds and the output does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

/// Whole documents of one collection, back to back. Their insides are not checked yet. An oplog's
/// writes can take all of them out of a chunk.
#[derive(Debug, Clone, Copy)]
pub struct Chunk<'a> {
    /// An index into [`Input::collections`].
    pub collection: usize,
    /// Counts the chunks of this collection from 0.
    pub index: usize,
    pub bytes: &'a [u8],
}

/// An opened input, which can be read any number of times and gives the same chunks each time.
pub struct Input {
    files: pass::Files,
    chosen: selection::Chosen,
    replay: Option<oplog::Replay>,
}

impl Input {
    pub fn open(paths: &[PathBuf], selection: &Selection, resources: &Resources) -> Result<Self> {
        let losses = selection
            .salvage
            .then(|| salvage::Losses::new(&resources.temp_dir));
        let catalog = catalog::Catalog::read(paths, losses.as_ref(), resources)?;
        let mut files = pass::Files::new(catalog, losses, resources);
        let replay = if selection.no_oplog {
            None
        } else {
            oplog::Replay::read(&mut files, resources)?
        };
        let chosen = selection.choose(&files.catalog)?;
        replay
            .iter()
            .try_for_each(|replay| replay.check(&files.catalog.parts, &chosen.routes))?;
        Ok(Self {
            files,
            chosen,
            replay,
        })
    }

    pub fn collections(&self) -> &[Collection] {
        &self.chosen.collections
    }

    /// Complete once the first scan has ended.
    pub fn survey(&self) -> Survey {
        let mut skipped = [&self.chosen.skipped[..], &self.files.catalog.skipped].concat();
        skipped.sort_by(|one, other| one.name.cmp(&other.name));
        let damaged = self
            .files
            .losses
            .as_ref()
            .map(salvage::Losses::summary)
            .unwrap_or_default();
        let note = |Damaged {
                        file,
                        places,
                        bytes,
                    }: &Damaged| {
            let cost = match bytes {
                0 => "all that is there was read, but documents can be missing or changed".into(),
                _ => format!("{bytes} bytes were skipped"),
            };
            format!("{file} is damaged in {}; {cost}", counted(*places, "place"))
        };
        let moments = self.replay.iter().flat_map(|replay| replay.notes.clone());
        let empty = self.files.catalog.files.iter().filter(|file| {
            file.format == format::Format::Json
                && file.blob.len == 0
                && self.chosen.routes[file.parts.start].is_some()
        });
        let empty = empty.map(|file| {
            format!(
                "{} is empty: so was its collection, or else the export failed",
                file.name
            )
        });
        Survey {
            skipped,
            notes: moments
                .chain(empty)
                .chain(damaged.iter().map(note))
                .collect(),
            damaged,
        }
    }

    /// Lists what `--salvage` skipped in a new folder, `with_bytes` or without.
    pub fn write_salvage(&self, folder: &Path, with_bytes: bool) -> Result<()> {
        self.files
            .losses
            .as_ref()
            .map_or(Ok(()), |losses| losses.write(folder, with_bytes))
    }

    /// The size of the input files, as far as it is known.
    pub fn bytes(&self) -> u64 {
        self.files.bytes(&self.chosen.routes)
    }

    /// A later pass over only the collections that are `wanted`.
    pub fn scan_only<T: Send>(
        &mut self,
        wanted: impl Fn(usize) -> bool,
        work: impl Fn(Chunk, &Collection) -> Result<T> + Sync,
        gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<()> {
        let routes = self
            .chosen
            .routes
            .iter()
            .map(|route| route.filter(|collection| wanted(*collection)))
            .collect();
        let all_routes = std::mem::replace(&mut self.chosen.routes, routes);
        let outcome = self.scan(work, gather);
        self.chosen.routes = all_routes;
        outcome
    }

    /// One pass. `work` runs on the current rayon pool's threads, and `gather` gets its results one at a time, each
    /// collection's in chunk order. Breaking from `gather` ends the pass early.
    ///
    /// In the first pass, `work` must walk every value, must have no side effects, and must answer invalid BSON with
    /// [`crate::Error::Malformed`]: a chunk can start at a wrong guess, and is then given again.
    pub fn scan<T: Send>(
        &mut self,
        work: impl Fn(Chunk, &Collection) -> Result<T> + Sync,
        gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<()> {
        let selection::Chosen {
            collections,
            routes,
            ..
        } = &self.chosen;
        let series: Vec<_> = self
            .files
            .catalog
            .parts
            .iter()
            .map(catalog::Part::series)
            .collect();
        let unpack = |chunk: Chunk, part: usize| match &series[part] {
            Some(series) => work(
                Chunk {
                    bytes: &series.unpack(chunk.bytes)?,
                    ..chunk
                },
                &collections[chunk.collection],
            ),
            None => work(chunk, &collections[chunk.collection]),
        };
        match &mut self.replay {
            Some(replay) => replay.pass(&mut self.files, routes, unpack, gather),
            None => self.files.pass(routes, unpack, gather).map(|_| ()),
        }
    }
}

/// A panic elsewhere already ends the run, so a poisoned lock need not start another.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
