//! The BSON values that wrappers and shell calls stand for, read from their parts and written as
//! bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;

use super::date;
use crate::document::{Value, close_document, open_document, tag};

pub enum Typed<'a> {
    Int32(i32),
    Int64(i64),
    Double(f64),
    Decimal([u8; 16]),
    Date(i64),
    ObjectId([u8; 12]),
    String(&'a [u8]),
    Symbol(&'a [u8]),
    /// With its scope, if any.
    Code(&'a [u8], Option<Value<'a>>),
    Binary(u8, Vec<u8>),
    Regex(&'a [u8], &'a [u8]),
    Timestamp(u32, u32),
    DbPointer(&'a [u8], [u8; 12]),
    /// The collection, the id and, if given, the database.
    DbRef(&'a [Value<'a>]),
    /// A type that has only one value.
    Unit(u8),
}

pub fn bytes(value: Value<'_>) -> Option<&[u8]> {
    (value.tag == tag::STRING).then(|| value.text())
}

pub fn text(value: Value<'_>) -> Option<&str> {
    str::from_utf8(bytes(value)?).ok()
}

/// An integer, bare or in quotes.
pub fn integer<T: TryFrom<i64>>(value: Value) -> Option<T> {
    let int = match value.tag {
        tag::INT32 | tag::INT64 => value.int(),
        tag::DOUBLE if value.double().fract() == 0.0 && value.double().abs() < 9e15 => {
            value.double() as i64
        }
        _ => text(value)?.parse().ok()?,
    };
    int.try_into().ok()
}

pub fn field<'a>(document: Value<'a>, key: &str) -> Option<Value<'a>> {
    if document.tag != tag::DOCUMENT {
        return None;
    }
    document.get(key.as_bytes()).ok()?
}

impl<'a> Typed<'a> {
    pub fn double(value: Value) -> Option<Self> {
        let double = match value.tag {
            tag::DOUBLE => value.double(),
            tag::INT32 | tag::INT64 => value.int() as f64,
            // Bare digits that were too many for a double, which is asked for all the same.
            tag::DECIMAL => {
                let digits = bson::Decimal128::from_bytes(value.fixed()).to_string();
                digits
                    .parse()
                    .ok()
                    .filter(|double| is_in_range(&digits, *double))?
            }
            _ => text(value).and_then(|text| {
                text.parse()
                    .ok()
                    .filter(|double| is_in_range(text, *double))
            })?,
        };
        Some(Self::Double(double))
    }

    /// Only if the decimal is exact.
    pub fn decimal(text: &str) -> Option<Self> {
        // No exact decimal needs more, even with all its zeros written out.
        if text.len() >= 8192 {
            return None;
        }
        Some(Self::Decimal(
            text.parse::<bson::Decimal128>().ok()?.bytes(),
        ))
    }

    pub fn object_id(value: Value) -> Option<Self> {
        const_hex::decode_to_array(bytes(value).filter(|digits| digits.len() == 24)?)
            .ok()
            .map(Self::ObjectId)
    }

    pub fn date(value: Value<'a>) -> Option<Self> {
        let Some(text) = text(value) else {
            return integer(value).map(Self::Date);
        };
        // A time finer than milliseconds is no BSON date, and stays whole as its text.
        date::parse(text)
            .map(Self::Date)
            .or_else(|| date::is_finer(text).then_some(Self::String(text.as_bytes())))
    }

    pub fn base64(subtype: u8, value: Value) -> Option<Self> {
        Some(Self::Binary(
            subtype,
            STANDARD_PAD_INDIFFERENT.decode(bytes(value)?).ok()?,
        ))
    }

    pub fn hex(subtype: u8, value: Value) -> Option<Self> {
        Some(Self::Binary(
            subtype,
            const_hex::decode(bytes(value)?).ok()?,
        ))
    }

    /// A UUID's text, as the bytes of a driver that reverses these groups.
    pub fn uuid(subtype: u8, value: Value, reversed: &[std::ops::Range<usize>]) -> Option<Self> {
        let mut uuid: [u8; 16] = const_hex::decode_to_array(text(value)?.replace('-', "")).ok()?;
        for group in reversed {
            uuid[group.clone()].reverse();
        }
        Some(Self::Binary(subtype, uuid.into()))
    }

