//! Inflates gzip files and the members of zip files, whose checksums prove the result.
//!
//! The `sirocco` crate decodes, over twice as fast as `flate2`. Its own reader stops after one gzip
//! member, and decodes so far ahead that damage hides all of a small file. This one goes on to the
//! end, and decodes no more than is asked for.

use std::io::{self, BufRead, Read};

use sirocco::Format;
use sirocco::inflate::Decoder;

/// The checksum and the length that end a gzip member.
const TRAILER_BYTES: usize = 8;
/// So much output is kept before the decoder is told to drop what no match can reach.
const HISTORY_BYTES: usize = 256 << 10;

pub struct Inflater<R> {
    source: R,
    decoder: Box<Decoder>,
    /// The output so far ends at `end`, and the decoder copies its matches from there.
    history: Vec<u8>,
    end: usize,
    is_between_members: bool,
}

impl<R: BufRead> Inflater<R> {
    pub fn gzip(source: R) -> Self {
        Self::new(Format::Gzip, source)
    }

    pub fn deflate(source: R) -> Self {
        Self::new(Format::Deflate, source)
    }

    fn new(format: Format, source: R) -> Self {
        Self {
            source,
            decoder: Box::new(Decoder::new(format)),
            history: Vec::new(),
            end: 0,
            is_between_members: false,
        }
    }
}

impl<R: BufRead> Read for Inflater<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while !out.is_empty() {
            let ahead = self.source.fill_buf()?;
            if self.is_between_members {
                if ahead.is_empty() || self.decoder.format() != Format::Gzip {
                    break;
                }
                self.end = 0;
            }
            // A call that fails gives no output, so the last checksum comes a byte at a time.
            let before_trailer = ahead.len().saturating_sub(TRAILER_BYTES);
            let input = &ahead[..before_trailer.max(1).min(ahead.len())];
            if self.end > HISTORY_BYTES {
                self.end -= self.decoder.make_room(&mut self.history);
            }
            let limit = self.end + out.len().min(HISTORY_BYTES);
            if self.history.len() < limit {
                self.history.resize(limit, 0);
            }
            let room = &mut self.history[..limit];
            let progress = self.decoder.decompress(input, room, false)?;
            let len = progress.output.len();
            if len == 0 && input.is_empty() && !progress.done {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            out[..len].copy_from_slice(progress.output);
            self.end += len;
            self.is_between_members = progress.done;
            self.source.consume(progress.consumed);
            if len > 0 {
                return Ok(len);
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Write};

    use super::*;

    fn packed(bytes: &[u8], level: u32) -> Vec<u8> {
        let mut encoder =
            flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(level));
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    /// What was read, in pieces of random sizes, and whether the end was sound.
    fn inflate(file: &[u8], random: &mut fastrand::Rng) -> (Vec<u8>, bool) {
        let source = BufReader::with_capacity(1 << random.u32(0..18), file);
        let mut inflater = Inflater::gzip(source);
        let mut all = Vec::new();
        loop {
            let mut piece = vec![0; 1 << random.u32(0..20)];
            match inflater.read(&mut piece) {
                Ok(0) => return (all, true),
                Ok(len) => all.extend_from_slice(&piece[..len]),
                Err(_) => return (all, false),
            }
        }
    }

    #[test]
    fn members_are_read_whole_and_damage_hides_nothing_before_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let mut plain = Vec::new();
            let mut file = Vec::new();
            for _ in 0..random.u32(1..4) {
                let start = plain.len();
                for _ in 0..(1 << random.u32(0..18)) - 1 {
                    write!(plain, "{},", random.u32(..3000)).unwrap();
                }
                file.extend(packed(&plain[start..], random.u32(0..7)));
            }
            assert!(inflate(&file, &mut random) == (plain.clone(), true));

            let cut = &file[..file.len() - random.usize(1..=TRAILER_BYTES)];
            assert!(inflate(cut, &mut random) == (plain.clone(), false));
            let checksum = file.len() - TRAILER_BYTES;
            file[checksum] ^= 1;
            assert!(inflate(&file, &mut random) == (plain, false));
        }
    }
}
