//! Column types as a mapping spells them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::suggestion::suggestion;
use crate::target::Type;

/// A type in a mapping, which can leave details to the data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum TypeName {
    /// `int`: 32 or 64 bits, as the data needs.
    AnyInt,
    /// `decimal`: with the digits that the data needs.
    AnyDecimal,
    /// `native`: a list or struct, whose parts have entries of their own.
    Native,
    Exactly(Type),
}

const PLAIN: [Type; 12] = [
    Type::INT32,
    Type::INT64,
    Type::Double,
    Type::Date,
    Type::MicroDate,
    Type::Day,
    Type::Bool,
    Type::ObjectId,
    Type::Uuid,
    Type::String,
    Type::Binary,
    Type::Json,
];

impl TypeName {
    pub fn is_decimal(&self) -> bool {
        matches!(self, Self::AnyDecimal | Self::Exactly(Type::Decimal { .. }))
    }

    /// Every type that has no parameters.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::AnyInt, Self::AnyDecimal, Self::Native]
            .into_iter()
            .chain(PLAIN.map(Self::Exactly))
    }
}

impl From<&Type> for TypeName {
    fn from(ty: &Type) -> Self {
        if ty.is_native() {
            Self::Native
        } else {
            Self::Exactly(ty.clone())
        }
    }
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::AnyInt => f.write_str("int"),
            Self::AnyDecimal => f.write_str("decimal"),
            Self::Native => f.write_str("native"),
            Self::Exactly(Type::Int { bits }) => write!(f, "int{bits}"),
            Self::Exactly(Type::Decimal { precision, scale }) => {
                write!(f, "decimal({precision},{scale})")
            }
            Self::Exactly(ty) => f.write_str(ty.name()),
        }
    }
}

impl FromStr for TypeName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let decimal = || {
            let (precision, scale) = text
                .strip_prefix("decimal(")?
                .strip_suffix(')')?
                .split_once(',')?;
            let (precision, scale): (u16, u16) =
                (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
            let ty = Type::Decimal {
                precision: precision.into(),
                scale: scale.into(),
            };
            (precision > 0 && scale <= precision).then_some(Self::Exactly(ty))
        };
        Self::all()
            .find(|name| name.to_string() == text)
            .or_else(decimal)
            .ok_or_else(|| {
                let names: Vec<_> = Self::all().map(|name| name.to_string()).collect();
                let hint = suggestion(text, names.iter().map(String::as_str));
                format!(
                    "`{text}` is no type{hint} (the types are {} and decimal(PRECISION,SCALE))",
                    names.join(", ")
                )
            })
    }
}

impl TryFrom<String> for TypeName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<TypeName> for String {
    fn from(name: TypeName) -> Self {
        name.to_string()
    }
}
