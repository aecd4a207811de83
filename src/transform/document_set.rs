//! A set of a collection's documents, as one bit for each ordinal.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DocumentSet {
    /// The words that are left out before the first of `words`.
    skipped: usize,
    words: Vec<u64>,
}

impl DocumentSet {
    /// Bit `n` of word `w` stands for the ordinal `64 * w + n`.
    pub fn from_words(words: Vec<u64>) -> Self {
        Self { skipped: 0, words }
    }

    pub fn insert(&mut self, ordinal: u64) {
        let index = (ordinal / 64) as usize - self.skipped;
        if self.words.len() <= index {
            self.words.resize(index + 1, 0);
        }
        self.words[index] |= 1 << (ordinal % 64);
    }

    #[inline]
    pub fn contains(&self, ordinal: u64) -> bool {
        let index = ((ordinal / 64) as usize).wrapping_sub(self.skipped);
        let word = self.words.get(index).copied().unwrap_or(0);
        word & (1 << (ordinal % 64)) != 0
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|word| *word == 0)
    }

    /// The ordinals, ascending.
    pub fn iter(&self) -> impl Iterator<Item = u64> {
        let first = 64 * self.skipped as u64;
        (first..first + 64 * self.words.len() as u64).filter(|ordinal| self.contains(*ordinal))
    }

    /// The ordinal of a document that is number `index`, from 0, of those outside the set.
    pub fn nth_outside(&self, index: u64) -> u64 {
        let mut ordinal = index;
        for member in self.iter() {
            if member > ordinal {
                break;
            }
            ordinal += 1;
        }
        ordinal
    }

    /// As much of a whole collection's set as answers for these ordinals.
    pub fn within(&self, ordinals: Range<u64>) -> Self {
        let skipped = (ordinals.start / 64) as usize;
        let end = (ordinals.end.div_ceil(64) as usize).min(self.words.len());
        Self {
            skipped,
            words: self.words.get(skipped..end).unwrap_or_default().into(),
        }
    }
}
