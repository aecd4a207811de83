//! Cuts a date to the first moment of its year, in the type and spelling that it has.
//!
//! The year is the one that a text names, and for any other date the one in UTC.

use jiff::SignedDuration;
use jiff::civil::{Date, date};
use jiff::fmt::strtime;
use jiff::tz::Offset;

use super::tokens::write_string;
use crate::document::{Moment, Value, close_document, open_document, spell, tag};
use crate::mapping::Spelling;

const UNIX_EPOCH: Date = date(1970, 1, 1);
const LONGEST_PLACEHOLDER: usize = "not specified".len();
const DOTNET_EPOCH: Date = date(1, 1, 1);

/// Appends the cut value as it stands in BSON. `None` if it is no date in any of these spellings,
/// nor in one that is always read.
pub(super) fn write_year(value: Value, parse: &[Spelling], out: &mut Vec<u8>) -> Option<()> {
    match value.tag {
        tag::DATE => out.extend(cut_count(value.int(), UNIX_EPOCH, 1000)?.to_le_bytes()),
        tag::INT64 => out.extend(cut_number(value.int(), parse)?.to_le_bytes()),
        tag::INT32 => {
            let cut = i32::try_from(cut_number(value.int(), parse)?).ok()?;
            out.extend(cut.to_le_bytes());
        }
        tag::DOUBLE if value.double().is_finite() => {
            let cut = cut_number(value.double().floor() as i64, parse)?;
            out.extend((cut as f64).to_le_bytes());
        }
        tag::STRING | tag::SYMBOL => {
            let cut = cut_text(str::from_utf8(value.text()).ok()?, parse)?;
            write_string(out, |out| out.extend(cut.as_bytes()));
        }
        tag::TIMESTAMP => {
            let seconds = (value.int() as u64 >> 32) as i64;
            out.extend(((cut_count(seconds, UNIX_EPOCH, 1)? as u64) << 32).to_le_bytes());
        }
        tag::ARRAY => {
            let cut = cut_number(ticks_with_offset(value, parse)?, &[Spelling::Ticks])?;
            let start = open_document(out);
            out.extend([tag::INT64, b'0', 0]);
            out.extend(cut.to_le_bytes());
            out.extend([tag::INT32, b'1', 0, 0, 0, 0, 0]);
            close_document(out, start);
        }
        _ => return None,
    }
    Some(())
}

/// The ticks of an array that is one date: .NET's `[ticks, offset]`.
pub(super) fn ticks_with_offset(array: Value, parse: &[Spelling]) -> Option<i64> {
    if array.tag != tag::ARRAY || !parse.contains(&Spelling::Ticks) {
        return None;
    }
    let mut numbers = array.elements().map(|it| super::tokens::whole(it.ok()?.1));
    match (numbers.next(), numbers.next(), numbers.next()) {
        (Some(ticks), Some(Some(minutes)), None) if minutes.unsigned_abs() < 24 * 60 => ticks,
        _ => None,
    }
}

fn cut_number(number: i64, parse: &[Spelling]) -> Option<i64> {
    let (first, last) = Spelling::EPOCH_SECONDS;
    let cut = |spelling: &Spelling| match spelling {
        Spelling::EpochSeconds => cut_count(number, UNIX_EPOCH, 1),
        Spelling::EpochMillis => cut_count(number, UNIX_EPOCH, 1000),
        Spelling::EpochMicros => cut_count(number, UNIX_EPOCH, 1_000_000),
        Spelling::Ticks => cut_count(number, DOTNET_EPOCH, 10_000_000),
        // 0 is a placeholder, and such a small number is a year already.
        Spelling::Epoch if number == 0 || (1800..=2100).contains(&number) => Some(number),
        Spelling::Epoch if (first..=last).contains(&number) => cut_count(number, UNIX_EPOCH, 1),
        Spelling::Epoch if (1000 * first..=1000 * last).contains(&number) => {
            cut_count(number, UNIX_EPOCH, 1000)
        }
        _ => None,
    };
    parse.iter().chain([&Spelling::Epoch]).find_map(cut)
}

/// Cuts a number of units since an epoch.
fn cut_count(count: i64, epoch: Date, units_a_second: i64) -> Option<i64> {
    let epoch = epoch.at(0, 0, 0, 0);
    let since = SignedDuration::from_secs(count.div_euclid(units_a_second));
    let year = epoch.checked_add(since).ok()?.year();
    let start = Date::new(year, 1, 1)
        .ok()
        .filter(|_| year > 0)?
        .at(0, 0, 0, 0);
    Some(start.duration_since(epoch).as_secs() * units_a_second)
}

fn cut_text(text: &str, parse: &[Spelling]) -> Option<String> {
    // A placeholder such as `n/a` or `0000-00-00` tells nothing, and a year is cut already.
    let is_placeholder =
        text.trim().len() <= LONGEST_PLACEHOLDER && !text.contains(char::is_numeric);
    let is_zero = text.chars().all(|it| "0-/.: TZ".contains(it));
    if is_placeholder || is_zero || (text.len() == 4 && text.parse::<u16>().is_ok()) {
        return Some(text.into());
    }
    for spelling in parse {
        if let Spelling::Pattern(pattern) = spelling
            && let Ok(day) = strtime::parse(pattern, text).and_then(|read| read.to_date())
        {
            return spell_start(day.year(), pattern);
        }
    }
    if let Some((_, offset)) = spell::parse_instant(text.as_bytes()) {
        let pattern = match offset {
            _ if text.len() == Moment::DAY_BYTES => "%F",
            Some(_) => "%FT%TZ",
            None => "%FT%T",
        };
        return spell_start(text.get(..4)?.parse().ok()?, pattern);
    }
    if Moment::from_javascript(text.as_bytes()).is_some() {
        return spell_start(text[11..15].parse().ok()?, "%a %b %d %Y %T GMT+0000");
    }
    Some(cut_number(spell::parse_int(text.as_bytes())?, parse)?.to_string())
}

fn spell_start(year: i16, pattern: &str) -> Option<String> {
    let start = Date::new(year, 1, 1).ok()?.at(0, 0, 0, 0);
    strtime::format(pattern, Offset::UTC.to_timestamp(start).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_keeps_its_spelling() {
        let cases = [
            ("1990-05-06", None, Some("1990-01-01")),
            ("1990-05-06 07:08:09", None, Some("1990-01-01T00:00:00")),
            (
                "1990-12-31T23:00:00-05:00",
                None,
                Some("1990-01-01T00:00:00Z"),
            ),
            (
                "Tue Mar 05 2024 08:00:00 GMT+0100 (CET)",
                None,
                Some("Mon Jan 01 2024 00:00:00 GMT+0000"),
            ),
            ("06/05/1990", Some("%d/%m/%Y"), Some("01/01/1990")),
            ("1700000000", None, Some("1672531200")),
            ("1700000000000", None, Some("1672531200000")),
            ("-1", Some("epoch_ms"), Some("-31536000000")),
            (
                "638400000000000000",
                Some("ticks"),
                Some("638396640000000000"),
            ),
            ("06/05/1990", None, None),
            ("1990", None, Some("1990")),
            ("n/a", None, Some("n/a")),
            ("0000-00-00", None, Some("0000-00-00")),
            ("the sixth of May", None, None),
        ];
        for (text, spelling, expected) in cases {
            let parse: Vec<Spelling> = spelling.iter().map(|it| it.parse().unwrap()).collect();
            assert_eq!(cut_text(text, &parse).as_deref(), expected, "{text}");
        }
    }
}
