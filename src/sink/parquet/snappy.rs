//! Snappy streams: which compressor a block gets, and whether it is worth the time.

use std::io;
use std::ops::Range;

use super::snappy_text::{BLOCK, TextCompressor, long_literal_tag};
use crate::document::spell;

/// For less text, the setting up of its own compressor does not pay.
const LEAST_TEXT: usize = BLOCK / 16;
const MAX_SKIPPED_BLOCKS: usize = 32;

/// An ObjectId in a page has a length and then its digits, of which the first are its time.
const ID: usize = LENGTH + DIGITS;
const LENGTH: usize = 4;
const DIGITS: usize = 24;
const TIME_DIGITS: usize = 8;
/// A shorter copy has no tag.
const LEAST_COPY: usize = 4;

pub struct Snappy {
    encoder: snap::raw::Encoder,
    block: Vec<u8>,
    /// Made when it is first needed.
    text: Option<TextCompressor>,
}

impl Default for Snappy {
    fn default() -> Self {
        Self {
            encoder: snap::raw::Encoder::new(),
            block: vec![0; snap::raw::max_compress_len(BLOCK)],
            text: None,
        }
    }
}

/// After a block that hardly shrinks, ever more of the next ones are stored without trying.
///
/// Compressing every block takes 32% more CPU time on the benchmark's `tokens` and 22% more on its
/// `readings`, for files that are 6% and 15% smaller.
#[derive(Default)]
pub struct Backoff {
    to_skip: usize,
    last_skip: usize,
}

impl Snappy {
    /// Continues a stream.
    pub fn append(
        &mut self,
        bytes: &[u8],
        is_text: bool,
        backoff: &mut Backoff,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        for block in bytes.chunks(BLOCK) {
            if backoff.to_skip > 0 {
                backoff.to_skip -= 1;
                out.extend(long_literal_tag(block.len()));
                out.extend_from_slice(block);
                continue;
            }
            let tags = if is_text && block.len() >= LEAST_TEXT {
                self.text.get_or_insert_default().compress(block)
            } else {
                let size = self.encoder.compress(block, &mut self.block)?;
                // The crate starts with the length as a varint, which only the whole stream may have.
                let preamble = 1 + self.block.iter().take_while(|byte| **byte >= 0x80).count();
                &self.block[preamble..size]
            };
            out.extend_from_slice(tags);
            if 6 * tags.len() > 5 * block.len() {
                backoff.last_skip = (4 * backoff.last_skip).clamp(4, MAX_SKIPPED_BLOCKS);
                backoff.to_skip = backoff.last_skip;
            }
        }
        Ok(())
    }
}

/// Continues a stream with a page's ObjectIds, which every table has. What one shares with the one
/// before is at the start of its time and at the start of the rest, so there is nothing to search
/// for.
///
/// Leaving them to the crate takes 21% more CPU time on the benchmark's `votes`, and gives files
/// that are 10% larger. Over all its shapes it takes 2% more.
pub fn append_object_ids(records: &[u8], out: &mut Vec<u8>) {
    let Some((first, others)) = records.as_chunks().0.split_first() else {
        return;
    };
    out.push((ID as u8 - 1) << 2);
    out.extend((DIGITS as u32).to_le_bytes());
    out.extend(spell::object_id(*first));
    // The next digit of an id is always the highest of its number.
    let number = |[a, b, c, d, rest @ ..]: [u8; 12]| {
        u128::from(u32::from_be_bytes([a, b, c, d])) << 96
            | u128::from(u64::from_be_bytes(rest)) << 32
    };
    let mut before = number(*first);
    for id in others {
        let id = number(*id);
        // The lowest bits stop the count after the last digit.
        let changed = id ^ std::mem::replace(&mut before, id) | u128::from(u32::MAX);
        let shared_from = |digit: usize| (changed << (4 * digit)).leading_zeros() as usize / 4;
        let (in_front, after_time) = (shared_from(0), shared_from(TIME_DIGITS));
        if in_front < TIME_DIGITS && after_time >= LEAST_COPY {
            copy_then_spell(LENGTH + in_front, id, in_front..TIME_DIGITS, out);
            copy_then_spell(after_time, id, TIME_DIGITS + after_time..DIGITS, out);
        } else {
            copy_then_spell(LENGTH + in_front, id, in_front..DIGITS, out);
        }
    }
}

/// Copies so many bytes from the id before, and spells out these digits of this one.
#[inline(always)]
fn copy_then_spell(copied: usize, id: u128, digits: Range<usize>, out: &mut Vec<u8>) {
    let spelled = digits.len();
    let literal = u32::from((spelled as u8).wrapping_sub(1) << 2);
    // Snappy has a copy tag of two bytes for under 12 bytes, and one of three for more. Both end
    // in the distance back, and the literal's tag of one byte follows in the same word.
    let (tags, tag_bytes) = match copied as u32 {
        short @ ..12 => ((short - 4) << 2 | 1 | (ID as u32) << 8 | literal << 16, 2),
        long => ((long - 1) << 2 | 2 | (ID as u32) << 8 | literal << 24, 3),
    };
    let literal_start = out.len() + tag_bytes + usize::from(spelled > 0);
    out.extend_from_slice(&tags.to_le_bytes());
    out.truncate(literal_start);
    let mut rest = id << (4 * digits.start);
    while out.len() < literal_start + spelled {
        out.extend_from_slice(&spell::hex_word(((rest >> 96) as u32).to_be_bytes()));
        rest <<= 32;
    }
    out.truncate(literal_start + spelled);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn object_ids_decompress_wherever_they_differ() {
        let mut records = Vec::new();
        let mut id = *b"\x65\xa1\xb2\xc3\xd4\xe5\xf6\x07\x18\x29\x3a\x4b";
        let flip = |id: &mut [u8; 12], digit: usize| id[digit / 2] ^= 0x10 >> (digit % 2 * 4);
        for one in 0..DIGITS {
            for other in 0..DIGITS {
                flip(&mut id, one);
                flip(&mut id, other);
                records.extend(id);
                flip(&mut id, one);
                records.extend(id);
            }
        }
        let mut buffer = Vec::new();
        let plain =
            super::super::plain::encode(&crate::target::Type::ObjectId, &records, &mut buffer);
        let mut stream = Vec::new();
        super::super::hybrid::varint(plain.len(), &mut stream);
        append_object_ids(&records, &mut stream);
        assert_eq!(
            snap::raw::Decoder::new().decompress_vec(&stream).unwrap(),
            plain
        );
    }
}
