//! What the texts at one path spell: numbers, dates, booleans or nothing in particular.
//!
//! A path stops testing its texts at the first that rules out every form, which for ordinary text
//! is the first or second. No fact here depends on the order of the texts.

use serde::{Deserialize, Serialize};

use super::numbers::{Digits, Span};
use crate::document::{Finite, Moment};

const GEOMETRIES: [&[u8]; 7] = [
    b"Point",
    b"MultiPoint",
    b"LineString",
    b"MultiLineString",
    b"Polygon",
    b"MultiPolygon",
    b"GeometryCollection",
];

/// A set of things that a text can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forms(u16);

impl Forms {
    const NONE: Self = Self(0);
    const ALL: Self = Self(u16::MAX);
    /// A plain number, or an amount such as `$1,005.59`.
    pub const MONEY: Self = Self(1);
    pub const NUMBER: Self = Self(1 << 1 | Self::MONEY.0);
    /// A number that some double has as its shortest spelling.
    pub const DOUBLE: Self = Self(1 << 2 | Self::NUMBER.0);
    /// A number without a point that fits 64 bits.
    pub const INTEGER: Self = Self(1 << 3 | Self::NUMBER.0);
    /// A date in ISO 8601, or as JavaScript prints it.
    pub const DATE: Self = Self(1 << 4);
    pub const ISO: Self = Self(1 << 5 | Self::DATE.0);
    /// ISO 8601 with a time and a zone.
    pub const ZONED: Self = Self(1 << 6 | Self::ISO.0);
    /// `YYYY-MM-DD`.
    pub const DAY: Self = Self(1 << 7 | Self::ISO.0);
    pub const BOOL: Self = Self(1 << 8);
    /// It has the outer brackets of a JSON object or array.
    pub const JSON: Self = Self(1 << 9);
    /// The name of a GeoJSON geometry.
    pub const GEOMETRY: Self = Self(1 << 10);
}

/// The texts of a path, as long as all but its placeholders have some form in common.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Texts {
    /// What all of the `formed` texts are.
    forms: Forms,
    pub formed: u64,
    /// Those that are empty or white space.
    pub blanks: u64,
    /// Those that are the path's one text without a digit, such as `n/a`.
    pub words: u64,
    /// The hash of that text.
    word: Option<u64>,
    pub digits: Digits,
    pub integers: Span,
    /// In milliseconds.
    pub dates: Span,
    pub has_micros: bool,
    /// Some date names a zone other than UTC.
    pub has_offset: bool,
}

impl Default for Texts {
    fn default() -> Self {
        Self {
            forms: Forms::ALL,
            formed: 0,
            blanks: 0,
            words: 0,
            word: None,
            digits: Digits::default(),
            integers: Span::default(),
            dates: Span::default(),
            has_micros: false,
            has_offset: false,
        }
    }
}

impl Texts {
    /// Whether every text that is no placeholder has the form. That holds where there is none.
    pub fn are(&self, form: Forms) -> bool {
        self.forms.0 & form.0 == form.0
    }

    /// Whether there are texts, and every one has the form.
    pub fn are_only(&self, form: Forms) -> bool {
        self.are(form) && self.formed > 0 && self.blanks + self.words == 0
    }

    /// Records a text, and says whether the texts still have something in common.
    pub(super) fn add(&mut self, text: &[u8]) -> bool {
        let forms = self.read(text);
        if forms != Forms::NONE {
            self.formed += 1;
            self.forms.0 &= forms.0;
            return self.forms != Forms::NONE;
        }
        if text.iter().all(u8::is_ascii_whitespace) {
            self.blanks += 1;
            return true;
        }
        self.words += 1;
        let hash = xxhash_rust::xxh3::xxh3_64(text);
        match self.word {
            Some(word) => word == hash,
            None => {
                self.word = Some(hash);
                !text.iter().any(u8::is_ascii_digit)
            }
        }
    }

    /// Adds other texts, and says whether all still have something in common.
    pub(super) fn merge(&mut self, other: &Self) -> bool {
        self.forms.0 &= other.forms.0;
        self.formed += other.formed;
        self.blanks += other.blanks;
        self.words += other.words;
        self.digits.join(other.digits);
        self.integers.join(other.integers);
        self.dates.join(other.dates);
        self.has_micros |= other.has_micros;
        self.has_offset |= other.has_offset;
        self.word = self.word.or(other.word);
        self.forms != Forms::NONE && (other.word.is_none() || other.word == self.word)
    }

    #[inline(always)]
    fn read(&mut self, text: &[u8]) -> Forms {
        if let Some(moment) = Moment::from_iso(text) {
            self.add_date(moment);
            return match moment.offset {
                Some(_) => Forms::ZONED,
                None if text.len() == Moment::DAY_BYTES => Forms::DAY,
                None => Forms::ISO,
            };
        }
        if let Some(number) = Finite::from_plain(text) {
            return self.add_number(number);
        }
        match text {
            b"true" | b"false" => Forms::BOOL,
            [b'{', .., b'}'] | [b'[', .., b']'] => Forms::JSON,
            _ if GEOMETRIES.contains(&text) => Forms::GEOMETRY,
            // No amount starts with a letter, so a path's one word is spared that test.
            [first, ..] if first.is_ascii_alphabetic() => match Moment::from_javascript(text) {
                Some(moment) => {
                    self.add_date(moment);
                    Forms::DATE
                }
                None => Forms::NONE,
            },
            _ => match Finite::from_money(text) {
                Some(amount) => {
                    self.digits.add(amount);
                    Forms::MONEY
                }
                None => Forms::NONE,
            },
        }
    }

    #[inline(always)]
    fn add_date(&mut self, moment: Moment) {
        self.dates.add(moment.micros.div_euclid(1000));
        self.has_micros |= moment.micros % 1000 != 0;
        self.has_offset |= moment.offset.unwrap_or(0) != 0;
    }

    fn add_number(&mut self, number: Finite) -> Forms {
        self.digits.add(number);
        let mut forms = Forms::NUMBER;
        // The test is dear for long numbers, and needless once one has failed it.
        if self.are(Forms::DOUBLE) && number.to_double().is_some() {
            forms.0 |= Forms::DOUBLE.0;
        }
        if let (0, Ok(size)) = (number.exponent, i64::try_from(number.coefficient)) {
            self.integers
                .add(if number.negative { -size } else { size });
            forms.0 |= Forms::INTEGER.0;
        }
        forms
    }
}
