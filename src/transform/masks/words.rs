//! Finds the masked values within one text, also where JSON, a URL or a regex has escaped them.
//!
//! A text with escapes is decoded, again and again if need be, and searched at each level. What is
//! found is replaced in the original, with the token of what it stands for. So JSON stays valid.

use std::ops::Range;

use super::known::{KnownValues, Sought};
use super::tokens::Tokens;

/// JSON within JSON within a URL has three.
const MOST_LEVELS: usize = 4;

/// The stretches of a text to mask, in order and apart.
#[derive(Default)]
pub(super) struct MaskedWords {
    /// Each stretch, and what it stands for if it is escaped.
    words: Vec<(Range<usize>, Option<Vec<u8>>)>,
    ranges: Vec<Range<usize>>,
}

/// A text without some of its escapes.
struct Unescaped {
    bytes: Vec<u8>,
    /// For each of those bytes and for the end: where in the original it starts.
    starts: Vec<u32>,
}

impl MaskedWords {
    /// Searches a text, and tells whether it has anything to mask.
    #[inline(always)]
    pub fn find(&mut self, known: &KnownValues, text: &[u8]) -> bool {
        self.words.clear();
        if known.find_in_plain(text, &mut self.ranges) {
            self.find_escaped(known, text);
        } else if self.ranges.is_empty() {
            return false;
        }
        self.words
            .extend(self.ranges.drain(..).map(|it| (it, None)));
        self.words
            .sort_by_key(|(range, _)| (range.start, !range.end));
        self.words.dedup_by(|(later, _), (earlier, plain)| {
            if later.start < earlier.end && later.end > earlier.end {
                (earlier.end, *plain) = (later.end, None);
            }
            later.start < earlier.end
        });
        !self.words.is_empty()
    }

    fn find_escaped(&mut self, known: &KnownValues, text: &[u8]) {
        let mut level = Unescaped {
            bytes: text.into(),
            starts: (0..=text.len() as u32).collect(),
        };
        // A shape is sought only once all is decoded, or it would start in the middle of an escape.
        for _ in 0..MOST_LEVELS {
            let Some(next) = level.decoded() else { break };
            self.search(known, &level, Sought::Values);
            level = next;
        }
        self.search(known, &level, Sought::ValuesAndShapes);
        // A form has a plus for each space.
        if level.bytes.contains(&b'+') {
            for at in 0..level.bytes.len() {
                if text[level.starts[at] as usize] == b'+' {
                    level.bytes[at] = b' ';
                }
            }
            self.search(known, &level, Sought::Values);
        }
    }

    fn search(&mut self, known: &KnownValues, level: &Unescaped, sought: Sought) {
        known.find(&level.bytes, sought, &mut self.ranges);
        for range in self.ranges.drain(..) {
            let original = level.starts[range.start] as usize..level.starts[range.end] as usize;
            self.words.push((original, Some(level.bytes[range].into())));
        }
    }

    /// Forgets the stretches that are exactly one of these names.
    pub fn spare(&mut self, text: &[u8], is_name: impl Fn(&[u8]) -> bool) {
        self.words
            .retain(|(range, _)| !is_name(&text[range.clone()]));
    }

    /// Appends the text that was searched last, with a token for each stretch.
    pub fn write(&self, tokens: &Tokens, text: &[u8], out: &mut Vec<u8>) {
        let mut done = 0;
        for (range, plain) in &self.words {
            out.extend_from_slice(&text[done..range.start]);
            tokens.write_text(plain.as_deref().unwrap_or(&text[range.clone()]), out);
            done = range.end;
        }
        out.extend_from_slice(&text[done..]);
    }
}

impl Unescaped {
    /// One level further. `None` if it has no escape.
    fn decoded(&self) -> Option<Self> {
        let mut escapes = memchr::memchr2_iter(b'\\', b'%', &self.bytes);
        let mut next = Self {
            bytes: Vec::new(),
            starts: Vec::new(),
        };
        let mut done = 0;
        while let Some(at) = escapes.find(|at| *at >= done) {
            let mut letter = [0; 4];
            if let Some((taken, plain)) = escape(&self.bytes[at..], &mut letter) {
                next.bytes.extend_from_slice(&self.bytes[done..at]);
                next.starts.extend_from_slice(&self.starts[done..at]);
                next.bytes.extend_from_slice(plain);
                next.starts.resize(next.bytes.len(), self.starts[at]);
                done = at + taken;
            }
        }
        if done == 0 {
            return None;
        }
        next.bytes.extend_from_slice(&self.bytes[done..]);
        next.starts.extend_from_slice(&self.starts[done..]);
        Some(next)
    }
}

/// The length of the escape that the text starts with, and the bytes that it stands for.
fn escape<'l>(text: &[u8], letter: &'l mut [u8; 4]) -> Option<(usize, &'l [u8])> {
    let (taken, byte) = match text {
        [b'%', high, low, ..] => (
            3,
            const_hex::decode_to_array::<_, 1>([*high, *low]).ok()?[0],
        ),
        [b'\\', b'u', ..] => {
            let units = text.chunks(6).take(2).map_while(|escape| {
                let digits = escape.strip_prefix(b"\\u").filter(|it| it.len() == 4)?;
                const_hex::decode_to_array(digits)
                    .ok()
                    .map(u16::from_be_bytes)
            });
            let decoded = char::decode_utf16(units).next()?.ok()?;
            let bytes = decoded.encode_utf8(letter).as_bytes();
            return Some((6 * decoded.len_utf16(), bytes));
        }
        [b'\\', b'n', ..] => (2, b'\n'),
        [b'\\', b'r', ..] => (2, b'\r'),
        [b'\\', b't', ..] => (2, b'\t'),
        [b'\\', sign, ..] if sign.is_ascii_punctuation() => (2, *sign),
        _ => return None,
    };
    letter[0] = byte;
    Some((taken, &letter[..1]))
}