    pub fn regex(pattern: Value<'a>, options: Value<'a>) -> Option<Self> {
        let pattern = bytes(pattern)?;
        let options = bytes(options)?;
        (!pattern.contains(&0) && !options.contains(&0)).then_some(Self::Regex(pattern, options))
    }

    pub fn timestamp(fields: Value) -> Option<Self> {
        Some(Self::Timestamp(
            integer(field(fields, "t")?)?,
            integer(field(fields, "i")?)?,
        ))
    }

    pub fn db_pointer(namespace: Value<'a>, id: Value) -> Option<Self> {
        (id.tag == tag::OBJECT_ID).then_some(Self::DbPointer(bytes(namespace)?, id.fixed()))
    }

    pub fn code(code: Value<'a>, scope: Option<Value<'a>>) -> Option<Self> {
        scope
            .is_none_or(|scope| scope.tag == tag::DOCUMENT)
            .then_some(Self::Code(bytes(code)?, scope))
    }

    /// Appends the value, and gives its type.
    pub fn write(self, out: &mut Vec<u8>) -> u8 {
        let length = |len: usize| (len as u32).to_le_bytes();
        let mut put = |tag: u8, parts: &[&[u8]]| {
            for part in parts {
                out.extend_from_slice(part);
            }
            tag
        };
        match self {
            Self::Int32(int) => put(tag::INT32, &[&int.to_le_bytes()]),
            Self::Int64(int) => put(tag::INT64, &[&int.to_le_bytes()]),
            Self::Double(double) => put(tag::DOUBLE, &[&double.to_le_bytes()]),
            Self::Decimal(bytes) => put(tag::DECIMAL, &[&bytes]),
            Self::Date(millis) => put(tag::DATE, &[&millis.to_le_bytes()]),
            Self::ObjectId(bytes) => put(tag::OBJECT_ID, &[&bytes]),
            Self::String(text) => put(tag::STRING, &[&length(text.len() + 1), text, &[0]]),
            Self::Symbol(text) => put(tag::SYMBOL, &[&length(text.len() + 1), text, &[0]]),
            Self::Code(text, None) => put(tag::CODE, &[&length(text.len() + 1), text, &[0]]),
            Self::Code(text, Some(scope)) => put(
                tag::CODE_WITH_SCOPE,
                &[
                    &length(9 + text.len() + scope.size()),
                    &length(text.len() + 1),
                    text,
                    &[0],
                    scope.bytes(),
                ],
            ),
            Self::Binary(2, bytes) => put(
                tag::BINARY,
                &[&length(bytes.len() + 4), &[2], &length(bytes.len()), &bytes],
            ),
            Self::Binary(subtype, bytes) => {
                put(tag::BINARY, &[&length(bytes.len()), &[subtype], &bytes])
            }
            Self::Regex(pattern, options) => put(tag::REGEX, &[pattern, &[0], options, &[0]]),
            Self::Timestamp(time, count) => {
                put(tag::TIMESTAMP, &[&count.to_le_bytes(), &time.to_le_bytes()])
            }
            Self::DbPointer(name, id) => {
                put(tag::DB_POINTER, &[&length(name.len() + 1), name, &[0], &id])
            }
            Self::Unit(tag) => tag,
            Self::DbRef(values) => {
                let start = open_document(out);
                for (key, value) in ["$ref\0", "$id\0", "$db\0"].iter().zip(values) {
                    out.extend(
                        [value.tag]
                            .iter()
                            .chain(key.as_bytes())
                            .chain(value.bytes()),
                    );
                }
                close_document(out, start);
                tag::DOCUMENT
            }
        }
    }
}

/// Puts what `read` makes of the document at `out[start..]` in its place, and gives the type.
pub fn replace(
    out: &mut Vec<u8>,
    start: usize,
    read: impl FnOnce(Value, &mut Vec<u8>) -> Option<u8>,
) -> Option<u8> {
    let mut written = Vec::new();
    let tag = read(
        Value::read(tag::DOCUMENT, &out[start..]).ok()?,
        &mut written,
    )?;
    out.truncate(start);
    out.extend_from_slice(&written);
    Some(tag)
}

/// Whether the double that `token` was read as is its number, and not the zero or infinity past a
/// double's range.
pub fn is_in_range(token: &str, double: f64) -> bool {
    let mut mantissa = token.bytes().take_while(|byte| !byte.is_ascii_alphabetic());
    (double.is_finite() && double != 0.0) || !mantissa.any(|byte| matches!(byte, b'1'..=b'9'))
}
