//! Which kinds of value share a column as they are, and how wide its type must be.

use std::cmp::Reverse;

use crate::document::{Kind, Kinds};
use crate::profile::{Digits, Flags, Forms, Node};
use crate::target::Type;

/// The places of a decimal whose values are texts that the profile could not read.
const UNKNOWN_SCALE: u32 = 9;

/// An ObjectId is often stored as its text, so the two share a column.
pub const TEXT: Kinds = Kinds::of(&[Kind::ObjectId, Kind::String]);

/// The kinds that count as one type with this one.
pub fn family(kind: Kind) -> Kinds {
    let families = [Kinds::NUMBERS, TEXT];
    let found = families.into_iter().find(|family| family.has(kind));
    found.unwrap_or(kind.into())
}

/// Sorts `kinds` into the columns that they share with no value respelled, most frequent first.
pub fn groups(node: &Node, kinds: Kinds) -> Vec<Kinds> {
    let with_ints = |kind: Kind| Kinds::of(&[kind, Kind::Int]);
    let precision = |kinds| digits(node, kinds).precision();
    let decimals_take_ints = kinds.has(Kind::Decimal)
        && precision(with_ints(Kind::Decimal))
            <= precision(Kind::Decimal.into()).max(Type::MAX_FIXED_PRECISION);
    let ints_join = if decimals_take_ints {
        with_ints(Kind::Decimal)
    } else if node.flags.has(Flags::INEXACT_INT) {
        Kind::Int.into()
    } else {
        with_ints(Kind::Double)
    };
    let shared = [ints_join, TEXT, Kinds::NESTED | Kind::Special.into()];
    let group_of = |kind| {
        let group = shared.into_iter().find(|group| group.has(kind));
        group.unwrap_or(kind.into()) & kinds
    };
    let mut groups: Vec<_> = kinds.iter().map(group_of).collect();
    let has_only_placeholders = node.texts().is_some_and(|texts| texts.formed == 0);
    groups.sort_by_key(|group| {
        let ranks_last = *group == Kind::String.into() && has_only_placeholders;
        (ranks_last, Reverse(node.count(*group)), group.iter().last())
    });
    groups.dedup();
    groups
}

/// The type of one column for all of `kinds`: text, unless they are one of the [`groups`].
pub fn natural_type(node: &Node, kinds: Kinds) -> Type {
    if groups(node, kinds).len() != 1 {
        return Type::String;
    }
    // Within a group, the later kind is the one that holds the other.
    match kinds.iter().last() {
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

/// The one type that holds every number among `kinds`, and those that its texts spell.
pub fn number_type(node: &Node, kinds: Kinds) -> Type {
    let texts_are = |form| !kinds.has(Kind::String) || node.texts().is_some_and(|it| it.are(form));
    let has_long_ints = kinds.has(Kind::Int) && node.flags.has(Flags::INEXACT_INT);
    if !kinds.overlaps(Kinds::of(&[Kind::Double, Kind::Decimal])) && texts_are(Forms::INTEGER) {
        int_type(node, kinds)
    } else if !kinds.has(Kind::Decimal) && !has_long_ints && texts_are(Forms::DOUBLE) {
        Type::Double
    } else {
        decimal_type(node, kinds)
    }
}

pub fn int_type(node: &Node, kinds: Kinds) -> Type {
    let is_narrow = kinds.has(Kind::Int)
        && !node.flags.has(Flags::INT64)
        && fits_32_bits(node, kinds)
        && (kinds == Kind::Int.into() || digits(node, kinds).whole <= 9)
        && has_known_digits(node, kinds);
    if is_narrow { Type::INT32 } else { Type::INT64 }
}

fn fits_32_bits(node: &Node, kinds: Kinds) -> bool {
    let (low, high) = (i32::MIN.into(), i32::MAX.into());
    let texts_fit = node
        .texts()
        .is_none_or(|it| it.integers.is_within(low, high));
    (!kinds.has(Kind::Int) || node.ints.is_within(low, high))
        && (!kinds.has(Kind::String) || texts_fit)
}

/// Whether the profile has the digits of every number that the values could spell.
pub fn has_known_digits(node: &Node, kinds: Kinds) -> bool {
    !kinds.has(Kind::String) || node.texts().is_some_and(|texts| texts.are(Forms::MONEY))
}

pub fn decimal_type(node: &Node, kinds: Kinds) -> Type {
    let mut needed = digits(node, kinds);
    if !has_known_digits(node, kinds) {
        needed.scale = needed.scale.max(UNKNOWN_SCALE);
        let room = Type::MAX_FIXED_PRECISION.saturating_sub(needed.scale);
        needed.whole = needed.whole.max(room);
    }
    usual_decimal(needed)
}

/// The type itself if it holds the values of these kinds, or else the next wider one that does.
pub fn widened(ty: Type, node: &Node, kinds: Kinds) -> Type {
    match ty {
        Type::INT32 if !fits_32_bits(node, kinds) => Type::INT64,
        Type::Date if kinds.has(Kind::String) && node.texts().is_some_and(|it| it.has_micros) => {
            Type::MicroDate
        }
        Type::Decimal { precision, scale } => {
            let whole = precision - scale;
            let mut needed = digits(node, kinds);
            needed.join(Digits { whole, scale });
            if needed == (Digits { whole, scale }) {
                return ty;
            }
            usual_decimal(needed)
        }
        _ => ty,
    }
}

/// Whether all binaries have subtype 0, which is all that a list or struct can hold.
pub fn has_plain_binaries(node: &Node) -> bool {
    !node.flags.has(Flags::VARIED_SUBTYPE) && node.subtype.unwrap_or(0) == 0
}

/// The digits that the numbers among `kinds` need, with those that texts are known to spell.
pub fn digits(node: &Node, kinds: Kinds) -> Digits {
    let mut digits = Digits::default();
    for kind in (kinds & node.kinds()).iter() {
        match (kind, node.texts()) {
            (Kind::Int, _) => digits.join(node.ints.digits()),
            (Kind::Double, _) => digits.join(node.doubles.digits()),
            (Kind::Decimal, _) => digits.join(node.decimal_digits),
            (Kind::String, Some(texts)) => digits.join(texts.digits),
            _ => {}
        }
    }
    digits
}

/// Rounds the precision up to 18 or 38, so that it rarely changes with the data.
pub fn usual_decimal(needed: Digits) -> Type {
    let usual = [18, Type::MAX_FIXED_PRECISION];
    let precision = usual.into_iter().find(|it| *it >= needed.precision());
    Type::Decimal {
        precision: precision.unwrap_or(needed.precision()),
        scale: needed.scale,
    }
}
