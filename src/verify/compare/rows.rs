//! Pairs the rows that documents call for with the rows that the tables have, and names the
//! documents that differ.

use super::key::RowKey;
use super::trail::{Trail, pointer_of};
use super::walk::{Comparer, Findings};
use crate::error::Result;
use crate::mapping::Step;
use crate::plan::Role;
use crate::verify::input::InputValue;
use crate::verify::outcome::Difference;
use crate::verify::tables::{Datum, RowCursor};

/// How many rows that nothing accounts for can stand together without making later rows seem
/// missing too.
pub(super) const LOOKAHEAD: usize = 256;

/// A row that nothing accounts for. It is met only once the walk has passed its document.
pub(super) struct Stray {
    /// Its place among the differences that are described.
    difference: usize,
    key: RowKey,
}

impl Comparer<'_> {
    /// Compares the next documents, given with their ordinals. After the last, no row may be left.
    pub fn compare<'d>(
        &mut self,
        documents: impl Iterator<Item = (u64, InputValue<'d>)> + Clone,
        are_last: bool,
    ) -> Result<Findings> {
        let mut pruner = self.layout.pruner();
        let is_flat = self.layout.is_flat();
        for (ordinal, document) in documents.clone() {
            let document = pruner.prune(document)?;
            if is_flat && self.take_flat_row(document.bytes) {
                continue;
            }
            let described = self.findings.differences.first.len();
            self.document(document, ordinal)?;
            for index in described..self.findings.differences.first.len() {
                if self.strays.iter().all(|stray| stray.difference != index) {
                    self.findings.differences.first[index].name_document(ordinal, document);
                }
            }
        }
        if are_last {
            self.exhaust();
        }
        for (ordinal, document) in documents {
            if self.strays.is_empty() {
                break;
            }
            let document = pruner.prune(document)?;
            self.key
                .set(self.layout, document, ordinal, &mut self.scratch)?;
            for stray in self.strays.extract_if(.., |stray| stray.key == self.key) {
                self.findings.differences.first[stray.difference].name_document(ordinal, document);
            }
        }
        self.strays.clear();
        self.findings
            .differences
            .first
            .sort_by_key(|difference| difference.document.unwrap_or(u64::MAX));
        Ok(std::mem::take(&mut self.findings))
    }

    fn exhaust(&mut self) {
        for table in 0..self.cursors.len() {
            while self.cursors[table].peek(0).is_some() {
                self.skip_strays(table, 1);
            }
            self.findings.rows.push(self.cursors[table].taken);
            if let Some(fault) = self.cursors[table].fault.take() {
                self.findings.differences.add(|| fault);
            }
        }
    }

    /// Opens the row at the current key and positions, in each table of a row set.
    #[inline(always)]
    pub(super) fn open_row(&mut self, row_set: usize, trail: &Trail) {
        self.rows_sought += 1;
        for table in &self.layout.row_sets[row_set] {
            if self.is_sought(*table, 0) == Some(true) {
                self.cursors[*table].take();
            } else {
                self.look_further(*table, trail);
            }
        }
    }

    #[inline(always)]
    fn is_sought(&mut self, table: usize, distance: usize) -> Option<bool> {
        let (batch, row) = self.cursors[table].peek(distance)?;
        Some(self.key.opens(&self.positions, batch, row))
    }

    #[cold]
    fn look_further(&mut self, table: usize, trail: &Trail) {
        match (0..LOOKAHEAD)
            .map_while(|distance| self.is_sought(table, distance))
            .position(|is_sought| is_sought)
        {
            Some(distance) => {
                self.skip_strays(table, distance);
                self.cursors[table].take();
            }
            None if self.cursors[table].is_cut_short() => {}
            None => self.differs_at(
                table,
                None,
                || trail.pointer(),
                "its row is missing or out of place",
            ),
        }
    }

    #[inline(always)]
    pub(super) fn close_row(&mut self, row_set: usize, trail: &Trail) {
        for table in &self.layout.row_sets[row_set] {
            if !self.cursors[*table].close() {
                self.report_unclaimed(*table, trail);
            }
        }
    }

    #[cold]
    fn report_unclaimed(&mut self, number: usize, trail: &Trail) {
        let table = self.cursors[number].table();
        for column in self.cursors[number].unclaimed() {
            let below = table.columns[column]
                .path
                .and_then(|path| path.0.get(table.path.0.len()..));
            let path =
                || trail.pointer() + &pointer_of(below.unwrap_or_default(), std::iter::empty());
            self.differs_at(
                number,
                Some(column),
                path,
                "the cell holds a value that the document does not",
            );
        }
    }

    pub(super) fn skip_strays(&mut self, table: usize, count: usize) {
        for _ in 0..count {
            let (cursor, own) = (&mut self.cursors[table], self.layout.key.len());
            cursor.take();
            cursor.close();
            let difference = self.findings.differences.first.len();
            self.findings.differences.add(|| {
                self.strays.push(Stray {
                    difference,
                    key: RowKey::of_row((0..own).map(|column| cursor.cell(column))),
                });
                let overflow = self
                    .layout
                    .overflow
                    .filter(|overflow| overflow.table == table);
                let path = match overflow.map(|overflow| cursor.cell(overflow.path)) {
                    Some(Datum::Bytes(pointer)) => String::from_utf8_lossy(pointer).into(),
                    _ => pointer_of_row(cursor, own),
                };
                let problem = format!(
                    "row {} is accounted for by nothing in the input",
                    cursor.row_in_table()
                );
                Difference {
                    path: Some(path),
                    file: cursor.file().cloned(),
                    problem,
                    ..Difference::default()
                }
            });
        }
    }

    pub(super) fn differs_at(
        &mut self,
        table: usize,
        column: Option<usize>,
        path: impl FnOnce() -> String,
        problem: &str,
    ) {
        let cursor = &self.cursors[table];
        self.findings.differences.add(|| Difference {
            path: Some(path()),
            file: cursor.file().cloned(),
            column: column.map(|column| cursor.table().columns[column].name.into()),
            problem: problem.into(),
            ..Difference::default()
        });
    }
}

/// The place that the row taken last stands for, from the positions that follow the root's key.
fn pointer_of_row(cursor: &RowCursor, root_key: usize) -> String {
    let table = cursor.table();
    let own = match table.role {
        Role::Array => Some(Step::Elements),
        Role::Map => Some(Step::Values),
        _ => None,
    };
    let steps: Vec<_> = table.path.0.iter().cloned().chain(own).collect();
    let position = |column| {
        if let Datum::Int(position) = cursor.cell(column) {
            position
        } else {
            -1
        }
    };
    pointer_of(&steps, (root_key..table.key.len()).map(position))
}
