//! Tells which collections are GridFS, by their names.

use std::collections::HashMap;

use super::collection::qualified_name;
use super::input::Input;
use crate::error::{Error, Result};

impl Input {
    /// For each collection `NAME.files`: its index, `NAME`, and the index of `NAME.chunks`.
    pub fn gridfs_buckets(&self) -> Vec<(usize, &str, Option<usize>)> {
        let ending_in = |suffix: &'static str| {
            let numbered = self.collections().iter().enumerate();
            numbered.filter_map(move |(index, collection)| {
                let bucket = collection.name.strip_suffix(suffix)?;
                Some(((&collection.database, bucket), index))
            })
        };
        let chunks: HashMap<_, _> = ending_in(".chunks").collect();
        ending_in(".files")
            .map(|(bucket, index)| (index, bucket.1, chunks.get(&bucket).copied()))
            .collect()
    }

    /// Makes sure that the selection takes no chunk from a file that it chooses.
    pub fn keep_gridfs_chunks(&mut self) -> Result<()> {
        for (number, part) in self.files.catalog.parts.iter().enumerate() {
            if part.name.ends_with(".chunks") {
                self.filters.spare(number);
            }
        }
        for (files, bucket, chunks) in self.gridfs_buckets() {
            let database = self.collections()[files].database.as_deref();
            let name = format!("{bucket}.chunks");
            if chunks.is_none() && self.unread().any(|unread| unread == (database, &name)) {
                return Err(Error::Usage(format!(
                    "{} is left out, but holds the bytes of the files; choose it too, or leave out \
                     {bucket}.files as well",
                    qualified_name(database, &name)
                )));
            }
        }
        Ok(())
    }

    pub(super) fn gridfs_note(&self) -> Option<String> {
        let buckets = self.gridfs_buckets();
        buckets.iter().find(|(_, _, chunks)| chunks.is_some())?;
        let note = "the input has files in GridFS, which these tables hold in chunks; `unbson \
                    files` writes them out whole, and --exclude '*.chunks' leaves the chunks out";
        Some(note.into())
    }
}
