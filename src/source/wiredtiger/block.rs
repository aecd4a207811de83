//! The blocks of a `.wt` file, and the pages that they hold.
//!
//! A block is only ever reached through its address, whose checksum it must have: freed blocks keep
//! old pages that look sound.

use std::io::Read;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use super::codec::{decompress, has_checksum};
use super::flaw::{Flaw, FolderFile, PageFailure};
use super::packed::Unpacker;
use crate::error::{Error, Result};
use crate::locks::lock;
use crate::source::storage::file_range::RangeReader;

/// The bytes of a block before its cells.
pub const HEADER_BYTES: usize = 40;
/// Compression leaves this many bytes alone, and a short checksum covers only them.
const PLAIN_BYTES: usize = 64;
/// A server splits a page long before, even around documents of 16 MiB.
pub const MAX_PAGE_BYTES: usize = 128 << 20;

const COMPRESSED: u8 = 0x01;
const ENCRYPTED: u8 = 0x08;
const TRUNCATION_DETAILS: u8 = 0x20;

/// Where a block is, in the file's units of allocation.
#[derive(Debug, Clone, Copy)]
pub struct Address {
    /// Counted from the file's start.
    pub first_unit: u64,
    units: u64,
    checksum: u64,
}

impl Address {
    pub fn unpack(fields: &mut Unpacker) -> Result<Option<Self>, Flaw> {
        let address = Self {
            first_unit: fields.number()?.saturating_add(1),
            units: fields.number()?,
            checksum: fields.number()?,
        };
        Ok((address.units > 0).then_some(address))
    }

    /// The address that is all of a cell's data.
    pub fn of_cell(data: &[u8]) -> Result<Self, Flaw> {
        let mut fields = Unpacker::new(data);
        match Self::unpack(&mut fields)? {
            Some(address) if fields.rest.is_empty() => Ok(address),
            Some(_) => Err(Flaw("it points into tiered storage")),
            None => Err(Flaw("it has an empty address")),
        }
    }
}

/// An open `.wt` file.
pub struct BlockFile {
    pub file: FolderFile,
    unit: u64,
    reader: Mutex<RangeReader>,
}

impl BlockFile {
    pub fn open(file: &FolderFile, unit: u64) -> Result<Self> {
        Ok(Self {
            reader: Mutex::new(file.bytes.reader()?),
            file: file.clone(),
            unit,
        })
    }

    pub fn units(&self) -> u64 {
        self.file.bytes.len / self.unit
    }

    pub fn offset(&self, address: Address) -> u64 {
        address.first_unit.saturating_mul(self.unit)
    }

    /// Reads a block, and checks nothing of its content yet.
    pub fn read(&self, address: Address) -> Result<Block, PageFailure> {
        if !self.file.exists {
            return Err(Flaw("the file is missing").into());
        }
        if address.first_unit.saturating_add(address.units) > self.units() {
            return Err(Flaw("the file ends before it").into());
        }
        let len = address.units * self.unit;
        if len > MAX_PAGE_BYTES as u64 {
            return Err(Flaw("it is over 128 MiB").into());
        }
        let mut bytes = vec![0; len as usize];
        let mut reader = lock(&self.reader);
        let offset = self.offset(address);
        reader.position.store(offset, Ordering::Relaxed);
        reader
            .read_exact(&mut bytes)
            .map_err(Error::io("read", &self.file.bytes.path))?;
        Ok(Block { address, bytes })
    }

    /// The key or value that a cell keeps in a block of its own.
    pub fn read_overflow(&self, cell_data: &[u8]) -> Result<Vec<u8>, PageFailure> {
        let block = self.read(Address::of_cell(cell_data)?)?;
        let page = block.unpack(PageKind::Overflow, Vec::new())?;
        let mut fields = Unpacker::new(&page.bytes[HEADER_BYTES..]);
        Ok(fields.take(page.count.into())?.to_vec())
    }
}

/// A block as it lies on disk. It is longer than the plain bytes, since a unit is.
pub struct Block {
    pub address: Address,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum PageKind {
    Overflow = 5,
    Inner = 6,
    Leaf = 7,
}

/// A block's content, checked and decompressed.
pub struct Page {
    /// With the header.
    pub bytes: Vec<u8>,
    /// Of cells, or of an overflow page's bytes.
    pub count: u32,
    /// Grows with each page written, also over restarts.
    pub generation: u64,
    pub has_truncation_details: bool,
}

impl Block {
    /// The length of its page, as the unchecked header has it.
    pub fn page_length(&self) -> usize {
        u32::from_le_bytes(self.field(16)) as usize
    }

    /// `buffer` only lends its memory.
    pub fn unpack(&self, kind: PageKind, mut buffer: Vec<u8>) -> Result<Page, Flaw> {
        let [own_kind, flags, _, version] = self.field(24);
        let len = self.page_length();
        self.check()?;
        if flags & ENCRYPTED != 0 {
            return Err(Flaw("it is encrypted"));
        }
        if version > 1 {
            return Err(Flaw("it is of a newer format"));
        }
        if own_kind != kind as u8 || !(HEADER_BYTES..=MAX_PAGE_BYTES).contains(&len) {
            return Err(Flaw(
                "it is not of the kind or size that its parent expects",
            ));
        }
        if flags & COMPRESSED == 0 {
            buffer.clear();
            buffer.extend_from_slice(Unpacker::new(&self.bytes).take(len as u64)?);
        } else {
            let (plain, stored) = self.bytes.split_at(PLAIN_BYTES);
            buffer.resize(buffer.len().max(PLAIN_BYTES), 0);
            buffer[..PLAIN_BYTES].copy_from_slice(plain);
            decompress(stored, &mut buffer, PLAIN_BYTES..len.max(PLAIN_BYTES))?;
        }
        Ok(Page {
            bytes: buffer,
            count: u32::from_le_bytes(self.field(20)),
            generation: u64::from_le_bytes(self.field(8)),
            has_truncation_details: flags & TRUNCATION_DETAILS != 0,
        })
    }

    fn check(&self) -> Result<(), Flaw> {
        const CHECKSUM: usize = 32;
        let covers_all = self.bytes[36] & 1 != 0;
        let covered = if covers_all {
            &self.bytes[..]
        } else {
            &self.bytes[..PLAIN_BYTES]
        };
        if !has_checksum(covered, CHECKSUM) {
            return Err(Flaw("its checksum is wrong"));
        }
        let own = u32::from_le_bytes(self.field(CHECKSUM));
        if u64::from(own) != self.address.checksum && !cfg!(fuzzing) {
            return Err(Flaw("it is not the page that the checkpoint names"));
        }
        Ok(())
    }

    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        *self.bytes[at..]
            .first_chunk()
            .expect("a block has a header")
    }
}
