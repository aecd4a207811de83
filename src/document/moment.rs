//! Dates that stand in text: ISO 8601, and JavaScript's `String(date)`.
//!
//! Both passes read every such text, so these readers go by position and allocate nothing. They
//! take only what has one meaning, and only the years 1 to 9999 to the microsecond.

use super::spell::DATES;

const MICROS_A_SECOND: i64 = 1_000_000;
const MICROS_A_DAY: i64 = 86_400 * MICROS_A_SECOND;

const MONTHS: [&[u8]; 12] = [
    b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec",
];
/// From Thursday, which 1970-01-01 was.
const WEEKDAYS: [&[u8]; 7] = [b"Thu", b"Fri", b"Sat", b"Sun", b"Mon", b"Tue", b"Wed"];

/// An instant that a text spells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    /// Since 1970 in UTC. A text without a zone is taken to be in UTC.
    pub micros: i64,
    /// The minutes by which the text's zone is ahead of UTC, if it names one.
    pub offset: Option<i16>,
}

impl Moment {
    /// The length of `2024-03-01`, the one spelling that has no time.
    pub const DAY_BYTES: usize = 10;

    /// Reads `2024-03-01`, or that with a time, such as `2024-03-01T08:00:00.25+02:00`.
    #[inline]
    pub fn from_iso(text: &[u8]) -> Option<Self> {
        let [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2, rest @ ..] = text else {
            return None;
        };
        let year = 100 * two_digits(*y1, *y2)? + two_digits(*y3, *y4)?;
        let days = days_since_1970(year, two_digits(*m1, *m2)?, two_digits(*d1, *d2)?)?;
        let (time, zone) = match rest {
            [] => (0, rest),
            [b'T' | b't' | b' ', time @ ..] => time_of_day(time)?,
            _ => return None,
        };
        let offset = match zone {
            [] => None,
            [b'Z' | b'z'] => Some(0),
            _ => Some(offset_minutes(zone)?),
        };
        Self::local(days * MICROS_A_DAY + time, offset)
    }

    /// Reads `Tue Mar 05 2024 08:00:00 GMT+0100`, with or without the zone's name in parentheses.
    pub fn from_javascript(text: &[u8]) -> Option<Self> {
        let (date, name) = text.split_first_chunk::<33>()?;
        let is_framed = [3, 7, 10, 15].iter().all(|at| date[*at] == b' ')
            && date[24..28] == *b" GMT"
            && matches!(name, [] | [b' ', b'(', .., b')']);
        if !is_framed {
            return None;
        }
        let month = MONTHS.iter().position(|month| **month == date[4..7])? as i64 + 1;
        let year = 100 * two_digits(date[11], date[12])? + two_digits(date[13], date[14])?;
        let days = days_since_1970(year, month, two_digits(date[8], date[9])?)?;
        let (time, rest) = time_of_day(&date[16..24])?;
        if !rest.is_empty()
            || date[21] != b':'
            || *WEEKDAYS[days.rem_euclid(7) as usize] != date[..3]
        {
            return None;
        }
        Self::local(
            days * MICROS_A_DAY + time,
            Some(offset_minutes(&date[28..])?),
        )
    }

    /// The instant at which clocks in a zone show this time.
    fn local(micros: i64, offset: Option<i16>) -> Option<Self> {
        let micros = micros - i64::from(offset.unwrap_or(0)) * 60 * MICROS_A_SECOND;
        if !DATES.contains(&micros.div_euclid(1000)) {
            return None;
        }
        Some(Self { micros, offset })
    }
}

#[inline(always)]
fn two_digits(tens: u8, ones: u8) -> Option<i64> {
    if !tens.is_ascii_digit() || !ones.is_ascii_digit() {
        return None;
    }
    Some(i64::from(10 * (tens - b'0') + (ones - b'0')))
}

/// For the years 0 to 9999. `None` for a day that the calendar does not have.
#[inline(always)]
pub fn days_since_1970(year: i64, month: i64, day: i64) -> Option<i64> {
    /// From 0000-03-01.
    const DAYS_TO_1970: i64 = 719_468;
    const DAYS_OF_400_YEARS: i64 = 146_097;
    jiff::civil::Date::new(year as i16, month as i8, day as i8).ok()?;
    // In a year that starts with March, the leap day is last, and five months have 153 days.
    // The calendar repeats every 400 years, and one more round keeps all numbers positive.
    let (year, month) = match month as u32 {
        month @ (1 | 2) => (year as u32 + 399, month + 9),
        month => (year as u32 + 400, month - 3),
    };
    let days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    Some(i64::from(days) + day - 1 - DAYS_OF_400_YEARS - DAYS_TO_1970)
}

