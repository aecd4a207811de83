//! Puts an output on the disk before it is published, so that a power cut cannot leave it hollow.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use walkdir::{DirEntry, WalkDir};

use super::access::Access;

/// A file is flushed once it has grown by this much.
const FLUSH_BYTES: u64 = 4 << 20;
const PAUSE: Duration = Duration::from_millis(20);
/// These threads only wait for the disk, which serves many requests in the time of one.
const SYNCING_THREADS: usize = 16;

/// A thread that flushes a folder's files as they grow, so that little is left for the end.
pub struct Flusher {
    /// The thread ends when this is dropped.
    running: mpsc::Sender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl Flusher {
    pub fn start(folder: PathBuf) -> Self {
        let (running, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let mut flushed = HashMap::<PathBuf, u64>::default();
            let mut pause = PAUSE;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let started = Instant::now();
                let mut grown = Vec::new();
                for entry in WalkDir::new(&folder).into_iter().flatten() {
                    let bytes = entry.metadata().map_or(0, |file| file.len());
                    if bytes >= flushed.get(entry.path()).unwrap_or(&0) + FLUSH_BYTES {
                        flushed.insert(entry.path().into(), bytes);
                        grown.push(entry);
                    }
                }
                // However many files there are, looking at them takes a fiftieth of one core.
                pause = PAUSE.max(50 * started.elapsed());
                grown.iter().try_for_each(sync_entry)?;
            }
            Ok(())
        });
        Self { running, thread }
    }

    /// The system reports a failed write only once, so an error that this thread met counts.
    pub fn stop(self) -> io::Result<()> {
        drop(self.running);
        self.thread.join().expect("flushing does not panic")
    }
}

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
    // Windows syncs only a file that is open for writing.
    let mut options = File::options();
    options.read(true).write(cfg!(windows));
    options.open(entry.path())?.sync_all()
}
