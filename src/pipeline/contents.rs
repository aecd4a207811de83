//! Which documents a collection has and where, as pass 1 found it, and the transforms they need.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::mapping::{CollectionMapping, DropRule};
use crate::source::Chunk;
use crate::transform::{
    CollectionMasks, DocumentSet, ForPass, RefuseWithinText, SkipDuplicates, Transformed,
    Transforms,
};

/// Counts and ordinals are those of the input, so they include what the transforms remove.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Contents {
    /// The ordinal of each chunk's first document.
    pub chunk_starts: Vec<u64>,
    pub documents: u64,
    pub bytes: u64,
    /// The documents that are in no table.
    pub removed: DocumentSet,
    /// How many of those `--duplicates first` left out.
    pub duplicate_count: u64,
}

/// Turns one collection's chunks into the documents that a pass works on.
pub(super) struct DocumentFeed<'a> {
    contents: &'a Contents,
    transforms: Transforms<'a>,
}

impl Contents {
    /// The one place that says which transforms a collection has, and in what order.
    pub fn feed<'a>(
        &'a self,
        dropped: &[DropRule],
        masks: Option<CollectionMasks<'a>>,
        pass: ForPass,
    ) -> DocumentFeed<'a> {
        let mut transforms = Transforms::dropping(dropped, pass);
        if !self.removed.is_empty() {
            transforms.push(SkipDuplicates(&self.removed));
        }
        if let Some(masks) = masks {
            transforms.push(masks);
        }
        DocumentFeed {
            contents: self,
            transforms,
        }
    }

    /// Adds the next chunk. `removed` counts from its first document.
    pub fn add_chunk(&mut self, documents: u64, bytes: u64, removed: &[u64]) {
        self.chunk_starts.push(self.documents);
        for index in removed {
            self.removed.insert(self.documents + index);
        }
        self.documents += documents;
        self.bytes += bytes;
    }
}

impl DocumentFeed<'_> {
    /// Also makes sure that no text holds, as JSON, what these choices drop or mask.
    pub fn check_texts(&mut self, choices: &CollectionMapping) {
        if let Some(check) = RefuseWithinText::new(choices) {
            self.transforms.push(check);
        }
    }

    /// Ordinals are known only once a pass has counted the documents. Before, each chunk's start at
    /// 0.
    pub fn documents<'c>(&self, chunk: Chunk<'c>) -> Result<Transformed<'c>> {
        let first = self.contents.chunk_starts.get(chunk.index).copied();
        self.transforms
            .apply(first.unwrap_or(self.contents.documents), chunk.bytes)
    }
}
