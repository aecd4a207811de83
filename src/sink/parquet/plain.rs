//! Turns records into Parquet's PLAIN encoding.
//!
//! Most are in it already. Ids are spelled out, dates scaled, decimals narrowed and booleans
//! packed.

use std::slice::Chunks;

use super::schema::decimal_bytes;
use crate::append::Append;
use crate::document::spell;
use crate::shred::width;
use crate::target::Type;

/// The bytes of the smallest whole number of records, as they are and as PLAIN.
fn unit(ty: &Type) -> (usize, usize) {
    match (ty, width(ty)) {
        (Type::Bool, _) => (8, 1),
        (Type::ObjectId, _) => (12, 28),
        (Type::Uuid, _) => (16, 40),
        (Type::Decimal { precision, .. }, Some(width)) => (width, decimal_bytes(*precision)),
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
        Type::Decimal { .. } => match unit(ty) {
            (8, 4) => each(records, buffer, |units| {
                (i64::from_le_bytes(units) as i32).to_le_bytes()
            }),
            (16, bytes) => {
                for units in records.as_chunks().0 {
                    let units = i128::from_le_bytes(*units).to_be_bytes();
                    buffer.extend_from_slice(&units[16 - bytes..]);
                }
            }
            _ => return records,
        },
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
    for record in records.as_chunks().0.iter() {
        buffer.put(encode(*record));
    }
}

#[inline(always)]
fn with_length<const TEXT: usize, const RECORD: usize>(text: [u8; TEXT]) -> [u8; RECORD] {
    let mut record = [0; RECORD];
    record[0] = TEXT as u8;
    record[4..].copy_from_slice(&text);
    record
}
