//! Finds the documents whose key an earlier one has, in bounded memory.
//!
//! Conversion has a check of its own, and this one shares nothing with it on purpose. A document's
//! position counts through all collections.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::transform::DocumentSet;

/// That counts a trillion documents, and leaves a digest 88 bits.
const POSITION_BITS: u32 = 40;
/// The first byte of a digest chooses its shard, so that each shard is searched on its own.
const SHARDS: usize = 256;

/// A key's digest, and then its document's position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyDigest(u128);

impl KeyDigest {
    pub fn new(digest: u128, position: u64) -> Self {
        Self(digest << POSITION_BITS | u128::from(position))
    }

    fn digest(self) -> u128 {
        self.0 >> POSITION_BITS
    }

    fn position(self) -> u64 {
        self.0 as u64 % (1 << POSITION_BITS)
    }
}

/// The keys of an input.
pub struct KeyDigests<'r> {
    temp_dir: &'r Path,
    shards: Vec<Shard>,
    /// How many a shard holds before they go to the file.
    shard_room: usize,
    file: Option<File>,
}

#[derive(Default, Clone)]
struct Shard {
    held: Vec<KeyDigest>,
    /// Where in the file each of its earlier fillings starts.
    spilled: Vec<u64>,
}

impl<'r> KeyDigests<'r> {
    /// Past `room` bytes, they go to a file in `temp_dir`.
    pub fn new(expected: u64, room: usize, temp_dir: &'r Path) -> Self {
        let fitting = room / size_of::<KeyDigest>() / SHARDS;
        // Shards get a little more or less than their share.
        let wanted = expected as usize / SHARDS / 16 * 17 + 256;
        Self {
            temp_dir,
            shards: vec![Shard::default(); SHARDS],
            shard_room: wanted.min(fitting),
            file: None,
        }
    }

    /// Adds those of a chunk, whose positions count from that of its `first` document.
    pub fn extend(&mut self, digests: &[KeyDigest], first: u64) -> Result<()> {
        for digest in digests {
            let number = usize::from(digest.0.to_be_bytes()[0]);
            let held = &self.shards[number].held;
            if held.len() == held.capacity() {
                self.make_room(number)
                    .map_err(Error::io("write in", self.temp_dir))?;
            }
            let digest = KeyDigest(digest.0 + u128::from(first));
            self.shards[number].held.push(digest);
        }
        Ok(())
    }

    #[cold]
    fn make_room(&mut self, shard: usize) -> io::Result<()> {
        let Shard { held, spilled } = &mut self.shards[shard];
        if held.is_empty() {
            *held = Vec::with_capacity(self.shard_room);
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(self.temp_dir)?),
        };
        spilled.push(file.stream_position()?);
        let mut file = BufWriter::with_capacity(64 << 10, file);
        for digest in held.drain(..) {
            file.write_all(&digest.0.to_ne_bytes())?;
        }
        file.flush()
    }

    /// The positions of the documents whose key stands earlier too. The `ignored` take no part.
    pub fn repeats(mut self, ignored: &DocumentSet) -> Result<DocumentSet> {
        let mut repeats = DocumentSet::default();
        // A shard that comes back from the file can be large.
        let at_once = if self.file.is_some() { 2 } else { SHARDS };
        for shards in self.shards.chunks_mut(at_once) {
            if let Some(file) = &mut self.file {
                for shard in shards.iter_mut() {
                    shard
                        .read_back(file)
                        .map_err(Error::io("read in", self.temp_dir))?;
                }
            }
            let search = |shard: &mut Shard| later_twins(std::mem::take(&mut shard.held), ignored);
            let found: Vec<_> = shards.par_iter_mut().map(search).collect();
            for position in found.into_iter().flatten() {
                repeats.insert(position);
            }
        }
        Ok(repeats)
    }
}

impl Shard {
    fn read_back(&mut self, file: &mut File) -> io::Result<()> {
        let mut filling = vec![[0; size_of::<KeyDigest>()]; self.held.capacity()];
        self.held.reserve_exact(self.spilled.len() * filling.len());
        for start in &self.spilled {
            file.seek(SeekFrom::Start(*start))?;
            file.read_exact(filling.as_flattened_mut())?;
            let digests = filling.iter().map(|it| KeyDigest(u128::from_ne_bytes(*it)));
            self.held.extend(digests);
        }
        Ok(())
    }
}

/// The positions of all but the first of each run of equal digests.
fn later_twins(mut digests: Vec<KeyDigest>, ignored: &DocumentSet) -> Vec<u64> {
    // Sorting is slow, so only those that may have a twin take part.
    keep_likely_twins(&mut digests);
    digests.retain(|it| !ignored.contains(it.position()));
    digests.sort_unstable();
    let twins = digests
        .windows(2)
        .filter(|pair| pair[0].digest() == pair[1].digest());
    twins.map(|pair| pair[1].position()).collect()
}

/// Keeps every digest that stands twice, and few others.
fn keep_likely_twins(digests: &mut Vec<KeyDigest>) {
    // Each word has 32 pairs of bits: whether one digest has fallen there, and whether two have.
    let mut seen = vec![0_u64; digests.len().next_power_of_two()];
    let last = seen.len() - 1;
    let place = |digest: &KeyDigest| {
        let bits = digest.digest() as usize;
        ((bits / 32) & last, 1 << (2 * (bits % 32)))
    };
    for digest in digests.iter() {
        let (word, once) = place(digest);
        seen[word] |= once | (seen[word] & once) << 1;
    }
    digests.retain(|digest| {
        let (word, once) = place(digest);
        seen[word] & once << 1 != 0
    });
}

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::xxh3_128;

    use super::*;

    #[test]
    fn the_same_repeats_are_found_in_memory_and_through_the_file() {
        for room in [100 << 20, 100_000] {
            let folder = std::env::temp_dir();
            let mut all = KeyDigests::new(30_000, room, &folder);
            for first in (0..30_000).step_by(1000) {
                let key = |index: u64| xxh3_128(&((first + index) % 29_990).to_le_bytes());
                let chunk = Vec::from_iter((0..1000).map(|it| KeyDigest::new(key(it), it)));
                all.extend(&chunk, first).unwrap();
            }
            assert_eq!(all.file.is_some(), room == 100_000);
            let first_is_ignored = DocumentSet::from_words(vec![1]);
            let repeats = all.repeats(&first_is_ignored).unwrap();
            assert!(repeats.iter().eq(29_991..30_000));
        }
    }
}
