//! Makes sense of a dump or a folder of exports: pairs data with metadata, and names collections.
//!
//! A file is left out as a stray only if nothing suggests that it holds documents. Data that cannot
//! be read, and metadata without its data, make the backup incomplete.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::glance::{Content, Opening};
use super::listing::{ListedFile, Lister, Listing, SHORTENED, join};
use crate::error::{Error, Result};
use crate::source::file_names::{
    METADATA, has_data_suffix, is_archive_name, json_stem, split, stem, uncompressed,
    with_compression,
};
use crate::source::format::FileFormat;
use crate::source::metadata::Metadata;
use crate::source::part::{BUCKETS, Catalog, CollectionPart, InputFile, PartRole};

/// Adds all that is left in the listing. `only_input` says that no other input stands beside it.
/// Gives the path of a tar or zip file that was left out, if any.
pub fn add(
    catalog: &mut Catalog,
    listing: &mut Listing,
    lister: &Lister,
    only_input: bool,
) -> Result<Option<PathBuf>> {
    let entries = std::mem::take(&mut listing.entries);
    let mut dump = DumpFolder::new(listing, &entries, only_input);
    // With nothing else to convert, `--salvage` is no remedy.
    let is_all = listing.lone && only_input;
    let mut container = None;
    if dump.may_be_interrupted(&entries) {
        let note = "the dump has no prelude.json; mongodump 100.12 and later write it last, so if \
                    they made this dump, it was interrupted or not copied whole";
        if !catalog.doubts.iter().any(|other| other == note) {
            catalog.doubts.push(note.into());
        }
    }
    for ListedFile { name, content } in entries {
        let is_named_data = listing.lone
            || stem(&name, ".bson").is_some()
            || is_archive_name(&name)
            || (dump.bson_files.is_empty() && json_stem(&name).is_some());
        let problem = match content {
            Content::Metadata(_) | Content::Ignored | Content::Manifest => continue,
            Content::Irregular(_) if !is_named_data && json_stem(&name).is_none() => {
                catalog.skip(name, "a stray file that cannot be read");
                continue;
            }
            Content::Unreadable(_) if !is_named_data && split(&name).1.starts_with('.') => {
                catalog.skip(name, "a stray file that cannot be read");
                continue;
            }
            Content::Irregular(error) | Content::Unreadable(error) => {
                if is_all || lister.losses.is_none() {
                    return Err(error);
                }
                "cannot be read; get a good copy".to_owned()
            }
            Content::File(file, opening) => match file.format {
                FileFormat::Archive => {
                    catalog.add(file, opening.archived);
                    continue;
                }
                FileFormat::Bson | FileFormat::Json
                    if is_named_data || dump.is_export(&name, &opening) =>
                {
                    dump.add_file(catalog, file, &opening);
                    continue;
                }
                FileFormat::Other(diagnosis) if is_named_data || diagnosis.holds_data => {
                    diagnosis.advice.to_owned()
                }
                FileFormat::Tar | FileFormat::Zip if has_data_suffix(&name) => {
                    "is a tar or zip file within a folder; unpack it, or \
                     give it as an input of its own"
                        .to_owned()
                }
                format => {
                    if matches!(format, FileFormat::Tar | FileFormat::Zip) {
                        container.get_or_insert(file.range.path);
                    }
                    catalog.skip(name, "a file that is no part of the dump");
                    continue;
                }
            },
        };
        let lack = listing.lack(&name, problem);
        if is_all {
            return Err(lack.error());
        } else if stem(&name, ".bson").is_some() {
            catalog.add_missing(dump.part(&name), lack);
        } else {
            lack.tolerate(lister.losses)?;
            catalog.skip(name, "a file that cannot be read");
        }
    }
    dump.add_unpaired(catalog);
    Ok(container)
}

/// The error for a folder in which nothing was found.
pub fn nothing_found(listing: &Listing, container: Option<PathBuf>) -> Error {
    let remedy = match container {
        Some(path) => format!(
            "a tar or zip file is read only as an input of its own, so give {}",
            path.display()
        ),
        None => "give the folder that mongodump wrote".into(),
    };
    let input = listing.path.display();
    Error::Input(format!(
        "{input} holds no .bson file, archive or JSON export; {remedy}"
    ))
}

struct DumpFolder<'a> {
    listing: &'a Listing,
    /// By path without suffix.
    metadata: BTreeMap<String, Metadata>,
    /// The paths in `metadata` whose data has been met.
    paired: HashSet<String>,
    /// By folder, the names of its `.bson` files without their suffixes.
    bson_files: HashMap<String, HashSet<String>>,
    /// Whether the tools were new enough to write a space as `+`.
    plus_is_space: bool,
    /// Whether one `.bson` file is all the input, so that it is no oplog of other files.
    is_alone: bool,
}

impl<'a> DumpFolder<'a> {
    fn new(listing: &'a Listing, entries: &[ListedFile], only_input: bool) -> Self {
        let mut metadata = BTreeMap::<String, Metadata>::new();
        let mut bson_files = HashMap::<String, HashSet<String>>::new();
        for ListedFile { name, content } in entries {
            let (folder, base) = split(name);
            if let (Content::Metadata(found), Some(stem)) = (content, stem(name, METADATA)) {
                metadata.insert(stem.into(), found.clone());
            } else if let Some(stem) = stem(base, ".bson")
                && !matches!(content, Content::Ignored)
            {
                bson_files
                    .entry(folder.into())
                    .or_default()
                    .insert(stem.into());
            }
        }
        Self {
            listing,
            plus_is_space: metadata
                .values()
                .any(|found| found.collection_name().is_some()),
            is_alone: only_input && bson_files.values().map(HashSet::len).sum::<usize>() <= 1,
            metadata,
            paired: HashSet::new(),
            bson_files,
        }
    }

