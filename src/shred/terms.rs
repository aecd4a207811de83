//! The terms on which a cell takes a value of another kind than its own.

use crate::document::{Decimal, Finite, Kind, Value};
use crate::mapping::Spelling;
use crate::plan::Cell;
use crate::target::ValueLimits;

/// The default is that of a list's or struct's part, which reads no further spelling.
#[derive(Clone, Copy, Default)]
pub(super) struct ConversionTerms<'c> {
    pub parse: &'c [Spelling],
    pub round: bool,
    pub limits: Option<&'c ValueLimits>,
}

impl<'c> ConversionTerms<'c> {
    pub fn of(cell: &'c Cell) -> Self {
        Self {
            parse: &cell.parse,
            round: cell.round,
            limits: cell.limits.as_deref(),
        }
    }

    /// The number that a value is or spells, rounded to `scale` places if the cell asks for that.
    pub fn number(self, value: Value, kind: Kind, scale: Option<u32>) -> Option<Finite> {
        let mut found = number(value, kind);
        if found.is_none() && kind == Kind::String && self.parse.contains(&Spelling::Money) {
            found = Finite::from_money(value.text());
        }
        match scale {
            Some(scale) if self.round => Some(found?.rounded(scale)),
            _ => found,
        }
    }
}

/// A double counts as its shortest digits, or as itself if it is whole.
pub(super) fn number(value: Value, kind: Kind) -> Option<Finite> {
    match kind {
        Kind::Int => Some(Finite::scaled(value.int().into(), 0)),
        Kind::Decimal => match Decimal::decode(value.fixed()) {
            Decimal::Finite(number) => Some(number),
            _ => None,
        },
        Kind::Double if value.double().fract() == 0.0 && value.double().abs() < 1e38 => {
            Some(Finite::scaled(value.double() as i128, 0))
        }
        Kind::Double => Finite::of_double(value.double()),
        Kind::String => Finite::from_plain(value.text()).or_else(|| Finite::parse(value.text())),
        _ => None,
    }
}

/// Whether a value only stands for the lack of one, as `""`, `"n/a"` and `[]` do beside numbers.
pub(super) fn is_placeholder(value: Value, kind: Kind) -> bool {
    match kind {
        Kind::Document | Kind::Array => value.is_empty(),
        Kind::String => {
            let text = value.text();
            !text.iter().any(u8::is_ascii_digit) && !matches!(text, b"true" | b"false")
        }
        _ => false,
    }
}
