//! Reads the storage folder of Percona Backup for MongoDB.
//!
//! `NAME.pbm.json` describes a backup, `NAME/RS/` holds what each replica set gave, and
//! `pbmPitr/RS/` the oplog since. Of several backups, the newest that finished is read, or under
//! `--until` the newest before that moment. Names come from the metadata, never from files.

mod description;
mod logical;
mod physical;
mod storage;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::glance::{Content, read_metadata};
use super::listing::{ListedFile, Lister, Listing, file_name, join};
use crate::error::Result;
use crate::source::file_names::split;
use crate::source::metadata::Metadata;
use crate::source::part::Catalog;
use crate::source::timeline::{self, OplogMoment};
use description::{DESCRIPTION, PerconaBackup, choose, moment_of, read_description};
use storage::Storage;

const LATER_OPLOG: &str = "pbmPitr";
/// Percona puts this file in a folder that is its own.
const STORAGE_MARK: &str = ".pbm.init";

/// For a path that names one backup, the storage folder and the backup's name.
pub fn named_backup(path: &Path) -> Option<(PathBuf, String)> {
    let own = file_name(path);
    let name = own.strip_suffix(DESCRIPTION).unwrap_or(&own);
    if !path
        .with_file_name(format!("{name}{DESCRIPTION}"))
        .is_file()
    {
        return None;
    }
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    Some((folder.unwrap_or(Path::new(".")).into(), name.into()))
}

/// Whether a name in the storage folder belongs to this backup.
pub fn belongs_to(backup: &str, name: &str) -> bool {
    let rest = name.strip_prefix(backup);
    name == LATER_OPLOG
        || rest.is_some_and(|rest| matches!(rest, "" | DESCRIPTION) || rest.starts_with('_'))
}

/// Takes the files of every storage folder out of the listing.
pub fn add(
    catalog: &mut Catalog,
    listing: &mut Listing,
    lister: &Lister,
    until: Option<OplogMoment>,
) -> Result<()> {
    let mut storages = BTreeMap::<String, Vec<PerconaBackup>>::new();
    for entry in &listing.entries {
        let (folder, base) = split(&entry.name);
        if let (Some(name), Content::File(file, _)) =
            (base.strip_suffix(DESCRIPTION), &entry.content)
        {
            let description = read_description(listing, file)?;
            storages
                .entry(folder.into())
                .or_default()
                .push(PerconaBackup {
                    name: name.into(),
                    description,
                });
        }
    }
    for (folder, backups) in storages {
        let files = take_stored(catalog, listing, &folder, &backups);
        let backup = choose(catalog, listing, &folder, &backups, until)?;
        Storage {
            listing,
            lister,
            folder,
            files,
            until,
        }
        .add(catalog, backup)?;
    }
    add_undescribed(catalog, listing, lister)
}

/// Takes the files of the backups. In a folder that is Percona's own it takes all others too, since
/// what a running or failed backup has written must not pass for data.
fn take_stored(
    catalog: &mut Catalog,
    listing: &mut Listing,
    folder: &str,
    backups: &[PerconaBackup],
) -> BTreeMap<String, Content> {
    let mark = join(folder, STORAGE_MARK);
    let is_own = listing.entries.iter().any(|entry| entry.name == mark);
    let prefix = join(folder, "");
    let mut others = BTreeSet::new();
    let is_stored = |entry: &mut ListedFile| {
        let Some(rest) = entry.name.strip_prefix(&prefix) else {
            return false;
        };
        let top = rest.split('/').next().unwrap_or(rest);
        let is_known =
            top == STORAGE_MARK || backups.iter().any(|backup| belongs_to(&backup.name, top));
        if is_own && !is_known {
            others.insert(join(folder, top));
        }
        is_own || is_known
    };
    let stored = listing.entries.extract_if(.., is_stored);
    let files = stored.map(|entry| (entry.name, entry.content)).collect();
    for name in others {
        catalog.skip(name, "no finished Percona backup");
    }
    files
}

/// Percona writes the description last, so a replica set's folder without one is incomplete.
fn add_undescribed(catalog: &mut Catalog, listing: &mut Listing, lister: &Lister) -> Result<()> {
    let mut folders = Vec::new();
    for entry in &listing.entries {
        if let ((folder, "metadata.json"), Content::File(file, _)) =
            (split(&entry.name), &entry.content)
            && let Ok(Metadata(metadata)) = read_metadata(file)?
            && metadata["namespaces"].is_array()
            && metadata.get("concurrent_collections").is_some()
        {
            folders.push(folder.to_owned());
        }
    }
    catalog.is_cluster |= folders.len() > 1;
    for folder in folders {
        let problem = format!(
            "is part of a Percona backup whose NAME{DESCRIPTION} is not in the input; give the \
             folder that holds that file"
        );
        listing.lack(&folder, problem).tolerate(lister.losses)?;
        let files = listing
            .take_below(&folder)
            .into_iter()
            .map(|entry| (entry.name, entry.content))
            .collect();
        let mut storage = Storage {
            listing,
            lister,
            folder: String::new(),
            files,
            until: None,
        };
        let timeline = storage.add_logical(catalog, &folder)?;
        catalog.timelines.push(timeline);
    }
    Ok(())
}

impl Storage<'_> {
    /// Adds each replica set of the backup, with its timeline.
    fn add(&mut self, catalog: &mut Catalog, backup: &PerconaBackup) -> Result<()> {
        let home = join(&self.folder, &backup.name);
        if !backup.is_done() {
            let status = &backup.description["status"];
            self.lacks(
                &format!("{home}{DESCRIPTION}"),
                format!(
                    "describes a backup that did not finish, with the status {status}; give another"
                ),
            )?;
        }
        let sets = backup.description["replsets"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        catalog.is_cluster |= sets.len() > 1;
        let mut later_end = Some(OplogMoment::MAX);
        for set in sets {
            let name = set["name"].as_str().unwrap_or_default();
            let folder = join(&home, name);
            let mut timeline = match backup.kind() {
                "physical" => self.add_physical(catalog, &folder, set, backup.end())?,
                _ => match self.take(&format!("{home}_{name}.dump"))? {
                    Some((file, opening)) => {
                        self.add_archive(catalog, file, opening, &format!("{home}_{name}.oplog"))?
                    }
                    None => self.add_logical(catalog, &folder)?,
                },
            };
            if backup.kind() == "logical" {
                timeline.start = moment_of(&set["first_write_ts"]);
                self.complete_own_oplog(&mut timeline, &folder, backup.end())?;
            }
            (timeline.earliest, timeline.stop) = (backup.end(), backup.end());
            let later = join(&self.folder, &format!("{LATER_OPLOG}/{name}"));
            later_end = later_end.min(self.slices(&later).last().map(|((_, end), _)| *end));
            if self.until.is_some() {
                timeline.later = self.add_slices(catalog, &later)?;
            }
            catalog.timelines.push(timeline);
        }
        if self.until.is_none() && later_end > backup.end() && !sets.is_empty() {
            let end = timeline::describe(later_end.unwrap_or_default());
            catalog.notes.push(format!(
                "the oplog in {LATER_OPLOG} goes on to {end}; pass --until to replay it"
            ));
        }
        Ok(())
    }
}
