//! The columns of a field under `--mixed auto`.
//!
//! A column with a field's plain name holds all of that field's values, placeholders aside, so that
//! `sum`, `avg` and `WHERE` never quietly see a part.

use super::types::{TEXT, groups, natural_type, number_type};
use crate::document::{Kind, Kinds};
use crate::mapping::{Field, Spelling, TypeName};
use crate::profile::{Flags, Forms, Node, Span, Texts};
use crate::target::Type;

/// The last words of the names whose values are labels, where `1.10` is not `1.1`.
const CODE_WORDS: [&str; 13] = [
    "release", "id", "uid", "code", "v", "zip", "zipcode", "postcode", "phone", "sku", "isbn",
    "ean", "barcode",
];

/// These make a name that of a version wherever they stand in it.
const VERSION_WORDS: [&str; 2] = ["version", "ver"];

/// Whether a field's name, in snake case, is that of a version, code or id.
pub fn is_code(name: &str) -> bool {
    let words = || {
        name.split('_')
            .map(|word| word.strip_suffix('s').unwrap_or(word))
    };
    words()
        .next_back()
        .is_some_and(|last| CODE_WORDS.contains(&last))
        || words().any(|word| VERSION_WORDS.contains(&word))
}

/// One type that holds values of several kinds.
#[derive(Debug, Clone, PartialEq)]
pub struct TypeReading {
    pub ty: Type,
    /// The kinds that it takes.
    pub from: Kinds,
    /// The spellings that it needs beyond those that the type always reads.
    pub parse: Vec<Spelling>,
    /// The kinds among which there are placeholders, which stand in a column beside it.
    pub placeholders: Kinds,
    /// The milliseconds of the dates that it reads from other kinds.
    pub dates: Span,
}

impl TypeReading {
    pub fn of(ty: Type, from: Kinds) -> Self {
        Self {
            ty,
            from,
            parse: Vec::new(),
            placeholders: Kinds::NONE,
            dates: Span::default(),
        }
    }

    /// Its entry in a mapping.
    pub fn to_field(&self) -> Field {
        Field {
            ty: Some(TypeName::Exactly(self.ty.clone())),
            from: Some(self.from),
            parse: Some(self.parse.clone()).filter(|parse| !parse.is_empty()),
            ..Field::default()
        }
    }
}

/// The mapping's entry for the column that takes the placeholders among these kinds.
pub fn placeholder_column(kinds: Kinds) -> Field {
    Field {
        placeholders: true,
        ..TypeReading::of(Type::String, kinds).to_field()
    }
}

/// The one type that holds all values of these kinds but for placeholders, if there is one.
/// `name` is the field's, in snake case.
pub fn one_type(node: &Node, kinds: Kinds, name: &str) -> Option<TypeReading> {
    if let Some(reading) = without_placeholders(node, kinds, name) {
        return Some(reading);
    }
    if kinds.is_within(TEXT) {
        return Some(TypeReading::of(natural_type(node, kinds), kinds));
    }
    None
}

fn without_placeholders(node: &Node, kinds: Kinds, name: &str) -> Option<TypeReading> {
    let no_texts = Texts::default();
    let texts = match kinds.has(Kind::String) {
        true => node.texts()?,
        false => &no_texts,
    };
    let nested = node.count(kinds & Kinds::NESTED);
    let is_minority = 2 * (texts.words + nested) < node.count(kinds);
    if (nested > 0 && node.empties() < nested) || (texts.words + nested > 0 && !is_minority) {
        return None;
    }
    let mut placeholders = kinds & Kinds::NESTED;
    let mut from = kinds.minus(Kinds::NESTED);
    if texts.blanks + texts.words > 0 {
        placeholders = placeholders | Kind::String.into();
    }
    if texts.formed == 0 {
        from = from.minus(Kind::String.into());
    }
    // An ObjectId and a text share a column as they are, and then nothing is a placeholder.
    if from.is_empty() || (from == Kind::ObjectId.into() && kinds.has(Kind::String)) {
        return None;
    }
    let reading = as_dates(node, from, texts)
        .or_else(|| as_booleans(node, from, texts))
        .or_else(|| as_numbers(node, from, texts, name))
        .or_else(|| as_they_are(node, from))?;
    Some(TypeReading {
        placeholders,
        ..reading
    })
}

fn as_they_are(node: &Node, kinds: Kinds) -> Option<TypeReading> {
    if kinds.has(Kind::String) || groups(node, kinds).len() != 1 {
        return None;
    }
    Some(TypeReading::of(natural_type(node, kinds), kinds))
}

