//! Which kinds of value share a column, and of which type.

use std::cmp::Reverse;

use crate::document::{Kind, Kinds};
use crate::mapping::{Field, TypeName};
use crate::profile::{Flags, Node};
use crate::target::Type;

/// The places of a decimal whose values are doubles or strings, which the profile has no digits for.
const UNKNOWN_SCALE: u32 = 9;

/// Sorts `kinds` into the columns that they share. The first keeps the field's name.
pub fn groups(node: &Node, kinds: Kinds) -> Vec<Kinds> {
    let with_ints = |kind: Kind| Kinds::of(&[kind, Kind::Int]);
    let precision = |kinds| decimal_digits(node, kinds).0;
    let ints_join = if kinds.has(Kind::Decimal)
        && precision(with_ints(Kind::Decimal))
            <= precision(Kind::Decimal.into()).max(Type::MAX_FIXED_PRECISION)
    {
        with_ints(Kind::Decimal)
    } else if node.flags.has(Flags::INEXACT_INT) {
        Kind::Int.into()
    } else {
        with_ints(Kind::Double)
    };
    let shared = [
        ints_join,
        Kinds::of(&[Kind::ObjectId, Kind::String]),
        Kinds::NESTED | Kind::Special.into(),
    ];
    let group_of = |kind| {
        shared
            .into_iter()
            .find(|group| group.has(kind))
            .unwrap_or(kind.into())
            & kinds
    };
    let mut groups: Vec<_> = kinds.iter().map(group_of).collect();
    let is_placeholder =
        |group: Kinds| group == Kind::String.into() && !node.flags.has(Flags::VARIED_TEXT);
    groups.sort_by_key(|group| {
        (
            is_placeholder(*group),
            Reverse(node.count(*group)),
            group.iter().last(),
        )
    });
    groups.dedup();
    groups
}

/// The type of one column for all of `kinds`: text, unless they are one group.
pub fn natural_type(node: &Node, kinds: Kinds) -> Type {
    match kinds
        .iter()
        .last()
        .filter(|_| groups(node, kinds).len() == 1)
    {
        Some(Kind::Int) => int_type(node, kinds),
        Some(Kind::Double) => Type::Double,
        Some(Kind::Decimal) => decimal_type(node, kinds),
        Some(Kind::Date) => Type::Date,
        Some(Kind::Bool) => Type::Bool,
        Some(Kind::ObjectId) => Type::ObjectId,
        Some(Kind::Uuid) => Type::Uuid,
        Some(Kind::Binary) => Type::Binary,
        Some(Kind::Vector) => Type::List {
            element: Type::Double.into(),
        },
        Some(Kind::Special | Kind::Document | Kind::Array) => Type::Json,
        Some(Kind::String | Kind::Null) | None => Type::String,
    }
}

pub fn int_type(node: &Node, kinds: Kinds) -> Type {
    if kinds == Kind::Int.into() && !node.flags.has(Flags::INT64) {
        Type::INT32
    } else {
        Type::INT64
    }
}

pub fn has_known_digits(node: &Node, kinds: Kinds) -> bool {
    (kinds & node.kinds()).is_within(Kinds::of(&[Kind::Int, Kind::Decimal]))
}

pub fn decimal_type(node: &Node, kinds: Kinds) -> Type {
    let (precision, scale) = decimal_digits(node, kinds);
    if has_known_digits(node, kinds) {
        rounded_decimal(precision, scale)
    } else {
        let scale = scale.max(UNKNOWN_SCALE);
        rounded_decimal((precision + scale).max(Type::MAX_FIXED_PRECISION), scale)
    }
}

/// The type itself if it holds the integers and decimals here, or else the next wider one that does.
pub fn widened(ty: Type, node: &Node, kinds: Kinds) -> Type {
    match ty {
        Type::INT32
            if kinds.has(Kind::Int) && !node.ints.is_within(i32::MIN.into(), i32::MAX.into()) =>
        {
            Type::INT64
        }
        Type::Decimal { precision, scale } => {
            let (needed, needed_scale) = decimal_digits(node, kinds);
            let (whole, needed_whole) = (precision - scale, needed - needed_scale);
            if needed_whole <= whole && needed_scale <= scale {
                return ty;
            }
            let scale = scale.max(needed_scale);
            rounded_decimal(whole.max(needed_whole) + scale, scale)
        }
        _ => ty,
    }
}

/// The type for a column that was `ty` and is to take these kinds, if one holds both its earlier values and these.
pub fn grown(ty: &Type, node: &Node, kinds: Kinds) -> Option<Type> {
    let kinds = kinds & node.kinds();
    let holds = |ty: &Type| {
        kinds.is_within(ty.own_kinds())
            && !(*ty == Type::Double && node.flags.has(Flags::INEXACT_INT))
    };
    let broader = match *ty {
        Type::INT32 => Some(Type::Double),
        Type::ObjectId => Some(Type::String),
        _ => None,
    };
    [widened(ty.clone(), node, kinds)]
        .into_iter()
        .chain(broader)
        .find(holds)
}

/// A listed column that also takes the other kinds here, if it can.
pub fn grown_column(column: &Field, node: &Node, kinds: Kinds) -> Option<Field> {
    let (Some(TypeName::Exactly(ty)), Some(from)) = (&column.ty, column.from) else {
        return Some(column.clone());
    };
    match kinds.is_within(from) {
        true => Some(column.clone()),
        false => Some(column.retyped(grown(ty, node, kinds)?, from | kinds)),
    }
}

/// The precision and scale that the integers and decimals among `kinds` need.
fn decimal_digits(node: &Node, kinds: Kinds) -> (u32, u32) {
    let (mut whole, scale) = if kinds.has(Kind::Decimal) {
        node.decimal_digits
    } else {
        (0, 0)
    };
    if (kinds & node.kinds()).has(Kind::Int) {
        let largest = node
            .ints
            .low
            .unsigned_abs()
            .max(node.ints.high.unsigned_abs());
        whole = whole.max(largest.checked_ilog10().map_or(0, |log| log + 1));
    }
    (whole + scale, scale)
}

fn rounded_decimal(precision: u32, scale: u32) -> Type {
    let rounded = [18, Type::MAX_FIXED_PRECISION]
        .into_iter()
        .find(|usual| *usual >= precision);
    Type::Decimal {
        precision: rounded.unwrap_or(precision),
        scale,
    }
}
