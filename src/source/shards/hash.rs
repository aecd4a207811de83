//! The hash by which a server spreads a hashed shard key: the first eight bytes of an MD5.

use super::order::{nearest_double, rank};
use crate::document::{Decimal, MAX_DEPTH, Malformed, Value, tag};

pub fn hashed(value: Value) -> Result<i64, Malformed> {
    let mut digest = md5::Context::new();
    // The seed.
    digest.consume(0_i32.to_le_bytes());
    take_in(&mut digest, None, value, 0)?;
    let bytes = digest.finalize().0;
    Ok(u128::from_le_bytes(bytes) as i64)
}

fn take_in(
    digest: &mut md5::Context,
    name: Option<&[u8]>,
    value: Value,
    depth: usize,
) -> Result<(), Malformed> {
    digest.consume(rank(value.tag).to_le_bytes());
    if let Some(name) = name {
        digest.consume(name);
        digest.consume([0]);
    }
    match value.tag {
        tag::INT32 | tag::INT64 | tag::DOUBLE | tag::DECIMAL => {
            digest.consume(whole(value).to_le_bytes())
        }
        tag::DOCUMENT | tag::ARRAY if depth >= MAX_DEPTH => return Err(Malformed),
        tag::DOCUMENT | tag::ARRAY => {
            for element in value.elements() {
                let (name, inner) = element?;
                take_in(digest, Some(name), inner, depth + 1)?;
            }
            // The end of the document counts as a value of rank 0.
            digest.consume(0_i32.to_le_bytes());
        }
        _ => digest.consume(value.bytes()),
    }
    Ok(())
}

/// Numbers are hashed as 64-bit integers, so that all spellings of one land on the same shard.
fn whole(number: Value) -> i64 {
    match number.tag {
        // Servers keep what the first processors made of this one overflow.
        tag::DOUBLE if number.double() == -(i64::MIN as f64) => i64::MIN,
        tag::DOUBLE => number.double() as i64,
        tag::DECIMAL => {
            let exact = match Decimal::decode(number.fixed()) {
                Decimal::Finite(finite) => finite.units(0).and_then(|units| units.try_into().ok()),
                _ => None,
            };
            exact.unwrap_or_else(|| nearest_double(number).round_ties_even() as i64)
        }
        _ => number.int(),
    }
}
