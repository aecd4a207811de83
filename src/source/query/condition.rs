//! A compiled query, and whether a document matches it.

use std::cmp::Ordering;

use pcre2::bytes::Regex;

use super::path::{LastArray, any_at};
use crate::document::{Value, tag};
use crate::source::shards::order::{compare, nearest_double, rank};

/// Matching fails only where a regular expression has used up its steps.
pub type Matched = Result<bool, pcre2::Error>;

pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    /// Holds if the test does for any value at the path. Within `$elemMatch` the path can be
    /// empty, and is then the element itself.
    At(Vec<Vec<u8>>, ValueTest),
}

pub enum ValueTest {
    /// The value must stand in one of these orders to the operand.
    Compare(&'static [Ordering], Operand),
    /// The operands are sorted.
    In(Vec<Operand>),
    Exists,
    Type(Vec<u8>),
    /// With the expression as BSON, which a stored one can equal.
    Regex(Regex, Vec<u8>),
    Size(usize),
    /// `$elemMatch` with operators, which apply to the element itself.
    Element(Box<Condition>),
    /// `$elemMatch` with a query, for which the element is the document.
    ElementFields(Box<Condition>),
}

/// A value of the query.
pub struct Operand {
    tag: u8,
    bytes: Vec<u8>,
}

impl Operand {
    pub fn new(value: Value) -> Self {
        Self {
            tag: value.tag,
            bytes: value.bytes().into(),
        }
    }

    pub fn value(&self) -> Value<'_> {
        Value::read(self.tag, &self.bytes).expect("it was a value before")
    }
}

impl Condition {
    pub fn matches(&self, document: Value) -> Matched {
        match self {
            Self::All(conditions) => {
                any(conditions, |one| Ok(!one.matches(document)?)).map(|fails| !fails)
            }
            Self::Any(conditions) => any(conditions, |one| one.matches(document)),
            Self::Not(condition) => Ok(!condition.matches(document)?),
            Self::At(path, test) => any_at(document, path, test.last_array(), &mut |value| {
                test.accepts(value)
            }),
        }
    }
}

impl ValueTest {
    fn last_array(&self) -> LastArray {
        match self {
            Self::Size(_) | Self::Element(_) | Self::ElementFields(_) => LastArray::Itself,
            _ => LastArray::ItselfAndElements,
        }
    }

    fn accepts(&self, value: Option<Value>) -> Matched {
        let Some(value) = value else {
            return Ok(self.accepts_missing());
        };
        let elements = || value.elements().flatten().map(|(_, element)| element);
        Ok(match self {
            Self::Compare(orders, operand) => {
                order(value, operand.value()).is_some_and(|found| orders.contains(&found))
            }
            Self::In(operands) => operands
                .binary_search_by(|operand| compare(operand.value(), value))
                .is_ok(),
            Self::Exists => true,
            Self::Type(tags) => tags.contains(&value.tag),
            Self::Regex(regex, stored) => match value.tag {
                tag::STRING | tag::SYMBOL => {
                    simdutf8::basic::from_utf8(value.text()).is_ok()
                        && regex.is_match(value.text())?
                }
                tag::REGEX => value.bytes() == stored,
                _ => false,
            },
            _ if value.tag != tag::ARRAY => false,
            Self::Size(size) => elements().count() == *size,
            Self::Element(condition) => any(elements(), |element| condition.matches(element))?,
            Self::ElementFields(condition) => any(elements(), |element| {
                let has_fields = element.is_nested();
                Ok(has_fields && condition.matches(element)?)
            })?,
        })
    }

    /// A missing field compares as null does.
    fn accepts_missing(&self) -> bool {
        let null = Value::read(tag::NULL, &[]).ok();
        matches!(self, Self::Compare(..) | Self::In(_)) && self.accepts(null).unwrap_or(false)
    }
}

/// Values of different kinds have no order, except to MinKey and MaxKey. NaN equals only itself,
/// and is neither less nor greater than a number.
fn order(value: Value, operand: Value) -> Option<Ordering> {
    if rank(value.tag) != rank(operand.tag) && !matches!(operand.tag, tag::MIN_KEY | tag::MAX_KEY) {
        return None;
    }
    let order = compare(value, operand);
    // NaN sorts below every number, so only the lesser of the two can be it.
    let lesser = match order {
        Ordering::Equal => return Some(order),
        Ordering::Less => value,
        Ordering::Greater => operand,
    };
    let is_nan = rank(value.tag) == rank(operand.tag)
        && matches!(lesser.tag, tag::DOUBLE | tag::DECIMAL)
        && nearest_double(lesser).is_nan();
    if is_nan { None } else { Some(order) }
}

fn any<T>(items: impl IntoIterator<Item = T>, holds: impl Fn(T) -> Matched) -> Matched {
    for item in items {
        if holds(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}
