//! Turns a query, as BSON, into a condition. What a server refuses is refused here too.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use pcre2::bytes::RegexBuilder;

use super::condition::{Condition, Operand, ValueTest};
use crate::document::{MAX_DEPTH, Value, tag};
use crate::source::shards::order::{compare, nearest_double};

const OPERATORS: &str = "$eq, $ne, $gt, $gte, $lt, $lte, $in, $nin, $exists, $type, $regex, \
                         $size, $all, $elemMatch and $not";

const TYPE_NAMES: [(&str, &[u8]); 22] = [
    ("double", &[tag::DOUBLE]),
    ("string", &[tag::STRING]),
    ("object", &[tag::DOCUMENT]),
    ("array", &[tag::ARRAY]),
    ("binData", &[tag::BINARY]),
    ("undefined", &[tag::UNDEFINED]),
    ("objectId", &[tag::OBJECT_ID]),
    ("bool", &[tag::BOOL]),
    ("date", &[tag::DATE]),
    ("null", &[tag::NULL]),
    ("regex", &[tag::REGEX]),
    ("dbPointer", &[tag::DB_POINTER]),
    ("javascript", &[tag::CODE]),
    ("symbol", &[tag::SYMBOL]),
    ("javascriptWithScope", &[tag::CODE_WITH_SCOPE]),
    ("int", &[tag::INT32]),
    ("timestamp", &[tag::TIMESTAMP]),
    ("long", &[tag::INT64]),
    ("decimal", &[tag::DECIMAL]),
    ("minKey", &[tag::MIN_KEY]),
    ("maxKey", &[tag::MAX_KEY]),
    ("number", &NUMBERS),
];
const NUMBERS: [u8; 4] = [tag::DOUBLE, tag::INT32, tag::INT64, tag::DECIMAL];

/// A repeated group takes some of this for each repeat, and a text can be 16 MiB long.
const REGEX_STACK_BYTES: usize = 64 << 20;

/// Why a query is refused.
pub struct QueryFault<'q> {
    /// The value of the field or operator at fault.
    pub at: Value<'q>,
    pub cause: String,
}

type Compiled<'q, T = Condition> = Result<T, QueryFault<'q>>;

fn refuse<'q, T>(at: Value<'q>, cause: impl Into<String>) -> Compiled<'q, T> {
    let cause = cause.into();
    Err(QueryFault { at, cause })
}

/// Compiles one query, and notes what it depends on.
#[derive(Default)]
pub struct Compiler {
    /// Whether a collation could change what the query matches.
    pub compares_text: bool,
}

