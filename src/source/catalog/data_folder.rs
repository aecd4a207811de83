//! Finds the data folders of servers in a listing, and adds what their reader recovers.

use std::collections::BTreeMap;
use std::io::BufRead;

use super::listing::{Content, Lister, Listing};
use crate::error::{Error, Result};
use crate::source::compression;
use crate::source::file_names::{split, uncompressed};
use crate::source::file_range::FileRange;
use crate::source::format::FileFormat;
use crate::source::metadata::Metadata;
use crate::source::part::{Catalog, CollectionPart, InputFile, PartRole};
use crate::source::recovered::{DataFolder, Recovered};
use crate::source::resources::Resources;
use crate::source::spool::Spool;
use crate::source::wiredtiger::{is_index, recover};

/// Every data folder has one of these files.
const MARKS: [&str; 3] = ["WiredTiger.turtle", "WiredTiger.backup", "WiredTiger.wt"];

/// Takes the files of every data folder out of the listing.
pub fn add(catalog: &mut Catalog, listing: &mut Listing, lister: &Lister) -> Result<()> {
    while let Some(name) = outermost(listing) {
        let folder = take_files(listing, name, lister.resources)?;
        let recovered = recover(&folder, lister.losses, lister.resources)?;
        add_recovered(catalog, &folder, recovered);
    }
    Ok(())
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

fn take_files(listing: &mut Listing, name: String, resources: &Resources) -> Result<DataFolder> {
    let prefix = if name.is_empty() {
        String::new()
    } else {
        format!("{name}/")
    };
    let spool = Spool::new(&resources.temp_dir, 0);
    let mut files = BTreeMap::new();
    for entry in listing
        .entries
        .extract_if(.., |entry| entry.name.starts_with(&prefix))
    {
        let stored = &entry.name[prefix.len()..];
        let own = uncompressed(stored);
        if !is_needed(own) {
            continue;
        }
        let range = match entry.content {
            Content::File(file, _) if file.range.is_mappable() && own == stored => file.range,
            Content::File(file, _) => inflate(&file.range, own != stored, &spool, resources)?,
            Content::Unreadable(error) => return Err(error),
            _ => continue,
        };
        files.insert(own.to_owned(), range);
    }
    let mut path = std::path::PathBuf::from(&listing.input);
    path.extend(name.split_terminator('/'));
    Ok(DataFolder { path, name, files })
}

/// Indexes can be as large as the documents, and need not be inflated.
fn is_needed(name: &str) -> bool {
    let base = split(name).1;
    if base.ends_with(".wt") {
        return !is_index(name);
    }
    base.starts_with("WiredTiger") || matches!(name, "mongod.lock" | "storage.bson")
}

/// Trees are read at random, so a file that can only be streamed goes to a temporary one.
fn inflate(
    range: &FileRange,
    is_compressed: bool,
    spool: &Spool,
    resources: &Resources,
) -> Result<FileRange> {
    let mut reader: Box<dyn BufRead> = if is_compressed {
        Box::new(compression::decode(range)?.reader)
    } else {
        Box::new(std::io::BufReader::with_capacity(1 << 20, range.reader()?))
    };
    let mut whole = spool.append(&[])?;
    loop {
        resources.check_cancel()?;
        let block = reader.fill_buf().map_err(Error::io("read", &range.path))?;
        if block.is_empty() {
            break;
        }
        let len = spool.append(block)?.len;
        reader.consume(len as usize);
        whole.len += len;
    }
    whole.path = range.path.clone();
    Ok(whole)
}

fn add_recovered(catalog: &mut Catalog, folder: &DataFolder, recovered: Recovered) {
    let file = |range, name: &str, source| InputFile {
        range,
        name: format!("{}/{name}", folder.name)
            .trim_start_matches('/')
            .into(),
        format: FileFormat::Bson,
        mappable: false,
        parts: 0..0,
        source,
    };
    for found in recovered.collections {
        catalog.add(
            file(found.file, &found.name, Some(found.source)),
            [found.part],
        );
    }
    catalog.parts.extend(recovered.views);
    if let Some(mut oplog) = recovered.oplog {
        oplog.path = folder.path.join("oplog");
        let part = CollectionPart {
            role: PartRole::Oplog,
            ..CollectionPart::new(None, "oplog".into(), Metadata::default())
        };
        catalog.add(file(oplog, "oplog", None), [part]);
    }
    catalog.notes.extend(recovered.notes);
}
