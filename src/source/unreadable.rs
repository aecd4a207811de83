//! Names the files that people take for a backup and that cannot be read, each with a remedy.

use memchr::memmem;

use super::bson::frame::stated_length;
use super::bson::prelude::{MAGIC, TERMINATOR};
use super::file_names::{has_data_suffix, is_archive_name, uncompressed};
use super::storage::lookahead::Lookahead;
use crate::document::validate;

/// How far to look for an archive behind log lines.
const LOOK_BYTES: usize = 64 << 10;
/// The first field of every archive's header.
const HEADER_FIELD: &[u8] = b"concurrent_collections";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Diagnosis {
    /// What the file is and what to do about it, as the rest of a sentence that its name starts.
    pub advice: &'static str,
    /// Whether it seems to hold documents, so that a folder is incomplete without it.
    pub holds_data: bool,
}

const EMPTY: &str = "is empty, or is cut before its first byte of data, so the command that wrote \
                     it failed; make the backup again";
const TERMINAL: &str = "is an archive that went through a terminal, which changed its line ends \
                        for good; make it again without the -t of docker, kubectl or ssh";
const LOG_LINES: &str = "is an archive with log lines in front, and perhaps within; make it again \
                         with --quiet or --archive=FILE, and without 2>&1";
const POWERSHELL: &str = "is an archive that PowerShell's > or | rewrote as text, which cannot be \
                          undone; make it again with --archive=FILE";
const ENCRYPTED: &str = "is encrypted; decrypt it into a pipe, and give - as the input";
const SCRIPT: &str = "is a script that inserts documents, and scripts are never run; load it \
                      into a server and use mongodump, or export as JSON";
const SPLIT: &str = "looks like one part of a split file; join the parts with cat into a pipe, \
                     and give - as the input";
const WIRED_TIGER: &str = "is one file of a server's WiredTiger data; give the whole data folder";
const WEB_PAGE: &str =
    "is a web page or an XML message, as a failed download leaves; fetch it again";

/// The first bytes of what is known and not read.
const MARKS: [(&[u8], &str); 16] = [
    (
        b"7z\xBC\xAF\x27\x1C",
        "is a 7z file; unpack it with `7z x`, and give the folder",
    ),
    (
        b"Rar!\x1A\x07",
        "is a rar file; unpack it with `unrar x`, and give the folder",
    ),
    (
        b"PK\x07\x08",
        "is the first part of a split zip file; join the parts with `zip -s 0`",
    ),
    (
        b"LZIP",
        "is compressed with lzip; decompress it into a pipe, and give - as the input",
    ),
    (b"Salted__", ENCRYPTED),
    (b"U2FsdGVkX1", ENCRYPTED),
    (b"age-encryption.org/", ENCRYPTED),
    (b"-----BEGIN AGE ENCRYPTED", ENCRYPTED),
    (b"-----BEGIN PGP MESSAGE", ENCRYPTED),
    (
        b"version https://git-lfs.",
        "is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`",
    ),
    (b"\x41\xD8\x01\x00\x01\x00", WIRED_TIGER),
    (b"WiredTiger", WIRED_TIGER),
    (b"<?xml", WEB_PAGE),
    (b"<!DOCTYPE", WEB_PAGE),
    (b"<!doctype", WEB_PAGE),
    (b"<html", WEB_PAGE),
];

/// Knows a file for sure, by its content or by a suffix that means only one thing.
pub fn recognise(reader: &mut Lookahead, name: &str) -> Option<Diagnosis> {
    let head = reader.fill(LOOK_BYTES);
    let holds_data = has_data_suffix(name);
    if head.is_empty() {
        let holds_data = is_archive_name(name) || uncompressed(name) != name;
        return Some(Diagnosis {
            advice: EMPTY,
            holds_data,
        });
    }
    if let Some(advice) = spoiled_archive(head) {
        return Some(Diagnosis {
            advice,
            holds_data: true,
        });
    }
    let suffix = last_suffix(name);
    let advice = match MARKS.iter().find(|(mark, _)| head.starts_with(mark)) {
        Some((_, advice)) => advice,
        // OpenPGP's binary form has no mark.
        None if ["gpg", "pgp", "enc"].contains(&suffix) && !head.starts_with(&MAGIC) => ENCRYPTED,
        // Only `split` counts with letters, and its first part would pass for a cut archive.
        None if is_part_number(suffix) && suffix.ends_with("aa") && head.contains(&0) => SPLIT,
        None if is_script(head) => SCRIPT,
        None => return None,
    };
    Some(Diagnosis { advice, holds_data })
}

