//! Strings and field names. Plain ASCII is scanned and copied a window at a time.

use wide::bytemuck::cast;
use wide::i8x32;

use super::syntax::{CUT, Parsed, byte, expected, fault};

use crate::append::Append;

const LANES: usize = 32;
type Window = [u8; LANES];

/// What each letter means after a backslash, or 0. A branch on the letter would be mispredicted.
const MEANINGS: [u8; 256] = {
    let letters = b"\"\\/'`nrtbfv";
    let meanings = b"\"\\/'`\n\r\t\x08\x0C\x0B";
    let mut table = [0; 256];
    let mut at = 0;
    while at < letters.len() {
        table[letters[at] as usize] = meanings[at];
        at += 1;
    }
    table
};

#[inline(always)]
fn window(text: &[u8], at: usize) -> Option<&Window> {
    text.get(at..)?.first_chunk()
}

/// A bit for each byte that is `quote`, a backslash or below a space. With `ASCII`, those past 127
/// have one too.
#[inline(always)]
fn stops<const ASCII: bool>(window: &Window, quote: u8) -> u32 {
    let lanes: i8x32 = cast(*window);
    let is = |mark: u8| lanes.simd_eq(i8x32::splat(mark.cast_signed()));
    // As signed numbers, bytes past 127 are below a space too.
    let stops = (is(quote) | is(b'\\') | lanes.simd_lt(i8x32::splat(0x20))).to_bitmask();
    if ASCII {
        stops
    } else {
        stops & !lanes.to_bitmask()
    }
}

/// Copies the plain ASCII that stands in a window from `START` up to a double quote, with a zero
/// for that quote and, before it, what `front` makes of its length. Gives the number of bytes.
#[inline(always)]
fn copy_short<const START: usize>(
    window: &Window,
    out: &mut Vec<u8>,
    front: impl FnOnce(usize) -> [u8; START],
) -> Option<usize> {
    let end = (stops::<true>(window, b'"') >> START << START).trailing_zeros() as usize;
    if window.get(end) != Some(&b'"') {
        return None;
    }
    let copy = out.put_first(window, end + 1);
    copy[..START].copy_from_slice(&front(end - START));
    copy[end] = 0;
    Some(end + 1)
}

/// Copies ASCII up to the first of [`stops`], or until less than a window is left. Gives the place.
#[inline(always)]
fn copy_ascii(text: &[u8], mut at: usize, out: &mut Vec<u8>) -> usize {
    while let Some(block) = window(text, at) {
        let stops = stops::<true>(block, b'"');
        if stops != 0 {
            let plain = stops.trailing_zeros() as usize;
            out.put_first(block, plain);
            return at + plain;
        }
        out.put(*block);
        at += LANES;
    }
    at
}

/// Copies text up to the first of [`stops`] that is no escape of one letter, or until little is
/// left. Gives the place. One search finds all stops of a line, so no escape waits for another.
#[inline(always)]
fn copy_unescaping(text: &[u8], mut at: usize, out: &mut Vec<u8>, quote: u8) -> usize {
    const LINE: usize = 2 * LANES;
    while let Some(ahead) = text[at..].first_chunk::<{ 2 * LINE + 1 }>() {
        let line_from = |start: usize| *ahead[start..].first_chunk().unwrap_or(&[0; LINE]);
        let [front, back]: [Window; 2] = cast(line_from(0));
        let stops_in = |window| u64::from(stops::<false>(window, quote));
        let mut left = stops_in(&front) | stops_in(&back) << LANES;
        let mut done = 0;
        while left != 0 {
            let stop = left.trailing_zeros() as usize;
            let meaning = MEANINGS[usize::from(ahead[stop + 1])];
            if ahead[stop] != b'\\' || meaning == 0 {
                out.put_first(&line_from(done), stop - done);
                return at + stop;
            }
            out.put_first(&line_from(done), stop - done + 1)[stop - done] = meaning;
            left &= !(0b11 << stop);
            done = stop + 2;
        }
        out.put_first(&line_from(done), LINE.saturating_sub(done));
        at += LINE.max(done);
    }
    at
}

/// What stands between the double quote at `at` and the closing one.
#[inline(always)]
fn content(text: &[u8], at: usize, out: &mut Vec<u8>) -> Parsed<usize> {
    let stop = copy_ascii(text, at + 1, out);
    if byte(text, stop) == b'"' {
        Ok(stop + 1)
    } else {
        rest(text, stop, out, b'"')
    }
}

/// The rest of a string, whatever it holds.
#[inline(never)]
fn rest(text: &[u8], start: usize, out: &mut Vec<u8>, quote: u8) -> Parsed<usize> {
    let mut at = start;
    loop {
        at = copy_unescaping(text, at, out, quote);
        match text.get(at) {
            None => return fault(at, CUT),
            Some(b'\\') => at = escape(text, at, out)?,
            Some(found) if *found == quote => {
                return check_utf8(&text[..at], start).map(|()| at + 1);
            }
            Some(plain @ (b'\t' | b' '..)) => {
                out.push(*plain);
                at += 1;
            }
            Some(b'\n' | b'\r') => return fault(at, "the line ends inside a string"),
            Some(_) => return fault(at, "a string holds a control character"),
        }
    }
}

pub fn check_utf8(text: &[u8], start: usize) -> Parsed<()> {
    simdutf8::compat::from_utf8(&text[start..]).map(|_| ()).or_else(|error| {
        let cause = "the text is not UTF-8; if it was saved in a Windows code page, convert it, \
                     as with `iconv -f windows-1252 -t utf-8`";
        fault(start + error.valid_up_to(), cause)
    })
}

