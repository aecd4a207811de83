//! Tells which collections are GridFS, by their names.

use std::collections::HashMap;

use super::input::Input;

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

    pub(super) fn gridfs_note(&self) -> Option<String> {
        let buckets = self.gridfs_buckets();
        buckets.iter().find(|(_, _, chunks)| chunks.is_some())?;
        let note = "the input has files in GridFS, which these tables hold in chunks; `unbson \
                    files` writes them out whole, and --exclude '*.chunks' leaves the chunks out";
        Some(note.into())
    }
}
