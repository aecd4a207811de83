//! Compressing a page that comes in pieces, without joining them first.

use std::io::{self, Write};

use super::hybrid::varint;
use crate::target::Compression;

/// Snappy never refers back further than this, so blocks of this size can be compressed apart.
const BLOCK: usize = 1 << 16;
const MAX_SKIPPED_BLOCKS: usize = 32;
const ZSTD_LEVEL: i32 = 1;

pub struct Codec {
    snappy: snap::raw::Encoder,
    block: Vec<u8>,
    zstd: Option<zstd::zstd_safe::CCtx<'static>>,
}

impl Default for Codec {
    fn default() -> Self {
        Self { snappy: snap::raw::Encoder::new(), block: vec![0; snap::raw::max_compress_len(BLOCK)], zstd: None }
    }
}

impl Codec {
    pub fn compress(&mut self, compression: Compression, pieces: [&[u8]; 2], out: &mut Vec<u8>) -> io::Result<()> {
        let size = pieces[0].len() + pieces[1].len();
        match compression {
            Compression::Snappy => {
                varint(size, out);
                pieces.iter().try_for_each(|piece| self.snappy(piece, out))
            }
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::with_context(out, self.zstd.get_or_insert_default());
                encoder.set_parameter(zstd::zstd_safe::CParameter::CompressionLevel(ZSTD_LEVEL))?;
                encoder.set_pledged_src_size(Some(size as u64))?;
                pieces.iter().try_for_each(|piece| encoder.write_all(piece))?;
                encoder.finish().map(drop)
            }
            _ => pieces.iter().try_for_each(|piece| out.write_all(piece)),
        }
    }

    /// After a block that hardly shrinks, ever more of the next ones are stored without trying.
    fn snappy(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let (mut to_skip, mut next_skip) = (0, 4);
        for block in bytes.chunks(BLOCK) {
            if to_skip > 0 {
                to_skip -= 1;
                // A literal whose length follows in two bytes.
                out.push(61 << 2);
                out.extend_from_slice(&((block.len() - 1) as u16).to_le_bytes());
                out.extend_from_slice(block);
                continue;
            }
            let size = self.snappy.compress(block, &mut self.block)?;
            let preamble = 1 + self.block.iter().take_while(|byte| **byte >= 0x80).count();
            out.extend_from_slice(&self.block[preamble..size]);
            if 8 * size > 7 * block.len() {
                (to_skip, next_skip) = (next_skip, (4 * next_skip).min(MAX_SKIPPED_BLOCKS));
            }
        }
        Ok(())
    }
}
