//! Compares a collection's ledger with its earlier one.
//!
//! Two backups have most documents in the same order, so one walk along both ledgers cancels nearly
//! all. What it leaves goes through joins that need no order. The result does not depend on how
//! much the walk found.

use foldhash::HashMap;

use super::join::{MEMORY_SHARE, of_version, shared, shared_keys};
use super::ledger::{Ledger, LedgerEntry, LedgerFile, LedgerReader, LedgerWriter};
use crate::error::Result;
use crate::source::Resources;

/// About what an entry takes while it waits for its match, besides its key.
const WAITING_BYTES: usize = 160;

/// How a collection's documents differ from the earlier ones.
#[derive(Default)]
pub struct Delta {
    /// The new and the changed documents.
    pub written: Ledger,
    /// The earlier versions of the changed ones.
    pub replaced: Ledger,
    pub deleted: Ledger,
    /// The earlier documents that the backup says nothing of.
    pub absent: Ledger,
}

impl Delta {
    /// `later` and the result are ledgers of `file`. `is_absent` tells by a document's key that the
    /// backup lacks its database.
    pub fn between(
        earlier: LedgerReader,
        later: &Ledger,
        file: &LedgerFile,
        is_absent: impl Fn(&[u8]) -> bool,
        resources: &Resources,
    ) -> Result<Self> {
        let room = resources.memory / MEMORY_SHARE / 2;
        let [old, new, absent] = cancel_in_order(earlier, later, file, is_absent, room)?;
        let [same_old, same_new] = shared(file, [&old, &new], of_version, resources)?;
        let old = select(file, &old, |place| !same_old.contains(place))?;
        let written = select(file, &new, |place| !same_new.contains(place))?;
        let [still_there, _] = shared_keys(file, [&old, &written], resources)?;
        let replaced = select(file, &old, |place| still_there.contains(place))?;
        let deleted = select(file, &old, |place| !still_there.contains(place))?;
        Ok(Self {
            written,
            replaced,
            deleted,
            absent,
        })
    }
}

/// The entries whose places, from 0, are wanted.
fn select(file: &LedgerFile, ledger: &Ledger, is_wanted: impl Fn(u64) -> bool) -> Result<Ledger> {
    let (mut reader, mut writer) = (file.reader(ledger), file.writer());
    let mut place = 0;
    while let Some(entry) = reader.advance()? {
        if is_wanted(place) {
            writer.push(entry)?;
        }
        place += 1;
    }
    writer.finish()
}

/// Gives what is left of the earlier entries and of the later, and the absent ones.
fn cancel_in_order(
    earlier: LedgerReader,
    later: &Ledger,
    file: &LedgerFile,
    is_absent: impl Fn(&[u8]) -> bool,
    room: usize,
) -> Result<[Ledger; 3]> {
    let mut old = EarlierEntries {
        reader: earlier,
        place: 0,
        is_absent,
        absent: file.writer(),
    };
    let mut new = file.reader(later);
    let mut waiting_old = Waiting::new(file, room);
    let mut waiting_new = Waiting::new(file, room);
    old.advance()?;
    new.advance()?;
    loop {
        let (takes_old, takes_new) = match (old.entry(), new.entry()) {
            (None, None) => break,
            (Some(old), Some(new)) if old.digest == new.digest && old.key == new.key => {
                (true, true)
            }
            // One side has run ahead, and waits until the other has caught up.
            (Some(old), _) if waiting_new.cancel(old) => (true, false),
            (_, Some(new)) if waiting_old.cancel(new) => (false, true),
            (old, new) => {
                waiting_old.add(old)?;
                waiting_new.add(new)?;
                (true, true)
            }
        };
        if takes_old {
            old.advance()?;
        }
        if takes_new {
            new.advance()?;
        }
    }
    Ok([
        waiting_old.finish()?,
        waiting_new.finish()?,
        old.absent.finish()?,
    ])
}

/// The earlier entries that are not absent. They come from several backups, so they are numbered
/// anew.
struct EarlierEntries<'f, F> {
    reader: LedgerReader<'f>,
    place: u64,
    is_absent: F,
    absent: LedgerWriter<'f>,
}

impl<F: Fn(&[u8]) -> bool> EarlierEntries<'_, F> {
    #[inline]
    fn advance(&mut self) -> Result<()> {
        while let Some(entry) = self.reader.advance()? {
            self.place += 1;
            if !(self.is_absent)(entry.key) {
                break;
            }
            self.absent.push(LedgerEntry {
                ordinal: self.place - 1,
                ..entry
            })?;
        }
        Ok(())
    }

    #[inline]
    fn entry(&self) -> Option<LedgerEntry<'_>> {
        self.reader.entry().map(|entry| LedgerEntry {
            ordinal: self.place - 1,
            ..entry
        })
    }
}

