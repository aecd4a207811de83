//! Checks the folder against the manifest: each data file's size and digest, and which files exist.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::outcome::Difference;
use crate::error::{Error, Result};
use crate::sink::Manifest;
use crate::sink::manifest::FileEntry;
use crate::source::Resources;

const MISSING: &str = "the file is missing";

/// The scripts and other files that are gone, and the files in a table's folder that are not its
/// own. Whoever reads that folder, and not the manifest's list, would get their rows too.
pub fn gone_or_foreign(out: &Path, manifest: &Manifest) -> Result<Vec<Difference>> {
    let mut differences = Vec::new();
    for name in &manifest.other_files {
        if !out.join(name).is_file() {
            differences.push(Difference::in_file(name, MISSING));
        }
    }
    let folders: BTreeSet<_> = manifest
        .files
        .keys()
        .filter_map(|name| name.rsplit_once('/'))
        .map(|(folder, _)| folder)
        .collect();
    for folder in folders {
        for entry in visible_entries(&out.join(folder))? {
            let name = format!("{folder}/{entry}");
            if !manifest.files.contains_key(&name) {
                let problem = "the file is in a table's folder, but not in the manifest";
                differences.push(Difference::in_file(&name, problem));
            }
        }
    }
    Ok(differences)
}

/// A folder's names, sorted. Readers of a folder skip hidden files, such as `.DS_Store`, and so
/// does this. A folder that is gone has none, as its files are reported one by one.
fn visible_entries(folder: &Path) -> Result<BTreeSet<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeSet::new()),
        other => other.map_err(Error::io("read", folder))?,
    };
    let mut names = BTreeSet::new();
    for entry in entries {
        let name = entry.map_err(Error::io("read", folder))?.file_name();
        names.insert(name.to_string_lossy().into_owned());
    }
    names.retain(|name| !name.starts_with('.'));
    Ok(names)
}

/// Each distinct file of the manifest, with what is wrong with it.
pub fn check<'m>(
    out: &Path,
    manifest: &'m Manifest,
    resources: &Resources,
) -> Result<BTreeMap<&'m str, Option<String>>> {
    let problems = manifest.files.par_iter().map(|(name, part)| {
        resources.check_cancel()?;
        let path = out.join(name);
        let problem = match problem(&path, part) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Some(MISSING.to_owned()),
            other => other.map_err(Error::io("read", &path))?,
        };
        Ok((name.as_str(), problem))
    });
    problems.collect()
}

fn problem(path: &Path, part: &FileEntry) -> io::Result<Option<String>> {
    let file = File::open(path)?;
    let bytes = file.metadata()?.len();
    if bytes != part.bytes {
        return Ok(Some(format!(
            "the file has {bytes} bytes, and the manifest says {}",
            part.bytes
        )));
    }
    let mut reader = BufReader::with_capacity(bytes.min(256 << 10) as usize + 1, file);
    let mut digest = Xxh3::new();
    while let read @ [_, ..] = reader.fill_buf()? {
        digest.update(read);
        let length = read.len();
        reader.consume(length);
    }
    let same = format!("{:032x}", digest.digest128()) == part.xxh128;
    if same {
        return Ok(None);
    }
    Ok(Some("the file's digest is not the manifest's".into()))
}
