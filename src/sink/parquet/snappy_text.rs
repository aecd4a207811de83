//! Snappy for text, which looks for matches only where a word ends.
//!
//! Text repeats in whole words, so most of the places that the usual compressor tries are wasted.
//! On prose this one is two to three times as fast as the `snap` crate, for up to an eighth more
//! bytes. ObjectIds, which every table has, need no search at all.

use wide::bytemuck::cast;
use wide::{i8x16, u8x16};

/// Snappy never refers back further than this, so blocks of this size can be compressed apart.
pub const BLOCK: usize = 1 << 16;
/// The words of so many bytes are found at a time, as the bits of one number.
const LINE: usize = 64;
/// The matches of so many bytes are found before any is written. A branch on each word would be
/// mispredicted.
const WINDOW: usize = 8 * LINE;
/// A word and the sign after it take two bytes or more.
const MOST_MATCHES: usize = WINDOW / 2;
/// So many bytes are compared in one step.
const STEP: usize = 16;
/// A literal up to this long is copied in one move.
const SHORT_LITERAL: usize = 32;
/// The shortest match and the longest that one tag can say.
const LEAST_MATCH: usize = 4;
const LONGEST_COPY: usize = 64;
const SLOT_BITS: u32 = 13;
/// Room past a buffer's end, so that whole lines can be read and written at any place in it.
const MARGIN: usize = 2 * LINE;

pub struct TextCompressor {
    /// For each hash of the five bytes after a word, where they last stood.
    latest: Box<[u16; 1 << SLOT_BITS]>,
    block: Box<[u8; BLOCK + MARGIN]>,
    tags: Box<[u8; 2 * BLOCK + MARGIN]>,
}

impl Default for TextCompressor {
    fn default() -> Self {
        fn zeros<T: Clone + Default, const N: usize>() -> Box<[T; N]> {
            let zeros = vec![T::default(); N].into_boxed_slice().try_into();
            zeros.unwrap_or_else(|_| unreachable!("the length is the array's"))
        }
        Self {
            latest: zeros(),
            block: zeros(),
            tags: zeros(),
        }
    }
}

impl TextCompressor {
    /// The tags of up to [`BLOCK`] bytes, without the length that starts a stream.
    pub fn compress(&mut self, text: &[u8]) -> &[u8] {
        self.block[..text.len()].copy_from_slice(text);
        self.latest.fill(0);
        let block = Block(&self.block);
        let mut tags = Tags(&mut self.tags, 0);
        let mut matches = [Match::default(); MOST_MATCHES];
        // All before `done` is written. The first byte can match nothing.
        let mut done = 0;
        let mut window = 1;
        while window + LINE + STEP <= text.len() {
            let lines = WINDOW.min(text.len() - STEP - window) / LINE;
            let count = block.find_matches(window, lines, &mut self.latest, &mut matches);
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
                    end = at + block.match_length(at, source, text.len());
                    tags.copy(at - source, end - start);
                } else {
                    tags.short_copy(at - source, end - start);
                }
                done = end;
            }
            window = done.max(window + lines * LINE);
        }
        tags.literal(block, done, text.len() - done);
        let len = tags.1;
        &self.tags[..len]
    }

    /// The same for one or more ObjectIds as a page has them: each a length, and then its digits.
    /// What one shares with the one before is at the start of its time, and of the rest.
    pub fn compress_object_ids(&mut self, text: &[u8]) -> &[u8] {
        const ID: usize = 4 + 24;
        const AFTER_TIME: usize = 4 + 8;
        self.block[..text.len()].copy_from_slice(text);
        let block = Block(&self.block);
        let mut tags = Tags(&mut self.tags, 0);
        tags.literal(block, 0, ID);
        for number in 1..text.len() / ID {
            let id = number * ID;
            let equal_from = |start: usize| block.equal_bytes(id + start, id - ID + start);
            let equal = equal_from(0) | equal_from(AFTER_TIME) << AFTER_TIME;
            // The lengths are equal, so each id starts with a match.
            let mut done = (equal | 0xF).trailing_ones().min(ID as u32) as usize;
            tags.short_copy(ID, done);
            let after_time = (equal >> AFTER_TIME).trailing_ones().min(STEP as u32) as usize;
            if done < AFTER_TIME && after_time >= LEAST_MATCH {
                tags.literal(block, id + done, AFTER_TIME - done);
                tags.short_copy(ID, after_time);
                done = AFTER_TIME + after_time;
            }
            tags.literal(block, id + done, ID - done);
        }
        let len = tags.1;
        &self.tags[..len]
    }
}

