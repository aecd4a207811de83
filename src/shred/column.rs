//! One table of a batch, column by column. This is all that sinks see of the shredder's buffers.
//!
//! A column costs by its values, not by its rows. It has one *record* for each value, in the order
//! of the rows; rows without a value have none, and a parent's key has one for all its rows. The
//! accessors hide those cases from all but the file encoders, which gain from them.

use std::borrow::Cow;
use std::ops::Range;

use super::batch::{Batch, Leaf, Records, width};
use crate::plan::Table;
use crate::target::Type;

/// The rows that one chunk gave one table.
#[derive(Clone, Copy)]
pub struct TableBatch<'a> {
    pub table: &'a Table,
    batch: &'a Batch,
}

/// One column of a [`TableBatch`].
#[derive(Debug)]
pub struct ColumnView<'a> {
    pub(super) ty: &'a Type,
    pub(super) rows: usize,
    pub(super) data: Cow<'a, [u8]>,
    pub(super) present: Option<Cow<'a, [u32]>>,
    pub(super) repeats: Option<Vec<u32>>,
    pub(super) leaves: &'a [Leaf],
}

impl Batch {
    /// `table` must be of the plan whose shredding filled the batch.
    pub fn table<'a>(&'a self, table: &'a Table) -> TableBatch<'a> {
        TableBatch { table, batch: self }
    }
}

impl<'a> TableBatch<'a> {
    pub fn rows(&self) -> usize {
        self.batch.rows(self.table.row_set)
    }

    pub fn columns(&self) -> Vec<ColumnView<'a>> {
        let columns = self.table.columns.iter();
        columns
            .map(|column| {
                self.batch
                    .column(self.table.row_set, column.source, &column.shape.ty)
            })
            .collect()
    }
}

impl<'a> ColumnView<'a> {
    /// A column with no rows.
    pub fn empty(ty: &'a Type) -> Self {
        Self {
            ty,
            rows: 0,
            data: Cow::default(),
            present: None,
            repeats: None,
            leaves: &[],
        }
    }

    pub fn ty(&self) -> &'a Type {
        self.ty
    }

    /// How many rows have a value.
    pub fn non_null(&self) -> usize {
        self.present().map_or(self.rows, <[u32]>::len)
    }

    /// The rows that have a value, ascending, unless all do.
    pub fn present(&self) -> Option<&[u32]> {
        self.present.as_deref()
    }

    /// How many rows each record fills, unless each fills one. Such a column has no nulls.
    pub fn repeats(&self) -> Option<&[u32]> {
        self.repeats.as_deref()
    }

    /// The records of a scalar column.
    pub fn records(&self) -> Records<'_> {
        Records {
            data: &self.data,
            width: width(self.ty),
        }
    }

    /// The scalar parts of a list or struct column, which has no records of its own.
    pub fn leaves(&self) -> &'a [Leaf] {
        self.leaves
    }

    /// Visits each row of a scalar column that has a value. A text or binary comes without its
    /// length.
    #[inline(always)]
    pub fn for_each_value(&self, mut visit: impl FnMut(usize, &[u8])) {
        self.for_each_run(|rows, value| rows.for_each(|row| visit(row, value)));
    }

    /// The same, but a parent's key comes once for all its rows.
    #[inline(always)]
    pub fn for_each_run(&self, mut visit: impl FnMut(Range<usize>, &[u8])) {
        let records = self.records();
        let length_bytes = if records.width.is_some() { 0 } else { 4 };
        let present = self.present();
        let repeats = self.repeats();
        let mut next = 0;
        for (number, record) in records.enumerate() {
            let first = present.map_or(next, |rows| rows[number] as usize);
            next = first + repeats.map_or(1, |repeats| repeats[number] as usize);
            visit(first..next, &record[length_bytes..]);
        }
    }

    /// The bytes of a text or binary column's values, added up over its rows.
    pub fn value_bytes(&self) -> usize {
        let Some(repeats) = self.repeats() else {
            return self.data.len() - 4 * self.non_null();
        };
        let runs = self.records().zip(repeats);
        runs.map(|(record, rows)| (record.len() - 4) * *rows as usize)
            .sum()
    }
}
