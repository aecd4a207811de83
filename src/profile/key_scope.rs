//! Under `--union`, a key means something only within its database.
//!
//! Every fingerprint of a key, and of a value that may refer to one, then takes in the database's
//! name. So equal keys of two databases are no repeat, and a reference finds only its own.

use super::fingerprint;
use super::tree::{Node, Object};
use crate::document::{Malformed, Value, tag};
use crate::source::DATABASE_FIELD;

/// The database of one chunk's documents, if they are of a union.
#[derive(Debug, Clone, Copy, Default)]
pub struct KeyScope(Option<u128>);

impl KeyScope {
    pub fn of_database(name: &[u8]) -> Self {
        Self(Some(fingerprint::of_text(name)))
    }

    /// The scope of a union's chunk, which its first document tells.
    pub fn of_chunk<'d>(
        mut documents: impl Iterator<Item = Result<Value<'d>, Malformed>>,
    ) -> Result<Self, Malformed> {
        let Some(first) = documents.next() else {
            return Ok(Self::default());
        };
        let name = first?.get(DATABASE_FIELD.as_bytes())?;
        let name = name.filter(|name| name.tag == tag::STRING);
        Ok(name.map_or_else(Self::default, |name| Self::of_database(name.text())))
    }

    pub(super) fn is_set(self) -> bool {
        self.0.is_some()
    }

    #[inline(always)]
    pub fn apply(self, key: u128) -> u128 {
        match self.0 {
            Some(database) => fingerprint::of_pair(database, key),
            None => key,
        }
    }

    /// Applies it to the sampled values of one chunk's profile.
    pub fn apply_to_samples(self, object: &mut Object) {
        if self.is_set() {
            object
                .children_mut()
                .for_each(|node| self.apply_to_node(node));
        }
    }

    fn apply_to_node(self, node: &mut Node) {
        node.key_sample.change(|key| self.apply(key));
        if let Some(object) = &mut node.object {
            self.apply_to_samples(object);
        }
        if let Some(array) = &mut node.array {
            self.apply_to_node(&mut array.element);
        }
    }
}
