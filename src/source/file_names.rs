//! What a file's name says of it. Content decides the format; names only pair and label files.

use std::path::Path;

pub const METADATA: &str = ".metadata.json";
const JSON_SUFFIXES: [&str; 4] = [".json", ".jsonl", ".ndjson", ".ejson"];

fn strip_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

pub fn uncompressed(name: &str) -> &str {
    [".gz", ".gzip", ".zst", ".zstd"]
        .iter()
        .find_map(|suffix| strip_suffix(name, suffix))
        .unwrap_or(name)
}

/// The name without `suffix` and any suffix of compression. Other dots are part of a collection's name.
pub fn stem<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    strip_suffix(uncompressed(name), suffix)
}

pub fn is_bson_name(path: &Path) -> bool {
    stem(&path.to_string_lossy(), ".bson").is_some()
}

pub fn is_json_name(path: &Path) -> bool {
    json_stem(&path.to_string_lossy()).is_some()
}

pub fn is_compressed_name(path: &Path) -> bool {
    let name = path.to_string_lossy();
    uncompressed(&name) != name
}

pub fn json_stem(name: &str) -> Option<&str> {
    JSON_SUFFIXES.iter().find_map(|suffix| stem(name, suffix))
}

/// The folder and the rest.
pub fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('/').unwrap_or(("", name))
}
