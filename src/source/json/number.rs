//! Bare numbers. A fraction or an exponent makes a double; an integer gets the smallest type that holds it exactly.

use super::parse::{byte, expected};
use super::typed::Typed;
use super::{Parsed, fault};
use crate::document::tag;

/// The powers of ten that a double holds exactly, as far as the fast path needs them.
const POWERS: [f64; 19] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18];

#[derive(Debug, Clone, Copy)]
pub enum Number {
    Int(i64),
    Double(f64),
}

/// Adds a run of digits to `sum`, and gives its end. The sum wraps past 19 digits.
#[inline(always)]
fn digits(text: &[u8], mut at: usize, sum: &mut u64) -> usize {
    while let digit @ 0..=9 = byte(text, at).wrapping_sub(b'0') {
        *sum = sum.wrapping_mul(10).wrapping_add(digit.into());
        at += 1;
    }
    at
}

/// A number of up to 18 digits with no exponent, and its end.
#[inline(always)]
pub fn short(text: &[u8], at: usize) -> Option<(Number, usize)> {
    let negative = byte(text, at) == b'-';
    let (first, mut sum) = (at + usize::from(negative), 0);
    let point = digits(text, first, &mut sum);
    let end = if byte(text, point) == b'.' { digits(text, point + 1, &mut sum) } else { point };
    let leading_zero = byte(text, first) == b'0' && point > first + 1;
    if point == first || end - first > 18 || leading_zero || byte(text, end).is_ascii_alphabetic() {
        return None;
    }
    if end == point {
        return (sum != 0 || !negative)
            .then_some((Number::Int(if negative { -(sum as i64) } else { sum as i64 }), end));
    }
    // Both operands are exact, so the one rounding of the division is the right one.
    let double = sum as i64 as f64 / POWERS[end - point - 1];
    (sum <= 1 << 53 && end > point + 1).then_some((Number::Double(if negative { -double } else { double }), end))
}

#[inline(always)]
pub fn value(text: &[u8], at: usize, out: &mut Vec<u8>) -> Parsed<(u8, usize)> {
    match short(text, at) {
        Some((Number::Int(int), end)) => {
            let narrow = i32::try_from(int).is_ok();
            let len = out.len();
            out.extend_from_slice(&int.to_le_bytes());
            out.truncate(len + if narrow { 4 } else { 8 });
            Ok((if narrow { tag::INT32 } else { tag::INT64 }, end))
        }
        Some((Number::Double(double), end)) => {
            out.extend_from_slice(&double.to_le_bytes());
            Ok((tag::DOUBLE, end))
        }
        None => any(text, at, out),
    }
}

/// Any number that JavaScript or legacy Extended JSON writes.
#[inline(never)]
pub fn any(text: &[u8], at: usize, out: &mut Vec<u8>) -> Parsed<(u8, usize)> {
    let end = at
        + text[at..]
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.'))
            .count();
    if end == text.len() {
        return expected(text, end, "more");
    }
    match str::from_utf8(&text[at..end]).ok().and_then(typed) {
        Some(number) => Ok((number.write(out), end)),
        None if text[at..].starts_with(b"...") => fault(at, super::shell::ABRIDGED),
        None => fault(at, "this is no number; text needs quotes"),
    }
}

fn typed(token: &str) -> Option<Typed<'_>> {
    let unsigned = token.strip_prefix(['-', '+']).unwrap_or(token);
    let int = |int: i64| i32::try_from(int).map_or(Typed::Int64(int), Typed::Int32);
    // What no machine number holds stays exact: as a decimal if that has the digits, else as its text.
    let exact = || Typed::decimal(token).unwrap_or(Typed::String(token.as_bytes()));
    match unsigned.as_bytes() {
        [b'0', b'x' | b'X', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] => i64::from_str_radix(&unsigned[2..], 16)
            .ok()
            .map(|found| int(if token.starts_with('-') { -found } else { found })),
        // Octal to JavaScript, and a postcode to people.
        [b'0', b'0'..=b'9', ..] => None,
        b"0" if token.starts_with('-') => Some(Typed::Double(-0.0)),
        b"Infinity" | b"NaN" => token.parse().ok().map(Typed::Double),
        digits @ [_, ..] if digits.iter().all(u8::is_ascii_digit) => Some(token.parse().map_or_else(|_| exact(), int)),
        digits @ [b'0'..=b'9' | b'.', ..] => {
            let double: f64 = token.parse().ok()?;
            let is_zero =
                || digits.iter().take_while(|byte| !byte.is_ascii_alphabetic()).all(|byte| matches!(byte, b'0' | b'.'));
            Some(if double.is_infinite() || (double == 0.0 && !is_zero()) { exact() } else { Typed::Double(double) })
        }
        _ => None,
    }
}
