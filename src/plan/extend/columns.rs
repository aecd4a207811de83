//! Widens the listed columns of one path.

use crate::document::{Kind, Kinds};
use crate::mapping::{Case, Field, TypeName};
use crate::plan::case_style::{generated, join};
use crate::plan::rules::mixed::{
    TypeReading, are_mostly_measures, one_type, placeholder_column, typed_copies,
};
use crate::plan::rules::types::{groups, widened};
use crate::profile::{Flags, Node};
use crate::target::Type;

/// The type and the kinds of a column as `plan` lists it.
fn listed(column: &Field) -> Option<(Type, Kinds)> {
    match (&column.ty, column.from) {
        (Some(TypeName::Exactly(ty)), Some(from)) => Some((ty.clone(), from)),
        _ => None,
    }
}

/// Gives a column the digits that its own kinds now need, unless it rounds.
fn widen(column: &mut Field, node: &Node) {
    if let Some((ty, from)) = listed(column)
        && !column.rounds()
    {
        *column = column.retyped(widened(ty, node, from), from);
    }
}

/// Whether it is a column of doubles, and now meets integers that a double would round.
fn rounds_ints(column: &Field, node: &Node) -> bool {
    let takes_ints = |(ty, from): (Type, Kinds)| ty == Type::Double && from.has(Kind::Int);
    listed(column).is_some_and(takes_ints) && node.flags.has(Flags::INEXACT_INT)
}

/// For `--mixed split`: a new kind joins the column that it would have shared from the start.
pub fn hold_each_type(entry: &mut Field, node: &Node) {
    let mut others = std::mem::take(&mut entry.also);
    for column in [&mut *entry].into_iter().chain(&mut others) {
        // Inference then gives the integers a column of their own.
        if rounds_ints(column, node) {
            column.from = Some(Kind::Double.into());
        }
    }
    let mut unlisted = node.kinds().minus(Kinds::NESTED);
    for column in others.iter().chain([&*entry]) {
        unlisted = unlisted.minus(column.from.unwrap_or_default());
    }
    for column in [&mut *entry].into_iter().chain(&mut others) {
        if let Some((ty, from)) = listed(column) {
            let mut shared = groups(node, from | unlisted).into_iter();
            let joined = shared.find(|group| from.is_within(*group)).unwrap_or(from);
            if joined.is_within(ty.own_kinds()) {
                column.from = Some(joined);
                unlisted = unlisted.minus(joined);
            }
        }
        widen(column, node);
    }
    entry.also = others;
}

/// For `--mixed auto`: the column that has the field's plain name goes on holding every value.
/// `name` is the field's, in snake case.
pub fn hold_all_in_one(entry: &mut Field, node: &Node, name: &str, case: Case) {
    let Some((ty, from)) = listed(entry) else {
        return;
    };
    let seen = node.kinds();
    if matches!(ty, Type::String | Type::Json) {
        entry.from = Some(from | seen);
        return copy_each_type(entry, node, seen.minus(from), &ty);
    }
    let is_chosen = entry.has_chosen_reading()
        || (from.has(Kind::String) && matches!(ty, Type::ObjectId | Type::Uuid));
    // Not every text spells a value of the column's type, nor every number a date or boolean.
    let mut respelled = Kinds::from(Kind::String);
    if matches!(ty, Type::Bool | Type::Date | Type::MicroDate) {
        respelled = respelled | Kinds::NUMBERS;
    }
    let holds_all = seen.is_within(from) && !seen.overlaps(respelled) && !rounds_ints(entry, node);
    if is_chosen || holds_all {
        entry.from = Some(from | seen);
        return widen(entry, node);
    }
    match same_family(&ty, from, node, name) {
        Some(reading) => read_as(entry, &ty, reading, node),
        None => make_text(entry, from | seen, node, case),
    }
}

