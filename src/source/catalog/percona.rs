//! Reads the storage folder of Percona Backup for MongoDB.
//!
//! `NAME.pbm.json` describes a backup, `NAME/RS/` holds what each replica set gave, and
//! `pbmPitr/RS/` the oplog since. Of several backups, the newest that finished is read, or under
//! `--until` the newest before that moment. Names come from the metadata, never from files.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::data_folder;
use super::glance::{Content, Opening, read_metadata};
use super::listing::{ListedFile, Lister, Listing, file_name, join};
use crate::document::{documents, tag};
use crate::error::{Error, Result};
use crate::source::file_names::{split, uncompressed, with_compression};
use crate::source::format::{self, FileFormat};
use crate::source::metadata::Metadata;
use crate::source::part::{BUCKETS, Catalog, CollectionPart, InputFile, PartRole};
use crate::source::timeline::{self, Moment, OplogSlice, Timeline, covered_by_name};

const DESCRIPTION: &str = ".pbm.json";
const LATER_OPLOG: &str = "pbmPitr";
const WHOLE: &str = "copy the whole backup";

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
    until: Option<Moment>,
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
        let is_stored = |entry: &mut ListedFile| {
            let top = entry
                .name
                .strip_prefix(&join(&folder, ""))
                .and_then(|rest| rest.split('/').next());
            top.is_some_and(|top| {
                top == ".pbm.init" || backups.iter().any(|backup| belongs_to(&backup.name, top))
            })
        };
        let stored = listing.entries.extract_if(.., is_stored);
        let files = stored.map(|entry| (entry.name, entry.content)).collect();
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

/// Percona writes the description last, so a replica set's folder without one is incomplete.
fn add_undescribed(catalog: &mut Catalog, listing: &mut Listing, lister: &Lister) -> Result<()> {
    let mut folders = Vec::new();
    for entry in &listing.entries {
        if let ((folder, "metadata.json"), Content::File(file, _)) =
            (split(&entry.name), &entry.content)
            && let Ok(Metadata(metadata)) = read_metadata(format::open(&file.range)?.reader, file)?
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

fn read_description(listing: &Listing, file: &InputFile) -> Result<Value> {
    match read_metadata(format::open(&file.range)?.reader, file)? {
        Ok(Metadata(description)) => Ok(description),
        Err(cause) => Err(listing
            .lack(&file.name, format!("is damaged: {cause}; get a good copy"))
            .error()),
    }
}

struct PerconaBackup {
    name: String,
    description: Value,
}

impl PerconaBackup {
    /// The moment that it shows.
    fn end(&self) -> Option<Moment> {
        moment_of(&self.description["last_write_ts"])
    }

    /// Version 1 had only logical backups, and no word for them.
    fn kind(&self) -> &str {
        self.description["type"]
            .as_str()
            .filter(|kind| !kind.is_empty())
            .unwrap_or("logical")
    }

    fn is_done(&self) -> bool {
        self.description["status"] == "done"
    }

    /// Whether it was limited to some collections.
    fn is_selective(&self) -> bool {
        self.description["nss"]
            .as_array()
            .is_some_and(|names| !names.is_empty())
    }
}

fn moment_of(stamp: &Value) -> Option<Moment> {
    let half = |key: &str| u32::try_from(stamp[key].as_u64()?).ok();
    Some(timeline::moment(half("T")?, half("I")?)).filter(|moment| *moment >> 32 > 1)
}

fn choose<'b>(
    catalog: &mut Catalog,
    listing: &Listing,
    folder: &str,
    backups: &'b [PerconaBackup],
    until: Option<Moment>,
) -> Result<&'b PerconaBackup> {
    let rank = |backup: &&PerconaBackup| {
        let is_in_time = until.is_none() || backup.end() <= until;
        (
            backup.is_done(),
            is_in_time,
            !backup.is_selective(),
            backup.end(),
        )
    };
    let chosen = backups
        .iter()
        .max_by_key(rank)
        .expect("a storage folder is known by a backup");
    for other in backups.iter().filter(|other| other.name != chosen.name) {
        catalog.skip(
            join(folder, &other.name),
            "another Percona backup; give its folder to read it",
        );
    }
    if !matches!(chosen.kind(), "logical" | "physical") {
        let problem = format!(
            "describes a Percona backup of the type {:?}, which is not read; give a logical or \
             physical one, or restore it with pbm and give the data folder",
            chosen.kind()
        );
        return Err(listing
            .lack(
                &join(folder, &format!("{}{DESCRIPTION}", chosen.name)),
                problem,
            )
            .error());
    }
    Ok(chosen)
}