/// The entries of one side that have found no match yet. When they fill their room, the walk gives
/// up on them.
struct Waiting<'f> {
    /// Each one's ordinal, key and digest.
    entries: HashMap<u128, (u64, Box<[u8]>, u64)>,
    bytes: usize,
    room: usize,
    left: LedgerWriter<'f>,
}

impl<'f> Waiting<'f> {
    fn new(file: &'f LedgerFile, room: usize) -> Self {
        Self {
            entries: HashMap::default(),
            bytes: 0,
            room,
            left: file.writer(),
        }
    }

    /// Takes out the entry's match, and says whether there was one.
    fn cancel(&mut self, entry: LedgerEntry) -> bool {
        let Some((_, key, _)) = self.entries.remove(&of_version(entry)) else {
            return false;
        };
        self.bytes -= WAITING_BYTES + key.len();
        true
    }

    fn add(&mut self, entry: Option<LedgerEntry>) -> Result<()> {
        let Some(entry) = entry else {
            return Ok(());
        };
        let owned = (entry.ordinal, entry.key.into(), entry.digest);
        self.entries.insert(of_version(entry), owned);
        self.bytes += WAITING_BYTES + entry.key.len();
        if self.bytes > self.room {
            self.give_up()?;
        }
        Ok(())
    }

    fn give_up(&mut self) -> Result<()> {
        let mut entries: Vec<_> = self.entries.drain().map(|(_, entry)| entry).collect();
        entries.sort_unstable_by_key(|(ordinal, ..)| *ordinal);
        self.bytes = 0;
        for (ordinal, key, digest) in entries {
            self.left.push(LedgerEntry {
                ordinal,
                key: &key,
                digest,
            })?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Ledger> {
        self.give_up()?;
        self.left.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Documents as keys and digests.
    type Documents = Vec<(u32, u64)>;

    fn written(file: &LedgerFile, documents: &Documents) -> Ledger {
        let mut writer = file.writer();
        for (index, (key, digest)) in documents.iter().enumerate() {
            let entry = LedgerEntry {
                ordinal: 3 * index as u64,
                key: &key.to_be_bytes(),
                digest: *digest,
            };
            writer.push(entry).unwrap();
        }
        writer.finish().unwrap()
    }

    fn read(file: &LedgerFile, ledger: &Ledger) -> Documents {
        let mut reader = file.reader(ledger);
        let mut documents = Vec::new();
        while let Some(entry) = reader.advance().unwrap() {
            let key = u32::from_be_bytes(entry.key.try_into().unwrap());
            documents.push((key, entry.digest));
        }
        documents
    }

    #[test]
    fn the_delta_is_the_same_in_any_order_and_memory() {
        let mut random = fastrand::Rng::with_seed(19);
        let folder = tempfile::tempdir().unwrap();
        for (memory, is_shuffled) in [(1 << 28, false), (10_000, false), (10_000, true)] {
            let earlier: Documents = (0..5000).map(|key| (key, random.u64(..))).collect();
            let is_absent = |key: u32| (700..900).contains(&key);
            let is_deleted = |key: u32| key.is_multiple_of(17) || (2000..2500).contains(&key);
            let is_changed = |key: u32| key.is_multiple_of(13);
            let mut later = Documents::new();
            for &(key, digest) in &earlier {
                if key % 29 == 0 {
                    later.push((key + 10_000, 1));
                }
                if !is_absent(key) && !is_deleted(key) {
                    later.push((key, digest.wrapping_add(is_changed(key).into())));
                }
            }
            if is_shuffled {
                random.shuffle(&mut later);
            }

            let resources = Resources {
                memory,
                temp_dir: folder.path().into(),
                cancel: Default::default(),
                progress: Default::default(),
            };
            let file = LedgerFile::temporary(folder.path()).unwrap();
            let [old, new] = [&earlier, &later].map(|documents| written(&file, documents));
            let absent = |key: &[u8]| is_absent(u32::from_be_bytes(key.try_into().unwrap()));
            let delta = Delta::between(file.reader(&old), &new, &file, absent, &resources).unwrap();

            let some = |all: &Documents, test: &dyn Fn(u32) -> bool| -> Documents {
                all.iter().copied().filter(|(key, _)| test(*key)).collect()
            };
            let is_written = |key| key >= 10_000 || is_changed(key);
            let is_replaced = |key| is_changed(key) && !is_absent(key) && !is_deleted(key);
            let is_gone = |key| is_deleted(key) && !is_absent(key);
            assert_eq!(read(&file, &delta.written), some(&later, &is_written));
            assert_eq!(read(&file, &delta.replaced), some(&earlier, &is_replaced));
            assert_eq!(read(&file, &delta.deleted), some(&earlier, &is_gone));
            assert_eq!(read(&file, &delta.absent), some(&earlier, &is_absent));
        }
    }
}