/// The microseconds of `08:00`, `08:00:00` or `08:00:00.25`, and the text that follows.
#[inline(always)]
fn time_of_day(text: &[u8]) -> Option<(i64, &[u8])> {
    let [h1, h2, b':', m1, m2, rest @ ..] = text else {
        return None;
    };
    let hour = two_digits(*h1, *h2)?;
    let minute = two_digits(*m1, *m2)?;
    let (second, fraction, rest) = match rest {
        [b':', s1, s2, b'.', digits @ ..] => {
            let (fraction, rest) = fraction_of_second(digits)?;
            (two_digits(*s1, *s2)?, fraction, rest)
        }
        [b':', s1, s2, rest @ ..] => (two_digits(*s1, *s2)?, 0, rest),
        _ => (0, 0, rest),
    };
    if hour > 23 || minute > 59 || second > 59 {
        return None;
    }
    Some((
        ((hour * 60 + minute) * 60 + second) * MICROS_A_SECOND + fraction,
        rest,
    ))
}

/// The microseconds of up to nine digits, unless they are finer, and the text that follows.
#[inline(always)]
fn fraction_of_second(text: &[u8]) -> Option<(i64, &[u8])> {
    /// What the digit at each place is worth. Past the microseconds only zeros may stand.
    const WORTH: [i64; 9] = [100_000, 10_000, 1000, 100, 10, 1, 0, 0, 0];
    let mut micros = 0;
    let mut places = 0;
    for (byte, worth) in text.iter().zip(WORTH) {
        if !byte.is_ascii_digit() {
            break;
        }
        if worth == 0 && *byte != b'0' {
            return None;
        }
        micros += i64::from(byte - b'0') * worth;
        places += 1;
    }
    if places == 0 {
        return None;
    }
    Some((micros, &text[places..]))
}

/// Reads `+02:00`, `+0200` or `+02`.
fn offset_minutes(text: &[u8]) -> Option<i16> {
    let [sign @ (b'+' | b'-'), h1, h2, rest @ ..] = text else {
        return None;
    };
    let hours = two_digits(*h1, *h2)?;
    let minutes = match rest {
        [] => 0,
        [b':', m1, m2] | [m1, m2] => two_digits(*m1, *m2)?,
        _ => return None,
    };
    if hours > 23 || minutes > 59 {
        return None;
    }
    let offset = (60 * hours + minutes) as i16;
    Some(if *sign == b'-' { -offset } else { offset })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::spell;

    #[test]
    fn every_day_reads_back() {
        for millis in DATES.step_by(7_777_777_777) {
            let moment = Moment::from_iso(&spell::date(millis, b'T')).unwrap();
            assert_eq!(moment.micros, 1000 * millis);
        }
    }

    #[test]
    fn iso_text_gives_its_instant_and_offset() {
        let cases = [
            ("1970-01-02", Some((MICROS_A_DAY, None))),
            ("1970-01-01 00:01", Some((60_000_000, None))),
            ("1970-01-01T00:00:00.000001Z", Some((1, Some(0)))),
            ("1970-01-01T00:00:00.250000000z", Some((250_000, Some(0)))),
            ("1970-01-01T01:30:00+01:30", Some((0, Some(90)))),
            ("1969-12-31T19:00:00-0500", Some((0, Some(-300)))),
            ("1970-01-01T00:00:00.0000001Z", None),
            ("1970-01-01T00:00:00.Z", None),
            ("2023-02-29", None),
            ("0000-01-01", None),
            ("0001-01-01T00:00:00+01:00", None),
            ("2016-12-31T23:59:60Z", None),
            ("2024-03-01T08:00:00Z ", None),
            ("2024-03-01-7", None),
        ];
        for (text, expected) in cases {
            let found = Moment::from_iso(text.as_bytes()).map(|it| (it.micros, it.offset));
            assert_eq!(found, expected, "{text}");
        }
    }

    #[test]
    fn javascript_text_must_have_the_right_weekday() {
        let read = |text: &str| Moment::from_javascript(text.as_bytes());
        let expected = Moment::from_iso(b"2024-03-05T08:00:00+01:00");
        assert_eq!(read("Tue Mar 05 2024 08:00:00 GMT+0100"), expected);
        assert_eq!(read("Tue Mar 05 2024 08:00:00 GMT+0100 (CET)"), expected);
        assert_eq!(read("Wed Mar 05 2024 08:00:00 GMT+0100"), None);
        assert_eq!(read("Tue Mar 05 2024 08:00:00 GMT+0100 and later"), None);
    }
}
