//! Keeps what earlier runs wrote out of the input, so that OUT can lie within it.

use std::collections::BTreeSet;
use std::path::Path;

use super::glance::Content;
use super::listing::Listing;
use crate::source::file_names::{split, stem};

/// Takes out the outputs, whose manifests and lists would pass for exports. Gives their folders.
pub fn remove(listing: &mut Listing) -> BTreeSet<String> {
    let mut folders = BTreeSet::new();
    for entry in &listing.entries {
        if matches!(entry.content, Content::Manifest) {
            folders.insert(split(&entry.name).0.to_owned());
        }
    }
    // No run writes a `.bson` file, so a manifest above one is a copy among someone's notes.
    for entry in &listing.entries {
        if stem(&entry.name, ".bson").is_some() {
            folders.retain(|folder| !Path::new(&entry.name).starts_with(folder));
        }
    }
    for folder in &folders {
        listing.take_below(folder);
    }
    folders
}
