//! Bare numbers, each read as a type that loses none of its digits.
//!
//! An integer gets the smallest type that holds it. A fraction or an exponent makes a double, or a
//! decimal if there are more digits than any double needs.

use wide::bytemuck::cast;
use wide::{i16x8, i16x16, u8x32, u16x16};

use super::syntax::{ABRIDGED, Parsed, expected, fault};
use super::typed::{Typed, is_in_range};
use crate::append::Append;
use crate::document::{Finite, tag};

/// The powers of ten that fit 64 bits. A double holds each exactly.
const POWERS: [u64; 20] = {
    let mut powers = [1; 20];
    let mut at = 1;
    while at < 20 {
        powers[at] = 10 * powers[at - 1];
        at += 1;
    }
    powers
};

/// Any double can be spelled with this many significant digits, so a number with more is not one.
const DOUBLE_DIGITS: usize = 17;
/// The least number with more.
const TOO_FINE: u64 = POWERS[DOUBLE_DIGITS];
const SHORT: u64 = POWERS[DOUBLE_DIGITS - 3];

#[derive(Debug, Clone, Copy)]
pub enum ShortNumber {
    Int(i64),
    Double(f64),
}

/// The most digits that always fit 64 bits.
const MOST_DIGITS: usize = 19;
/// A number's digits are read in one vector of this many bytes, which ends where they do.
const LANES: usize = 32;
const BEFORE: usize = LANES + 1;
/// The text around a number's start, so that no read of a short one needs a check.
type Window = [u8; BEFORE + 48];

/// A bit for each byte from the number's start on that is no digit.
#[inline(always)]
fn other_than_digits(window: &Window) -> u32 {
    let bytes = u8x32::new(*window[BEFORE..].first_chunk().unwrap_or(&[0; _]));
    let values = bytes - u8x32::splat(b'0');
    !values.min(u8x32::splat(9)).simd_eq(values).to_bitmask()
}

/// The last `N` bytes before `end`.
#[inline(always)]
fn before<const N: usize>(bytes: &[u8], end: usize) -> [u8; N] {
    *bytes[end - N..].first_chunk().unwrap_or(&[0; N])
}

/// The number that the `count` digits before `end` spell. The last `after_point` of them stand
/// together, and the others one byte further off.
#[inline(always)]
fn digits_before(window: &Window, end: usize, count: usize, after_point: usize) -> u64 {
    /// What ends `n` bytes past its middle keeps the values of `n` digits.
    const MASKS: &[u8] = [[0; LANES], [0xF; LANES]].as_flattened();
    if count <= 8 {
        let word = |bytes, end| u64::from_le_bytes(before(bytes, end));
        let late = word(MASKS, LANES + after_point);
        let early = word(MASKS, LANES + count) ^ late;
        return joined(word(window, end) & late | word(window, end - 1) & early);
    }
    let lanes = |bytes, end| u8x32::new(before(bytes, end));
    let late = lanes(MASKS, LANES + after_point);
    let early = lanes(MASKS, LANES + count) ^ late;
    let digits: u16x16 = cast(lanes(window, end) & late | lanes(window, end - 1) & early);
    let pairs: i16x16 = cast((digits * u16x16::splat(10 << 8 | 1)) >> 8_u32);
    let fours = i16x8::from_i32x8_saturate(pairs.dot(cast([[100_i16, 1]; 8])));
    let [_, high, middle, low]: [u32; 4] = cast(fours.dot(cast([[10_000_i16, 1]; 4])));
    u64::from(high) * POWERS[16] + u64::from(middle) * POWERS[8] + u64::from(low)
}

