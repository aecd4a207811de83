//! Profile + mapping -> the schema. The mapping's choices come first, and the rules decide the
//! rest.
//!
//! One walk goes down a collection's profile with the mapping beside it, and gives each path a
//! route. Wherever the mapping is silent it asks a rule of [`super::rules`]. A pinned mapping
//! closes the walk, so that no rule is asked; [`super::extend`] is the step before it that opens
//! one again.

mod arrays;
mod collection;
mod columns;
mod extracted;
mod fresh_columns;
mod key;
mod native;
mod objects;
mod paths;
mod site;

use std::borrow::Cow;

use super::extend::extended;
use super::lints::{absent_entries, check_paths, unseen_drops};
use super::schema::{CollectionSchema, InferredSchema, Profiled};
use crate::error::{Error, Result};
use crate::mapping::{
    CollectionMapping, Drops, Mapping, MappingNode, SchemaOptions, Spelling, qualified_name,
};
use crate::profile::{Flags, Repeats};
use collection::InferenceInput;

/// What becomes of data that a pinned collection has no place for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnDrift {
    /// It overflows.
    Overflow,
    /// It gets tables and columns, and all earlier names and choices that can hold it stay.
    Extend,
}

/// Makes every choice that does not depend on a target.
pub fn infer(
    collections: &[Profiled],
    mapping: Option<&Mapping>,
    options: &SchemaOptions,
    on_drift: OnDrift,
) -> Result<InferredSchema> {
    let (no_mapping, no_entry) = (Mapping::default(), CollectionMapping::default());
    let mapping = mapping.unwrap_or(&no_mapping);
    mapping.check_case(options.case)?;
    let mut schema = InferredSchema {
        options: options.clone(),
        collections: Vec::new(),
        absent: absent_entries(mapping, collections)?,
        has_end_marker: false,
    };
    for found in collections {
        let entry = mapping.entry(found.database.as_deref(), &found.name);
        let choices = entry.map_or(&no_entry, |(_, choices)| choices);
        let mut collection = infer_collection(found, choices, options, on_drift)?;
        collection.unlisted = entry.is_none() && mapping.is_pinned();
        schema.collections.push(collection);
        schema.has_end_marker |= found.profile.root.has_anywhere(Flags::BACKSLASH_LINE);
    }
    schema.settle_names(mapping)?;
    Ok(schema)
}

fn infer_collection(
    found: &Profiled,
    choices: &CollectionMapping,
    options: &SchemaOptions,
    on_drift: OnDrift,
) -> Result<CollectionSchema> {
    choices.validate()?;
    let whole = &found.profile.root;
    if !choices.pinned && whole.instances > 0 {
        let name = qualified_name(found.database.as_deref(), &found.name);
        check_paths(choices, whole, &name)?;
    }

    let mut root = Cow::Borrowed(whole);
    let dropped = choices.dropped();
    if !dropped.is_empty() {
        root.to_mut().remove(&Drops::new(&dropped));
    }
    let layout = options.nested.unwrap_or_default();
    let repeats = Repeats::find(&root, &MappingNode::new(choices), layout);
    if !repeats.is_empty() {
        repeats.fold(root.to_mut());
    }

    let mut mapping = Cow::Borrowed(choices);
    if choices.pinned && on_drift == OnDrift::Extend {
        mapping = Cow::Owned(extended(choices, &root, options));
    }
    let subject = InferenceInput {
        found,
        root: &root,
        mapping: &mapping,
        options,
        is_closed: choices.pinned && on_drift == OnDrift::Overflow,
    };
    let mut schema = subject.infer()?;
    refuse_drops_within_text(choices, &schema)?;

    if whole.instances > 0 {
        schema.unseen_drops = unseen_drops(choices, whole);
    } else if !choices.pinned {
        schema.unsettled = Some(choices.clone());
    }
    // A full mapping has settled which columns are required.
    if options.infer_not_null && !choices.pinned {
        schema.require_filled_columns(choices);
    }
    schema.take_sql_clauses(&mapping);
    schema.ineffective = schema.ineffective_choices(&mapping);
    for (path, choice) in choices.fields.iter().filter(|(_, choice)| choice.drop) {
        schema.entries.insert(path.clone(), choice.clone());
    }
    Ok(schema)
}

/// A drop does not reach into JSON that is read from text, so the value would stay in the column.
fn refuse_drops_within_text(choices: &CollectionMapping, schema: &CollectionSchema) -> Result<()> {
    for (cell, column) in schema.shredding.cells.iter().zip(&schema.columns) {
        if !cell.parse.contains(&Spelling::Json) {
            continue;
        }
        for (path, choice) in &choices.fields {
            if choice.drop && path.0.starts_with(&column.path.0) {
                return Err(Error::Conflict(format!(
                    "{}: `{path}` cannot be dropped, since `{text}` holds its JSON as text; \
                     drop all of `{text}`",
                    choice.line,
                    text = column.path
                )));
            }
        }
    }
    Ok(())
}
