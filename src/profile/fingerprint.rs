//! A key's value as 128 bits. ObjectIds, integers and dates keep their order; all else is hashed.
//!
//! Values that a column would spell alike share a fingerprint: 12, 12.0 and "12", or an ObjectId
//! and its hex.

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::document::json::JsonWriter;
use crate::document::{Decimal, Finite, Kind, LegacyUuid, Malformed, Value, spell, tag};

/// The fingerprint of a value. `text` is scratch space, and keeps a subdocument's JSON.
#[inline(always)]
pub fn of_value(
    value: Value,
    legacy_uuid: Option<LegacyUuid>,
    text: &mut Vec<u8>,
) -> Result<u128, Malformed> {
    Ok(match Kind::of(value, legacy_uuid) {
        Kind::ObjectId => of_object_id(value.fixed()),
        Kind::Int => of_int(value.int()),
        Kind::String => of_text(value.text()),
        Kind::Date => ordered(3, value.int()),
        Kind::Uuid => of_uuid(&value.uuid(legacy_uuid).unwrap_or_default()),
        kind => return of_rare_value(kind, value, legacy_uuid, text),
    })
}

fn of_rare_value(
    kind: Kind,
    value: Value,
    legacy_uuid: Option<LegacyUuid>,
    text: &mut Vec<u8>,
) -> Result<u128, Malformed> {
    text.clear();
    match kind {
        Kind::Double => return Ok(of_double(value.double(), text)),
        Kind::Binary => return Ok(of_binary(value.binary().1)),
        Kind::Decimal => match Decimal::decode(value.fixed()) {
            Decimal::Finite(number) => match number.units(0).map(i64::try_from) {
                Some(Ok(int)) => return Ok(of_int(int)),
                _ => Decimal::Finite(number.normalized()).write(text),
            },
            other => other.write(text),
        },
        _ => writer(legacy_uuid).write_text(text, value)?,
    }
    Ok(of_spelling(text))
}

/// Spells the values that have no fingerprint of their own, such as subdocuments.
pub fn writer(legacy_uuid: Option<LegacyUuid>) -> JsonWriter {
    JsonWriter {
        legacy_uuid,
        ..JsonWriter::default()
    }
}

/// The fingerprint of a value by the text that a column has for it.
pub fn of_spelling(text: &[u8]) -> u128 {
    hashed(Kind::String, text)
}

/// The fingerprint of an `_id` as the server compares it. Numbers are equal by their exact values,
/// whatever their types, and a symbol is its string. A string differs from what it spells.
pub fn of_typed_value(value: Value) -> Result<u128, Malformed> {
    Ok(match value.tag {
        tag::OBJECT_ID => of_object_id(value.fixed()),
        tag::INT32 | tag::INT64 => of_int(value.int()),
        tag::DATE => ordered(3, value.int()),
        tag::DOUBLE => of_exact_double(value.double()),
        tag::DECIMAL => match Decimal::decode(value.fixed()) {
            Decimal::Finite(number) => of_exact_number(number),
            Decimal::Infinity { negative: false } => of_exact_double(f64::INFINITY),
            Decimal::Infinity { negative: true } => of_exact_double(f64::NEG_INFINITY),
            Decimal::NaN => of_exact_double(f64::NAN),
        },
        tag::STRING | tag::SYMBOL => hashed(Kind::String, value.text()),
        tag::DOCUMENT | tag::ARRAY => {
            let mut whole = hashed(Kind::Document, &[value.tag]);
            for element in value.elements() {
                let (key, inner) = element?;
                whole = of_pair(
                    of_pair(whole, hashed(Kind::String, key)),
                    of_typed_value(inner)?,
                );
            }
            whole
        }
        other => of_pair(other.into(), hashed(Kind::Special, value.bytes())),
    })
}

fn of_exact_double(double: f64) -> u128 {
    match Finite::exactly(double) {
        Some(number) => of_exact_number(number),
        // All NaNs are one key.
        None if double.is_nan() => hashed(Kind::Double, &[]),
        // No integer or decimal has so many digits, so only the same double equals it.
        None => hashed(Kind::Double, &double.to_le_bytes()),
    }
}

fn of_exact_number(number: Finite) -> u128 {
    if let Some(Ok(int)) = number.units(0).map(i64::try_from) {
        return of_int(int);
    }
    let Finite {
        negative,
        coefficient,
        exponent,
    } = number.normalized();
    let scale = u128::from(negative) << 32 | u128::from(exponent as u32);
    hashed(
        Kind::Decimal,
        [coefficient, scale].map(u128::to_le_bytes).as_flattened(),
    )
}

/// The fingerprint of a key of several columns, from those of its first columns and its next.
pub fn of_pair(first: u128, next: u128) -> u128 {
    hashed(
        Kind::Array,
        [first, next].map(u128::to_le_bytes).as_flattened(),
    )
}

#[inline]
pub fn of_int(value: i64) -> u128 {
    ordered(2, value)
}

/// `text` is scratch space.
#[inline]
pub fn of_double(value: f64, text: &mut Vec<u8>) -> u128 {
    // The cast saturates, which would make 2^63 the largest integer.
    if value as i64 as f64 == value && value < i64::MAX as f64 {
        return of_int(value as i64);
    }
    text.clear();
    spell::double(text, value);
    of_spelling(text)
}

#[inline]
pub fn of_text(text: &[u8]) -> u128 {
    (spell::parse_object_id(text).map(of_object_id))
        .or_else(|| spell::parse_int(text).map(of_int))
        .or_else(|| spell::parse_uuid(text).map(|uuid| of_uuid(&uuid)))
        .unwrap_or_else(|| hashed(Kind::String, text))
}

pub fn of_uuid(uuid: &[u8]) -> u128 {
    hashed(Kind::Uuid, uuid)
}

pub fn of_binary(content: &[u8]) -> u128 {
    hashed(Kind::Binary, content)
}

#[inline(always)]
pub fn of_object_id(id: [u8; 12]) -> u128 {
    let mut bytes = [0; 16];
    bytes[3] = 1;
    bytes[4..].copy_from_slice(&id);
    u128::from_be_bytes(bytes)
}

#[inline(always)]
fn ordered(class: u8, value: i64) -> u128 {
    u128::from(class) << 96 | u128::from((value ^ i64::MIN) as u64)
}

fn hashed(kind: Kind, bytes: &[u8]) -> u128 {
    xxh3_128_with_seed(bytes, kind as u64) | 1 << 127
}
