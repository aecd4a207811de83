//! JSON in all the forms that MongoDB's tools write, parsed straight to BSON bytes.
//!
//! The parser is our own because no library reads shell syntax, and because it builds no tree.

mod careful;
mod date;
mod number;
mod parse;
mod run;
mod shell;
mod split;
mod string;
mod typed;
mod wrapper;

use std::borrow::Cow;

pub use careful::Careful;
pub use split::{Span, Split, first_start};

/// No token that is reported at its start is longer than this.
const MARGIN: usize = 256;

/// Why a text is not a document.
#[derive(Debug)]
struct Fault {
    /// Where in the text; its length if the text ends too soon.
    at: usize,
    /// From the innermost field outwards.
    fields: Vec<String>,
    cause: Cow<'static, str>,
}

type Parsed<T> = Result<T, Box<Fault>>;

#[cold]
fn fault<T>(at: usize, cause: impl Into<Cow<'static, str>>) -> Parsed<T> {
    Err(Box::new(Fault {
        at,
        fields: Vec::new(),
        cause: cause.into(),
    }))
}

impl Fault {
    /// Whether more text could mend it.
    fn is_near_end(&self, text: &[u8]) -> bool {
        self.at + MARGIN >= text.len()
    }

    /// The fault of the first line alone, if that line is cut and the parser has run on into later documents.
    fn cut_line(&self, text: &[u8]) -> Option<Box<Self>> {
        let (read, rest) = text.split_at_checked(self.at)?;
        let (line, later) = text.split_at(memchr::memchr(b'\n', read)?);
        let starts_line =
            rest.is_empty() || matches!(run::Lead::of(read), Some(run::Lead::Line(_)));
        if !(starts_line && line.starts_with(b"{") && later.trim_ascii_start().starts_with(b"{")) {
            return None;
        }
        let fault = parse::document(line.trim_ascii_end(), 0, &mut Vec::new()).err()?;
        Some(Box::new(Self {
            cause: "the line ends inside a document".into(),
            ..*fault
        }))
    }

    /// `text` starts in line `line`.
    fn describe(&self, text: &[u8], line: u64, offset: u64) -> String {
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
            .map(String::as_str)
            .collect();
        let field = if path.is_empty() {
            String::new()
        } else {
            format!(", field {}", path.join("."))
        };
        format!(
            "line {} (offset {}){field}: {}",
            line + line_breaks(&text[..at]),
            offset + at as u64,
            self.cause
        )
    }
}

fn line_breaks(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

/// Whether a file's head leads to a document or into an array, or has nothing else either.
pub fn opens(head: &[u8]) -> bool {
    let mut in_array = false;
    parse::gap(head, 0, &mut in_array)
        .err()
        .is_none_or(|fault| in_array || fault.at == head.len())
}

/// All the documents of a short text.
pub fn parse_all(text: &[u8]) -> Result<Vec<u8>, String> {
    let mut out = Vec::new();
    parse::documents(text, text.len(), &mut false, &mut out)
        .map_err(|fault| fault.describe(text, 1, 0))?;
    Ok(out)
}
