//! Sorts BSON's 21 types into the kinds that tables tell apart.
//!
//! A `Kind` describes a value in the data, where a `target::Type` describes a column. Mappings and
//! `routes.json` store the names of kinds, so those must not change.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::walk::{Value, tag};

/// What a value is, as far as columns care. The order breaks ties between the types of a mixed
/// field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Int,
    Double,
    Decimal,
    Date,
    Bool,
    ObjectId,
    /// 16 bytes of subtype 4 or, given a [`LegacyUuid`], of subtype 3.
    Uuid,
    /// A string, symbol or code.
    String,
    Binary,
    /// A regex, timestamp, min or max key, code with scope, or DBPointer.
    Special,
    /// A binary of subtype 9 that holds int8 or float32 elements.
    Vector,
    Document,
    Array,
    /// Null or `undefined`.
    Null,
}

impl Kind {
    pub const ALL: [Self; 14] = [
        Self::Int,
        Self::Double,
        Self::Decimal,
        Self::Date,
        Self::Bool,
        Self::ObjectId,
        Self::Uuid,
        Self::String,
        Self::Binary,
        Self::Special,
        Self::Vector,
        Self::Document,
        Self::Array,
        Self::Null,
    ];

    #[inline(always)]
    pub fn of(value: Value, legacy_uuid: Option<LegacyUuid>) -> Self {
        match Self::of_tag(value.tag) {
            Some(kind) => kind,
            None if value.uuid(legacy_uuid).is_some() => Self::Uuid,
            None if value.vector().is_some() => Self::Vector,
            None => Self::Binary,
        }
    }

    /// `None` for a binary, whose content decides.
    #[inline(always)]
    pub fn of_tag(tag: u8) -> Option<Self> {
        Some(match tag {
            tag::INT32 | tag::INT64 => Self::Int,
            tag::DOUBLE => Self::Double,
            tag::DECIMAL => Self::Decimal,
            tag::DATE => Self::Date,
            tag::BOOL => Self::Bool,
            tag::OBJECT_ID => Self::ObjectId,
            tag::STRING | tag::SYMBOL | tag::CODE => Self::String,
            tag::DOCUMENT => Self::Document,
            tag::ARRAY => Self::Array,
            tag::NULL | tag::UNDEFINED => Self::Null,
            tag::BINARY => return None,
            _ => Self::Special,
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// A set of kinds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Kind>", into = "Vec<Kind>")]
pub struct Kinds(u16);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const NUMBERS: Self = Self::of(&[Kind::Int, Kind::Double, Kind::Decimal]);
    pub const NESTED: Self = Self::of(&[Kind::Document, Kind::Array]);
    /// Every kind but null.
    pub const VALUES: Self = Self((1 << Kind::Null as u16) - 1);
    pub const SCALARS: Self = Self::VALUES.minus(Self::NESTED);

    pub const fn of(kinds: &[Kind]) -> Self {
        match kinds {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u16 | Self::of(rest).0),
        }
    }

    #[inline(always)]
    pub fn has(self, kind: Kind) -> bool {
        self.0 & 1 << kind as u16 != 0
    }

    pub const fn minus(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0 == 0
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_within(self, other: Self) -> bool {
        self.minus(other).is_empty()
    }

    pub fn iter(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(move |kind| self.has(*kind))
    }
}

impl std::ops::BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl From<Kind> for Kinds {
    fn from(kind: Kind) -> Self {
        Self::of(&[kind])
    }
}

impl FromIterator<Kind> for Kinds {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        kinds
            .into_iter()
            .fold(Self::NONE, |set, kind| set | kind.into())
    }
}

impl From<Vec<Kind>> for Kinds {
    fn from(kinds: Vec<Kind>) -> Self {
        kinds.into_iter().collect()
    }
}

impl From<Kinds> for Vec<Kind> {
    fn from(kinds: Kinds) -> Self {
        kinds.iter().collect()
    }
}

/// The driver that wrote binary subtype 3. Each has its own byte order, and nothing in a dump
/// records which.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum LegacyUuid {
    /// The standard order
    Python,
    /// Each half reversed
    Java,
    /// The first three groups reversed
    Csharp,
}

/// The elements of a binary of subtype 9.
#[derive(Debug, Clone, Copy)]
pub enum Vector<'a> {
    Int8(&'a [u8]),
    Float32(&'a [[u8; 4]]),
}

impl Vector<'_> {
    pub fn numbers(self) -> impl Iterator<Item = f64> {
        let (ints, floats) = match self {
            Self::Int8(ints) => (ints, &[][..]),
            Self::Float32(floats) => (&[][..], floats),
        };
        ints.iter()
            .map(|int| f64::from(*int as i8))
            .chain(floats.iter().map(|bytes| f32::from_le_bytes(*bytes).into()))
    }
}

impl<'a> Value<'a> {
    /// A binary as a UUID in standard byte order, if it is one.
    #[inline]
    pub fn uuid(self, legacy: Option<LegacyUuid>) -> Option<[u8; 16]> {
        let (subtype, content) = self.binary();
        let mut uuid: [u8; 16] = content.try_into().ok()?;
        let reversed = match (subtype, legacy) {
            (4, _) | (3, Some(LegacyUuid::Python)) => return Some(uuid),
            (3, Some(LegacyUuid::Java)) => [0..8, 8..16, 0..0],
            (3, Some(LegacyUuid::Csharp)) => [0..4, 4..6, 6..8],
            _ => return None,
        };
        for group in reversed {
            uuid[group].reverse();
        }
        Some(uuid)
    }

    /// A binary as a vector of numbers, if it is one. Packed bits stay binary.
    pub fn vector(self) -> Option<Vector<'a>> {
        match self.binary() {
            (9, [0x03, 0, elements @ ..]) => Some(Vector::Int8(elements)),
            (9, [0x27, 0, elements @ ..]) if elements.len() % 4 == 0 => {
                Some(Vector::Float32(elements.as_chunks().0))
            }
            _ => None,
        }
    }
}
