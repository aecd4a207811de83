//! What can be wrong with the files of a data folder, and how it is told or skipped.

use crate::error::{Error, Location, Result};
use crate::source::damage::salvage::{Loss, Losses, Remedy, Track};
use crate::source::storage::file_range::FileRange;

/// What is wrong with a page or a record, as a clause. Whoever meets it knows the place.
#[derive(Debug, Clone, Copy)]
pub struct Flaw(pub &'static str);

/// Why a page was not read.
pub enum PageFailure {
    /// Damage, which `--salvage` skips.
    Flaw(Flaw),
    Fatal(Error),
}

impl From<Flaw> for PageFailure {
    fn from(flaw: Flaw) -> Self {
        Self::Flaw(flaw)
    }
}

impl From<Error> for PageFailure {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

/// One file of a data folder.
#[derive(Clone)]
pub struct FolderFile {
    /// What the output calls it.
    pub name: String,
    /// Empty if the folder lacks the file.
    pub bytes: FileRange,
    pub exists: bool,
}

impl FolderFile {
    /// Fails, or with `losses` records that `skipped` bytes at `offset` are lost.
    pub fn tolerate(
        &self,
        offset: u64,
        skipped: &[u8],
        what: &str,
        losses: Option<&Losses>,
    ) -> Result<()> {
        let Some(losses) = losses else {
            let (path, remedy) = (self.bytes.path.display(), Remedy::Copy);
            return Err(Error::Damaged {
                message: format!(
                    "{path}: {what}. The folder is damaged, or its files were copied one by one \
                     from a running server and do not fit together; {remedy}"
                ),
                location: Box::new(Location {
                    file: Some(self.bytes.path.clone()),
                    offset: Some(offset),
                    ..Location::default()
                }),
            });
        };
        // A page also holds deleted documents, so its bytes are never saved.
        let loss = Loss {
            track: Track::Page(offset),
            offset,
            skipped,
            save: false,
            cause: what,
        };
        losses.record(&self.bytes.path, &self.name, loss)
    }

    pub fn refusal(&self, what: &str) -> Error {
        Error::Input(format!("{}: {what}", self.bytes.path.display()))
    }
}
