//! An opened input: its files, the collections that were chosen from them, and its oplog.
//!
//! Every pass gives the same chunks, whatever the container and the number of threads. A chunk has
//! been through the oplog, has lost its orphans, has had its buckets unpacked, and has been
//! filtered by `--where`, in that order.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::catalog;
use super::choice::hints;
use super::choice::patterns::NamePattern;
use super::choice::selection::{Chosen, Selection};
use super::choice::union;
use super::collection::{Chunk, Collection};
use super::damage::salvage::Losses;
use super::input_report::{Damaged, InputReport};
use super::oplog::{self, Replay};
use super::part::CollectionPart;
use super::passes::input_files::InputFiles;
use super::query::{Filter, Filters};
use super::resources::Resources;
use super::shards::{self, Ownership};
use super::timeseries::series::Series;
use crate::error::Result;
use crate::words::counted;

/// An opened input, which can be read any number of times and gives the same chunks each time.
pub struct Input {
    pub(super) files: InputFiles,
    pub(super) chosen: Chosen,
    pub(super) replay: Option<Replay>,
    /// Known for a cluster whose config server is among the inputs.
    ownership: Option<Ownership>,
    /// By collection and chunk, the orphans that were left out. A later pass counts the same.
    pub(super) orphans: BTreeMap<(usize, usize), u64>,
    /// By part, what unpacks its buckets.
    series: Vec<Option<Series>>,
    /// By part, the database that its documents are labelled with, as those of a union are.
    labels: Vec<Option<String>>,
    pub filters: Filters,
    hints: Vec<String>,
    unions: Vec<(String, NamePattern)>,
}

impl Input {
    pub fn open(paths: &[PathBuf], selection: &Selection, resources: &Resources) -> Result<Self> {
        selection.check()?;
        let filters = selection.filters.iter().map(|text| Filter::parse(text));
        let filters = filters.collect::<Result<_>>()?;
        let losses = selection.salvage.then(|| Losses::new(&resources.temp_dir));
        let catalog = catalog::read(paths, selection, losses.as_ref(), resources)?;
        let mut files = InputFiles::new(catalog, losses, resources);
        let mut replay = None;
        if !selection.no_oplog {
            replay = Replay::read(&mut files, selection.until()?, resources)?;
        }
        let mut chosen = selection.choose(&files.catalog, files.losses.as_ref())?;
        if let Some(replay) = &replay {
            replay.check(&files.catalog.parts, &chosen.collection_of_part)?;
        }
        let unions = union::named(&selection.union);
        let filters = Filters::new(
            filters,
            &files.catalog.parts,
            &chosen.collection_of_part,
            selection,
            &unions,
        )?;
        let mut ownership = None;
        if files.catalog.is_cluster {
            ownership = shards::join(
                &mut files,
                &mut replay,
                &chosen.collection_of_part,
                resources,
            )?;
        }
        let mut hints = hints::empty_exports(&files.catalog, &chosen.collection_of_part);
        hints.extend(hints::numbered_files(
            &files.catalog,
            &chosen.collection_of_part,
        ));
        let parts = &files.catalog.parts;
        let notes = union::join(&mut chosen, selection, &unions, parts)?;
        files.catalog.notes.extend(notes);
        Ok(Self {
            series: parts.iter().map(CollectionPart::series).collect(),
            labels: union::labels(&chosen, parts),
            files,
            chosen,
            replay,
            ownership,
            orphans: BTreeMap::new(),
            filters,
            hints,
            unions,
        })
    }

    pub fn collections(&self) -> &[Collection] {
        &self.chosen.collections
    }

    /// The database and name of each collection that the input has, and the selection leaves out.
    pub fn unread(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        let parts = self.files.catalog.parts.iter();
        let parts = parts.zip(&self.chosen.collection_of_part);
        parts
            .filter(|(part, number)| number.is_none() && part.is_held())
            .map(|(part, _)| (part.database.as_deref(), part.name.as_str()))
    }

    /// Whether `--where` leaves out documents.
    pub fn is_filtered(&self) -> bool {
        self.filters.note().is_some()
    }

    /// Whether a union was asked for, even if no database matches.
    pub fn has_unions(&self) -> bool {
        !self.unions.is_empty()
    }

    /// The name of the union that a database belongs to.
    pub fn union_of(&self, database: &str) -> Option<&str> {
        let union = self
            .unions
            .iter()
            .find(|(_, pattern)| pattern.fits(database));
        union.map(|(name, _)| name.as_str())
    }

