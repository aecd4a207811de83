//! Writes the frame of a document or array: its length in front, and a zero byte at its end.
//!
//! The length is not known until the fields are written, so it is filled in last.

use crate::append::Append;

/// Leaves room for the length, and gives that place.
#[inline(always)]
pub fn open_document(out: &mut Vec<u8>) -> usize {
    out.put([0; 4]);
    out.len() - 4
}

#[inline(always)]
pub fn close_document(out: &mut Vec<u8>, start: usize) {
    out.push(0);
    let len = (out.len() - start) as u32;
    out[start..start + 4].copy_from_slice(&len.to_le_bytes());
}
