//! Brings a mapping of version 1 up to the current one, with its old meanings and defaults.

use super::model::Mapping;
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
                if field.drop {
                    path = path.without_arrays();
                }
                // JSON used to take text as a string, whatever the text held.
                if field.ty == Some(TypeName::Exactly(Type::Json)) && field.from.is_none() {
                    field.parse = Some(Vec::new());
                }
                if !collection.fields.get(&path).is_some_and(|other| other.drop) {
                    collection.fields.insert(path, field);
                }
            }
        }
    }
}
