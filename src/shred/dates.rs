//! Dates and days from every spelling that a cell reads.

use jiff::fmt::strtime;

use super::terms::{ConversionTerms, number};
use crate::append::Append;
use crate::document::{Finite, Kind, Moment, Value, spell, tag};
use crate::mapping::Spelling;
use crate::plan::Reason;
use crate::target::Type;

/// .NET's ticks at the start of 1970. A tick is 100 nanoseconds.
const TICKS_TO_1970: i128 = 621_355_968_000_000_000;
const NANOS_A_SECOND: i128 = 1_000_000_000;
const NANOS_A_MINUTE: i128 = 60 * NANOS_A_SECOND;

/// The nanoseconds since 1970 in UTC, and the minutes by which their spelling was ahead of UTC.
type Instant = (i128, Option<i16>);

/// Writes the record of a date or day, and gives the offset that the value spells, if any.
pub(super) fn write(
    ty: &Type,
    value: Value,
    kind: Kind,
    terms: ConversionTerms,
    out: &mut Vec<u8>,
) -> Result<Option<i16>, Reason> {
    let (mut nanos, offset) = instant(value, kind, terms).ok_or(Reason::Inexact)?;
    if *ty == Type::Day {
        // A day is the one that the text names, whatever the day in UTC.
        nanos += i128::from(offset.unwrap_or(0)) * NANOS_A_MINUTE;
    }
    let unit = 1000 * i128::from(ty.micros_a_unit().ok_or(Reason::Inexact)?);
    if nanos % unit != 0 && !terms.round {
        return Err(Reason::Inexact);
    }
    let units = (nanos + unit / 2).div_euclid(unit);
    let (first, last) = match terms.limits {
        Some(limits) => limits.dates,
        None => spell::DATES.into_inner(),
    };
    if !(first.into()..=last.into()).contains(&(units * unit).div_euclid(1_000_000)) {
        return Err(Reason::DateRange);
    }
    match ty {
        Type::Day => out.put((units as i32).to_le_bytes()),
        _ => out.put((units as i64).to_le_bytes()),
    }
    Ok(offset)
}

fn instant(value: Value, kind: Kind, terms: ConversionTerms) -> Option<Instant> {
    if kind == Kind::Date {
        return Some((i128::from(value.int()) * 1_000_000, None));
    }
    let text = if kind == Kind::String {
        Some(value.text())
    } else {
        None
    };
    let of_moment = |moment: Moment| (1000 * i128::from(moment.micros), moment.offset);
    // A number of seconds has nine places to the nanosecond, and so on.
    let of_epoch = |places| Some((nanos_of(number(value, kind)?, places, terms.round)?, None));
    for spelling in terms.parse {
        let found = match spelling {
            Spelling::Epoch => {
                let (first, last) = Spelling::EPOCH_SECONDS;
                let likely = i128::from(first) * NANOS_A_SECOND..=i128::from(last) * NANOS_A_SECOND;
                let mut readings = [9, 6].into_iter().filter_map(of_epoch);
                readings.find(|(nanos, _)| likely.contains(nanos))
            }
            Spelling::EpochSeconds => of_epoch(9),
            Spelling::EpochMillis => of_epoch(6),
            Spelling::EpochMicros => of_epoch(3),
            Spelling::Ticks => of_ticks(value, kind),
            Spelling::JavaScript => text.and_then(Moment::from_javascript).map(of_moment),
            Spelling::Pattern(pattern) => text.and_then(|text| of_pattern(pattern, text)),
            Spelling::Money | Spelling::Json => None,
        };
        if found.is_some_and(|(nanos, _)| is_in_calendar(nanos)) {
            return found;
        }
    }
    match Moment::from_iso(text?) {
        Some(moment) => Some(of_moment(moment)),
        None => spell::parse_instant(text?),
    }
}

/// Whether it lies in the years 1 to 9999. A spelling that gives another date does not fit.
fn is_in_calendar(nanos: i128) -> bool {
    i64::try_from(nanos.div_euclid(1_000_000)).is_ok_and(|millis| spell::DATES.contains(&millis))
}

/// `None` also for a number so large that no date comes near it, which keeps the sums in range.
fn nanos_of(number: Finite, places: u32, round: bool) -> Option<i128> {
    let number = if round {
        number.rounded(places)
    } else {
        number
    };
    number
        .units(places)
        .filter(|nanos| nanos.unsigned_abs() < 1 << 100)
}

/// A `DateTimeOffset` is stored as the ticks of its local time, and its offset in minutes.
fn of_ticks(value: Value, kind: Kind) -> Option<Instant> {
    let whole = |value: Value| nanos_of(number(value, Kind::of(value, None))?, 0, false);
    if value.tag != tag::ARRAY {
        let ticks = nanos_of(number(value, kind)?, 0, false)?;
        return Some((100 * (ticks - TICKS_TO_1970), None));
    }
    let mut elements = value.elements();
    let (Some(Ok((_, ticks))), Some(Ok((_, minutes))), None) =
        (elements.next(), elements.next(), elements.next())
    else {
        return None;
    };
    let minutes = whole(minutes).filter(|minutes| minutes.abs() < 24 * 60)?;
    let local = 100 * (whole(ticks)? - TICKS_TO_1970);
    Some((local - minutes * NANOS_A_MINUTE, Some(minutes as i16)))
}

fn of_pattern(pattern: &str, text: &[u8]) -> Option<Instant> {
    let read = strtime::parse(pattern, text).ok()?;
    // `%Y` would take the 24 of `01/02/24` for the year 24.
    if let Some(year @ ..1000) = read.year() {
        memchr::memmem::find(text, format!("{year:04}").as_bytes())?;
    }
    Some(spell::instant_of(read.to_datetime().ok()?, read.offset()))
}