/// Bytes that have stood in the block before.
#[derive(Clone, Copy, Default)]
struct Match {
    at: u16,
    source: u16,
    /// The place of its lowest bit is the length, as far as one step can tell.
    length_bit: u32,
}

#[derive(Clone, Copy)]
struct Block<'a>(&'a [u8; BLOCK + MARGIN]);

impl Block<'_> {
    /// The remainder changes no place that is in use, and spares the check of bounds.
    #[inline(always)]
    fn bytes<const N: usize>(self, at: usize) -> [u8; N] {
        let rest = &self.0[at % BLOCK..];
        *rest.first_chunk().expect("the margin is long enough")
    }

    /// A bit for each byte of a step that is the same in both places.
    #[inline(always)]
    fn equal_bytes(self, at: usize, source: usize) -> u32 {
        let lanes = |at: usize| u8x16::new(self.bytes(at));
        lanes(at).simd_eq(lanes(source)).to_bitmask()
    }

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

/// A buffer, and the length of what is written. A short tag is written whole, and then counted in
/// part.
struct Tags<'a>(&'a mut [u8; 2 * BLOCK + MARGIN], usize);

impl Tags<'_> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N], counted: usize) {
        self.0[self.1 % (2 * BLOCK)..][..N].copy_from_slice(&bytes);
        self.1 += counted;
    }

    /// An empty one writes nothing.
    #[inline(always)]
    fn literal(&mut self, block: Block, start: usize, len: usize) {
        if len <= SHORT_LITERAL {
            self.put([(len as u8).wrapping_sub(1) << 2], usize::from(len > 0));
            self.put(block.bytes::<SHORT_LITERAL>(start), len);
        } else {
            self.put(long_literal_tag(len), 3);
            self.0[self.1..][..len].copy_from_slice(&block.0[start..][..len]);
            self.1 += len;
        }
    }

    #[inline(always)]
    fn copy(&mut self, distance: usize, mut len: usize) {
        while len > LONGEST_COPY {
            // What is left must be a match too.
            self.short_copy(distance, LONGEST_COPY - LEAST_MATCH);
            len -= LONGEST_COPY - LEAST_MATCH;
        }
        self.short_copy(distance, len);
    }

    /// A match that one tag can say. The tag for a short and near one has two bytes, and the other
    /// three. They differ in their first byte alone.
    #[inline(always)]
    fn short_copy(&mut self, distance: usize, len: usize) {
        let is_near = ((len + 4) >> 4 | distance >> 11) == 0;
        let near = (len - LEAST_MATCH) * 4 + 1 + (distance >> 3 & 0xE0);
        let first = std::hint::select_unpredictable(is_near, near, (len - 1) * 4 + 2);
        let tag = (first + (distance << 8)) as u32;
        self.put(tag.to_le_bytes(), 3 - usize::from(is_near));
    }
}

/// Starts a literal of 1 to [`BLOCK`] bytes, whose length follows in two bytes.
pub fn long_literal_tag(len: usize) -> [u8; 3] {
    let [low, high] = ((len - 1) as u16).to_le_bytes();
    [61 << 2, low, high]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_block_decompresses_and_owes_nothing_to_the_one_before() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut used = TextCompressor::default();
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

            let tags = used.compress(&text);
            assert!(tags == TextCompressor::default().compress(&text));
            assert_gives(tags, &text);
        }
    }

    #[test]
    fn object_ids_decompress_wherever_they_differ() {
        let mut text = Vec::new();
        let mut id = *b"\x18\0\0\x0065a1b2c3d4e5f60718293a4b";
        for one in 4..id.len() {
            for other in 4..id.len() {
                id[one] ^= 1;
                id[other] ^= 1;
                text.extend(id);
                id[one] ^= 1;
                text.extend(id);
            }
        }
        assert_gives(TextCompressor::default().compress_object_ids(&text), &text);
    }

    #[test]
    fn a_word_ends_at_white_space_and_at_the_usual_punctuation() {
        let mut compressor = TextCompressor::default();
        for byte in 0..=u8::MAX {
            compressor.block.fill(b'a');
            compressor.block[40..42].fill(byte);
            let is_sign = byte <= b'@' && !byte.is_ascii_digit();
            let ends = Block(&compressor.block).word_ends(3);
            assert_eq!(ends, u64::from(is_sign) << 37, "{byte}");
        }
    }

    fn assert_gives(tags: &[u8], text: &[u8]) {
        let mut stream = Vec::new();
        super::super::hybrid::varint(text.len(), &mut stream);
        stream.extend_from_slice(tags);
        assert!(snap::raw::Decoder::new().decompress_vec(&stream).unwrap() == text);
    }
}
