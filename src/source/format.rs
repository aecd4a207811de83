//! Tells what a file is by its first bytes.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::bson::frame::opening_length;
use super::bson::prelude;
use super::compression::{self, Decoded};
use super::file_names::{is_bson_name, is_json_name};
use super::file_range::FileRange;
use super::json::parse;
use super::lookahead::Lookahead;
use crate::error::Result;

const HEAD: usize = 1024;
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileFormat {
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
    pub format: FileFormat,
    /// Whether the range's bytes are the reader's, and can be mapped.
    pub mappable: bool,
    pub reader: Lookahead,
    /// How much of the range has been read.
    pub position: Arc<AtomicU64>,
}

pub fn open(range: &FileRange) -> Result<Opened> {
    let Decoded {
        mappable,
        mut reader,
        position,
    } = compression::decode(range)?;
    let head = reader.fill(HEAD);
    let format = identify(&head[..head.len().min(HEAD)], &range.path);
    Ok(Opened {
        format,
        mappable,
        reader,
        position,
    })
}

fn identify(head: &[u8], path: &Path) -> FileFormat {
    let named_bson = is_bson_name(path);
    let text = head.trim_ascii_start();
    let is_text = !head.contains(&0);
    FileFormat::Other(match head {
        _ if head.starts_with(&prelude::MAGIC) => return FileFormat::Archive,
        [] if named_bson => return FileFormat::Bson,
        // No document's length has a fourth byte that text could have.
        _ if parse::opens(head) && !head.iter().take(4).any(|byte| *byte < b'\t') => {
            return FileFormat::Json;
        }
        _ if head.get(257..262) == Some(b"ustar") && !named_bson && has_tar_checksum(head) => {
            return FileFormat::Tar;
        }
        [b'P', b'K', 3, 4, ..] => "looks like a zip file; unpack it first",
        [0x41, 0xD8, 0x01, 0x00, 0x01, 0x00, ..] => WIRED_TIGER,
        _ if opening_length(head).is_some() || (named_bson && !is_text) => {
            return FileFormat::Bson;
        }
        _ if head.starts_with(b"WiredTiger") => WIRED_TIGER,
        _ if is_text
            && text
                .split(|byte| *byte == b'\n')
                .skip(1)
                .any(|line| matches!(line, [b'{' | b'[', ..])) =>
        {
            return FileFormat::Json;
        }
        // An export that has lost its start.
        _ if is_json_name(path) && memchr::memmem::find(head, b"\":").is_some() => {
            return FileFormat::Json;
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
