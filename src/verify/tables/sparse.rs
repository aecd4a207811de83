//! Reads a Parquet column that is mostly NULL as its values alone. Arrow would lay out a cell for
//! each row.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};

use super::{Datum, Kept};
use crate::target::Type;

/// The cells of one column of a batch.
pub struct Sparse {
    /// For each 64 rows: which have a value, and how many values come before them.
    blocks: Vec<(u64, usize)>,
    values: Vec<Kept>,
    store: Vec<u8>,
}

impl Sparse {
    /// Reads a cell for each row of `filled`, and counts the values there. `levels` is scratch
    /// space.
    pub fn read(
        reader: &mut ColumnReader,
        ty: &Type,
        filled: &mut [u32],
        levels: &mut Vec<i16>,
    ) -> Result<Self> {
        let mut cells = Self {
            blocks: Vec::new(),
            values: Vec::new(),
            store: Vec::new(),
        };
        let rows = filled.len();
        let int = |int: i64| {
            if let Type::Decimal { .. } = ty {
                Datum::Units(int.into())
            } else {
                Datum::Int(int)
            }
        };
        match reader {
            ColumnReader::BoolColumnReader(it) => {
                cells.add(it, rows, levels, |bool| Datum::Int((*bool).into()))
            }
            ColumnReader::Int32ColumnReader(it) => {
                cells.add(it, rows, levels, |value| int((*value).into()))
            }
            ColumnReader::Int64ColumnReader(it) => cells.add(it, rows, levels, |value| int(*value)),
            ColumnReader::DoubleColumnReader(it) => {
                cells.add(it, rows, levels, |double| Datum::double(*double))
            }
            ColumnReader::ByteArrayColumnReader(it) => {
                cells.add(it, rows, levels, |bytes| match ty {
                    Type::Decimal { .. } => Datum::wide(bytes.data()),
                    _ if *ty == Type::Binary
                        || simdutf8::basic::from_utf8(bytes.data()).is_ok() =>
                    {
                        Datum::Bytes(bytes.data())
                    }
                    _ => Datum::Unreadable,
                })
            }
            ColumnReader::FixedLenByteArrayColumnReader(it) => {
                cells.add(it, rows, levels, |bytes| {
                    let sign = bytes
                        .data()
                        .first()
                        .map_or(0, |first| i128::from(*first as i8 >> 7));
                    Datum::Units(
                        bytes
                            .data()
                            .iter()
                            .fold(sign, |units, byte| units << 8 | i128::from(*byte)),
                    )
                })
            }
            _ => Err(ParquetError::General(
                "a column has a type that no table has".into(),
            )),
        }?;
        let mut before = 0;
        cells.blocks.reserve(rows.div_ceil(64));
        for (levels, filled) in levels.chunks(64).zip(filled.chunks_mut(64)) {
            let mut present = 0u64;
            // No early exit, so that the test runs on whole vectors.
            if levels.iter().fold(0, |any, level| any | level) != 0 {
                let mut bytes = [0; 64];
                for (byte, level) in bytes.iter_mut().zip(levels) {
                    *byte = u8::from(*level == 1);
                }
                // The product gathers the low bits of eight bytes in its top byte.
                let gather = |eight: [u8; 8]| {
                    (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
                };
                present = u64::from_le_bytes(std::array::from_fn(|index| {
                    gather(bytes.as_chunks().0[index])
                }));
                for (count, byte) in filled.iter_mut().zip(bytes) {
                    *count += u32::from(byte);
                }
            }
            cells.blocks.push((present, before));
            before += present.count_ones() as usize;
        }
        Ok(cells)
    }

    fn add<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        levels: &mut Vec<i16>,
        datum: impl Fn(&T::T) -> Datum,
    ) -> Result<()> {
        let mut values = Vec::new();
        levels.clear();
        if reader
            .read_records(rows, Some(levels), None, &mut values)?
            .0
            != rows
        {
            return Err(ParquetError::EOF("a column has too few rows".into()));
        }
        self.values.extend(
            values
                .iter()
                .map(|value| datum(value).keep(&mut self.store)),
        );
        Ok(())
    }

    #[inline]
    pub fn get(&self, row: usize) -> Datum<'_> {
        let (present, before) = self.blocks[row / 64];
        let bit = 1 << (row % 64);
        if present & bit == 0 {
            return Datum::Null;
        }
        self.values[before + (present & (bit - 1)).count_ones() as usize].datum(&self.store)
    }
}
