//! A thread that appends to the data files, so that no worker waits for the disk.
//!
//! All output is synced before it is published. So on Linux, large appends go straight to the disk:
//! through the page cache they cost over ten times the CPU time, and push out the input.
//! Files are also synced while they grow, so that the last sync finds little left to do.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use crossbeam_channel::{Receiver, Sender, TrySendError};

use super::sync;
use crate::error::{Error, Result};

/// The most bytes of one write. They are copied to a buffer that stays in the cache.
const WRITE_BYTES: usize = 2 << 20;
const QUEUED_WRITES: usize = 4;
/// A direct write starts and ends at a multiple of this, in the file and in memory.
const BLOCK: usize = 4 << 10;
/// For less, the wait for the disk costs more than the page cache.
const LEAST_DIRECT: usize = 256 << 10;
/// The bytes that are written between one early sync and the next, at least.
const BYTES_A_SYNC: usize = 4 << 20;

/// It holds no file open between writes, so any number of files can be under way.
pub struct Disk {
    /// `None` once the thread has been told to end.
    queue: Option<Sender<Append>>,
    /// The thread ends with its first failure, and hangs up when it has ended.
    failure: Receiver<Error>,
}

/// Bytes for the end of a file that has `offset` bytes before them.
struct Append {
    path: Arc<Path>,
    offset: u64,
    pieces: Vec<Bytes>,
}

impl Disk {
    pub fn start() -> Self {
        let (queue, appends) = crossbeam_channel::bounded::<Append>(QUEUED_WRITES);
        let (fail, failure) = crossbeam_channel::bounded(1);
        std::thread::spawn(move || {
            if let Err(error) = write_in_order(appends) {
                _ = fail.send(error);
            }
        });
        Self {
            queue: Some(queue),
            failure,
        }
    }

    /// Appends to a file that has `offset` bytes so far, and makes it if need be. A failure can be
    /// that of an earlier call.
    pub fn append(&self, path: &Arc<Path>, mut offset: u64, pieces: Vec<Bytes>) -> Result<()> {
        let mut gathered = Vec::new();
        // Every write but the last ends with a block.
        let mut room = WRITE_BYTES - offset as usize % BLOCK;
        for mut piece in pieces {
            while piece.len() > room {
                gathered.push(piece.split_to(room));
                self.send(path, offset, std::mem::take(&mut gathered))?;
                offset += WRITE_BYTES as u64 - offset % BLOCK as u64;
                room = WRITE_BYTES;
            }
            room -= piece.len();
            gathered.push(piece);
        }
        self.send(path, offset, gathered)
    }

    fn send(&self, path: &Arc<Path>, offset: u64, pieces: Vec<Bytes>) -> Result<()> {
        let queue = self.queue.as_ref().expect("only its end closes the queue");
        let append = Append {
            path: path.clone(),
            offset,
            pieces,
        };
        // Where several threads append, another may have been given the cause.
        let stopped = || Error::io("write", path)(io::Error::other("a write has failed"));
        let sent = queue.send(append);
        sent.map_err(|_| self.failure.recv().unwrap_or_else(|_| stopped()))
    }

    /// Waits until all is written.
    pub fn finish(&mut self) -> Result<()> {
        self.queue = None;
        self.failure.recv().map_or(Ok(()), Err)
    }
}

impl Drop for Disk {
    /// After a failure elsewhere, no file may appear in a folder that is being deleted.
    fn drop(&mut self) {
        _ = self.finish();
    }
}

