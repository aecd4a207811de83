//! The structure of the text: documents, arrays, and what stands between them.
//!
//! Every function takes the place where its subject starts, appends BSON, and gives the place where
//! it ends.

use super::syntax::{ABRIDGED, Parsed, SyntaxFault, byte, expected, fault, space};
use super::template::Template;
use super::{number, shell, string, wrapper};
use crate::append::Append;
use crate::document::{
    MAX_DEPTH, MAX_DOCUMENT_BYTES, close_document, open_document, prefetch, spell, tag,
};

/// Parses the documents that start before `limit`, and what follows the last. Keeps track of
/// whether that is inside an array of documents.
pub fn documents(
    text: &[u8],
    limit: usize,
    in_array: &mut bool,
    out: &mut Vec<u8>,
) -> Parsed<usize> {
    const PAGE: usize = 4096;
    let mut at = gap(text, 0, in_array)?;
    let mut template = Template::default();
    while at < limit.min(text.len()) {
        let start = at;
        at = root(text, at, out, Some(&mut template))?;
        // The processor does not look ahead past the end of a page.
        prefetch(&text[start..], PAGE, (at - start).min(PAGE));
        at = if text[at..].starts_with(b"\n{") {
            at + 1
        } else {
            gap(text, at, in_array)?
        };
    }
    Ok(at)
}

/// Steps over what stands between documents, to the next one or to the end of the text.
pub fn gap(text: &[u8], mut at: usize, in_array: &mut bool) -> Parsed<usize> {
    loop {
        at = space(text, at)?;
        match &text[at..] {
            [] | [b'{', ..] => return Ok(at),
            [b',', ..] => {}
            [b'[', ..] if !*in_array => *in_array = true,
            [b']', ..] if *in_array => *in_array = false,
            // A byte-order mark, which files that were joined bring along too.
            [0xEF, 0xBB, 0xBF, ..] => at += 2,
            rest if rest.starts_with(b"Type \"it\"") => {
                return fault(
                    at,
                    "the shell printed only its first batch; export with mongoexport",
                );
            }
            [b'`', b'`', b'`', ..] => {
                return fault(at, "this is a Markdown code fence; delete such lines");
            }
            _ => {
                return fault(
                    at,
                    "a document must start with {, and nothing but comments \
                     may stand between documents",
                );
            }
        }
        at += 1;
    }
}

/// A whole document, which is never taken for a wrapper.
pub fn document(text: &[u8], at: usize, out: &mut Vec<u8>) -> Parsed<usize> {
    root(text, at, out, None)
}

#[inline(always)]
fn root(
    text: &[u8],
    at: usize,
    out: &mut Vec<u8>,
    template: Option<&mut Template>,
) -> Parsed<usize> {
    let start = out.len();
    let end = object(text, at, out, 1, template)?;
    if out.len() - start > MAX_DOCUMENT_BYTES {
        return fault(
            at,
            format!("the document is past the limit of {MAX_DOCUMENT_BYTES} bytes as BSON"),
        );
    }
    Ok(end)
}

/// Starts a document or an array.
#[inline(always)]
fn open(at: usize, out: &mut Vec<u8>, depth: usize) -> Parsed<usize> {
    if depth > MAX_DEPTH {
        return fault(
            at,
            format!("nesting is deeper than the limit of {MAX_DEPTH} levels"),
        );
    }
    Ok(open_document(out))
}

#[inline(never)]
fn inner_object(
    text: &[u8],
    at: usize,
    out: &mut Vec<u8>,
    depth: usize,
    template: Option<&mut Template>,
) -> Parsed<usize> {
    object(text, at, out, depth, template)
}

/// For a small document, a call would cost as much as its members.
#[inline(always)]
fn object(
    text: &[u8],
    mut at: usize,
    out: &mut Vec<u8>,
    depth: usize,
    mut template: Option<&mut Template>,
) -> Parsed<usize> {
    let start = open(at, out, depth)?;
    let mut is_last = false;
    for member in template.as_mut().map_or(&mut [][..], |it| &mut it.members) {
        let element = out.len();
        let Some(value) = member.read(text, at, out) else {
            template = None;
            break;
        };
        let inner = Some(&mut member.inner);
        (at, is_last) = self::element(text, value, out, element, depth, b'}', inner)?;
        if is_last {
            break;
        }
    }
    if !is_last {
        at = other_members(text, at, out, depth, template)?;
    }
    close_document(out, start);
    Ok(at + 1)
}

