//! Takes each document's key and digest, as the transforms leave it.

use xxhash_rust::xxh3::xxh3_64;

use super::ledger::{EncodedBlock, LedgerEntry};
use crate::document::{Kind, Malformed, Value, close_document, open_document, tag};
use crate::mapping::{Path, Step};
use crate::source::DATABASE_FIELD;
use crate::transform::Transformed;

/// Digests are compared only between documents of one key, so 64 bits miss one change in 2^64.
#[inline]
pub fn digest_of(document: &[u8]) -> u64 {
    xxh3_64(document)
}

/// The fields that make up a key, as a tree.
#[derive(Default)]
pub struct KeyFields {
    fields: Vec<(Vec<u8>, KeyFields)>,
    /// All of the value here is part of the key.
    is_whole: bool,
}

impl KeyFields {
    /// In a union the database comes first, before these paths.
    pub fn new(paths: &[Path], is_union: bool) -> Self {
        let mut root = Self::default();
        let database = is_union.then(|| Path::field(DATABASE_FIELD));
        for path in database.iter().chain(paths) {
            let mut node = &mut root;
            for step in &path.0 {
                let Step::Field(key) = step else { break };
                let name = key.0.to_vec();
                let known = node.fields.iter().position(|(other, _)| *other == name);
                let index = known.unwrap_or(node.fields.len());
                if known.is_none() {
                    node.fields.push((name, Self::default()));
                }
                node = &mut node.fields[index].1;
            }
            node.is_whole = true;
        }
        root
    }

    /// The entries of one chunk. Their ordinals count from its first document.
    pub fn entries(&self, documents: &Transformed) -> Result<EncodedBlock, Malformed> {
        let mut block = EncodedBlock::default();
        let mut key = Vec::new();
        for (ordinal, document) in documents.documents() {
            let document = document?;
            key.clear();
            self.copy(document, &mut key)?;
            block.push(LedgerEntry {
                ordinal: ordinal - documents.first,
                key: &key,
                digest: digest_of(document.bytes()),
            });
        }
        Ok(block)
    }

    /// Appends the elements that the document has of the key, in the key's order.
    #[inline]
    fn copy(&self, document: Value, out: &mut Vec<u8>) -> Result<(), Malformed> {
        for (name, below) in &self.fields {
            let mut name = name.as_slice();
            let mut found = document.get(name)?;
            // As in the profile, `id` stands in for an `_id` that is not there.
            if name == b"_id" && found.is_none_or(|value| Kind::of(value, None) == Kind::Null) {
                name = b"id";
                found = document.get(name)?;
            }
            let Some(value) = found else { continue };
            out.push(value.tag);
            out.extend_from_slice(name);
            out.push(0);
            if below.is_whole || value.tag != tag::DOCUMENT {
                out.extend_from_slice(value.bytes());
            } else {
                let start = open_document(out);
                below.copy(value, out)?;
                close_document(out, start);
            }
        }
        Ok(())
    }
}
