//! The least and greatest value of a column chunk, by which readers skip row groups.
//!
//! A bound is exact or absent, never cut short: some engines answer `min` and `max` from the
//! footer alone, and older ones do not look whether a bound is marked as exact.

use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::statistics::Statistics;

use super::schema::decimal_bytes;
use crate::document::{head_of, spell};
use crate::shred::width;
use crate::target::Type;

/// A column chunk with a longer text has no bounds. They could swell the footer, and finding them
/// took a tenth of a conversion of log lines, which no filter asks for a range of.
const LONGEST_BOUND: usize = 128;

/// The statistics of a column chunk with these records, which may be those of its dictionary.
pub fn of(ty: &Type, records: &[u8], nulls: u64) -> Statistics {
    let nulls = Some(nulls);
    let texts = |low: Option<Vec<u8>>, high: Option<Vec<u8>>| {
        let low = low.map(ByteArray::from);
        let high = high.map(ByteArray::from);
        Statistics::byte_array(low, high, None, nulls, false)
    };
    match (ty, width(ty)) {
        (Type::Bool, _) => {
            let (low, high) = bounds(records, |[byte]| byte);
            let [low, high] = [low, high].map(|bound| bound.map(|byte| byte != 0));
            Statistics::boolean(low, high, None, nulls, false)
        }
        (Type::Double, _) => {
            let (low, high) = double_bounds(records).unzip();
            Statistics::double(low, high, None, nulls, false)
        }
        (
            Type::Decimal {
                precision: ..=9, ..
            },
            _,
        ) => {
            let (low, high) = bounds(records, |units| i64::from_le_bytes(units) as i32);
            Statistics::int32(low, high, None, nulls, false)
        }
        (Type::Decimal { precision, .. }, Some(16)) => {
            let (low, high) = bounds(records, i128::from_le_bytes);
            let stored = |units: i128| {
                let unused = 16 - decimal_bytes(*precision);
                FixedLenByteArray::from(units.to_be_bytes()[unused..].to_vec())
            };
            Statistics::fixed_len_byte_array(low.map(stored), high.map(stored), None, nulls, false)
        }
        (_, Some(4)) => {
            let (low, high) = bounds(records, i32::from_le_bytes);
            Statistics::int32(low, high, None, nulls, false)
        }
        (_, Some(8)) => {
            let unit = if *ty == Type::Date { 1000 } else { 1 };
            let (low, high) = bounds(records, i64::from_le_bytes);
            let [low, high] = [low, high].map(|bound| bound.map(|bound| bound.wrapping_mul(unit)));
            Statistics::int64(low, high, None, nulls, false)
        }
        (Type::ObjectId, _) => {
            let (low, high) = bounds(records, |id: [u8; 12]| {
                let [a, b, c, d, rest @ ..] = id;
                u128::from(u32::from_be_bytes([a, b, c, d])) << 64
                    | u128::from(u64::from_be_bytes(rest))
            });
            let text = |id: u128| format!("{id:024x}").into_bytes();
            texts(low.map(text), high.map(text))
        }
        (Type::Uuid, _) => {
            let (low, high) = bounds(records, u128::from_be_bytes);
            let text = |id: u128| spell::uuid(id.to_be_bytes()).to_vec();
            texts(low.map(text), high.map(text))
        }
        (Type::String, _) => {
            let (low, high) = text_bounds(records).unzip();
            texts(low.map(Vec::from), high.map(Vec::from))
        }
        // No filter asks for a range of binary values or of JSON.
        _ => texts(None, None),
    }
}

/// The least and the greatest of records of `N` bytes, each as `read` makes it.
pub fn bounds<const N: usize, T: Ord + Copy>(
    records: &[u8],
    read: impl Fn([u8; N]) -> T,
) -> (Option<T>, Option<T>) {
    let Some((first, others)) = records.as_chunks().0.split_first() else {
        return (None, None);
    };
    let mut low = read(*first);
    let mut high = read(*first);
    for record in others {
        let value = read(*record);
        (low, high) = (low.min(value), high.max(value));
    }
    (Some(low), Some(high))
}

/// None beside a NaN, which engines order in different ways. The bounds take in both zeros.
fn double_bounds(records: &[u8]) -> Option<(f64, f64)> {
    // Bits with the negative half flipped sort as the doubles do, with NaN at either end.
    let flipped = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let (low, high) = bounds(records, |bytes| flipped(i64::from_le_bytes(bytes)));
    let [low, high] = [low?, high?].map(|bits| f64::from_bits(flipped(bits) as u64));
    if low.is_nan() || high.is_nan() {
        return None;
    }
    Some((if low == 0.0 { -0.0 } else { low }, high + 0.0))
}

fn text_bounds(mut records: &[u8]) -> Option<(&[u8], &[u8])> {
    // Each text goes with its first 16 bytes as a number, which decides most comparisons.
    let mut next = || {
        let (length, rest) = records.split_first_chunk()?;
        let length = u32::from_le_bytes(*length) as usize;
        records = &rest[length..];
        Some((head_of(rest, length).swap_bytes(), &rest[..length]))
    };
    let first = next()?;
    let mut low = first;
    let mut high = first;
    while let Some(text) = next() {
        if text.1.len() > LONGEST_BOUND {
            return None;
        }
        if text < low {
            low = text;
        } else if text > high {
            high = text;
        }
    }
    (first.1.len() <= LONGEST_BOUND).then_some((low.1, high.1))
}
