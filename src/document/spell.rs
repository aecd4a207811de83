//! How single values are spelled as text, and read back from it.

use std::ops::RangeInclusive;

use base64::Engine;

/// Milliseconds from 0001-01-01 to the end of 9999: the dates that have an ISO 8601 spelling.
pub const DATES: RangeInclusive<i64> = -62_135_596_800_000..=253_402_300_799_999;

#[inline]
pub fn int(out: &mut Vec<u8>, value: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// The shortest digits that read back exactly, or `NaN`, `Infinity` or `-Infinity`.
#[inline]
pub fn double(out: &mut Vec<u8>, value: f64) {
    let mut buffer = zmij::Buffer::new();
    let text = match value {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => buffer.format(value),
    };
    out.extend_from_slice(text.as_bytes());
}

/// `2020-01-02T03:04:05.678` for milliseconds within [`DATES`], with `separator` in place of the `T`.
#[inline]
pub fn date(millis: i64, separator: u8) -> [u8; 23] {
    const DAY: u64 = 86_400_000;
    // Counting from 0000-03-01 puts each leap day last in its year, century and era.
    let since_march = (millis - DATES.start()) as u64 + 306 * DAY;
    let (days, time) = ((since_march / DAY) as u32, (since_march % DAY) as u32);
    let (century, day_of_century) = ((4 * days + 3) / 146_097, (4 * days + 3) % 146_097 / 4);
    let (year, day_of_year) = ((4 * day_of_century + 3) / 1461, (4 * day_of_century + 3) % 1461 / 4);
    let (month, day) = ((5 * day_of_year + 461) / 153, (5 * day_of_year + 461) % 153 / 5 + 1);
    let (year, month) = if month > 12 { (100 * century + year + 1, month - 12) } else { (100 * century + year, month) };

    let mut text = *b"0000-00-00T00:00:00.000";
    let (hour, minute, second, milli) = (time / 3_600_000, time / 60_000 % 60, time / 1000 % 60, time % 1000);
    let pairs = [year / 100, year % 100, month, day, hour, minute, second, milli / 10];
    for (at, pair) in [0, 2, 5, 8, 11, 14, 17, 20].into_iter().zip(pairs) {
        text[at] += (pair / 10) as u8;
        text[at + 1] += (pair % 10) as u8;
    }
    text[22] += (milli % 10) as u8;
    text[10] = separator;
    text
}

/// The lower-case hex digits of four bytes, without a branch or a table.
#[inline(always)]
fn hex_word(bytes: [u8; 4]) -> [u8; 8] {
    let mut word = u64::from(u32::from_le_bytes(bytes));
    word = (word | word << 16) & 0x0000_FFFF_0000_FFFF;
    word = (word | word << 8) & 0x00FF_00FF_00FF_00FF;
    let nibbles = (word >> 4 | word << 8) & 0x0F0F_0F0F_0F0F_0F0F;
    let letters = (nibbles + 0x0606_0606_0606_0606) >> 4 & 0x0101_0101_0101_0101;
    (nibbles + 0x3030_3030_3030_3030 + letters * 39).to_le_bytes()
}

#[inline(always)]
pub fn object_id(bytes: [u8; 12]) -> [u8; 24] {
    let mut text = [0; 24];
    for (digits, word) in text.as_chunks_mut().0.iter_mut().zip(bytes.as_chunks().0) {
        *digits = hex_word(*word);
    }
    text
}

#[inline]
pub fn uuid(bytes: [u8; 16]) -> [u8; 36] {
    let words: [[u8; 8]; 4] = std::array::from_fn(|word| hex_word(bytes.as_chunks().0[word]));
    let (digits, mut text) = (words.as_flattened(), [b'-'; 36]);
    for (hyphens, group) in [0..8, 8..12, 12..16, 16..20, 20..32].into_iter().enumerate() {
        text[group.start + hyphens..group.end + hyphens].copy_from_slice(&digits[group]);
    }
    text
}

pub fn hex(out: &mut Vec<u8>, bytes: &[u8]) {
    let start = out.len();
    out.resize(start + 2 * bytes.len(), 0);
    const_hex::encode_to_slice(bytes, &mut out[start..]).expect("room for two digits a byte");
}

pub fn base64(out: &mut Vec<u8>, bytes: &[u8]) {
    let start = out.len();
    out.resize(start + 4 * bytes.len().div_ceil(3), 0);
    base64::engine::general_purpose::STANDARD.encode_slice(bytes, &mut out[start..]).expect("room for padded base64");
}

/// The ObjectId that is spelled exactly so.
#[inline]
pub fn parse_object_id(text: &[u8]) -> Option<[u8; 12]> {
    let bytes = const_hex::decode_to_array(<&[u8; 24]>::try_from(text).ok()?).ok()?;
    (object_id(bytes) == text).then_some(bytes)
}

/// The UUID that is spelled exactly so.
#[inline]
pub fn parse_uuid(text: &[u8]) -> Option<[u8; 16]> {
    let text: &[u8; 36] = text.try_into().ok()?;
    let mut digits = [0; 32];
    digits.iter_mut().zip(text.iter().filter(|byte| **byte != b'-')).for_each(|(digit, byte)| *digit = *byte);
    const_hex::decode_to_array(digits).ok().filter(|bytes| uuid(*bytes) == *text)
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

/// The milliseconds of an ISO 8601 date or time that has no finer digits. Without an offset it is in UTC.
pub fn parse_date(text: &[u8]) -> Option<i64> {
    if !matches!(text, [_, _, _, _, b'-', ..]) || text.contains(&b'[') || text.get(17..19) == Some(b"60") {
        return None;
    }
    let pieces = jiff::fmt::temporal::Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = pieces.to_numeric_offset().map_or(0, |offset| i128::from(offset.seconds()));
    let nanos = local.duration_since(jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0)).as_nanos() - offset * 1_000_000_000;
    (nanos % 1_000_000 == 0).then_some((nanos / 1_000_000) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let (id, token) = (b"65a1b2c3d4e5f60718293a4b", b"00112233-4455-6677-8899-aabbccddeeff");
        assert_eq!(parse_object_id(id).map(object_id), Some(*id));
        assert_eq!(parse_uuid(token).map(uuid), Some(*token));
        assert_eq!(parse_object_id(&id.to_ascii_uppercase()), None);
        assert_eq!([&b"-12"[..], b"012", b"-0"].map(parse_int), [Some(-12), None, None]);
    }
}
