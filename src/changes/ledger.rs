//! Lists of documents, each by its ordinal, key and digest, in blocks of a file.
//!
//! This is a stored format, which docs/changes.md describes. An entry is three LEB128 numbers (the
//! ordinals skipped, the bytes that its key shares with the one before, and the bytes that follow),
//! those bytes, and the digest's eight. Each block stands alone, and is checked as it is read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::document::{close_document, open_document};
use crate::error::{Error, Result};
use crate::locks::lock;
use crate::transform::DocumentSet;

/// A [`LedgerWriter`] ends a block at this size.
const BLOCK_BYTES: usize = 1 << 20;

/// One document.
#[derive(Clone, Copy)]
pub struct LedgerEntry<'a> {
    pub ordinal: u64,
    /// The fields of its key, as the elements of a BSON document.
    pub key: &'a [u8],
    pub digest: u64,
}

/// Entries, by their places in a [`LedgerFile`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Ledger(Vec<LedgerBlock>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct LedgerBlock {
    offset: u64,
    bytes: usize,
    xxh64: u64,
    /// What the ordinals count from.
    first: u64,
    documents: u64,
    /// Of the digests, wrapping around.
    sum: u64,
}

/// A block that is not in a file yet.
#[derive(Default)]
pub struct EncodedBlock {
    bytes: Vec<u8>,
    last_key: Vec<u8>,
    next_ordinal: u64,
    documents: u64,
    sum: u64,
}

/// The file that holds the blocks of any number of ledgers.
pub struct LedgerFile {
    file: Mutex<File>,
    /// For messages. Of a temporary file it is the folder.
    path: PathBuf,
}

/// Adds entries to a new ledger. Their ordinals must ascend.
pub struct LedgerWriter<'f> {
    file: &'f LedgerFile,
    ledger: Ledger,
    block: EncodedBlock,
}

/// Goes through the entries of a ledger, with one block in memory.
pub struct LedgerReader<'f> {
    file: &'f LedgerFile,
    blocks: std::slice::Iter<'f, LedgerBlock>,
    bytes: Vec<u8>,
    read: usize,
    key: Vec<u8>,
    next_ordinal: u64,
    /// `None` before the first entry and after the last.
    digest: Option<u64>,
}

impl LedgerEntry<'_> {
    /// Appends a document that has only the key.
    pub fn write_key_document(self, out: &mut Vec<u8>) {
        let start = open_document(out);
        out.extend_from_slice(self.key);
        close_document(out, start);
    }
}

impl EncodedBlock {
    #[inline]
    pub fn push(&mut self, entry: LedgerEntry) {
        let pairs = self.last_key.iter().zip(entry.key);
        let shared = pairs.take_while(|(last, own)| last == own).count();
        let rest = &entry.key[shared..];
        write_number(&mut self.bytes, entry.ordinal - self.next_ordinal);
        write_number(&mut self.bytes, shared as u64);
        write_number(&mut self.bytes, rest.len() as u64);
        self.bytes.extend_from_slice(rest);
        self.bytes.extend_from_slice(&entry.digest.to_le_bytes());
        self.last_key.truncate(shared);
        self.last_key.extend_from_slice(rest);
        self.next_ordinal = entry.ordinal + 1;
        self.documents += 1;
        self.sum = self.sum.wrapping_add(entry.digest);
    }
}

