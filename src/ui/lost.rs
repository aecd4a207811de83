//! The choices that one mapping has and the next has not, so that none goes without a word.

use crate::mapping::{CollectionMapping, Field, Mapping, Path};

/// More paths than this are only counted.
const MOST_NAMED: usize = 6;
/// What `plan` records of the data, and no one chose.
const RECORDED: [&str; 6] = [
    "from",
    "size",
    "rank",
    "subtype",
    "avoid_keywords",
    "fallback_for",
];

/// Lists them in words, if there are any. `is_meant` tells the keys of a path that were to change.
pub fn lost_choices(
    before: &Mapping,
    after: &Mapping,
    is_meant: impl Fn(&Path, &str) -> bool,
) -> Option<String> {
    let no_entry = CollectionMapping::default();
    let mut lost = Vec::new();
    for (name, old) in &before.collections {
        let new = after.collections.get(name).unwrap_or(&no_entry);
        let has_lost_a_name = old.keys.keys().any(|key| !new.keys.contains_key(key));
        if has_lost_a_name && !is_meant(&Path::default(), "keys") {
            lost.push(format!("`{name}` (keys)"));
        }
        for (path, field) in &old.fields {
            let now = new.fields.get(path);
            if now == Some(field) {
                continue;
            }
            let now = now.map(Field::to_table).unwrap_or_default();
            let mut keys = Vec::new();
            for (key, value) in field.to_table() {
                let is_chosen = !RECORDED.contains(&key.as_str());
                if is_chosen && now.get(&key) != Some(&value) && !is_meant(path, &key) {
                    keys.push(key);
                }
            }
            if !keys.is_empty() {
                lost.push(format!("`{name}: {path}` ({})", keys.join(", ")));
            }
        }
    }
    if lost.len() > MOST_NAMED {
        let more = lost.split_off(MOST_NAMED).len();
        lost.push(format!("and {more} more"));
    }
    (!lost.is_empty()).then(|| lost.join(", "))
}
