//! What the inputs hold: files, and in them the parts that become collections.

mod dump;
mod listing;
mod metadata;

use std::collections::HashSet;
use std::io::{self, IsTerminal, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use dump::{is_bson_name, is_compressed_name, is_json_name};
pub use metadata::Metadata;

use super::blob::Blob;
use super::format::Format;
use super::salvage::Losses;
use super::spool::Spool;
use super::timeseries::Series;
use super::{Resources, Skipped, qualified_name};
use crate::error::{Error, Result};
use listing::{Lister, metadata_beside};

/// What the name of a time series' buckets starts with.
pub const BUCKETS: &str = "system.buckets.";

#[derive(Default)]
pub struct Catalog {
    /// In the order of the inputs.
    pub files: Vec<File>,
    pub parts: Vec<Part>,
    /// Files that hold no part, and metadata without data.
    pub skipped: Vec<Skipped>,
}

/// A file of documents.
pub struct File {
    pub blob: Blob,
    /// Its path within its input.
    pub name: String,
    pub format: Format,
    pub mappable: bool,
    /// One part, or those of an archive's prelude.
    pub parts: Range<usize>,
}

/// The documents that one file holds of one collection.
#[derive(Debug, Clone)]
pub struct Part {
    pub database: Option<String>,
    /// For a time series its own name, whichever name its buckets have.
    pub name: String,
    pub metadata: Metadata,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Documents,
    /// The buckets of a time series.
    Buckets,
    /// A view whose rows the dump does not hold.
    View,
    /// The writes made during a dump.
    Oplog,
    /// An oplog that has been applied to the other parts.
    Replayed,
    /// A collection that has no table once the oplog is replayed, and why.
    Gone(&'static str),
}

impl Part {
    pub fn new(database: Option<String>, name: String, metadata: Metadata) -> Self {
        let role = if metadata.is_view() {
            Role::View
        } else if metadata.time_series().is_some() {
            Role::Buckets
        } else {
            Role::Documents
        };
        Self {
            database,
            name,
            metadata,
            role,
        }
    }

    pub fn series(&self) -> Option<Series> {
        self.metadata.time_series().map(Series::new)
    }

    pub fn full_name(&self) -> String {
        qualified_name(self.database.as_deref(), &self.name)
    }
}

impl Catalog {
    pub fn read(paths: &[PathBuf], losses: Option<&Losses>, resources: &Resources) -> Result<Self> {
        let (mut catalog, lister) = (Self::default(), Lister { losses, resources });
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
            let listing = if path == Path::new("-") {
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
                lister.file(Blob::file(path)?, Some(path))?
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
            dump::add(&mut catalog, listing, paths.len() == 1)?;
        }
        Ok(catalog)
    }

    fn add(&mut self, file: File, parts: impl IntoIterator<Item = Part>) {
        let first = self.parts.len();
        self.parts.extend(parts);
        self.files.push(File {
            parts: first..self.parts.len(),
            ..file
        });
    }
}

/// A pipe can be read only once, so it goes to a temporary file as it comes, compressed or not.
fn copy(mut pipe: impl Read, name: &Path, resources: &Resources) -> Result<Blob> {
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
