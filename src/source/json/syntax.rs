//! What all parts of the parser share: white space, and the faults that a text can have.

use crate::document::is_data_key;
use crate::error::Location;
use std::borrow::Cow;

pub const CUT: &str = "the text ends inside a document";

pub const ABRIDGED: &str =
    "the shell left part of this value out; export with mongoexport or EJSON.stringify";

/// No token that is reported at its start is longer than this.
pub const MARGIN: usize = 256;

/// Why a text is not a document.
#[derive(Debug)]
pub struct SyntaxFault {
    /// Where in the text; its length if the text ends too soon.
    pub at: usize,
    /// From the innermost field outwards.
    pub fields: Vec<String>,
    pub cause: Cow<'static, str>,
}

pub type Parsed<T> = Result<T, Box<SyntaxFault>>;

#[cold]
pub fn fault<T>(at: usize, cause: impl Into<Cow<'static, str>>) -> Parsed<T> {
    Err(Box::new(SyntaxFault {
        at,
        fields: Vec::new(),
        cause: cause.into(),
    }))
}

impl SyntaxFault {
    /// Whether more text could mend it.
    pub fn is_near_end(&self, text: &[u8]) -> bool {
        self.at + MARGIN >= text.len()
    }

    /// `text` starts in line `line`, at `offset`.
    pub fn locate(&self, text: &[u8], line: u64, offset: u64) -> Location {
        let at = if self.at < text.len() {
            self.at
        } else {
            text.trim_ascii_end().len()
        };
        let path: Vec<&str> = self
            .fields
            .iter()
            .rev()
            .take(12)
            .map(|key| {
                if is_data_key(key.as_bytes()) {
                    "*"
                } else {
                    key
                }
            })
            .collect();
        Location {
            line: Some(line + line_breaks(&text[..at])),
            offset: Some(offset + at as u64),
            field: Some(path.join(".")).filter(|path| !path.is_empty()),
            ..Location::default()
        }
    }

    /// `location` is what [`Self::locate`] gave.
    pub fn describe(&self, location: &Location) -> String {
        let field = location
            .field
            .as_ref()
            .map(|path| format!(", field {path}"));
        format!(
            "line {} (offset {}){}: {}",
            location.line.unwrap_or_default(),
            location.offset.unwrap_or_default(),
            field.unwrap_or_default(),
            self.cause
        )
    }
}

pub fn line_breaks(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

#[inline(always)]
pub fn byte(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

/// Steps over white space and comments.
#[inline(always)]
pub fn space(text: &[u8], mut at: usize) -> Parsed<usize> {
    loop {
        match byte(text, at) {
            b' ' | b'\t' | b'\n' | b'\r' => at += 1,
            b'/' if matches!(byte(text, at + 1), b'/' | b'*') => at = comment(text, at)?,
            _ => return Ok(at),
        }
    }
}

#[cold]
fn comment(text: &[u8], at: usize) -> Parsed<usize> {
    let rest = &text[at + 2..];
    match text[at + 1] {
        b'/' => Ok(memchr::memchr2(b'\n', b'\r', rest).map_or(text.len(), |end| at + 2 + end)),
        _ => memchr::memmem::find(rest, b"*/").map_or_else(
            || fault(text.len(), "a comment never ends"),
            |end| Ok(at + end + 4),
        ),
    }
}

#[cold]
pub fn expected<T>(text: &[u8], at: usize, what: &str) -> Parsed<T> {
    if at >= text.len() {
        fault(text.len(), CUT)
    } else {
        fault(at, format!("expected {what}"))
    }
}
