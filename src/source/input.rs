//! An opened input: its files, the collections that were chosen from them, and its oplog.
//!
//! Every pass gives the same chunks, whatever the container and the number of threads.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::collection::{Chunk, Collection};
use super::input_files::InputFiles;
use super::input_report::{Damaged, InputReport};
use super::part::CollectionPart;
use super::resources::Resources;
use super::selection::{self, Selection};
use super::{catalog, format, oplog, salvage};
use crate::error::Result;
use crate::words::counted;

/// An opened input, which can be read any number of times and gives the same chunks each time.
pub struct Input {
    pub(super) files: InputFiles,
    pub(super) chosen: selection::Chosen,
    pub(super) replay: Option<oplog::Replay>,
}

impl Input {
    pub fn open(paths: &[PathBuf], selection: &Selection, resources: &Resources) -> Result<Self> {
        let losses = selection
            .salvage
            .then(|| salvage::Losses::new(&resources.temp_dir));
        let catalog = catalog::read(paths, losses.as_ref(), resources)?;
        let mut files = InputFiles::new(catalog, losses, resources);
        let replay = if selection.no_oplog {
            None
        } else {
            oplog::Replay::read(&mut files, resources)?
        };
        let chosen = selection.choose(&files.catalog)?;
        replay.iter().try_for_each(|replay| {
            replay.check(&files.catalog.parts, &chosen.collection_of_part)
        })?;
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
    pub fn report(&self) -> InputReport {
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
            file.format == format::FileFormat::Json
                && file.range.len == 0
                && self.chosen.collection_of_part[file.parts.start].is_some()
        });
        let empty = empty.map(|file| {
            format!(
                "{} is empty: so was its collection, or else the export failed",
                file.name
            )
        });
        InputReport {
            skipped,
            notes: self
                .files
                .catalog
                .notes
                .iter()
                .cloned()
                .chain(moments)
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
        self.files.bytes(&self.chosen.collection_of_part)
    }

    /// A later pass over only the collections that are `wanted`.
    pub fn scan_only<T: Send>(
        &mut self,
        wanted: impl Fn(usize) -> bool,
        work: impl Fn(Chunk, &Collection) -> Result<T> + Sync,
        gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<()> {
        let collection_of_part = self
            .chosen
            .collection_of_part
            .iter()
            .map(|chosen| chosen.filter(|collection| wanted(*collection)))
            .collect();
        let all_chosen = std::mem::replace(&mut self.chosen.collection_of_part, collection_of_part);
        let outcome = self.scan(work, gather);
        self.chosen.collection_of_part = all_chosen;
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
            collection_of_part,
            ..
        } = &self.chosen;
        let series: Vec<_> = self
            .files
            .catalog
            .parts
            .iter()
            .map(CollectionPart::series)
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
            Some(replay) => replay.pass(&mut self.files, collection_of_part, unpack, gather),
            None => self
                .files
                .pass(collection_of_part, unpack, gather)
                .map(|_| ()),
        }
    }
}
