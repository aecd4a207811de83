//! The columns of one chunk. They cost by values, not by rows, so sparse tables stay cheap.
//!
//! Values lie back to back as *records*: a number's little-endian bytes, a date's milliseconds, an
//! ObjectId's or UUID's raw bytes, or a 32-bit length and the bytes of a text. That is nearly
//! Parquet's PLAIN encoding.

use std::collections::BTreeMap;
use std::ops::Range;

use wide::bytemuck::cast;

use super::column::ColumnView;
use crate::append::Append;
use crate::document::Value;
use crate::mapping::Path;
use crate::plan::{Reason, RowSetId, Shredding, Source};
use crate::target::Type;

/// The bytes of each record of a type, or `None` where they start with a length.
pub fn width(ty: &Type) -> Option<usize> {
    match ty {
        Type::Bool => Some(1),
        Type::Day => Some(4),
        Type::Int { bits } => Some(usize::from(bits / 8)),
        Type::Double
        | Type::Date
        | Type::MicroDate
        | Type::Decimal {
            precision: ..=18, ..
        } => Some(8),
        Type::ObjectId => Some(12),
        Type::Uuid
        | Type::Decimal {
            precision: ..=Type::MAX_FIXED_PRECISION,
            ..
        } => Some(16),
        _ => None,
    }
}

/// A record of whatever `content` writes.
pub fn with_length<T>(out: &mut Vec<u8>, content: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    let start = out.len();
    out.put([0; 4]);
    let result = content(out);
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
    result
}

#[inline]
pub fn text_record(out: &mut Vec<u8>, text: &[u8]) {
    out.put((text.len() as u32).to_le_bytes());
    out.extend_from_slice(text);
}

/// Steps through records.
#[derive(Debug, Clone)]
pub struct Records<'a> {
    /// What is left.
    pub data: &'a [u8],
    pub width: Option<usize>,
}

impl<'a> Iterator for Records<'a> {
    /// A whole record, with its length if it has one.
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let size = self
            .width
            .or_else(|| Some(4 + u32::from_le_bytes(*self.data.first_chunk()?) as usize))?;
        let (record, rest) = self.data.split_at_checked(size)?;
        self.data = rest;
        Some(record)
    }
}

/// The values of one cell, down all rows.
#[derive(Debug, Clone, Default)]
pub struct ColumnBuffer {
    /// The rows so far, as long as each has a value; then [`SPARSE`].
    dense: u32,
    /// Once some row has no value: those that have one.
    rows: Vec<u32>,
    pub data: Vec<u8>,
    /// For a list or struct, in place of `data`.
    pub leaves: Vec<Leaf>,
}

const SPARSE: u32 = u32::MAX;
/// Texts up to this long are copied in one fixed-size move.
const SHORT_TEXT: usize = 32;

impl ColumnBuffer {
    /// Notes that a row, which is past all earlier ones, has a value.
    #[inline(always)]
    pub fn mark(&mut self, row: u32) {
        if row == self.dense {
            self.dense += 1;
            return;
        }
        if self.dense != SPARSE {
            self.list_rows();
        }
        self.rows.push(row);
    }

    #[inline(always)]
    pub fn put<const N: usize>(&mut self, row: u32, record: &[u8; N]) {
        self.data.put(*record);
        self.mark(row);
    }

    /// Notes that each of these rows has a value.
    pub fn mark_all(&mut self, rows: Range<u32>) {
        if rows.start == self.dense {
            self.dense = rows.end;
        } else {
            rows.for_each(|row| self.mark(row));
        }
    }

    /// Appends the record of a BSON string, and marks no row.
    #[inline(always)]
    pub fn push_text(&mut self, value: Value) {
        let text = value.text();
        match value.text_window::<SHORT_TEXT>() {
            Some(window) if text.len() <= SHORT_TEXT => {
                self.data.put((text.len() as u32).to_le_bytes());
                self.data.put_first(window, text.len());
            }
            _ => text_record(&mut self.data, text),
        }
    }

    /// The rows that have a value.
    #[inline(always)]
    pub fn len(&self) -> usize {
        if self.dense == SPARSE {
            self.rows.len()
        } else {
            self.dense as usize
        }
    }

    #[cold]
    fn list_rows(&mut self) {
        self.rows
            .extend(0..std::mem::replace(&mut self.dense, SPARSE));
    }
}

/// One scalar part of a list or struct, with Parquet's levels. Rows without a value have no levels.
#[derive(Debug, Clone, Default)]
pub struct Leaf {
    pub repetitions: Vec<u8>,
    pub definitions: Vec<u8>,
    pub data: Vec<u8>,
}

/// The keys of a row set, as a run of rows for each array, map or subdocument.
#[derive(Debug, Clone, Default)]
pub(super) struct RowSet {
    pub len: u32,
    /// The root row and the number of rows of each run.
    pub runs: Vec<(u32, u32)>,
    /// For each run, the positions that all its rows share.
    pub shared: Vec<u32>,
}

/// The ordinal of each root row, in runs.
#[derive(Debug, Default)]
pub(super) struct Ordinals(Vec<Range<u64>>);

impl Ordinals {
    /// Adds those of one or more documents, whose ordinals ascend with their numbers.
    pub fn extend(&mut self, numbers: Range<usize>, ordinal: impl Fn(usize) -> u64) {
        let run = ordinal(numbers.start)..ordinal(numbers.end - 1) + 1;
        if run.end - run.start == numbers.len() as u64 {
            return self.push(run);
        }
        for number in numbers {
            self.push(ordinal(number)..ordinal(number) + 1);
        }
    }