    /// An interrupted mongodump ends its files between two documents, and nothing else shows it.
    /// Metadata does not say whether the tools were new enough, only whether they were far too old.
    fn may_be_interrupted(&self, entries: &[ListedFile]) -> bool {
        let is_prelude =
            |entry: &ListedFile| stem(split(&entry.name).1, ".json") == Some("prelude");
        let above = self.listing.path.join("..");
        !self.listing.lone
            && self.metadata.values().any(Metadata::has_type)
            && !entries.iter().any(is_prelude)
            && !with_compression("prelude.json").any(|name| above.join(name).is_file())
    }

    /// Beside `.bson` files, JSON can also be someone's notes, or what `bsondump` made of one.
    fn is_export(&self, name: &str, opening: &Opening) -> bool {
        let (folder, base) = split(name);
        let Some(own) = json_stem(base) else {
            return false;
        };
        let own = stem(own, ".bson").unwrap_or(own);
        let is_twin = self
            .bson_files
            .get(folder)
            .is_some_and(|stems| stems.contains(own));
        !opening.is_note && !is_twin
    }

    fn add_file(&mut self, catalog: &mut Catalog, file: InputFile, opening: &Opening) {
        let mut part = self.part(&file.name);
        // Under this name, a document that is no bucket is damage.
        if !split(&file.name).1.starts_with(BUCKETS) {
            opening.first.inform(&mut part);
        }
        catalog.add(file, [part]);
    }

    fn part(&mut self, name: &str) -> CollectionPart {
        let (folder, base) = split(name);
        let Some(stem) = stem(base, ".bson") else {
            let database = (!folder.is_empty()).then(|| split(folder).1.into());
            let part = CollectionPart::new(database, export_name(base).into(), Metadata::default());
            return CollectionPart {
                origin: self.origin(folder),
                ..part
            };
        };
        let path = self
            .series_of(folder, stem)
            .unwrap_or_else(|| join(folder, stem));
        let is_oplog = stem == "oplog"
            && !self.metadata.contains_key(&path)
            && !self.is_alone
            && self
                .bson_files
                .get(folder)
                .is_some_and(|stems| stems.len() == 1);
        let part = if is_oplog {
            CollectionPart::oplog()
        } else {
            self.named(&path)
        };
        self.paired.insert(path);
        part
    }

    /// The dump that a database's folder lies in.
    fn origin(&self, folder: &str) -> PathBuf {
        self.listing.path_of(split(folder).0)
    }

    /// For a file of buckets, the path of its time series' metadata.
    fn series_of(&self, folder: &str, stem: &str) -> Option<String> {
        let plain = join(folder, stem.strip_prefix(BUCKETS)?);
        let is_series = |metadata: &Metadata| metadata.time_series().is_some();
        if self.metadata.get(&plain).is_some_and(is_series) {
            return Some(plain);
        }
        // A long name is cut, and ends in a hash of the whole, which for buckets has their prefix.
        let (_, hash) = stem.rsplit_once(SHORTENED)?;
        for (path, metadata) in &self.metadata {
            let whole = format!(
                "{BUCKETS}{}",
                metadata.collection_name().unwrap_or_default()
            );
            if split(path).0 == folder
                && is_series(metadata)
                && URL_SAFE_NO_PAD.encode(sha1_smol::Sha1::from(whole).digest().bytes()) == hash
            {
                return Some(path.clone());
            }
        }
        None
    }

    /// The part whose files have this path before their suffixes.
    fn named(&self, path: &str) -> CollectionPart {
        let (folder, stem) = split(path);
        let database = match folder {
            "" => self.listing.root.clone(),
            _ => Some(split(folder).1.into()),
        };
        let metadata = self.metadata.get(path).cloned().unwrap_or_default();
        let name = match metadata.collection_name() {
            Some(name) => name.into(),
            None => {
                let spaced = stem.replace('+', if self.plus_is_space { " " } else { "+" });
                let decoded = percent_encoding::percent_decode_str(&spaced).decode_utf8();
                decoded.map_or_else(|_| stem.into(), String::from)
            }
        };
        CollectionPart {
            origin: self.origin(folder),
            ..CollectionPart::new(database, name, metadata)
        }
    }

    /// mongodump writes all metadata first, so a dump that was killed has some without data.
    fn add_unpaired(&self, catalog: &mut Catalog) {
        // Beside a lone file, other metadata was only a candidate for its shortened name.
        if self.listing.lone && !self.paired.is_empty() {
            return;
        }
        for path in self.metadata.keys() {
            if self.paired.contains(path) {
                continue;
            }
            let part = self.named(path);
            if part.role == PartRole::View {
                catalog.parts.push(part);
                continue;
            }
            let problem = format!(
                "describes {}, whose data file is missing, so the dump did not finish or was not \
                 copied whole; make it again",
                part.full_name()
            );
            catalog.add_missing(
                part,
                self.listing.lack(&format!("{path}{METADATA}"), problem),
            );
        }
    }
}

/// The name of a file that is not called `.bson`, without its suffixes.
fn export_name(base: &str) -> &str {
    let plain = uncompressed(base);
    let stem = match json_stem(base) {
        Some(stem) => stem,
        // Percona names a file after its database and collection, with no suffix.
        None if plain.starts_with("admin.system.") || plain.starts_with("admin.pbm") => plain,
        None => plain.rsplit_once('.').map_or(plain, |(stem, _)| stem),
    };
    if stem.is_empty() { base } else { stem }
}