/// From a brace or comma to the closing brace. A template that is given learns them.
#[inline(never)]
fn other_members(
    text: &[u8],
    mut at: usize,
    out: &mut Vec<u8>,
    depth: usize,
    mut template: Option<&mut Template>,
) -> Parsed<usize> {
    loop {
        let before = at;
        at += 1;
        if byte(text, at) != b'"' {
            at = space(text, at)?;
            if byte(text, at) == b'}' {
                return Ok(at);
            }
        }
        let element = out.len();
        at = match string::short_key(text, at, out) {
            Some(end) => end,
            None => {
                out.push(0);
                string::key(text, at, out)?
            }
        };
        if byte(text, at) != b':' {
            at = colon(text, at)?;
        }
        at += 1;
        template.take_if(|it| !it.learn(text, before..at, &out[element..]));
        let is_last;
        (at, is_last) = self::element(text, at, out, element, depth, b'}', None)?;
        if is_last {
            return Ok(at);
        }
    }
}

#[cold]
fn colon(text: &[u8], at: usize) -> Parsed<usize> {
    let at = space(text, at)?;
    if byte(text, at) != b':' {
        return expected(text, at, "a colon after the field's name");
    }
    Ok(at)
}

/// How an array's first elements start: a byte for the type, the index and a zero. The last byte
/// is the number of those.
static ELEMENT_HEADS: [[u8; 8]; 1000] = {
    let mut heads = [[0; 8]; _];
    let mut index = 0;
    while index < heads.len() {
        let ones = b'0' + (index % 10) as u8;
        let tens = b'0' + (index / 10 % 10) as u8;
        heads[index] = match index {
            ..10 => [0, ones, 0, 0, 0, 0, 0, 3],
            10..100 => [0, tens, ones, 0, 0, 0, 0, 4],
            _ => [0, b'0' + (index / 100) as u8, tens, ones, 0, 0, 0, 5],
        };
        index += 1;
    }
    heads
};

/// An array, or the arguments of a call, up to the bracket `closer`.
fn list(
    text: &[u8],
    mut at: usize,
    out: &mut Vec<u8>,
    depth: usize,
    closer: u8,
    mut template: Option<&mut Template>,
) -> Parsed<usize> {
    let start = open(at, out, depth)?;
    for index in 0.. {
        at += 1;
        if may_be_space(byte(text, at)) {
            at = space(text, at)?;
        }
        if byte(text, at) == closer {
            break;
        }
        let element = out.len();
        if let Some(head @ [.., len]) = ELEMENT_HEADS.get(index) {
            out.put_first(head, usize::from(*len));
        } else {
            out.push(0);
            spell::int(out, index as i64);
            out.push(0);
            // Short elements grow several times over, so the limit cannot wait for the document's
            // end.
            if element - start > MAX_DOCUMENT_BYTES {
                return fault(
                    at,
                    format!("the array is past the limit of {MAX_DOCUMENT_BYTES} bytes as BSON"),
                );
            }
        }
        let is_last;
        (at, is_last) = self::element(
            text,
            at,
            out,
            element,
            depth,
            closer,
            template.as_deref_mut(),
        )?;
        if is_last {
            break;
        }
    }
    close_document(out, start);
    Ok(at + 1)
}

#[inline(always)]
fn may_be_space(byte: u8) -> bool {
    byte <= b' ' || byte == b'/'
}

/// The value of the element that starts at `out[element]`. Ends at the comma or `closer` after it,
/// and says whether that is the closer.
#[inline(always)]
fn element(
    text: &[u8],
    at: usize,
    out: &mut Vec<u8>,
    element: usize,
    depth: usize,
    closer: u8,
    template: Option<&mut Template>,
) -> Parsed<(usize, bool)> {
    let end = value(text, at, out, element, depth, template);
    let end = end.map_err(|fault| within(fault, &out[element + 1..]))?;
    match byte(text, end) {
        b',' => Ok((end, false)),
        found if found == closer => Ok((end, true)),
        _ => match separator(text, end, out, element, closer) {
            Ok(end) => Ok((end, text[end] == closer)),
            Err(fault) => Err(within(fault, &out[element + 1..])),
        },
    }
}

#[inline(never)]
fn separator(
    text: &[u8],
    mut at: usize,
    out: &mut Vec<u8>,
    element: usize,
    closer: u8,
) -> Parsed<usize> {
    loop {
        at = space(text, at)?;
        match byte(text, at) {
            b'+' if out[element] == tag::STRING => {
                at = string::join(text, space(text, at + 1)?, out, element)?
            }
            found if found == b',' || found == closer => return Ok(at),
            b'.' if text[at..].starts_with(b"...") => return fault(at, ABRIDGED),
            _ => return expected(text, at, &format!("a comma or {}", closer as char)),
        }
    }
}