fn write_in_order(appends: Receiver<Append>) -> Result<()> {
    std::thread::scope(|scope| {
        // A sync can take very long, so it has a thread of its own, which is asked only when idle.
        let (requests, paths) = crossbeam_channel::bounded::<Arc<Path>>(0);
        let syncing = scope.spawn(|| {
            for path in paths {
                sync::file(&path).map_err(Error::io("write", &path))?;
            }
            Ok(())
        });
        let mut buffer = Vec::with_capacity(WRITE_BYTES + BLOCK);
        let mut unsynced = 0;
        for append in &appends {
            let path = append.path.clone();
            unsynced += append.pieces.iter().map(Bytes::len).sum::<usize>();
            let written = append.write(&mut buffer);
            written.map_err(Error::io("write", &path))?;
            // A disk can hold up writes while it syncs, so none should be waiting.
            if unsynced >= BYTES_A_SYNC && appends.is_empty() {
                match requests.try_send(path) {
                    Ok(()) => unsynced = 0,
                    Err(TrySendError::Full(_)) => {}
                    Err(TrySendError::Disconnected(_)) => break,
                }
            }
        }
        drop(requests);
        // The system may report a failure to one sync only, so none can be passed over.
        syncing.join().expect("syncing does not panic")
    })
}

impl Append {
    /// `buffer` has all the room that it needs, so it never moves.
    fn write(self, buffer: &mut Vec<u8>) -> io::Result<()> {
        // The blocks of the file are to be blocks of the memory too.
        let start = (self.offset as usize).wrapping_sub(buffer.as_ptr().addr()) % BLOCK;
        buffer.clear();
        buffer.resize(start, 0);
        for piece in self.pieces {
            buffer.extend_from_slice(&piece);
        }
        let mut bytes = &buffer[start..];
        let mut options = File::options();
        let mut file = options
            .write(true)
            .create(true)
            .truncate(false)
            .open(&self.path)?;
        file.seek(SeekFrom::Start(self.offset))?;
        if bytes.len() >= LEAST_DIRECT {
            let offset = self.offset.next_multiple_of(BLOCK as u64);
            let (head, rest) = bytes.split_at((offset - self.offset) as usize);
            file.write_all(head)?;
            let written = write_directly(&self.path, offset, &rest[..rest.len() / BLOCK * BLOCK])?;
            file.seek_relative(written as i64)?;
            bytes = &rest[written..];
        }
        file.write_all(bytes)
    }
}

/// Gives the bytes written: none where the file system has no direct writes, or larger blocks.
#[cfg(target_os = "linux")]
fn write_directly(path: &Path, offset: u64, blocks: &[u8]) -> io::Result<usize> {
    use std::os::unix::fs::{FileExt, OpenOptionsExt};

    let mut options = File::options();
    let Ok(file) = options.write(true).custom_flags(libc::O_DIRECT).open(path) else {
        return Ok(0);
    };
    match file.write_at(blocks, offset) {
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(0),
        outcome => outcome,
    }
}

#[cfg(not(target_os = "linux"))]
fn write_directly(_: &Path, _: u64, _: &[u8]) -> io::Result<usize> {
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn appends_of_any_size_arrive_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["a", "b"].map(|name| Arc::from(folder.path().join(name)));
        let mut expected = [Vec::new(), Vec::new()];
        let mut random = fastrand::Rng::with_seed(1);
        let mut disk = Disk::start();
        for _ in 0..40 {
            let mut bytes = vec![0; random.usize(..3 * WRITE_BYTES) >> random.u32(..8)];
            random.fill(&mut bytes);
            let file = random.usize(..2);
            let len = expected[file].len() as u64;
            expected[file].extend_from_slice(&bytes);
            let mut back = Bytes::from(bytes);
            let front = back.split_to(random.usize(..=back.len()));
            disk.append(&paths[file], len, vec![front, back]).unwrap();
        }
        disk.finish().unwrap();
        assert!(paths.map(|path| std::fs::read(path).unwrap()) == expected);
    }

    #[test]
    fn a_failure_is_reported_with_its_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = Arc::from(folder.path().join("absent/part"));
        let mut disk = Disk::start();
        let outcome = disk.append(&path, 0, vec![vec![1].into()]);
        let error = outcome.and_then(|()| disk.finish()).unwrap_err();
        assert!(error.to_string().contains("absent/part"), "{error}");
    }
}
