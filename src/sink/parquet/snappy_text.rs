//! Snappy for text, where the usual compressor mispredicts a branch at each of its short matches.
//!
//! This one probes a whole window without a branch, and then writes the matches that it found. On
//! prose it is 1.2 to 1.8 times as fast as the `snap` crate, depending on the processor, for 2%
//! more bytes. On numbers it gains nothing. ObjectIds, which every table has, need no search.

use wide::bytemuck::cast;
use wide::{i8x16, i16x16, u8x16};

/// Snappy never refers back further than this, so blocks of this size can be compressed apart.
pub const BLOCK: usize = 1 << 16;
/// So many bytes are probed at a time, at every second place.
const WINDOW: usize = 256;
/// The probes whose hits fit one word.
const WORD: usize = 64;
/// The compiler unrolls a loop over so many probes.
const UNROLLED: usize = 8;
/// So many bytes are compared in one step.
const STEP: usize = 16;
/// A literal up to this long is copied in one move.
const SHORT_LITERAL: usize = 32;
/// The shortest match and the longest that one tag can say.
const LEAST_MATCH: usize = 4;
const LONGEST_COPY: usize = 64;
const SLOT_BITS: u32 = 14;
/// Room past a buffer's end, so that whole windows can be read and written at any place in it.
const MARGIN: usize = 2 * WINDOW;

pub struct TextCompressor {
    /// For each hash of five bytes, where they last stood.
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
        let mut probes = Probes {
            sources: [0; _],
            equal: [0; _],
        };
        // All before `done` is written. The first byte can match nothing.
        let mut done: usize = 0;
        let mut window = 1;
        while window + WINDOW + STEP <= text.len() {
            probes.fill(block, window, &mut self.latest);
            for first in (0..WINDOW / 2).step_by(WORD) {
                let passed = done.saturating_sub(window + 2 * first).div_ceil(2);
                let mut hits = probes.hits(first) & u64::MAX.unbounded_shl(passed as u32);
                while hits != 0 {
                    let hit = hits.trailing_zeros() as usize;
                    let at = window + 2 * (first + hit);
                    let source = usize::from(probes.sources[first + hit]);
                    let mut len = probes.equal[first + hit].trailing_ones() as usize;
                    if len == STEP {
                        len = block.match_length(at, source, text.len());
                    }
                    // The match may have begun at the place before, which was not probed.
                    let began_before = (at > done)
                        & (source > 0)
                        & (block.bytes::<1>(at - 1) == block.bytes(source.wrapping_sub(1)));
                    let start = at - usize::from(began_before);
                    tags.literal(block, done, start - done);
                    done = at + len;
                    tags.copy(at - source, done - start);
                    let next = hit + len.div_ceil(2);
                    if next >= WORD {
                        break;
                    }
                    hits &= u64::MAX << next;
                }
            }
            window = done.max(window + WINDOW);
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
            tags.copy(ID, done);
            let after_time = (equal >> AFTER_TIME).trailing_ones().min(STEP as u32) as usize;
            if done < AFTER_TIME && after_time >= LEAST_MATCH {
                tags.literal(block, id + done, AFTER_TIME - done);
                tags.copy(ID, after_time);
                done = AFTER_TIME + after_time;
            }
            tags.literal(block, id + done, ID - done);
        }
        let len = tags.1;
        &self.tags[..len]
    }
}

/// What was found for each even place of a window.
struct Probes {
    /// Where its first bytes may have stood before.
    sources: [u16; WINDOW / 2],
    /// A bit for each byte of a step that is the same there.
    equal: [u16; WINDOW / 2],
}

impl Probes {
    /// It also notes every place of the window in `latest`.
    #[inline(always)]
    fn fill(&mut self, block: Block, window: usize, latest: &mut [u16; 1 << SLOT_BITS]) {
        // The multiplier's low bytes are zero, so only the first five bytes count.
        let slot = |bytes: &[u8]| {
            let word = u64::from_le_bytes(*bytes.first_chunk().unwrap_or(&[0; 8]));
            (word.wrapping_mul(0xB97F_4A7C_1500_0000) >> (64 - SLOT_BITS)) as usize
        };
        let bytes = &block.0[window % BLOCK..][..WINDOW + STEP];
        // On some processors a read waits for the writes before it, so each step has its own loop.
        for first in (0..WINDOW / 2).step_by(UNROLLED) {
            let slots: [usize; 2 * UNROLLED] =
                std::array::from_fn(|at| slot(&bytes[2 * first + at..]));
            for (pair, [even, odd]) in (first..).zip(slots.as_chunks().0) {
                let place = (window + 2 * pair) as u16;
                self.sources[pair] = std::mem::replace(&mut latest[*even], place);
                latest[*odd] = place + 1;
            }
        }
        for pair in 0..WINDOW / 2 {
            let here = u8x16::new(*bytes[2 * pair..].first_chunk().unwrap_or(&[0; STEP]));
            let there = u8x16::new(block.bytes(self.sources[pair].into()));
            self.equal[pair] = here.simd_eq(there).to_bitmask() as u16;
        }
    }

    /// A bit for each probe from `first` on that has found a match.
    #[inline(always)]
    fn hits(&self, first: usize) -> u64 {
        let least = i16x16::splat((1 << LEAST_MATCH) - 1);
        let mut hits = 0;
        let quarters = self.equal[first..][..WORD].as_chunks::<16>().0;
        for (quarter, equal) in quarters.iter().enumerate() {
            let is_match = (cast::<_, i16x16>(*equal) & least).simd_eq(least);
            let bits = i8x16::from_i16x16_saturate(is_match).to_bitmask();
            hits |= u64::from(bits) << (16 * quarter);
        }
        hits
    }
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
        let far = |len: usize| (len - 1) << 2 | 2 | distance << 8;
        while len > LONGEST_COPY {
            // What is left must be a match too.
            self.put((far(LONGEST_COPY - LEAST_MATCH) as u32).to_le_bytes(), 3);
            len -= LONGEST_COPY - LEAST_MATCH;
        }
        let near = (distance >> 8) << 5 | (len - LEAST_MATCH) << 2 | 1 | (distance & 0xFF) << 8;
        let is_near = (len < 12) & (distance < 1 << 11);
        let tag = std::hint::select_unpredictable(is_near, near, far(len));
        self.put((tag as u32).to_le_bytes(), 3 - usize::from(is_near));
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

    fn assert_gives(tags: &[u8], text: &[u8]) {
        let mut stream = Vec::new();
        super::super::hybrid::varint(text.len(), &mut stream);
        stream.extend_from_slice(tags);
        assert!(snap::raw::Decoder::new().decompress_vec(&stream).unwrap() == text);
    }
}
