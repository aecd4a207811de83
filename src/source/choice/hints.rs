//! Notes on inputs that convert, but probably not as their owner means them.

use std::collections::BTreeMap;

use crate::document::{Value, tag};
use crate::source::collection::qualified_name;
use crate::source::format::FileFormat;
use crate::source::part::Catalog;
use crate::words::{counted, shell_word};

/// Fewer subdocuments than this are more likely a part of one document than a collection.
const LEAST_RECORDS: usize = 6;

pub fn empty_exports(catalog: &Catalog, collection_of_part: &[Option<usize>]) -> Vec<String> {
    let mut notes = Vec::new();
    for file in &catalog.files {
        if file.format == FileFormat::Json
            && file.range.len == 0
            && collection_of_part[file.parts.start].is_some()
        {
            notes.push(format!(
                "{} is empty: so was its collection, or else the export failed",
                file.name
            ));
        }
    }
    notes
}

/// Says so if files such as `Patient.000.ndjson` and `Patient.001.ndjson` became a collection each.
pub fn numbered_files(catalog: &Catalog, collection_of_part: &[Option<usize>]) -> Option<String> {
    let is_number = |letter: char| letter.is_ascii_digit() || "._- ".contains(letter);
    // By the start that their names share, with and without the database: the collections.
    let mut groups = BTreeMap::<(String, &str), Vec<usize>>::new();
    for (part, collection) in catalog.parts.iter().zip(collection_of_part) {
        let own = part.name.trim_end_matches(is_number);
        if let Some(collection) = collection
            && part.metadata.0.is_null()
            && part.name.ends_with(|letter: char| letter.is_ascii_digit())
            && !own.is_empty()
        {
            let start = qualified_name(part.database.as_deref(), own);
            groups.entry((start, own)).or_default().push(*collection);
        }
    }
    groups.retain(|_, collections| {
        collections.dedup();
        collections.len() > 1
    });
    let ((start, own), collections) = groups.first_key_value()?;
    let mut note = format!(
        "{} numbered files of {start} became a collection each; to read them as one, pass \
         --include {} --collection {}",
        collections.len(),
        shell_word(&format!("{start}*[0-9]")),
        shell_word(own)
    );
    if groups.len() > 1 {
        note += &format!(
            ", and likewise for {}",
            counted(groups.len() as u64 - 1, "other name")
        );
    }
    Some(note)
}

/// For a JSON file that is one document: says so if that only wraps a list of records.
pub fn wrapped_records(file: &str, document: Value) -> Option<String> {
    if document.get(b"_id").ok()?.is_some() {
        return None;
    }
    let mut path = Vec::new();
    let mut holder = document;
    loop {
        let members: Vec<_> = holder.elements().flatten().collect();
        if members.len() >= LEAST_RECORDS
            && members.iter().all(|(_, value)| value.tag == tag::DOCUMENT)
        {
            // Unquoted, the dot would pass for the end of the sentence.
            let path = if path.is_empty() {
                "'.'".into()
            } else {
                shell_word(&path.join("."))
            };
            return Some(format!(
                "{file} is one document that holds {}; to give each a row of \
                 its own table, pass --records {}",
                counted(members.len() as u64, "record"),
                path
            ));
        }
        let (key, largest) = members.into_iter().max_by_key(|(_, value)| value.size())?;
        // Any other key can be data, which no note may show.
        let is_name = key
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || *byte == b'_');
        let is_nested = largest.is_nested();
        if !is_name || !is_nested || 2 * largest.size() < document.size() {
            return None;
        }
        path.push(String::from_utf8_lossy(key));
        holder = largest;
    }
}
