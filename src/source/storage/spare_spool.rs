//! Keeps bytes that could be made again in a temporary file, as long as there is room to spare.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use super::spool::{Spool, Stored};

/// More than this seldom stays in the page cache, and a disk is slower than making it again.
const MAX_BYTES: u64 = 4 << 30;
/// It takes at most one part in this many of the free space, as the output is yet to come.
const DISK_SHARE: u64 = 8;

pub struct SpareSpool {
    spool: Spool,
    /// The bytes that it may still take.
    pub room: AtomicU64,
}

impl SpareSpool {
    pub fn new(folder: &Path) -> Self {
        let free = fs4::available_space(folder).unwrap_or(0);
        Self {
            spool: Spool::new(folder, 0),
            room: AtomicU64::new(MAX_BYTES.min(free / DISK_SHARE)),
        }
    }

    /// After a `None`, the bytes must be made again.
    pub fn keep(&self, bytes: &[u8]) -> Option<Stored> {
        let take = |room: u64| room.checked_sub(bytes.len() as u64);
        let room = &self.room;
        let taken = room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take);
        taken.ok()?;
        // A temporary folder that cannot be written is no reason to fail.
        self.spool.append(bytes).ok().map(Stored::Disk)
    }
}
