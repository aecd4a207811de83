//! BSON values. Text stays bytes, since real dumps hold invalid UTF-8.

use super::{Fields, ValueType, same_bytes};
use crate::document::{Kind, LegacyUuid};
use crate::error::Error;
use crate::mapping::{Path, Step};

/// These bytes are no document.
#[derive(Debug, Clone, Copy)]
pub struct Refused;

impl From<Refused> for Error {
    fn from(_: Refused) -> Self {
        Self::Malformed
    }
}

/// One value of a document that has been validated.
#[derive(Debug, Clone, Copy)]
pub struct InputValue<'a> {
    pub ty: ValueType,
    /// As it stands in BSON, with any length prefix.
    pub bytes: &'a [u8],
}

/// The documents that stand back to back in a validated chunk.
pub fn documents(mut rest: &[u8]) -> impl Iterator<Item = InputValue<'_>> + Clone {
    std::iter::from_fn(move || {
        let bytes = rest.split_off(..stated_length(rest)?.max(1))?;
        Some(InputValue::document(bytes))
    })
}

#[inline(always)]
pub(super) fn stated_length(bytes: &[u8]) -> Option<usize> {
    bytes
        .first_chunk()
        .map(|prefix| u32::from_le_bytes(*prefix) as usize)
}

impl<'a> InputValue<'a> {
    #[inline(always)]
    pub fn document(bytes: &'a [u8]) -> Self {
        let ty = ValueType::EmbeddedDocument;
        Self { ty, bytes }
    }

    #[inline]
    pub fn kind(self, legacy: Option<LegacyUuid>) -> Kind {
        match self.ty {
            ValueType::Int32 | ValueType::Int64 => Kind::Int,
            ValueType::Double => Kind::Double,
            ValueType::Decimal128 => Kind::Decimal,
            ValueType::DateTime => Kind::Date,
            ValueType::Boolean => Kind::Bool,
            ValueType::ObjectId => Kind::ObjectId,
            ValueType::String | ValueType::Symbol | ValueType::JavaScriptCode => Kind::String,
            ValueType::EmbeddedDocument => Kind::Document,
            ValueType::Array => Kind::Array,
            ValueType::Null | ValueType::Undefined => Kind::Null,
            ValueType::Binary if self.uuid(legacy).is_some() => Kind::Uuid,
            ValueType::Binary if self.vector().is_some() => Kind::Vector,
            ValueType::Binary => Kind::Binary,
            _ => Kind::Special,
        }
    }

    pub fn is_null(self) -> bool {
        matches!(self.ty, ValueType::Null | ValueType::Undefined)
    }

    pub fn is_document(self) -> bool {
        self.ty == ValueType::EmbeddedDocument
    }

    #[inline]
    pub fn word<const N: usize>(self) -> [u8; N] {
        *self.bytes.first_chunk().expect("the type gives the size")
    }

    /// An int32, an int64, or a date's milliseconds.
    #[inline]
    pub fn integer(self) -> i64 {
        match self.ty {
            ValueType::Int32 => i32::from_le_bytes(self.word()).into(),
            _ => i64::from_le_bytes(self.word()),
        }
    }

    #[inline]
    pub fn double(self) -> f64 {
        f64::from_le_bytes(self.word())
    }

    /// The text of a string, symbol or code.
    #[inline]
    pub fn text(self) -> &'a [u8] {
        &self.bytes[4..self.bytes.len() - 1]
    }

    /// The string that opens at `offset` of a DBPointer or a code with scope, and what follows it.
    pub fn text_at(self, offset: usize) -> (&'a [u8], &'a [u8]) {
        let rest = &self.bytes[offset..];
        let (bytes, after) = rest.split_at(4 + stated_length(rest).unwrap_or(0));
        (Self { bytes, ..self }.text(), after)
    }

    pub fn subtype(self) -> u8 {
        self.bytes[4]
    }

    /// A binary's content. The old subtype 2 states its length a second time.
    pub fn content(self) -> &'a [u8] {
        let content = &self.bytes[5..];
        let restated = self.subtype() == 2
            && stated_length(content).is_some_and(|inner| inner + 4 == content.len());
        if restated { &content[4..] } else { content }
    }

    pub fn uuid(self, legacy: Option<LegacyUuid>) -> Option<bson::Uuid> {
        let order = match (self.subtype(), legacy) {
            (4, _) | (3, Some(LegacyUuid::Python)) => std::array::from_fn(|index| index),
            (3, Some(LegacyUuid::Java)) => [7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8],
            (3, Some(LegacyUuid::Csharp)) => [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15],
            _ => return None,
        };
        let stored = <&[u8; 16]>::try_from(self.content()).ok()?;
        Some(bson::Uuid::from_bytes(order.map(|index| stored[index])))
    }

    /// The elements of a vector of int8 or float32, each as the bytes of a double.
    pub fn vector(self) -> Option<impl ExactSizeIterator<Item = [u8; 8]>> {
        let (width, elements) = match self.content() {
            _ if self.subtype() != 9 => return None,
            [0x03, 0, elements @ ..] => (1, elements),
            [0x27, 0, elements @ ..] if elements.len().is_multiple_of(4) => (4, elements),
            _ => return None,
        };
        let widen = |bytes: &[u8]| {
            bytes
                .try_into()
                .map_or(f32::from(bytes[0] as i8), f32::from_le_bytes)
        };
        Some(
            elements
                .chunks_exact(width)
                .map(move |bytes| f64::from(widen(bytes)).to_le_bytes()),
        )
    }

    /// The keys and values of a document or array.
    #[inline(always)]
    pub fn fields(self) -> Fields<'a> {
        Fields::of(self.bytes)
    }

    /// The value at a path of field names.
    #[inline(always)]
    pub fn at(self, path: &Path) -> Result<Option<Self>, Refused> {
        let mut value = self;
        for step in &path.0 {
            let Step::Field(key) = step else {
                return Ok(None);
            };
            match value.field(&key.0)? {
                Some(inner) => value = inner,
                None => return Ok(None),
            }
        }
        Ok(Some(value))
    }

    /// The first field with this key, if this is a document.
    #[inline(always)]
    pub fn field(self, name: &[u8]) -> Result<Option<Self>, Refused> {
        if self.is_document() {
            for field in self.fields() {
                let (key, value) = field?;
                if same_bytes(key, name) {
                    return Ok(Some(value));
                }
            }
        }
        Ok(None)
    }
}
