//! The root key of a document or of a row.

use super::Layout;
use super::cell::expected;
use super::layout::KeyPart;
use crate::verify::input::{InputValue, Refused};
use crate::verify::tables::{Datum, Kept, StoredRows};

/// The values of the root table's key columns, which every table starts with.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RowKey {
    parts: Vec<Kept>,
    store: Vec<u8>,
    /// The document has no value for some part, so no row is its own.
    incomplete: bool,
}

impl RowKey {
    #[inline]
    pub fn set(
        &mut self,
        layout: &Layout,
        document: InputValue,
        ordinal: u64,
        scratch: &mut Vec<u8>,
    ) -> Result<(), Refused> {
        self.parts.clear();
        self.store.clear();
        for part in &layout.key {
            let datum = match part {
                KeyPart::Ordinal => Some(Datum::Int(ordinal as i64)),
                KeyPart::Field(path, ty) => {
                    match document.at(path)?.filter(|value| !value.is_null()) {
                        Some(value) => expected(value, ty, layout.speller, scratch)?,
                        None => None,
                    }
                }
            };
            if let Some(datum) = datum {
                self.parts.push(datum.keep(&mut self.store));
            }
        }
        self.incomplete = self.parts.len() < layout.key.len();
        Ok(())
    }

    pub(super) fn of_row<'a>(cells: impl Iterator<Item = Datum<'a>>) -> Self {
        let mut key = Self::default();
        key.parts = cells.map(|datum| datum.keep(&mut key.store)).collect();
        key
    }

    /// `None` if the document lacks a part.
    #[inline]
    pub fn parts(&self) -> Option<impl Iterator<Item = Datum<'_>>> {
        (!self.incomplete).then(|| self.parts.iter().map(|part| part.datum(&self.store)))
    }

    /// Whether both have the same type in their first part, and this one's is less.
    #[inline]
    pub fn precedes(&self, next: &Self) -> bool {
        match [self, next].map(|key| key.parts().and_then(|mut parts| parts.next())) {
            [Some(Datum::Int(own)), Some(Datum::Int(next))] => own < next,
            [Some(Datum::Bytes(own)), Some(Datum::Bytes(next))] => own < next,
            _ => false,
        }
    }

    /// Whether a row's key is this one, followed by these positions.
    #[inline(always)]
    pub(super) fn opens(&self, positions: &[i64], batch: &StoredRows, row: usize) -> bool {
        let (own, rest) = batch.columns.split_at(self.parts.len());
        !self.incomplete
            && self
                .parts
                .iter()
                .zip(own)
                .all(|(part, cells)| cells.get(row) == part.datum(&self.store))
            && positions
                .iter()
                .zip(rest)
                .all(|(position, cells)| cells.get(row) == Datum::Int(*position))
    }
}
