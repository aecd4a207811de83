//! Fingerprints that ascend, as most collections' keys do. Each is kept as its step from the last,
//! in a few bytes.

use std::ops::Range;

use super::fingerprint_store::FingerprintStore;
use crate::document::head_of;
use crate::error::Result;

#[derive(Default)]
pub struct AscendingKeys {
    /// For each step, its length and its bytes from the lowest on.
    steps: Vec<u8>,
    /// Where the steps are instead, in the store's file.
    spilled: Option<Range<u64>>,
    pub last: u128,
}

impl AscendingKeys {
    /// Adds a fingerprint, unless it is no higher than the last.
    #[inline(always)]
    pub fn push(&mut self, fingerprint: u128) -> bool {
        self.extend([fingerprint].into_iter()) == 1
    }

    /// Adds fingerprints for as long as they ascend, and gives the number of those.
    #[inline(always)]
    pub fn extend(&mut self, fingerprints: impl ExactSizeIterator<Item = u128>) -> usize {
        const LONGEST: usize = 17;
        let start = self.steps.len();
        self.steps.resize(start + LONGEST * fingerprints.len(), 0);
        let mut room = &mut self.steps[start..];
        let (mut last, mut count) = (self.last, 0);
        for fingerprint in fingerprints {
            let Some(step @ 1..) = fingerprint.checked_sub(last) else {
                break;
            };
            let len = 16 - step.leading_zeros() as usize / 8;
            room[1..LONGEST].copy_from_slice(&step.to_le_bytes());
            room[0] = len as u8;
            room = &mut room[1 + len..];
            (last, count) = (fingerprint, count + 1);
        }
        let unused = room.len();
        self.steps.truncate(self.steps.len() - unused);
        self.last = last;
        count
    }

    /// Counts it against the store's budget, and moves it to disk if that is spent.
    pub fn keep(self, store: &mut FingerprintStore) -> Result<Self> {
        Ok(match store.shelve(&self.steps)? {
            Some(offset) => Self {
                spilled: Some(offset..offset + self.steps.len() as u64),
                steps: Vec::new(),
                ..self
            },
            None => self,
        })
    }

    /// Its fingerprints, before it is kept.
    pub fn held(&self) -> impl Iterator<Item = u128> {
        decode(&self.steps)
    }

    /// Visits its fingerprints, once it is kept.
    pub fn read(&self, store: &FingerprintStore, visit: impl FnMut(u128)) -> Result<()> {
        self.read_up_to(u128::MAX, store, visit)
    }

    pub fn read_up_to(
        &self,
        highest: u128,
        store: &FingerprintStore,
        visit: impl FnMut(u128),
    ) -> Result<()> {
        let loaded = self
            .spilled
            .clone()
            .map(|range| store.load(range))
            .transpose()?;
        let all = decode(loaded.as_ref().unwrap_or(&self.steps));
        all.take_while(|fingerprint| *fingerprint <= highest)
            .for_each(visit);
        Ok(())
    }
}

fn decode(mut steps: &[u8]) -> impl Iterator<Item = u128> {
    let mut fingerprint = 0;
    std::iter::from_fn(move || {
        let (len, rest) = steps.split_first()?;
        fingerprint += head_of(rest, usize::from(*len));
        steps = &rest[usize::from(*len)..];
        Some(fingerprint)
    })
}
