//! Goes through a table's rows in order, and keeps track of which cells of the open row a value has
//! claimed.

use std::collections::VecDeque;
use std::ops::Range;

use super::files::BatchStream;
use super::{Datum, StoredCells, StoredRows, TableFiles};
use crate::verify::outcome::Difference;
use crate::verify::stored::StoredTable;

pub struct RowCursor<'m> {
    files: &'m TableFiles<'m>,
    /// The runs of `files` that have not been started.
    runs: Range<usize>,
    first_run: usize,
    reading: Option<(usize, BatchStream<'m>)>,
    batch: StoredRows,
    /// Which of the table's files `batch` is from.
    part: usize,
    ahead: VecDeque<(usize, StoredRows)>,
    /// The first row of `batch` that has not been taken.
    next: usize,
    /// Whether the row before `next` is open.
    open: bool,
    /// For each column, `taken` as it was when a value last claimed it.
    claimed_at: Vec<u64>,
    /// Cells of the open row that are not NULL and that nothing has claimed.
    unclaimed: u32,
    key_columns: usize,
    pub taken: u64,
    /// Why reading stopped early.
    pub fault: Option<Difference>,
}

impl<'m> RowCursor<'m> {
    /// Over the rows of the chunk that starts with this document, or else over all rows.
    pub fn new(files: &'m TableFiles<'m>, first_document: Option<u64>) -> Self {
        let runs = match (first_document, &files.groups) {
            (Some(first), Some(groups)) => {
                groups.partition_point(|group| group.first_document < first)
                    ..groups.partition_point(|group| group.first_document <= first)
            }
            _ => 0..files.runs.len(),
        };
        Self {
            files,
            first_run: runs.start,
            runs,
            reading: None,
            batch: StoredRows::default(),
            part: 0,
            ahead: VecDeque::new(),
            next: 0,
            open: false,
            claimed_at: vec![0; files.table.columns.len()],
            unclaimed: 0,
            key_columns: files.table.key.len(),
            taken: 0,
            fault: None,
        }
    }

    pub fn table(&self) -> &'m StoredTable<'m> {
        self.files.table
    }

    pub fn file(&self) -> Option<&'m String> {
        self.table().files.get(self.part)
    }

    /// Whether rows are lacking because a file cannot be read, which is reported once.
    pub fn is_cut_short(&self) -> bool {
        self.fault.is_some() || self.files.fault.is_some()
    }

    /// The row that comes after `distance` others.
    #[inline(always)]
    pub fn peek(&mut self, distance: usize) -> Option<(&StoredRows, usize)> {
        let row = self.next + distance;
        if row < self.batch.rows() {
            Some((&self.batch, row))
        } else {
            self.peek_ahead(row - self.batch.rows())
        }
    }

    fn peek_ahead(&mut self, mut row: usize) -> Option<(&StoredRows, usize)> {
        let mut index = 0;
        loop {
            if index == self.ahead.len() {
                self.read_ahead()?;
            }
            match row.checked_sub(self.ahead[index].1.rows()) {
                Some(further) => (row, index) = (further, index + 1),
                None => return Some((&self.ahead[index].1, row)),
            }
        }
    }

    fn read_ahead(&mut self) -> Option<()> {
        loop {
            let (part, step) = match &mut self.reading {
                Some((part, batches)) => match batches.next() {
                    Some(Ok(batch)) if batch.rows() == 0 => continue,
                    Some(Ok(batch)) => {
                        self.ahead.push_back((*part, batch));
                        return Some(());
                    }
                    Some(Err(error)) => (*part, Err(error)),
                    None => (*part, Ok(None)),
                },
                None => {
                    let run = &self.files.runs[self.runs.next()?];
                    (run.part, self.files.read(run).map(Some))
                }
            };
            self.reading = step
                .unwrap_or_else(|error| {
                    (self.fault, self.runs) = (Some(self.files.unreadable(part, &error)), 0..0);
                    None
                })
                .map(|batches| (part, batches));
        }
    }

    /// Opens the next row, which [`Self::peek`] has shown. Its key is accounted for by that.
    #[inline(always)]
    pub fn take(&mut self) {
        if self.next == self.batch.rows() {
            self.next_batch();
        }
        self.unclaimed = self.batch.filled[self.next].saturating_sub(self.key_columns as u32);
        (self.next, self.taken, self.open) = (self.next + 1, self.taken + 1, true);
    }

    #[cold]
    fn next_batch(&mut self) {
        (self.part, self.batch) = self.ahead.pop_front().expect("the row has been seen");
        self.next = 0;
    }

    /// Claims a cell of the open row only if it passes a test, which no NULL may pass.
    #[inline(always)]
    pub fn claim_if(
        &mut self,
        column: usize,
        test: impl FnOnce(&StoredCells, usize) -> bool,
    ) -> bool {
        let is_free = self.open && self.claimed_at[column] != self.taken;
        if !is_free || !test(&self.batch.columns[column], self.next - 1) {
            return false;
        }
        self.claimed_at[column] = self.taken;
        self.unclaimed -= u32::from(column >= self.key_columns);
        true
    }

    /// A cell of the open row, if there is one. A cell accounts for one value only.
    #[inline(always)]
    pub fn claim(&mut self, column: usize) -> Option<(&StoredCells, Datum<'_>)> {
        if !self.open {
            return None;
        }
        let cells = &self.batch.columns[column];
        let datum = cells.get(self.next - 1);
        if std::mem::replace(&mut self.claimed_at[column], self.taken) == self.taken {
            return Some((cells, Datum::Unreadable));
        }
        self.unclaimed -= u32::from(column >= self.key_columns && !matches!(datum, Datum::Null));
        Some((cells, datum))
    }

    /// A cell of the row that was taken last.
    pub fn cell(&self, column: usize) -> Datum<'_> {
        self.batch.columns[column].get(self.next - 1)
    }

    pub fn open_cell(&self, column: usize) -> Option<Datum<'_>> {
        self.open.then(|| self.cell(column))
    }

    /// The number, from 1, of the row that was taken last.
    pub fn row_in_table(&self) -> u64 {
        self.files
            .groups
            .iter()
            .flatten()
            .take(self.first_run)
            .map(|group| group.rows)
            .sum::<u64>()
            + self.taken
    }

    /// Closes the open row, and tells whether each of its values has been claimed.
    #[inline(always)]
    pub fn close(&mut self) -> bool {
        !std::mem::take(&mut self.open) || self.unclaimed == 0
    }

    /// The columns in which the row that was taken last has a value that nothing claimed.
    pub fn unclaimed(&self) -> Vec<usize> {
        (self.key_columns..self.claimed_at.len())
            .filter(|column| {
                self.claimed_at[*column] != self.taken && self.cell(*column) != Datum::Null
            })
            .collect()
    }
}
