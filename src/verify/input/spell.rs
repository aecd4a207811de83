//! The JSON and the text that a value must have in the tables, put together from what libraries
//! spell.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::fmt::temporal::{DateTimePrinter, Pieces};
use serde::Serialize;

use super::{InputValue, Refused, ValueType};
use crate::document::LegacyUuid;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// How a run spells JSON.
#[derive(Debug, Clone, Copy)]
pub struct Speller {
    pub extended: bool,
    pub legacy_uuid: Option<LegacyUuid>,
}

/// Why a value was not spelled.
enum Failure {
    /// It needs the `$bson` wrapper.
    Unspellable,
    Refused,
}

impl From<Refused> for Failure {
    fn from(_: Refused) -> Self {
        Self::Refused
    }
}

impl From<std::str::Utf8Error> for Failure {
    fn from(_: std::str::Utf8Error) -> Self {
        Self::Unspellable
    }
}

impl Speller {
    pub const CANONICAL: Self = Self {
        extended: true,
        legacy_uuid: None,
    };

    /// What a text column holds for a value. A string's own bytes may be invalid UTF-8.
    #[inline(always)]
    pub fn text<'a>(
        self,
        value: InputValue<'a>,
        scratch: &'a mut Vec<u8>,
    ) -> Result<&'a [u8], Refused> {
        scratch.clear();
        match value.ty {
            ValueType::String | ValueType::Symbol | ValueType::JavaScriptCode => {
                return Ok(value.text());
            }
            ValueType::ObjectId => {
                push_object_id(scratch, value.word());
                return Ok(scratch);
            }
            ValueType::Double => push_double(scratch, value.double()),
            _ => Self {
                extended: false,
                ..self
            }
            .json(scratch, value)?,
        }
        Ok(match &scratch[..] {
            [b'"', bare @ .., b'"'] => bare,
            whole => whole,
        })
    }

    /// Appends a value's JSON.
    pub fn json(self, out: &mut Vec<u8>, value: InputValue) -> Result<(), Refused> {
        let start = out.len();
        match self.try_json(out, value) {
            Ok(()) => {}
            Err(Failure::Refused) => return Err(Refused),
            Err(Failure::Unspellable) => {
                out.truncate(start);
                let (ty, base64) = (value.ty as u8, BASE64_STANDARD.encode(value.bytes));
                push_format(
                    out,
                    format_args!(r#"{{"$bson":{{"type":"{ty:02x}","base64":"{base64}"}}}}"#),
                );
            }
        }
        Ok(())
    }

    fn try_json(self, out: &mut Vec<u8>, value: InputValue) -> Result<(), Failure> {
        let plain = !self.extended;
        match value.ty {
            ValueType::EmbeddedDocument | ValueType::Array => self.members(out, value)?,
            ValueType::String => push_string(out, value.text())?,
            ValueType::Symbol | ValueType::JavaScriptCode if plain => {
                push_string(out, value.text())?
            }
            ValueType::Int32 | ValueType::Int64 if plain => push_json(out, value.integer()),
            ValueType::Double if plain && value.double().is_finite() => {
                push_json(out, value.double())
            }
            ValueType::Boolean => push_json(out, value.bytes == [1]),
            ValueType::Null => push_json(out, ()),
            ValueType::Undefined if plain => push_json(out, ()),
            ValueType::Int32 => self.bare(out, "$numberInt", |out| push_json(out, value.integer())),
            ValueType::Int64 => {
                self.bare(out, "$numberLong", |out| push_json(out, value.integer()))
            }
            ValueType::Double => {
                Self::CANONICAL.bare(out, "$numberDouble", |out| push_double(out, value.double()))
            }
            ValueType::ObjectId => self.bare(out, "$oid", |out| push_object_id(out, value.word())),
            ValueType::Decimal128 => self.bare(out, "$numberDecimal", |out| {
                push_format(
                    out,
                    format_args!("{}", bson::Decimal128::from_bytes(value.word())),
                );
            }),
            ValueType::DateTime => match civil(value.integer()).filter(|_| plain) {
                Some(time) => self.bare(out, "", |out| {
                    let printed = DateTimePrinter::new()
                        .precision(Some(3))
                        .print_datetime(&time, &mut *out);
                    printed.expect("a vector takes any text");
                    out.push(b'Z');
                }),
                None => push_format(
                    out,
                    format_args!(r#"{{"$date":{{"$numberLong":"{}"}}}}"#, value.integer()),
                ),
            },
            ValueType::Binary => match value.uuid(self.legacy_uuid).filter(|_| plain) {
                Some(uuid) => push_format(out, format_args!(r#""{uuid}""#)),
                None => {
                    let (base64, subtype) = (
                        BASE64_STANDARD.encode(value.content()),
                        format!("{:02x}", value.subtype()),
                    );
                    push_json(
                        out,
                        serde_json::json!({"$binary": {"base64": base64, "subType": subtype}}),
                    );
                }
            },
            ValueType::JavaScriptCodeWithScope => {
                let (code, scope) = value.text_at(4);
                out.extend_from_slice(br#"{"$code":"#);
                push_string(out, code)?;
                out.extend_from_slice(br#","$scope":"#);
                self.json(out, InputValue::document(scope))?;
                out.push(b'}');
            }
            _ => push_json(out, rare_wrapper(value)?),
        }
        Ok(())
    }

    fn members(self, out: &mut Vec<u8>, container: InputValue) -> Result<(), Failure> {
        let [mut before, close] = if container.is_document() {
            *b"{}"
        } else {
            *b"[]"
        };
        for field in container.fields() {
            let (key, value) = field?;
            out.push(std::mem::replace(&mut before, b','));
            if container.is_document() {
                if self.reserves(key) {
                    return Err(Failure::Unspellable);
                }
                push_string(out, key)?;
                out.push(b':');
            }
            self.json(out, value)?;
        }
        if before != b',' {
            out.push(before);
        }
        out.push(close);
        Ok(())
    }

    /// Whether a reader would take a subdocument with this key for a wrapper.
    fn reserves(self, key: &[u8]) -> bool {
        match key.strip_prefix(b"$").unwrap_or_default() {
            b"bson" | b"binary" | b"code" | b"date" | b"dbPointer" | b"maxKey" | b"minKey" => true,
            b"numberDouble" | b"regularExpression" | b"timestamp" => true,
            b"numberDecimal" | b"numberInt" | b"numberLong" | b"oid" | b"symbol" | b"undefined"
            | b"uuid" => self.extended,
            _ => false,
        }
    }

    /// A string without escapes, which the extended style wraps.
    fn bare(self, out: &mut Vec<u8>, wrapper: &str, content: impl FnOnce(&mut Vec<u8>)) {
        if self.extended {
            [r#"{""#, wrapper, r#"":"#]
                .iter()
                .for_each(|piece| out.extend_from_slice(piece.as_bytes()));
        }
        out.push(b'"');
        content(out);
        out.extend_from_slice(if self.extended { b"\"}" } else { b"\"" });
    }
}

fn rare_wrapper(value: InputValue) -> Result<serde_json::Value, Failure> {
    use serde_json::json;
    Ok(match value.ty {
        ValueType::Symbol => json!({"$symbol": str::from_utf8(value.text())?}),
        ValueType::JavaScriptCode => json!({"$code": str::from_utf8(value.text())?}),
        ValueType::Undefined => json!({"$undefined": true}),
        ValueType::MinKey => json!({"$minKey": 1}),
        ValueType::MaxKey => json!({"$maxKey": 1}),
        ValueType::Timestamp => {
            let both = u64::from_le_bytes(value.word());
            json!({"$timestamp": {"t": both >> 32, "i": both as u32}})
        }
        ValueType::RegularExpression => {
            let mut texts = str::from_utf8(value.bytes)?.split('\0');
            json!({"$regularExpression": {"pattern": texts.next(), "options": texts.next()}})
        }
        ValueType::DbPointer => {
            let (namespace, id) = value.text_at(0);
            let id = json!({"$oid": const_hex::encode(id)});
            json!({"$dbPointer": {"$ref": str::from_utf8(namespace)?, "$id": id}})
        }
        _ => return Err(Failure::Refused),
    })
}

/// The date and time in UTC, within the years 1 to 9999.
fn civil(millis: i64) -> Option<DateTime> {
    EPOCH
        .checked_add(SignedDuration::from_millis(millis))
        .ok()
        .filter(|time| time.year() >= 1)
}

/// The microseconds of an ISO 8601 date or time that is a whole number of them. Without an offset
/// it is in UTC.
pub fn parse_micros(text: &[u8]) -> Option<i64> {
    let pieces = Pieces::parse(text).ok()?;
    let mut since =
        EPOCH.duration_until(pieces.date().to_datetime(pieces.time().unwrap_or_default()));
    if let Some(offset) = pieces.to_numeric_offset() {
        since -= SignedDuration::from_secs(offset.seconds().into());
    }
    (since.subsec_nanos() % 1000 == 0)
        .then(|| since.as_secs() * 1_000_000 + i64::from(since.subsec_micros()))
}

fn push_json(out: &mut Vec<u8>, value: impl Serialize) {
    serde_json::to_writer(out, &value).expect("a vector takes any JSON");
}

fn push_format(out: &mut Vec<u8>, text: std::fmt::Arguments) {
    out.write_fmt(text).expect("a vector takes any text");
}

fn push_string(out: &mut Vec<u8>, text: &[u8]) -> Result<(), Failure> {
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
    if text.iter().fold(true, |all, byte| all & is_plain(byte)) {
        out.push(b'"');
        out.extend_from_slice(text);
        out.push(b'"');
    } else {
        push_json(out, str::from_utf8(text)?);
    }
    Ok(())
}

#[inline(always)]
pub fn push_object_id(out: &mut Vec<u8>, id: [u8; 12]) {
    for word in object_id_digits(id) {
        out.extend_from_slice(&word);
    }
}

/// The digits are put together in words, as they are next read in words.
#[inline(always)]
pub fn object_id_digits(id: [u8; 12]) -> [[u8; 8]; 3] {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    const PAIRS: [u16; 256] = {
        let mut pairs = [0; 256];
        let mut byte = 0;
        while byte < 256 {
            pairs[byte] = u16::from_le_bytes([DIGITS[byte / 16], DIGITS[byte % 16]]);
            byte += 1;
        }
        pairs
    };
    let pair = |at: usize| u64::from(PAIRS[usize::from(id[at])]) << (at % 4 * 16);
    let word = |at: usize| (pair(at) | pair(at + 1) | pair(at + 2) | pair(at + 3)).to_le_bytes();
    [word(0), word(4), word(8)]
}

fn push_double(out: &mut Vec<u8>, double: f64) {
    match double {
        f64::INFINITY => out.extend_from_slice(b"Infinity"),
        f64::NEG_INFINITY => out.extend_from_slice(b"-Infinity"),
        _ if double.is_nan() => out.extend_from_slice(b"NaN"),
        _ => push_json(out, double),
    }
}
