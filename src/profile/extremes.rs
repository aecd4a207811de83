//! The facts that decide whether a target can hold every value at a path.

use serde::{Deserialize, Serialize};

use super::tree::{Node, Object};
use crate::document::{Kind, Kinds};

/// The most bytes of JSON for one of BSON, as the wordiest wrapper, an empty regex, has it.
const JSON_GROWTH: usize = 14;

/// Things that some value at a path has or is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flags(u32);

impl Flags {
    pub const INT64: Self = Self(1);
    /// An integer that no double equals.
    pub const INEXACT_INT: Self = Self(1 << 1);
    pub const NON_FINITE: Self = Self(1 << 2);
    pub const NEGATIVE_ZERO: Self = Self(1 << 3);
    pub const SUBNORMAL: Self = Self(1 << 4);
    pub const NON_FINITE_DECIMAL: Self = Self(1 << 5);
    pub const NUL: Self = Self(1 << 6);
    pub const INVALID_UTF8: Self = Self(1 << 7);
    pub const TRAILING_SPACE: Self = Self(1 << 8);
    /// Two different strings, neither empty.
    pub const VARIED_TEXT: Self = Self(1 << 9);
    /// A string that names no GeoJSON geometry.
    pub const NO_GEOMETRY: Self = Self(1 << 10);
    pub const VARIED_SUBTYPE: Self = Self(1 << 11);
    /// 16 bytes of subtype 3.
    pub const LEGACY_UUID: Self = Self(1 << 12);
    /// A subdocument that has, or is not known to lack, a key twice.
    pub const REPEATED_KEY: Self = Self(1 << 13);
    /// A value whose inside is not profiled, such as code's scope.
    pub const OPAQUE: Self = Self(1 << 14);
    /// A double of more than 8 digits before the point or 7 after it, which a hasty parser may not read back.
    pub const LONG_DOUBLE: Self = Self(1 << 15);
    /// A line after the first that starts with a backslash, as psql's end-of-data marker does.
    pub const BACKSLASH_LINE: Self = Self(1 << 16);
    /// A binary value whose last byte is zero.
    pub const TRAILING_ZERO: Self = Self(1 << 29);
    /// Binary values of different lengths, or an empty one.
    pub const VARIED_LENGTH: Self = Self(1 << 30);

    #[inline(always)]
    pub fn set(&mut self, flags: Self) {
        self.0 |= flags.0;
    }

    #[inline(always)]
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 == flags.0
    }

    /// Whether two binary values may differ only in zeros at their end.
    pub fn may_differ_in_trailing_zeros(self) -> bool {
        self.has(Self::TRAILING_ZERO) && self.has(Self::VARIED_LENGTH)
    }

    /// Those that values of these kinds can have raised.
    pub(super) fn of(self, kinds: Kinds) -> Self {
        let raised_by = |kind| match kind {
            Kind::Int => Self::INT64.0 | Self::INEXACT_INT.0,
            Kind::Double => {
                Self::NON_FINITE.0 | Self::NEGATIVE_ZERO.0 | Self::SUBNORMAL.0 | Self::LONG_DOUBLE.0
            }
            Kind::Decimal => Self::NON_FINITE_DECIMAL.0,
            Kind::String => {
                Self::NUL.0
                    | Self::BACKSLASH_LINE.0
                    | Self::INVALID_UTF8.0
                    | Self::TRAILING_SPACE.0
                    | Self::VARIED_TEXT.0
                    | Self::NO_GEOMETRY.0
            }
            Kind::Binary => {
                Self::VARIED_SUBTYPE.0
                    | Self::LEGACY_UUID.0
                    | Self::TRAILING_ZERO.0
                    | Self::VARIED_LENGTH.0
            }
            Kind::Vector => Self::NON_FINITE.0 | Self::NEGATIVE_ZERO.0 | Self::LONG_DOUBLE.0,
            Kind::Special => Self::OPAQUE.0,
            _ => 0,
        };
        Self(self.0 & kinds.iter().fold(0, |mask, kind| mask | raised_by(kind)))
    }
}