fn as_numbers(node: &Node, kinds: Kinds, texts: &Texts, name: &str) -> Option<TypeReading> {
    let texts_join = !kinds.has(Kind::String) || (texts.are(Forms::NUMBER) && !is_code(name));
    let are_numbers = kinds.is_within(Kinds::NUMBERS | Kind::String.into());
    if !kinds.overlaps(Kinds::NUMBERS) || !are_numbers || !texts_join {
        return None;
    }
    let ty = number_type(node, kinds);
    // No decimal is NaN or infinite.
    let has_non_finite = kinds.has(Kind::Double) && node.flags.has(Flags::NON_FINITE);
    // Most targets hold so wide a decimal as text, so one tiny double must not make it that.
    let is_too_wide = ty.is_wide_decimal() && groups(node, kinds).len() > 1;
    if is_too_wide || (ty != Type::Double && has_non_finite) {
        return None;
    }
    Some(TypeReading::of(ty, kinds))
}

fn as_booleans(node: &Node, kinds: Kinds, texts: &Texts) -> Option<TypeReading> {
    let doubles = node.doubles;
    let fits = |kind| match kind {
        Kind::Bool => true,
        Kind::String => texts.are(Forms::BOOL),
        Kind::Int => node.ints.is_within(0, 1),
        Kind::Double => doubles.places() == Some(0) && doubles.low >= 0.0 && doubles.high <= 1.0,
        _ => false,
    };
    if !kinds.has(Kind::Bool) || !kinds.iter().all(fits) {
        return None;
    }
    Some(TypeReading::of(Type::Bool, kinds))
}

fn as_dates(node: &Node, kinds: Kinds, texts: &Texts) -> Option<TypeReading> {
    let mut reading = TypeReading::of(Type::Date, kinds);
    reading.dates = texts.dates;
    if kinds == Kind::String.into() && texts.are(Forms::DAY) {
        reading.ty = Type::Day;
        return Some(reading);
    }
    let has_dates = kinds.has(Kind::Date) || (kinds.has(Kind::String) && texts.are(Forms::ZONED));
    let numbers = kinds.minus(Kinds::of(&[Kind::Date, Kind::String]));
    if !has_dates || !texts.are(Forms::DATE) {
        return None;
    }
    if !texts.are(Forms::ISO) {
        reading.parse.push(Spelling::JavaScript);
    }
    let mut has_micros = texts.has_micros;
    if !numbers.is_empty() {
        let epoch = as_epoch(node, numbers)?;
        reading.parse.push(Spelling::Epoch);
        reading.dates.join(epoch.dates);
        has_micros |= epoch.ty == Type::MicroDate;
    }
    if has_micros {
        reading.ty = Type::MicroDate;
    }
    Some(reading)
}

/// The numbers as dates, if all lie in 1980 to 2100 as milliseconds, or all as seconds.
pub fn as_epoch(node: &Node, numbers: Kinds) -> Option<TypeReading> {
    let (mut span, mut places) = (Span::default(), 0);
    for kind in numbers.iter() {
        match kind {
            Kind::Int => span.join(node.ints),
            Kind::Double => {
                places = node.doubles.places()?;
                span.add(node.doubles.low.floor() as i64);
                span.add(node.doubles.high.ceil() as i64);
            }
            _ => return None,
        }
    }
    let (first, last) = Spelling::EPOCH_SECONDS;
    let (spelling, millis_a_unit, places_to_millis) = if span.is_within(first, last) {
        (Spelling::EpochSeconds, 1000, 3)
    } else if span.is_within(1000 * first, 1000 * last) {
        (Spelling::EpochMillis, 1, 0)
    } else {
        return None;
    };
    let ty = match places.saturating_sub(places_to_millis) {
        0 => Type::Date,
        1..=3 => Type::MicroDate,
        _ => return None,
    };
    let mut reading = TypeReading::of(ty, numbers);
    reading.parse.push(spelling);
    reading.dates.add(span.low.saturating_mul(millis_a_unit));
    reading.dates.add(span.high.saturating_mul(millis_a_unit));
    Some(reading)
}

/// A column for each type among the scalars of `kinds`. All numbers count as one type.
pub fn each_type(node: &Node, kinds: Kinds) -> Vec<TypeReading> {
    let numbers = kinds & Kinds::NUMBERS;
    let joined = as_numbers(node, numbers, &Texts::default(), "");
    let mut others = kinds & Kinds::SCALARS;
    if joined.is_some() {
        others = others.minus(numbers);
    }
    let mut readings = Vec::from_iter(joined);
    for group in groups(node, others) {
        readings.push(TypeReading::of(natural_type(node, group), group));
    }
    readings
}

/// The typed copies that stand beside a text or JSON column which holds all of `kinds`.
pub fn typed_copies(node: &Node, kinds: Kinds, holder: &Type) -> Vec<TypeReading> {
    let mut copies = each_type(node, kinds);
    copies.retain(|copy| copy.ty != *holder);
    copies
}

/// Whether numbers and dates are over half of the values. As text those sort wrongly and do not
/// add up, so a text column of them must not have the plain name.
pub fn are_mostly_measures(node: &Node, kinds: Kinds) -> bool {
    2 * node.count(kinds & (Kinds::NUMBERS | Kind::Date.into())) > node.count(kinds)
}