    /// Complete once the first scan has ended.
    pub fn report(&self) -> InputReport {
        let catalog = &self.files.catalog;
        let mut notes = [&catalog.doubts[..], &catalog.notes].concat();
        if let Some(replay) = &self.replay {
            notes.extend_from_slice(&replay.notes);
        }
        if self.ownership.is_some() {
            let left_out = match self.orphans.values().sum() {
                0 => "any orphans were".into(),
                1 => "1 orphan was".into(),
                count => format!("{} were", counted(count, "orphan")),
            };
            notes.push(format!(
                "each shard gave the documents that the config server assigns to it; {left_out} \
                 left out"
            ));
        }
        notes.extend(self.filters.note());
        notes.extend_from_slice(&self.hints);
        notes.extend(self.gridfs_note());
        let wrappers = self.files.wrappers();
        notes.extend_from_slice(&wrappers);
        let damaged = self.files.losses.as_ref().map(Losses::summary);
        let damaged = damaged.unwrap_or_default();
        notes.extend(damaged.iter().map(Damaged::to_string));
        InputReport {
            skipped: self.chosen.skipped.clone(),
            notes,
            doubts: [&catalog.doubts[..], &self.hints, &wrappers].concat(),
            damaged,
        }
    }

    /// Lists what `--salvage` skipped in a new folder, `with_bytes` or without. Under `--where`
    /// the bytes are never saved, as they can be of documents that do not match.
    pub fn write_salvage(&self, folder: &Path, with_bytes: bool) -> Result<()> {
        match &self.files.losses {
            Some(losses) => losses.write(folder, with_bytes && !self.is_filtered()),
            None => Ok(()),
        }
    }

    /// The size of the input files, as far as it is known.
    pub fn bytes(&self) -> u64 {
        self.files.bytes(&self.chosen.collection_of_part)
    }

    /// Makes the next pass the only one, and has it give the files' chunks in the files' order.
    pub fn read_once_in_order(&mut self) {
        self.files.is_read_once = true;
    }

    /// Lets go of what was kept for later passes. That takes the system a while, so no one waits.
    pub fn release_kept(&mut self) {
        let kept = self.files.take_kept();
        std::thread::spawn(|| drop(kept));
    }

    /// A pass over only the collections that are `wanted`.
    pub fn scan_only<T: Send>(
        &mut self,
        wanted: impl Fn(usize) -> bool,
        work: impl Fn(Chunk, &Collection) -> Result<T> + Sync,
        mut gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<()> {
        let chosen = self.chosen.collection_of_part.iter();
        let collection_of_part: Vec<_> = chosen
            .map(|number| number.filter(|number| wanted(*number)))
            .collect();
        let prepare = |chunk: Chunk, part: usize| {
            let (mut bytes, orphans) = match &self.ownership {
                Some(ownership) => ownership.sift(chunk.bytes, part)?,
                None => (Cow::Borrowed(chunk.bytes), 0),
            };
            if let Some(series) = &self.series[part] {
                bytes = series.unpack(&bytes)?.into();
            }
            if let Some(database) = &self.labels[part] {
                bytes = union::labelled(&bytes, database)?.into();
            }
            let bytes = &self.filters.sift(&bytes, part)?;
            let collection = &self.chosen.collections[chunk.collection];
            let result = work(Chunk { bytes, ..chunk }, collection)?;
            Ok((result, (chunk.collection, chunk.index), orphans))
        };
        let count = |(result, chunk, orphans)| {
            if orphans > 0 {
                self.orphans.insert(chunk, orphans);
            }
            gather(result)
        };
        oplog::pass(
            &mut self.files,
            &mut self.replay,
            &collection_of_part,
            prepare,
            count,
        )
    }

    /// One pass. `work` runs on the current rayon pool's threads, and `gather` gets its results one
    /// at a time, each collection's in chunk order. Breaking from `gather` ends the pass early.
    ///
    /// In the first pass, `work` must walk every value, must have no side effects, and must answer
    /// invalid BSON with [`crate::Error::Malformed`]: a chunk can start at a wrong guess, and is
    /// then given again.
    pub fn scan<T: Send>(
        &mut self,
        work: impl Fn(Chunk, &Collection) -> Result<T> + Sync,
        gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<()> {
        self.scan_only(|_| true, work, gather)
    }
}
