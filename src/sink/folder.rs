//! Where the output may go. A folder that holds anything but an earlier output is never touched.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::manifest::Manifest;
use super::staging::{HIDDEN_PREFIX, tidy_after_killed_runs};
use crate::error::{Error, Result};

/// Where the output goes, and what it may replace.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub out: &'a Path,
    pub overwrite: bool,
    /// The run's mapping, whose choices the new output takes over.
    pub mapping: Option<&'a Path>,
    /// The run's inputs. The output is no more open than they are.
    pub inputs: &'a [PathBuf],
    /// The files of `--oplog`, which count as inputs.
    pub oplog: &'a [PathBuf],
}

impl Destination<'_> {
    /// Every file and folder that the run reads documents from.
    pub fn sources(&self) -> Vec<PathBuf> {
        [self.inputs, self.oplog].concat()
    }

    /// Refuses an `out` that cannot be used, and gives the nearest folder on its file system.
    /// It first tidies what killed runs left there.
    pub fn check(self) -> Result<PathBuf> {
        refuse_url(self.out)?;
        let mut existing = self
            .out
            .ancestors()
            .filter(|folder| folder.exists())
            .chain([Path::new(".")]);
        let nearest = existing.next().unwrap_or(self.out);
        tidy_after_killed_runs(nearest);
        // A run that began before OUT was there worked beside it.
        if nearest == self.out
            && let Some(parent) = existing.next()
        {
            tidy_after_killed_runs(parent);
        }
        self.check_contents()?;
        tempfile::tempfile_in(nearest).map_err(Error::io("write in", nearest))?;
        Ok(nearest.into())
    }

    /// Refuses an `out` that holds what the run may not replace.
    pub(super) fn check_contents(self) -> Result<()> {
        let Self { out, overwrite, .. } = self;
        let refuse = |problem: String| Err(Error::Conflict(format!("{} {problem}", out.display())));
        if out.is_dir() {
            let entries = visible_entries(out).map_err(Error::io("read", out))?;
            if !entries.is_empty() && !overwrite {
                return refuse(
                    "is not empty; choose another folder, or pass --overwrite to replace an \
                     earlier output"
                        .into(),
                );
            }
            let manifest = if out.join(Manifest::FILE).exists() {
                Some(Manifest::read(out)?)
            } else {
                None
            };
            let written = manifest
                .as_ref()
                .map(Manifest::all_files)
                .unwrap_or_default();
            if let Some(foreign) = files_in(out)?.difference(&written).next() {
                return refuse(format!(
                    "holds {foreign}, which unbson did not write; move that away, or choose \
                     another folder"
                ));
            }
            let mapping = out.join(Manifest::MAPPING_FILE);
            if let Some(manifest) = manifest
                && mapping.exists()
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
        Ok(())
    }

    fn would_lose_edits(self, earlier: &Path, manifest: &Manifest) -> Result<bool> {
        let read = |path| fs::read(path).map_err(Error::io("read", path));
        let text = read(earlier)?;
        let is_edited = Manifest::mapping_digest(&text) != manifest.mapping_xxh128;
        Ok(is_edited && self.mapping.map(read).transpose()? != Some(text))
    }
}

/// Refuses a folder's name such as `s3://bucket/x`, which the system would take for `s3:/bucket/x`.
pub fn refuse_url(folder: &Path) -> Result<()> {
    let name = folder.to_string_lossy();
    let is_in_scheme = |letter: char| letter.is_ascii_alphanumeric() || "+-".contains(letter);
    match name.split_once("://") {
        // One letter is a drive of Windows.
        Some((scheme, _)) if scheme.len() > 1 && scheme.chars().all(is_in_scheme) => {
            Err(Error::Usage(format!(
                "{name} is a URL, and unbson writes only to folders; name a folder, and copy it \
                 there afterwards"
            )))
        }
        _ => Ok(()),
    }
}

/// What a folder holds, but for staging folders and the `lost+found` of a file system's root.
pub(super) fn visible_entries(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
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

pub(super) fn list_files(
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
