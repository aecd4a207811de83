//! Snappy for text and doubles, which looks for matches only at the places where they can start.
//!
//! Text repeats in whole words, and doubles of few digits repeat their lowest bytes. So most of the
//! places that the usual compressor tries are wasted. On prose and on prices this one is about three
//! times as fast as the `snap` crate, for up to a tenth more bytes.

use wide::bytemuck::cast;
use wide::i8x16;

use super::block::{Block, LEAST_MATCH, STEP, Tags};

/// The anchors of so many bytes are found at a time, as the bits of one number.
const LINE: usize = 64;
/// The matches of so many bytes are found before any is written. A branch on each anchor would be
/// mispredicted.
const WINDOW: usize = 8 * LINE;
/// No two anchors of a line are next to each other.
const MOST_MATCHES: usize = WINDOW / 2;
const SLOT_BITS: u32 = 13;

#[inline(always)]
pub fn compress_text(block: Block, len: usize, tags: &mut Tags) {
    compress(block, len, tags, |line| block.word_ends(line));
}

/// A match starts at the highest byte of one double, which few differ in, and goes on into the next.
#[inline(always)]
pub fn compress_doubles(block: Block, len: usize, tags: &mut Tags) {
    const EVERY_EIGHTH: u64 = u64::MAX / 0xFF;
    compress(block, len, tags, |line| EVERY_EIGHTH << (7 - line % 8));
}

/// `anchors` gives a bit for each place that is worth a look, in the line from some place on.
#[inline(always)]
fn compress(block: Block, len: usize, tags: &mut Tags, anchors: impl Fn(usize) -> u64 + Copy) {
    // For each hash of the five bytes at an anchor, where they last stood.
    let mut latest = [0; 1 << SLOT_BITS];
    let mut matches = [Match::default(); MOST_MATCHES];
    // All before `done` is written. The first byte can match nothing.
    let mut done = 0;
    let mut window = 1;
    while window + LINE + STEP <= len {
        let lines = WINDOW.min(len - STEP - window) / LINE;
        let count = block.find_matches(window, lines, anchors, &mut latest, &mut matches);
        for found in &matches[..count] {
            let (at, source) = (usize::from(found.at), usize::from(found.source));
            let mut end = at + found.length_bit.trailing_zeros() as usize;
            // The match before may reach into this one.
            let start = at.max(done);
            if end < start + LEAST_MATCH {
                continue;
            }
            tags.literal(block, done, start - done);
            if found.length_bit == 1 << STEP {
                end = at + block.match_length(at, source, len);
                tags.copy(at - source, end - start);
            } else {
                tags.short_copy(at - source, end - start);
            }
            done = end;
        }
        window = done.max(window + lines * LINE);
    }
    tags.literal(block, done, len - done);
}

/// Bytes that have stood in the block before.
#[derive(Clone, Copy, Default)]
struct Match {
    at: u16,
    source: u16,
    /// The place of its lowest bit is the length, as far as one step can tell.
    length_bit: u32,
}

