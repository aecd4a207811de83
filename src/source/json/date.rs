//! ISO 8601 dates, over the whole range of BSON's.

use std::borrow::Cow;

use crate::document::{days_since_1970, spell};

const DAY: i64 = 86_400_000;
/// The calendar repeats every 400 years.
const CYCLE: i64 = 146_097 * DAY;

/// The form that the tools write, `2020-01-02T03:04:05.678Z` with up to three places. Gives its
/// length too.
#[inline(always)]
pub fn common(text: &[u8]) -> Option<(i64, usize)> {
    const PATTERN: &[u8; 19] = b"0000-00-00T00:00:00";
    let text: &[u8; 24] = text.first_chunk()?;
    let digits: [u8; 19] = std::array::from_fn(|at| text[at] ^ PATTERN[at]);
    let misfit =
        |any, (digit, mark): (&u8, &u8)| any | (*digit > if *mark == b'0' { 9 } else { 0 });
    if digits.iter().zip(PATTERN).fold(false, misfit) {
        return None;
    }
    let pair = |at: usize| u32::from(digits[at]) * 10 + u32::from(digits[at + 1]);
    let digit = |byte: u8| u32::from(byte - b'0');
    let (milli, len) = match text[19..] {
        [
            b'.',
            a @ b'0'..=b'9',
            b @ b'0'..=b'9',
            c @ b'0'..=b'9',
            b'Z',
        ] => (digit(a) * 100 + digit(b) * 10 + digit(c), 24),
        [b'.', a @ b'0'..=b'9', b @ b'0'..=b'9', b'Z', _] => (digit(a) * 100 + digit(b) * 10, 23),
        [b'.', a @ b'0'..=b'9', b'Z', ..] => (digit(a) * 100, 22),
        [b'Z', ..] => (0, 20),
        _ => return None,
    };
    let year = pair(0) * 100 + pair(2);
    let days = days_since_1970(year.into(), pair(5).into(), pair(8).into())?;
    let (hour, minute, second) = (pair(11), pair(14), pair(17));
    if hour > 23 || minute > 59 || second > 59 {
        return None;
    }
    let time = ((hour * 60 + minute) * 60 + second) * 1000 + milli;
    Some((days * DAY + i64::from(time), len))
}

/// Any ISO 8601 date or time, with a year of any length, that has no digits finer than
/// milliseconds. A leap second is none: BSON counts no such seconds, so it would have to become
/// another.
pub fn parse(text: &str) -> Option<i64> {
    if let Some((millis, _)) = common(text.as_bytes()).filter(|(_, len)| *len == text.len()) {
        return Some(millis);
    }
    let text = extended(text);
    let (year, rest) = text.split_at(1 + text.get(1..)?.find('-').filter(|len| *len >= 3)?);
    let cycles = i64::from(year.parse::<i32>().ok()?) - 2000;
    let millis = spell::parse_date(format!("{}{rest}", 2000 + cycles.rem_euclid(400)).as_bytes())?;
    (i128::from(millis) + i128::from(cycles.div_euclid(400)) * i128::from(CYCLE))
        .try_into()
        .ok()
}

/// `20240115T101500` as `2024-01-15T10:15:00`. The date and the time can each be in either form.
fn extended(text: &str) -> Cow<'_, str> {
    let mut text = Cow::from(text);
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    if digits(&text) == 8 && !text[8..].starts_with('-') {
        text = format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..]).into();
    }
    if let Some(time) = text
        .find(['T', 't', ' '])
        .map(|at| at + 1)
        .filter(|time| digits(&text[*time..]) == 6)
    {
        text = format!(
            "{}:{}:{}",
            &text[..time + 2],
            &text[time + 2..time + 4],
            &text[time + 4..]
        )
        .into();
    }
    text
}

/// Whether this is a time with digits finer than milliseconds.
pub fn is_finer(text: &str) -> bool {
    let time = jiff::fmt::temporal::Pieces::parse(text)
        .ok()
        .and_then(|pieces| pieces.time());
    time.is_some_and(|time| time.subsec_nanosecond() % 1_000_000 != 0)
}