/// The number that eight digits spell, of which the first is the lowest byte.
#[inline(always)]
fn joined(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// A number with no exponent and at most 19 digits, a zero before the point aside.
struct Plain {
    negative: bool,
    digits: u64,
    places: usize,
    end: usize,
}

#[inline(always)]
fn plain(text: &[u8], at: usize) -> Option<Plain> {
    let around = text.get(at.wrapping_sub(BEFORE)..);
    let window: &Window = match around.and_then(<[u8]>::first_chunk) {
        Some(window) => window,
        None => &padded(text.get(at..)?),
    };
    let negative = window[BEFORE] == b'-';
    let first = BEFORE + usize::from(negative);
    // The search for the end starts at the sign, so that it need not wait to know of one.
    let others = other_than_digits(window) & !u32::from(negative);
    let mut end = BEFORE + others.trailing_zeros() as usize;
    let whole = end - first;
    let is_zero = window[first] == b'0';
    // No zero may stand before another digit.
    if !(1..=MOST_DIGITS).contains(&whole) || (is_zero && whole > 1) {
        return None;
    }
    let mut places = 0;
    let digits = if window[end] == b'.' {
        let point = end;
        end = BEFORE + (others & (others - 1)).trailing_zeros() as usize;
        places = end - point - 1;
        if !(1..=MOST_DIGITS).contains(&places)
            || whole + places > MOST_DIGITS + usize::from(is_zero)
        {
            return None;
        }
        digits_before(window, end, whole + places, places)
    } else {
        digits_before(window, end, whole, whole)
    };
    if goes_on(window[end]) {
        return None;
    }
    Some(Plain {
        negative,
        digits,
        places,
        end: at + end - BEFORE,
    })
}

/// The window of a number that is near either end of its text.
#[cold]
fn padded(rest: &[u8]) -> Window {
    let mut window = [0; _];
    for (to, from) in window[BEFORE..].iter_mut().zip(rest) {
        *to = *from;
    }
    window
}

/// A number as most are written, and its end.
#[inline(always)]
pub fn short(text: &[u8], at: usize) -> Option<(ShortNumber, usize)> {
    let Plain {
        negative,
        digits,
        places,
        end,
    } = plain(text, at)?;
    if places == 0 {
        let int = i64::try_from(digits)
            .ok()
            .filter(|int| *int != 0 || !negative)?;
        return Some((ShortNumber::Int(if negative { -int } else { int }), end));
    }
    let double = match digits {
        // Both operands are exact, so the one rounding of the division is the right one. That
        // holds up to 2^53, but a limit among doubles of all their digits would be mispredicted.
        ..SHORT if places < 19 => digits as i64 as f64 / POWERS[places] as i64 as f64,
        0 => 0.0,
        TOO_FINE.. => return None,
        _ => quotient(digits, places)?,
    };
    Some((
        ShortNumber::Double(if negative { -double } else { double }),
        end,
    ))
}

/// For each of the powers from ten on, 2^127 divided by it once its highest bit is moved to the top.
const RECIPROCALS: [u64; 20] = {
    let mut reciprocals = [0; 20];
    let mut at = 1;
    while at < 20 {
        reciprocals[at] = ((1 << 127) / (POWERS[at] << POWERS[at].leading_zeros()) as u128) as u64;
        at += 1;
    }
    reciprocals
};

/// The nearest double to digits with one place or more, unless they lie too near the middle between
/// two doubles to tell by one product.
#[inline(always)]
fn quotient(digits: u64, places: usize) -> Option<f64> {
    let up = digits.leading_zeros();
    let down = POWERS[places].leading_zeros();
    // This has 62 or 63 bits, and is less than two too small.
    let estimate = ((u128::from(digits << up) * u128::from(RECIPROCALS[places])) >> 65) as i64;
    let scale = f64::from_bits(u64::from(1023 - 62 + down - up) << 52);
    // Each such middle is a multiple of 256.
    ((estimate + 1) & 0xFF > 1).then_some(estimate as f64 * scale)
}

/// Such a number as a Decimal128, and its end.
#[inline(always)]
pub fn short_decimal(text: &[u8], at: usize) -> Option<([u8; 16], usize)> {
    let Plain {
        negative,
        digits,
        places,
        end,
    } = plain(text, at)?;
    Some((
        Finite {
            negative,
            coefficient: digits.into(),
            exponent: -(places as i32),
        }
        .encode(),
        end,
    ))
}

/// Writes a number of up to seven characters and no sign, as most counts and prices are. All of it
/// is read from one word. Gives its type and its end.
#[inline(always)]
fn write_small(text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<(u8, usize)> {
    const EACH_BYTE: u64 = u64::MAX / 0xFF;
    let bytes: &[u8; 8] = text.get(at..)?.first_chunk()?;
    let values = u64::from_le_bytes(*bytes) ^ (EACH_BYTE * u64::from(b'0'));
    // A value of ten or more has a high half, at the latest once six is added.
    let others = (values | values.wrapping_add(EACH_BYTE * 6)) & (EACH_BYTE * 0xF0);
    let whole = others.trailing_zeros() as usize / 8;
    let next = *bytes.get(whole)?;
    if whole == 0 || (bytes[0] == b'0' && whole > 1) {
        return None;
    }
    if !goes_on(next) {
        out.put((joined(values << (64 - 8 * whole)) as u32).to_le_bytes());
        return Some((tag::INT32, at + whole));
    }
    let after_point = !0xFF << (8 * whole);
    let end = (others & after_point).trailing_zeros() as usize / 8;
    let places = end - whole - 1;
    if next != b'.' || places == 0 || goes_on(*bytes.get(end)?) {
        return None;
    }
    // The digits before the point move up into its place.
    let digits = values << 8 & !after_point | values & after_point;
    let double = joined(digits << (64 - 8 * end)) as i64 as f64 / POWERS[places] as i64 as f64;
    out.put(double.to_le_bytes());
    Some((tag::DOUBLE, at + end))
}

/// Whether a number with this byte after its digits is more than those.
#[inline(always)]
fn goes_on(next: u8) -> bool {
    next == b'.' || next.is_ascii_alphabetic()
}

/// A number as most are written. Gives its type and its end, or writes nothing.
#[inline(always)]
pub fn write_short(text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<(u8, usize)> {
    if let Some(written) = write_small(text, at, out) {
        return Some(written);
    }
    match short(text, at)? {
        (ShortNumber::Int(int), end) => {
            let narrow = i32::try_from(int).is_ok();
            out.put_first(&int.to_le_bytes(), if narrow { 4 } else { 8 });
            Some((if narrow { tag::INT32 } else { tag::INT64 }, end))
        }
        (ShortNumber::Double(double), end) => {
            out.put(double.to_le_bytes());
            Some((tag::DOUBLE, end))
        }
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
        None if text[at..].starts_with(b"...") => fault(at, ABRIDGED),
        None => fault(at, "this is no number; text needs quotes"),
    }
}

fn typed(token: &str) -> Option<Typed<'_>> {
    let unsigned = token.strip_prefix(['-', '+']).unwrap_or(token);
    let int = |int: i64| i32::try_from(int).map_or(Typed::Int64(int), Typed::Int32);
    // What no machine number holds stays exact: as a decimal if that has the digits, else as its
    // text.
    let exact = || Typed::decimal(token).unwrap_or(Typed::String(token.as_bytes()));
    match unsigned.as_bytes() {
        [
            b'0',
            b'x' | b'X',
            b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F',
            ..,
        ] => i64::from_str_radix(&unsigned[2..], 16).ok().map(|found| {
            int(if token.starts_with('-') {
                -found
            } else {
                found
            })
        }),
        // Octal to JavaScript, and a postcode to people.
        [b'0', b'0'..=b'9', ..] => None,
        b"0" if token.starts_with('-') => Some(Typed::Double(-0.0)),
        b"Infinity" | b"NaN" => token.parse().ok().map(Typed::Double),
        digits @ [_, ..] if digits.iter().all(u8::is_ascii_digit) => {
            Some(token.parse().map_or_else(|_| exact(), int))
        }
        [b'0'..=b'9' | b'.', ..] => {
            let double = token.parse().ok()?;
            let is_double =
                is_in_range(token, double) && significant_digits(token) <= DOUBLE_DIGITS;
            Some(if is_double {
                Typed::Double(double)
            } else {
                exact()
            })
        }
        _ => None,
    }
}

/// Zeros at either end say nothing that a double would lose.
fn significant_digits(token: &str) -> usize {
    let mantissa = token.split(['e', 'E']).next().unwrap_or(token);
    let digits = mantissa.trim_matches(['+', '-', '.', '0']);
    digits.bytes().filter(u8::is_ascii_digit).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quotient_is_the_double_that_its_digits_parse_to() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut decided = 0;
        for _ in 0..100_000 {
            let places = random.usize(1..=MOST_DIGITS);
            let limit = TOO_FINE >> random.u32(..50);
            let any = random.u64(1..limit);
            // Multiples of a power of five divide with no remainder, and can lie between two doubles.
            for digits in [any, any.next_multiple_of(5_u64.pow(places as u32))] {
                let expected: f64 = format!("{digits}e-{places}").parse().unwrap();
                if let Some(double) = quotient(digits, places) {
                    assert_eq!(double, expected, "{digits}e-{places}");
                    decided += 1;
                }
            }
        }
        // Half of the numbers are such multiples, which are left undecided.
        assert!(decided > 95_000, "{decided}");
    }

    #[test]
    fn the_quick_ways_read_what_the_general_one_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut quick = 0;
        for _ in 0..100_000 {
            let mut text = "7".repeat(random.usize(..2 * BEFORE)) + ":";
            let at = text.len();
            for sign in [["", "-"], ["", "."], ["", "."]] {
                text += sign[random.usize(..2)];
                let most = 1 << random.u32(..6);
                text.extend((0..random.usize(..most)).map(|_| random.digit(10)));
            }
            text += [",", "}", " ", "e1,", "x,"][random.usize(..5)];
            text += &"7".repeat(random.usize(..2 * BEFORE));
            let (mut ours, mut general) = (Vec::new(), Vec::new());
            if let Some(read) = write_short(text.as_bytes(), at, &mut ours) {
                assert_eq!(
                    any(text.as_bytes(), at, &mut general).ok(),
                    Some(read),
                    "{text}"
                );
                assert_eq!(ours, general, "{text}");
                quick += 1;
            }
        }
        assert!(quick > 10_000, "{quick}");
    }
}