#[inline(always)]
fn write_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline(always)]
fn read_number(rest: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

impl Ledger {
    pub fn documents(&self) -> u64 {
        self.0.iter().map(|block| block.documents).sum()
    }

    /// The sum of all digests, which stands for the documents in whatever order.
    pub fn sum(&self) -> u64 {
        let sums = self.0.iter().map(|block| block.sum);
        sums.fold(0, u64::wrapping_add)
    }

    /// Both must be of the same file.
    pub fn followed_by(&self, later: &Self) -> Self {
        Self([&self.0[..], &later.0].concat())
    }
}

impl LedgerFile {
    pub fn temporary(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(Error::io("write in", folder))?;
        Ok(Self::new(file, folder))
    }

    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create_new(path).map_err(Error::io("write", path))?;
        Ok(Self::new(file, path))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::io("read", path))?;
        Ok(Self::new(file, path))
    }

    fn new(file: File, path: &Path) -> Self {
        Self {
            file: Mutex::new(file),
            path: path.into(),
        }
    }

    /// Adds a block to a ledger of this file. Its ordinals count from `first`.
    pub fn append(&self, ledger: &mut Ledger, block: &EncodedBlock, first: u64) -> Result<()> {
        if block.documents > 0 {
            ledger.0.push(LedgerBlock {
                offset: self.write(&block.bytes)?,
                bytes: block.bytes.len(),
                xxh64: xxh3_64(&block.bytes),
                first,
                documents: block.documents,
                sum: block.sum,
            });
        }
        Ok(())
    }

    /// Copies a ledger of another file into this one.
    pub fn copy(&self, ledger: &Ledger, from: &Self) -> Result<Ledger> {
        let mut copy = ledger.clone();
        let mut bytes = Vec::new();
        for block in &mut copy.0 {
            from.read(block, &mut bytes)?;
            block.offset = self.write(&bytes)?;
        }
        Ok(copy)
    }

    /// Copies only the keys, so that no document will match its entry.
    pub fn copy_without_digests(&self, ledger: &Ledger, from: &Self) -> Result<Ledger> {
        let (mut reader, mut writer) = (from.reader(ledger), self.writer());
        while let Some(entry) = reader.advance()? {
            writer.push(LedgerEntry { digest: 0, ..entry })?;
        }
        writer.finish()
    }

    /// Fails unless the file has all blocks of the ledger as they were written.
    pub fn check(&self, ledger: &Ledger) -> Result<()> {
        let mut bytes = Vec::new();
        let mut blocks = ledger.0.iter();
        blocks.try_for_each(|block| self.read(block, &mut bytes))
    }

    pub fn ordinals(&self, ledger: &Ledger) -> Result<DocumentSet> {
        let mut ordinals = DocumentSet::default();
        let mut reader = self.reader(ledger);
        while let Some(entry) = reader.advance()? {
            ordinals.insert(entry.ordinal);
        }
        Ok(ordinals)
    }

    /// Gives the offset at which the bytes stand.
    fn write(&self, bytes: &[u8]) -> Result<u64> {
        let mut file = lock(&self.file);
        let written = file
            .seek(SeekFrom::End(0))
            .and_then(|offset| file.write_all(bytes).map(|()| offset));
        written.map_err(Error::io("write in", &self.path))
    }

    fn read(&self, block: &LedgerBlock, bytes: &mut Vec<u8>) -> Result<()> {
        let mut file = lock(&self.file);
        bytes.clear();
        let mut read = || -> io::Result<usize> {
            file.seek(SeekFrom::Start(block.offset))?;
            (&*file).take(block.bytes as u64).read_to_end(bytes)
        };
        read().map_err(Error::io("read", &self.path))?;
        if xxh3_64(bytes) != block.xxh64 {
            return Err(self.damaged());
        }
        Ok(())
    }

    fn damaged(&self) -> Error {
        super::state::damaged(&self.path, "it has changed since unbson wrote it")
    }

    pub fn writer(&self) -> LedgerWriter<'_> {
        LedgerWriter {
            file: self,
            ledger: Ledger::default(),
            block: EncodedBlock::default(),
        }
    }

    pub fn reader<'f>(&'f self, ledger: &'f Ledger) -> LedgerReader<'f> {
        LedgerReader {
            file: self,
            blocks: ledger.0.iter(),
            bytes: Vec::new(),
            read: 0,
            key: Vec::new(),
            next_ordinal: 0,
            digest: None,
        }
    }
}

impl LedgerWriter<'_> {
    pub fn push(&mut self, entry: LedgerEntry) -> Result<()> {
        self.block.push(entry);
        if self.block.bytes.len() >= BLOCK_BYTES {
            let block = std::mem::take(&mut self.block);
            self.file.append(&mut self.ledger, &block, 0)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Ledger> {
        self.file.append(&mut self.ledger, &self.block, 0)?;
        Ok(self.ledger)
    }
}

impl LedgerReader<'_> {
    /// Moves to the next entry, and gives it.
    #[inline]
    pub fn advance(&mut self) -> Result<Option<LedgerEntry<'_>>> {
        self.digest = None;
        if self.read == self.bytes.len() {
            let Some(block) = self.blocks.next() else {
                return Ok(None);
            };
            self.file.read(block, &mut self.bytes)?;
            self.read = 0;
            self.next_ordinal = block.first;
        }
        self.digest = Some(self.decode().ok_or_else(|| self.file.damaged())?);
        Ok(self.entry())
    }

    /// The entry that [`Self::advance`] gave last.
    #[inline]
    pub fn entry(&self) -> Option<LedgerEntry<'_>> {
        self.digest.map(|digest| LedgerEntry {
            ordinal: self.next_ordinal - 1,
            key: &self.key,
            digest,
        })
    }

    /// Gives the digest.
    #[inline]
    fn decode(&mut self) -> Option<u64> {
        let mut rest = &self.bytes[self.read..];
        let skipped = read_number(&mut rest)?;
        let shared = read_number(&mut rest)?;
        let length = read_number(&mut rest)?;
        self.key.truncate(shared as usize);
        self.key
            .extend_from_slice(rest.split_off(..length as usize)?);
        let (digest, rest) = rest.split_first_chunk()?;
        self.read = self.bytes.len() - rest.len();
        self.next_ordinal = self.next_ordinal.checked_add(skipped)?.checked_add(1)?;
        Some(u64::from_le_bytes(*digest))
    }
}
