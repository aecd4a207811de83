//! The hidden folder in which an output is filled, so that it appears whole or not at all.
//!
//! A run holds a lock on a file in its hidden folder, so the next run can tell that it was killed.
//! The names of the folders beside that file say how far it had come:
//!
//! | Folder | The run was | The next run |
//! |---|---|---|
//! | `new` alone | writing | deletes it |
//! | `leaving` | moving the earlier output out of OUT | moves that back |
//! | `left` | moving the new output into OUT | finishes the move |

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::access::{Access, same_owner};
use super::folder::{Destination, list_files, visible_entries};
use super::manifest::Manifest;
use super::sync;
use crate::error::{Error, Result};

pub(super) const HIDDEN_PREFIX: &str = ".unbson-";
const LOCK: &str = "lock";
const NEW: &str = "new";
const LEAVING: &str = "leaving";
const LEFT: &str = "left";

/// An output under way. Dropped unpublished, it takes all its files with it.
pub struct Staging<'a> {
    destination: Destination<'a>,
    /// The folder that becomes OUT.
    new: PathBuf,
    hidden: Hidden,
}

impl<'a> Staging<'a> {
    /// An `out` that exists may be a mount point or the working folder, which cannot be replaced,
    /// so it is filled from within.
    pub fn create(destination: Destination<'a>) -> Result<Self> {
        let near = destination.check()?;
        let hidden = Hidden::create(&near).map_err(Error::io("write in", &near))?;
        let new = hidden.path.join(NEW);
        fs::create_dir(&new).map_err(Error::io("write in", &near))?;
        Ok(Self {
            destination,
            new,
            hidden,
        })
    }

    pub fn path(&self) -> &Path {
        &self.new
    }

    /// Writes a small file, and its folder. A shell script becomes executable.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(name, |file| io::Write::write_all(file, content.as_ref()))
    }

    /// The same, for content that is too large to be made in memory first.
    pub fn write_with(
        &self,
        name: &str,
        fill: impl FnOnce(&mut io::BufWriter<File>) -> io::Result<()>,
    ) -> Result<()> {
        let path = self.path().join(name);
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if name.ends_with(".sh") { 0o777 } else { 0o666 },
        );
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(self.path()))?;
            let file = options.write(true).create_new(true).open(&path)?;
            let mut file = io::BufWriter::with_capacity(1 << 16, file);
            fill(&mut file)?;
            io::Write::flush(&mut file)
        };
        write().map_err(Error::io("write", &path))
    }

    /// The files written so far, outside the given top-level folders.
    pub fn files_outside(&self, folders: &[&str]) -> Result<BTreeSet<String>> {
        let mut files = BTreeSet::new();
        list_files(self.path(), "", folders, &mut files).map_err(Error::io("read", self.path()))?;
        Ok(files)
    }

    /// Puts the files on the disk, and then in OUT.
    pub fn publish(self) -> Result<()> {
        let out = self.destination.out;
        let access = Access::of(&self.destination.sources(), &self.new);
        sync::tree(&self.new, access).map_err(Error::io("write", &self.new))?;
        // Where locks do not reach other machines, a run there may have taken this one for killed.
        let lock = self.hidden.path.join(LOCK);
        lock.metadata().map_err(Error::io("find", &lock))?;

        if !out.exists() {
            let parent = out.parent().unwrap_or(out);
            fs::create_dir_all(parent).map_err(Error::io("create", parent))?;
            fs::rename(&self.new, out).map_err(Error::io("create", out))?;
            sync::folder(&out.join(".."));
            return Ok(());
        }
        self.destination.check_contents()?;
        access.restrict(out);
        let swap = || {
            let leaving = self.hidden.path.join(LEAVING);
            fs::create_dir(&leaving)?;
            move_entries(out, &leaving, ManifestGoes::First)?;
            fs::rename(&leaving, self.hidden.path.join(LEFT))?;
            move_entries(&self.new, out, ManifestGoes::Last)
        };
        swap().map_err(Error::io("replace the files of", out))?;
        sync::folder(out);
        Ok(())
    }
}

/// A hidden folder that only its owner can enter, with its lock held.
struct Hidden {
    path: PathBuf,
    _lock: File,
}

impl Hidden {
    fn create(within: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(HIDDEN_PREFIX)
            .tempdir_in(within)?;
        Access::PRIVATE.restrict(folder.path());
        // The file gets its name once it is locked, so that no other run finds it free. Where
        // the file system has no locks, no run tidies after another.
        let lock = tempfile::NamedTempFile::new_in(folder.path())?;
        _ = lock.as_file().try_lock();
        let lock = lock.persist(folder.path().join(LOCK))?;
        Ok(Self {
            path: folder.keep(),
            _lock: lock,
        })
    }

    /// Takes over the folder, if it is this user's and the run that made it has ended.
    fn adopt(path: PathBuf, own_file: &File) -> Option<Self> {
        let folder = path.symlink_metadata().ok()?;
        if !folder.is_dir() || !same_owner(&folder, &own_file.metadata().ok()?) {
            return None;
        }
        let lock = File::options().write(true).open(path.join(LOCK)).ok()?;
        lock.try_lock().ok()?;
        Some(Self { path, _lock: lock })
    }

    /// Leaves OUT whole, and deletes the rest. Each step can be repeated after a kill.
    fn clear(&self) -> io::Result<()> {
        let out = self.path.parent().unwrap_or(&self.path);
        let [new, leaving, left] = [NEW, LEAVING, LEFT].map(|name| self.path.join(name));
        if leaving.exists() {
            move_entries(&leaving, out, ManifestGoes::Last)?;
        } else if left.exists() && new.exists() {
            move_entries(&new, out, ManifestGoes::Last)?;
        }
        for folder in [new, leaving, left] {
            if folder.exists() {
                fs::remove_dir_all(folder)?;
            }
        }
        fs::remove_dir_all(&self.path)
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        // What cannot be cleared now stays for the next run.
        _ = self.clear();
    }
}

/// Clears the hidden folders that this user's killed runs left in `folder`.
pub(super) fn tidy_after_killed_runs(folder: &Path) {
    let (Ok(entries), Ok(own_file)) = (fs::read_dir(folder), tempfile::tempfile_in(folder)) else {
        return;
    };
    for entry in entries.flatten() {
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(HIDDEN_PREFIX)
        {
            drop(Hidden::adopt(entry.path(), &own_file));
        }
    }
}

/// OUT has a manifest only while it is whole.
enum ManifestGoes {
    First,
    Last,
}

fn move_entries(from: &Path, to: &Path, manifest: ManifestGoes) -> io::Result<()> {
    let mut entries = visible_entries(from)?;
    entries.sort_by_key(|entry| entry.file_name() == Manifest::FILE);
    if let ManifestGoes::First = manifest {
        entries.reverse();
    }
    for entry in entries {
        fs::rename(entry.path(), to.join(entry.file_name()))?;
    }
    Ok(())
}
