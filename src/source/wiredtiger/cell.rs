//! The cells of a page, which come in pairs: a key, and a value or the address of a child.

use std::borrow::Cow;
use std::ops::Range;

use super::block::{BlockFile, HEADER_BYTES, Page};
use super::flaw::{Flaw, PageFailure};
use super::horizon::{Commit, Lifetime};
use super::packed::Unpacker;

/// A short cell holds fewer bytes, so longer ones leave this much out of their length.
const SHORT_LIMIT: u64 = 64;
const UNEXPECTED: Flaw = Flaw("it has a cell of an unexpected kind");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CellKind {
    /// Shares this many bytes with the key before.
    Key(u8),
    OverflowKey,
    Value,
    OverflowValue,
    /// A value whose data is that of the cell so many bytes before.
    Copy(u64),
    Inner,
    /// A leaf that can have overflow cells.
    Leaf,
    PlainLeaf,
    /// A leaf whose rows were all deleted at once, at the `stop` of the cell's lifetime.
    Truncated,
}

pub struct PageCell {
    pub kind: CellKind,
    /// Within the page.
    pub data: Range<usize>,
    pub lifetime: Lifetime,
}

/// Walks the pairs of one page.
pub struct Pairs {
    pub page: Page,
    /// That of the pair last given.
    pub key: Vec<u8>,
    at: usize,
}

impl Pairs {
    pub fn new(page: Page) -> Self {
        Self {
            page,
            key: Vec::new(),
            at: HEADER_BYTES,
        }
    }

    /// Moves to the next key, and gives the cell that goes with it, which is no copy.
    #[inline]
    pub fn next(&mut self, blocks: &BlockFile) -> Result<Option<PageCell>, PageFailure> {
        if self.page.count == 0 {
            return Ok(None);
        }
        let key = read_cell(&self.page, self.at)?;
        self.pass(&key);
        let data = &self.page.bytes[key.data];
        match key.kind {
            CellKind::Key(shared) if usize::from(shared) <= self.key.len() => {
                self.key.truncate(shared.into());
                self.key.extend_from_slice(data);
            }
            CellKind::OverflowKey => self.key = blocks.read_overflow(data)?,
            _ => return Err(UNEXPECTED.into()),
        }
        if self.page.count > 0 {
            let start = self.at;
            let cell = read_cell(&self.page, start)?;
            if !matches!(cell.kind, CellKind::Key(_) | CellKind::OverflowKey) {
                self.pass(&cell);
                return Ok(Some(match cell.kind {
                    CellKind::Copy(distance) => self.resolve_copy(cell, start, distance)?,
                    _ => cell,
                }));
            }
        }
        // An empty value has no cell.
        Ok(Some(PageCell {
            kind: CellKind::Value,
            data: 0..0,
            lifetime: Lifetime::default(),
        }))
    }

    pub fn data(&self, cell: &PageCell) -> &[u8] {
        &self.page.bytes[cell.data.clone()]
    }

    /// The bytes of a leaf's value, wherever they lie.
    #[inline]
    pub fn value(&self, cell: &PageCell, blocks: &BlockFile) -> Result<Cow<'_, [u8]>, PageFailure> {
        match cell.kind {
            CellKind::Value => Ok(self.data(cell).into()),
            CellKind::OverflowValue => Ok(blocks.read_overflow(self.data(cell))?.into()),
            _ => Err(UNEXPECTED.into()),
        }
    }

    #[inline]
    fn pass(&mut self, cell: &PageCell) {
        self.at = cell.data.end;
        self.page.count -= 1;
    }

    #[cold]
    fn resolve_copy(&self, cell: PageCell, start: usize, distance: u64) -> Result<PageCell, Flaw> {
        let source = (start as u64).checked_sub(distance).ok_or(UNEXPECTED)?;
        let original = read_cell(&self.page, source as usize)?;
        if original.kind != CellKind::Value {
            return Err(UNEXPECTED);
        }
        Ok(PageCell {
            lifetime: cell.lifetime,
            ..original
        })
    }
}

#[inline(always)]
fn read_cell(page: &Page, at: usize) -> Result<PageCell, Flaw> {
    let mut fields = Unpacker::new(&page.bytes[at..]);
    let mut lifetime = Lifetime::default();
    let first = fields.byte()?;
    let short_length = u64::from(first >> 2);
    let (kind, len) = match first & 3 {
        1 => (CellKind::Key(0), short_length),
        2 => (CellKind::Key(fields.byte()?), short_length),
        3 => (CellKind::Value, short_length),
        _ => read_long_head(first, &mut fields, &mut lifetime, page)?,
    };
    let start = page.bytes.len() - fields.rest.len();
    let data = start..start + fields.take(len)?.len();
    Ok(PageCell {
        kind,
        data,
        lifetime,
    })
}

/// Gives the kind of a cell that is not short, and the length of its data.
#[inline(always)]
fn read_long_head(
    first: u8,
    fields: &mut Unpacker,
    lifetime: &mut Lifetime,
    page: &Page,
) -> Result<(CellKind, u64), Flaw> {
    let kind = match first >> 4 {
        0 => CellKind::Truncated,
        1 => CellKind::Inner,
        2 => CellKind::Leaf,
        3 => CellKind::PlainLeaf,
        5 => CellKind::Key(0),
        6 => CellKind::OverflowKey,
        7 => CellKind::Key(fields.byte()?),
        8 => CellKind::Value,
        9 => CellKind::Copy(0),
        10 => CellKind::OverflowValue,
        _ => return Err(UNEXPECTED),
    };
    let has_lifetime = first & 0x08 != 0;
    if has_lifetime {
        *lifetime = read_lifetime(fields)?;
    }
    if kind == CellKind::Truncated && page.has_truncation_details {
        let (transaction, _time) = (fields.number()?, fields.number()?);
        lifetime.stop = Some(Commit {
            transaction,
            time: fields.number()?,
            is_prepared: false,
        });
    }
    let has_repeats = first & 0x04 != 0 && fields.number()? != 0;
    let number = fields.number()?;
    Ok(match kind {
        CellKind::Copy(_) => (CellKind::Copy(number), 0),
        CellKind::Key(_) => (kind, number.saturating_add(SHORT_LIMIT)),
        CellKind::Value if !has_lifetime && !has_repeats => {
            (kind, number.saturating_add(SHORT_LIMIT))
        }
        _ => (kind, number),
    })
}

/// Each number but the first two is a distance from an earlier one.
#[inline(always)]
fn read_lifetime(fields: &mut Unpacker) -> Result<Lifetime, Flaw> {
    let flags = fields.byte()?;
    let mut after = |flag: u8, base: u64| {
        if flags & flag == 0 {
            return Ok(base);
        }
        fields.number().map(|distance| base.wrapping_add(distance))
    };
    let start_time = after(0x08, 0)?;
    let start_transaction = after(0x20, 0)?;
    let durable_start = after(0x02, start_time)?;
    let stop_time = after(0x10, start_time)?;
    let stop_transaction = after(0x40, start_transaction)?;
    let durable_stop = after(0x04, stop_time)?;
    let (is_prepared, has_stop) = (flags & 0x01 != 0, flags & 0x50 != 0);
    // The mark is the stop's if there is one, and also the start's if one transaction made both.
    let is_one_commit = (start_time, start_transaction) == (stop_time, stop_transaction);
    Ok(Lifetime {
        start: Commit {
            transaction: start_transaction,
            time: durable_start,
            is_prepared: is_prepared && is_one_commit,
        },
        stop: has_stop.then_some(Commit {
            transaction: stop_transaction,
            time: durable_stop,
            is_prepared,
        }),
    })
}