impl Compiler {
    pub fn query<'q>(&mut self, query: Value<'q>) -> Compiled<'q> {
        let mut conditions = Vec::new();
        for (key, value) in query.elements().flatten() {
            conditions.push(match key {
                b"$and" => Condition::All(self.queries(value)?),
                b"$or" => Condition::Any(self.queries(value)?),
                b"$nor" => not(Condition::Any(self.queries(value)?)),
                _ if is_operator(key) => {
                    return unknown(key, value, "a field's name, $and, $or or $nor");
                }
                _ => self.field(key, value)?,
            });
        }
        Ok(Condition::All(conditions))
    }

    fn queries<'q>(&mut self, list: Value<'q>) -> Compiled<'q, Vec<Condition>> {
        let queries = elements(list)?;
        if queries.is_empty() || queries.iter().any(|query| query.tag != tag::DOCUMENT) {
            return refuse(
                list,
                "this needs one or more queries, as in [{a: 1}, {b: 2}]",
            );
        }
        queries.into_iter().map(|one| self.query(one)).collect()
    }

    fn field<'q>(&mut self, name: &[u8], value: Value<'q>) -> Compiled<'q> {
        let path: Vec<Vec<u8>> = name.split(|byte| *byte == b'.').map(Vec::from).collect();
        if path.len() > MAX_DEPTH {
            return refuse(value, format!("a path has at most {MAX_DEPTH} names"));
        }
        if first_operator(value).is_some() {
            self.operators(&path, value)
        } else {
            self.equal_or_like(&path, value)
        }
    }

    /// A value that stands by itself: a regular expression is matched, and any other is compared.
    fn equal_or_like<'q>(&mut self, path: &[Vec<u8>], value: Value<'q>) -> Compiled<'q> {
        let test = match value.tag {
            tag::REGEX => regex(value, None)?,
            _ => self.comparison(&[Equal], value)?,
        };
        Ok(Condition::At(path.into(), test))
    }

    fn operators<'q>(&mut self, path: &[Vec<u8>], operators: Value<'q>) -> Compiled<'q> {
        let at = |test| Condition::At(path.into(), test);
        let sibling = |name: &[u8]| operators.get(name).ok().flatten();
        let mut conditions = Vec::new();
        for (name, value) in operators.elements().flatten() {
            conditions.push(match name {
                b"$ne" | b"$gt" | b"$gte" | b"$lt" | b"$lte" if value.tag == tag::REGEX => {
                    return refuse(value, "a regular expression goes with $regex, $in or $not");
                }
                b"$eq" => at(self.comparison(&[Equal], value)?),
                b"$ne" => not(at(self.comparison(&[Equal], value)?)),
                b"$gt" => at(self.comparison(&[Greater], value)?),
                b"$gte" => at(self.comparison(&[Greater, Equal], value)?),
                b"$lt" => at(self.comparison(&[Less], value)?),
                b"$lte" => at(self.comparison(&[Less, Equal], value)?),
                b"$in" => self.one_of(path, value)?,
                b"$nin" => not(self.one_of(path, value)?),
                b"$exists" if is_true(value) => at(ValueTest::Exists),
                b"$exists" => not(at(ValueTest::Exists)),
                b"$type" => at(ValueTest::Type(types(value)?)),
                b"$regex" => at(regex(value, sibling(b"$options"))?),
                b"$options" if sibling(b"$regex").is_some() => continue,
                b"$options" => return refuse(value, "$options needs a $regex beside it"),
                b"$size" => match whole_number(value) {
                    Some(size @ 0..) => at(ValueTest::Size(size as usize)),
                    _ => return refuse(value, "$size needs a whole number from 0 on"),
                },
                b"$all" => self.all_of(path, value)?,
                b"$elemMatch" => at(self.element(value)?),
                b"$not" if value.tag == tag::REGEX => not(at(regex(value, None)?)),
                b"$not" if first_operator(value).is_some() => not(self.operators(path, value)?),
                b"$not" => return refuse(value, "$not needs operators or a regular expression"),
                _ => return unknown(name, value, OPERATORS),
            });
        }
        Ok(Condition::All(conditions))
    }

    fn operand<'q>(&mut self, value: Value<'q>) -> Compiled<'q, Operand> {
        if value.tag == tag::UNDEFINED {
            return refuse(value, "nothing compares to undefined; use null or $type");
        }
        self.compares_text |= has_text(value);
        Ok(Operand::new(value))
    }

    fn comparison<'q>(
        &mut self,
        orders: &'static [Ordering],
        value: Value<'q>,
    ) -> Compiled<'q, ValueTest> {
        Ok(ValueTest::Compare(orders, self.operand(value)?))
    }

    fn one_of<'q>(&mut self, path: &[Vec<u8>], list: Value<'q>) -> Compiled<'q> {
        let mut operands = Vec::new();
        let mut conditions = Vec::new();
        for value in elements(list)? {
            if first_operator(value).is_some() {
                return refuse(value, "$in and $nin take values, not operators");
            } else if value.tag == tag::REGEX {
                conditions.push(self.equal_or_like(path, value)?);
            } else {
                operands.push(self.operand(value)?);
            }
        }
        operands.sort_by(|one, other| compare(one.value(), other.value()));
        conditions.push(Condition::At(path.into(), ValueTest::In(operands)));
        Ok(Condition::Any(conditions))
    }

    fn all_of<'q>(&mut self, path: &[Vec<u8>], list: Value<'q>) -> Compiled<'q> {
        let values = elements(list)?;
        let Some(first) = values.first().copied() else {
            return Ok(Condition::Any(Vec::new()));
        };
        let mut conditions = Vec::new();
        for value in values {
            let operator = first_operator(value);
            conditions.push(match (first_operator(first), operator) {
                (None, None) => self.equal_or_like(path, value)?,
                (Some(_), Some((b"$elemMatch", inner))) => {
                    Condition::At(path.into(), self.element(inner)?)
                }
                _ => return refuse(value, "$all takes only values, or only $elemMatch"),
            });
        }
        Ok(Condition::All(conditions))
    }

    fn element<'q>(&mut self, value: Value<'q>) -> Compiled<'q, ValueTest> {
        match (value.tag, first_operator(value)) {
            // This is what the parser makes of `{$regex: "a", $options: "i"}`.
            (tag::REGEX, _) => Ok(ValueTest::Element(self.equal_or_like(&[], value)?.into())),
            (tag::DOCUMENT, None | Some((b"$and" | b"$or" | b"$nor", _))) => {
                Ok(ValueTest::ElementFields(self.query(value)?.into()))
            }
            (tag::DOCUMENT, _) => Ok(ValueTest::Element(self.operators(&[], value)?.into())),
            _ => refuse(value, "$elemMatch needs a query, as in {qty: {$gt: 1}}"),
        }
    }
}

