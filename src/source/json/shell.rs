//! Values that are not JSON, as mongo, mongosh, Robo 3T and Studio 3T print them. Nothing is ever
//! evaluated.

use super::syntax::{ABRIDGED, Parsed, byte, expected, fault, space};
use super::typed::{self, Typed, bytes, integer, text};
use super::{number, string};
use crate::document::{Value, tag};

/// `read_arguments` parses the list that opens at a bracket, as it would an array.
#[inline(never)]
pub fn value(
    source: &[u8],
    at: usize,
    out: &mut Vec<u8>,
    read_arguments: impl FnOnce(usize, &mut Vec<u8>) -> Parsed<usize>,
) -> Parsed<(u8, usize)> {
    match byte(source, at) {
        b'\'' | b'`' => {
            let start = out.len();
            out.extend_from_slice(&[0; 4]);
            Ok((tag::STRING, string::quoted(source, at, out, start)?))
        }
        b'/' => regex(source, at, out),
        b'+' | b'.' => number::any(source, at, out),
        b'A'..=b'Z' | b'a'..=b'z' => word(source, at, out, read_arguments),
        _ => expected(source, at, "a value"),
    }
}

fn name_at(source: &[u8], at: usize) -> &str {
    let len = source[at..]
        .iter()
        .take(64)
        .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'.')
        .count();
    str::from_utf8(&source[at..at + len]).unwrap_or_default()
}

fn word(
    source: &[u8],
    mut at: usize,
    out: &mut Vec<u8>,
    read_arguments: impl FnOnce(usize, &mut Vec<u8>) -> Parsed<usize>,
) -> Parsed<(u8, usize)> {
    if name_at(source, at) == "new" {
        at = space(source, at + 3)?;
    }
    let name = name_at(source, at);
    let end = at + name.len();
    let start = out.len();
    let bracket = space(source, end)?;
    if byte(source, bracket) != b'(' {
        return match name {
            _ if bracket == source.len() => expected(source, bracket, "more"),
            "undefined" => Ok((tag::UNDEFINED, end)),
            "MinKey" => Ok((tag::MIN_KEY, end)),
            "MaxKey" => Ok((tag::MAX_KEY, end)),
            "NaN" | "Infinity" => number::any(source, at, out),
            "Object" | "Array" => fault(at, ABRIDGED),
            _ => fault(at, "expected a value; text needs quotes"),
        };
    }
    let end = read_arguments(bracket, out)?;
    let mut cause = None;
    let tag = typed::replace(out, start, |arguments, written| {
        let arguments: Vec<Value> = arguments
            .elements()
            .flatten()
            .take(4)
            .map(|(_, value)| value)
            .collect();
        if let ("NumberDecimal" | "Decimal128", [bare]) = (name, &arguments[..])
            && bare.tag != tag::STRING
        {
            // The digits as written, not the double that they were read as.
            return Some(
                Typed::decimal(str::from_utf8(&source[bracket + 1..end - 1]).ok()?.trim())?
                    .write(written),
            );
        }
        let value = call(name, &arguments);
        if value.is_none() && name.ends_with("Date") {
            cause = Some(why_no_date(&arguments));
        }
        Some(value?.write(written))
    });
    match (tag, cause) {
        (Some(tag), _) => Ok((tag, end)),
        (None, Some(cause)) => fault(at, cause),
        (None, None) => fault(
            at,
            format!("{name}(…) is unknown, or its arguments are not valid"),
        ),
    }
}

fn why_no_date(arguments: &[Value]) -> &'static str {
    match arguments {
        [date] if text(*date).is_some_and(|text| text.contains("NaN")) => {
            "this is no valid date; the shell prints NaN for one out of its range"
        }
        [_] => {
            "this is no valid date: BSON has only those of ISO 8601 without \
             leap seconds or named time zones"
        }
        _ => {
            "this date depends on the shell's clock or time zone; write it as \
             ISODate(\"2024-01-15T00:00:00Z\")"
        }
    }
}

