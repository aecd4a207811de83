//! The wrappers of Extended JSON, such as `{"$oid": "…"}`: canonical, relaxed and legacy.
//!
//! A subdocument is a wrapper only if it has exactly a wrapper's keys, so DBRefs and stored queries
//! stay subdocuments.

use base64::Engine;

use super::date;
use super::number::{self, ShortNumber};
use super::typed::{self, Typed, bytes, field, integer, text};
use crate::append::Append;
use crate::document::{Value, spell, tag};

/// The wrappers that most exports are full of, as mongoexport or Python spaces them. Gives the type
/// and the end.
#[inline(always)]
pub fn common(text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<(u8, usize)> {
    const OBJECT_ID: &[u8] = br#"{"$oid":""#;
    // Nearly every document has one of these, and a call would cost as much as reading it.
    if let Some(whole) = text[at..].first_chunk::<{ OBJECT_ID.len() + 26 }>()
        && whole.starts_with(OBJECT_ID)
    {
        return object_id(whole, OBJECT_ID.len(), out).map(|(tag, len)| (tag, at + len));
    }
    if !text[at..].starts_with(b"{\"$") {
        return None;
    }
    common_after_dollar(text, at + 3, out)
}

#[inline(always)]
fn object_id(text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<(u8, usize)> {
    let id = spell::parse_object_id(text.get(at..at + 24)?)?;
    close(text, out, tag::OBJECT_ID, id, at + 24)
}

#[inline(never)]
fn common_after_dollar(text: &[u8], name: usize, out: &mut Vec<u8>) -> Option<(u8, usize)> {
    let rest = &text[name..];
    let opening = |key: &[u8]| match rest.strip_prefix(key)? {
        [b'"', b':', b'"', ..] => Some(name + key.len() + 3),
        [b'"', b':', b' ', b'"', ..] => Some(name + key.len() + 4),
        _ => None,
    };
    if let Some(at) = opening(b"oid") {
        object_id(text, at, out)
    } else if let Some(at) = opening(b"date") {
        let (millis, len) = date::common(&text[at..])?;
        close(text, out, tag::DATE, millis.to_le_bytes(), at + len)
    } else if let Some(at) = opening(b"numberInt") {
        let (ShortNumber::Int(int), end) = number::short(text, at)? else {
            return None;
        };
        close(
            text,
            out,
            tag::INT32,
            i32::try_from(int).ok()?.to_le_bytes(),
            end,
        )
    } else if let Some(at) = opening(b"numberLong") {
        let (ShortNumber::Int(int), end) = number::short(text, at)? else {
            return None;
        };
        close(text, out, tag::INT64, int.to_le_bytes(), end)
    } else if let Some(at) = opening(b"numberDouble") {
        let (ShortNumber::Double(double), end) = number::short(text, at)? else {
            return None;
        };
        close(text, out, tag::DOUBLE, double.to_le_bytes(), end)
    } else if let Some(at) = opening(b"numberDecimal") {
        let (decimal, end) = number::short_decimal(text, at)?;
        close(text, out, tag::DECIMAL, decimal, end)
    } else if let Some(at) = after(text, name, b"date\":") {
        let digits = after(text, after(text, at, b"{\"$numberLong\":")?, b"\"")?;
        let (ShortNumber::Int(millis), end) = number::short(text, digits)? else {
            return None;
        };
        let whole = after(text, end, b"\"}}")?;
        close(text, out, tag::DATE, millis.to_le_bytes(), end).map(|(tag, _)| (tag, whole))
    } else {
        binary(text, after(text, name, b"binary\":")?, out)
    }
}

/// Writes the value of a wrapper, if that closes at `end`.
#[inline(always)]
fn close<const N: usize>(
    text: &[u8],
    out: &mut Vec<u8>,
    tag: u8,
    bytes: [u8; N],
    end: usize,
) -> Option<(u8, usize)> {
    let whole = after(text, end, b"\"}")?;
    out.put(bytes);
    Some((tag, whole))
}

/// `{"base64":"…","subType":"…"}}` from its start at `at`, which is how UUIDs are exported too.
#[inline(never)]
fn binary(text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<(u8, usize)> {
    let start = after(text, after(text, at, b"{\"base64\":")?, b"\"")?;
    let end = start + memchr::memchr(b'"', &text[start..])?;
    let kind = after(
        text,
        after(text, after(text, end, b"\",")?, b"\"subType\":")?,
        b"\"",
    )?;
    let [subtype] = const_hex::decode_to_array(text.get(kind..kind + 2)?).ok()?;
    // The old subtype has a second length, which the general path writes.
    if subtype == 2 {
        return None;
    }
    let whole = after(text, kind + 2, b"\"}}")?;
    let head = out.len();
    out.extend_from_slice(&[0, 0, 0, 0, subtype]);
    if spell::BASE64.decode_vec(&text[start..end], out).is_err() {
        out.truncate(head);
        return None;
    }
    let len = (out.len() - head - 5) as u32;
    out[head..head + 4].copy_from_slice(&len.to_le_bytes());
    Some((tag::BINARY, whole))
}

/// The end of `expected`, if that stands at `at`. It takes in the space that Python puts after a
/// colon or a comma.
#[inline(always)]
fn after(text: &[u8], at: usize, expected: &[u8]) -> Option<usize> {
    let rest = text.get(at..)?.strip_prefix(expected)?;
    Some(
        at + expected.len()
            + usize::from(matches!(expected, [.., b':' | b',']) && rest.starts_with(b" ")),
    )
}

/// Replaces the subdocument at `out[start..]` with the value that it wraps, if it is a wrapper.
/// Gives the type.
pub fn unwrap(out: &mut Vec<u8>, start: usize) -> Result<u8, String> {
    let mut invalid = None;
    let tag = typed::replace(out, start, |document, written| {
        let mut elements = document.elements().flatten();
        let (first, second, None) = (elements.next()?, elements.next(), elements.next()) else {
            return None;
        };
        let (first, second) = match second {
            Some(second) if second.0 < first.0 => (second, Some(first)),
            _ => (first, second),
        };
        let value = read(first.0, first.1, second)?;
        if value.is_none() {
            invalid = Some(format!(
                "this is no valid {}",
                String::from_utf8_lossy(first.0)
            ));
        }
        value.map(|value| value.write(written))
    });
    invalid.map_or(Ok(tag.unwrap_or(tag::DOCUMENT)), Err)
}

/// `None` if the keys, in byte order, are no wrapper's; `Some(None)` if they are, but the values
/// are wrong.
fn read<'a>(
    key: &[u8],
    value: Value<'a>,
    second: Option<(&[u8], Value<'a>)>,
) -> Option<Option<Typed<'a>>> {
    let subtype = |value| u8::from_str_radix(text(value)?, 16).ok();
    let unit = |tag, fits: bool| fits.then_some(Typed::Unit(tag));
    let pair = |one, other| {
        let both = (field(value, one)?, field(value, other)?);
        (value.elements().count() == 2).then_some(both)
    };
    Some(match (key, second) {
        (b"$oid", None) => Typed::object_id(value),
        (b"$date", None) => Typed::date(value),
        (b"$numberInt", None) => integer(value).map(Typed::Int32),
        (b"$numberLong", None) => integer(value).map(Typed::Int64),
        (b"$numberDouble", None) => Typed::double(value),
        (b"$numberDecimal", None) => text(value).and_then(Typed::decimal),
        (b"$uuid", None) => Typed::uuid(4, value, &[]),
        (b"$binary", None) => {
            pair("base64", "subType").and_then(|(data, kind)| Typed::base64(subtype(kind)?, data))
        }
        (b"$binary", Some((b"$type", kind))) => {
            subtype(kind).and_then(|subtype| Typed::base64(subtype, value))
        }
        (b"$regularExpression", None) => {
            pair("pattern", "options").and_then(|(text, flags)| Typed::regex(text, flags))
        }
        // With other values than strings, this is the query operator.
        (b"$options", Some((b"$regex", pattern))) => Some(Typed::regex(pattern, value)?),
        (b"$timestamp", None) => pair("t", "i").and_then(|_| Typed::timestamp(value)),
        (b"$dbPointer", None) => {
            pair("$ref", "$id").and_then(|(name, id)| Typed::db_pointer(name, id))
        }
        (b"$symbol", None) => bytes(value).map(Typed::Symbol),
        (b"$code", None) => Typed::code(value, None),
        (b"$code", Some((b"$scope", scope))) => Typed::code(value, Some(scope)),
        (b"$minKey", None) => unit(tag::MIN_KEY, integer(value) == Some(1)),
        (b"$maxKey", None) => unit(tag::MAX_KEY, integer(value) == Some(1)),
        (b"$undefined", None) => unit(tag::UNDEFINED, value.tag == tag::BOOL && value.bool()),
        _ => return None,
    })
}
