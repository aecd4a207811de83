//! How single values are spelled as text, and read back from it.

use std::ops::RangeInclusive;

use base64::Engine;
use wide::bytemuck::cast;
use wide::{i8x16, i16x8, u8x16, u16x8};

use crate::append::Append;

/// Milliseconds from 0001-01-01 to the end of 9999: the dates that have an ISO 8601 spelling.
pub const DATES: RangeInclusive<i64> = -62_135_596_800_000..=253_402_300_799_999;

/// The numbers that [`eight_digits`] takes.
const SHORT: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The digits as numbers, in the order of their text. Most integers and doubles are short, and
/// spelling them in a register spares the wait for a buffer that was written byte by byte.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007F_0000_007F;
    let pairs = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (pairs * 103) >> 10 & 0x000F_000F_000F_000F;
    tens | (pairs - 10 * tens) << 8
}

/// Appends the first `len` bytes of a word.
#[inline(always)]
fn word(out: &mut Vec<u8>, word: u64, len: usize) {
    out.put_first(&word.to_le_bytes(), len);
}

#[inline(always)]
fn short_int(out: &mut Vec<u8>, number: u64) {
    let digits = eight_digits(number);
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    word(out, (digits | ZEROS) >> (8 * zeros), 8 - zeros);
}

#[inline(always)]
pub fn int(out: &mut Vec<u8>, value: i64) {
    match value as u64 {
        short @ ..SHORT => short_int(out, short),
        _ => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
    }
}

/// The shortest digits that read back exactly, or `NaN`, `Infinity` or `-Infinity`.
#[inline(always)]
pub fn double(out: &mut Vec<u8>, value: f64) {
    const PLACES: u64 = SHORT / 10;
    // No two numbers of 15 digits are one double, so if these read back, no others are shorter.
    let units = (value.abs() * PLACES as f64 + 0.5) as i64;
    if !(1e-4..SHORT as f64).contains(&value.abs()) || units as f64 / PLACES as f64 != value.abs() {
        return long_double(out, value);
    }
    word(out, b'-'.into(), usize::from(value < 0.0));
    short_int(out, units as u64 / PLACES);
    let fraction = eight_digits(units as u64 % PLACES);
    word(
        out,
        (fraction | ZEROS) & !0xFF | u64::from(b'.'),
        8 - (fraction | 1 << 8).leading_zeros() as usize / 8,
    );
}

#[inline(never)]
fn long_double(out: &mut Vec<u8>, value: f64) {
    let mut buffer = zmij::Buffer::new();
    let text = match value {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => buffer.format(value),
    };
    out.extend_from_slice(text.as_bytes());
}

/// `2020-01-02T03:04:05.678` for milliseconds within [`DATES`], with `separator` in place of the
/// `T`.
#[inline]
pub fn date(millis: i64, separator: u8) -> [u8; 23] {
    const DAY: u64 = 86_400_000;
    // Counting from 0000-03-01 puts each leap day last in its year, century and era.
    let since_march = (millis - DATES.start()) as u64 + 306 * DAY;
    let days = (since_march / DAY) as u32;
    let time = (since_march % DAY) as u32;
    let century = (4 * days + 3) / 146_097;
    let day_of_century = (4 * days + 3) % 146_097 / 4;
    let year = (4 * day_of_century + 3) / 1461;
    let day_of_year = (4 * day_of_century + 3) % 1461 / 4;
    let month = (5 * day_of_year + 461) / 153;
    let day = (5 * day_of_year + 461) % 153 / 5 + 1;
    let (year, month) = if month > 12 {
        (100 * century + year + 1, month - 12)
    } else {
        (100 * century + year, month)
    };

    let mut text = *b"0000-00-00T00:00:00.000";
    let hour = time / 3_600_000;
    let minute = time / 60_000 % 60;
    let second = time / 1000 % 60;
    let milli = time % 1000;
    let pairs = [
        year / 100,
        year % 100,
        month,
        day,
        hour,
        minute,
        second,
        milli / 10,
    ];
    for (at, pair) in [0, 2, 5, 8, 11, 14, 17, 20].into_iter().zip(pairs) {
        text[at] += (pair / 10) as u8;
        text[at + 1] += (pair % 10) as u8;
    }
    text[22] += (milli % 10) as u8;
    text[10] = separator;
    text
}

