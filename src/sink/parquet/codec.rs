//! Encoding and compressing a page block by block, so that its PLAIN form never leaves the cache.

use std::io::{self, Write};

use super::hybrid::varint;
use super::plain;
use super::snappy::{BLOCK, Backoff, Snappy};
use crate::target::{Compression, Type};

const ZSTD_LEVEL: i32 = 1;

#[derive(Default)]
pub struct Codec {
    snappy: Snappy,
    zstd: Option<zstd::zstd_safe::CCtx<'static>>,
    block: Vec<u8>,
}

/// What a page holds.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub levels: &'a [u8],
    pub records: &'a [u8],
    pub ty: &'a Type,
}

impl Body<'_> {
    pub fn size(self) -> usize {
        self.levels.len() + plain::size(self.ty, self.records.len())
    }

    fn value_blocks(
        self,
        block: &mut Vec<u8>,
        mut visit: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        plain::pieces(self.ty, self.records, BLOCK)
            .try_for_each(|piece| visit(plain::encode(self.ty, piece, block)))
    }

    fn write(self, block: &mut Vec<u8>, out: &mut impl Write) -> io::Result<()> {
        out.write_all(self.levels)?;
        self.value_blocks(block, |values| out.write_all(values))
    }
}

impl Codec {
    pub fn compress(
        &mut self,
        compression: Compression,
        body: Body,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let Self {
            snappy,
            zstd,
            block,
        } = self;
        match compression {
            Compression::Snappy => {
                varint(body.size(), out);
                snappy.append(body.levels, &Type::Binary, &mut Backoff::default(), out)?;
                let mut backoff = Backoff::default();
                body.value_blocks(block, |values| {
                    snappy.append(values, body.ty, &mut backoff, out)
                })
            }
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::with_context(out, zstd.get_or_insert_default());
                encoder.set_parameter(zstd::zstd_safe::CParameter::CompressionLevel(ZSTD_LEVEL))?;
                encoder.set_pledged_src_size(Some(body.size() as u64))?;
                body.write(block, &mut encoder)?;
                encoder.finish().map(drop)
            }
            _ => body.write(block, out),
        }
    }
}
