//! Snappy for text, which looks for matches only where a word ends.
//!
//! Text repeats in whole words, so most of the places that the usual compressor tries are wasted.
//! On prose this one is over twice as fast as the `snap` crate, for up to an eighth more
//! bytes.

use wide::bytemuck::cast;
use wide::i8x16;

use super::block::{Block, LEAST_MATCH, STEP, Tags};

/// The words of so many bytes are found at a time, as the bits of one number.
const LINE: usize = 64;
/// The matches of so many bytes are found before any is written. A branch on each word would be
/// mispredicted.
const WINDOW: usize = 8 * LINE;
/// A word and the sign after it take two bytes or more.
const MOST_MATCHES: usize = WINDOW / 2;
const SLOT_BITS: u32 = 13;

#[inline(always)]
pub fn compress(block: Block, len: usize, tags: &mut Tags) {
    // For each hash of the five bytes after a word, where they last stood.
    let mut latest = [0; 1 << SLOT_BITS];
    let mut matches = [Match::default(); MOST_MATCHES];
    // All before `done` is written. The first byte can match nothing.
    let mut done = 0;
    let mut window = 1;
    while window + LINE + STEP <= len {
        let lines = WINDOW.min(len - STEP - window) / LINE;
        let count = block.find_matches(window, lines, &mut latest, &mut matches);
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
    /// the usual punctuation, and the bytes of a short text's length.
    #[inline(always)]
    fn word_ends(self, at: usize) -> u64 {
        let line: [i8x16; LINE / STEP] = cast(self.bytes::<LINE>(at));
        let mut signs = 0;
        for (number, lanes) in line.into_iter().enumerate() {
            // The range is moved to the lowest signed bytes, so that one comparison tests it.
            let within = |first: u8, last: u8| {
                let moved = lanes + i8x16::splat((0x80 - first).cast_signed());
                moved.simd_lt(i8x16::splat((0x81 + last - first).cast_signed()))
            };
            let is_sign = within(0, b'/') | within(b':', b'@');
            signs |= u64::from(is_sign.to_bitmask()) << (STEP * number);
        }
        signs & !(signs << 1)
    }

    /// Looks up each word's end in some lines, and notes it in `latest`. Gives the number of
    /// matches.
    #[inline(always)]
    fn find_matches(
        self,
        start: usize,
        lines: usize,
        latest: &mut [u16; 1 << SLOT_BITS],
        matches: &mut [Match; MOST_MATCHES],
    ) -> usize {
        let mut count = 0;
        let mut next_ends = self.word_ends(start);
        for line in (start..start + lines * LINE).step_by(LINE) {
            // A line ahead, so that it is ready after the loop's mispredicted end.
            let mut ends = std::mem::replace(&mut next_ends, self.word_ends(line + LINE));
            while ends != 0 {
                let at = (line + ends.trailing_zeros() as usize) as u16;
                ends &= ends - 1;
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

            let tags = used.compress(&text, compress);
            assert!(tags == Buffers::default().compress(&text, compress));
            assert_gives(tags, &text);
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
