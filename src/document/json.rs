//! BSON values as compact JSON text, plain or canonical Extended JSON.
//!
//! What neither can spell (invalid UTF-8, or a real subdocument that looks like a wrapper) is
//! written as `{"$bson":{"type":"02","base64":"…"}}`: the type byte and the bytes of the smallest
//! value that holds it.

use serde::{Deserialize, Serialize};
use wide::bytemuck::cast;
use wide::i8x32;

use super::walk::{Cursor, MAX_DEPTH, Malformed, Value, tag};
use super::{Decimal, LegacyUuid, Vector, spell};

use crate::append::Append;

/// How JSON columns spell the types that JSON lacks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum JsonStyle {
    /// ObjectIds, dates, UUIDs and decimals are strings that SQL can query
    #[default]
    Plain,
    /// Canonical Extended JSON: every value keeps its type
    Extended,
}

/// A shorter text is checked and copied in one step.
const WINDOW: usize = 32;

/// Keys that open a wrapper in both styles.
const WRAPPERS: [&str; 10] = [
    "$bson",
    "$binary",
    "$code",
    "$date",
    "$dbPointer",
    "$maxKey",
    "$minKey",
    "$numberDouble",
    "$regularExpression",
    "$timestamp",
];
const EXTENDED_WRAPPERS: [&str; 7] = [
    "$numberDecimal",
    "$numberInt",
    "$numberLong",
    "$oid",
    "$symbol",
    "$undefined",
    "$uuid",
];

/// Spells values in one style.
#[derive(Debug, Clone, Copy, Default)]
pub struct JsonWriter {
    pub style: JsonStyle,
    pub legacy_uuid: Option<LegacyUuid>,
}

impl JsonWriter {
    pub const CANONICAL: Self = Self {
        style: JsonStyle::Extended,
        legacy_uuid: None,
    };

    /// The writer of text columns.
    pub fn plain(self) -> Self {
        Self {
            style: JsonStyle::Plain,
            ..self
        }
    }

    pub fn write(self, out: &mut Vec<u8>, value: Value) -> Result<(), Malformed> {
        self.nested(out, value, 0)
    }

    /// A value as a text column holds it: its JSON, without the quotes if that is a string of a
    /// scalar.
    pub fn write_text(self, out: &mut Vec<u8>, value: Value) -> Result<(), Malformed> {
        let start = out.len();
        match value.tag {
            tag::STRING | tag::SYMBOL | tag::CODE => out.extend_from_slice(value.text()),
            tag::DOUBLE => spell::double(out, value.double()),
            _ => {
                self.plain().write(out, value)?;
                if out[start] == b'"' {
                    out.pop();
                    out.remove(start);
                }
            }
        }
        Ok(())
    }

