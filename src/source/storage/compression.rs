//! Takes the layers of compression and the text encoding off a file. Each is known by its mark.

use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use lz4_flex::frame::FrameDecoder;

use super::file_range::FileRange;
use super::inflate::Inflater;
use super::lookahead::Lookahead;
use super::s2::{self, S2Decoder};
use crate::document::validate;
use crate::error::{Error, Result};
use crate::source::bson::frame::opening_length;
use crate::source::file_names::is_never_empty;

/// A file can inflate to itself.
const MAX_LAYERS: usize = 4;

pub struct Decoded {
    /// Whether the range's bytes are the reader's, and can be mapped.
    pub mappable: bool,
    pub reader: Lookahead,
    /// How much of the range has been read.
    pub position: Arc<AtomicU64>,
}

/// What a compressed tar file inflates to.
pub fn inflated(range: &FileRange) -> FileRange {
    range.inflated(|compressed| Ok(decode(compressed)?.reader))
}

pub fn decode(range: &FileRange) -> Result<Decoded> {
    let source = range.reader()?;
    let position = source.position.clone();
    let mut reader = Lookahead::new(source);
    let mut mappable = range.is_mappable();
    // An empty collection is a few bytes once compressed.
    if range.len == 0 && is_never_empty(&range.path) {
        let failure = io::Error::other("the file is empty, as no compressed file is");
        reader = Lookahead::failed(failure);
        mappable = false;
    }
    for _ in 0..MAX_LAYERS {
        let mark = *reader.fill(10).first_chunk().unwrap_or(&[0; 4]);
        reader = match mark {
            // These marks are also the lengths of some documents.
            [0x1F, 0x8B, 0x08, _] | [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]
                if opens_with_document(&mut reader) =>
            {
                break;
            }
            [0x1F, 0x8B, 0x08, _] => Lookahead::new(Inflater::gzip(reader)),
            [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => Lookahead::new(
                zstd::Decoder::with_buffer(reader).map_err(Error::io("read", &range.path))?,
            ),
            [0xFD, b'7', b'z', b'X'] => {
                Lookahead::new(liblzma::bufread::XzDecoder::new_multi_decoder(reader))
            }
            [b'B', b'Z', b'h', b'1'..=b'9'] => {
                Lookahead::new(bzip2::bufread::MultiBzDecoder::new(reader))
            }
            [0x04, 0x22, 0x4D, 0x18] => Lookahead::new(Lz4Frames(FrameDecoder::new(reader))),
            _ if s2::opens(reader.ahead()) => Lookahead::new(S2Decoder::new(reader)),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
                Lookahead::new(encoding_rs_io::DecodeReaderBytes::new(reader))
            }
            _ => break,
        };
        mappable = false;
    }
    Ok(Decoded {
        mappable,
        reader,
        position,
    })
}

fn opens_with_document(reader: &mut Lookahead) -> bool {
    opening_length(reader.fill(5)).is_some_and(|len| validate(reader.fill(len)).is_ok())
}

/// The crate's decoder reports the end of each frame as the end, but a file can have several.
struct Lz4Frames(FrameDecoder<Lookahead>);

impl Read for Lz4Frames {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let bytes = self.0.read(out)?;
            if bytes > 0 || out.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(bytes);
            }
        }
    }
}