fn not(condition: Condition) -> Condition {
    Condition::Not(condition.into())
}

fn unknown<'q>(name: &[u8], value: Value<'q>, known: &str) -> Compiled<'q> {
    let name = String::from_utf8_lossy(name);
    refuse(value, format!("{name} is not supported here; use {known}"))
}

/// The fields of a DBRef start with `$` too.
fn is_operator(key: &[u8]) -> bool {
    key.starts_with(b"$") && !matches!(key, b"$ref" | b"$id" | b"$db")
}

/// The first field of a document, if that is an operator.
fn first_operator(value: Value<'_>) -> Option<(&[u8], Value<'_>)> {
    if value.tag != tag::DOCUMENT {
        return None;
    }
    let first = value.elements().flatten().next();
    first.filter(|(key, _)| is_operator(key))
}

fn elements(list: Value<'_>) -> Compiled<'_, Vec<Value<'_>>> {
    if list.tag != tag::ARRAY {
        return refuse(list, "this needs an array");
    }
    Ok(list.elements().flatten().map(|(_, value)| value).collect())
}

fn has_text(value: Value) -> bool {
    match value.tag {
        tag::DOCUMENT | tag::ARRAY => value.elements().flatten().any(|(_, inner)| has_text(inner)),
        _ => value.tag == tag::STRING,
    }
}

fn is_true(value: Value) -> bool {
    match value.tag {
        tag::BOOL => value.bool(),
        tag::NULL | tag::UNDEFINED => false,
        _ => whole_number(value) != Some(0),
    }
}

fn whole_number(value: Value) -> Option<i32> {
    if !NUMBERS.contains(&value.tag) {
        return None;
    }
    let number = nearest_double(value);
    Some(number as i32).filter(|whole| f64::from(*whole) == number)
}

fn types(value: Value<'_>) -> Compiled<'_, Vec<u8>> {
    let listed = elements(value).unwrap_or_else(|_| vec![value]);
    if listed.is_empty() {
        return refuse(value, "$type needs at least one type");
    }
    let mut all = Vec::new();
    for one in listed {
        let is_meant = |(name, tags): &&(&str, &[u8])| match one.tag {
            tag::STRING => one.text() == name.as_bytes(),
            // MinKey has the number -1.
            _ => whole_number(one) == Some(tags[0].cast_signed().into()),
        };
        let Some((_, tags)) = TYPE_NAMES.iter().find(is_meant) else {
            let names = TYPE_NAMES.map(|(name, _)| name).join(", ");
            return refuse(one, format!("this is no type; use one of {names}"));
        };
        all.extend_from_slice(tags);
    }
    Ok(all)
}

fn regex<'q>(value: Value<'q>, options: Option<Value<'q>>) -> Compiled<'q, ValueTest> {
    let (pattern, mut flags) = match value.tag {
        tag::STRING if !value.text().contains(&0) => (value.text(), &[][..]),
        tag::REGEX => {
            let mut parts = value.bytes().split(|byte| *byte == 0);
            (parts.next().unwrap_or(&[]), parts.next().unwrap_or(&[]))
        }
        _ => {
            return refuse(
                value,
                "$regex needs a regular expression, or text without NUL",
            );
        }
    };
    if let Some(options) = options {
        if options.tag != tag::STRING || !flags.is_empty() {
            return refuse(options, "$options needs text, and a $regex without options");
        }
        flags = options.text();
    }
    if !flags.iter().all(|flag| b"imsxu".contains(flag)) {
        return refuse(
            value,
            "a regular expression takes the options i, m, s and x",
        );
    }
    let built = RegexBuilder::new()
        .utf(true)
        .caseless(flags.contains(&b'i'))
        .multi_line(flags.contains(&b'm'))
        .dotall(flags.contains(&b's'))
        .extended(flags.contains(&b'x'))
        .jit_if_available(true)
        .max_jit_stack_size(Some(REGEX_STACK_BYTES))
        .build(&String::from_utf8_lossy(pattern));
    match built {
        Ok(built) => Ok(ValueTest::Regex(
            built,
            [pattern, &[0], flags, &[0]].concat(),
        )),
        Err(error) => refuse(value, error.to_string()),
    }
}
