//! Documents as mongoexport writes them: relaxed or canonical Extended JSON, byte for byte.
//!
//! That differs from the JSON in tables, which must read back exactly and suit SQL. Only invalid
//! UTF-8 is spelled as it is there, where mongoexport would lose it.

use super::json::{JsonWriter, container, quoted, short_string};
use super::spell;
use super::walk::{Cursor, Malformed, Value, tag};

use crate::append::Append;

/// The two modes of Extended JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExportMode {
    Relaxed,
    Canonical,
}

impl ExportMode {
    /// Appends the document and a line break. It walks every value, so it proves them valid.
    pub fn write_line(self, out: &mut Vec<u8>, document: Value) -> Result<(), Malformed> {
        let start = out.len();
        self.container(out, document, 0)?;
        escape_line_separators(out, start);
        out.push(b'\n');
        Ok(())
    }

    fn container(self, out: &mut Vec<u8>, value: Value, depth: usize) -> Result<(), Malformed> {
        let start = out.len();
        let member =
            |out: &mut _, tag, cursor: &mut Cursor| self.value(out, cursor.value(tag)?, depth);
        if container(out, value, depth, |_| true, member)?.is_none() {
            out.truncate(start);
            super::validate(value.bytes()).map_err(|_| Malformed)?;
            return JsonWriter::CANONICAL.write(out, value);
        }
        Ok(())
    }

    #[inline(always)]
    fn value(self, out: &mut Vec<u8>, value: Value, depth: usize) -> Result<(), Malformed> {
        let is_relaxed = self == Self::Relaxed;
        match value.tag {
            tag::STRING if short_string(out, value) => {}
            tag::DOCUMENT | tag::ARRAY => self.container(out, value, depth + 1)?,
            tag::INT32 | tag::INT64 if is_relaxed => spell::int(out, value.int()),
            tag::DOUBLE if value.double().is_finite() && is_relaxed => double(out, value.double()),
            tag::DOUBLE if value.double().is_finite() => {
                quoted(out, Some("$numberDouble"), |out| {
                    double(out, value.double())
                });
            }
            tag::DATE if is_relaxed && (0..=*spell::DATES.end()).contains(&value.int()) => {
                quoted(out, Some("$date"), |out| date(out, value.int()));
            }
            tag::CODE_WITH_SCOPE => {
                let (code, scope) = value.code_and_scope()?;
                out.extend_from_slice(br#"{"$code":"#);
                JsonWriter::CANONICAL.write(out, code)?;
                out.extend_from_slice(br#","$scope":"#);
                self.container(out, scope, depth + 1)?;
                out.push(b'}');
            }
            _ => JsonWriter::CANONICAL.write(out, value)?,
        }
        Ok(())
    }
}

/// As Go's `%G`: from a million on, and below 0.0001, with an exponent of two digits or more.
#[inline]
fn double(out: &mut Vec<u8>, value: f64) {
    if value == 0.0 || (1e-4..1e6).contains(&value.abs()) {
        return spell::double(out, value);
    }
    let text = format!("{value:E}");
    let (digits, exponent) = text.split_once('E').unwrap_or((&text, "0"));
    let exponent: i32 = exponent.parse().unwrap_or(0);
    out.extend_from_slice(format!("{digits}E{exponent:+03}").as_bytes());
}

/// The fraction of a second has no zeros at its end.
#[inline]
fn date(out: &mut Vec<u8>, millis: i64) {
    let text = spell::date(millis, b'T');
    let left_off = match millis % 1000 {
        0 => 4,
        fraction if fraction % 100 == 0 => 2,
        fraction if fraction % 10 == 0 => 1,
        _ => 0,
    };
    out.put_first(&text, text.len() - left_off);
    out.push(b'Z');
}

/// U+2028 and U+2029 end a line for some readers.
fn escape_line_separators(out: &mut Vec<u8>, start: usize) {
    let line = &out[start..];
    let is_separator = |at: usize| matches!(line[at..], [0xE2, 0x80, 0xA8 | 0xA9, ..]);
    if memchr::memchr_iter(0xE2, line).any(is_separator) {
        let escaped = String::from_utf8_lossy(line)
            .replace('\u{2028}', "\\u2028")
            .replace('\u{2029}', "\\u2029");
        out.truncate(start);
        out.extend_from_slice(escaped.as_bytes());
    }
}