fn call<'a>(name: &str, arguments: &'a [Value<'a>]) -> Option<Typed<'a>> {
    match (name, arguments) {
        ("ObjectId" | "ObjectID", &[id]) => Typed::object_id(id),
        ("ISODate" | "Date", &[date]) => Typed::date(date),
        ("NumberInt" | "Int32", &[int]) => integer(int).map(Typed::Int32),
        ("NumberLong" | "Long" | "Long.fromString", &[int]) => integer(int).map(Typed::Int64),
        ("NumberDecimal" | "Decimal128", &[digits]) => Typed::decimal(text(digits)?),
        ("Double", &[double]) => Typed::double(double),
        ("UUID", &[uuid]) => Typed::uuid(4, uuid, &[]),
        ("LUUID" | "PYUUID", &[uuid]) => Typed::uuid(3, uuid, &[]),
        ("JUUID", &[uuid]) => Typed::uuid(3, uuid, &[0..8, 8..16]),
        ("CSUUID" | "NUUID", &[uuid]) => Typed::uuid(3, uuid, &[0..4, 4..6, 6..8]),
        ("MD5", &[digits]) => Typed::hex(5, digits),
        ("HexData", &[subtype, digits]) | ("Binary.createFromHexString", &[digits, subtype]) => {
            Typed::hex(integer(subtype)?, digits)
        }
        ("BinData", &[subtype, data]) => Some(match Typed::base64(integer(subtype)?, data)? {
            // The old shell prints the second length of this subtype as if it were content.
            Typed::Binary(2, data)
                if data.starts_with(&(data.len() as u32).wrapping_sub(4).to_le_bytes()) =>
            {
                Typed::Binary(2, data[4..].into())
            }
            binary => binary,
        }),
        ("Binary.createFromBase64", &[data, subtype]) => Typed::base64(integer(subtype)?, data),
        ("Binary.createFromBase64", &[data]) => Typed::base64(0, data),
        ("Buffer.from", &[digits, encoding]) if text(encoding) == Some("hex") => {
            Typed::hex(0, digits)
        }
        ("Binary", &[buffer, subtype]) if buffer.tag == tag::BINARY => {
            Some(Typed::Binary(integer(subtype)?, buffer.binary().1.into()))
        }
        ("Timestamp", &[fields]) => Typed::timestamp(fields),
        ("Timestamp", &[time, count]) => Some(Typed::Timestamp(integer(time)?, integer(count)?)),
        ("RegExp" | "BSONRegExp", &[pattern, options]) => Typed::regex(pattern, options),
        ("BSONSymbol", &[symbol]) => bytes(symbol).map(Typed::Symbol),
        ("Code", &[code]) => Typed::code(code, None),
        ("Code", &[code, scope]) => Typed::code(code, Some(scope)),
        ("DBPointer", &[namespace, id]) => Typed::db_pointer(namespace, id),
        ("DBRef", [_, _] | [_, _, _]) => Some(Typed::DbRef(arguments)),
        ("MinKey", []) => Some(Typed::Unit(tag::MIN_KEY)),
        ("MaxKey", []) => Some(Typed::Unit(tag::MAX_KEY)),
        _ => None,
    }
}

/// `/pattern/options`, without the backslash that the literal needs before a slash.
fn regex(source: &[u8], start: usize, out: &mut Vec<u8>) -> Parsed<(u8, usize)> {
    let mut at = start + 1;
    let mut in_class = false;
    loop {
        match source[at..] {
            [] | [0 | b'\n' | b'\r', ..] => {
                return expected(source, at, "a slash at the end of the regular expression");
            }
            [b'/', ..] if !in_class => break,
            [b'\\', b'/', ..] => at += 1,
            [b'\\', b' '..=0xFF, ..] => {
                out.push(b'\\');
                at += 1;
            }
            [bracket @ (b'[' | b']'), ..] => in_class = bracket == b'[',
            _ => {}
        }
        out.push(source[at]);
        at += 1;
    }
    string::check_utf8(&source[..at], start)?;
    let options = name_at(source, at + 1);
    out.push(0);
    out.extend_from_slice(options.as_bytes());
    out.push(0);
    Ok((tag::REGEX, at + 1 + options.len()))
}
