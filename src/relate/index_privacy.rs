//! Keeps keys that are data out of what is said about an index.
//!
//! An index can be on one key of a map, such as `scores.ada@example`, and its usual name repeats
//! that key. Both reach the manifest and the report, which hold no values.

use serde_json::Value;

use super::metadata::dotted;
use crate::document::is_data_key;
use crate::plan::{Plan, Role};

/// The paths of a collection's maps, as MongoDB spells them.
pub struct MapPaths(foldhash::HashSet<String>);

impl MapPaths {
    pub fn new(plan: &Plan, collection: usize) -> Self {
        let tables = plan.tables_of(collection).iter();
        let maps = tables.filter(|table| table.role == Role::Map && !table.path.is_root());
        Self(maps.filter_map(|table| dotted(&table.path)).collect())
    }

    /// A text about an index, with `*` for each key of its fields that is data, and all below it.
    pub fn hide_keys(&self, index: &Value, text: &str) -> String {
        let mut text = text.to_owned();
        for (field, _) in index["key"].as_object().into_iter().flatten() {
            let names: Vec<_> = field.split('.').collect();
            let is_data = |at: &usize| {
                is_data_key(names[*at].as_bytes()) || self.0.contains(&names[..*at].join("."))
            };
            if let Some(at) = (0..names.len()).find(is_data) {
                let shown = [&names[..at], &["*"]].concat().join(".");
                text = text.replace(field, &shown);
                // A name of the user's own can have the key without its path.
                if is_data_key(names[at].as_bytes()) {
                    text = text.replace(names[at], "*");
                }
            }
        }
        text
    }
}
