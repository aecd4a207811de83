//! Cuts a table's rows into record batches that are bounded in cells and in bytes.

use std::collections::VecDeque;
use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use arrow_schema::{ArrowError, SchemaRef};

use super::arrays::{dense_array, with_nulls};
use crate::shred::{ColumnView, TableBatch, width};

/// A record batch has at most this many cells and bytes of text, unless one row alone has more.
const SLICE_CELLS: usize = 1 << 20;
const SLICE_BYTES: usize = 16 << 20;

/// The record batches of one [`TableBatch`]. It owns its values, and spells out each slice only
/// when that is asked for.
pub struct ArrowSlices {
    schema: SchemaRef,
    columns: Vec<DenseColumn>,
    ready: VecDeque<RecordBatch>,
    /// The rows of the slices that follow those in `ready`.
    pending: VecDeque<Range<usize>>,
}

struct DenseColumn {
    values: ArrayRef,
    rows: RowsOfValues,
}

enum RowsOfValues {
    OneEach,
    /// Only these rows have a value.
    Some(Vec<u32>),
    /// Each value fills the rows up to one of these.
    RunsUntil(Vec<u32>),
}

impl TableBatch<'_> {
    /// `schema` must be [`super::schema_of`] the table.
    pub fn to_arrow(self, schema: &SchemaRef) -> Result<ArrowSlices, ArrowError> {
        let views = self.columns();
        Ok(ArrowSlices {
            schema: schema.clone(),
            columns: views
                .iter()
                .map(DenseColumn::new)
                .collect::<Result<_, _>>()?,
            ready: VecDeque::new(),
            pending: cut(&views, self.rows()),
        })
    }
}

impl ArrowSlices {
    /// Spells out slices now, while `room` lasts, so that a worker does it and not the consumer.
    pub fn prepare(&mut self, room: &mut usize) -> Result<(), ArrowError> {
        while *room > 0
            && let Some(rows) = self.pending.pop_front()
        {
            let batch = self.slice(rows)?;
            for (array, column) in batch.columns().iter().zip(&self.columns) {
                // The slice of a column without gaps or runs shares its buffers.
                if !matches!(column.rows, RowsOfValues::OneEach) {
                    *room = room.saturating_sub(array.get_buffer_memory_size());
                }
            }
            self.ready.push_back(batch);
        }
        if self.pending.is_empty() {
            self.columns.clear();
        }
        Ok(())
    }

    fn slice(&self, rows: Range<usize>) -> Result<RecordBatch, ArrowError> {
        let arrays = self.columns.iter().map(|column| column.slice(rows.clone()));
        RecordBatch::try_new(self.schema.clone(), arrays.collect::<Result<_, _>>()?)
    }
}

impl Iterator for ArrowSlices {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(batch) = self.ready.pop_front() {
            return Some(Ok(batch));
        }
        let rows = self.pending.pop_front()?;
        Some(self.slice(rows))
    }
}

impl DenseColumn {
    fn new(view: &ColumnView) -> Result<Self, ArrowError> {
        let rows = match (view.present(), view.repeats()) {
            (Some(present), _) => RowsOfValues::Some(present.to_vec()),
            (None, Some(repeats)) => {
                let mut ends = repeats.to_vec();
                for run in 1..ends.len() {
                    ends[run] += ends[run - 1];
                }
                RowsOfValues::RunsUntil(ends)
            }
            (None, None) => RowsOfValues::OneEach,
        };
        Ok(Self {
            values: dense_array(view)?,
            rows,
        })
    }

    fn slice(&self, rows: Range<usize>) -> Result<ArrayRef, ArrowError> {
        match &self.rows {
            RowsOfValues::OneEach => Ok(self.values.slice(rows.start, rows.len())),
            RowsOfValues::Some(present) => {
                let first = present.partition_point(|row| (*row as usize) < rows.start);
                let end = present.partition_point(|row| (*row as usize) < rows.end);
                let mut valid = BooleanBufferBuilder::new(rows.len());
                valid.append_n(rows.len(), false);
                for row in &present[first..end] {
                    valid.set_bit(*row as usize - rows.start, true);
                }
                with_nulls(
                    self.values.slice(first, end - first),
                    NullBuffer::new(valid.finish()),
                )
            }
            RowsOfValues::RunsUntil(ends) => {
                let mut run = ends.partition_point(|end| *end as usize <= rows.start);
                let mut indices = Vec::with_capacity(rows.len());
                while indices.len() < rows.len() {
                    indices.resize(rows.end.min(ends[run] as usize) - rows.start, run as u32);
                    run += 1;
                }
                arrow_select::take::take(&self.values, &UInt32Array::from(indices), None)
            }
        }
    }
}

/// The rows of each slice.
fn cut(views: &[ColumnView], rows: usize) -> VecDeque<Range<usize>> {
    let cells_a_row: usize = views.iter().map(|view| view.leaves().len().max(1)).sum();
    let most_rows = (SLICE_CELLS / cells_a_row).max(1);
    let row_bytes = row_bytes(views, rows);
    let mut slices = VecDeque::new();
    let mut start = 0;
    while start < rows {
        let mut end = rows.min(start + most_rows);
        if let Some(row_bytes) = &row_bytes {
            let mut bytes = 0;
            let is_too_many = |more: &usize| {
                bytes += more;
                bytes > SLICE_BYTES
            };
            if let Some(fitting) = row_bytes[start..end].iter().position(is_too_many) {
                end = start + fitting.max(1);
            }
        }
        slices.push_back(start..end);
        start = end;
    }
    slices
}

/// The bytes of text and binary in each row, unless all rows together fit one slice. A parent's
/// key counts in every row, so a chunk can have far more of them than its input had.
fn row_bytes(views: &[ColumnView], rows: usize) -> Option<Vec<usize>> {
    let is_text = |view: &&ColumnView| !view.ty().is_native() && width(view.ty()).is_none();
    let texts = views.iter().filter(is_text);
    if texts.clone().map(ColumnView::value_bytes).sum::<usize>() <= SLICE_BYTES {
        return None;
    }
    let mut bytes = vec![0; rows];
    for view in texts {
        view.for_each_value(|row, value| bytes[row] += value.len());
    }
    Some(bytes)
}
