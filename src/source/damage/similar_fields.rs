//! Compares documents by their field names, for where damage has left nothing better to tell them
//! apart.

use std::collections::HashSet;

use crate::document::{Value, tag};

/// The field names of the document that `bytes` start with, if any.
pub fn names(bytes: &[u8]) -> HashSet<&[u8]> {
    let elements = Value::read(tag::DOCUMENT, bytes)
        .into_iter()
        .flat_map(Value::elements);
    elements.flatten().map(|(key, _)| key).collect()
}

/// Whether a document has more than half of these names, or they are more than half of its own.
pub fn alike(known: &HashSet<&[u8]>, document: &[u8]) -> bool {
    let own = names(document);
    2 * known.intersection(&own).count() > known.len().min(own.len())
}
