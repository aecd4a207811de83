//! The portable column types, which each target spells in its own SQL.

use serde::{Deserialize, Serialize};

use crate::document::{Key, Kind, Kinds};

/// The type of a column, or of a part of a native one.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Type {
    /// A signed integer of 32 or 64 bits.
    Int {
        bits: u8,
    },
    Double,
    /// In Parquet up to 9 digits are INT32, up to 18 INT64, and up to 38 the fewest fixed bytes.
    /// Wider ones are written as text, in Decimal128's own spelling (`1.5E+40`), for the loader to
    /// cast.
    Decimal {
        precision: u32,
        scale: u32,
    },
    /// Milliseconds in UTC; TIMESTAMP(MICROS, UTC) in Parquet.
    Date,
    /// Microseconds in UTC, which only text and numbers can spell. Parquet has it as a `Date`.
    #[serde(rename = "date_us")]
    MicroDate,
    /// Days since 1970, as 32 bits; DATE in Parquet.
    Day,
    Bool,
    /// 24 hex digits; STRING in Parquet.
    ObjectId,
    /// 36 characters with hyphens; STRING in Parquet.
    Uuid,
    String,
    Binary,
    /// JSON text; a plain STRING in Parquet.
    Json,
    List {
        element: Box<Type>,
    },
    Struct {
        fields: Vec<StructField>,
    },
}

/// One field of a [`Type::Struct`].
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StructField {
    pub name: String,
    /// The field's name in the documents.
    pub key: Key,
    #[serde(flatten)]
    pub ty: Type,
}

impl Type {
    pub const INT32: Self = Self::Int { bits: 32 };
    pub const INT64: Self = Self::Int { bits: 64 };
    /// The most digits that a decimal has as a number in a data file.
    pub const MAX_FIXED_PRECISION: u32 = 38;

    /// The type's name in the manifest and the docs.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Int { .. } => "int",
            Self::Double => "double",
            Self::Decimal { .. } => "decimal",
            Self::Date => "date",
            Self::MicroDate => "date_us",
            Self::Day => "day",
            Self::Bool => "bool",
            Self::ObjectId => "objectid",
            Self::Uuid => "uuid",
            Self::String => "string",
            Self::Binary => "binary",
            Self::Json => "json",
            Self::List { .. } => "list",
            Self::Struct { .. } => "struct",
        }
    }

    /// For a type of dates, the microseconds of the unit that it counts.
    pub fn micros_a_unit(&self) -> Option<i64> {
        match self {
            Self::MicroDate => Some(1),
            Self::Date => Some(1000),
            Self::Day => Some(86_400_000_000),
            _ => None,
        }
    }

    pub fn is_native(&self) -> bool {
        matches!(self, Self::List { .. } | Self::Struct { .. })
    }

    /// Whether this is a decimal that data files hold as text.
    pub fn is_wide_decimal(&self) -> bool {
        matches!(self, Self::Decimal { precision, .. } if *precision > Self::MAX_FIXED_PRECISION)
    }

    /// Whether the test holds for this type or any part of it.
    pub fn contains(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::List { element } => element.contains(test),
                Self::Struct { fields } => fields.iter().any(|field| field.ty.contains(test)),
                _ => false,
            }
    }

    /// The scalar parts, in order; a scalar is its own.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::List { element } => element.leaves(),
            Self::Struct { fields } => fields.iter().flat_map(|field| field.ty.leaves()).collect(),
            _ => vec![self],
        }
    }

    /// The kinds of value that this type holds with no conversion that the user must ask for.
    pub fn own_kinds(&self) -> Kinds {
        match self {
            Self::Int { .. } => Kind::Int.into(),
            Self::Double => Kinds::of(&[Kind::Int, Kind::Double]),
            Self::Decimal { .. } => Kinds::of(&[Kind::Int, Kind::Decimal]),
            Self::Date | Self::MicroDate => Kind::Date.into(),
            Self::Bool => Kind::Bool.into(),
            Self::ObjectId => Kind::ObjectId.into(),
            Self::Uuid => Kind::Uuid.into(),
            Self::String => Kinds::of(&[Kind::ObjectId, Kind::String]),
            Self::Binary => Kind::Binary.into(),
            Self::Json => Kinds::NESTED | Kind::Special.into(),
            Self::Day | Self::List { .. } | Self::Struct { .. } => Kinds::NONE,
        }
    }

    /// Levels of lists and structs.
    pub(super) fn depth(&self) -> usize {
        match self {
            Self::List { element } => 1 + element.depth(),
            Self::Struct { fields } => {
                1 + fields
                    .iter()
                    .map(|field| field.ty.depth())
                    .max()
                    .unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// The columns that it counts as: one, and one for each field of a struct.
    pub(super) fn parts(&self) -> usize {
        match self {
            Self::List { element } => element.parts(),
            Self::Struct { fields } => {
                1 + fields.iter().map(|field| field.ty.parts()).sum::<usize>()
            }
            _ => 1,
        }
    }
}

/// All that a target needs to know of a column to choose its SQL type and count it against a row's
/// limits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    #[serde(flatten)]
    pub ty: Type,
    /// For text, JSON and binary: no value has more bytes. One of [`SIZES`], so that it rarely
    /// changes with the data, and it can exceed the target's limit, past which values overflow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<usize>,
    /// The VARCHAR length, in characters, that the mapping asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<usize>,
    /// Part of the table's primary key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_key: bool,
    /// A document's ordinal, which is never negative.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ordinal: bool,
    /// For JSON that stands in for a native column: what all its values are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<Container>,
    /// For JSON: it may hold a double of so many digits that MySQL's parser would alter it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub long_doubles: bool,
}

/// The sizes that [`Shape::size`] is rounded up to.
pub const SIZES: [usize; 9] = [255, 400, 700, 2000, 4000, 16_000, 65_535, 1 << 20, 1 << 30];

impl Shape {
    pub fn of(ty: Type) -> Self {
        Self {
            ty,
            size: None,
            length: None,
            in_key: false,
            ordinal: false,
            container: None,
            long_doubles: false,
        }
    }

    /// The most bytes of a value, where the target takes up to `limit`.
    pub(super) fn bytes(&self, limit: usize) -> usize {
        self.size.map_or(limit, |size| size.min(limit))
    }

    /// Whether values compare as a key must. JSON and native values do not, in most targets.
    pub(super) fn is_scalar(&self) -> bool {
        self.ty != Type::Json && !self.ty.is_native()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Container {
    Object,
    Array,
}
