//! Reads the oplogs of an input ahead of the first pass, and files their writes.

use std::collections::{BTreeMap, HashSet};

use super::entry::{self, EntryReader};
use super::index::WriteIndex;
use super::namespaces::Namespaces;
use super::refusal::Oplog;
use super::slices;
use super::timelines::{self, without_moment};
use super::write_log::WriteLog;
use crate::error::Result;
use crate::source::part::{CollectionPart, PartRole};
use crate::source::passes::input_files::InputFiles;
use crate::source::resources::Resources;
use crate::source::storage::spool::Stored;
use crate::source::timeline::{OplogMoment, Timeline, describe};

/// The oplogs of an input, ready to be applied in each pass.
pub struct Replay {
    /// For the summary: the moment that each oplog ends at.
    pub notes: Vec<String>,
    /// Whether `--until` names a moment, which every part that is read must then show.
    has_moment: bool,
    pub(super) oplogs: Vec<Oplog>,
    pub(super) write_log: WriteLog,
    pub(super) writes: WriteIndex,
    /// By part, once a pass has met all its documents: what became of those with writes.
    pub(super) rewritten: BTreeMap<usize, Vec<Stored>>,
    pub(super) resources: Resources,
}

impl Replay {
    /// Reads every oplog, if there is any, and gives the catalog the collections at their end.
    pub fn read(
        files: &mut InputFiles,
        until: Option<OplogMoment>,
        resources: &Resources,
    ) -> Result<Option<Self>> {
        let mut timelines = timelines::take(&mut files.catalog)?;
        timelines.retain(|timeline| until.is_some() || timeline.slices().next().is_some());
        if timelines.is_empty() {
            return if until.is_some() {
                Err(without_moment("--until"))
            } else {
                Ok(None)
            };
        }
        let committed = match files.catalog.is_cluster {
            true => committed_transactions(files, &timelines, until)?,
            false => HashSet::new(),
        };
        let mut write_log = WriteLog::new(resources);
        let mut oplogs = Vec::new();
        let mut notes = Vec::new();
        for timeline in &timelines {
            let mut parts = files.catalog.parts.clone();
            let paths = timeline
                .slices()
                .filter_map(|slice| files.catalog.file_of(slice.part));
            let mut oplog = Oplog {
                paths: paths.map(|file| file.range.path.clone()).collect(),
                origin: timeline.origin.clone(),
                parts: timeline
                    .parts
                    .iter()
                    .copied()
                    .filter(|part| parts[*part].is_held())
                    .collect(),
                refusals: BTreeMap::new(),
            };
            let mut entries =
                EntryReader::new(Namespaces::new(&mut oplog, &mut parts), &mut write_log);
            let moment = slices::walk(files, timeline, until, |entry, at| entries.push(entry, at))?;
            let count = entries.finish(&committed)?;
            notes.push(note(timeline, files.catalog.is_cluster, count, moment));
            for slice in timeline.slices() {
                parts[slice.part].role = PartRole::Replayed;
            }
            files.catalog.parts = parts;
            oplogs.push(oplog);
        }
        Ok(Some(Self {
            notes,
            has_moment: until.is_some(),
            oplogs,
            writes: write_log.take_index(resources)?,
            write_log,
            rewritten: BTreeMap::new(),
            resources: resources.clone(),
        }))
    }

    pub fn writes_to(&self, part: usize) -> bool {
        self.write_log.has_writes(part)
    }

    /// Fails if an entry cannot be applied to a part that is read.
    pub fn check(
        &self,
        parts: &[CollectionPart],
        collection_of_part: &[Option<usize>],
    ) -> Result<()> {
        let mut without_oplog = collection_of_part.to_vec();
        for oplog in &self.oplogs {
            for (part, (offset, refusal)) in &oplog.refusals {
                if collection_of_part[*part].is_some() {
                    return Err(oplog.error(*offset, Some(&parts[*part]), *refusal));
                }
            }
            for part in &oplog.parts {
                without_oplog[*part] = None;
            }
        }
        if self.has_moment && without_oplog.iter().any(Option::is_some) {
            return Err(without_moment("--until"));
        }
        Ok(())
    }
}

/// The shards of a transaction commit it one after another, so an oplog can end in between. What
/// one of them has committed, all will.
fn committed_transactions(
    files: &mut InputFiles,
    timelines: &[Timeline],
    until: Option<OplogMoment>,
) -> Result<HashSet<Vec<u8>>> {
    let mut committed = HashSet::new();
    for timeline in timelines {
        slices::walk(files, timeline, until, |entry, _| {
            committed.extend(entry::committed_transaction(entry));
            Ok(())
        })?;
    }
    Ok(committed)
}

fn note(timeline: &Timeline, is_shard: bool, entries: u64, moment: Option<OplogMoment>) -> String {
    let mut note = "the oplog".to_owned();
    if is_shard && let Some(name) = timeline.origin.file_name() {
        note += &format!(" of {}", name.display());
    }
    note += &format!(
        " was replayed ({entries} {})",
        if entries == 1 { "entry" } else { "entries" }
    );
    if let Some(moment) = moment {
        note += &format!(": the tables show {}", describe(moment));
    }
    note
}
