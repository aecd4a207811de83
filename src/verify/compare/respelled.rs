//! What a cell must hold that reads further spellings, or rounds.
//!
//! Conversion has quick readers of its own for these. Here libraries and plain arithmetic do the
//! same work, so that the two share no fault.

use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use crate::document::Kind;
use crate::mapping::Spelling;
use crate::plan::Cell;
use crate::target::Type;
use crate::verify::input::{InputValue, Number, ValueType};
use crate::verify::tables::Datum;

/// The nanoseconds since 1970 in UTC, and the minutes of the offset that their spelling names.
type Instant = (i128, Option<i64>);

/// Whether [`expected`] decides what this cell holds.
pub fn applies_to(cell: &Cell) -> bool {
    let is_number = matches!(
        cell.ty,
        Type::Int { .. } | Type::Double | Type::Decimal { .. }
    );
    let reads_more = cell.round || !cell.parse.is_empty() || cell.offset.is_some();
    reads_more && (is_number || cell.ty.micros_a_unit().is_some())
}

/// The cell's content, and that of its offset's cell.
pub fn expected(value: InputValue, cell: &Cell) -> Option<(Datum<'static>, Option<i64>)> {
    if cell.ty.micros_a_unit().is_some() {
        return date(value, &cell.ty, &cell.parse, cell.round);
    }
    if cell.ty == Type::Double && value.ty == ValueType::Double {
        return Some((Datum::double(value.double()), None));
    }
    let amount = || Number::parse(plain_amount(text(value)?)?.as_bytes());
    let number = match Number::of(value) {
        None if cell.parse.contains(&Spelling::Money) => amount()?,
        number => number?,
    };
    let to_places = |scale| {
        if cell.round {
            number.rounded(scale)
        } else {
            number
        }
    };
    let datum = match cell.ty {
        Type::Decimal { scale, .. } if cell.ty.is_wide_decimal() => {
            Datum::Wide(to_places(scale).reduced())
        }
        Type::Decimal { scale, .. } => Datum::Units(to_places(scale).units(scale)?),
        Type::Double => Datum::double(number.double()?),
        _ => Datum::Int(to_places(0).units(0)?.try_into().ok()?),
    };
    Some((datum, None))
}

/// A date as files have it, in microseconds, or a day as its number.
pub fn date(
    value: InputValue,
    ty: &Type,
    parse: &[Spelling],
    round: bool,
) -> Option<(Datum<'static>, Option<i64>)> {
    let (mut nanos, offset) = match value.ty {
        ValueType::DateTime => (i128::from(value.integer()) * 1_000_000, None),
        _ => {
            let mut readings = parse.iter().filter_map(|it| instant(value, it, round));
            let spelled = readings.find(|it| is_between(it, 1, 10_000));
            spelled.or_else(|| iso(text(value)?))?
        }
    };
    if *ty == Type::Day {
        nanos += i128::from(offset.unwrap_or(0)) * 60_000_000_000;
    }
    let micros_a_unit = i128::from(ty.micros_a_unit()?);
    let unit = 1000 * micros_a_unit;
    let (below, rest) = (nanos.div_euclid(unit), nanos.rem_euclid(unit));
    if rest != 0 && !round {
        return None;
    }
    let units = below + i128::from(2 * rest >= unit);
    let held = if *ty == Type::Day {
        units
    } else {
        units.checked_mul(micros_a_unit)?
    };
    Some((Datum::Int(held.try_into().ok()?), offset))
}

fn text(value: InputValue<'_>) -> Option<&str> {
    if value.kind(None) != Kind::String {
        return None;
    }
    str::from_utf8(value.text()).ok()
}

fn instant(value: InputValue, spelling: &Spelling, round: bool) -> Option<Instant> {
    let since_1970 = |places| {
        let number = Number::of(value)?;
        let number = if round {
            number.rounded(places)
        } else {
            number
        };
        Some((number.units(places)?, None))
    };
    match spelling {
        Spelling::Epoch => {
            // The very start of 2100 is the last instant that counts.
            let fits = |it: &Instant| is_between(it, 1980, 2100) || it.0 == start_of(2100);
            since_1970(9)
                .filter(fits)
                .or_else(|| since_1970(6).filter(fits))
        }
        Spelling::EpochSeconds => since_1970(9),
        Spelling::EpochMillis => since_1970(6),
        Spelling::EpochMicros => since_1970(3),
        Spelling::Ticks => ticks(value),
        Spelling::JavaScript => {
            let (date, _zone_name) = text(value)?.split_once(" (").unwrap_or((text(value)?, ""));
            patterned("%a %b %d %Y %H:%M:%S GMT%z", date)
        }
        Spelling::Pattern(pattern) => patterned(pattern, text(value)?),
        Spelling::Money | Spelling::Json => None,
    }
}

