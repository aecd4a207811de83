//! Fingerprints, sorted into buckets that can each be examined alone. Past a budget they wait on
//! disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::locks::lock;

pub const BUCKETS: usize = 256;
/// A fingerprint, then a 32-bit tag that the caller gives meaning to.
const ENTRY: usize = 20;
const PIECE_ENTRIES: usize = 1 << 16;

/// Spreads fingerprints evenly, however regular they are. The top byte picks the bucket.
#[inline(always)]
pub fn spread(fingerprint: u128) -> u64 {
    let folded = (fingerprint as u64 ^ ((fingerprint >> 64) as u64).rotate_left(32))
        .wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (folded ^ folded >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93)
}

#[inline(always)]
pub(super) fn bucket_of(fingerprint: u128) -> usize {
    (spread(fingerprint) >> 56) as usize
}

/// A part of a bucket that is too large for memory, and so is read several times.
#[derive(Clone, Copy)]
pub struct Slice {
    number: u64,
    of: u64,
}

impl Slice {
    /// About how many of its bucket's entries it has.
    pub fn share_of(self, entries: usize) -> usize {
        entries / self.of as usize
    }

    #[inline(always)]
    pub fn has(self, fingerprint: u128) -> bool {
        self.of == 1 || (spread(fingerprint) >> 24) % self.of == self.number
    }
}

/// The fingerprints of one chunk, bucket after bucket, each bucket in its order of arrival.
#[derive(Serialize, Deserialize)]
pub struct BucketedRun {
    /// Where each bucket starts, in entries, and where the last ends.
    starts: Vec<u32>,
    entries: Entries,
}

#[derive(Serialize, Deserialize)]
enum Entries {
    /// In a file that outlives the process. Whoever loads the run says where that is.
    Saved {
        offset: u64,
        #[serde(skip)]
        file: Option<Arc<Path>>,
    },
    #[serde(skip)]
    Held(Vec<[u8; ENTRY]>),
    #[serde(skip)]
    Spilled { offset: u64 },
}

impl BucketedRun {
    pub fn new(tagged: impl Iterator<Item = (u128, u32)> + Clone) -> Self {
        let mut starts = vec![0; BUCKETS + 1];
        tagged
            .clone()
            .for_each(|(fingerprint, _)| starts[bucket_of(fingerprint) + 1] += 1);
        (0..BUCKETS).for_each(|bucket| starts[bucket + 1] += starts[bucket]);
        let (mut entries, mut next) = (vec![[0; ENTRY]; starts[BUCKETS] as usize], starts.clone());
        tagged.for_each(|(fingerprint, tag)| {
            let at = &mut next[bucket_of(fingerprint)];
            entries[*at as usize][..16].copy_from_slice(&fingerprint.to_le_bytes());
            entries[*at as usize][16..].copy_from_slice(&tag.to_le_bytes());
            *at += 1;
        });
        Self {
            starts,
            entries: Entries::Held(entries),
        }
    }

    /// Tells a run that was saved and loaded where its file is.
    pub fn locate(&mut self, path: &Arc<Path>) {
        if let Entries::Saved { file, .. } = &mut self.entries {
            *file = Some(path.clone());
        }
    }

    pub fn len(&self, bucket: usize) -> usize {
        (self.starts[bucket + 1] - self.starts[bucket]) as usize
    }

    /// Ranges of buckets that together hold all entries, each few enough to read at once.
    pub(super) fn pieces(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let buckets =
            (BUCKETS * PIECE_ENTRIES / self.starts[BUCKETS].max(1) as usize).clamp(1, BUCKETS);
        (0..BUCKETS)
            .step_by(buckets)
            .map(move |first| first..BUCKETS.min(first + buckets))
    }
}

/// Keeps the runs of all collections within one budget.
pub struct FingerprintStore {
    budget: usize,
    held: usize,
    temp_dir: PathBuf,
    file: Mutex<Option<File>>,
}

impl FingerprintStore {
    pub fn new(budget: usize, temp_dir: PathBuf) -> Self {
        Self {
            budget,
            held: 0,
            temp_dir,
            file: Mutex::default(),
        }
    }

    /// For bytes that are held elsewhere.
    pub fn count_against_budget(&mut self, bytes: usize) {
        self.held += bytes;
    }

