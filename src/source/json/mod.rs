//! JSON in all the forms that MongoDB's tools write, parsed straight to BSON bytes.
//!
//! The parser is our own because no library reads shell syntax, and because it builds no tree.

mod careful;
mod date;
mod number;
mod parse;
mod shell;
mod split;
mod string;
mod typed;
mod wrapper;

use std::borrow::Cow;

pub use careful::Careful;
pub use split::{Span, Split, first_start};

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
    Err(Box::new(Fault { at, fields: Vec::new(), cause: cause.into() }))
}

impl Fault {
    /// Whether more text could mend it. No token that is reported at its start is longer than this margin.
    fn is_near_end(&self, text: &[u8]) -> bool {
        self.at + 256 >= text.len()
    }

    /// `text` starts in line `line`.
    fn describe(&self, text: &[u8], line: u64, offset: u64) -> String {
        let at = self.at.min(text.len());
        let path: Vec<&str> = self.fields.iter().rev().take(12).map(String::as_str).collect();
        let field = if path.is_empty() { String::new() } else { format!(", field {}", path.join(".")) };
        format!("line {} (offset {}){field}: {}", line + line_breaks(&text[..at]), offset + at as u64, self.cause)
    }
}

fn line_breaks(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

/// Whether a file's head leads to a document or into an array, or has nothing else either.
pub fn opens(head: &[u8]) -> bool {
    let mut in_array = false;
    parse::gap(head, 0, &mut in_array).err().is_none_or(|fault| in_array || fault.at == head.len())
}

/// All the documents of a short text.
pub fn parse_all(text: &[u8]) -> Result<Vec<u8>, String> {
    let mut out = Vec::new();
    parse::documents(text, text.len(), &mut false, &mut out).map_err(|fault| fault.describe(text, 1, 0))?;
    Ok(out)
}
