//! The mapping file, and the one beside it that takes the edits which were never saved.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::rewrite::{is_same, rewritten};
use crate::error::{Error, Result};
use crate::mapping::Mapping;

const DEFAULT_NAME: &str = "mapping.toml";

pub struct MappingFile {
    path: PathBuf,
    /// The text that it had when it was read. Every save starts from it, so that a choice which
    /// goes and comes back has its comment again.
    original: Option<String>,
    /// Its text as last read or written, and what that says. `None` while there is no file.
    known: Option<(String, Mapping)>,
}

/// How the file on the disk stands to a mapping.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    Saved,
    NotSaved,
    /// Another program has written it since it was last read or written here.
    ChangedElsewhere,
}

impl MappingFile {
    /// The chosen file, or else `mapping.toml` in the working folder. It need not exist yet.
    pub fn open(chosen: Option<&Path>) -> Result<Self> {
        let path = PathBuf::from(chosen.unwrap_or(DEFAULT_NAME.as_ref()));
        let mut known = None;
        if path.exists() {
            let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
            known = Some((text, Mapping::read(&path)?));
        }
        Ok(Self {
            path,
            original: known.as_ref().map(|(text, _)| text.clone()),
            known,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it said when it was last read or written.
    pub fn mapping(&self) -> Option<&Mapping> {
        self.known.as_ref().map(|(_, mapping)| mapping)
    }

    pub fn state(&self, mapping: &Mapping) -> FileState {
        match (fs::read(&self.path), &self.known) {
            (Ok(now), Some((text, known))) if now == text.as_bytes() => {
                if is_same(known, mapping) {
                    FileState::Saved
                } else {
                    FileState::NotSaved
                }
            }
            (Ok(_), _) => FileState::ChangedElsewhere,
            (Err(_), _) => FileState::NotSaved,
        }
    }

    pub fn save(&mut self, mapping: &Mapping) -> Result<()> {
        let name = self.path.display();
        match self.state(mapping) {
            FileState::Saved => return Ok(()),
            FileState::NotSaved => {}
            FileState::ChangedElsewhere => {
                return Err(Error::Conflict(format!(
                    "another program has written {name} since the Mapper read it; load that, or \
                     move it away and save again"
                )));
            }
        }
        let text = self.text_for(mapping).ok_or_else(|| {
            Error::Conflict(format!(
                "{name} cannot take these edits without being written anew; end unbson, which \
                 puts them in a file of their own"
            ))
        })?;
        let written = if self.path.exists() {
            replace(&self.path, &text)
        } else {
            fs::write(&self.path, &text)
        };
        written.map_err(Error::io("write", &self.path))?;
        self.known = Some((text, mapping.clone()));
        Ok(())
    }

    fn text_for(&self, mapping: &Mapping) -> Option<String> {
        match &self.original {
            Some(original) => rewritten(original, mapping),
            None => Some(mapping.to_toml()),
        }
    }

    /// The last of the files that earlier runs' unsaved edits were put in.
    pub fn last_put_aside(&self) -> Option<PathBuf> {
        self.aside_paths().take_while(|path| path.exists()).last()
    }

    /// Writes a mapping that was not saved to a new file beside this one, and gives its path.
    pub fn put_aside(&self, mapping: &Mapping) -> Result<PathBuf> {
        let mut paths = self.aside_paths();
        let path = paths.find(|path| !path.exists()).unwrap_or_default();
        let text = self.text_for(mapping).unwrap_or_else(|| mapping.to_toml());
        fs::File::create_new(&path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(Error::io("write the unsaved edits to", &path))?;
        Ok(path)
    }

    fn aside_paths(&self) -> impl Iterator<Item = PathBuf> {
        (1..).map(|number| self.path.with_extension(format!("unsaved-{number}.toml")))
    }
}

/// Swaps in a finished file, so that a full disk or a crash leaves the old one. A link keeps
/// pointing to it.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    // A rename would get past a file that may not be written.
    let permissions = fs::File::options()
        .append(true)
        .open(&path)?
        .metadata()?
        .permissions();
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(permissions)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(())
}
