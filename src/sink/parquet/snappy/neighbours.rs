//! Snappy for ObjectIds and dates, which nearly every table has. They need no search at all, since
//! each is most like the one before it.

use super::block::{Block, LEAST_MATCH, STEP, Tags};

/// One or more ObjectIds as a page has them: each a length, and then its digits. What one shares
/// with the one before is at the start of its time, and of the rest.
#[inline(always)]
pub fn compress_object_ids(block: Block, len: usize, tags: &mut Tags) {
    const ID: usize = 4 + 24;
    const AFTER_TIME: usize = 4 + 8;
    tags.literal(block, 0, ID);
    for number in 1..len / ID {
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
}

/// Dates of eight bytes, the highest last. Those within about an hour share enough for a match.
#[inline(always)]
pub fn compress_dates(block: Block, len: usize, tags: &mut Tags) {
    const DATE: usize = 8;
    let date_before = |end: usize| u64::from_le_bytes(block.bytes(end - DATE));
    let mut done = 0;
    for end in (2..=len / DATE).map(|count| count * DATE) {
        let equal = (date_before(end) ^ date_before(end - DATE)).leading_zeros() as usize / 8;
        if equal >= LEAST_MATCH {
            tags.literal(block, done, end - equal - done);
            tags.short_copy(DATE, equal);
            done = end;
        }
    }
    tags.literal(block, done, len - done);
}

#[cfg(test)]
mod tests {
    use super::super::block::{BLOCK, Buffers, assert_gives};
    use super::*;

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
        assert_gives(
            Buffers::default().compress(&text, compress_object_ids),
            &text,
        );
    }

    #[test]
    fn dates_decompress_however_far_apart_and_shrink_when_close() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in 0..64 {
            let mut date = 1_700_000_000_000_000_i64;
            let mut bytes = Vec::new();
            while bytes.len() < BLOCK {
                date = date.wrapping_add(random.i64(..) >> (63 - bits));
                bytes.extend(date.to_le_bytes());
            }
            let mut buffers = Buffers::default();
            let tags = buffers.compress(&bytes, compress_dates);
            assert!(bits > 20 || tags.len() < BLOCK / 5 * 4, "{bits}");
            assert_gives(tags, &bytes);
        }
    }
}
