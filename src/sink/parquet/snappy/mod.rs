//! Snappy streams: which compressor a block gets, and whether it is worth the time.

mod anchored;
mod block;
mod neighbours;

use std::io;

use anchored::{compress_doubles, compress_text};
pub use block::BLOCK;
use block::{Buffers, long_literal_tag};
use neighbours::{compress_dates, compress_object_ids};

use crate::target::Type;

/// For fewer bytes, the setting up of our own compressors does not pay.
const LEAST_OWN: usize = BLOCK / 16;
const MAX_SKIPPED_BLOCKS: usize = 32;
/// A trial of an anchored compressor holds for so many blocks.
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
/// Compressing every block takes 32% more CPU time on the benchmark's `tokens`, for files that are
/// 6% smaller.
#[derive(Default)]
pub struct Backoff {
    to_skip: usize,
    last_skip: usize,
    /// The blocks until the next trial.
    untried: usize,
    /// In the last trial, the anchored compressor took less than a fifth more bytes than the crate.
    anchors_pay: bool,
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
            let has_anchors = is_long && matches!(ty, Type::String | Type::Json | Type::Double);
            let tags = if is_long && *ty == Type::ObjectId {
                self.own.compress(block, compress_object_ids)
            } else if is_long && matches!(ty, Type::Date | Type::MicroDate) {
                self.own.compress(block, compress_dates)
            } else if has_anchors && backoff.untried > 0 && backoff.anchors_pay {
                by_anchors(&mut self.own, block, ty)
            } else {
                let size = self.encoder.compress(block, &mut self.block)?;
                // The crate starts with the length as a varint, which only the whole stream may
                // have.
                let preamble = 1 + self.block.iter().take_while(|byte| **byte >= 0x80).count();
                let tags = &self.block[preamble..size];
                // Base64 and scripts with few spaces have too few words, and times that count
                // upwards share other bytes than prices do.
                if has_anchors && backoff.untried == 0 && block.len() == BLOCK {
                    let anchored = by_anchors(&mut self.own, block, ty);
                    backoff.anchors_pay = 5 * anchored.len() < 6 * tags.len();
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

fn by_anchors<'b>(buffers: &'b mut Buffers, block: &[u8], ty: &Type) -> &'b [u8] {
    match ty {
        Type::Double => buffers.compress(block, compress_doubles),
        _ => buffers.compress(block, compress_text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size of the stream for some blocks, as a share of the crate's.
    fn share_of_crate(bytes: &[u8], ty: &Type) -> f64 {
        let mut stream = Vec::new();
        crate::sink::parquet::hybrid::varint(bytes.len(), &mut stream);
        Snappy::default()
            .append(bytes, ty, &mut Backoff::default(), &mut stream)
            .unwrap();
        assert!(snap::raw::Decoder::new().decompress_vec(&stream).unwrap() == bytes);
        stream.len() as f64 / snap::raw::Encoder::new().compress_vec(bytes).unwrap().len() as f64
    }

    fn words(separator: &str) -> String {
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
        text
    }

    #[test]
    fn text_shrinks_with_and_without_spaces() {
        for separator in [" ", "", "。"] {
            let share = share_of_crate(words(separator).as_bytes(), &Type::String);
            assert!(share < 1.2, "{separator:?}: {share}");
        }
    }

    #[test]
    fn prices_and_times_shrink_as_they_would_by_the_crate() {
        let mut random = fastrand::Rng::with_seed(1);
        let prices = (0..BLOCK).map(|_| f64::from(random.u32(..50_000)) / 100.0);
        let times = (0..BLOCK).map(|at| 1.7e12 + 977.0 * at as f64);
        for (doubles, anchors_pay) in [(Vec::from_iter(prices), true), (times.collect(), false)] {
            let bytes = Vec::from_iter(doubles.into_iter().flat_map(f64::to_le_bytes));
            let share = share_of_crate(&bytes, &Type::Double);
            assert!(share < 1.1, "{share}");
            let anchored =
                by_anchors(&mut Buffers::default(), &bytes[..BLOCK], &Type::Double).len();
            assert_eq!(anchored < BLOCK / 4 * 3, anchors_pay, "{anchored}");
        }
    }
}
