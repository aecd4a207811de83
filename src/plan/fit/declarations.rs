//! What a mapping or an option adds to CREATE TABLE: a table's own clause, and NOT NULL.

use super::cells::{CellFitter, can_overflow};
use crate::mapping::{CollectionMapping, Field, Path};
use crate::plan::schema::{CollectionSchema, Purpose, TableDraft};
use crate::target::Target;

impl CollectionSchema {
    /// Makes each column NOT NULL that has a value in every row, as if the mapping said so. A
    /// column whose value some target cannot hold is left out, since it is NULL there.
    pub(in crate::plan) fn require_filled_columns(&mut self, mapping: &CollectionMapping) {
        let targets = Target::all().iter();
        let fitters: Vec<_> = targets
            .flat_map(|target| CellFitter::all(*target))
            .collect();
        for (cell, column) in self.shredding.cells.iter_mut().zip(&mut self.columns) {
            let is_filled = column.is_in_every_row && column.count > 0;
            // A type or length of the user's choice may turn values away.
            let choice = mapping.fields.get(&column.path);
            let is_narrowed = choice.is_some_and(Field::narrows_values) || cell.length.is_some();
            if !is_filled || is_narrowed || column.purpose != Purpose::Value || column.copy {
                continue;
            }
            if column.choice.not_null == Some(false) {
                continue;
            }
            let overflows = |fitter: &CellFitter| {
                let mut fitted = cell.clone();
                fitter.fit(&mut fitted, column);
                can_overflow(&fitted, column)
            };
            if !fitters.iter().any(overflows) {
                cell.required = true;
                column.choice.not_null = Some(true);
            }
        }
    }

    pub(in crate::plan) fn take_sql_clauses(&mut self, mapping: &CollectionMapping) {
        let of_fields = mapping
            .fields
            .iter()
            .map(|(path, field)| (path, &field.sql_clause));
        for (path, clauses) in of_fields.chain([(&Path::default(), &mapping.sql_clause)]) {
            if !clauses.is_empty() {
                self.sql_clauses.insert(path.clone(), clauses.clone());
            }
        }
    }

    /// Of the tables at one path the first gets the clause, as it gets the name in `table`.
    pub(super) fn sql_clause(&self, draft: &TableDraft, target: Target) -> Option<String> {
        let clause = self.sql_clauses.get(&draft.path)?.get(&target)?;
        let is_at_path = |other: &&TableDraft| other.path == draft.path && other.row_set.is_some();
        let first = self.tables.iter().find(is_at_path)?;
        (first.row_set == draft.row_set).then(|| clause.trim().into())
    }
}
