//! Finds out what the inputs hold: lists their files, and makes sense of each kind of backup.
//!
//! Each kind takes the files that are its own out of an input's listing. What is left is read as a
//! dump or as exports.

mod atlas;
mod data_folder;
mod dump;
mod glance;
mod listing;
mod members;
mod outputs;
mod percona;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use super::choice::selection::Selection;
use super::damage::salvage::Losses;
use super::format::FileFormat;
use super::part::{Catalog, CollectionPart, PartRole};
use super::resources::Resources;
use super::storage::file_range::FileRange;
use super::storage::spool::Spool;
use super::timeline::{OplogSlice, covered_by_name};
use crate::error::{Error, Result};
use glance::{Content, FirstDocument};
use listing::{Lister, Listing, metadata_beside};

pub fn read(
    paths: &[PathBuf],
    selection: &Selection,
    losses: Option<&Losses>,
    resources: &Resources,
) -> Result<Catalog> {
    let lister = Lister { losses, resources };
    let mut catalog = Catalog {
        is_cluster: selection.shards,
        ..Catalog::default()
    };
    // A shell's `*` gives each metadata file beside the data file that brings it along.
    let brought = paths.iter().flat_map(|path| metadata_beside(path));
    let brought: HashSet<_> = brought
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    let mut percona_backups = HashSet::new();
    for path in paths {
        if path
            .canonicalize()
            .is_ok_and(|path| brought.contains(&path))
        {
            continue;
        }
        let listing = match percona::named_backup(path) {
            Some(backup) if !percona_backups.insert(backup.clone()) => continue,
            Some((storage, name)) => {
                lister.folder(&storage, |own| percona::belongs_to(&name, own))?
            }
            None => list(path, &lister)?,
        };
        add(&mut catalog, listing, &lister, selection, paths.len() == 1)?;
    }
    if let Some(path) = &selection.records {
        take_records(&mut catalog, path)?;
    }
    add_later_oplog(&mut catalog, &selection.oplog, &lister)?;
    Ok(catalog)
}

fn list(path: &Path, lister: &Lister) -> Result<Listing> {
    if path == Path::new("-") {
        if io::stdin().is_terminal() {
            return Err(Error::Usage(
                "- reads a pipe or a redirected file, but stdin is a terminal".into(),
            ));
        }
        list_pipe(io::stdin().lock(), Path::new("stdin"), lister)
    } else if path.is_dir() {
        lister.folder(path, |_| true)
    } else if path.is_file() {
        lister.file(FileRange::file(path)?, Some(path))
    } else {
        list_pipe(
            File::open(path).map_err(Error::io("read", path))?,
            path,
            lister,
        )
    }
}

/// A pipe can be read only once, so it goes to a temporary file as it comes, compressed or not.
fn list_pipe(pipe: impl Read, name: &Path, lister: &Lister) -> Result<Listing> {
    let copy = Spool::new(&lister.resources.temp_dir, 0).copy(pipe, name, lister.resources)?;
    if copy.len == 0 {
        let name = name.display();
        return Err(Error::Input(format!(
            "{name} is empty; check the command that feeds it"
        )));
    }
    lister.file(copy, None)
}

/// `only_input` says that no other input stands beside this one.
fn add(
    catalog: &mut Catalog,
    mut listing: Listing,
    lister: &Lister,
    selection: &Selection,
    only_input: bool,
) -> Result<()> {
    for folder in outputs::remove(&mut listing) {
        if folder.is_empty() && only_input {
            let problem = "is an output of unbson; give the dump that it was made from";
            return Err(listing.lack("", problem.into()).error());
        } else if folder.is_empty() {
            catalog.skip(listing.root.unwrap_or_default(), "an output of unbson");
            return Ok(());
        }
        catalog.skip(folder, "an output of unbson");
    }
    // The metadata of Atlas and Percona gives the order in which their files are read.
    if listing
        .entries
        .iter()
        .any(|entry| entry.name.ends_with("/metadata.json"))
    {
        listing.unpack(lister.resources)?;
    }
    let before = catalog.parts.len();
    percona::add(catalog, &mut listing, lister, selection.until()?)?;
    data_folder::add(catalog, &mut listing, lister)?;
    atlas::add(catalog, &mut listing, lister)?;
    let container = dump::add(catalog, &mut listing, lister, only_input)?;
    if !listing.lone && catalog.parts.len() == before {
        return Err(dump::nothing_found(&listing, container));
    }
    Ok(())
}

/// Makes every JSON file give the members of the array or map at `path`.
fn take_records(catalog: &mut Catalog, path: &str) -> Result<()> {
    let mut is_used = false;
    for file in &mut catalog.files {
        if file.format == FileFormat::Json {
            // Only a reading from the start knows where in the text it is.
            (file.records, file.mappable) = (Some(path.into()), false);
            is_used = true;
        }
    }
    if !is_used {
        return Err(Error::Usage(
            "--records looks into JSON files, but the input has none".into(),
        ));
    }
    if path != "." {
        catalog.notes.push(format!(
            "only the records at {path} were read, not the fields around them"
        ));
    }
    Ok(())
}

/// Adds the oplogs among the files of `--oplog`, in the order in which they start.
fn add_later_oplog(catalog: &mut Catalog, paths: &[PathBuf], lister: &Lister) -> Result<()> {
    let mut slices = Vec::new();
    for path in paths {
        let before = slices.len();
        let listing = list(path, lister)?;
        let mut lack = listing.lack(
            "",
            "holds no oplog; give a dump of local.oplog.rs, or slices of one".into(),
        );
        for entry in listing.entries {
            let (mut file, mut opening) = match entry.content {
                Content::File(file, opening) => (file, opening),
                Content::Unreadable(error) => return Err(error),
                _ => continue,
            };
            let covers = covered_by_name(&entry.name);
            let is_oplog = |part: &CollectionPart| part.full_name() == "local.oplog.rs";
            if let Some(own) = opening.archived.iter().position(is_oplog) {
                // The archive's other collections are passed over without a word.
                for part in &mut opening.archived {
                    part.role = PartRole::Replayed;
                }
                let part = catalog.add(file, opening.archived) + own;
                slices.push((None, OplogSlice { part, covers }));
                continue;
            }
            let start = match (covers, opening.first, file.format) {
                (_, FirstDocument::OplogEntry(first), _) => first,
                (Some((from, _)), ..) => {
                    file.format = FileFormat::Bson;
                    from
                }
                (_, _, FileFormat::Other(diagnosis)) if listing.lone => {
                    lack.problem = diagnosis.advice.into();
                    continue;
                }
                // To pass over a slice whose start is damaged would end the replay early.
                _ if entry.name.contains("oplog") && file.range.len > 0 && !opening.is_note => {
                    lack.path = file.range.path;
                    return Err(lack.error());
                }
                _ => continue,
            };
            let part = catalog.add(file, [CollectionPart::oplog()]);
            slices.push((Some(start), OplogSlice { part, covers }));
        }
        if slices.len() == before {
            return Err(lack.error());
        }
    }
    // An archive does not show its start, so it keeps its place among the arguments.
    if slices.iter().all(|(start, _)| start.is_some()) {
        slices.sort_by_key(|(start, _)| *start);
    }
    catalog.later_oplog = slices.into_iter().map(|(_, slice)| slice).collect();
    Ok(())
}
