//! Finds the data folders of servers in a listing, and adds what their reader recovers.

use std::collections::BTreeMap;

use super::glance::Content;
use super::listing::{ListedFile, Lister, Listing, join};
use crate::error::Result;
use crate::source::file_names::{split, uncompressed};
use crate::source::format::FileFormat;
use crate::source::part::{Catalog, CollectionPart, InputFile};
use crate::source::recovered::DataFolder;
use crate::source::resources::Resources;
use crate::source::storage::compression;
use crate::source::storage::file_range::FileRange;
use crate::source::storage::spool::Spool;
use crate::source::timeline::{OplogSlice, Timeline};
use crate::source::wiredtiger::{is_index, recover};

/// Every data folder has one of these files.
const MARKS: [&str; 3] = ["WiredTiger.turtle", "WiredTiger.backup", "WiredTiger.wt"];

/// Takes the files of every data folder out of the listing.
pub fn add(catalog: &mut Catalog, listing: &mut Listing, lister: &Lister) -> Result<()> {
    refuse_mmap(listing)?;
    while let Some(name) = outermost(listing) {
        let entries = listing.take_below(&name);
        let timeline = add_one(catalog, listing, &name, entries, lister)?;
        // A standalone server has no oplog, and so no moment.
        if timeline.start.is_some() {
            catalog.timelines.push(timeline);
        }
    }
    Ok(())
}

/// Adds the data folder `name` of the listing, whose files are `entries`.
pub fn add_one(
    catalog: &mut Catalog,
    listing: &Listing,
    name: &str,
    entries: Vec<ListedFile>,
    lister: &Lister,
) -> Result<Timeline> {
    let folder = DataFolder {
        path: listing.path_of(name),
        name: name.into(),
        files: mappable_files(entries, &join(name, ""), lister.resources)?,
    };
    let recovered = recover(&folder, lister.losses, lister.resources)?;
    let file = |range, own: &str| InputFile::new(range, join(name, own), FileFormat::Bson, false);
    let first = catalog.parts.len();
    for found in recovered.collections {
        let source = Some(found.source);
        catalog.add(
            InputFile {
                source,
                ..file(found.file, &found.name)
            },
            [found.part],
        );
    }
    catalog.parts.extend(recovered.views);
    for part in &mut catalog.parts[first..] {
        part.origin.clone_from(&folder.path);
    }
    let mut timeline = Timeline {
        origin: folder.path.clone(),
        parts: (first..catalog.parts.len()).collect(),
        start: recovered.moment,
        earliest: recovered.moment,
        ..Timeline::default()
    };
    if let Some(mut oplog) = recovered.oplog {
        oplog.path = folder.path.join("oplog");
        let start = *timeline.start.get_or_insert(0);
        let part = catalog.add(file(oplog, "oplog"), [CollectionPart::oplog()]);
        timeline.own.push(OplogSlice {
            part,
            covers: Some((start, start)),
        });
    }
    catalog.notes.extend(recovered.notes);
    Ok(timeline)
}

/// A server keeps a second, empty folder within its own, which must not pass for the data.
fn outermost(listing: &Listing) -> Option<String> {
    if listing.lone {
        return None;
    }
    let names = listing.entries.iter().map(|entry| split(&entry.name));
    let marked = names.filter(|(_, base)| MARKS.contains(&uncompressed(base)));
    marked.map(|(folder, _)| folder.to_owned()).min()
}

/// The engine before WiredTiger keeps each database in `DB.ns`, `DB.0`, `DB.1` and so on.
fn refuse_mmap(listing: &Listing) -> Result<()> {
    for entry in &listing.entries {
        if let Some(database) = entry.name.strip_suffix(".ns")
            && listing
                .entries
                .iter()
                .any(|other| other.name.strip_suffix(".0") == Some(database))
        {
            let problem = "is a data folder of the MMAPv1 engine, which is not read; start mongod \
                           4.0 or older on a copy of it, and convert what mongodump writes";
            return Err(listing.lack(split(&entry.name).0, problem.into()).error());
        }
    }
    Ok(())
}

/// Trees are read at random, so a file that can only be streamed goes to a temporary one.
fn mappable_files(
    entries: Vec<ListedFile>,
    prefix: &str,
    resources: &Resources,
) -> Result<BTreeMap<String, FileRange>> {
    let spool = Spool::new(&resources.temp_dir, 0);
    let mut files = BTreeMap::new();
    for entry in entries {
        let stored = &entry.name[prefix.len()..];
        let own = uncompressed(stored);
        let range = match entry.content {
            _ if !is_needed(own) => continue,
            Content::File(file, _) => file.range,
            Content::Irregular(error) | Content::Unreadable(error) => return Err(error),
            _ => continue,
        };
        let range = if own != stored {
            spool.copy(compression::decode(&range)?.reader, &range.path, resources)?
        } else if !range.is_mappable() {
            spool.copy(range.reader()?, &range.path, resources)?
        } else {
            range
        };
        files.insert(own.to_owned(), range);
    }
    Ok(files)
}

/// Indexes can be as large as the documents, and need not be inflated.
pub fn is_needed(name: &str) -> bool {
    let base = split(name).1;
    if base.ends_with(".wt") {
        return !is_index(name);
    }
    base.starts_with("WiredTiger") || matches!(name, "mongod.lock" | "storage.bson")
}
