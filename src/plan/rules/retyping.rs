//! The type that a field could have, where the data alone is not enough to give it one.
//!
//! Nothing here changes a table. The summary, `inspect` and the Mapper offer these entries.

use super::mixed::{as_epoch, each_type, is_code};
use super::shapes::fixed_length;
use super::types::{digits, number_type, usual_decimal};
use crate::document::{Kind, Kinds};
use crate::mapping::{Field, Spelling, TypeName};
use crate::profile::{Forms, Node};
use crate::target::Type;

/// .NET's ticks at the start of 1980 and of 2100.
const TICKS: (i64, i64) = (624_511_296_000_000_000, 662_380_416_000_000_000);

fn entry(ty: Type, parse: Vec<Spelling>) -> Field {
    Field {
        ty: Some(TypeName::Exactly(ty)),
        parse: Some(parse).filter(|parse| !parse.is_empty()),
        ..Field::default()
    }
}

/// The entry that would make one typed column of a field that has several types. `name` is the
/// field's, in snake case.
pub fn one_column(node: &Node, kinds: Kinds, name: &str) -> Option<Field> {
    if is_code(name) && kinds.overlaps(Kinds::NUMBERS) {
        // As a number, the code `02134` would be lost and the version `2.10` would be `2.1`.
        return Some(entry(Type::String, Vec::new()));
    }
    let readings = each_type(node, kinds).into_iter();
    let typed = readings.filter(|it| it.ty != Type::String && !it.ty.is_native());
    let commonest = typed.max_by_key(|reading| node.count(reading.from))?;
    let numbers = kinds & Kinds::NUMBERS;
    let with_texts = kinds & (Kinds::NUMBERS | Kind::String.into());
    let texts_are = |form| node.texts().is_some_and(|texts| texts.are(form));
    if commonest.from == Kind::Date.into() {
        let mut parse = Vec::new();
        if texts_are(Forms::DATE) && !texts_are(Forms::ISO) {
            parse.push(Spelling::JavaScript);
        }
        if !numbers.is_empty() {
            parse.push(Spelling::Epoch);
        }
        Some(entry(Type::Date, parse))
    } else if commonest.from != numbers {
        Some(entry(commonest.ty, Vec::new()))
    } else if texts_are(Forms::NUMBER) {
        Some(entry(number_type(node, with_texts), Vec::new()))
    } else if texts_are(Forms::MONEY) {
        Some(amounts(node, with_texts))
    } else {
        Some(entry(commonest.ty, Vec::new()))
    }
}

/// Amounts have the places that their texts and decimals show. A double's further ones are noise.
fn amounts(node: &Node, kinds: Kinds) -> Field {
    let mut needed = digits(node, kinds);
    let scale = digits(node, kinds.minus(Kind::Double.into())).scale.max(2);
    let round = needed.scale > scale;
    needed.scale = scale;
    Field {
        round: round.then_some(true),
        ..entry(usual_decimal(needed), vec![Spelling::Money])
    }
}

/// The entry that would give a better type to a field whose values are all of one kind.
pub fn better_type(node: &Node) -> Option<Field> {
    let kinds = node.kinds();
    if kinds == Kind::String.into() {
        return type_of_texts(node);
    }
    let is_ticks = kinds == Kind::Int.into() && node.ints.is_within(TICKS.0, TICKS.1);
    let pairs = node.elements().ints;
    let is_ticks_with_offset = kinds == Kind::Array.into()
        && fixed_length(node) == Some(2)
        && (TICKS.0..TICKS.1).contains(&pairs.high)
        && pairs.low.unsigned_abs() < 24 * 60;
    if is_ticks || is_ticks_with_offset {
        return Some(entry(Type::Date, vec![Spelling::Ticks]));
    }
    if kinds.is_empty() {
        return None;
    }
    let epoch = as_epoch(node, kinds)?;
    Some(entry(epoch.ty, epoch.parse))
}

fn type_of_texts(node: &Node) -> Option<Field> {
    let (texts, kinds) = (node.texts()?, Kind::String.into());
    if texts.are_only(Forms::NUMBER) {
        Some(entry(number_type(node, kinds), Vec::new()))
    } else if texts.are_only(Forms::MONEY) {
        Some(amounts(node, kinds))
    } else if texts.are_only(Forms::ISO) {
        Some(entry(Type::Date, Vec::new()))
    } else if texts.are_only(Forms::DATE) {
        Some(entry(Type::Date, vec![Spelling::JavaScript]))
    } else if texts.are_only(Forms::BOOL) {
        Some(entry(Type::Bool, Vec::new()))
    } else if texts.are_only(Forms::JSON) {
        Some(entry(Type::Json, Vec::new()))
    } else {
        None
    }
}
