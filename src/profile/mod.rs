//! Pass 1: chunks -> a tree of paths, and the fingerprints of the keys. Profiles merge, in chunk
//! order.

mod ascending;
mod chunk_keys;
mod extremes;
pub mod fingerprint;
mod fingerprint_store;
mod flags;
mod folding;
mod key_sample;
mod key_scope;
mod keys;
mod numbers;
mod observe;
mod repeat_filter;
mod shared;
mod texts;
mod tree;
mod wanted;

use serde::{Deserialize, Serialize};

pub use chunk_keys::{ChunkKeys, KeyRun};
pub use extremes::Extremes;
pub use fingerprint_store::{BUCKETS, BucketedRun, FingerprintStore, spread};
pub use flags::Flags;
pub use folding::Repeats;
pub use key_sample::{Form, KeySample};
pub use key_scope::KeyScope;
pub use keys::{KeyCheck, KeyFacts};
pub use numbers::{Digits, Span};
pub use observe::Profiler;
pub use texts::{Forms, Texts};
pub use tree::{Node, Object};
pub use wanted::WantedKeys;

use crate::error::Result;
use crate::mapping::MappingNode;

/// All that planning needs to know of a collection.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CollectionProfile {
    pub root: Object,
    pub key: KeyFacts,
}

impl Default for CollectionProfile {
    fn default() -> Self {
        Self {
            root: Object::root(),
            key: KeyFacts::default(),
        }
    }
}

impl CollectionProfile {
    /// Adds the profile of the documents that follow, and gives the number of paths.
    pub fn merge(&mut self, later: Object, mapping: &MappingNode) -> Result<usize> {
        self.root.merge(later);
        self.root.limit_paths(mapping)
    }
}
