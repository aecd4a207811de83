//! The frame of a document: its stated length, which is all that cutting a file looks at.

use crate::document::{MAX_DOCUMENT_BYTES, tag};

/// The length that `bytes` opens with, if a document can be that long.
#[inline(always)]
pub fn stated_length(bytes: &[u8]) -> Option<usize> {
    let len = u32::from_le_bytes(*bytes.first_chunk()?) as usize;
    (5..=MAX_DOCUMENT_BYTES).contains(&len).then_some(len)
}

/// The length of a document that could open with these five bytes.
#[inline]
pub fn opening_length(bytes: &[u8]) -> Option<usize> {
    let len = stated_length(bytes)?;
    match *bytes.get(4)? {
        0 => len == 5,
        tag::DOUBLE..=tag::DECIMAL | tag::MIN_KEY | tag::MAX_KEY => len > 6,
        _ => false,
    }
    .then_some(len)
}

/// Steps over the whole documents that start before `limit`. Gives their bytes and their number.
pub fn hop(bytes: &[u8], limit: usize) -> (usize, u64) {
    let mut at = 0;
    let mut count = 0;
    while at < limit
        && let Some(len) = stated_length(&bytes[at..]).filter(|len| *len <= bytes.len() - at)
    {
        at += len;
        count += 1;
    }
    (at, count)
}

/// The largest document that a server writes. Random bytes often state a larger one, and looking
/// there costs memory.
pub const MAX_STORED_BYTES: usize = (16 << 20) + (16 << 10);
