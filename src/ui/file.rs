//! The mapping file, which is all that the Mapper writes.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, Table};

use crate::error::{Error, Result};
use crate::mapping::Mapping;

pub struct MappingFile {
    path: PathBuf,
    /// The text that it had at the start, whose comments every save keeps.
    original: Option<String>,
    /// Its text as last read or written, and what that says. `None` while there is no file.
    known: Option<(String, Mapping)>,
}

impl MappingFile {
    /// The chosen file, which need not exist yet, or else a new one in the working folder.
    pub fn open(chosen: Option<&Path>) -> Result<Self> {
        let mut names = ["mapping.toml".into()]
            .into_iter()
            .chain((2..).map(|number| format!("mapping-{number}.toml")));
        let free = || {
            names
                .find(|name| fs::symlink_metadata(name).is_err())
                .unwrap_or_default()
                .into()
        };
        let path = chosen.map_or_else(free, PathBuf::from);
        let original = path
            .exists()
            .then(|| fs::read_to_string(&path).map_err(Error::io("read", &path)))
            .transpose()?;
        let known = original
            .clone()
            .map(|text| Mapping::read(&path).map(|mapping| (text, mapping)))
            .transpose()?;
        Ok(Self {
            path,
            original,
            known,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.known.is_some()
    }

    pub fn holds(&self, mapping: &Mapping) -> bool {
        self.known.as_ref().is_some_and(|(_, known)| {
            known.options == mapping.options && known.collections == mapping.collections
        })
    }

    pub fn save(&mut self, mapping: &Mapping) -> Result<()> {
        if fs::read(&self.path).is_ok_and(|now| {
            self.known
                .as_ref()
                .is_none_or(|(text, _)| text.as_bytes() != now)
        }) {
            return Err(Error::Conflict(format!(
                "another program has written {} since the Mapper read it; move that file away, and save again",
                self.path.display()
            )));
        }
        let fresh = mapping.to_toml();
        let text = self
            .original
            .as_ref()
            .and_then(|original| updated(original, &fresh))
            .unwrap_or(fresh);
        let written = if self.path.exists() {
            replace(&self.path, &text)
        } else {
            fs::write(&self.path, &text)
        };
        written.map_err(Error::io("write", &self.path))?;
        self.known = Some((text, mapping.clone()));
        Ok(())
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

/// `original` with the fewest changes that make it say what `fresh` says, so that its comments
/// stay.
fn updated(original: &str, fresh: &str) -> Option<String> {
    let (mut document, wanted): (DocumentMut, DocumentMut) =
        (original.parse().ok()?, fresh.parse().ok()?);
    update(&mut document, &wanted);
    let text = document.to_string();
    // The order of a pinned collection's entries is that of its columns.
    (Mapping::parse(&text).ok()?.to_toml() == fresh).then_some(text)
}

fn update(table: &mut Table, wanted: &Table) {
    table.retain(|key, _| wanted.contains_key(key));
    for (key, new) in wanted {
        match (table.entry(key).or_insert(Item::None), new) {
            (Item::Table(old), Item::Table(new)) => update(old, new),
            (Item::Value(old), Item::Value(new)) => {
                let comment = old.decor().clone();
                *old = new.clone();
                *old.decor_mut() = comment;
            }
            (old, Item::Table(new)) => {
                let mut added = Table::new();
                added.set_implicit(true);
                update(&mut added, new);
                *old = Item::Table(added);
            }
            (old, new) => *old = new.clone(),
        }
    }
    let places: foldhash::HashMap<_, _> = wanted.iter().map(|(key, _)| key).zip(0..).collect();
    table.sort_values_by(|one, _, other, _| places[one.get()].cmp(&places[other.get()]));
}
