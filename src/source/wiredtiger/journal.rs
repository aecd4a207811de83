//! The journal's files, which are runs of records, and the writes that their commits hold.
//!
//! A crash can tear the last record, which no client was told of. Any other break loses writes, and
//! is damage.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::changes::{ChangeKind, KeyRange, TreeId};
use super::codec::{decompress, has_checksum};
use super::flaw::{Flaw, FolderFile, PageFailure};
use super::packed::Unpacker;
use crate::error::{Error, Result};
use crate::source::damage::salvage::Losses;
use crate::source::resources::Resources;
use crate::source::storage::lookahead::Lookahead;

/// Records are padded to a multiple of this.
const ALIGNMENT: usize = 128;
const HEADER_BYTES: usize = 16;
/// A record is one transaction, which must have fitted in the server's cache.
const MAX_RECORD_BYTES: usize = 1 << 30;
const MARK: u64 = 0x10_1064;
const NEWEST_VERSION: u64 = 5;

const COMPRESSED: u8 = 0x01;
const ENCRYPTED: u8 = 0x02;

/// A place in the journal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct JournalPosition {
    pub file: u64,
    pub offset: u64,
}

/// One write of a commit.
pub enum JournalWrite<'a> {
    Row {
        key: &'a [u8],
        kind: ChangeKind,
        value: &'a [u8],
    },
    Truncate(KeyRange),
}

/// Takes each write, with the place of its commit.
pub trait Visit: FnMut(JournalPosition, TreeId, JournalWrite) -> Result<(), PageFailure> {}
impl<F: FnMut(JournalPosition, TreeId, JournalWrite) -> Result<(), PageFailure>> Visit for F {}

/// Visits the writes from `start` on, and gives the place where they end.
///
/// With `losses`, they end at the first damage, so that they still lead to a state that the server
/// once had.
pub fn read(
    files: &BTreeMap<u64, FolderFile>,
    start: JournalPosition,
    losses: Option<&Losses>,
    resources: &Resources,
    mut visit: impl Visit,
) -> Result<JournalPosition> {
    let mut reached = JournalPosition::default();
    for (number, file) in files.range(start.file..) {
        let mut records = JournalFile {
            reader: Lookahead::new(file.bytes.reader()?),
            number: *number,
            // The checkpoint can lie at the very end of its file.
            previous_end: (reached.file > 0).then_some(reached.max(start)),
            body: Vec::new(),
        };
        let from = if *number == start.file {
            start.offset
        } else {
            0
        };
        let outcome = records.read(from, resources, &mut visit);
        if let Some(failure) = records.reader.take_failure() {
            return Err(Error::io("read", &file.bytes.path)(failure));
        }
        let offset = records.reader.offset();
        match outcome {
            Ok(end) => {
                reached = JournalPosition {
                    file: *number,
                    offset: end,
                }
            }
            Err(PageFailure::Fatal(error)) => return Err(error),
            Err(PageFailure::Flaw(Flaw(cause))) => {
                let what = format!("the journal cannot be read from offset {offset} on: {cause}");
                file.tolerate(offset, &[], &what, losses)?;
                // What is lost has been told, so the caller need not miss it again.
                return Ok(JournalPosition {
                    file: u64::MAX,
                    offset,
                });
            }
        }
    }
    Ok(reached)
}

/// The records of one file.
struct JournalFile {
    reader: Lookahead,
    number: u64,
    /// Where the records of the file before ended.
    previous_end: Option<JournalPosition>,
    body: Vec<u8>,
}

impl JournalFile {
    /// Gives the offset at which the records end, or 0 if none is at `from`.
    fn read(
        &mut self,
        from: u64,
        resources: &Resources,
        visit: &mut impl Visit,
    ) -> Result<u64, PageFailure> {
        if self
            .previous_end
            .is_some_and(|end| end.file + 1 != self.number)
        {
            return Err(Flaw("the file before it is missing").into());
        }
        let mut end = 0;
        while let Some(len) = self.sound_length() {
            resources.check_cancel()?;
            let offset = self.reader.offset();
            if offset == 0 {
                check_header(&self.reader.ahead()[HEADER_BYTES..])?;
            } else {
                self.unpack(len)?;
                let file = self.number;
                self.visit_body(JournalPosition { file, offset }, visit)?;
            }
            self.reader.advance(len);
            if offset >= from {
                end = self.reader.offset();
            }
            self.reader.advance_to(from);
        }
        self.check_end()?;
        Ok(end)
    }

    /// The length of the record ahead, if its checksum is right.
    fn sound_length(&mut self) -> Option<usize> {
        let len = stated_length(self.reader.fill(HEADER_BYTES))?;
        has_checksum(self.reader.fill(len).get(..len)?, 4).then_some(len)
    }