/// The lowest and the highest value seen.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub low: i64,
    pub high: i64,
}

impl Default for Span {
    fn default() -> Self {
        Self {
            low: i64::MAX,
            high: i64::MIN,
        }
    }
}

impl Span {
    #[inline(always)]
    pub fn add(&mut self, value: i64) {
        self.join(Self {
            low: value,
            high: value,
        });
    }

    #[inline(always)]
    pub fn join(&mut self, other: Self) {
        *self = Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        };
    }

    /// True also of an empty span.
    pub fn is_within(self, low: i64, high: i64) -> bool {
        self.low >= low && self.high <= high
    }
}

/// The extremes of some values, and of all that is nested in them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extremes {
    pub kinds: Kinds,
    pub flags: Flags,
    pub dates: Span,
    pub longest_text: usize,
    pub longest_binary: usize,
    /// No value's JSON text is longer.
    pub longest_json: usize,
    /// No value's JSON has more levels.
    pub json_depth: usize,
}

impl Node {
    pub fn extremes(&self, kinds: Kinds) -> Extremes {
        let kinds = kinds & self.kinds();
        let measure = |of: &[Kind], size: usize| {
            if kinds.overlaps(Kinds::of(of)) {
                size
            } else {
                0
            }
        };
        let longest_text = measure(&[Kind::String], self.longest_text);
        let longest_binary = measure(&[Kind::Binary, Kind::Vector], self.longest_binary)
            .max(measure(&[Kind::Uuid], 16));
        let largest = measure(&[Kind::Document, Kind::Array, Kind::Special], self.largest);
        let mut extremes = Extremes {
            kinds,
            flags: self.flags.of(kinds),
            dates: if kinds.has(Kind::Date) {
                self.dates
            } else {
                Span::default()
            },
            longest_text,
            longest_binary,
            // An escape takes 6 bytes for 1.
            longest_json: 80 + (6 * longest_text.max(longest_binary)).max(JSON_GROWTH * largest),
            // The deepest wrapper, a DBPointer.
            json_depth: 3,
        };
        if let Some(array) = self.array.as_ref().filter(|_| kinds.has(Kind::Array)) {
            extremes.nest(&array.element);
        }
        if let Some(object) = self.object.as_ref().filter(|_| kinds.has(Kind::Document)) {
            object.children().for_each(|child| extremes.nest(child));
            if object.may_repeat_keys() {
                extremes.flags.set(Flags::REPEATED_KEY);
            }
        }
        extremes
    }
}

impl Object {
    /// Whether any value or key, at any depth, has raised the flag.
    pub fn has_anywhere(&self, flag: Flags) -> bool {
        let below = |node: &Node| {
            node.flags.has(flag)
                || node
                    .object
                    .as_ref()
                    .is_some_and(|inner| inner.has_anywhere(flag))
        };
        let with_elements = |node| {
            std::iter::successors(Some(node), |node: &&Node| {
                Some(&node.array.as_ref()?.element)
            })
        };
        self.key_flags.has(flag) || self.children().flat_map(with_elements).any(below)
    }

    /// The extremes of the documents at the root, as Extended JSON text.
    pub fn document_extremes(&self) -> Extremes {
        Extremes {
            kinds: Kind::Document.into(),
            longest_json: JSON_GROWTH * self.largest,
            ..Extremes::default()
        }
    }

    /// The extremes of the keys, as strings.
    pub fn key_extremes(&self) -> Extremes {
        let mut keys = Node::default();
        keys.counts[Kind::String as usize] = 1;
        keys.flags = self.key_flags;
        keys.longest_text = self.longest_key;
        keys.extremes(Kinds::VALUES)
    }
}

impl Extremes {
    fn nest(&mut self, child: &Node) {
        let inner = child.extremes(Kinds::VALUES);
        self.flags.set(inner.flags);
        self.dates.join(inner.dates);
        self.longest_text = self.longest_text.max(inner.longest_text);
        self.longest_binary = self.longest_binary.max(inner.longest_binary);
        self.json_depth = self.json_depth.max(inner.json_depth + 1);
    }
}
