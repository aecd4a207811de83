//! Checks each data file's size and digest against the manifest.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::atomic::Ordering;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Error, Result};
use crate::sink::Manifest;
use crate::sink::manifest::FileEntry;
use crate::source::Resources;

/// Each distinct file of the manifest, with what is wrong with it.
pub fn check<'m>(
    out: &Path,
    manifest: &'m Manifest,
    resources: &Resources,
) -> Result<BTreeMap<&'m str, Option<String>>> {
    let problems = manifest.files.par_iter().map(|(name, part)| {
        if resources.cancel.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        let path = out.join(name);
        let problem = match problem(&path, part) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Some("the file is missing".to_owned())
            }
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
    let (mut reader, mut digest) = (
        BufReader::with_capacity(bytes.min(256 << 10) as usize + 1, file),
        Xxh3::new(),
    );
    while let read @ [_, ..] = reader.fill_buf()? {
        digest.update(read);
        let length = read.len();
        reader.consume(length);
    }
    let same = format!("{:032x}", digest.digest128()) == part.xxh128;
    Ok((!same).then(|| "the file's digest is not the manifest's".to_owned()))
}
