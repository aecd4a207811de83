//! The checksum and the compression that blocks and the journal's records share.

use std::io::Read;

use super::flaw::Flaw;
use super::packed::Unpacker;

const ZSTD_MARK: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const BROKEN: Flaw = Flaw("it does not decompress");

/// Whether the four bytes at `field` are the CRC-32C of `bytes` with those four zeroed.
pub fn has_checksum(bytes: &[u8], field: usize) -> bool {
    let mut digest = crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc32Iscsi);
    digest.update(&bytes[..field]);
    digest.update(&[0; 4]);
    digest.update(&bytes[field + 4..]);
    // A fuzzer would never get past a checksum.
    cfg!(fuzzing) || (digest.finalize() as u32).to_le_bytes() == bytes[field..field + 4]
}

/// Fills `out` from `stored`, which can end in padding.
///
/// The bytes tell the compressor, since nothing records the journal's: snappy and zstd follow a
/// length of 8 bytes, which the start of a zlib stream is far too large to be.
pub fn decompress(stored: &[u8], out: &mut [u8]) -> Result<(), Flaw> {
    let mut fields = Unpacker::new(stored);
    let written = match fields.fixed(8).and_then(|len| fields.take(len)) {
        Ok(frame) if frame.starts_with(&ZSTD_MARK) => {
            zstd::bulk::decompress_to_buffer(frame, out).ok()
        }
        Ok(raw) => snap::raw::Decoder::new().decompress(raw, out).ok(),
        Err(_) => {
            let outcome = flate2::bufread::ZlibDecoder::new(stored).read_exact(out);
            outcome.ok().map(|()| out.len())
        }
    };
    if written == Some(out.len()) {
        Ok(())
    } else {
        Err(BROKEN)
    }
}
