//! A shortcut for collections whose documents have only plain values, which are often tiny.
//!
//! It can only find that a document is its table's next row. Whatever it does not accept, it leaves
//! untouched for the full walk.

use foldhash::HashSet;

use super::cell::holds_plainly;
use super::layout::{KeyPart, Layout};
use super::walk::Comparer;
use crate::mapping::Step;
use crate::verify::input::Fields;

impl Layout<'_> {
    /// Whether each field has a plain cell of its own in the root table, and the key is of those.
    pub(super) fn is_flat(&self) -> bool {
        let root = &self.root;
        let column_of = |number: usize| {
            let slot = root.fields[number].1.plain;
            slot.filter(|it| it.table == 0).map(|it| it.column)
        };
        let is_own_column = |(column, part): (usize, &KeyPart)| {
            if let KeyPart::Field(path, _) = part
                && let [Step::Field(key)] = &path.0[..]
            {
                return root.number_of(&key.0, 0).and_then(column_of) == Some(column);
            }
            false
        };
        let columns = HashSet::from_iter((0..root.fields.len()).filter_map(column_of));
        self.row_sets[0] == [0]
            && self.document.is_none()
            && root.map.is_none()
            && root.presumed.is_empty()
            && columns.len() == root.fields.len()
            && self.key.iter().enumerate().all(is_own_column)
    }
}

impl Comparer<'_> {
    /// Takes the next row of a flat layout if it has the document's values, and no others.
    #[inline(always)]
    pub(super) fn take_flat_row(&mut self, document: &[u8]) -> bool {
        let (root, key_columns) = (&self.layout.root, self.layout.key.len());
        let Some((batch, row)) = self.cursors[0].peek(0) else {
            return false;
        };
        self.subdocuments += 1;
        let (mut guess, mut values, mut key_values) = (0, 0, 0);
        for field in Fields::of(document) {
            let Ok((key, value)) = field else {
                return false;
            };
            let Some(number) = root.number_of(key, guess) else {
                return false;
            };
            guess = number + 1;
            let seen_in = &mut self.seen_in[root.first_field + number];
            if std::mem::replace(seen_in, self.subdocuments) == self.subdocuments {
                return false;
            }
            match root.fields[number].1.plain {
                Some(slot) if holds_plainly(&batch.columns[slot.column], row, value, slot.kind) => {
                    values += 1;
                    key_values += usize::from(slot.column < key_columns);
                }
                _ if value.is_null() => {}
                _ => return false,
            }
        }
        if values != batch.filled[row] || key_values != key_columns {
            return false;
        }
        self.cursors[0].take();
        self.cursors[0].close();
        self.findings.values += u64::from(values);
        true
    }
}
