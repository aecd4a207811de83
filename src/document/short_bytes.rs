//! A few bytes that are compared or copied in one step, whatever their number.

use wide::u8x32;

use crate::append::Append;

const WIDTH: usize = 32;

/// Under 32 bytes, such as a field's name and the signs around it.
pub struct ShortBytes {
    padded: [u8; WIDTH],
    /// A bit for each byte of the padding.
    unused: u32,
    size: u8,
}

impl ShortBytes {
    /// `None` if there are too many.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        if bytes.len() >= WIDTH {
            return None;
        }
        let mut padded = [0; WIDTH];
        padded[..bytes.len()].copy_from_slice(bytes);
        Some(Self {
            padded,
            unused: u32::MAX << bytes.len(),
            size: bytes.len() as u8,
        })
    }

    /// The remainder changes no size, and spares the checks of bounds.
    #[inline(always)]
    pub fn size(&self) -> usize {
        usize::from(self.size) % WIDTH
    }

    /// Whether `bytes` starts with these. Near its end the answer is always no.
    #[inline(always)]
    pub fn opens(&self, bytes: &[u8]) -> bool {
        bytes.first_chunk().is_some_and(|window| {
            let equal = u8x32::new(*window).simd_eq(u8x32::new(self.padded));
            equal.to_bitmask() | self.unused == u32::MAX
        })
    }

    #[inline(always)]
    pub fn append_to(&self, out: &mut Vec<u8>) {
        out.put_first(&self.padded, self.size());
    }
}
