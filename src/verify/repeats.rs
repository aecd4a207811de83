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
        let shard = |_| tempfile::tempfile_in(&resources.temp_dir).map(BufWriter::new);
        let shards = (0..if count > 1 { count.min(MAX_SHARDS) } else { 0 })
            .map(shard)
            .collect::<io::Result<_>>();
        Ok(Self {
            resources,
            held: Vec::new(),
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
            self.shards[(digest[1] % count) as usize]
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
            digests.par_sort_unstable();
            for pair in digests
                .windows(2)
                .filter(|pair| pair[0][..2] == pair[1][..2])
            {
                repeat(pair[1][2]);
            }
        };
        search(self.held);
        for shard in self.shards {
            search(read_back(shard).map_err(Error::io("read in", &self.resources.temp_dir))?);
        }
        Ok(())
    }
}

fn read_back(shard: BufWriter<File>) -> io::Result<Vec<KeyDigest>> {
    let mut file = shard.into_inner()?;
    let count = file.stream_position()? as usize / size_of::<KeyDigest>();
    file.rewind()?;
    let mut file = io::BufReader::new(file);
    let mut digests = Vec::with_capacity(count);
    let mut words = [[0; 8]; 3];
    for _ in 0..count {
        file.read_exact(words.as_flattened_mut())?;
        digests.push(words.map(u64::from_ne_bytes));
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
