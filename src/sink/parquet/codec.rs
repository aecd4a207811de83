//! Compressing a page that comes in pieces, without joining them first.

use std::io::{self, Write};

use super::hybrid::varint;
use super::snappy::{Snappy, append_object_ids};
use crate::target::Compression;

const ZSTD_LEVEL: i32 = 1;

#[derive(Default)]
pub struct Codec {
    snappy: Snappy,
    zstd: Option<zstd::zstd_safe::CCtx<'static>>,
}

/// The bytes of a page.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub levels: &'a [u8],
    pub values: &'a [u8],
    /// The values are ObjectIds in PLAIN encoding.
    pub object_ids: bool,
}

impl Body<'_> {
    pub fn size(self) -> usize {
        self.levels.len() + self.values.len()
    }
}

impl Codec {
    pub fn compress(&mut self, compression: Compression, body: Body, out: &mut Vec<u8>) -> io::Result<()> {
        let (size, pieces) = (body.size(), [body.levels, body.values]);
        match compression {
            Compression::Snappy => {
                varint(size, out);
                self.snappy.append(body.levels, out)?;
                if !body.object_ids {
                    return self.snappy.append(body.values, out);
                }
                append_object_ids(body.values, out);
                Ok(())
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
}
