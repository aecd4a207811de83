//! Reads an export of an Atlas snapshot: `DB/COLLECTION/` holds `metadata.json`, and Extended JSON
//! in files that are numbered from 0 for each replica set.
//!
//! Atlas writes `.complete` last, and leaves a failed export in place. So an export without that
//! file, or with a gap in its numbers, is incomplete.

use std::collections::{BTreeMap, BTreeSet};

use super::glance::{Content, or_no_metadata, read_metadata};
use super::listing::{ListedFile, Lister, Listing, file_name, join};
use crate::error::Result;
use crate::source::file_names::{split, stem};
use crate::source::format::FileFormat;
use crate::source::metadata::Metadata;
use crate::source::part::{Catalog, CollectionPart};

const METADATA_FILE: &str = "metadata.json";
const END_MARK: &str = ".complete";
/// Where the folder of a bucket that Atlas exports to starts.
const EXPORTS: &str = "exported_snapshots";

/// Takes the files of every export out of the listing.
pub fn add(catalog: &mut Catalog, listing: &mut Listing, lister: &Lister) -> Result<()> {
    if listing.lone {
        return Ok(());
    }
    let described = read_descriptions(listing, lister)?;
    let mut folders = BTreeMap::<String, Vec<ListedFile>>::new();
    let roots = export_roots(listing, &described);
    let is_exported = |entry: &mut ListedFile| {
        let (folder, base) = split(&entry.name);
        roots.contains(root_of(folder)) && (base == METADATA_FILE || numbered(base).is_some())
    };
    for entry in listing.entries.extract_if(.., is_exported) {
        folders
            .entry(split(&entry.name).0.into())
            .or_default()
            .push(entry);
    }
    for root in &roots {
        let files = folders.iter().filter(|(folder, _)| root_of(folder) == root);
        let count = files.map(|(_, files)| files.len()).sum();
        check_end(listing, root, count, lister)?;
    }
    for (folder, files) in folders {
        let metadata = described.get(&folder).cloned().unwrap_or_default();
        add_collection(catalog, listing, &folder, metadata, files);
    }
    Ok(())
}

/// The replica set and the number, from a name such as `atlas-x-shard-0.12.json.gz`.
fn numbered(base: &str) -> Option<(&str, u64)> {
    let (replica_set, number) = stem(base, ".json")?.rsplit_once('.')?;
    Some((replica_set, number.parse().ok()?))
}

/// The export that a collection's folder lies in, or the input itself if that lies within it.
fn root_of(folder: &str) -> &str {
    split(split(folder).0).0
}

/// By folder, each `metadata.json` that describes a collection.
fn read_descriptions(listing: &Listing, lister: &Lister) -> Result<BTreeMap<String, Metadata>> {
    let mut described = BTreeMap::new();
    for entry in &listing.entries {
        if let ((folder, METADATA_FILE), Content::File(file, _)) =
            (split(&entry.name), &entry.content)
        {
            let mut parsed = read_metadata(file)?;
            if is_in_bucket(listing, folder) {
                parsed = Ok(or_no_metadata(parsed, file, lister.losses)?);
            }
            if let Ok(metadata) = parsed
                && metadata.collection_name().is_some()
            {
                described.insert(folder.to_owned(), metadata);
            }
        }
    }
    Ok(described)
}

/// Whether a folder lies where Atlas puts collections: seven levels below its own top folder.
fn is_in_bucket(listing: &Listing, folder: &str) -> bool {
    listing
        .path_of(folder)
        .ancestors()
        .nth(7)
        .is_some_and(|top| top.ends_with(EXPORTS))
}

/// Atlas writes the metadata last too, so a failed export can show only by where it lies.
fn export_roots(listing: &Listing, described: &BTreeMap<String, Metadata>) -> BTreeSet<String> {
    let mut roots = BTreeSet::new();
    for entry in &listing.entries {
        let (folder, base) = split(&entry.name);
        let is_data = numbered(base).is_some();
        if (is_data && described.contains_key(folder))
            || ((is_data || base == METADATA_FILE) && is_in_bucket(listing, folder))
        {
            roots.insert(root_of(folder).to_owned());
        }
    }
    roots
}

/// `count` is the number of the export's files that the input holds.
fn check_end(listing: &mut Listing, root: &str, count: usize, lister: &Lister) -> Result<()> {
    let name = join(root, END_MARK);
    let mark = listing
        .entries
        .extract_if(.., |entry| entry.name == name)
        .next();
    let problem = match mark.map(|entry| entry.content) {
        Some(Content::File(file, _)) => {
            let stated = read_metadata(&file)?;
            match stated
                .ok()
                .and_then(|stated| stated.0["totalFiles"].as_u64())
            {
                // Whether Atlas counts the metadata is not documented, so more files are no fault.
                Some(total) if total > count as u64 => {
                    format!(
                        "is an Atlas export of {total} files, but holds {count}; copy all of it"
                    )
                }
                _ => return Ok(()),
            }
        }
        // The input is one database or collection of an export.
        _ if root.is_empty()
            && ["..", "../.."]
                .iter()
                .any(|up| listing.path.join(up).join(END_MARK).is_file()) =>
        {
            return Ok(());
        }
        _ => format!(
            "is an Atlas export without its {END_MARK} file, so it did not finish or was not \
             copied whole; copy all of it"
        ),
    };
    listing.lack(root, problem).tolerate(lister.losses)
}

fn add_collection(
    catalog: &mut Catalog,
    listing: &Listing,
    folder: &str,
    metadata: Metadata,
    mut files: Vec<ListedFile>,
) {
    let mut path = listing.path_of(folder);
    // The database's name can lie above the input, which can be given as `.`.
    if !folder.contains('/')
        && let Ok(whole) = path.canonicalize()
    {
        path = whole;
    }
    let name = metadata
        .collection_name()
        .map_or_else(|| file_name(&path), String::from);
    let mut part = CollectionPart::new(path.parent().map(file_name), name, metadata);
    part.origin = listing.path_of(root_of(folder));
    let order = |entry: &ListedFile| {
        numbered(split(&entry.name).1).map(|(set, number)| (set.to_owned(), number))
    };
    files.retain(|entry| order(entry).is_some());
    files.sort_by_cached_key(order);

    let first = catalog.parts.len();
    let mut before: Option<(String, u64)> = None;
    for entry in files {
        let Some((replica_set, number)) = order(&entry) else {
            continue;
        };
        let expected = match &before {
            Some((set, last)) if *set == replica_set => last + 1,
            _ => 0,
        };
        // Someone has decompressed the file, and kept it too.
        if number < expected {
            continue;
        }
        if number > expected {
            let name = join(folder, &format!("{replica_set}.{expected}.json.gz"));
            let problem = "is missing from an Atlas export; copy all of it".into();
            catalog.lacks.push((first, listing.lack(&name, problem)));
        }
        before = Some((replica_set, number));
        match entry.content {
            Content::File(file, opening) if file.format == FileFormat::Json => {
                let mut own = CollectionPart {
                    continues: catalog.parts.len() > first,
                    ..part.clone()
                };
                opening.first.inform(&mut own);
                catalog.add(file, [own]);
            }
            _ => {
                let problem = "of an Atlas export cannot be read as JSON; get a good copy".into();
                catalog
                    .lacks
                    .push((first, listing.lack(&entry.name, problem)));
            }
        }
    }
    // An empty collection has only its metadata.
    if catalog.parts.len() == first {
        catalog.parts.push(part);
    }
}
