//! Tells what a file is by its first bytes, and takes off any compression.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::blob::Blob;
use super::bson::{self, archive};
use super::catalog::{is_bson_name, is_compressed_name, is_json_name};
use super::reader::Reader;
use crate::document::validate;
use crate::error::{Error, Result};

const HEAD: usize = 1024;
/// A file can inflate to itself.
const MAX_LAYERS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Bson,
    Json,
    Archive,
    Tar,
    /// No backup: what it looks like, and what to do about it.
    Other(&'static str),
}

pub const WIRED_TIGER: &str = "looks like a server's WiredTiger data; start mongod on a copy of the folder, and convert what mongodump writes";
const UNKNOWN: &str = "is not BSON, JSON, a mongodump archive or a tar file; give what mongodump or mongoexport wrote";

pub struct Opened {
    pub format: Format,
    /// Whether the blob's bytes are the reader's, and can be mapped.
    pub mappable: bool,
    pub reader: Reader,
    /// How much of the blob has been read.
    pub position: Arc<AtomicU64>,
}

pub fn open(blob: &Blob) -> Result<Opened> {
    let source = blob.reader()?;
    let (position, mut reader, mut mappable) = (
        source.position.clone(),
        Reader::new(source),
        blob.is_mappable(),
    );
    // An empty collection is a few bytes once compressed.
    if blob.len == 0 && is_compressed_name(&blob.path) {
        (reader, mappable) = (
            Reader::failed(io::Error::other(
                "the file is empty, as no compressed file is",
            )),
            false,
        );
    }
    for _ in 0..MAX_LAYERS {
        let mark = *reader.fill(4).first_chunk().unwrap_or(&[0; 4]);
        reader = match mark {
            // These marks are also the lengths of some documents.
            [0x1F, 0x8B, 0x08, _] | [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]
                if opens_with_document(&mut reader) =>
            {
                break;
            }
            [0x1F, 0x8B, 0x08, _] => Reader::new(flate2::bufread::MultiGzDecoder::new(reader)),
            [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => Reader::new(
                zstd::Decoder::with_buffer(reader).map_err(Error::io("read", &blob.path))?,
            ),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
                Reader::new(encoding_rs_io::DecodeReaderBytes::new(reader))
            }
            _ => break,
        };
        mappable = false;
    }
    let head = reader.fill(HEAD);
    let format = identify(&head[..head.len().min(HEAD)], &blob.path);
    Ok(Opened {
        format,
        mappable,
        reader,
        position,
    })
}

fn opens_with_document(reader: &mut Reader) -> bool {
    bson::opening_length(reader.fill(5)).is_some_and(|len| validate(reader.fill(len)).is_ok())
}

fn identify(head: &[u8], path: &Path) -> Format {
    let named_bson = is_bson_name(path);
    let text = head.trim_ascii_start();
    let is_text = !head.contains(&0);
    Format::Other(match head {
        _ if head.starts_with(&archive::MAGIC) => return Format::Archive,
        [] if named_bson => return Format::Bson,
        // No document's length has a fourth byte that text could have.
        _ if super::json::opens(head) && !head.iter().take(4).any(|byte| *byte < b'\t') => {
            return Format::Json;
        }
        _ if head.get(257..262) == Some(b"ustar") && !named_bson && has_tar_checksum(head) => {
            return Format::Tar;
        }
        [b'P', b'K', 3, 4, ..] => "looks like a zip file; unpack it first",
        [b'B', b'Z', b'h', b'1'..=b'9', ..]
        | [0xFD, b'7', b'z', b'X', ..]
        | [0x04, 0x22, 0x4D, 0x18, ..] => {
            "looks compressed with bzip2, xz or lz4; decompress it into a pipe, and give - as the input"
        }
        [0x41, 0xD8, 0x01, 0x00, 0x01, 0x00, ..] => WIRED_TIGER,
        _ if bson::opening_length(head).is_some() || (named_bson && !is_text) => {
            return Format::Bson;
        }
        _ if head.starts_with(b"WiredTiger") => WIRED_TIGER,
        _ if is_text
            && text
                .split(|byte| *byte == b'\n')
                .skip(1)
                .any(|line| matches!(line, [b'{' | b'[', ..])) =>
        {
            return Format::Json;
        }
        // An export that has lost its start.
        _ if is_json_name(path) && memchr::memmem::find(head, b"\":").is_some() => {
            return Format::Json;
        }
        _ if is_text
            && text
                .iter()
                .take_while(|byte| **byte != b'\n')
                .any(|byte| b",;\t".contains(byte)) =>
        {
            "looks like CSV, which has lost the types and the nesting; export with mongodump, or as JSON"
        }
        _ => UNKNOWN,
    })
}

fn has_tar_checksum(head: &[u8]) -> bool {
    tar::Archive::new(head)
        .entries()
        .is_ok_and(|entries| entries.raw(true).next().is_some_and(|entry| entry.is_ok()))
}