impl Block<'_> {
    /// A bit for each sign that follows a word, in the line from `at` on. Signs are white space,
    /// the usual punctuation, and the bytes of a short text's length. The last of those has a bit
    /// too, or a text's first word would not be looked up.
    #[inline(always)]
    fn word_ends(self, at: usize) -> u64 {
        let line: [i8x16; LINE / STEP] = cast(self.bytes::<LINE>(at));
        let (mut signs, mut zeros) = (0, 0);
        for (number, lanes) in line.into_iter().enumerate() {
            // The range is moved to the lowest signed bytes, so that one comparison tests it.
            let within = |first: u8, last: u8| {
                let moved = lanes + i8x16::splat((0x80 - first).cast_signed());
                moved.simd_lt(i8x16::splat((0x81 + last - first).cast_signed()))
            };
            let is_sign = within(0, b'/') | within(b':', b'@');
            let is_zero = lanes.simd_eq(i8x16::ZERO);
            zeros |= u64::from(is_zero.to_bitmask()) << (STEP * number);
            signs |= u64::from(is_sign.to_bitmask()) << (STEP * number);
        }
        let length_ends = zeros & zeros << 1 & zeros << 2 & !(zeros >> 1);
        signs & !(signs << 1) | length_ends
    }

    /// Looks up each anchor of some lines, and notes it in `latest`. Gives the number of
    /// matches.
    #[inline(always)]
    fn find_matches(
        self,
        start: usize,
        lines: usize,
        anchors: impl Fn(usize) -> u64,
        latest: &mut [u16; 1 << SLOT_BITS],
        matches: &mut [Match; MOST_MATCHES],
    ) -> usize {
        let mut count = 0;
        let mut next = anchors(start);
        for line in (start..start + lines * LINE).step_by(LINE) {
            // A line ahead, so that it is ready after the loop's mispredicted end.
            let mut left = std::mem::replace(&mut next, anchors(line + LINE));
            while left != 0 {
                let at = (line + left.trailing_zeros() as usize) as u16;
                left &= left - 1;
                // The multiplier's low bytes are zero, so only the first five bytes count.
                let head = u64::from_le_bytes(self.bytes(at.into()));
                let slot = head.wrapping_mul(0xB97F_4A7C_1500_0000) >> (64 - SLOT_BITS);
                let source = std::mem::replace(&mut latest[slot as usize], at);
                let length_bit = self.equal_bytes(at.into(), source.into()) + 1;
                matches[count % MOST_MATCHES] = Match {
                    at,
                    source,
                    length_bit,
                };
                count += usize::from(length_bit.is_multiple_of(1 << LEAST_MATCH));
            }
        }
        count
    }

    /// A whole step from `at` on is before `end`.
    #[inline(always)]
    fn match_length(self, at: usize, source: usize, end: usize) -> usize {
        let mut len = 0;
        loop {
            let more = self.equal_bytes(at + len, source + len).trailing_ones() as usize;
            len += more;
            if more < STEP || at + len + STEP > end {
                return len;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::block::{BLOCK, Buffers, assert_gives};
    use super::*;

    #[test]
    fn any_block_decompresses_and_owes_nothing_to_the_one_before() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut used = Buffers::default();
        for round in 0..300 {
            let len = [BLOCK, random.usize(..BLOCK), random.usize(..300)][round % 3];
            let (letters, longest) = (random.u8(1..), 1 << random.u32(1..12));
            let mut text = vec![0];
            while text.len() < len {
                let source = random.usize(..text.len());
                let is_match = random.bool();
                for at in source..source + random.usize(..longest) {
                    text.push(if is_match {
                        text[at]
                    } else {
                        random.u8(..letters)
                    });
                }
            }
            text.truncate(len);

            for compress in [compress_text, compress_doubles] {
                let tags = used.compress(&text, compress);
                assert!(tags == Buffers::default().compress(&text, compress));
                assert_gives(tags, &text);
            }
        }
    }

    #[test]
    fn anchors_as_close_as_they_can_be_all_fit() {
        for pattern in [&b"a,"[..], b"a\0\0\0", b"\0\0\0,", b"a\0\0\0b,"] {
            let text = pattern.repeat(BLOCK / pattern.len());
            assert_gives(Buffers::default().compress(&text, compress_text), &text);
        }
    }

    #[test]
    fn a_word_ends_at_white_space_and_at_the_usual_punctuation() {
        for byte in 0..=u8::MAX {
            let mut text = [b'a'; 2 * LINE];
            text[40..42].fill(byte);
            let is_sign = byte <= b'@' && !byte.is_ascii_digit();
            Buffers::default().compress(&text, |block, _, _| {
                assert_eq!(block.word_ends(3), u64::from(is_sign) << 37, "{byte}");
            });
        }
    }
}
