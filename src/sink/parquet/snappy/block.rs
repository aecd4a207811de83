//! What our own compressors share: a block that can be read at any place, and the writing of tags.

use wide::u8x16;

/// Snappy never refers back further than this, so blocks of this size can be compressed apart.
pub const BLOCK: usize = 1 << 16;
/// So many bytes are compared in one step.
pub const STEP: usize = 16;
/// The shortest match and the longest that one tag can say.
pub const LEAST_MATCH: usize = 4;
const LONGEST_COPY: usize = 64;
/// A literal up to this long is copied in one move.
const SHORT_LITERAL: usize = 32;
/// Room past a buffer's end, so that many bytes can be read and written at any place in it.
const MARGIN: usize = 128;

pub struct Buffers {
    block: Box<[u8; BLOCK + MARGIN]>,
    tags: Box<[u8; 2 * BLOCK + MARGIN]>,
}

impl Default for Buffers {
    fn default() -> Self {
        fn zeros<const N: usize>() -> Box<[u8; N]> {
            let zeros = vec![0; N].into_boxed_slice().try_into();
            zeros.expect("the length is the array's")
        }
        Self {
            block: zeros(),
            tags: zeros(),
        }
    }
}

impl Buffers {
    /// The tags of up to [`BLOCK`] bytes, without the length that starts a stream. The compressor
    /// is given the bytes and their number.
    #[inline(never)]
    pub fn compress(
        &mut self,
        bytes: &[u8],
        compressor: impl FnOnce(Block, usize, &mut Tags),
    ) -> &[u8] {
        self.block[..bytes.len()].copy_from_slice(bytes);
        let mut tags = Tags(&mut self.tags, 0);
        compressor(Block(&self.block), bytes.len(), &mut tags);
        let len = tags.1;
        &self.tags[..len]
    }
}

#[derive(Clone, Copy)]
pub struct Block<'a>(&'a [u8; BLOCK + MARGIN]);

impl Block<'_> {
    /// The remainder changes no place that is in use, and spares the check of bounds.
    #[inline(always)]
    pub fn bytes<const N: usize>(self, at: usize) -> [u8; N] {
        let rest = &self.0[at % BLOCK..];
        *rest.first_chunk().expect("the margin is long enough")
    }

    /// A bit for each byte of a step that is the same in both places.
    #[inline(always)]
    pub fn equal_bytes(self, at: usize, source: usize) -> u32 {
        let lanes = |at: usize| u8x16::new(self.bytes(at));
        lanes(at).simd_eq(lanes(source)).to_bitmask()
    }
}

/// A buffer, and the length of what is written. A short tag is written whole, and then counted in
/// part.
pub struct Tags<'a>(&'a mut [u8; 2 * BLOCK + MARGIN], usize);

impl Tags<'_> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N], counted: usize) {
        self.0[self.1 % (2 * BLOCK)..][..N].copy_from_slice(&bytes);
        self.1 += counted;
    }

    /// An empty one writes nothing.
    #[inline(always)]
    pub fn literal(&mut self, block: Block, start: usize, len: usize) {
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
    pub fn copy(&mut self, distance: usize, mut len: usize) {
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
    pub fn short_copy(&mut self, distance: usize, len: usize) {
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
pub fn assert_gives(tags: &[u8], bytes: &[u8]) {
    let mut stream = Vec::new();
    crate::sink::parquet::hybrid::varint(bytes.len(), &mut stream);
    stream.extend_from_slice(tags);
    assert!(snap::raw::Decoder::new().decompress_vec(&stream).unwrap() == bytes);
}