    /// A vector as a plain array of numbers.
    pub fn write_vector(out: &mut Vec<u8>, vector: Vector) -> Result<(), Malformed> {
        out.push(b'[');
        for (index, number) in vector.numbers().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            Self::default().write(out, Value::read(tag::DOUBLE, &number.to_le_bytes())?)?;
        }
        out.push(b']');
        Ok(())
    }

    fn nested(self, out: &mut Vec<u8>, value: Value, depth: usize) -> Result<(), Malformed> {
        let start = out.len();
        if self.spelled(out, value, depth)?.is_none() {
            out.truncate(start);
            out.extend_from_slice(br#"{"$bson":{"type":""#);
            spell::hex(out, &[value.tag]);
            out.extend_from_slice(br#"","base64":""#);
            spell::base64(out, value.bytes());
            out.extend_from_slice(br#""}}"#);
        }
        Ok(())
    }

    /// `None` if the value has no spelling.
    fn spelled(
        self,
        out: &mut Vec<u8>,
        value: Value,
        depth: usize,
    ) -> Result<Option<()>, Malformed> {
        let plain = self.style == JsonStyle::Plain;
        match value.tag {
            tag::STRING => return Ok(string(out, value.text())),
            tag::SYMBOL | tag::CODE if plain => return Ok(string(out, value.text())),
            tag::DOCUMENT | tag::ARRAY => return self.container(out, value, depth),
            tag::INT32 | tag::INT64 if plain => spell::int(out, value.int()),
            tag::INT32 => quoted(out, Some("$numberInt"), |out| spell::int(out, value.int())),
            tag::INT64 => quoted(out, Some("$numberLong"), |out| spell::int(out, value.int())),
            tag::DOUBLE if plain && value.double().is_finite() => {
                spell::double(out, value.double())
            }
            tag::DOUBLE => quoted(out, Some("$numberDouble"), |out| {
                spell::double(out, value.double())
            }),
            tag::DECIMAL => {
                quoted(out, (!plain).then_some("$numberDecimal"), |out| {
                    Decimal::decode(value.fixed()).write(out)
                });
            }
            tag::OBJECT_ID => quoted(out, (!plain).then_some("$oid"), |out| {
                out.put(spell::object_id(value.fixed()))
            }),
            tag::DATE if plain && spell::DATES.contains(&value.int()) => quoted(out, None, |out| {
                out.put(spell::date(value.int(), b'T'));
                out.push(b'Z');
            }),
            tag::BOOL => out.extend_from_slice(if value.bool() { b"true" } else { b"false" }),
            tag::NULL => out.extend_from_slice(b"null"),
            tag::UNDEFINED if plain => out.extend_from_slice(b"null"),
            tag::BINARY if plain && value.uuid(self.legacy_uuid).is_some() => {
                quoted(out, None, |out| {
                    out.extend(
                        value
                            .uuid(self.legacy_uuid)
                            .into_iter()
                            .flat_map(spell::uuid),
                    )
                });
            }
            tag::CODE_WITH_SCOPE => {
                let (code, scope) = value.code_and_scope()?;
                out.extend_from_slice(br#"{"$code":"#);
                let spelled = string(out, code.text());
                out.extend_from_slice(br#","$scope":"#);
                self.nested(out, scope, depth)?;
                out.push(b'}');
                return Ok(spelled);
            }
            _ => return Ok(wrapper(out, value)),
        }
        Ok(Some(()))
    }

    fn container(
        self,
        out: &mut Vec<u8>,
        value: Value,
        depth: usize,
    ) -> Result<Option<()>, Malformed> {
        let is_spellable = |key: &[u8]| !self.opens_wrapper(key);
        container(out, value, depth, is_spellable, |out, tag, cursor| {
            self.member(out, tag, cursor, depth)
        })
    }

    /// The value at the cursor, in a container at this depth. The commonest need no call.
    #[inline(always)]
    pub(super) fn member(
        self,
        out: &mut Vec<u8>,
        tag: u8,
        cursor: &mut Cursor,
        depth: usize,
    ) -> Result<(), Malformed> {
        let plain = self.style == JsonStyle::Plain;
        match tag {
            tag::INT32 if plain => spell::int(out, cursor.value(tag::INT32)?.int()),
            tag::STRING => {
                let text = cursor.value(tag::STRING)?;
                if !short_string(out, text) {
                    self.nested(out, Value::read(tag, text.onward())?, depth + 1)?;
                }
            }
            _ => match cursor.value(tag)? {
                number if tag == tag::DOUBLE && plain && number.double().is_finite() => {
                    spell::double(out, number.double())
                }
                other => self.nested(out, Value::read(tag, other.onward())?, depth + 1)?,
            },
        }
        Ok(())
    }

    fn opens_wrapper(self, key: &[u8]) -> bool {
        let extended = if self.style == JsonStyle::Extended {
            &EXTENDED_WRAPPERS[..]
        } else {
            &[]
        };
        WRAPPERS
            .iter()
            .chain(extended)
            .any(|wrapper| wrapper.as_bytes() == key)
    }
}

/// The brackets, keys and commas of a document or array, around what `member` writes of the value
/// at the cursor. `None` if a key is no UTF-8, or starts with `$` and is not `is_spellable`.
#[inline(always)]
pub(super) fn container(
    out: &mut Vec<u8>,
    value: Value,
    depth: usize,
    is_spellable: impl Fn(&[u8]) -> bool,
    mut member: impl FnMut(&mut Vec<u8>, u8, &mut Cursor) -> Result<(), Malformed>,
) -> Result<Option<()>, Malformed> {
    if depth >= MAX_DEPTH {
        return Err(Malformed);
    }
    let is_document = value.tag == tag::DOCUMENT;
    let [opener, closer] = if is_document { *b"{}" } else { *b"[]" };
    let mut before = opener;
    let mut cursor = value.elements();
    while let Some(tag) = cursor.tag() {
        if !is_document {
            out.push(before);
            cursor.skip_index()?;
        } else if let Some(window) = cursor.ahead().first_chunk()
            && window[0] != b'$'
            && let Some(len) = plain_text(out, [before, b'"'], window, *b"\":")
        {
            cursor.advance(len + 1);
        } else {
            let key = cursor.key()?;
            out.push(before);
            if (key.starts_with(b"$") && !is_spellable(key)) || string(out, key).is_none() {
                return Ok(None);
            }
            out.push(b':');
        }
        member(out, tag, &mut cursor)?;
        before = b',';
    }
    if before == opener {
        out.push(opener);
    }
    out.push(closer);
    Ok(Some(()))
}

/// A string that needs no escapes, alone or as the only field of a wrapper.
#[inline(always)]
pub(super) fn quoted(out: &mut Vec<u8>, wrapper: Option<&str>, content: impl FnOnce(&mut Vec<u8>)) {
    if let Some(key) = wrapper {
        out.put(*b"{\"");
        out.extend_from_slice(key.as_bytes());
        out.put(*b"\":");
    }
    out.push(b'"');
    content(out);
    out.push(b'"');
    if wrapper.is_some() {
        out.push(b'}');
    }
}

/// The wrappers that both styles share.
fn wrapper(out: &mut Vec<u8>, value: Value) -> Option<()> {
    let bytes = value.bytes();
    match value.tag {
        tag::DATE => {
            out.extend_from_slice(br#"{"$date":"#);
            quoted(out, Some("$numberLong"), |out| spell::int(out, value.int()));
        }
        tag::BINARY => {
            let (subtype, content) = value.binary();
            out.extend_from_slice(br#"{"$binary":{"base64":""#);
            spell::base64(out, content);
            out.extend_from_slice(br#"","subType":""#);
            spell::hex(out, &[subtype]);
            out.extend_from_slice(br#""}"#);
        }
        tag::REGEX => {
            let mut parts = bytes.split(|byte| *byte == 0);
            out.extend_from_slice(br#"{"$regularExpression":{"pattern":"#);
            string(out, parts.next()?)?;
            out.extend_from_slice(br#","options":"#);
            string(out, parts.next()?)?;
            out.push(b'}');
        }
        tag::DB_POINTER => {
            out.extend_from_slice(br#"{"$dbPointer":{"$ref":"#);
            string(out, Value::read(tag::STRING, bytes).ok()?.text())?;
            out.extend_from_slice(br#","$id":"#);
            quoted(out, Some("$oid"), |out| {
                spell::hex(out, &bytes[bytes.len() - 12..])
            });
            out.push(b'}');
        }
        tag::TIMESTAMP => {
            let bits = u64::from_le_bytes(value.fixed());
            out.extend_from_slice(br#"{"$timestamp":{"t":"#);
            spell::int(out, (bits >> 32) as i64);
            out.extend_from_slice(br#","i":"#);
            spell::int(out, (bits as u32).into());
            out.push(b'}');
        }
        tag::SYMBOL | tag::CODE => {
            out.extend_from_slice(if value.tag == tag::CODE {
                br#"{"$code":"#
            } else {
                br#"{"$symbol":"#
            });
            string(out, value.text())?;
        }
        tag::UNDEFINED => out.extend_from_slice(br#"{"$undefined":true"#),
        tag::MIN_KEY => out.extend_from_slice(br#"{"$minKey":1"#),
        tag::MAX_KEY => out.extend_from_slice(br#"{"$maxKey":1"#),
        _ => return None,
    }
    out.push(b'}');
    Some(())
}

/// A JSON string, or `None` for invalid UTF-8.
#[inline]
fn string(out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
    // No early exit, so that the test runs on whole vectors.
    let needs_care = text.iter().fold(false, |any, byte| {
        any | ((*byte as i8) < 0x20) | (*byte == b'"') | (*byte == b'\\')
    });
    if needs_care {
        return serde_json::to_writer(out, simdutf8::basic::from_utf8(text).ok()?).ok();
    }
    quoted(out, None, |out| out.extend_from_slice(text));
    Some(())
}

/// Writes a BSON string if it is short and plain, and says whether it was.
#[inline(always)]
pub(super) fn short_string(out: &mut Vec<u8>, value: Value) -> bool {
    let window = value.text_window();
    // A zero within the text would end it early.
    let window = window.filter(|window| plain_start(window) == value.text().len());
    window.is_some_and(|window| plain_text(out, *b"\"", window, *b"\"").is_some())
}

/// Writes the ASCII that a window has up to a zero, between two marks, if it needs no escapes.
/// Gives its length.
#[inline(always)]
fn plain_text<const N: usize>(
    out: &mut Vec<u8>,
    front: [u8; N],
    window: &[u8; WINDOW],
    back: [u8; N],
) -> Option<usize> {
    let len = plain_start(window);
    if window.get(len) != Some(&0) {
        return None;
    }
    // One append is quicker than three.
    let room = out.put_first(&[0; WINDOW + 4], len + 2 * N);
    room[..N].copy_from_slice(&front);
    room[N..][..WINDOW].copy_from_slice(window);
    room[N + len..][..N].copy_from_slice(&back);
    Some(len)
}

/// How many of the first bytes are ASCII that needs no escape.
#[inline(always)]
fn plain_start(window: &[u8; WINDOW]) -> usize {
    let lanes: i8x32 = cast(*window);
    let is = |mark: u8| lanes.simd_eq(i8x32::splat(mark.cast_signed()));
    // As signed numbers, bytes past 127 are below a space too.
    (is(b'"') | is(b'\\') | lanes.simd_lt(i8x32::splat(0x20)))
        .to_bitmask()
        .trailing_zeros() as usize
}
