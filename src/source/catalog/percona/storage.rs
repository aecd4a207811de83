//! The files of a storage folder. Each is taken at most once, by its name under any compression.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::source::catalog::glance::{Content, Opening};
use crate::source::catalog::listing::{Lister, Listing, join};
use crate::source::file_names::{uncompressed, with_compression};
use crate::source::format::FileFormat;
use crate::source::part::{Catalog, CollectionPart, InputFile};
use crate::source::timeline::{OplogMoment, OplogSlice, covered_by_name};

/// The remedy for a file that is missing.
pub const WHOLE: &str = "copy the whole backup";

/// One storage folder, with the files that have not been added yet.
pub struct Storage<'a> {
    pub listing: &'a Listing,
    pub lister: &'a Lister<'a>,
    pub folder: String,
    /// By their paths within the input.
    pub files: BTreeMap<String, Content>,
    pub until: Option<OplogMoment>,
}

impl Storage<'_> {
    pub fn lacks(&self, name: &str, problem: String) -> Result<()> {
        self.listing
            .lack(name, problem)
            .tolerate(self.lister.losses)
    }

    /// The file of this name, under any compression.
    pub fn take(&mut self, name: &str) -> Result<Option<(InputFile, Opening)>> {
        match with_compression(name).find_map(|name| self.files.remove(&name)) {
            Some(Content::File(file, opening)) => Ok(Some((file, opening))),
            Some(Content::Unreadable(error)) if self.lister.losses.is_none() => Err(error),
            _ => Ok(None),
        }
    }

    /// The slices below a folder, oldest first, each with what it covers.
    pub fn slices(&self, folder: &str) -> Vec<((OplogMoment, OplogMoment), String)> {
        let prefix = join(folder, "");
        let names = self.files.keys().filter(|name| name.starts_with(&prefix));
        let mut slices: Vec<_> = names
            .filter_map(|name| Some((covered_by_name(name)?, uncompressed(name).to_owned())))
            .collect();
        slices.sort();
        slices
    }

    pub fn add_slices(&mut self, catalog: &mut Catalog, folder: &str) -> Result<Vec<OplogSlice>> {
        let mut added = Vec::new();
        for (covers, name) in self.slices(folder) {
            added.extend(self.add_oplog(catalog, &name, Some(covers))?);
        }
        Ok(added)
    }

    pub fn add_oplog(
        &mut self,
        catalog: &mut Catalog,
        name: &str,
        covers: Option<(OplogMoment, OplogMoment)>,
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
