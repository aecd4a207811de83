//! Keeps equal parts of schemas and plans once.
//!
//! A thousand tenants have the same collections, and nine targets shred them alike. Sharing only
//! saves memory: a shared part reads like any other, and is copied before it is changed.

use std::hash::{BuildHasher, Hash};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::routes::Shredding;
use super::tables::Column;
use crate::locks::lock;
use crate::mapping::Field;

/// The like parts that a new one is compared with, which keeps the search short.
const COMPARED: usize = 32;

/// A value that others may hold too.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Shared<T>(Arc<T>);

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

impl<'s, T> IntoIterator for &'s Shared<Vec<T>> {
    type Item = &'s T;
    type IntoIter = std::slice::Iter<'s, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<T: Serialize> Serialize for Shared<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        T::serialize(self, serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Shared<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::from)
    }
}

/// The parts that have been met, by a hash of what equal ones have in common.
#[derive(Debug, Default)]
pub struct KnownParts<T>(Mutex<HashMap<u64, Vec<Shared<T>>>>);

impl<T: Clone + PartialEq> KnownParts<T> {
    /// Puts an equal part that it has met in the place of this one.
    pub fn share(&self, likeness: u64, part: &mut Shared<T>) {
        let mut known = lock(&self.0);
        let like = known.entry(likeness).or_default();
        match like
            .iter()
            .rev()
            .take(COMPARED)
            .find(|other| **other == *part)
        {
            Some(equal) => part.clone_from(equal),
            None => like.push(part.clone()),
        }
    }
}

/// The hash under which a part is looked for.
pub fn likeness(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// The known parts of one schema, and of the plans that are fitted from it.
#[derive(Debug, Default)]
pub struct PartPool {
    fields: KnownParts<Field>,
    shreddings: KnownParts<Shredding>,
    columns: KnownParts<Vec<Column>>,
}

impl PartPool {
    /// An entry that was read from a file keeps its own line, for messages.
    pub fn share_field(&self, field: &mut Shared<Field>) {
        if field.line.0.is_none() {
            self.fields
                .share(likeness((&field.column, &field.table)), field);
        }
    }

    pub fn share_shredding(&self, shredding: &mut Shared<Shredding>) {
        let likeness = likeness((shredding.root.keys.keys(), shredding.cells.len()));
        self.shreddings.share(likeness, shredding);
    }

    pub fn share_columns(&self, columns: &mut Shared<Vec<Column>>) {
        let declared = columns.iter().map(|it| (&it.name, &it.sql_type));
        let likeness = likeness(Vec::from_iter(declared));
        self.columns.share(likeness, columns);
    }
}
