//! Finds the documents whose key an earlier one has, in bounded memory.
//!
//! Conversion has a check of its own, and this one shares nothing with it on purpose. A document's
//! position counts through all collections.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::source::Resources;

/// A key's digest, and its document's position among those of all collections.
pub type KeyDigest = [u64; 3];

/// Each shard is an open file.
const MAX_SHARDS: u64 = 200;
const BUFFER_BYTES: usize = 64 << 10;

/// The keys of an input.
pub struct KeyDigests<'r> {
    resources: &'r Resources,
    held: Vec<KeyDigest>,
    /// Where the keys go instead, by their digests, if they would take too much memory.
    shards: Vec<BufWriter<File>>,
}

impl<'r> KeyDigests<'r> {
    pub fn new(expected: u64, resources: &'r Resources) -> Result<Self> {
        let count = expected
            .saturating_mul(size_of::<KeyDigest>() as u64)
            .div_ceil(resources.memory as u64 / 4 + 1);
        let shard = |_| {
            tempfile::tempfile_in(&resources.temp_dir)
                .map(|file| BufWriter::with_capacity(BUFFER_BYTES, file))
        };
        let shards = (0..if count > 1 { count.min(MAX_SHARDS) } else { 0 })
            .map(shard)
            .collect::<io::Result<_>>();
        Ok(Self {
            resources,
            // A manifest's count is not trusted further than the memory goes.
            held: Vec::with_capacity(if count > 1 { 0 } else { expected as usize }),
            shards: shards.map_err(Error::io("write in", &resources.temp_dir))?,
        })
    }

    pub fn extend(&mut self, mut digests: impl Iterator<Item = KeyDigest>) -> Result<()> {
        let count = self.shards.len() as u64;
        if count == 0 {
            self.held.extend(digests);
            return Ok(());
        }
        let write = |digest: KeyDigest| {
            self.shards[(((digest[1] >> 32) * count) >> 32) as usize]
                .write_all(digest.map(u64::to_ne_bytes).as_flattened())
        };
        digests
            .try_for_each(write)
            .map_err(Error::io("write in", &self.resources.temp_dir))
    }

    /// Calls `repeat` with the position of each document whose key stands earlier too. Only the
    /// `counted` take part.
    pub fn repeats(self, counted: impl Fn(u64) -> bool, mut repeat: impl FnMut(u64)) -> Result<()> {
        let mut search = |mut digests: Vec<KeyDigest>| {
            digests.retain(|digest| counted(digest[2]));
            // Sorting is slow, so only those that may have a twin take part.
            keep_likely_twins(&mut digests);
            digests.par_sort_unstable();
            for pair in digests.windows(2) {
                if pair[0][..2] == pair[1][..2] {
                    repeat(pair[1][2]);
                }
            }
        };
        search(self.held);
        for shard in self.shards {
            search(read_back(shard).map_err(Error::io("read in", &self.resources.temp_dir))?);
        }
        Ok(())
    }
}

/// Keeps every digest that stands twice, and few others.
fn keep_likely_twins(digests: &mut Vec<KeyDigest>) {
    // Each word has 32 pairs of bits: whether one digest has fallen there, and whether two have.
    let mut seen = vec![0_u64; digests.len().div_ceil(2).next_power_of_two()];
    let last = seen.len() - 1;
    let place = |digest: &KeyDigest| {
        (
            (digest[0] >> 5) as usize & last,
            1 << (2 * (digest[0] % 32)),
        )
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

fn read_back(shard: BufWriter<File>) -> io::Result<Vec<KeyDigest>> {
    let mut file = shard.into_inner()?;
    let count = file.stream_position()? as usize / size_of::<KeyDigest>();
    file.rewind()?;
    let mut digests = Vec::with_capacity(count);
    let mut block = vec![[[0; 8]; 3]; BUFFER_BYTES / size_of::<KeyDigest>()];
    while digests.len() < count {
        block.truncate(count - digests.len());
        file.read_exact(block.as_flattened_mut().as_flattened_mut())?;
        digests.extend(block.iter().map(|words| words.map(u64::from_ne_bytes)));
    }
    Ok(digests)
}

/// A set of documents, by their positions.
#[derive(Default)]
pub struct PositionSet(Vec<u64>);

impl PositionSet {
    pub fn insert(&mut self, position: u64) {
        let word = (position / 64) as usize;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (position % 64);
    }

    #[inline]
    pub fn contains(&self, position: u64) -> bool {
        self.0
            .get((position / 64) as usize)
            .is_some_and(|word| word & (1 << (position % 64)) != 0)
    }
}
