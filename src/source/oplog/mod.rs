//! Replays the oplog of a dump, so that its collections show one moment.
//!
//! The oplog is read first, and its writes are filed by collection and `_id`. A pass then leaves out each document that
//! has a write, and gives what the writes make of those documents in further chunks, after the collection's own.

mod entry;
mod index;
mod journal;
mod namespaces;
mod pass;
mod store;
mod tree;
mod update;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use super::Resources;
use super::catalog::{Catalog, File, Part, Role};
use super::format::Format;
use super::pass::Files;
use super::spool::Stored;
use crate::document::{Malformed, documents, spell, validate};
use crate::error::{Error, Result};
use entry::Entries;
use index::Index;
use journal::Journal;
use namespaces::Namespaces;

const REMEDY: &str = "pass --no-oplog to convert the collections as they were dumped";

/// Why an entry cannot be applied exactly.
#[derive(Debug, Clone, Copy)]
struct Refusal(&'static str);

impl From<Malformed> for Refusal {
    fn from(_: Malformed) -> Self {
        Self("it is not valid BSON")
    }
}

/// One oplog of the input.
struct Oplog {
    path: PathBuf,
    /// The parts that it applies to.
    parts: Vec<usize>,
    /// By part, the first entry that cannot be applied to it, with its offset.
    refusals: BTreeMap<usize, (Option<u64>, Refusal)>,
}

impl Oplog {
    fn error(&self, offset: Option<u64>, part: Option<&Part>, Refusal(cause): Refusal) -> Error {
        let entry = offset.map_or("the oplog".into(), |offset| {
            format!("the entry at offset {offset} of the oplog")
        });
        let on = part.map_or(String::new(), |part| {
            format!(" on {}", part.full_name().escape_debug())
        });
        Error::Input(format!(
            "{}: {entry} cannot be replayed exactly{on}: {cause}; {REMEDY}",
            self.path.display()
        ))
    }
}

/// The oplogs of an input, ready to be applied in each pass.
pub struct Replay {
    /// For the summary: the moment that each oplog ends at.
    pub notes: Vec<String>,
    oplogs: Vec<Oplog>,
    journal: Journal,
    writes: Index,
    /// By part, once a pass has met all its documents: what became of those with writes, in pieces.
    rewritten: BTreeMap<usize, Vec<Stored>>,
    resources: Resources,
}

impl Replay {
    /// Reads every oplog, if there is any, and gives the catalog the collections that exist at their end.
    pub fn read(files: &mut Files, resources: &Resources) -> Result<Option<Self>> {
        let (mut journal, mut oplogs, mut notes) =
            (Journal::new(resources), Vec::new(), Vec::new());
        for (part, mut oplog) in find(&files.catalog)? {
            let mut parts = files.catalog.parts.clone();
            let mut entries = Entries::new(Namespaces::new(&mut oplog, &mut parts), &mut journal);
            read_entries(files, part, &mut entries)?;
            let Entries {
                namespaces,
                count,
                moment,
                ..
            } = entries;
            namespaces.finish();
            notes.push(note(count, moment));
            parts[part].role = Role::Replayed;
            files.catalog.parts = parts;
            oplogs.push(oplog);
        }
        if oplogs.is_empty() {
            return Ok(None);
        }
        let writes = journal.take_index(resources)?;
        Ok(Some(Self {
            notes,
            oplogs,
            journal,
            writes,
            rewritten: BTreeMap::new(),
            resources: resources.clone(),
        }))
    }

    pub fn writes_to(&self, part: usize) -> bool {
        self.journal.has_writes(part)
    }

    /// Fails if an entry cannot be applied to a part that is read.
    pub fn check(&self, parts: &[Part], routes: &[Option<usize>]) -> Result<()> {
        for oplog in &self.oplogs {
            if let Some((part, (offset, refusal))) = oplog
                .refusals
                .iter()
                .find(|(part, _)| routes[**part].is_some())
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
    let with_role = |roles: &[Role]| -> Vec<(&File, usize)> {
        let all = catalog
            .files
            .iter()
            .flat_map(|file| file.parts.clone().map(move |part| (file, part)));
        all.filter(|(_, part)| roles.contains(&catalog.parts[*part].role))
            .collect()
    };
    let (mut oplogs, mut left) = (
        with_role(&[Role::Oplog]),
        with_role(&[Role::Documents, Role::Buckets]),
    );
    // The nearest takes its files first.
    oplogs.sort_by_key(|(file, _)| {
        (
            file.format != Format::Archive,
            Reverse(file.blob.path.components().count()),
        )
    });
    let lone = oplogs.len() == 1;
    let claim = |(own, part): (&File, usize)| {
        let is_below = |file: &File| {
            own.blob
                .path
                .parent()
                .is_some_and(|folder| file.blob.path.starts_with(folder))
        };
        let apart = lone && !left.iter().any(|(file, _)| is_below(file));
        let claimed = left.extract_if(.., |(file, part)| match own.format {
            Format::Archive => own.parts.contains(part),
            _ => apart || is_below(file),
        });
        let parts = claimed.map(|(_, part)| part).collect();
        let oplog = Oplog {
            path: own.blob.path.clone(),
            parts,
            refusals: BTreeMap::new(),
        };
        if oplog.parts.is_empty() && !lone && own.format != Format::Archive {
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

fn read_entries(files: &mut Files, part: usize, entries: &mut Entries) -> Result<()> {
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
