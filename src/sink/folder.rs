//! The output folder, which is filled out of sight and appears whole or not at all.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::manifest::Manifest;
use crate::error::{Error, Result};

const HIDDEN_PREFIX: &str = ".unbson-";

/// Where the output goes, and what it may replace.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub out: &'a Path,
    pub overwrite: bool,
    /// The run's mapping, whose choices the new output takes over.
    pub mapping: Option<&'a Path>,
}

impl Destination<'_> {
    /// Refuses an `out` that cannot be used, and gives the nearest folder on its file system.
    pub fn check(self) -> Result<PathBuf> {
        let Self { out, overwrite, .. } = self;
        let refuse = |problem: String| Err(Error::Conflict(format!("{} {problem}", out.display())));
        if out.is_dir() {
            let entries = visible_entries(out).map_err(Error::io("read", out))?;
            if !entries.is_empty() && !overwrite {
                return refuse(
                    "is not empty; choose another folder, or pass --overwrite to replace an earlier output".into(),
                );
            }
            let manifest = out
                .join(Manifest::FILE)
                .exists()
                .then(|| Manifest::read(out))
                .transpose()?;
            let written = manifest
                .as_ref()
                .map(Manifest::all_files)
                .unwrap_or_default();
            if let Some(foreign) = files_in(out)?.difference(&written).next() {
                return refuse(format!(
                    "holds {foreign}, which unbson did not write; move that away, or choose another folder"
                ));
            }
            let mapping = out.join(Manifest::MAPPING_FILE);
            if let Some(manifest) = manifest.filter(|_| mapping.exists())
                && self.would_lose_edits(&mapping, &manifest)?
            {
                return refuse(format!(
                    "holds an edited {}; pass --mapping {} to use it, or move it away",
                    Manifest::MAPPING_FILE,
                    mapping.display()
                ));
            }
        } else if out.symlink_metadata().is_ok() {
            return refuse("is not a folder; choose another name".into());
        }
        let nearest = out
            .ancestors()
            .find(|folder| folder.exists())
            .unwrap_or(Path::new("."));
        tempfile::tempfile_in(nearest).map_err(Error::io("write in", nearest))?;
        Ok(nearest.into())
    }

    fn would_lose_edits(self, earlier: &Path, manifest: &Manifest) -> Result<bool> {
        let read = |path| fs::read(path).map_err(Error::io("read", path));
        let text = read(earlier)?;
        let is_edited = Manifest::mapping_digest(&text) != manifest.mapping_xxh128;
        Ok(is_edited && self.mapping.map(read).transpose()? != Some(text))
    }
}

/// A hidden folder that becomes the output. Dropped unpublished, it takes all its files with it.
pub struct Staging<'a> {
    folder: TempDir,
    destination: Destination<'a>,
}

impl<'a> Staging<'a> {
    /// An `out` that exists may be a mount point or the working folder, which cannot be replaced, so it is
    /// filled from within.
    pub fn create(destination: Destination<'a>) -> Result<Self> {
        let near = destination.check()?;
        Ok(Self {
            folder: hidden_folder(&near).map_err(Error::io("write in", &near))?,
            destination,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a small file, and its folder. A shell script becomes executable.
    pub fn write(&self, name: &str, content: &str) -> Result<()> {
        let path = self.path().join(name);
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if name.ends_with(".sh") { 0o777 } else { 0o666 },
        );
        let file = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| options.write(true).create_new(true).open(&path));
        file.and_then(|mut file| io::Write::write_all(&mut file, content.as_bytes()))
            .map_err(Error::io("write", &path))
    }

    /// The files written so far, outside the given top-level folders.
    pub fn files_outside(&self, folders: &[&str]) -> Result<BTreeSet<String>> {
        let mut files = BTreeSet::new();
        list_files(self.path(), "", folders, &mut files).map_err(Error::io("read", self.path()))?;
        Ok(files)
    }

    pub fn publish(self) -> Result<()> {
        let out = self.destination.out;
        if !out.exists() {
            let parent = out.parent().map_or(Ok(()), fs::create_dir_all);
            return parent
                .and_then(|()| fs::rename(self.path(), out))
                .map_err(Error::io("create", out));
        }
        self.destination.check()?;
        let swap = || {
            let earlier = hidden_folder(out)?;
            move_entries(out, earlier.path())
                .and_then(|()| move_entries(self.path(), out))
                .inspect_err(|_| {
                    if move_entries(earlier.path(), out).is_err() {
                        _ = earlier.keep();
                    }
                })
        };
        swap().map_err(Error::io("replace the files of", out))
    }
}

fn hidden_folder(within: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new()
        .prefix(HIDDEN_PREFIX)
        .tempdir_in(within)
}

/// Moves all entries or, as far as it can be undone, none. The manifest goes last.
fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    let mut names: Vec<_> = visible_entries(from)?
        .iter()
        .map(fs::DirEntry::file_name)
        .collect();
    names.sort_by_key(|name| name == Manifest::FILE);
    for (moved, name) in names.iter().enumerate() {
        fs::rename(from.join(name), to.join(name)).inspect_err(|_| {
            names[..moved]
                .iter()
                .for_each(|name| _ = fs::rename(to.join(name), from.join(name)))
        })?;
    }
    Ok(())
}

/// What a folder holds, but for staging folders and the `lost+found` of a file system's root.
fn visible_entries(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| {
        entry.file_name() != "lost+found"
            && !entry
                .file_name()
                .to_string_lossy()
                .starts_with(HIDDEN_PREFIX)
    });
    Ok(entries)
}

fn files_in(folder: &Path) -> Result<BTreeSet<String>> {
    let mut files = BTreeSet::new();
    list_files(folder, "", &[], &mut files).map_err(Error::io("read", folder))?;
    Ok(files)
}

fn list_files(
    folder: &Path,
    prefix: &str,
    skipped: &[&str],
    files: &mut BTreeSet<String>,
) -> io::Result<()> {
    for entry in visible_entries(folder)? {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if !entry.file_type()?.is_dir() {
            files.insert(name);
        } else if !skipped.iter().any(|skipped| entry.file_name() == *skipped) {
            list_files(&entry.path(), &format!("{name}/"), skipped, files)?;
        }
    }
    Ok(())
}
