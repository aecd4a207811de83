//! Makes sense of a listing: pairs data with metadata, and finds each collection's real name.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::listing::{Content, ListedFile, Listing};
use crate::error::{Error, Result};
use crate::source::file_names::{METADATA, json_stem, split, stem, uncompressed};
use crate::source::format::FileFormat;
use crate::source::input_report::Skipped;
use crate::source::metadata::Metadata;
use crate::source::part::{BUCKETS, Catalog, CollectionPart, InputFile, PartRole};

/// `only_input` says that no other input stands beside this one.
pub fn add(catalog: &mut Catalog, listing: Listing, only_input: bool, before: usize) -> Result<()> {
    let Listing {
        input,
        root,
        lone,
        mut entries,
    } = listing;
    for folder in remove_outputs(&mut entries) {
        let is_whole = folder.is_empty();
        if is_whole && only_input {
            return Err(Error::Input(format!(
                "{input} is an output of unbson; give the dump that it was made from"
            )));
        }
        let name = root.clone().filter(|_| is_whole).unwrap_or(folder);
        catalog.skipped.push(Skipped {
            name,
            reason: "an output of unbson".into(),
        });
        if is_whole {
            return Ok(());
        }
    }
    let mut dump = Dump::new(root, &entries);
    let is_dump = !dump.bson_files.is_empty();
    let is_alone = only_input && dump.bson_files.values().sum::<usize>() <= 1;
    let mut tar = None;
    for ListedFile { name, content } in entries {
        // Beside `.bson` files, JSON is someone's notes. Archives are known by their content.
        let is_data =
            lone || stem(&name, ".bson").is_some() || (!is_dump && json_stem(&name).is_some());
        match content {
            Content::Metadata(_) | Content::Ignored | Content::Manifest => {}
            Content::File(file, parts) if file.format == FileFormat::Archive => {
                catalog.add(file, parts)
            }
            Content::File(
                InputFile {
                    format: FileFormat::Other(what),
                    range,
                    ..
                },
                _,
            ) if is_data => {
                return Err(Error::Input(format!("{} {what}", range.path.display())));
            }
            Content::File(file, _) if is_data && file.format != FileFormat::Tar => {
                let part = dump.part(&name, is_alone);
                catalog.add(file, [part]);
            }
            Content::Unreadable(error) if is_data || stem(&name, METADATA).is_some() => {
                return Err(error);
            }
            Content::Unreadable(_) => {
                catalog.skipped.push(Skipped {
                    name,
                    reason: "a stray file that cannot be read".into(),
                });
            }
            Content::File(file, _) => {
                tar = tar.or((file.format == FileFormat::Tar).then_some(file.range.path));
                catalog.skipped.push(Skipped {
                    name,
                    reason: "a file that is no part of the dump".into(),
                });
            }
        }
    }
    dump.add_unpaired(catalog);
    if !lone && catalog.parts.len() == before && (only_input || dump.metadata.is_empty()) {
        let remedy = match tar {
            Some(tar) => format!(
                "a tar file is read only as an input of its own, so give {}",
                tar.display()
            ),
            None => "give the folder that mongodump wrote".into(),
        };
        return Err(Error::Input(format!(
            "{input} holds no .bson file, archive or JSON export; {remedy}"
        )));
    }
    Ok(())
}

/// Takes out what earlier runs wrote, whose manifests and lists would pass for exports. Gives their folders.
fn remove_outputs(entries: &mut Vec<ListedFile>) -> BTreeSet<String> {
    let manifests = entries
        .iter()
        .filter(|entry| matches!(entry.content, Content::Manifest));
    let mut folders: BTreeSet<String> =
        manifests.map(|entry| split(&entry.name).0.into()).collect();
    // No run writes a `.bson` file, so a manifest above one is a copy among someone's notes.
    for entry in entries
        .iter()
        .filter(|entry| stem(&entry.name, ".bson").is_some())
    {
        folders.retain(|folder| !Path::new(&entry.name).starts_with(folder));
    }
    entries.retain(|entry| {
        !folders
            .iter()
            .any(|folder| Path::new(&entry.name).starts_with(folder))
    });
    folders
}

