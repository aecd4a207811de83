//! Parquet's hybrid of run lengths and bit packing, for levels and dictionary indices.

use crate::append::Append;

/// Groups of eight in one bit-packed run, as other writers have it.
const MAX_GROUPS: usize = 63;
/// A shorter run is packed with its neighbours.
const MIN_RUN: usize = 24;

pub fn bit_width(largest: u32) -> u32 {
    u32::BITS - largest.leading_zeros()
}

pub fn encode<T: Copy + Eq + Into<u32>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    let mut packed_from = 0;
    let mut at = 0;
    while let Some(ahead) = values.get(at..at + MIN_RUN) {
        let first = ahead[0];
        // Without an early exit, so that the test has no branch to mispredict.
        if ahead
            .iter()
            .fold(false, |differs, value| differs | (*value != first))
        {
            at += MIN_RUN;
            continue;
        }
        let whole = values[at..]
            .chunks_exact(8)
            .take_while(|group| *group == [first; 8])
            .count()
            * 8;
        let len = whole
            + values[at + whole..]
                .iter()
                .take_while(|value| **value == first)
                .count();
        pack(&values[packed_from..at], width, out);
        run(first.into(), len, width, out);
        at += len;
        packed_from = at;
    }
    pack(&values[packed_from..], width, out);
}

#[inline]
pub fn run(value: u32, len: usize, width: u32, out: &mut Vec<u8>) {
    if len > 0 {
        varint(len << 1, out);
        out.put_first(&value.to_le_bytes(), width.div_ceil(8) as usize);
    }
}

/// The definition levels of a flat column with a value in the given rows.
pub fn presence(present: &[u32], rows: usize, out: &mut Vec<u8>) {
    if present.len() < rows / 64 {
        let mut next = 0;
        for together in present.chunk_by(|a, b| a + 1 == *b) {
            run(0, together[0] as usize - next, 1, out);
            run(1, together.len(), 1, out);
            next = together[0] as usize + together.len();
        }
        return run(0, rows - next, 1, out);
    }
    let mut bits = vec![0u8; rows.div_ceil(8)];
    for row in present {
        bits[*row as usize / 8] |= 1 << (row % 8);
    }
    for groups in bits.chunks(MAX_GROUPS) {
        varint(groups.len() << 1 | 1, out);
        out.extend_from_slice(groups);
    }
}

/// The last group is padded, so only the last values of a page may number other than a multiple of
/// eight.
fn pack<T: Copy + Into<u32>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    for values in values.chunks(8 * MAX_GROUPS) {
        varint(values.len().div_ceil(8) << 1 | 1, out);
        let (groups, rest) = values.as_chunks::<8>();
        for group in groups {
            pack_group(group.map(Into::into), width, out);
        }
        if !rest.is_empty() {
            pack_group(
                std::array::from_fn(|at| rest.get(at).map_or(0, |value| (*value).into())),
                width,
                out,
            );
        }
    }
}

/// Eight values take `width` bytes. They are joined in wide integers.
#[inline(always)]
fn pack_group(group: [u32; 8], width: u32, out: &mut Vec<u8>) {
    let pair = |at: usize| u64::from(group[at]) | u64::from(group[at + 1]) << width;
    if width <= 16 {
        let half = |at| u128::from(pair(at) | pair(at + 2) << (2 * width));
        out.put_first(
            &(half(0) | half(4) << (4 * width)).to_le_bytes(),
            width as usize,
        );
    } else {
        let half = |at| u128::from(pair(at)) | u128::from(pair(at + 2)) << (2 * width);
        out.put((half(0) | half(4).unbounded_shl(4 * width)).to_le_bytes());
        out.put_first(
            &(half(4) >> (128 - 4 * width)).to_le_bytes(),
            width as usize - 16,
        );
    }
}

#[inline]
pub fn varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
