//! What a file's name says of it. Content decides the format; names only pair and label files.

use std::path::Path;

pub const METADATA: &str = ".metadata.json";
const COMPRESSION_SUFFIXES: [&str; 7] = [".gz", ".gzip", ".zst", ".zstd", ".xz", ".bz2", ".lz4"];
/// Snappy and S2 write nothing at all for no data.
const FRAMED_SUFFIXES: [&str; 3] = [".s2", ".snappy", ".sz"];
const JSON_SUFFIXES: [&str; 4] = [".json", ".jsonl", ".ndjson", ".ejson"];

fn strip_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

/// The name without a suffix of compression.
pub fn uncompressed(name: &str) -> &str {
    let mut suffixes = COMPRESSION_SUFFIXES.iter().chain(&FRAMED_SUFFIXES);
    suffixes
        .find_map(|suffix| strip_suffix(name, suffix))
        .unwrap_or(name)
}

/// The name without `suffix` and any suffix of compression. Other dots are part of a collection's
/// name.
pub fn stem<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    strip_suffix(uncompressed(name), suffix)
}

pub fn is_bson_name(path: &Path) -> bool {
    stem(&path.to_string_lossy(), ".bson").is_some()
}

pub fn is_json_name(path: &Path) -> bool {
    json_stem(&path.to_string_lossy()).is_some()
}

/// Whether it names a compression that writes a header even for no data.
pub fn is_never_empty(path: &Path) -> bool {
    let name = path.to_string_lossy();
    COMPRESSION_SUFFIXES
        .iter()
        .any(|suffix| strip_suffix(&name, suffix).is_some())
}

pub fn json_stem(name: &str) -> Option<&str> {
    JSON_SUFFIXES.iter().find_map(|suffix| stem(name, suffix))
}

/// The folder and the rest.
pub fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('/').unwrap_or(("", name))
}

/// The name as it is, and with each suffix of compression.
pub fn with_compression(name: &str) -> impl Iterator<Item = String> {
    let suffixes = [""]
        .iter()
        .chain(&COMPRESSION_SUFFIXES)
        .chain(&FRAMED_SUFFIXES);
    suffixes.map(move |suffix| format!("{name}{suffix}"))
}

/// Whether it ends as an archive of mongodump usually does.
pub fn is_archive_name(name: &str) -> bool {
    [".archive", ".agz"]
        .iter()
        .any(|suffix| stem(name, suffix).is_some())
}

/// Whether any of its suffixes is one of data, as in `orders.bson.7z`.
pub fn has_data_suffix(name: &str) -> bool {
    let is_data = |suffix: &str| {
        let suffix = format!(".{}", suffix.to_ascii_lowercase());
        is_archive_name(&suffix) || suffix == ".bson" || JSON_SUFFIXES.contains(&suffix.as_str())
    };
    split(name).1.split('.').skip(1).any(is_data)
}
