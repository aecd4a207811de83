//! The values of one column as one Arrow array, without the rows that have none.

use std::sync::Arc;

use arrow_array::types::{
    Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, ListArray, PrimitiveArray,
    StringArray, StructArray, UInt32Array, new_null_array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::ArrowError;

use super::schema::{data_type, element_field, struct_fields};
use crate::document::spell;
use crate::shred::{ColumnView, Leaf, Records, width};
use crate::target::Type;

/// One entry for each record of a scalar column, or for each row that has a list or struct.
pub fn dense_array(view: &ColumnView) -> Result<ArrayRef, ArrowError> {
    if view.ty().is_native() {
        nested(view.ty(), view.leaves(), Nesting::default())
    } else {
        scalars(view.ty(), view.records().data)
    }
}

/// The entries of `values` in order, with a null wherever `valid` has none.
pub fn with_nulls(values: ArrayRef, valid: NullBuffer) -> Result<ArrayRef, ArrowError> {
    if valid.null_count() == 0 {
        return Ok(values);
    }
    if values.is_empty() {
        return Ok(new_null_array(values.data_type(), valid.len()));
    }
    let mut indices = vec![0; valid.len()];
    for (row, index) in valid.valid_indices().zip(0..) {
        indices[row] = index;
    }
    arrow_select::take::take(
        &values,
        &UInt32Array::new(indices.into(), Some(valid)),
        None,
    )
}

fn scalars(ty: &Type, data: &[u8]) -> Result<ArrayRef, ArrowError> {
    Ok(match (ty, width(ty)) {
        (Type::Int { bits: 32 }, _) => numbers::<Int32Type, _>(ty, data, i32::from_le_bytes),
        (Type::Int { .. }, _) => numbers::<Int64Type, _>(ty, data, i64::from_le_bytes),
        (Type::Double, _) => numbers::<Float64Type, _>(ty, data, f64::from_le_bytes),
        (Type::Decimal { .. }, Some(8)) => {
            numbers::<Decimal128Type, _>(ty, data, |units| i64::from_le_bytes(units).into())
        }
        (Type::Decimal { .. }, Some(_)) => {
            numbers::<Decimal128Type, _>(ty, data, i128::from_le_bytes)
        }
        (Type::Date, _) => numbers::<TimestampMicrosecondType, _>(ty, data, |millis| {
            i64::from_le_bytes(millis).wrapping_mul(1000)
        }),
        (Type::MicroDate, _) => {
            numbers::<TimestampMicrosecondType, _>(ty, data, i64::from_le_bytes)
        }
        (Type::Day, _) => numbers::<Date32Type, _>(ty, data, i32::from_le_bytes),
        (Type::Bool, _) => Arc::new(BooleanArray::from(BooleanBuffer::collect_bool(
            data.len(),
            |index| data[index] == 1,
        ))),
        (Type::ObjectId, _) => spelled(data, spell::object_id)?,
        (Type::Uuid, _) => spelled(data, spell::uuid)?,
        (Type::Binary, _) => Arc::new(binaries(data)?),
        _ => Arc::new(StringArray::try_from_binary(binaries(data)?)?),
    })
}

fn numbers<T: ArrowPrimitiveType, const WIDTH: usize>(
    ty: &Type,
    data: &[u8],
    read: impl Fn([u8; WIDTH]) -> T::Native,
) -> ArrayRef {
    let values: Vec<_> = data
        .as_chunks()
        .0
        .iter()
        .map(|record| read(*record))
        .collect();
    Arc::new(PrimitiveArray::<T>::new(values.into(), None).with_data_type(data_type(ty)))
}

/// Records of a fixed width, as texts of a fixed length.
fn spelled<const WIDTH: usize, const LENGTH: usize>(
    data: &[u8],
    spell: impl Fn([u8; WIDTH]) -> [u8; LENGTH],
) -> Result<ArrayRef, ArrowError> {
    let texts: Vec<_> = data
        .as_chunks()
        .0
        .iter()
        .map(|record| spell(*record))
        .collect();
    let offsets = OffsetBuffer::from_repeated_length(LENGTH, texts.len());
    Ok(Arc::new(StringArray::try_new(
        offsets,
        texts.into_flattened().into(),
        None,
    )?))
}

fn binaries(data: &[u8]) -> Result<BinaryArray, ArrowError> {
    if data.len() > i32::MAX as usize {
        return Err(ArrowError::OffsetOverflowError(data.len()));
    }
    let mut bytes = Vec::with_capacity(data.len());
    let mut offsets = vec![0];
    for record in (Records { data, width: None }) {
        bytes.extend_from_slice(&record[4..]);
        offsets.push(bytes.len() as i32);
    }
    BinaryArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), None)
}

/// Where a part of a list or struct stands, in terms of Parquet's levels.
#[derive(Clone, Copy, Default)]
struct Nesting {
    /// The lists around it.
    lists: u8,
    /// From this definition level on, the innermost of those lists has an element.
    has_element: u8,
    /// The definition level at which the part itself is null. It has a value at any higher one.
    null: u8,
}

impl Nesting {
    /// Whether a pair of levels starts an entry of this part's array. A null struct still has an
    /// entry in each field, while a null or empty list has none among the elements.
    fn starts_entry(self, repetition: u8, definition: u8) -> bool {
        repetition <= self.lists && definition >= self.has_element
    }

    /// A list takes two definition levels: it is not null, and it is not empty.
    fn of_element(self) -> Self {
        Self {
            lists: self.lists + 1,
            has_element: self.null + 2,
            null: self.null + 2,
        }
    }

    fn of_field(self) -> Self {
        Self {
            null: self.null + 1,
            ..self
        }
    }
}

/// `leaves` starts with those of `ty`. They all agree on its own levels, so the first serves.
fn nested(ty: &Type, leaves: &[Leaf], nesting: Nesting) -> Result<ArrayRef, ArrowError> {
    let first = &leaves[0];
    let levels = || {
        first
            .repetitions
            .iter()
            .copied()
            .zip(first.definitions.iter().copied())
    };
    let entries =
        levels().filter(|(repetition, definition)| nesting.starts_entry(*repetition, *definition));
    let valid: NullBuffer = entries
        .map(|(_, definition)| definition > nesting.null)
        .collect();
    match ty {
        Type::List { element } => {
            let inner = nesting.of_element();
            let mut offsets = Vec::with_capacity(valid.len() + 1);
            let mut elements = 0;
            for (repetition, definition) in levels() {
                if nesting.starts_entry(repetition, definition) {
                    offsets.push(elements);
                }
                elements += i32::from(inner.starts_entry(repetition, definition));
            }
            offsets.push(elements);
            let values = nested(element, leaves, inner)?;
            Ok(Arc::new(ListArray::try_new(
                element_field(element),
                OffsetBuffer::new(offsets.into()),
                values,
                Some(valid),
            )?))
        }
        Type::Struct { fields } => {
            let mut arrays = Vec::new();
            let mut rest = leaves;
            for field in fields {
                arrays.push(nested(&field.ty, rest, nesting.of_field())?);
                rest = &rest[field.ty.leaves().len()..];
            }
            Ok(Arc::new(StructArray::try_new(
                struct_fields(fields),
                arrays,
                Some(valid),
            )?))
        }
        _ => with_nulls(scalars(ty, &first.data)?, valid),
    }
}
