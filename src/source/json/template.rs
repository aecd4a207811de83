//! Remembers how the first objects of a text spell their members' names.
//!
//! Most objects at one path have the same names in the same order. One comparison then stands for
//! reading a comma, a name and a colon. A member is only a text and what the parser made of it, so
//! a template changes no result.

use std::ops::Range;

use wide::u8x32;

use crate::append::Append;

/// Names are learned from this much of a text, which bounds the time and memory that they take.
const LEARNING_BYTES: usize = 32 << 10;
const WIDTH: usize = 32;

/// The members that the objects at one path are expected to open with.
#[derive(Default)]
pub struct Template {
    pub members: Vec<Member>,
}

pub struct Member {
    /// From the brace or comma before the name up to the value.
    spelling: u8x32,
    /// A bit for each byte past that.
    unused: u32,
    spelling_len: u8,
    /// How the element starts in BSON: a byte for the type, the name and a zero.
    head: [u8; WIDTH],
    head_len: u8,
    /// For the value if it is an object, or for the objects in it if it is an array.
    pub inner: Template,
}

impl Template {
    /// Adds the member that `text[spelling]` starts, and says whether later ones may follow it.
    #[inline(never)]
    pub fn learn(&mut self, text: &[u8], spelling: Range<usize>, head: &[u8]) -> bool {
        if spelling.end > LEARNING_BYTES || spelling.len().max(head.len()) >= WIDTH {
            return false;
        }
        let padded = |bytes: &[u8]| std::array::from_fn(|at| *bytes.get(at).unwrap_or(&0));
        self.members.push(Member {
            unused: u32::MAX << spelling.len(),
            spelling_len: spelling.len() as u8,
            spelling: u8x32::new(padded(&text[spelling])),
            head: padded(head),
            head_len: head.len() as u8,
            inner: Self::default(),
        });
        true
    }
}

impl Member {
    /// Starts the element and gives the place of its value, if the member stands at `at`.
    #[inline(always)]
    pub fn read(&self, text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<usize> {
        let window = u8x32::new(*text.get(at..)?.first_chunk()?);
        if window.simd_eq(self.spelling).to_bitmask() | self.unused != u32::MAX {
            return None;
        }
        out.put_first(&self.head, usize::from(self.head_len) % WIDTH);
        Some(at + usize::from(self.spelling_len))
    }
}
