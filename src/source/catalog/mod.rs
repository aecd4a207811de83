//! Finds out what the inputs hold: lists their files, and makes sense of each kind of backup.

mod data_folder;
mod dump;
mod listing;

use std::collections::HashSet;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use super::file_range::FileRange;
use super::part::Catalog;
use super::resources::Resources;
use super::salvage::Losses;
use super::spool::Spool;
use crate::error::{Error, Result};
use listing::{Lister, metadata_beside};

pub fn read(paths: &[PathBuf], losses: Option<&Losses>, resources: &Resources) -> Result<Catalog> {
    let (mut catalog, lister) = (Catalog::default(), Lister { losses, resources });
    // A shell's `*` gives each metadata file beside the data file that brings it along.
    let brought: HashSet<_> = paths
        .iter()
        .filter_map(|path| metadata_beside(path)?.canonicalize().ok())
        .collect();
    for path in paths.iter().filter(|path| {
        !path
            .canonicalize()
            .is_ok_and(|path| brought.contains(&path))
    }) {
        let mut listing = if path == Path::new("-") {
            if io::stdin().is_terminal() {
                return Err(Error::Usage(
                    "- reads a pipe or a redirected file, but stdin is a terminal".into(),
                ));
            }
            lister.file(
                copy(io::stdin().lock(), Path::new("stdin"), resources)?,
                None,
            )?
        } else if path.is_dir() {
            lister.folder(path)?
        } else if path.is_file() {
            lister.file(FileRange::file(path)?, Some(path))?
        } else {
            lister.file(
                copy(
                    std::fs::File::open(path).map_err(Error::io("read", path))?,
                    path,
                    resources,
                )?,
                None,
            )?
        };
        let before = catalog.parts.len();
        data_folder::add(&mut catalog, &mut listing, &lister)?;
        dump::add(&mut catalog, listing, paths.len() == 1, before)?;
    }
    Ok(catalog)
}

/// A pipe can be read only once, so it goes to a temporary file as it comes, compressed or not.
fn copy(mut pipe: impl Read, name: &Path, resources: &Resources) -> Result<FileRange> {
    let (spool, mut block) = (Spool::new(&resources.temp_dir, 0), Vec::new());
    let mut whole = spool.append(&[])?;
    while pipe
        .by_ref()
        .take(1 << 20)
        .read_to_end(&mut block)
        .map_err(Error::io("read", name))?
        > 0
    {
        resources.check_cancel()?;
        whole.len += spool.append(&block)?.len;
        block.clear();
    }
    // Ctrl-C ends the program at the other end of the pipe too.
    resources.check_cancel()?;
    if whole.len == 0 {
        return Err(Error::Input(format!(
            "{} is empty; check the command that feeds it",
            name.display()
        )));
    }
    whole.path = name.into();
    Ok(whole)
}
