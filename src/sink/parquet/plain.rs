//! Records in Parquet's PLAIN encoding, and their minimum and maximum.

use std::slice::Chunks;

use parquet::data_type::ByteArray;
use parquet::file::statistics::Statistics;

use crate::document::spell;
use crate::shred::width;
use crate::target::Type;

/// The bytes of the smallest whole number of records, as they are and as PLAIN.
fn unit(ty: &Type) -> (usize, usize) {
    match (ty, width(ty)) {
        (Type::Bool, _) => (8, 1),
        (Type::ObjectId, _) => (12, 28),
        (Type::Uuid, _) => (16, 40),
        (_, width) => (width.unwrap_or(1), width.unwrap_or(1)),
    }
}

/// The bytes that records take as PLAIN.
pub fn size(ty: &Type, records: usize) -> usize {
    let (from, to) = unit(ty);
    records.div_ceil(from) * to
}

/// Pieces of the records that each encode to at most `limit` bytes.
pub fn pieces<'a>(ty: &Type, records: &'a [u8], limit: usize) -> Chunks<'a, u8> {
    let (from, to) = unit(ty);
    records.chunks(limit / to * from)
}

/// Most records are PLAIN as they are; the others are written to `buffer`.
pub fn encode<'a>(ty: &Type, records: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    match ty {
        Type::Date => each(records, buffer, |millis| {
            i64::from_le_bytes(millis).wrapping_mul(1000).to_le_bytes()
        }),
        Type::ObjectId => each::<12, 28>(records, buffer, |id| with_length(spell::object_id(id))),
        Type::Uuid => each::<16, 40>(records, buffer, |id| with_length(spell::uuid(id))),
        Type::Decimal { .. } if width(ty) == Some(16) => each(records, buffer, |units| {
            i128::from_le_bytes(units).to_be_bytes()
        }),
        Type::Bool => buffer.extend(
            records
                .chunks(8)
                .map(|bools| bools.iter().rev().fold(0, |byte, bit| byte << 1 | bit)),
        ),
        _ => return records,
    }
    buffer
}

#[inline(always)]
fn each<const FROM: usize, const TO: usize>(
    records: &[u8],
    buffer: &mut Vec<u8>,
    encode: impl Fn([u8; FROM]) -> [u8; TO],
) {
    buffer.reserve(records.len() / FROM * TO);
    records
        .as_chunks()
        .0
        .iter()
        .for_each(|record| buffer.extend_from_slice(&encode(*record)));
}

#[inline(always)]
fn with_length<const TEXT: usize, const RECORD: usize>(text: [u8; TEXT]) -> [u8; RECORD] {
    let mut record = [0; RECORD];
    record[0] = TEXT as u8;
    record[4..].copy_from_slice(&text);
    record
}

/// The statistics of a column chunk. Readers skip row groups by ids, dates and numbers, so only those get bounds.
pub fn statistics(ty: &Type, records: &[u8], nulls: u64) -> Statistics {
    let nulls = Some(nulls);
    match (ty, width(ty)) {
        (Type::Bool, _) => Statistics::boolean(None, None, None, nulls, false),
        (Type::Int { bits: 32 }, _) => {
            let (low, high) = bounds(records, i32::from_le_bytes);
            Statistics::int32(low, high, None, nulls, false)
        }
        (Type::Double, _) => {
            // Bits with the negative half flipped sort as the doubles do, with NaN at either end.
            let flipped = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
            let (low, high) = bounds(records, |bytes| flipped(i64::from_le_bytes(bytes)));
            let [low, high] =
                [low, high].map(|bound| bound.map(|bits| f64::from_bits(flipped(bits) as u64)));
            let both = low
                .zip(high)
                .filter(|(low, high)| !low.is_nan() && !high.is_nan());
            let (low, high) = both
                .map(|(low, high)| (if low == 0.0 { -0.0 } else { low }, high + 0.0))
                .unzip();
            Statistics::double(low, high, None, nulls, false)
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
            let text = |id: u128| ByteArray::from(format!("{id:024x}").into_bytes());
            Statistics::byte_array(low.map(text), high.map(text), None, nulls, false)
        }
        (Type::Decimal { .. }, Some(_)) => {
            Statistics::fixed_len_byte_array(None, None, None, nulls, false)
        }
        _ => Statistics::byte_array(None, None, None, nulls, false),
    }
}

pub fn bounds<const N: usize, T: Ord + Copy>(
    records: &[u8],
    read: impl Fn([u8; N]) -> T,
) -> (Option<T>, Option<T>) {
    let mut values = records.as_chunks().0.iter().map(|record| read(*record));
    values
        .next()
        .map(|first| {
            values.fold((first, first), |(low, high), value| {
                (low.min(value), high.max(value))
            })
        })
        .unzip()
}