/// One storage folder, with the files that have not been added yet.
struct Storage<'a> {
    listing: &'a Listing,
    lister: &'a Lister<'a>,
    folder: String,
    /// By their paths within the input.
    files: BTreeMap<String, Content>,
    until: Option<Moment>,
}

impl Storage<'_> {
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
        let mut later_end = Some(Moment::MAX);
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

    fn lacks(&self, name: &str, problem: String) -> Result<()> {
        self.listing
            .lack(name, problem)
            .tolerate(self.lister.losses)
    }

    /// The file of this name, under any compression.
    fn take(&mut self, name: &str) -> Result<Option<(InputFile, Opening)>> {
        match with_compression(name).find_map(|name| self.files.remove(&name)) {
            Some(Content::File(file, opening)) => Ok(Some((file, opening))),
            Some(Content::Unreadable(error)) if self.lister.losses.is_none() => Err(error),
            _ => Ok(None),
        }
    }

    fn add_logical(&mut self, catalog: &mut Catalog, folder: &str) -> Result<Timeline> {
        let mut timeline = Timeline {
            origin: self.listing.path_of(folder),
            ..Timeline::default()
        };
        let name = join(folder, "metadata.json");
        let Some((file, _)) = self.take(&name)? else {
            self.lacks(&name, format!("is missing; {WHOLE}"))?;
            return Ok(timeline);
        };
        let description = read_description(self.listing, &file)?;
        let first = catalog.parts.len();
        for namespace in description["namespaces"].as_array().into_iter().flatten() {
            self.add_namespace(catalog, folder, namespace)?;
        }
        timeline.parts.extend(first..catalog.parts.len());
        timeline.own = self.add_slices(catalog, &join(folder, "oplog"))?;
        // Versions 2.0 to 2.3 wrote the oplog as one file.
        timeline
            .own
            .extend(self.add_oplog(catalog, &join(folder, "local.oplog.rs.bson"), None)?);
        Ok(timeline)
    }

    fn add_namespace(
        &mut self,
        catalog: &mut Catalog,
        folder: &str,
        namespace: &Value,
    ) -> Result<()> {
        let text = |key: &str| namespace[key].as_str().unwrap_or_default();
        let database = text("db");
        let collection = text("collection");
        // Buckets stand under the name of their time series, which is listed too.
        if database.is_empty() || collection.starts_with(BUCKETS) {
            return Ok(());
        }
        let name = join(folder, &format!("{database}.{collection}"));
        let metadata = Metadata::parse(text("metadata").as_bytes()).or_else(|cause| {
            self.lacks(
                &name,
                format!("has damaged metadata: {cause}; get a good copy"),
            )?;
            Ok::<_, Error>(Metadata::default())
        })?;
        let mut part = CollectionPart::new(Some(database.into()), collection.into(), metadata);
        part.origin = self.listing.path_of(folder);
        let size = namespace["size"].as_u64().unwrap_or(0);
        match self.take(&name)? {
            Some((mut file, opening))
                if part.role != PartRole::View && (size > 0 || file.format == FileFormat::Bson) =>
            {
                opening.first.inform(&mut part);
                // The name says nothing of the format, and only a reading in order checks the seal.
                (file.format, file.mappable) = (FileFormat::Bson, false);
                if size > 0 {
                    file.seal = Some((size, namespace["crc"].as_i64().unwrap_or(0) as u64));
                }
                catalog.add(file, [part]);
            }
            None if size > 0 => catalog.add_missing(
                part,
                self.listing.lack(&name, format!("is missing; {WHOLE}")),
            ),
            _ => catalog.parts.push(part),
        }
        Ok(())
    }

    /// Version 1 wrote an archive and an oplog for each replica set.
    fn add_archive(
        &mut self,
        catalog: &mut Catalog,
        file: InputFile,
        opening: Opening,
        oplog: &str,
    ) -> Result<Timeline> {
        let origin = file.range.path.clone();
        if file.format != FileFormat::Archive {
            return Err(self
                .listing
                .lack(&file.name, "is no archive; get a good copy".into())
                .error());
        }
        let parts = (catalog.add(file, opening.archived)..catalog.parts.len()).collect();
        let own = self.add_oplog(catalog, oplog, None)?.into_iter().collect();
        Ok(Timeline {
            origin,
            parts,
            own,
            ..Timeline::default()
        })
    }

    /// The backup's own oplog must reach its end. One file whose name says nothing is taken to.
    fn complete_own_oplog(
        &self,
        timeline: &mut Timeline,
        folder: &str,
        end: Option<Moment>,
    ) -> Result<()> {
        if let (
            [
                OplogSlice {
                    covers: covers @ None,
                    ..
                },
            ],
            Some(end),
        ) = (&mut timeline.own[..], end)
        {
            *covers = Some((0, end));
        }
        let reached = timeline
            .own
            .last()
            .and_then(|slice| slice.covers)
            .map(|(_, to)| to);
        if reached < end {
            self.lacks(
                folder,
                format!("lacks the oplog up to the end of its backup; {WHOLE}"),
            )?;
        }
        Ok(())
    }

    fn add_physical(
        &mut self,
        catalog: &mut Catalog,
        folder: &str,
        set: &Value,
        end: Option<Moment>,
    ) -> Result<Timeline> {
        // A journal file that is missing would show in nothing but the list of files.
        for listed in self.listed_files(folder, set)? {
            let name = join(folder, listed.trim_start_matches('/'));
            let is_there = with_compression(&name).any(|name| self.files.contains_key(&name));
            if !is_there && data_folder::is_needed(&listed) {
                self.lacks(&name, format!("is missing; {WHOLE}"))?;
            }
        }
        let prefix = join(folder, "");
        let (own, others): (BTreeMap<_, _>, _) = std::mem::take(&mut self.files)
            .into_iter()
            .partition(|(name, _)| name.starts_with(&prefix));
        self.files = others;
        let entries = own
            .into_iter()
            .map(|(name, content)| ListedFile { name, content })
            .collect();
        let mut timeline =
            data_folder::add_one(catalog, self.listing, folder, entries, self.lister)?;
        // Percona waits until the journal has every write up to the backup's end.
        if let (
            [
                OplogSlice {
                    covers: Some((_, to)),
                    ..
                },
            ],
            Some(end),
        ) = (&mut timeline.own[..], end)
        {
            *to = end.max(*to);
        }
        Ok(timeline)
    }

    /// Newer versions list a physical backup's files in a file of BSON, older ones in the
    /// description.
    fn listed_files(&mut self, folder: &str, set: &Value) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for key in ["files", "journal"] {
            let files = set[key].as_array().into_iter().flatten();
            names.extend(
                files
                    .filter_map(|file| file["filename"].as_str())
                    .map(String::from),
            );
        }
        if let Some((file, _)) = self.take(&join(folder, "filelist.pbm"))? {
            let mut bytes = Vec::new();
            let outcome = format::open(&file.range)?.reader.read_to_end(&mut bytes);
            outcome.map_err(Error::io("read", &file.range.path))?;
            for listed in documents(&bytes).flatten() {
                let name = listed.field("filename", tag::STRING);
                names.extend(name.map(|name| String::from_utf8_lossy(name.text()).into_owned()));
            }
        }
        Ok(names)
    }

    /// The slices below a folder, oldest first, each with what it covers.
    fn slices(&self, folder: &str) -> Vec<((Moment, Moment), String)> {
        let prefix = join(folder, "");
        let names = self.files.keys().filter(|name| name.starts_with(&prefix));
        let mut slices: Vec<_> = names
            .filter_map(|name| Some((covered_by_name(name)?, uncompressed(name).to_owned())))
            .collect();
        slices.sort();
        slices
    }

    fn add_slices(&mut self, catalog: &mut Catalog, folder: &str) -> Result<Vec<OplogSlice>> {
        let mut added = Vec::new();
        for (covers, name) in self.slices(folder) {
            added.extend(self.add_oplog(catalog, &name, Some(covers))?);
        }
        Ok(added)
    }

    fn add_oplog(
        &mut self,
        catalog: &mut Catalog,
        name: &str,
        covers: Option<(Moment, Moment)>,
    ) -> Result<Option<OplogSlice>> {
        let Some((mut file, _)) = self.take(name)? else {
            return Ok(None);
        };
        file.format = FileFormat::Bson;
        Ok(Some(OplogSlice {
            part: catalog.add(file, [CollectionPart::oplog()]),
            covers,
        }))
    }
}