/// Whether it lies from the start of one year to just before that of another.
fn is_between((nanos, _): &Instant, first_year: i16, end_year: i16) -> bool {
    (start_of(first_year)..start_of(end_year)).contains(nanos)
}

/// The year 10000 has no dates of its own, so this counts from the end of the year before.
fn start_of(year: i16) -> i128 {
    let last = DateTime::constant(year - 1, 12, 31, 23, 59, 59, 999_999_999);
    in_utc(last, None).0 + 1
}

fn in_utc(local: DateTime, offset: Option<Offset>) -> Instant {
    let nanos = DateTime::constant(1970, 1, 1, 0, 0, 0, 0)
        .duration_until(local)
        .as_nanos();
    let seconds = offset.map(|offset| i64::from(offset.seconds()));
    (
        nanos - i128::from(seconds.unwrap_or(0)) * 1_000_000_000,
        seconds.map(|it| it / 60),
    )
}

fn iso(text: &str) -> Option<Instant> {
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Some(in_utc(local, pieces.to_numeric_offset()))
}

fn patterned(pattern: &str, text: &str) -> Option<Instant> {
    let read = BrokenDownTime::parse(pattern, text).ok()?;
    let is_cut_short = |year| year < 1000 && !text.contains(&format!("{year:04}"));
    if read.year().is_some_and(is_cut_short) {
        return None;
    }
    Some(in_utc(read.to_datetime().ok()?, read.offset()))
}

/// Ticks count from the year 1, in the local time of the offset that may follow them.
fn ticks(value: InputValue) -> Option<Instant> {
    let (mut count, mut offset) = (value, None);
    if value.ty == ValueType::Array {
        let parts: Vec<_> = value.fields().collect::<Result<_, _>>().ok()?;
        let [(_, first), (_, minutes)] = parts[..] else {
            return None;
        };
        let seconds = Number::of(minutes)?.units(0)?.checked_mul(60)?;
        (count, offset) = (
            first,
            Some(Offset::from_seconds(seconds.try_into().ok()?).ok()?),
        );
    }
    let (year_1, minutes) = in_utc(DateTime::constant(1, 1, 1, 0, 0, 0, 0), offset);
    Some((
        Number::of(count)?
            .units(0)?
            .checked_mul(100)?
            .checked_add(year_1)?,
        minutes,
    ))
}

/// An amount without its currency's sign and commas, and with a minus for its parentheses.
fn plain_amount(text: &str) -> Option<String> {
    let mut plain = String::new();
    for letter in text.chars() {
        match letter {
            '(' => plain.push('-'),
            '-' | '.' | '0'..='9' => plain.push(letter),
            ')' | ',' | ' ' | '$' | '€' | '£' | '¥' | '₹' => {}
            _ => return None,
        }
    }
    Some(plain)
}

/// Whether `found` is the JSON object or array that a text holds, without its white space.
pub fn is_json_in_text(found: Datum, value: InputValue) -> bool {
    let (Datum::Bytes(json @ [b'{' | b'[', ..]), Some(text)) = (found, text(value)) else {
        return false;
    };
    let parsed = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).ok();
    let solid = |byte: &&u8| !byte.is_ascii_whitespace();
    // The first test sees every string, and the second every digit, which parsing may round.
    parsed(json).is_some_and(|it| Some(it) == parsed(text.as_bytes()))
        && json
            .iter()
            .filter(solid)
            .eq(text.as_bytes().iter().filter(solid))
}

/// Whether a value is `{}`, `[]`, or a text without a digit that is no boolean.
pub fn is_placeholder(value: InputValue, kind: Kind) -> bool {
    match kind {
        Kind::Document | Kind::Array => value.fields().next().is_none(),
        Kind::String if [&b"true"[..], b"false"].contains(&value.text()) => false,
        Kind::String => value.text().iter().all(|byte| !byte.is_ascii_digit()),
        _ => false,
    }
}