/// For a file that is nothing known.
pub fn guess(reader: &mut Lookahead, name: &str) -> Diagnosis {
    if reader.take_failure().is_some() {
        return Diagnosis {
            advice: "is cut or does not decompress; get a good copy",
            holds_data: true,
        };
    }
    let head = &reader.ahead()[..reader.ahead().len().min(1024)];
    let first_line = head.trim_ascii_start().split(|byte| *byte == b'\n').next();
    let is_table = !head.contains(&0)
        && first_line.is_some_and(|line| line.iter().any(|byte| b",;\t".contains(byte)));
    let is_later_part = has_data_suffix(name) && is_part_number(last_suffix(name));
    let advice = if is_later_part {
        SPLIT
    } else if is_table {
        "looks like CSV, which has lost the types and the nesting; \
         export with mongodump, or as JSON"
    } else if is_part_number(last_suffix(name)) {
        SPLIT
    } else {
        "is not BSON, JSON, a mongodump archive, or a tar or zip file; give what mongodump or \
         mongoexport wrote"
    };
    Diagnosis {
        advice,
        holds_data: is_later_part,
    }
}

fn last_suffix(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, suffix)| suffix)
}

/// As in `.ab`, `.002`, `.z01` and `.part-ab`.
fn is_part_number(suffix: &str) -> bool {
    let number = suffix.strip_prefix("part").unwrap_or(suffix);
    match number.trim_start_matches(['-', '_', 'z']).as_bytes() {
        [b'a', b'a'..=b'z'] => true,
        digits => digits.len() >= 2 && digits.iter().all(u8::is_ascii_digit),
    }
}

/// Whether a line starts as those do that Navicat, Studio 3T and people write.
fn is_script(head: &[u8]) -> bool {
    let mut lines = head.split(|byte| *byte == b'\n');
    let is_call = |line: &[u8]| line.starts_with(b"db.") && line.contains(&b'(');
    !head.contains(&0) && lines.any(is_call)
}

/// What happened to an archive, plain or in gzip, that was sent to stdout as if it were text.
fn spoiled_archive(head: &[u8]) -> Option<&'static str> {
    if head.starts_with(&MAGIC) {
        return (has_only_crlf(head) && !has_sound_start(head)).then_some(TERMINAL);
    }
    // Each byte past 127 has become a character of some code page, and so two or three bytes.
    let is_rewritten = match head {
        [b'm', 0x80..=0xFF, ..] => {
            memmem::find(&head[..head.len().min(64)], HEADER_FIELD).is_some()
        }
        [0x1F, 0xC2..=0xFF, rest @ ..] => rest.iter().take(3).any(|byte| *byte == 8),
        _ => false,
    };
    if is_rewritten {
        return Some(POWERSHELL);
    }
    let is_mark = |at: &usize| {
        head[at + 1..].starts_with(&MAGIC) || head[at + 1..].starts_with(b"\x1F\x8B\x08")
    };
    let log = &head[..=memchr::memchr_iter(b'\n', head).find(is_mark)?];
    if log.contains(&0) {
        return None;
    }
    Some(if has_only_crlf(log) && has_only_crlf(head) {
        TERMINAL
    } else {
        LOG_LINES
    })
}

/// A terminal puts a carriage return before every line feed.
fn has_only_crlf(bytes: &[u8]) -> bool {
    let feeds = memchr::memchr_iter(b'\n', bytes).count();
    feeds > 0 && memmem::find_iter(bytes, b"\r\n").count() == feeds
}

/// Whether the documents that lie whole within an archive's head are valid.
fn has_sound_start(head: &[u8]) -> bool {
    let mut rest = &head[MAGIC.len()..];
    while rest.len() >= TERMINATOR.len() {
        let len = match stated_length(rest) {
            None if rest.starts_with(&TERMINATOR) => TERMINATOR.len(),
            Some(len) if len > rest.len() => break,
            Some(len) if validate(rest).is_ok() => len,
            _ => return false,
        };
        rest = &rest[len..];
    }
    true
}
