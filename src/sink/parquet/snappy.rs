//! Snappy streams: which compressor a block gets, and whether it is worth the time.

use std::io;

use super::snappy_text::{BLOCK, TextCompressor, long_literal_tag};
use crate::document::head_of;

/// For less text, the setting up of its own compressor does not pay.
const LEAST_TEXT: usize = BLOCK / 16;
const MAX_SKIPPED_BLOCKS: usize = 32;

/// An ObjectId in a page: a length and 24 digits, of which the first 8 are its time.
const ID: usize = 28;
const ID_TIME_END: usize = 12;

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
    let Some(first) = records.first_chunk::<ID>() else {
        return;
    };
    out.push((ID as u8 - 1) << 2);
    out.extend_from_slice(first);
    for start in (ID..records.len()).step_by(ID) {
        let before = &records[start - ID..];
        let id = &records[start..];
        let shared = |from: usize| {
            (head_of(&before[from..], 16) ^ head_of(&id[from..], 16)).trailing_zeros() as usize / 8
        };
        match (shared(0), ID_TIME_END + shared(ID_TIME_END)) {
            (ID_TIME_END.., in_all) => copy_then_literal(id, 0, in_all, ID, out),
            (in_time, in_all) if in_all >= ID_TIME_END + 4 => {
                copy_then_literal(id, 0, in_time, ID_TIME_END, out);
                copy_then_literal(id, ID_TIME_END, in_all, ID, out);
            }
            (in_time, _) => copy_then_literal(id, 0, in_time, ID, out),
        }
    }
}

/// Copies `from..differs`, which has at least four bytes, from the id before, and spells out
/// `differs..to`.
#[inline(always)]
fn copy_then_literal(id: &[u8], from: usize, differs: usize, to: usize, out: &mut Vec<u8>) {
    let copied = differs - from;
    let spelled = to - differs;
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
    match id[differs..].first_chunk::<24>() {
        Some(window) => out.extend_from_slice(window),
        None => out.extend_from_slice(&id[differs..]),
    }
    out.truncate(literal_start + spelled);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn object_ids_decompress_wherever_they_differ() {
        let mut records = Vec::new();
        let mut id = *b"\x18\x00\x00\x0065a1b2c3d4e5f60718293a4b";
        for (one, other) in (4..ID).flat_map(|one| (4..ID).map(move |other| (one, other))) {
            id[one] ^= 1;
            id[other] ^= 1;
            records.extend(id);
            id[one] ^= 2;
            records.extend(id);
        }
        let mut stream = Vec::new();
        super::super::hybrid::varint(records.len(), &mut stream);
        append_object_ids(&records, &mut stream);
        assert_eq!(
            snap::raw::Decoder::new().decompress_vec(&stream).unwrap(),
            records
        );
    }
}
