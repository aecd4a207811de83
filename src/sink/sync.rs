//! Puts an output on the disk before it is published, so that a power cut cannot leave it hollow.

use std::fs::File;
use std::io;
use std::path::Path;
use std::thread;

use walkdir::{DirEntry, WalkDir};

use super::access::Access;

/// These threads only wait for the disk, which serves many requests in the time of one.
const SYNCING_THREADS: usize = 16;

/// Gives all that is in the folder its final mode, and syncs it.
pub fn tree(folder: &Path, access: Access) -> io::Result<()> {
    let mut entries = Vec::new();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        access.restrict(entry.path());
        entries.push(entry);
    }
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for share in entries.chunks(entries.len().div_ceil(SYNCING_THREADS)) {
            threads.push(scope.spawn(|| share.iter().try_for_each(sync_entry)));
        }
        for thread in threads {
            thread.join().expect("syncing does not panic")?;
        }
        Ok(())
    })
}

/// Syncs the names in a folder, on the systems that can.
pub fn folder(path: &Path) {
    if let Ok(folder) = File::open(path) {
        _ = folder.sync_all();
    }
}

fn sync_entry(entry: &DirEntry) -> io::Result<()> {
    if entry.file_type().is_dir() {
        folder(entry.path());
        return Ok(());
    }
    file(entry.path())
}

pub fn file(path: &Path) -> io::Result<()> {
    // Windows syncs only a file that is open for writing.
    let mut options = File::options();
    options.read(true).write(cfg!(windows));
    options.open(path)?.sync_all()
}