#[cold]
fn within(mut fault: Box<SyntaxFault>, element: &[u8]) -> Box<SyntaxFault> {
    let key = element.split(|byte| *byte == 0).next().unwrap_or_default();
    fault.fields.push(
        String::from_utf8_lossy(&key[..key.len().min(80)])
            .escape_debug()
            .to_string(),
    );
    fault
}

/// It also sets the type of its element, which starts at `out[element]`.
#[inline(always)]
fn value(
    text: &[u8],
    mut at: usize,
    out: &mut Vec<u8>,
    element: usize,
    depth: usize,
    template: Option<&mut Template>,
) -> Parsed<usize> {
    let (tag, end) = loop {
        break match byte(text, at) {
            b'"' => (tag::STRING, string::value(text, at, out)?),
            b'0'..=b'9' | b'-' => match number::write_short(text, at, out) {
                Some(written) => written,
                None => return rare_value(text, at, out, element, depth),
            },
            b'{' => return subdocument(text, at, out, element, depth, template),
            b'[' => (tag::ARRAY, list(text, at, out, depth + 1, b']', template)?),
            b't' if text[at..].starts_with(b"true") => {
                out.push(1);
                (tag::BOOL, at + 4)
            }
            b'f' if text[at..].starts_with(b"false") => {
                out.push(0);
                (tag::BOOL, at + 5)
            }
            b'n' if text[at..].starts_with(b"null") => (tag::NULL, at + 4),
            _ => match space(text, at)? {
                after if after == at => return rare_value(text, at, out, element, depth),
                after => {
                    at = after;
                    continue;
                }
            },
        };
    };
    out[element] = tag;
    Ok(end)
}

#[inline(never)]
fn rare_value(
    text: &[u8],
    at: usize,
    out: &mut Vec<u8>,
    element: usize,
    depth: usize,
) -> Parsed<usize> {
    let arguments = |at, out: &mut _| list(text, at, out, depth + 1, b')', None);
    let (tag, end) = match byte(text, at) {
        b'0'..=b'9' | b'-' => number::any(text, at, out)?,
        _ => shell::value(text, at, out, arguments)?,
    };
    out[element] = tag;
    Ok(end)
}

#[inline(always)]
fn subdocument(
    text: &[u8],
    at: usize,
    out: &mut Vec<u8>,
    element: usize,
    depth: usize,
    template: Option<&mut Template>,
) -> Parsed<usize> {
    if let Some((tag, end)) = wrapper::common(text, at, out) {
        out[element] = tag;
        return Ok(end);
    }
    let start = out.len();
    let end = inner_object(text, at, out, depth + 1, template)?;
    out[element] = match out.get(start + 5) {
        Some(b'$') => wrapper::unwrap(out, start).or_else(|cause| fault(at, cause))?,
        _ => tag::DOCUMENT,
    };
    Ok(end)
}

/// Whether a file's head leads to a document or into an array, or has nothing else either.
pub fn opens(head: &[u8]) -> bool {
    let mut in_array = false;
    gap(head, 0, &mut in_array)
        .err()
        .is_none_or(|fault| in_array || fault.at == head.len())
}

/// All the documents of a short text.
pub fn parse_all(text: &[u8]) -> Result<Vec<u8>, String> {
    let mut out = Vec::new();
    documents(text, text.len(), &mut false, &mut out)
        .map_err(|fault| fault.describe(&fault.locate(text, 1, 0)))?;
    Ok(out)
}

/// One member of an array or map that is read by itself. Gives its type, with its value in `out`,
/// and ends at the comma or `closer` after it.
pub fn member(text: &[u8], at: usize, out: &mut Vec<u8>, closer: u8) -> Parsed<(u8, usize)> {
    // An element with an empty name.
    out.extend_from_slice(&[0, 0]);
    let (end, _) = element(text, at, out, 0, 1, closer, None).map_err(|mut fault| {
        fault.fields.pop();
        fault
    })?;
    if out.len() > MAX_DOCUMENT_BYTES {
        return fault(
            at,
            format!("the record is past the limit of {MAX_DOCUMENT_BYTES} bytes as BSON"),
        );
    }
    let tag = out[0];
    out.drain(..2);
    Ok((tag, end))
}
