//! The fields that all of a cohort's documents open with, a column at a time.
//!
//! Only values that go straight to a cell are taken here. None of them can overflow, so each
//! document's own walk can read the others afterwards.

use super::program::Dispatch;
use super::walk::Walker;
use crate::document::{Abreast, NextField, tag};

impl Walker<'_> {
    /// Gives the number after that of the last field taken. The cohort's rows are not yet counted.
    pub(super) fn shared_fields(&mut self, cohort: &mut Abreast) -> usize {
        let root = &self.program.root;
        let mut guess = 0;
        while root.is_regular
            && let Some(field) = cohort.next_field()
            && let Some(number) = root.keys.find_next(field)
            && (cohort.pass_over(field, number)
                || self.column(&root.fields[number], field, cohort).is_some())
        {
            guess = number + 1;
        }
        guess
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
        let first = self.row_sets[0].len;
        let rows = first..first + cohort.numbers().len() as u32;
        let direct = match field.tag {
            tag::NULL => return cohort.read_records(field).map(drop),
            tag::STRING => node.string,
            tag::INT32 => node.int32,
            tag::INT64 => node.int64,
            tag::DOUBLE => node.double,
            tag::DATE => node.date,
            tag::OBJECT_ID => node.object_id,
            tag::BOOL => node.bool,
            _ => return None,
        };
        let cells = self.cells.get_mut(direct.cell())?;
        if field.tag == tag::STRING {
            let texts = cohort.read_texts(field)?;
            texts.for_each(|text| cells.push_text(text));
        } else {
            cells.data.extend_from_slice(cohort.read_records(field)?);
        }
        cells.mark_all(rows);
        Some(())
    }
}
