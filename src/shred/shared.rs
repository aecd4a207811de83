//! The fields that all of a cohort's documents open with, a column at a time.
//!
//! Only values that go straight to a cell are taken here. None of them can overflow, so each
//! document's own walk can read the others afterwards.

use std::ops::Range;

use super::batch::with_length;
use super::program::{Dispatch, ObjectDispatch};
use super::walk::Walker;
use crate::document::{Abreast, AlikeWriter, Malformed, NextField, tag};

impl Walker<'_> {
    /// Gives the number after that of the last field taken. The cohort's rows are not yet counted.
    pub(super) fn shared_fields(
        &mut self,
        object: &ObjectDispatch,
        cohort: &mut Abreast,
    ) -> Result<usize, Malformed> {
        let mut guess = 0;
        while object.is_regular
            && let Some(field) = cohort.next_field()
            && let Some(number) = object.keys.find_next(field)
            && (self.column(&object.fields[number], field, cohort).is_some()
                || self.subdocuments(&object.fields[number], field, cohort)?
                || cohort.pass_over(field, number))
        {
            guess = number + 1;
        }
        Ok(guess)
    }

    /// Whether some required cell is not yet known to have a value in each of so many more
    /// documents.
    pub(super) fn may_lack(&self, documents: usize) -> bool {
        let rows = self.row_sets[0].len as usize + documents;
        let mut required = self.program.required.iter();
        required.any(|(cell, row_set, _)| *row_set != 0 || self.cells[*cell].len() < rows)
    }

    /// `None` if the field is left unread.
    fn column<'a>(
        &mut self,
        node: &Dispatch,
        field: NextField<'a>,
        cohort: &mut Abreast<'a>,
    ) -> Option<()> {
        if field.tag == tag::NULL {
            return cohort.read_records(field).map(drop);
        }
        let rows = self.rows_of(cohort);
        let cells = &mut self.cells[node.cell_for_scalar(field.tag)?];
        if field.tag == tag::STRING {
            let texts = cohort.read_texts(field)?;
            texts.for_each(|text| cells.push_text(text));
        } else {
            cells.data.extend_from_slice(cohort.read_records(field)?);
        }
        cells.mark_all(rows);
        Some(())
    }

    /// Takes subdocuments whose members are all columns, and says whether it did.
    fn subdocuments(
        &mut self,
        node: &Dispatch,
        field: NextField,
        cohort: &mut Abreast,
    ) -> Result<bool, Malformed> {
        let Some(object) = node.flat_object() else {
            return Ok(false);
        };
        let rows = self.rows_of(cohort);
        let Some(values) = cohort.enter(field, &mut |member| is_column(object, member)) else {
            return Ok(false);
        };
        let mut values = values.peekable();
        if let Some(cells) = self.cells.get_mut(node.document_as_text.cell())
            && let Some(first) = values.peek()
        {
            let writer =
                AlikeWriter::new(self.program.json_of(node.document_as_text.cell()), *first);
            for value in values {
                with_length(&mut cells.data, |out| writer.write(out, value))?;
            }
            cells.mark_all(rows);
        } else {
            drop(values);
        }
        self.shared_fields(object, cohort)?;
        cohort.leave();
        Ok(true)
    }

    fn rows_of(&self, cohort: &Abreast) -> Range<u32> {
        let first = self.row_sets[0].len;
        first..first + cohort.numbers().len() as u32
    }
}

/// Whether [`Walker::column`] takes a member of a subdocument.
fn is_column(object: &ObjectDispatch, member: NextField) -> bool {
    object.keys.find_next(member).is_some_and(|number| {
        member.tag == tag::NULL || object.fields[number].cell_for_scalar(member.tag).is_some()
    })
}
