//! Tells what a file is by its first bytes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::bson::frame::opening_length;
use super::bson::prelude;
use super::file_names::{is_bson_name, is_json_name};
use super::json::parse;
use super::storage::compression::{self, Decoded};
use super::storage::file_range::FileRange;
use super::storage::lookahead::Lookahead;
use super::unreadable::{self, Diagnosis};
use crate::error::Result;

/// So many bytes tell the formats apart.
const HEAD: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileFormat {
    Bson,
    Json,
    Archive,
    Tar,
    Zip,
    Other(Diagnosis),
}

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
    let format = identify(&mut reader, range);
    Ok(Opened {
        format,
        mappable,
        reader,
        position,
    })
}

fn identify(reader: &mut Lookahead, range: &FileRange) -> FileFormat {
    let head = reader.fill(HEAD);
    let head = head[..head.len().min(HEAD)].to_vec();
    let named_bson = is_bson_name(&range.path);
    let named_json = is_json_name(&range.path);
    let is_text = !head.contains(&0);
    // No document's length has a fourth byte that text could have.
    let starts_as_text = head.iter().take(4).all(|byte| *byte >= b'\t');
    match &head[..] {
        // An empty collection gives an empty file. An empty archive is a failed backup.
        [] if named_bson => return FileFormat::Bson,
        [] if named_json => return FileFormat::Json,
        [] => {}
        _ if parse::opens(&head) && starts_as_text => return FileFormat::Json,
        _ if head.get(257..262) == Some(b"ustar") && !named_bson && has_tar_checksum(&head) => {
            return FileFormat::Tar;
        }
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return FileFormat::Zip,
        // The mark of a WiredTiger file is also the length of a document.
        [0x41, 0xD8, 0x01, 0x00, 0x01, 0x00, ..] => {}
        _ if opening_length(&head).is_some() => return FileFormat::Bson,
        _ => {}
    }
    let name = range.path.to_string_lossy();
    if let Some(diagnosis) = unreadable::recognise(reader, &name) {
        return FileFormat::Other(diagnosis);
    }
    // What follows can be damaged at its start. Its reader says where, and can salvage the rest.
    let mut later_lines = head.trim_ascii_start().split(|byte| *byte == b'\n').skip(1);
    if head.starts_with(&prelude::MAGIC) {
        FileFormat::Archive
    } else if named_bson && !is_text {
        FileFormat::Bson
    } else if (is_text && later_lines.any(|line| matches!(line, [b'{' | b'[', ..])))
        || (named_json && memchr::memmem::find(&head, b"\":").is_some())
    {
        FileFormat::Json
    } else {
        FileFormat::Other(unreadable::guess(reader, &name))
    }
}

fn has_tar_checksum(head: &[u8]) -> bool {
    tar::Archive::new(head)
        .entries()
        .is_ok_and(|entries| entries.raw(true).next().is_some_and(|entry| entry.is_ok()))
}
