//! Holds some rows of a table, with cells that compare alike whether they came from Parquet or from
//! CSV.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BinaryViewArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType;

use super::sparse::SparseRows;
use crate::target::Type;
use crate::verify::input::{Number, same_bytes};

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
            (Self::Bytes(own), Datum::Bytes(other)) => same_bytes(own, other),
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
    presence: Presence,
    values: CellValues,
    /// A list's elements, or a struct's fields.
    pub children: Vec<StoredCells>,
}

/// Which rows have a value.
#[repr(u8)]
enum Presence {
    All,
    /// The other rows have a place among the values too.
    Marked(NullBuffer),
    Sparse(SparseRows),
}

#[repr(u8)]
pub(super) enum CellValues {
    Int32(ScalarBuffer<i32>),
    Int64(ScalarBuffer<i64>),
    Double(ScalarBuffer<f64>),
    Units(ScalarBuffer<i128>),
    Bool(BooleanBuffer),
    Bytes(BinaryViewArray),
    Wide(BinaryViewArray),
    List(OffsetBuffer<i32>),
    Struct,
    Parsed(Vec<Kept>, Vec<u8>),
}

impl StoredCells {
    pub(super) fn parsed(cells: Vec<Kept>, store: Vec<u8>, children: Vec<Self>) -> Self {
        Self {
            presence: Presence::All,
            values: CellValues::Parsed(cells, store),
            children,
        }
    }

    pub(super) fn sparse(rows: SparseRows, values: CellValues) -> Self {
        Self {
            presence: Presence::Sparse(rows),
            values,
            children: Vec::new(),
        }
    }

    /// The array's type has been checked against `ty`.
    pub(super) fn of_arrow(array: &ArrayRef, ty: &Type) -> Self {
        fn values<T: ArrowPrimitiveType>(array: &ArrayRef) -> ScalarBuffer<T::Native> {
            array.as_primitive::<T>().values().clone()
        }

        let texts = || array.as_string_view().clone().to_binary_view();
        let mut children = Vec::new();
        let values = match (ty, array.data_type()) {
            (Type::List { element }, _) => {
                let lists = array.as_list::<i32>();
                children.push(Self::of_arrow(lists.values(), element));
                CellValues::List(lists.offsets().clone())
            }
            (Type::Struct { fields }, _) => {
                for (array, field) in array.as_struct().columns().iter().zip(fields) {
                    children.push(Self::of_arrow(array, &field.ty));
                }
                CellValues::Struct
            }
            (Type::Decimal { .. }, DataType::Utf8View) => CellValues::Wide(texts()),
            (Type::Decimal { .. }, _) => CellValues::Units(values::<Decimal128Type>(array)),
            (Type::Int { .. }, DataType::Int32) => CellValues::Int32(values::<Int32Type>(array)),
            (Type::Int { .. }, _) => CellValues::Int64(values::<Int64Type>(array)),
            (Type::Day, _) => CellValues::Int32(values::<Date32Type>(array)),
            (Type::Date | Type::MicroDate, _) => {
                CellValues::Int64(values::<TimestampMicrosecondType>(array))
            }
            (Type::Double, _) => CellValues::Double(values::<Float64Type>(array)),
            (Type::Bool, _) => CellValues::Bool(array.as_boolean().values().clone()),
            (Type::Binary, _) => CellValues::Bytes(array.as_binary_view().clone()),
            _ => CellValues::Bytes(texts()),
        };
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        Self {
            presence: nulls.cloned().map_or(Presence::All, Presence::Marked),
            values,
            children,
        }
    }

    /// Where among the values a row has its own, unless it is NULL.
    #[inline(always)]
    fn place(&self, row: usize) -> Option<usize> {
        match &self.presence {
            Presence::All => Some(row),
            Presence::Marked(nulls) => nulls.is_valid(row).then_some(row),
            Presence::Sparse(rows) => rows.place(row),
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Datum<'_> {
        let Some(at) = self.place(row) else {
            return Datum::Null;
        };
        match &self.values {
            CellValues::Int32(ints) => Datum::Int(ints[at].into()),
            CellValues::Int64(ints) => Datum::Int(ints[at]),
            CellValues::Double(doubles) => Datum::double(doubles[at]),
            CellValues::Units(units) => Datum::Units(units[at]),
            CellValues::Bool(bools) => Datum::Int(bools.value(at).into()),
            CellValues::Bytes(array) => Datum::Bytes(array.value(at)),
            CellValues::Wide(array) => Datum::wide(array.value(at)),
            CellValues::List(starts) => Datum::List(starts[at] as usize, starts[at + 1] as usize),
            CellValues::Struct => Datum::Struct(at),
            CellValues::Parsed(cells, store) => cells[at].datum(store),
        }
    }

    /// Whether [`Self::get`] gives this integer. A datum is too large for the registers, so this
    /// and the next two are several times as quick.
    #[inline(always)]
    pub fn has_int(&self, row: usize, int: i64) -> bool {
        let Some(at) = self.place(row) else {
            return false;
        };
        match &self.values {
            CellValues::Int32(ints) => i64::from(ints[at]) == int,
            CellValues::Int64(ints) => ints[at] == int,
            CellValues::Bool(bools) => i64::from(bools.value(at)) == int,
            _ => self.has(row, &Datum::Int(int)),
        }
    }

    #[inline(always)]
    pub fn has_double(&self, row: usize, double: f64) -> bool {
        match (self.place(row), &self.values) {
            (Some(at), CellValues::Double(doubles)) if !double.is_nan() => {
                doubles[at].to_bits() == double.to_bits()
            }
            _ => self.has(row, &Datum::double(double)),
        }
    }

    #[inline(always)]
    pub fn has_bytes(&self, row: usize, bytes: &[u8]) -> bool {
        match (self.place(row), &self.values) {
            (Some(at), CellValues::Bytes(array)) => same_bytes(array.value(at), bytes),
            _ => self.has(row, &Datum::Bytes(bytes)),
        }
    }

    #[inline(never)]
    pub fn has(&self, row: usize, datum: &Datum) -> bool {
        self.get(row).equals(*datum)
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
