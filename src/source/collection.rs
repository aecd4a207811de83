//! What an input gives to the later stages: its collections, and chunks of their documents.

use serde::{Deserialize, Serialize};

use super::choice::union::Union;

/// One collection of the input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    pub database: Option<String>,
    pub name: String,
    /// The `indexes` of the dump's metadata, as plain JSON.
    pub indexes: Vec<serde_json::Value>,
    /// Set if `--union` has joined it from several databases, for which `database` then stands.
    pub union: Option<Union>,
}

/// A collection's name with its database's, as mappings and messages give it.
pub fn qualified_name(database: Option<&str>, collection: &str) -> String {
    database.map_or_else(
        || collection.into(),
        |database| format!("{database}.{collection}"),
    )
}

/// Whole documents of one collection, back to back. Their insides are not checked yet. An oplog's
/// writes can take all of them out of a chunk.
#[derive(Debug, Clone, Copy)]
pub struct Chunk<'a> {
    /// An index into the input's collections.
    pub collection: usize,
    /// Counts the chunks of this collection from 0.
    pub index: usize,
    pub bytes: &'a [u8],
}
