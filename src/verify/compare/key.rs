//! The root key of a document or of a row.

use super::Layout;
use super::cell::{expected, plain_kind};
use super::layout::KeyPart;
use crate::document::Kind;
use crate::mapping::Step;
use crate::target::Type;
use crate::verify::input::spell::{Speller, push_object_id};
use crate::verify::input::{InputValue, Refused, ValueType};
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
    #[inline(always)]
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
            let KeyPart::Field(path, ty) = part else {
                self.parts.push(Kept::Plain(Datum::Int(ordinal as i64)));
                continue;
            };
            let Some(value) = document.at(path)?.filter(|value| !value.is_null()) else {
                continue;
            };
            // Each usual case is stored on its own, which spares a copy of the datum.
            match (ty, value.ty) {
                (Type::Int { .. }, ValueType::Int32 | ValueType::Int64) => {
                    self.parts.push(Kept::Plain(Datum::Int(value.integer())));
                }
                (Type::ObjectId, ValueType::ObjectId) => {
                    let start = self.store.len();
                    push_object_id(&mut self.store, value.word());
                    self.parts.push(Kept::Bytes(start..self.store.len()));
                }
                _ => self.add_part(value, ty, layout.speller, scratch)?,
            }
        }
        self.incomplete = self.parts.len() < layout.key.len();
        Ok(())
    }

    #[inline(never)]
    fn add_part(
        &mut self,
        value: InputValue,
        ty: &Type,
        speller: Speller,
        scratch: &mut Vec<u8>,
    ) -> Result<(), Refused> {
        if let Some(datum) = expected(value, ty, speller, scratch)? {
            self.parts.push(datum.keep(&mut self.store));
        }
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
    #[inline(always)]
    pub fn precedes(&self, next: &Self) -> bool {
        match (self.parts.first(), next.parts.first()) {
            _ if self.incomplete || next.incomplete => false,
            (Some(Kept::Plain(Datum::Int(own))), Some(Kept::Plain(Datum::Int(later)))) => {
                own < later
            }
            (Some(Kept::Bytes(own)), Some(Kept::Bytes(later))) => {
                self.store[own.clone()] < next.store[later.clone()]
            }
            _ => false,
        }
    }

    /// Whether a row's key is this one, followed by these positions.
    #[inline(always)]
    pub(super) fn opens(&self, positions: &[i64], batch: &StoredRows, row: usize) -> bool {
        if self.incomplete {
            return false;
        }
        let (own, rest) = batch.columns.split_at(self.parts.len());
        for (part, cells) in self.parts.iter().zip(own) {
            let is_same = match part {
                Kept::Plain(Datum::Int(int)) => cells.has_int(row, *int),
                Kept::Plain(other) => cells.has(row, other),
                Kept::Bytes(range) => cells.has_bytes(row, &self.store[range.clone()]),
            };
            if !is_same {
                return false;
            }
        }
        let mut rest = positions.iter().zip(rest);
        rest.all(|(position, cells)| cells.has_int(row, *position))
    }
}

impl Layout<'_> {
    /// The field that leads the key, if [`rank`] can order its values.
    pub fn ranked_field(&self) -> Option<(&[u8], Kind)> {
        let Some(KeyPart::Field(path, ty)) = self.key.first() else {
            return None;
        };
        match (&path.0[..], plain_kind(ty)?) {
            ([Step::Field(key)], kind @ (Kind::Int | Kind::ObjectId)) => Some((&key.0, kind)),
            _ => None,
        }
    }
}

/// A number that ascends as [`RowKey::precedes`] has it, for a value of the kind. It is far quicker
/// to make than a key.
#[inline(always)]
pub fn rank(value: InputValue, kind: Kind) -> Option<i128> {
    match (value.ty, kind) {
        (ValueType::Int32 | ValueType::Int64, Kind::Int) => Some(value.integer().into()),
        (ValueType::ObjectId, Kind::ObjectId) => {
            let low = u32::from_be_bytes(*value.bytes.last_chunk()?);
            Some(i128::from(u64::from_be_bytes(value.word())) << 32 | i128::from(low))
        }
        _ => None,
    }
}
