//! Applies what patterns choose for paths to the paths that one collection has.
//!
//! A pattern is for many collections, so a choice that does not suit this one is left out, where
//! the same choice in the collection's own entry would be refused.

use crate::error::Result;
use crate::mapping::{CollectionMapping, Field, Path};
use crate::plan::lints::is_seen;
use crate::plan::schema::CollectionSchema;
use crate::profile::Object;

/// Infers a collection with `infer`, under its own choices and those of its patterns.
pub(super) fn with_patterns(
    choices: &CollectionMapping,
    root: &Object,
    is_closed: bool,
    infer: impl Fn(&CollectionMapping) -> Result<CollectionSchema>,
) -> Result<CollectionSchema> {
    let mut patterns = choices.fields_by_specificity();
    patterns.retain(|(path, _)| path.is_pattern());
    patterns.extend(choices.inherited.iter().map(|it| (&it.path, &it.field)));
    patterns.retain(|(_, field)| field.without_protection() != Field::default());
    if patterns.is_empty() {
        return infer(choices);
    }

    // A path that is spelled out can shape the tables, as it would in the collection's own entry.
    let mut paths = Vec::new();
    for (path, field) in &patterns {
        if !is_closed && !path.is_pattern() && is_seen(root, path, field) {
            paths.push((*path).clone());
        }
    }
    let mut mapping = applied(choices, &patterns, &paths);
    let mut schema = infer(&mapping)?;
    // `**` stands for the paths that then have a place.
    let placed = schema.entries.keys().filter(|path| !path.is_root());
    paths.extend(placed.cloned());
    let wider = applied(choices, &patterns, &paths);
    if wider != mapping {
        mapping = wider;
        schema = infer(&mapping)?;
    }

    let mut idle = Vec::new();
    for setting in &schema.ineffective {
        let is_own = choices
            .fields
            .get(&setting.path)
            .is_some_and(|it| setting.is_in(it));
        if let Some(field) = mapping.fields.get_mut(&setting.path).filter(|_| !is_own) {
            (setting.remove)(field);
            idle.push(setting.clone());
        }
    }
    if !idle.is_empty() {
        let is_listed = |path: &Path| choices.fields.contains_key(path);
        (mapping.fields).retain(|path, field| is_listed(path) || *field != Field::default());
        schema = infer(&mapping)?;
        schema.idle = idle;
    }
    Ok(schema)
}

/// The entry, with what the patterns choose for these paths.
fn applied(
    choices: &CollectionMapping,
    patterns: &[(&Path, &Field)],
    paths: &[Path],
) -> CollectionMapping {
    let mut mapping = choices.clone();
    for path in paths {
        for (_, field) in patterns.iter().filter(|(it, _)| it.stands_for(path)) {
            let entry = mapping.fields.entry(path.clone()).or_default();
            entry.fall_back_on(field);
        }
    }
    mapping
}
