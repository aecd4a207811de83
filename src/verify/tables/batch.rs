//! Holds some rows of a table, with cells that compare alike whether they came from Parquet or from
//! CSV.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{
    Array, ArrayRef, BinaryViewArray, BooleanArray, Decimal128Array, Float64Array, Int32Array,
    Int64Array, ListArray, StructArray,
};
use arrow_schema::DataType;

use super::sparse::Sparse;
use crate::target::Type;
use crate::verify::input::Number;

/// A value in a form that is `==` for equal values of one column. Its tag is a whole word, for the
/// reason that [`crate::verify::input::ValueType`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[repr(u64)]
pub enum Datum<'a> {
    Null,
    /// An integer, a boolean, or a date's microseconds.
    Int(i64),
    /// The bits of a double; all NaNs are one.
    Double(u64),
    /// A decimal, in units of its column's last place.
    Units(i128),
    /// A decimal that is written as text.
    Wide(Number),
    Bytes(&'a [u8]),
    /// A list, and which of its column's elements it has.
    List(usize, usize),
    /// A struct, and its place in its column's fields.
    Struct(usize),
    /// It is not spelled as a value of its column's type.
    Unreadable,
}

impl<'a> Datum<'a> {
    #[inline]
    pub fn double(double: f64) -> Self {
        Self::Double(if double.is_nan() {
            f64::NAN.to_bits()
        } else {
            double.to_bits()
        })
    }

    pub fn wide(text: &[u8]) -> Self {
        Number::parse(text).map_or(Self::Unreadable, |number| Self::Wide(number.reduced()))
    }

    /// As `==`, which is too long to be inlined, with the usual cases first.
    #[inline(always)]
    pub fn equals(self, other: Datum) -> bool {
        match (self, other) {
            (Self::Int(own), Datum::Int(other)) => own == other,
            (Self::Double(own), Datum::Double(other)) => own == other,
            (Self::Bytes(own), Datum::Bytes(other)) => own == other,
            _ => self == other,
        }
    }

    /// Appends any bytes to `store`, so that the rest borrows nothing.
    #[inline(always)]
    pub fn keep(self, store: &mut Vec<u8>) -> Kept {
        Kept::Plain(match self {
            Self::Bytes(bytes) => {
                store.extend_from_slice(bytes);
                return Kept::Bytes(store.len() - bytes.len()..store.len());
            }
            Self::Null => Datum::Null,
            Self::Int(int) => Datum::Int(int),
            Self::Double(bits) => Datum::Double(bits),
            Self::Units(units) => Datum::Units(units),
            Self::Wide(number) => Datum::Wide(number),
            Self::List(start, end) => Datum::List(start, end),
            Self::Struct(row) => Datum::Struct(row),
            Self::Unreadable => Datum::Unreadable,
        })
    }
}

/// A datum whose bytes are stored apart.
#[derive(Debug, Clone, PartialEq)]
pub enum Kept {
    Plain(Datum<'static>),
    Bytes(Range<usize>),
}

impl Kept {
    #[inline]
    pub fn datum<'a>(&self, store: &'a [u8]) -> Datum<'a> {
        match self {
            Self::Plain(datum) => *datum,
            Self::Bytes(range) => Datum::Bytes(&store[range.clone()]),
        }
    }
}

/// One column of a batch, or one level of a native column.
pub struct StoredCells {
    values: CellValues,
    /// A list's elements, or a struct's fields.
    pub children: Vec<StoredCells>,
}

enum CellValues {
    Int32(Int32Array),
    Int64(Int64Array),
    Double(Float64Array),
    Units(Decimal128Array),
    Bool(BooleanArray),
    Bytes(BinaryViewArray),
    Wide(BinaryViewArray),
    List(ListArray),
    Struct(StructArray),
    Sparse(Sparse),
    Parsed(Vec<Kept>, Vec<u8>),
}

impl StoredCells {
    pub(super) fn parsed(cells: Vec<Kept>, store: Vec<u8>, children: Vec<Self>) -> Self {
        Self {
            values: CellValues::Parsed(cells, store),
            children,
        }
    }

    pub(super) fn sparse(cells: Sparse) -> Self {
        Self {
            values: CellValues::Sparse(cells),
            children: Vec::new(),
        }
    }

    /// The array's type has been checked against `ty`.
    pub(super) fn of_arrow(array: &ArrayRef, ty: &Type) -> Self {
        let mut children = Vec::new();
        let values = match (ty, array.data_type()) {
            (Type::List { element }, _) => {
                children.push(Self::of_arrow(array.as_list::<i32>().values(), element));
                CellValues::List(array.as_list().clone())
            }
            (Type::Struct { fields }, _) => {
                let arrays = array.as_struct().columns().iter();
                children.extend(
                    arrays
                        .zip(fields)
                        .map(|(array, field)| Self::of_arrow(array, &field.ty)),
                );
                CellValues::Struct(array.as_struct().clone())
            }
            (Type::Decimal { .. }, DataType::Utf8View) => {
                CellValues::Wide(array.as_string_view().clone().to_binary_view())
            }
            (Type::Decimal { .. }, _) => {
                CellValues::Units(array.as_primitive::<Decimal128Type>().clone())
            }
            (Type::Int { .. }, DataType::Int32) => {
                CellValues::Int32(array.as_primitive::<Int32Type>().clone())
            }
            (Type::Int { .. }, _) => CellValues::Int64(array.as_primitive::<Int64Type>().clone()),
            (Type::Day, _) => {
                CellValues::Int32(array.as_primitive::<Date32Type>().reinterpret_cast())
            }
            (Type::Date | Type::MicroDate, _) => CellValues::Int64(
                array
                    .as_primitive::<TimestampMicrosecondType>()
                    .reinterpret_cast(),
            ),
            (Type::Double, _) => CellValues::Double(array.as_primitive::<Float64Type>().clone()),
            (Type::Bool, _) => CellValues::Bool(array.as_boolean().clone()),
            (Type::Binary, _) => CellValues::Bytes(array.as_binary_view().clone()),
            _ => CellValues::Bytes(array.as_string_view().clone().to_binary_view()),
        };
        Self { values, children }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Datum<'_> {
        match &self.values {
            CellValues::Int32(array) if array.is_valid(row) => Datum::Int(array.value(row).into()),
            CellValues::Int64(array) if array.is_valid(row) => Datum::Int(array.value(row)),
            CellValues::Double(array) if array.is_valid(row) => Datum::double(array.value(row)),
            CellValues::Units(array) if array.is_valid(row) => Datum::Units(array.value(row)),
            CellValues::Bool(array) if array.is_valid(row) => Datum::Int(array.value(row).into()),
            CellValues::Bytes(array) if array.is_valid(row) => Datum::Bytes(array.value(row)),
            CellValues::Wide(array) if array.is_valid(row) => Datum::wide(array.value(row)),
            CellValues::List(array) if array.is_valid(row) => Datum::List(
                array.value_offsets()[row] as usize,
                array.value_offsets()[row + 1] as usize,
            ),
            CellValues::Struct(array) if array.is_valid(row) => Datum::Struct(row),
            CellValues::Sparse(cells) => cells.get(row),
            CellValues::Parsed(cells, store) => cells[row].datum(store),
            _ => Datum::Null,
        }
    }
}

#[derive(Default)]
pub struct StoredRows {
    pub columns: Vec<StoredCells>,
    /// For each row, how many of its cells are not NULL. Comparing counts spares a look at every
    /// cell of a sparse row.
    pub filled: Vec<u32>,
}

impl StoredRows {
    pub fn rows(&self) -> usize {
        self.filled.len()
    }
}