#[inline(always)]
fn escape(text: &[u8], at: usize, out: &mut Vec<u8>) -> Parsed<usize> {
    let meaning @ 1.. = MEANINGS[usize::from(byte(text, at + 1))] else {
        return numbered_escape(text, at, out);
    };
    out.push(meaning);
    Ok(at + 2)
}

fn numbered_escape(text: &[u8], at: usize, out: &mut Vec<u8>) -> Parsed<usize> {
    let hex = |from: usize, len: usize| {
        text.get(from..from + len)?
            .iter()
            .try_fold(0, |sum, digit| {
                Some(sum << 4 | char::from(*digit).to_digit(16)?)
            })
    };
    let (code, len) = match byte(text, at + 1) {
        b'x' => (hex(at + 2, 2), 4),
        b'u' => match (hex(at + 2, 4), text.get(at + 6..at + 8)) {
            (Some(high @ 0xD800..0xDC00), Some(b"\\u"))
                if matches!(hex(at + 8, 4), Some(0xDC00..0xE000)) =>
            {
                (
                    hex(at + 8, 4).map(|low| 0x10000 + ((high & 0x3FF) << 10 | low & 0x3FF)),
                    12,
                )
            }
            (code, _) => (code, 6),
        },
        _ => (None, 0),
    };
    let Some(code) = code else {
        return expected(text, at + 1, "an escape after the backslash");
    };
    match char::from_u32(code) {
        Some(character) => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        // Half a surrogate pair has no UTF-8. These bytes keep it, and are treated like any invalid
        // text of a dump.
        None => out.extend_from_slice(&[
            0xED,
            0x80 | (code >> 6 & 0x3F) as u8,
            0x80 | (code & 0x3F) as u8,
        ]),
    }
    Ok(at + len)
}

#[inline(always)]
fn close(out: &mut Vec<u8>, start: usize) {
    out.push(0);
    let len = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&len.to_le_bytes());
}

/// A string in double quotes.
#[inline(always)]
pub fn value(text: &[u8], at: usize, out: &mut Vec<u8>) -> Parsed<usize> {
    // The length takes the place of the quote, and of the three bytes before it.
    let from = at.wrapping_sub(3);
    let length = |len: usize| (len as u32 + 1).to_le_bytes();
    match window(text, from).and_then(|window| copy_short(window, out, length)) {
        Some(len) => Ok(from + len),
        None => any_value(text, at, out),
    }
}

#[inline(never)]
fn any_value(text: &[u8], at: usize, out: &mut Vec<u8>) -> Parsed<usize> {
    let start = out.len();
    out.put([0; 4]);
    let end = content(text, at, out)?;
    close(out, start);
    Ok(end)
}

/// A string in any of JavaScript's quotes, which goes on the string that starts at `out[start]`.
pub fn quoted(text: &[u8], at: usize, out: &mut Vec<u8>, start: usize) -> Parsed<usize> {
    let quote @ (b'"' | b'\'' | b'`') = byte(text, at) else {
        return expected(text, at, "a string");
    };
    let end = rest(text, at + 1, out, quote)?;
    close(out, start);
    Ok(end)
}

/// Goes on with the string of the last element: mongosh prints `'one\n' + 'two'`.
pub fn join(text: &[u8], at: usize, out: &mut Vec<u8>, element: usize) -> Parsed<usize> {
    let start = element
        + 2
        + out[element + 1..]
            .iter()
            .take_while(|byte| **byte != 0)
            .count();
    out.pop();
    quoted(text, at, out, start)
}

/// A short, plain name whose double quote is at `at`, after a byte for the element's type.
#[inline(always)]
pub fn short_key(text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<usize> {
    let window = window(text, at).filter(|window| window[0] == b'"')?;
    Some(at + copy_short(window, out, |_| [0])?)
}

/// Any name, with no byte before it.
#[inline(never)]
pub fn key(text: &[u8], at: usize, out: &mut Vec<u8>) -> Parsed<usize> {
    let start = out.len();
    let end = if let quote @ (b'"' | b'\'') = byte(text, at) {
        rest(text, at + 1, out, quote)?
    } else {
        let is_letter =
            |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
        let end = at + text[at..].iter().take_while(is_letter).count();
        if end == at || end == text.len() {
            return expected(text, end, "a field's name");
        }
        check_utf8(&text[..end], at)?;
        out.extend_from_slice(&text[at..end]);
        end
    };
    if out[start..].contains(&0) {
        return fault(at, "a field's name holds a NUL, which BSON cannot store");
    }
    out.push(0);
    Ok(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_read_at_any_place_in_a_string_and_in_its_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let letters = ['a', 'n', 'é', '\\', '"', '\n', '\t', '\u{1}'];
        for _ in 0..5000 {
            let mut expected = String::new();
            let most_plain = 1 << random.u32(..8);
            for _ in 0..random.usize(..60) {
                expected += &"x".repeat(random.usize(..most_plain));
                expected.push(letters[random.usize(..letters.len())]);
            }
            let string = serde_json::to_string(&expected).unwrap();
            let text = format!("{string}{}", r#"\n""#.repeat(random.usize(..60)));
            let mut out = Vec::new();
            assert_eq!(value(text.as_bytes(), 0, &mut out).ok(), Some(string.len()));
            assert_eq!(&out[4..out.len() - 1], expected.as_bytes());
        }
    }
}
