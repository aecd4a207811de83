//! Brings a mapping of version 1 up to the current one, with its old meanings and defaults.

use indexmap::IndexMap;

use super::model::{CollectionMapping, Field, Mapping};
use super::options::{Mixed, Nested};
use super::type_name::TypeName;
use crate::target::Type;

impl Mapping {
    /// A file that names no version is taken for a current one.
    pub(super) fn migrate(&mut self) {
        if self.format_version != Some(1) {
            return;
        }
        self.format_version = Some(Self::FORMAT_VERSION);
        self.options.nested.get_or_insert(Nested::Tables);
        self.options.mixed.get_or_insert(Mixed::Split);
        for collection in self.collections.values_mut() {
            for (mut path, mut field) in std::mem::take(&mut collection.fields) {
                // A drop with `[]` now holds at every depth of a tree, and one without does not.
                if field.is_dropped() {
                    path = path.without_arrays();
                }
                // `false` used to be the same as silence.
                field.drop.take_if(|drop| !*drop);
                field.not_null.take_if(|not_null| !*not_null);
                // JSON used to take text as a string, whatever the text held.
                if field.ty == Some(TypeName::Exactly(Type::Json)) && field.from.is_none() {
                    field.parse = Some(Vec::new());
                }
                if !collection.fields.get(&path).is_some_and(Field::is_dropped) {
                    collection.fields.insert(path, field);
                }
            }
        }
        self.extend_drops_to_namesakes();
    }

    /// A drop for `users` used to be written out for each database, and a later `other.users` with
    /// that path was refused. It is a pattern again, so that the path cannot leak from there.
    fn extend_drops_to_namesakes(&mut self) {
        let mut namesakes = IndexMap::<String, Vec<&CollectionMapping>>::new();
        for (name, entry) in self.collections.iter().filter(|(_, it)| it.is_full()) {
            if entry.database.is_some() {
                let collection = entry.collection_in(name).into();
                namesakes.entry(collection).or_default().push(entry);
            }
        }
        let mut patterns = Vec::new();
        for (name, entries) in namesakes {
            let mut pattern = CollectionMapping::default();
            for (path, field) in &entries[0].fields {
                let drops =
                    |it: &&CollectionMapping| it.fields.get(path).is_some_and(Field::is_dropped);
                if entries.iter().all(drops) {
                    let drop = Field {
                        drop: field.drop,
                        optional: true,
                        ..Field::default()
                    };
                    pattern.fields.insert(path.clone(), drop);
                }
            }
            if !pattern.fields.is_empty() && !self.collections.contains_key(&name) {
                patterns.push((name, pattern));
            }
        }
        self.collections.extend(patterns);
    }
}
