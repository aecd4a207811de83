//! Reads the framing that snappy and S2 share. `minlz` decodes the blocks within it.
//!
//! That crate's own reader takes a cut header for the end, allocates whatever a block states, and
//! recurses on padding, so the few lines of framing are ours. The format has no end mark: a cut
//! exactly between two frames shows only in the documents.

use std::io::{self, BufRead, Cursor, Read};

use crc_fast::CrcAlgorithm;

const MARKS: [&[u8]; 2] = [b"\xFF\x06\0\0sNaPpY", b"\xFF\x06\0\0S2sTwO"];
/// The most that one block may hold.
const MAX_BLOCK_BYTES: usize = 4 << 20;

const COMPRESSED: u8 = 0;
const PLAIN: u8 = 1;
/// Frames of this kind and higher ones hold padding, an index or the mark, and no data.
const SKIPPABLE: u8 = 0x80;

pub fn opens(head: &[u8]) -> bool {
    MARKS.iter().any(|mark| head.starts_with(mark))
}

pub struct S2Decoder<R> {
    source: R,
    frame: Vec<u8>,
    block: Cursor<Vec<u8>>,
}

impl<R: BufRead> S2Decoder<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            frame: Vec::new(),
            block: Cursor::default(),
        }
    }

    /// Reads one frame, and gives its data.
    fn read_frame(&mut self) -> io::Result<Vec<u8>> {
        let mut header = [0; 4];
        self.source.read_exact(&mut header)?;
        let kind = header[0];
        let len = u32::from_le_bytes(header) >> 8;
        self.frame.clear();
        if (&mut self.source)
            .take(len.into())
            .read_to_end(&mut self.frame)?
            < len as usize
        {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if kind >= SKIPPABLE {
            return Ok(Vec::new());
        }
        let fits = |body| minlz::decode_len(body).is_ok_and(|(len, _)| len <= MAX_BLOCK_BYTES);
        let (stated, block) = match (kind, self.frame.split_first_chunk()) {
            (PLAIN, Some((stated, body))) => (stated, body.to_vec()),
            (COMPRESSED, Some((stated, body))) if fits(body) => {
                (stated, minlz::decode(body).map_err(io::Error::other)?)
            }
            _ => return Err(io::Error::other("a frame is damaged")),
        };
        // The format stores CRC-32C under this mask.
        let checksum = crc_fast::checksum(CrcAlgorithm::Crc32Iscsi, &block) as u32;
        if checksum.rotate_right(15).wrapping_add(0xA282_EAD8) != u32::from_le_bytes(*stated) {
            return Err(io::Error::other("a block does not match its checksum"));
        }
        Ok(block)
    }
}

impl<R: BufRead> Read for S2Decoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.source.fill_buf()?.is_empty() {
            self.block = Cursor::new(self.read_frame()?);
        }
        self.block.read(out)
    }
}