    /// Counts a run against the budget, and moves it to disk if that is spent.
    pub fn keep(&mut self, mut run: BucketedRun) -> Result<BucketedRun> {
        if let Entries::Held(entries) = &run.entries
            && let Some(offset) = self.shelve(entries.as_flattened())?
        {
            run.entries = Entries::Spilled { offset };
        }
        Ok(run)
    }

    /// Counts bytes against the budget or, if that is spent, writes them to disk and gives their
    /// offset.
    pub(super) fn shelve(&mut self, bytes: &[u8]) -> Result<Option<u64>> {
        if self.held + bytes.len() <= self.budget {
            self.held += bytes.len();
            return Ok(None);
        }
        self.with_file("write a temporary file in", |file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(bytes).map(|()| Some(offset))
        })
    }

    /// Reads shelved bytes back.
    pub(super) fn load(&self, range: Range<u64>) -> Result<Vec<u8>> {
        self.with_file("read a temporary file in", |file| read_range(file, range))
    }

    /// The slices of a bucket of this many entries, such that every thread can hold one in a hash
    /// table.
    pub fn slices(&self, entries: usize) -> impl Iterator<Item = Slice> {
        let of =
            entries.div_ceil((self.budget / rayon::current_num_threads() / 48).max(1 << 10)) as u64;
        (0..of).map(move |number| Slice { number, of })
    }

    /// Visits the fingerprints and tags of some buckets of a run.
    pub fn read(
        &self,
        run: &BucketedRun,
        buckets: Range<usize>,
        mut visit: impl FnMut(u128, u32),
    ) -> Result<()> {
        let (start, end) = (
            run.starts[buckets.start] as usize,
            run.starts[buckets.end] as usize,
        );
        let from = |offset: u64| offset + (start * ENTRY) as u64..offset + (end * ENTRY) as u64;
        let bytes: &[u8] = match &run.entries {
            Entries::Held(entries) => entries[start..end].as_flattened(),
            Entries::Spilled { offset } => &self.load(from(*offset))?,
            Entries::Saved { offset, file } => {
                let path = file
                    .as_deref()
                    .expect("a saved run is located before it is read");
                let read =
                    File::open(path).and_then(|mut file| read_range(&mut file, from(*offset)));
                &read.map_err(Error::io("read", path))?
            }
        };
        for [fingerprint @ .., a, b, c, d] in bytes.as_chunks::<ENTRY>().0 {
            visit(
                u128::from_le_bytes(*fingerprint),
                u32::from_le_bytes([*a, *b, *c, *d]),
            );
        }
        Ok(())
    }

    /// Writes runs to `out` as one, so that a bucket takes one read. Each comes with a number to
    /// add to its tags.
    pub fn save<'r>(
        &self,
        runs: impl Iterator<Item = (u32, &'r BucketedRun)> + Clone,
        out: &mut (impl Write + Seek),
    ) -> Result<BucketedRun> {
        let failed = || Error::io("save the keys in", &self.temp_dir);
        let (offset, mut starts, mut bytes) = (
            out.stream_position().map_err(failed())?,
            vec![0],
            Vec::new(),
        );
        for bucket in 0..BUCKETS {
            bytes.clear();
            for (shift, run) in runs.clone() {
                self.read(run, bucket..bucket + 1, |fingerprint, tag| {
                    bytes.extend(fingerprint.to_le_bytes());
                    bytes.extend((shift + tag).to_le_bytes());
                })?;
            }
            out.write_all(&bytes).map_err(failed())?;
            starts.push(starts[bucket] + (bytes.len() / ENTRY) as u32);
        }
        Ok(BucketedRun {
            starts,
            entries: Entries::Saved { offset, file: None },
        })
    }

    fn with_file<T>(
        &self,
        action: &'static str,
        task: impl FnOnce(&mut File) -> io::Result<T>,
    ) -> Result<T> {
        let outcome = match &mut *lock(&self.file) {
            Some(file) => task(file),
            none => tempfile::tempfile_in(&self.temp_dir).and_then(|file| task(none.insert(file))),
        };
        outcome.map_err(Error::io(action, &self.temp_dir))
    }
}

fn read_range(file: &mut File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}