    /// A crash leaves a record's end unwritten, as zeros. One that is broken otherwise, with a
    /// record after it, was changed later.
    fn check_end(&mut self) -> Result<(), Flaw> {
        /// How far the next record is looked for, if the broken one's length is wrong too.
        const SEARCH_BYTES: usize = 32 << 20;
        let is_blank = |bytes: &[u8]| bytes.iter().take(ALIGNMENT).all(|byte| *byte == 0);
        if is_blank(self.reader.fill(ALIGNMENT)) {
            return Ok(());
        }
        let len = stated_length(self.reader.ahead()).unwrap_or(0);
        let ahead = self.reader.fill(len + SEARCH_BYTES);
        if len > ahead.len() {
            return Err(Flaw("the file ends within a record"));
        }
        // Each candidate costs a checksum, so their number is bounded.
        let mut later = (ALIGNMENT..ahead.len())
            .step_by(ALIGNMENT)
            .take_while(|at| !is_blank(&ahead[*at..]))
            .filter_map(|at| ahead[at..].get(..stated_length(&ahead[at..])?))
            .take(16);
        if later.any(|record| has_checksum(record, 4)) {
            return Err(Flaw("a record's checksum is wrong"));
        }
        Ok(())
    }

    fn unpack(&mut self, len: usize) -> Result<(), Flaw> {
        let (header, stored) = self.reader.ahead()[..len].split_at(HEADER_BYTES);
        if header[8] & ENCRYPTED != 0 {
            return Err(Flaw("it is encrypted"));
        }
        if header[8] & COMPRESSED == 0 {
            stored.clone_into(&mut self.body);
            return Ok(());
        }
        let full = Unpacker::new(&header[12..]).fixed(4)? as usize;
        if !(HEADER_BYTES..=MAX_RECORD_BYTES).contains(&full) {
            return Err(Flaw("a record is over 1 GiB"));
        }
        decompress(stored, &mut self.body, 0..full - HEADER_BYTES)
    }

    fn visit_body(&self, at: JournalPosition, visit: &mut impl Visit) -> Result<(), PageFailure> {
        const COMMIT: u64 = 1;
        const SYSTEM: u64 = 4;
        const PREVIOUS_END: u64 = 8;
        let mut fields = Unpacker::new(&self.body);
        match fields.number()? {
            COMMIT => {
                let _transaction = fields.number()?;
                while let Some((kind, operands)) = next_operation(&mut fields)? {
                    if let Some((tree, write)) = read_write(kind, operands)? {
                        visit(at, tree, write)?;
                    }
                }
            }
            // A file's first record says where the one before it ended.
            SYSTEM => {
                if let Some((PREVIOUS_END, mut operands)) = next_operation(&mut fields)? {
                    let (file, offset) = (operands.number()?, operands.number()?);
                    let stated = JournalPosition { file, offset };
                    if self.previous_end.is_some_and(|end| end < stated) {
                        return Err(Flaw("the file before it ends early").into());
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// The length that a record's header gives, if it can be a header.
fn stated_length(bytes: &[u8]) -> Option<usize> {
    let header: &[u8; HEADER_BYTES] = bytes.first_chunk()?;
    let len = u32::from_le_bytes(*header.first_chunk()?) as usize;
    let is_aligned = len > 0 && len.is_multiple_of(ALIGNMENT);
    (is_aligned && len <= MAX_RECORD_BYTES && header[9..12] == [0; 3]).then_some(len)
}

fn check_header(body: &[u8]) -> Result<(), Flaw> {
    let mut fields = Unpacker::new(body);
    if fields.fixed(4)? != MARK || fields.fixed(2)? > NEWEST_VERSION {
        return Err(Flaw("it is of a newer format"));
    }
    Ok(())
}

/// The kind and the operands of a record's next operation.
fn next_operation<'a>(fields: &mut Unpacker<'a>) -> Result<Option<(u64, Unpacker<'a>)>, Flaw> {
    // Padding is zeros, but newer servers set its last byte.
    if matches!(fields.rest, [] | [_] | [0, ..]) {
        return Ok(None);
    }
    let before = fields.rest.len();
    let (kind, len) = (fields.number()?, fields.number()?);
    let head = (before - fields.rest.len()) as u64;
    let operands = fields.take(len.wrapping_sub(head))?;
    Ok(Some((kind, Unpacker::new(operands))))
}

fn read_write(kind: u64, mut fields: Unpacker) -> Result<Option<(TreeId, JournalWrite)>, Flaw> {
    let kind = match kind {
        4 => Some(ChangeKind::Put),
        5 => Some(ChangeKind::Remove),
        10 => Some(ChangeKind::Patch),
        6 => None,
        // Writes to trees of columns, which hold no collection, and notes for debugging.
        _ => return Ok(None),
    };
    let tree = TreeId(fields.number()?);
    let write = match kind {
        Some(kind @ ChangeKind::Remove) => JournalWrite::Row {
            key: fields.rest,
            kind,
            value: &[],
        },
        Some(kind) => JournalWrite::Row {
            key: fields.sized()?,
            kind,
            value: fields.rest,
        },
        None => JournalWrite::Truncate((bound(fields.sized()?), bound(fields.sized()?))),
    };
    Ok(Some((tree, write)))
}

/// A truncation that is open at one end has an empty key there.
fn bound(key: &[u8]) -> Bound<Vec<u8>> {
    if key.is_empty() {
        Bound::Unbounded
    } else {
        Bound::Included(key.into())
    }
}
