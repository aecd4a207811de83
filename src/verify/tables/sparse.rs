//! Reads a Parquet column that is mostly NULL as its values alone. Arrow would lay out a cell for
//! each row.

use arrow_array::BinaryViewArray;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};

use super::StoredCells;
use super::batch::CellValues;
use crate::target::Type;

/// For each 64 rows: which have a value, and how many values come before them.
pub struct SparseRows(Vec<(u64, usize)>);

/// Reads a cell for each row of `filled`, and counts the values there. `levels` is scratch space.
pub fn read(
    reader: &mut ColumnReader,
    ty: &Type,
    filled: &mut [u32],
    levels: &mut Vec<i16>,
) -> Result<StoredCells> {
    let rows = filled.len();
    let is_decimal = matches!(ty, Type::Decimal { .. });
    let values = match reader {
        ColumnReader::BoolColumnReader(it) => CellValues::Bool(values(it, rows, levels)?.into()),
        ColumnReader::Int32ColumnReader(it) if is_decimal => CellValues::Units(
            values(it, rows, levels)?
                .into_iter()
                .map(i128::from)
                .collect(),
        ),
        ColumnReader::Int64ColumnReader(it) if is_decimal => CellValues::Units(
            values(it, rows, levels)?
                .into_iter()
                .map(i128::from)
                .collect(),
        ),
        ColumnReader::Int32ColumnReader(it) => CellValues::Int32(values(it, rows, levels)?.into()),
        ColumnReader::Int64ColumnReader(it) => CellValues::Int64(values(it, rows, levels)?.into()),
        ColumnReader::DoubleColumnReader(it) => {
            CellValues::Double(values(it, rows, levels)?.into())
        }
        ColumnReader::ByteArrayColumnReader(it) => {
            let values = values(it, rows, levels)?;
            let is_text = |bytes: &[u8]| bytes.is_ascii() || str::from_utf8(bytes).is_ok();
            if *ty != Type::Binary && !values.iter().all(|it| is_text(it.data())) {
                return Err(ParquetError::General("a text is not UTF-8".into()));
            }
            let array = BinaryViewArray::from_iter_values(values.iter().map(|it| it.data()));
            if is_decimal {
                CellValues::Wide(array)
            } else {
                CellValues::Bytes(array)
            }
        }
        ColumnReader::FixedLenByteArrayColumnReader(it) if is_decimal => {
            let values = values(it, rows, levels)?;
            CellValues::Units(values.iter().map(|it| big_endian(it.data())).collect())
        }
        _ => {
            let problem = "a column has a type that no table has";
            return Err(ParquetError::General(problem.into()));
        }
    };
    Ok(StoredCells::sparse(SparseRows::new(levels, filled), values))
}

/// The values of the next rows, with a level for each row that is 1 if it has one.
fn values<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    levels: &mut Vec<i16>,
) -> Result<Vec<T::T>> {
    let mut values = Vec::new();
    levels.clear();
    let (read, ..) = reader.read_records(rows, Some(levels), None, &mut values)?;
    if read != rows {
        return Err(ParquetError::EOF("a column has too few rows".into()));
    }
    Ok(values)
}

fn big_endian(bytes: &[u8]) -> i128 {
    let sign = bytes.first().map_or(0, |it| i128::from(*it as i8 >> 7));
    bytes
        .iter()
        .fold(sign, |sum, it| sum << 8 | i128::from(*it))
}

impl SparseRows {
    /// Also counts each value in its row of `filled`.
    fn new(levels: &[i16], filled: &mut [u32]) -> Self {
        let mut blocks = Vec::with_capacity(levels.len().div_ceil(64));
        let mut before = 0;
        for (levels, filled) in levels.chunks(64).zip(filled.chunks_mut(64)) {
            let mut present = 0u64;
            // No early exit, so that the test runs on whole vectors.
            if levels.iter().fold(0, |any, level| any | level) != 0 {
                let mut bytes = [0; 64];
                for (byte, level) in bytes.iter_mut().zip(levels) {
                    *byte = u8::from(*level == 1);
                }
                // The product gathers the low bits of eight bytes in its top byte.
                for (index, eight) in bytes.as_chunks().0.iter().enumerate() {
                    let bits = u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
                    present |= bits << (8 * index);
                }
                for (count, byte) in filled.iter_mut().zip(bytes) {
                    *count += u32::from(byte);
                }
            }
            blocks.push((present, before));
            before += present.count_ones() as usize;
        }
        Self(blocks)
    }

    /// The number of a row's value, if it has one.
    #[inline(always)]
    pub fn place(&self, row: usize) -> Option<usize> {
        let (present, before) = self.0[row / 64];
        let bit = 1 << (row % 64);
        (present & bit != 0).then(|| before + (present & (bit - 1)).count_ones() as usize)
    }
}
