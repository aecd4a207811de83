//! The work folder. Each result is a folder in it, which is filled out of sight and then renamed.
//!
//! Results are MessagePack, since a profile nests deeper than JSON readers go.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{Builder, TempDir};

use crate::error::{Error, Result};

const UNFINISHED: &str = ".unfinished-";

pub struct Work {
    folder: PathBuf,
}

/// A result that no other task can see yet. Dropped unpublished, it takes its files with it.
pub struct UnpublishedResult(TempDir);

impl Work {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn has(&self, result: &str) -> bool {
        self.path(result).exists()
    }

    pub fn draft(&self) -> Result<UnpublishedResult> {
        let folder = fs::create_dir_all(&self.folder)
            .and_then(|()| Builder::new().prefix(UNFINISHED).tempdir_in(&self.folder));
        folder
            .map(UnpublishedResult)
            .map_err(Error::io("write in", &self.folder))
    }

    /// Another run of the same task may have come first, with the same result.
    pub fn publish(&self, draft: UnpublishedResult, result: &str) -> Result<()> {
        let path = self.path(result);
        match fs::rename(draft.path(), &path) {
            Err(error) if !path.exists() => Err(Error::io("create", &path)(error)),
            _ => Ok(()),
        }
    }

    pub fn read<T: DeserializeOwned>(&self, result: &str, name: &str) -> Result<T> {
        let path = self.path(result).join(name);
        let file = File::open(&path).map_err(Error::io("read", &path))?;
        rmp_serde::from_read(BufReader::new(file)).map_err(|error| damaged(&path, error))
    }

    pub fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.path(name);
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            text => serde_json::from_slice(&text.map_err(Error::io("read", &path))?)
                .map_err(|error| damaged(&path, error)),
        }
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let draft = self.draft()?;
        let path = self.path(name);
        draft.create(name, |file| {
            serde_json::to_writer_pretty(file, value).map_err(|error| draft.failure(error.into()))
        })?;
        fs::rename(draft.path().join(name), &path).map_err(Error::io("create", &path))
    }
}

impl UnpublishedResult {
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.create(name, |file| {
            rmp_serde::encode::write_named(file, value)
                .map_err(|error| self.failure(io::Error::other(error)))
        })
    }

    pub fn create(
        &self,
        name: &str,
        fill: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
    ) -> Result<()> {
        let mut file = File::create(self.path().join(name))
            .map(BufWriter::new)
            .map_err(|error| self.failure(error))?;
        fill(&mut file)?;
        file.flush().map_err(|error| self.failure(error))
    }

    fn failure(&self, error: io::Error) -> Error {
        Error::io("write in", self.path())(error)
    }
}

pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Input(format!(
        "{} is damaged ({cause}); start again in a new work folder",
        path.display()
    ))
}
