//! Reads the oplogs of an input ahead of the first pass, and files their writes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::entry::EntryReader;
use super::index::WriteIndex;
use super::namespaces::Namespaces;
use super::refusal::{Oplog, REMEDY, Refusal};
use super::write_log::WriteLog;
use crate::document::{Malformed, documents, spell, validate};
use crate::error::{Error, Result};
use crate::source::format::FileFormat;
use crate::source::input_files::InputFiles;
use crate::source::part::{Catalog, CollectionPart, InputFile, PartRole};
use crate::source::resources::Resources;
use crate::source::spool::Stored;

/// The oplogs of an input, ready to be applied in each pass.
pub struct Replay {
    /// For the summary: the moment that each oplog ends at.
    pub notes: Vec<String>,
    pub(super) oplogs: Vec<Oplog>,
    pub(super) write_log: WriteLog,
    pub(super) writes: WriteIndex,
    /// By part, once a pass has met all its documents: what became of those with writes, in raw chunks.
    pub(super) rewritten: BTreeMap<usize, Vec<Stored>>,
    pub(super) resources: Resources,
}

impl Replay {
    /// Reads every oplog, if there is any, and gives the catalog the collections that exist at their end.
    pub fn read(files: &mut InputFiles, resources: &Resources) -> Result<Option<Self>> {
        let (mut write_log, mut oplogs, mut notes) =
            (WriteLog::new(resources), Vec::new(), Vec::new());
        for (part, mut oplog) in find(&files.catalog)? {
            let mut parts = files.catalog.parts.clone();
            let mut entries =
                EntryReader::new(Namespaces::new(&mut oplog, &mut parts), &mut write_log);
            read_entries(files, part, &mut entries)?;
            let EntryReader {
                namespaces,
                count,
                moment,
                ..
            } = entries;
            namespaces.finish();
            notes.push(note(count, moment));
            parts[part].role = PartRole::Replayed;
            files.catalog.parts = parts;
            oplogs.push(oplog);
        }
        if oplogs.is_empty() {
            return Ok(None);
        }
        let writes = write_log.take_index(resources)?;
        Ok(Some(Self {
            notes,
            oplogs,
            write_log,
            writes,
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
        for oplog in &self.oplogs {
            if let Some((part, (offset, refusal))) = oplog
                .refusals
                .iter()
                .find(|(part, _)| collection_of_part[**part].is_some())
            {
                return Err(oplog.error(*offset, Some(&parts[*part]), *refusal));
            }
        }
        Ok(())
    }
}

/// Each oplog with its own part. That of an archive applies to the archive, and an `oplog.bson` to the other files
/// below its folder, or to all of them if it lies apart.
fn find(catalog: &Catalog) -> Result<Vec<(usize, Oplog)>> {
    let with_role = |roles: &[PartRole]| -> Vec<(&InputFile, usize)> {
        let all = catalog
            .files
            .iter()
            .flat_map(|file| file.parts.clone().map(move |part| (file, part)));
        all.filter(|(_, part)| roles.contains(&catalog.parts[*part].role))
            .collect()
    };
    let (mut oplogs, mut left) = (
        with_role(&[PartRole::Oplog]),
        with_role(&[PartRole::Documents, PartRole::Buckets]),
    );
    // The nearest takes its files first.
    oplogs.sort_by_key(|(file, _)| {
        (
            file.format != FileFormat::Archive,
            Reverse(file.range.path.components().count()),
        )
    });
    let lone = oplogs.len() == 1;
    let claim = |(own, part): (&InputFile, usize)| {
        let is_below = |file: &InputFile| {
            own.range
                .path
                .parent()
                .is_some_and(|folder| file.range.path.starts_with(folder))
        };
        let apart = lone && !left.iter().any(|(file, _)| is_below(file));
        let claimed = left.extract_if(.., |(file, part)| match own.format {
            FileFormat::Archive => own.parts.contains(part),
            _ => apart || is_below(file),
        });
        let parts = claimed.map(|(_, part)| part).collect();
        let oplog = Oplog {
            path: own.range.path.clone(),
            parts,
            refusals: BTreeMap::new(),
        };
        if oplog.parts.is_empty() && !lone && own.format != FileFormat::Archive {
            return Err(oplog.error(
                None,
                None,
                Refusal("the input has several, and no collection is left for this"),
            ));
        }
        Ok((part, oplog))
    };
    oplogs.into_iter().map(claim).collect()
}

fn read_entries(files: &mut InputFiles, part: usize, entries: &mut EntryReader) -> Result<()> {
    let work = |bytes: &[u8]| {
        documents(bytes)
            .try_for_each(|entry| validate(entry?.bytes()).map(|_| ()).map_err(|_| Malformed))?;
        Ok(bytes.to_vec())
    };
    let gather = |bytes: Vec<u8>| {
        documents(&bytes).try_for_each(|entry| entries.push(entry?))?;
        Ok(ControlFlow::Continue(()))
    };
    files
        .look_ahead(part, work, gather)
        .map_err(|error| match error {
            Error::Input(message) if !message.ends_with(REMEDY) => {
                Error::Input(format!("{message}; if only the oplog is damaged, {REMEDY}"))
            }
            Error::Damaged { message, location } => Error::Damaged {
                message: format!("{message}; if only the oplog is damaged, {REMEDY}"),
                location,
            },
            other => other,
        })
}

fn note(entries: u64, moment: Option<(u32, u32)>) -> String {
    let shown = moment.map_or(String::new(), |(seconds, number)| {
        let time = spell::date(i64::from(seconds) * 1000, b' ');
        format!(
            ": the tables show {} UTC, oplog timestamp {seconds}:{number}",
            String::from_utf8_lossy(&time[..19])
        )
    });
    format!(
        "the oplog was replayed ({entries} {}){shown}",
        if entries == 1 { "entry" } else { "entries" }
    )
}
