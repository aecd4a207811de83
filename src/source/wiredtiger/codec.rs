//! The checksum and the compression that blocks and the journal's records share.

use std::io::{Cursor, Read};
use std::ops::Range;

use super::flaw::Flaw;
use super::packed::Unpacker;
use super::snappy;

const ZSTD_MARK: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];

/// Whether the four bytes at `field` are the CRC-32C of `bytes` with those four zeroed.
pub fn has_checksum(bytes: &[u8], field: usize) -> bool {
    let mut digest = crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc32Iscsi);
    digest.update(&bytes[..field]);
    digest.update(&[0; 4]);
    digest.update(&bytes[field + 4..]);
    // A fuzzer would never get past a checksum.
    cfg!(fuzzing) || (digest.finalize() as u32).to_le_bytes() == bytes[field..field + 4]
}

/// Puts what `stored` holds at `output` in `out`, which then ends there. Padding is ignored.
///
/// The bytes tell the compressor, since nothing records the journal's: snappy and zstd follow a
/// length of 8 bytes, which the start of a zlib stream is far too large to be.
pub fn decompress(stored: &[u8], out: &mut Vec<u8>, output: Range<usize>) -> Result<(), Flaw> {
    let mut fields = Unpacker::new(stored);
    let is_sound = match fields.fixed(8).and_then(|len| fields.take(len)) {
        Ok(frame) if frame.starts_with(&ZSTD_MARK) => {
            out.truncate(output.start);
            // Memory that is only reserved costs nothing if the stated length is false.
            out.reserve(output.len());
            let mut sink = Cursor::new(&mut *out);
            sink.set_position(output.start as u64);
            let decoder = zstd::bulk::Decompressor::new();
            decoder
                .and_then(|mut it| it.decompress_to_buffer(frame, &mut sink))
                .is_ok()
        }
        Ok(raw) => snappy::decode(raw, out, output.clone()).is_some(),
        Err(_) => {
            out.truncate(output.start);
            let decoder = flate2::bufread::ZlibDecoder::new(stored);
            decoder.take(output.len() as u64).read_to_end(out).is_ok()
        }
    };
    if is_sound && out.len() == output.end {
        Ok(())
    } else {
        Err(Flaw("it does not decompress"))
    }
}