/// The type that holds the values together with those that a column of this type had.
fn same_family(ty: &Type, from: Kinds, node: &Node, name: &str) -> Option<TypeReading> {
    // A column that has read text as numbers goes on doing so, whatever the field is called.
    let name = if from.has(Kind::String) { "" } else { name };
    let seen = node.kinds();
    match ty.own_kinds().iter().last() {
        Some(earlier) => one_type(node, seen | earlier.into(), name),
        None => one_type(node, seen, name)
            .filter(|reading| reading.ty == Type::Day)
            .or_else(|| one_type(node, seen | Kind::Date.into(), name)),
    }
}

fn read_as(entry: &mut Field, earlier: &Type, reading: TypeReading, node: &Node) {
    let from = entry.from.unwrap_or_default() | (reading.from & node.kinds());
    let keeps_type = earlier.name() == reading.ty.name() || *earlier == Type::MicroDate;
    let ty = match reading.ty {
        Type::INT64 => Type::INT64,
        _ if keeps_type => widened(earlier.clone(), node, reading.from),
        wider => wider,
    };
    *entry = entry.retyped(ty, from);
    let mut parse = entry.spellings().to_vec();
    for spelling in reading.parse {
        if !parse.contains(&spelling) {
            parse.push(spelling);
        }
    }
    entry.parse = Some(parse).filter(|parse| !parse.is_empty());
    match entry.also.iter_mut().find(|other| other.placeholders) {
        Some(column) => column.from = Some(column.from.unwrap_or_default() | reading.placeholders),
        None if reading.placeholders.is_empty() => {}
        None => entry.also.push(placeholder_column(reading.placeholders)),
    }
}

/// Turns a typed column into the text column that holds what no one type can.
fn make_text(entry: &mut Field, kinds: Kinds, node: &Node, case: Case) {
    let mut column = entry.column.clone();
    if are_mostly_measures(node, node.kinds()) {
        column = column.map(|name| join(&name, &generated("text", case)));
    }
    *entry = Field {
        column,
        parse: None,
        offset_column: None,
        subtype: None,
        subtype_column: None,
        also: Vec::new(),
        ..entry.retyped(Type::String, kinds)
    };
    copy_each_type(entry, node, kinds, &Type::String);
}

/// Widens the typed copies beside a text or JSON column, and adds those that `new` kinds need.
fn copy_each_type(entry: &mut Field, node: &Node, mut new: Kinds, holder: &Type) {
    for copy in &mut entry.also {
        if rounds_ints(copy, node) {
            new = new | Kinds::NUMBERS;
        }
        widen(copy, node);
    }
    for reading in typed_copies(node, entry.from.unwrap_or_default(), holder) {
        if !reading.from.overlaps(new) {
            continue;
        }
        // A copy is named by its type, so a wider one is a new column.
        entry
            .also
            .retain(|copy| !copy.from.is_some_and(|from| from.overlaps(reading.from)));
        entry.also.push(Field {
            copy: true,
            ..reading.to_field()
        });
    }
}

/// The type for a part that was `ty`, if one holds both its earlier values and those here.
pub fn grown_type(ty: &Type, node: &Node) -> Option<Type> {
    let kinds = node.kinds();
    let broader = match *ty {
        Type::INT32 => Some(Type::Double),
        Type::ObjectId => Some(Type::String),
        _ => None,
    };
    let holds = |ty: &Type| {
        let rounds = *ty == Type::Double && node.flags.has(Flags::INEXACT_INT);
        kinds.is_within(ty.own_kinds()) && !rounds
    };
    [widened(ty.clone(), node, kinds)]
        .into_iter()
        .chain(broader)
        .find(holds)
}

/// A listed column that takes all kinds here, if it can.
pub fn grown_column(column: &Field, node: &Node) -> Option<Field> {
    let mut grown = column.clone();
    match listed(column) {
        Some((ty, from)) if !node.kinds().is_within(from) || rounds_ints(column, node) => {
            grown = column.retyped(grown_type(&ty, node)?, from | node.kinds());
        }
        _ => widen(&mut grown, node),
    }
    Some(grown)
}
