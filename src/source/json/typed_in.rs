//! JSON that is no file: a query that a user has typed, or the text of a string.

use super::syntax::{Parsed, byte, fault, space};
use super::{parse, string};
use crate::document::{Value, tag};

/// The text must be one document, and nothing else.
pub fn document(text: &[u8]) -> Parsed<Vec<u8>> {
    let start = space(text, 0)?;
    if byte(text, start) != b'{' {
        return fault(start, "expected a query, as in orders:{status: \"paid\"}");
    }
    let mut bytes = Vec::new();
    let parsed = parse::document(text, start, &mut bytes).map_err(|mut found| {
        found.cause += match byte(text, found.at) {
            b'.' => "; put a dotted path in quotes",
            b':' => "; use single quotes, or the shell removes an operator such as $gt",
            _ => "",
        };
        found
    });
    let end = space(text, parsed?)?;
    if end < text.len() {
        return fault(end, "nothing may follow the query");
    }
    Ok(bytes)
}

/// Where the field or element starts whose value is `wanted`. `whole` is what [`document`] made of
/// `text`.
pub fn place_of(wanted: Value, whole: Value, text: &[u8]) -> usize {
    space(text, 0)
        .and_then(|start| find(wanted, whole, text, start))
        .unwrap_or(0)
}

/// Steps through the container and its text, which opens at `at`, side by side.
fn find(wanted: Value, container: Value, text: &[u8], mut at: usize) -> Parsed<usize> {
    let address = wanted.bytes().as_ptr();
    let closer = if byte(text, at) == b'{' { b'}' } else { b']' };
    for (_, value) in container.elements().flatten() {
        let start = space(text, at + 1)?;
        at = start;
        if closer == b'}' {
            let colon = space(text, string::key(text, at, &mut Vec::new())?)?;
            at = space(text, colon + 1)?;
        }
        let extent = value.bytes().as_ptr_range();
        if address == extent.start {
            return Ok(start);
        } else if extent.contains(&address) {
            // A call such as DBRef(…) gives a subdocument too, but has no keys to step through.
            let is_literal = matches!(
                (value.tag, byte(text, at)),
                (tag::DOCUMENT, b'{') | (tag::ARRAY, b'[')
            );
            return match is_literal {
                true => find(wanted, value, text, at),
                false => Ok(start),
            };
        }
        (_, at) = parse::member(text, at, &mut Vec::new(), closer)?;
    }
    Ok(at)
}

/// The object or array that a string holds as JSON, with its type.
pub fn json_in_text(text: &[u8]) -> Option<(u8, Vec<u8>)> {
    if !matches!(text.trim_ascii(), [b'{', .., b'}'] | [b'[', .., b']']) {
        return None;
    }
    let mut bytes = Vec::new();
    let (tag, _) = parse::member(&[text, b"]"].concat(), 0, &mut bytes, b']').ok()?;
    Some((tag, bytes))
}