/// The lower-case hex digit of each number below 16.
#[inline(always)]
fn hex_digits(nibbles: u8x16) -> u8x16 {
    let is_letter: u8x16 = cast(cast::<_, i8x16>(nibbles).simd_gt(i8x16::splat(9)));
    nibbles + u8x16::splat(b'0') + (is_letter & u8x16::splat(b'a' - b'9' - 1))
}

#[inline(always)]
fn hex_of_16(bytes: [u8; 16]) -> [u8; 32] {
    let low = u8x16::new(bytes) & u8x16::splat(0xF);
    let high = cast::<_, u8x16>(cast::<_, u16x8>(bytes) >> 4_u32) & u8x16::splat(0xF);
    cast([
        hex_digits(u8x16::unpack_low(high, low)),
        hex_digits(u8x16::unpack_high(high, low)),
    ])
}

#[inline(always)]
pub fn object_id(bytes: [u8; 12]) -> [u8; 24] {
    let [a, b, c]: [u32; 3] = cast(bytes);
    let [text @ .., _]: [[u8; 8]; 4] = cast(hex_of_16(cast([a, b, c, 0])));
    cast(text)
}

#[inline]
pub fn uuid(bytes: [u8; 16]) -> [u8; 36] {
    let digits = hex_of_16(bytes);
    let mut text = [b'-'; 36];
    for (hyphens, group) in [0..8, 8..12, 12..16, 16..20, 20..32]
        .into_iter()
        .enumerate()
    {
        text[group.start + hyphens..group.end + hyphens].copy_from_slice(&digits[group]);
    }
    text
}

pub fn hex(out: &mut Vec<u8>, bytes: &[u8]) {
    let start = out.len();
    out.resize(start + 2 * bytes.len(), 0);
    const_hex::encode_to_slice(bytes, &mut out[start..]).expect("room for two digits a byte");
}

/// Base64 with padding, in the processor's vector instructions where the crate has them.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub static BASE64: std::sync::LazyLock<base64::engine::Simd> = std::sync::LazyLock::new(|| {
    base64::engine::Simd::standard(base64::engine::general_purpose::PAD)
});
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use base64::engine::general_purpose::STANDARD as BASE64;

pub fn base64(out: &mut Vec<u8>, bytes: &[u8]) {
    let start = out.len();
    out.resize(start + 4 * bytes.len().div_ceil(3), 0);
    BASE64
        .encode_slice(bytes, &mut out[start..])
        .expect("room for padded base64");
}

/// The ObjectId that is spelled exactly so.
#[inline(always)]
pub fn parse_object_id(text: &[u8]) -> Option<[u8; 12]> {
    let text: &[u8; 24] = text.try_into().ok()?;
    let front = parse_hex(*text.first_chunk()?)?;
    let back = parse_hex(*text.last_chunk()?)?;
    // The two overlap in the id's second third.
    let [a, b, _, c]: [u32; 4] = cast(u8x16::narrow_i16x8(front, back));
    Some(cast([a, b, c]))
}

/// The eight bytes that 16 lower-case hex digits spell. They are checked by spelling the result.
#[inline(always)]
fn parse_hex(digits: [u8; 16]) -> Option<i16x8> {
    let digits = u8x16::new(digits);
    let is_letter: u8x16 = cast(cast::<_, i8x16>(digits).simd_gt(i8x16::splat(b'9' as i8)));
    let nibbles = (digits + (is_letter & u8x16::splat(9))) & u8x16::splat(0xF);
    let pairs: u16x8 = cast(nibbles);
    let bytes = (pairs << 4_u32 | pairs >> 8_u32) & u16x8::splat(0xFF);
    (hex_digits(nibbles) == digits).then(|| cast(bytes))
}

/// The UUID that is spelled exactly so.
#[inline]
pub fn parse_uuid(text: &[u8]) -> Option<[u8; 16]> {
    let text: &[u8; 36] = text.try_into().ok()?;
    let mut digits = [0; 32];
    for (digit, byte) in digits
        .iter_mut()
        .zip(text.iter().filter(|byte| **byte != b'-'))
    {
        *digit = *byte;
    }
    const_hex::decode_to_array(digits)
        .ok()
        .filter(|bytes| uuid(*bytes) == *text)
}