    fn push(&mut self, run: Range<u64>) {
        match self.0.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ => self.0.push(run),
        }
    }

    fn records(&self) -> Vec<[u8; 8]> {
        let mut records = Vec::new();
        for run in &self.0 {
            records.extend(run.clone().map(u64::to_le_bytes));
        }
        records
    }
}

/// How many values overflowed, by path and reason.
pub type OverflowCounts = BTreeMap<(Path, Reason), u64>;

/// The rows that one chunk gives.
#[derive(Debug, Default)]
pub struct Batch {
    pub(super) ordinals: Ordinals,
    pub(super) row_sets: Vec<RowSet>,
    pub(super) cells: Vec<ColumnBuffer>,
    pub overflow: OverflowCounts,
}

impl Batch {
    /// Empties the batch for another chunk. It keeps its buffers, which spares the system fresh
    /// pages.
    pub(super) fn reset(&mut self, shredding: &Shredding) {
        self.ordinals.0.clear();
        self.overflow.clear();
        self.row_sets
            .resize_with(shredding.row_sets.len(), RowSet::default);
        for rows in &mut self.row_sets {
            rows.len = 0;
            recycle(&mut rows.runs);
            recycle(&mut rows.shared);
        }
        self.cells
            .resize_with(shredding.cells.len(), ColumnBuffer::default);
        for (cells, spec) in self.cells.iter_mut().zip(&shredding.cells) {
            cells.dense = 0;
            recycle(&mut cells.rows);
            recycle(&mut cells.data);
            cells.leaves.resize_with(
                if spec.ty.is_native() {
                    spec.ty.leaves().len()
                } else {
                    0
                },
                Leaf::default,
            );
            for Leaf {
                repetitions,
                definitions,
                data,
            } in &mut cells.leaves
            {
                recycle(repetitions);
                recycle(definitions);
                recycle(data);
            }
        }
    }

    pub fn rows(&self, row_set: RowSetId) -> usize {
        self.row_sets[row_set].len as usize
    }

    pub fn column<'a>(&'a self, row_set: RowSetId, source: Source, ty: &'a Type) -> ColumnView<'a> {
        let rows = &self.row_sets[row_set];
        let mut view = ColumnView {
            rows: rows.len as usize,
            ..ColumnView::empty(ty)
        };
        match source {
            Source::Cell(cell) => {
                let cells = &self.cells[cell];
                view.data = cells.data.as_slice().into();
                view.leaves = &cells.leaves;
                if cells.dense == SPARSE {
                    view.present = Some(cells.rows.as_slice().into());
                } else if cells.dense != rows.len {
                    view.present = Some((0..cells.dense).collect());
                }
            }
            Source::Ordinal if row_set == 0 => {
                view.data = self.ordinals.records().into_flattened().into();
            }
            Source::Ordinal => {
                let records = self.ordinals.records();
                rows.fill_per_root(&mut view, |root, data| data.extend(records[root]));
            }
            Source::RootKey(cell) => {
                // Root rows come in order, so one walk over the keys finds them all.
                let mut keys = Records {
                    data: &self.cells[cell].data,
                    width: width(ty),
                }
                .enumerate();
                rows.fill_per_root(&mut view, |root, data| {
                    let (_, key) = keys.find(|(row, _)| *row == root).unwrap_or_default();
                    data.extend_from_slice(key);
                });
            }
            Source::Position(level) => view.data = rows.positions(level).into(),
        }
        view
    }
}

/// Makes room for the buffers to grow `times` over. Doubling up to that would fill twice as many
/// fresh pages.
pub(super) fn expect_growth(times: usize, row_sets: &mut [RowSet], cells: &mut [ColumnBuffer]) {
    fn expect<T>(times: usize, buffer: &mut Vec<T>) {
        if buffer.capacity() < times * buffer.len() / 2 {
            buffer.reserve_exact(times * buffer.len());
        }
    }
    for RowSet { runs, shared, .. } in row_sets {
        expect(times, runs);
        expect(times, shared);
    }
    for ColumnBuffer {
        rows, data, leaves, ..
    } in cells
    {
        expect(times, rows);
        expect(times, data);
        for leaf in leaves.iter_mut() {
            expect(times, &mut leaf.data);
        }
    }
}

/// Buffers that their last use left mostly empty are let go, so that memory follows the data.
fn recycle<T>(buffer: &mut Vec<T>) {
    if buffer.len() < buffer.capacity() / 8 {
        *buffer = Vec::new();
    }
    buffer.clear();
}

impl RowSet {
    /// Gives a column one record for all the rows of each root row.
    fn fill_per_root(&self, view: &mut ColumnView, mut record: impl FnMut(usize, &mut Vec<u8>)) {
        let mut data = Vec::new();
        let mut repeats = Vec::new();
        for runs in self.runs.chunk_by(|a, b| a.0 == b.0) {
            record(runs[0].0 as usize, &mut data);
            repeats.push(runs.iter().map(|(_, rows)| rows).sum());
        }
        view.data = data.into();
        if repeats.len() < self.len as usize {
            view.repeats = Some(repeats);
        }
    }

    fn positions(&self, level: usize) -> Vec<u8> {
        let levels = self.shared.len() / self.runs.len().max(1);
        let mut data = Vec::with_capacity(4 * (self.len as usize + 8));
        for (run, (_, rows)) in self.runs.iter().enumerate() {
            let (first, step) = if level < levels {
                (self.shared[run * levels + level], 0)
            } else {
                (0, 1)
            };
            // Eight at a time, since a short run's exact length cannot be predicted.
            for done in (0..*rows).step_by(8) {
                let eight: [_; 8] =
                    std::array::from_fn(|at| (first + step * (done + at as u32)).to_le());
                data.put_first::<32>(&cast(eight), 4 * (rows - done) as usize);
            }
        }
        data
    }
}
