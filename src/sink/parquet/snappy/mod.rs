//! Snappy streams: which compressor a block gets, and whether it is worth the time.

mod block;
mod neighbours;
mod text;

use std::io;

pub use block::BLOCK;
use block::{Buffers, long_literal_tag};
use neighbours::{compress_dates, compress_object_ids};

use crate::target::Type;

/// For fewer bytes, the setting up of our own compressors does not pay.
const LEAST_OWN: usize = BLOCK / 16;
const MAX_SKIPPED_BLOCKS: usize = 32;
/// A trial of the text compressor holds for so many blocks.
const BLOCKS_A_TRIAL: usize = 32;

pub struct Snappy {
    encoder: snap::raw::Encoder,
    block: Vec<u8>,
    /// Those of our own compressors.
    own: Buffers,
}

impl Default for Snappy {
    fn default() -> Self {
        Self {
            encoder: snap::raw::Encoder::new(),
            block: vec![0; snap::raw::max_compress_len(BLOCK)],
            own: Buffers::default(),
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
    /// The blocks of text until the next trial.
    untried: usize,
    /// In the last trial, the text compressor took less than a fifth more bytes than the crate.
    has_words: bool,
}

impl Snappy {
    /// Continues a stream with whole values of this type.
    pub fn append(
        &mut self,
        bytes: &[u8],
        ty: &Type,
        backoff: &mut Backoff,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        for block in bytes.chunks(BLOCK) {
            if backoff.to_skip > 0 {
                backoff.to_skip -= 1;
                out.extend_from_slice(&long_literal_tag(block.len()));
                out.extend_from_slice(block);
                continue;
            }
            let is_long = block.len() >= LEAST_OWN;
            let is_text = is_long && matches!(ty, Type::String | Type::Json);
            let tags = if is_long && *ty == Type::ObjectId {
                self.own.compress(block, compress_object_ids)
            } else if is_long && matches!(ty, Type::Date | Type::MicroDate) {
                self.own.compress(block, compress_dates)
            } else if is_text && backoff.untried > 0 && backoff.has_words {
                self.own.compress(block, text::compress)
            } else {
                let size = self.encoder.compress(block, &mut self.block)?;
                // The crate starts with the length as a varint, which only the whole stream may
                // have.
                let preamble = 1 + self.block.iter().take_while(|byte| **byte >= 0x80).count();
                let tags = &self.block[preamble..size];
                // Base64, and scripts with few spaces, have too few words to be found by them.
                if is_text && backoff.untried == 0 && block.len() == BLOCK {
                    let by_words = self.own.compress(block, text::compress);
                    backoff.has_words = 5 * by_words.len() < 6 * tags.len();
                    backoff.untried = BLOCKS_A_TRIAL;
                }
                tags
            };
            out.extend_from_slice(tags);
            backoff.untried = backoff.untried.saturating_sub(1);
            if 6 * tags.len() > 5 * block.len() {
                backoff.last_skip = (4 * backoff.last_skip).clamp(4, MAX_SKIPPED_BLOCKS);
                backoff.to_skip = backoff.last_skip;
                backoff.untried = 0;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size of the stream for some blocks of words, as a share of the crate's.
    fn share_of_crate(separator: &str) -> f64 {
        let mut random = fastrand::Rng::with_seed(1);
        let mut words = vec![String::new(); 500];
        for word in &mut words {
            word.extend((0..random.usize(4..12)).map(|_| random.lowercase()));
        }
        let mut text = String::new();
        while text.len() < 8 * BLOCK {
            text += &words[random.usize(..words.len())];
            text += separator;
        }
        let (text, mut stream) = (text.as_bytes(), Vec::new());
        crate::sink::parquet::hybrid::varint(text.len(), &mut stream);
        Snappy::default()
            .append(text, &Type::String, &mut Backoff::default(), &mut stream)
            .unwrap();
        assert!(snap::raw::Decoder::new().decompress_vec(&stream).unwrap() == text);
        stream.len() as f64 / snap::raw::Encoder::new().compress_vec(text).unwrap().len() as f64
    }

    #[test]
    fn text_shrinks_with_and_without_spaces() {
        for separator in [" ", "", "。"] {
            let share = share_of_crate(separator);
            assert!(share < 1.2, "{separator:?}: {share}");
        }
    }
}