/// The integer that is spelled exactly so.
#[inline]
pub fn parse_int(text: &[u8]) -> Option<i64> {
    if !matches!(text, [b'-' | b'0'..=b'9', ..]) || text.len() > 20 {
        return None;
    }
    let value = str::from_utf8(text).ok()?.parse().ok()?;
    (itoa::Buffer::new().format(value).as_bytes() == text).then_some(value)
}

/// The milliseconds of an ISO 8601 date or time that has no finer digits.
pub fn parse_date(text: &[u8]) -> Option<i64> {
    let (nanos, _) = parse_instant(text)?;
    if nanos % 1_000_000 != 0 {
        return None;
    }
    Some((nanos / 1_000_000) as i64)
}

/// Any ISO 8601 date or time, as [`instant_of`] gives it.
pub fn parse_instant(text: &[u8]) -> Option<(i128, Option<i16>)> {
    if !matches!(text, [_, _, _, _, b'-', ..])
        || text.contains(&b'[')
        || text.get(17..19) == Some(b"60")
    {
        return None;
    }
    let pieces = jiff::fmt::temporal::Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Some(instant_of(local, pieces.to_numeric_offset()))
}

/// The nanoseconds since 1970 in UTC, and the offset in minutes. A time without one is in UTC.
pub fn instant_of(
    local: jiff::civil::DateTime,
    offset: Option<jiff::tz::Offset>,
) -> (i128, Option<i16>) {
    let seconds = offset.map(|offset| offset.seconds());
    let nanos = local
        .duration_since(jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0))
        .as_nanos();
    let minutes = seconds.map(|seconds| (seconds / 60) as i16);
    (
        nanos - i128::from(seconds.unwrap_or(0)) * 1_000_000_000,
        minutes,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelled_as_the_libraries_spell_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = (0..18).flat_map(|power| [-1, 0, 1].map(|step| 10i64.pow(power) + step));
        for number in (0..20_000)
            .map(|_| random.i64(..) >> random.u32(..64))
            .chain(edges)
        {
            let mut out = Vec::new();
            int(&mut out, number);
            assert_eq!(out, number.to_string().as_bytes());
            for places in 0..12 {
                let value = number as f64 / 10f64.powi(places);
                out.clear();
                double(&mut out, value);
                assert_eq!(
                    str::from_utf8(&out).unwrap(),
                    zmij::Buffer::new().format(value)
                );
            }
        }
    }

    #[test]
    fn dates_read_back_across_the_whole_range() {
        assert_eq!(&date(*DATES.start(), b'T'), b"0001-01-01T00:00:00.000");
        assert_eq!(&date(*DATES.end(), b' '), b"9999-12-31 23:59:59.999");
        for millis in DATES.step_by(7_777_777_777) {
            assert_eq!(parse_date(&date(millis, b'T')), Some(millis));
        }
        assert_eq!(parse_date(b"1970-01-01T01:00:00+01:00"), Some(0));
        assert_eq!(parse_date(b"1970-01-01T00:00:00.0001Z"), None);
    }

    #[test]
    fn ids_read_back_only_from_their_own_spelling() {
        let id = b"65a1b2c3d4e5f60718293a4b";
        let token = b"00112233-4455-6677-8899-aabbccddeeff";
        assert_eq!(parse_object_id(id).map(object_id), Some(*id));
        assert_eq!(parse_uuid(token).map(uuid), Some(*token));
        for (at, byte) in (0..id.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
            let mut text = *id;
            text[at] = byte;
            let expected = const_hex::decode_to_array(text).ok();
            let expected = expected.filter(|_| !byte.is_ascii_uppercase());
            assert_eq!(parse_object_id(&text), expected);
            assert!(expected.is_none_or(|id| object_id(id) == text));
        }
        assert_eq!(
            [&b"-12"[..], b"012", b"-0"].map(parse_int),
            [Some(-12), None, None]
        );
    }
}