struct Dump {
    root: Option<String>,
    /// By path without suffix.
    metadata: BTreeMap<String, Metadata>,
    paired: HashSet<String>,
    /// How many each folder has.
    bson_files: HashMap<String, usize>,
    /// Whether the tools were new enough to write a space as `+`.
    plus_is_space: bool,
}

impl Dump {
    fn new(root: Option<String>, entries: &[ListedFile]) -> Self {
        let (mut metadata, mut bson_files) = (BTreeMap::new(), HashMap::new());
        for ListedFile { name, content } in entries {
            match (content, stem(name, METADATA)) {
                (Content::Metadata(found), Some(stem)) => {
                    _ = metadata.insert(stem.into(), found.clone())
                }
                (Content::File(..), _) if stem(name, ".bson").is_some() => {
                    *bson_files.entry(split(name).0.into()).or_default() += 1;
                }
                _ => {}
            }
        }
        let plus_is_space = metadata
            .values()
            .any(|metadata: &Metadata| metadata.collection_name().is_some());
        Self {
            root,
            metadata,
            paired: HashSet::new(),
            bson_files,
            plus_is_space,
        }
    }

    fn part(&mut self, name: &str, is_alone: bool) -> CollectionPart {
        let (folder, base) = split(name);
        let Some(stem) = stem(base, ".bson") else {
            let stem = json_stem(base).unwrap_or_else(|| {
                uncompressed(base)
                    .rsplit_once('.')
                    .map_or(uncompressed(base), |(stem, _)| stem)
            });
            let database = (!folder.is_empty()).then(|| split(folder).1.into());
            return CollectionPart::new(
                database,
                if stem.is_empty() { base } else { stem }.into(),
                Metadata::default(),
            );
        };
        let path = |stem: &str| {
            if folder.is_empty() {
                stem.into()
            } else {
                format!("{folder}/{stem}")
            }
        };
        let series = stem.strip_prefix(BUCKETS).map(path);
        let series = series.filter(|path| {
            self.metadata
                .get(path)
                .is_some_and(|found| found.time_series().is_some())
        });
        let path = series.unwrap_or_else(|| path(stem));
        let part = self.named(&path);
        let described = self.metadata.contains_key(&path);
        self.paired.insert(path);
        if stem == "oplog" && !described && !is_alone && self.bson_files[folder] == 1 {
            return CollectionPart {
                database: None,
                role: PartRole::Oplog,
                ..part
            };
        }
        part
    }

    /// The part whose files have this path before their suffixes.
    fn named(&self, path: &str) -> CollectionPart {
        let (folder, stem) = split(path);
        let database = if folder.is_empty() {
            self.root.clone()
        } else {
            Some(split(folder).1.into())
        };
        let metadata = self.metadata.get(path).cloned().unwrap_or_default();
        let name = metadata
            .collection_name()
            .map(String::from)
            .unwrap_or_else(|| {
                let spaced = if self.plus_is_space {
                    stem.replace('+', " ")
                } else {
                    stem.into()
                };
                percent_encoding::percent_decode_str(&spaced)
                    .decode_utf8()
                    .map_or_else(|_| stem.into(), String::from)
            });
        CollectionPart::new(database, name, metadata)
    }

    fn add_unpaired(&self, catalog: &mut Catalog) {
        for path in self
            .metadata
            .keys()
            .filter(|path| !self.paired.contains(*path))
        {
            match self.named(path) {
                view if view.role == PartRole::View => catalog.parts.push(view),
                part => {
                    let reason = "the dump has its metadata, but no data file".into();
                    catalog.skipped.push(Skipped {
                        name: part.full_name(),
                        reason,
                    });
                }
            }
        }
    }
}
