//! The further spellings that a column reads, which a mapping lists under `parse`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::suggestion::suggestion;

/// A way to write a date, an amount or a JSON value as something else.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Spelling {
    /// Seconds or milliseconds since 1970, whichever gives a date in 1980 to 2100. The rules choose
    /// this one, so that a later number in the other unit, or 0, cannot become a wrong date.
    Epoch,
    /// A number of seconds since 1970.
    EpochSeconds,
    EpochMillis,
    EpochMicros,
    /// .NET's tenths of a microsecond since the year 1, alone or as `[ticks, offset]`.
    Ticks,
    /// JavaScript's `String(date)`.
    JavaScript,
    /// An amount such as `$1,005.59`.
    Money,
    /// Text that holds a JSON object or array.
    Json,
    /// A strftime pattern.
    Pattern(String),
}

const NAMED: [(&str, Spelling); 8] = [
    ("epoch", Spelling::Epoch),
    ("epoch_s", Spelling::EpochSeconds),
    ("epoch_ms", Spelling::EpochMillis),
    ("epoch_us", Spelling::EpochMicros),
    ("ticks", Spelling::Ticks),
    ("js", Spelling::JavaScript),
    ("money", Spelling::Money),
    ("json", Spelling::Json),
];

/// An instant whose day, month, hour and minute all differ, to try patterns on.
const PROBE: jiff::civil::DateTime = jiff::civil::datetime(2001, 2, 3, 16, 5, 6, 123_456_000);

impl Spelling {
    /// The seconds from 1970 to 1980 and to 2100. Numbers between them can be taken for dates.
    pub const EPOCH_SECONDS: (i64, i64) = (315_532_800, 4_102_444_800);

    pub fn spells_dates(&self) -> bool {
        !matches!(self, Self::Money | Self::Json)
    }

    /// Whether it can say more than the day.
    pub fn has_time(&self) -> bool {
        match self {
            Self::Pattern(pattern) => probed(pattern).is_some_and(|it| it.hour().is_some()),
            _ => self.spells_dates(),
        }
    }

    /// Whether it can say more than the millisecond.
    pub fn has_micros(&self) -> bool {
        match self {
            Self::Pattern(pattern) => {
                let nanos = probed(pattern).and_then(|it| it.subsec_nanosecond());
                nanos.is_some_and(|nanos| nanos % 1_000_000 != 0)
            }
            _ => matches!(self, Self::EpochMicros | Self::Ticks),
        }
    }

    /// Whether it is a pattern that names an offset from UTC.
    pub fn has_offset(&self) -> bool {
        matches!(self, Self::Pattern(it) if probed(it).is_some_and(|it| it.offset().is_some()))
    }
}

/// What a pattern reads back of an instant that it has written, if that has a whole date.
fn probed(pattern: &str) -> Option<jiff::fmt::strtime::BrokenDownTime> {
    let instant = jiff::tz::Offset::UTC.to_timestamp(PROBE).ok()?;
    let text = jiff::fmt::strtime::format(pattern, instant).ok()?;
    let read = jiff::fmt::strtime::parse(pattern, text).ok()?;
    read.to_date().ok()?;
    Some(read)
}

impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Self::Pattern(pattern) = self {
            return f.write_str(pattern);
        }
        let named = NAMED.iter().find(|(_, spelling)| spelling == self);
        f.write_str(named.map_or("", |(name, _)| name))
    }
}

impl FromStr for Spelling {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some((_, spelling)) = NAMED.iter().find(|(name, _)| *name == text) {
            return Ok(spelling.clone());
        }
        if probed(text).is_some() {
            return Ok(Self::Pattern(text.into()));
        }
        let names = NAMED.map(|(name, _)| name);
        Err(format!(
            "`{text}` is no spelling{} (`parse` takes {}, or a strftime pattern with a year, a \
             month and a day, such as \"%d/%m/%Y\")",
            suggestion(text, names.into_iter()),
            names.join(", ")
        ))
    }
}

impl TryFrom<String> for Spelling {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Spelling> for String {
    fn from(spelling: Spelling) -> Self {
        spelling.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_tells_what_it_can_spell() {
        let cases = [
            ("%d/%m/%Y", [false, false, false]),
            ("%d.%m.%y %H:%M", [true, false, false]),
            ("%Y%m%d %H:%M:%S%.f %z", [true, true, true]),
        ];
        for (pattern, expected) in cases {
            let it: Spelling = pattern.parse().unwrap();
            assert_eq!([it.has_time(), it.has_micros(), it.has_offset()], expected);
        }
    }

    #[test]
    fn what_names_no_day_is_refused() {
        assert!("%H:%M".parse::<Spelling>().is_err());
        let typo = "epoch_sec".parse::<Spelling>().unwrap_err();
        assert!(typo.contains("did you mean `epoch_s`"), "{typo}");
    }
}
