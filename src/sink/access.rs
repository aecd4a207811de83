//! Who may read what a run writes: no one who cannot read all of its input.
//!
//! Only Unix modes are looked at. They are narrowed and never widened, so the umask still holds.

use std::fs::{self, Metadata};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The bits of a mode that must not be set.
#[derive(Clone, Copy)]
pub struct Access {
    denied: u32,
}

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;

impl Access {
    pub const PRIVATE: Self = Self {
        denied: GROUP | OTHERS,
    };

    /// The access for what is written in `folder`, which exists. An input that cannot be looked
    /// at counts as private, and so does a pipe.
    pub fn of(inputs: &[PathBuf], folder: &Path) -> Self {
        let mut access = Self { denied: 0 };
        for input in inputs {
            let is_stdin = input == Path::new("-");
            let input = if is_stdin {
                Path::new("/dev/stdin")
            } else {
                input
            };
            if access.narrow_to_input(input, folder).is_err() {
                return Self::PRIVATE;
            }
        }
        access
    }

    fn narrow_to_input(&mut self, input: &Path, folder: &Path) -> io::Result<()> {
        const READ: u32 = 0o4;
        const ENTER: u32 = 0o1;
        let input = input.canonicalize()?;
        let folder = folder.canonicalize()?;
        let written = folder.metadata()?;
        // A folder that lies above both guards both alike.
        for above in input.ancestors().skip(1) {
            if !folder.starts_with(above) {
                self.narrow(&above.metadata()?, ENTER, &written);
            }
        }
        // Hidden entries are no part of a backup, and the staging folder may be one of them.
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let entries = walkdir::WalkDir::new(input).follow_links(true).into_iter();
        for entry in entries.filter_entry(is_visible) {
            let entry = entry?.path().metadata()?;
            self.narrow(&entry, if entry.is_dir() { ENTER } else { READ }, &written);
        }
        Ok(())
    }

    /// Denies those who lack the right `needed` on a part of the input.
    #[cfg(unix)]
    fn narrow(&mut self, input: &Metadata, needed: u32, written: &Metadata) {
        let group_may = input.mode() & (needed << 3) != 0;
        let all_may = group_may && input.mode() & needed != 0;
        if !all_may {
            self.denied |= OTHERS;
            if !group_may || input.gid() != written.gid() {
                self.denied |= GROUP;
            }
        }
    }

    #[cfg(not(unix))]
    fn narrow(&mut self, _: &Metadata, _: u32, _: &Metadata) {}

    /// Takes the denied bits from the mode of a file or folder, where the file system has modes.
    pub fn restrict(self, path: &Path) {
        #[cfg(unix)]
        if let Ok(found) = path.metadata()
            && found.mode() & self.denied != 0
        {
            let mode = fs::Permissions::from_mode(found.mode() & !self.denied);
            _ = fs::set_permissions(path, mode);
        }
    }
}

#[cfg(unix)]
pub fn same_owner(one: &Metadata, other: &Metadata) -> bool {
    one.uid() == other.uid()
}

#[cfg(not(unix))]
pub fn same_owner(_: &Metadata, _: &Metadata) -> bool {
    true
}
