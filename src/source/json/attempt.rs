//! Parses from a stream, whose text comes in blocks that can end anywhere.

use super::parse;
use super::syntax::{Parsed, SyntaxFault, fault};
use crate::document::MAX_DOCUMENT_BYTES;
use crate::source::storage::lookahead::Lookahead;
use crate::words::shell_word;

/// The longest text of one document.
const MAX_TEXT_BYTES: usize = 2 * MAX_DOCUMENT_BYTES;

/// Runs `step` on more and more text, until it stops short of the end. `end` says how much its
/// result depends on.
pub fn attempt<T>(
    reader: &mut Lookahead,
    mut step: impl FnMut(&[u8]) -> Parsed<T>,
    end: impl Fn(&T) -> usize,
) -> Parsed<T> {
    let mut wanted = 1;
    loop {
        reader.fill(wanted);
        let text = reader.ahead();
        let outcome = step(reader.ahead());
        if reader.ended()
            || !outcome
                .as_ref()
                .map_or_else(|fault| fault.is_near_end(text), |it| end(it) >= text.len())
        {
            return outcome;
        }
        if text.len() >= MAX_TEXT_BYTES {
            return fault(
                0,
                format!("the document is past the limit of {MAX_TEXT_BYTES} bytes of text"),
            );
        }
        wanted = (2 * text.len() + 1).min(MAX_TEXT_BYTES);
    }
}

/// For a document that is too large, what to say if it only wraps its records. `text` starts with
/// it.
pub fn records_remedy(fault: &SyntaxFault, text: &[u8]) -> Option<String> {
    const LOOK_BYTES: usize = 8 << 20;
    if !fault.cause.contains("past the limit") {
        return None;
    }
    // The records lie in the innermost value that spans both cuts, and an array holds them itself.
    let fields_at = |cut: usize| {
        let cut = parse::document(&text[..cut.min(text.len())], 0, &mut Vec::new()).err()?;
        Some(cut.fields.into_iter().rev())
    };
    let both = fields_at(LOOK_BYTES / 2)?.zip(fields_at(LOOK_BYTES)?);
    let shared = both.take_while(|(one, other)| one == other && one.parse::<u32>().is_err());
    let path: Vec<String> = shared.map(|(field, _)| field).collect();
    let path = if path.is_empty() {
        ".".into()
    } else {
        path.join(".")
    };
    Some(format!(
        "if it wraps the records, pass --records {}",
        shell_word(&path)
    ))
}
