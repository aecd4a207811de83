//! The memory that collections and their paths take, however few documents they have.
//!
//! Profiles, the schema, plans and scripts cannot wait on disk. So an input with more of them than
//! `--memory` holds is refused, as soon as pass 1 shows that.

use std::ptr;

use foldhash::HashMap;

use super::options::DEFAULT_MEMORY;
use crate::error::{Error, Result};
use crate::plan::InferredSchema;
use crate::source::PromptRelease;
use crate::words::counted;

/// What each adds to the peak of a conversion, as `benches/many_collections.py` measures it.
const COLLECTION_BYTES: usize = 12_000;
const PATH_BYTES: usize = 1_400;
/// Like collections share their columns.
const COLUMN_BYTES: usize = 1_100;
/// These two are for each target but the first.
const TARGET_COLLECTION_BYTES: usize = 1_500;
const TARGET_COLUMN_BYTES: usize = 400;
/// A collection that has not been read yet is guessed to have so many.
const USUAL_PATHS: usize = 20;
/// The plans and scripts of a schema with more columns take a large part of the memory.
const MANY_COLUMNS: usize = 30_000;

/// Counts an input's collections and paths against the memory.
pub(super) struct SchemaMemory {
    memory: usize,
    /// For each collection. It is `None` until a chunk has come.
    paths: Vec<Option<usize>>,
    all_paths: usize,
}

impl SchemaMemory {
    pub fn new(collections: usize, memory: usize) -> Result<Self> {
        let count = Self {
            // Less memory means less work in flight, and no fewer collections.
            memory: memory.max(DEFAULT_MEMORY),
            paths: vec![None; collections],
            all_paths: 0,
        };
        count.check().map(|()| count)
    }

    /// Notes how many paths a collection has by now.
    pub fn set_paths(&mut self, collection: usize, paths: usize) -> Result<()> {
        let earlier = self.paths[collection].replace(paths);
        self.all_paths = self.all_paths + paths - earlier.unwrap_or(0);
        self.check()
    }

    /// Fails if the plans of this many targets would not fit beside the paths.
    pub fn check_targets(&self, schema: &InferredSchema, targets: usize) -> Result<()> {
        let shreddings = schema.collections.iter().map(|it| it.shredding());
        let distinct = HashMap::from_iter(shreddings.map(|it| (ptr::from_ref(it), it.cells.len())));
        let columns = distinct.values().sum::<usize>();
        let for_one = self.needed(self.all_paths) + columns * COLUMN_BYTES;
        let for_another =
            self.paths.len() * TARGET_COLLECTION_BYTES + columns * TARGET_COLUMN_BYTES;
        let needed = for_one + for_another * (targets - 1);
        if needed <= self.memory {
            Ok(())
        } else if for_one <= self.memory {
            Err(self.refusal(needed, "choose fewer targets"))
        } else {
            Err(self.refusal(needed, "give some fields layout = \"json\""))
        }
    }

    fn check(&self) -> Result<()> {
        if self.needed(self.all_paths) <= self.memory {
            return Ok(());
        }
        let unread = self.paths.iter().filter(|paths| paths.is_none()).count();
        // The paths may yet become columns.
        let needed =
            self.needed(self.all_paths + unread * USUAL_PATHS) + self.all_paths * COLUMN_BYTES;
        Err(self.refusal(needed, "join like databases with --union"))
    }

    fn needed(&self, paths: usize) -> usize {
        self.paths.len() * COLLECTION_BYTES + paths * PATH_BYTES
    }

    fn refusal(&self, needed: usize, remedy: &str) -> Error {
        Error::Input(format!(
            "the fields of {} need more than the {} MiB of --memory; raise that (try --memory \
             {}GB), {remedy}, or convert a part with --include",
            counted(self.paths.len() as u64, "collection"),
            self.memory >> 20,
            needed.div_ceil(1_000_000_000)
        ))
    }
}

/// For the steps that make a large schema's plans or scripts.
pub(super) fn release_if_large(schema: &InferredSchema) -> Option<PromptRelease> {
    let columns = schema.collections.iter().map(|it| it.columns.len());
    (columns.sum::<usize>() > MANY_COLUMNS).then(PromptRelease::start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn collections_and_their_paths_count_against_the_memory() {
        assert!(SchemaMemory::new(33_000, 1 << 20).is_ok());
        assert!(SchemaMemory::new(34_000, DEFAULT_MEMORY).is_err());
        assert!(SchemaMemory::new(34_000, 2 * DEFAULT_MEMORY).is_ok());

        let mut count = SchemaMemory::new(10, DEFAULT_MEMORY).unwrap();
        for paths in [100_000, 90_000, 90_000] {
            count.set_paths(0, paths).unwrap();
        }
        count.set_paths(1, 100_000).unwrap();
        let refusal = count.set_paths(2, 100_000).unwrap_err().to_string();
        assert!(refusal.contains("try --memory 1GB"), "{refusal}");
    }
}
