//! Makes names from a backup safe as names of files, on any system.
//!
//! A name stays one step of a path, so none leaves its folder. Every folder is new, and holds
//! either folders or one file, so nothing is overwritten.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// File systems take 255 bytes, and some that encrypt names take fewer.
const LONGEST: usize = 140;
/// This much of the end of a longer name is kept, for its extension.
const KEPT_END: usize = 20;

pub fn safe(name: &str) -> String {
    let is_unsafe = |letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter);
    let mut name = name.replace(is_unsafe, "_");
    if name.len() > LONGEST {
        let boundary = |from: usize| (from..).find(|at| name.is_char_boundary(*at));
        let cut = boundary(LONGEST - KEPT_END).zip(boundary(name.len() - KEPT_END));
        if let Some((start, end)) = cut {
            name.replace_range(start..end, "");
        }
    }
    // This covers `.` and `..`, and Windows would drop such an end.
    if name.is_empty() || name.ends_with(['.', ' ']) {
        name.push('_');
    }
    if is_device(&name) {
        name.insert(0, '_');
    }
    name
}

/// Windows takes these for devices, with any extension.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).to_ascii_uppercase();
    match stem.as_bytes() {
        [port @ .., b'0'..=b'9'] => port == b"COM" || port == b"LPT",
        _ => ["CON", "PRN", "AUX", "NUL"].contains(&stem.as_str()),
    }
}

/// Creates a folder for this name. The file system says which names are the same to it, and a later
/// one of those ends in `~2`, `~3` and so on.
pub fn new_folder(parent: &Path, name: &str) -> Result<PathBuf> {
    let mut name = safe(name);
    // Publishing passes over hidden folders of unbson's own.
    if name.starts_with('.') || name == "lost+found" {
        name.insert(0, '_');
    }
    let mut path = parent.join(&name);
    let mut number = 1;
    loop {
        match fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                number += 1;
                path = parent.join(format!("{name}~{number}"));
            }
            Err(error) => return Err(Error::io("create", &path)(error)),
            Ok(()) => return Ok(path),
        }
    }
}
