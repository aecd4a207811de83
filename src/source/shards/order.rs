//! The order in which a server sorts BSON values, without a collation, as it does shard keys.

use std::cmp::Ordering;

use crate::document::{Decimal, MAX_DEPTH, Value, tag};

/// Values sort first by this number, which the hash of a shard key also takes in.
pub fn rank(tag: u8) -> i32 {
    match tag {
        tag::MIN_KEY => -1,
        tag::NULL => 5,
        tag::INT32 | tag::INT64 | tag::DOUBLE | tag::DECIMAL => 10,
        tag::STRING | tag::SYMBOL => 15,
        tag::DOCUMENT => 20,
        tag::ARRAY => 25,
        tag::BINARY => 30,
        tag::OBJECT_ID => 35,
        tag::BOOL => 40,
        tag::DATE => 45,
        tag::TIMESTAMP => 47,
        tag::REGEX => 50,
        tag::DB_POINTER => 55,
        tag::CODE => 60,
        tag::CODE_WITH_SCOPE => 65,
        tag::MAX_KEY => 127,
        _ => 0,
    }
}

pub fn compare(one: Value, other: Value) -> Ordering {
    compare_at(one, other, 0)
}

fn compare_at(one: Value, other: Value, depth: usize) -> Ordering {
    rank(one.tag)
        .cmp(&rank(other.tag))
        .then_with(|| match one.tag {
            tag::INT32 | tag::INT64 | tag::DOUBLE | tag::DECIMAL => compare_numbers(one, other),
            tag::STRING | tag::SYMBOL | tag::CODE => one.text().cmp(other.text()),
            tag::DOCUMENT | tag::ARRAY if depth < MAX_DEPTH => {
                compare_fields(one, other, depth + 1)
            }
            tag::DATE => one.int().cmp(&other.int()),
            tag::TIMESTAMP => (one.int() as u64).cmp(&(other.int() as u64)),
            // The length comes first, then the subtype and the bytes.
            tag::BINARY => {
                (one.size(), &one.bytes()[4..]).cmp(&(other.size(), &other.bytes()[4..]))
            }
            _ => one.bytes().cmp(other.bytes()),
        })
}

/// Field by field: the rank of the value, then the name, then the value.
fn compare_fields(one: Value, other: Value, depth: usize) -> Ordering {
    let mut ours = one.elements().flatten();
    let mut theirs = other.elements().flatten();
    loop {
        let order = match (ours.next(), theirs.next()) {
            (Some((our_name, our)), Some((their_name, their))) => (rank(our.tag), our_name)
                .cmp(&(rank(their.tag), their_name))
                .then_with(|| compare_at(our, their, depth)),
            (our, their) => return our.is_some().cmp(&their.is_some()),
        };
        if order.is_ne() {
            return order;
        }
    }
}

fn compare_numbers(one: Value, other: Value) -> Ordering {
    let is_integer = |value: Value| matches!(value.tag, tag::INT32 | tag::INT64);
    if is_integer(one) && is_integer(other) {
        return one.int().cmp(&other.int());
    }
    // Rounding keeps the order, so only numbers that round alike need their digits.
    let ours = nearest_double(one);
    let theirs = nearest_double(other);
    match ours.partial_cmp(&theirs) {
        // NaN is less than any number.
        None => theirs.is_nan().cmp(&ours.is_nan()),
        Some(Ordering::Equal) if one.tag != tag::DOUBLE || other.tag != tag::DOUBLE => {
            let order = magnitude(one).cmp(&magnitude(other));
            if ours.is_sign_negative() {
                order.reverse()
            } else {
                order
            }
        }
        Some(order) => order,
    }
}

pub fn nearest_double(number: Value) -> f64 {
    match number.tag {
        tag::DOUBLE => number.double(),
        tag::DECIMAL => bson::Decimal128::from_bytes(number.fixed())
            .to_string()
            .parse()
            .unwrap_or(f64::NAN),
        _ => number.int() as f64,
    }
}

/// The power of ten of the first digit, and the digits, which together sort as the size does.
fn magnitude(number: Value) -> (i32, String) {
    let (digits, exponent) = match number.tag {
        tag::DECIMAL => match Decimal::decode(number.fixed()) {
            Decimal::Finite(finite) => (finite.coefficient.to_string(), finite.exponent),
            _ => return (i32::MAX, String::new()),
        },
        tag::DOUBLE => {
            // A server compares a double as the decimal of its first 34 digits.
            let text = format!("{:.33e}", number.double().abs());
            let Some((digits, exponent)) = text.split_once('e') else {
                return (i32::MAX, String::new());
            };
            (digits.replace('.', ""), exponent.parse().unwrap_or(0) - 33)
        }
        _ => (number.int().unsigned_abs().to_string(), 0),
    };
    match digits.trim_end_matches('0') {
        "" => (i32::MIN, String::new()),
        significant => (exponent + digits.len() as i32, significant.into()),
    }
}
