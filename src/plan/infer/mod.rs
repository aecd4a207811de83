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
mod patterns;
mod site;

use std::borrow::Cow;

use super::extend::extended;
use super::lints::{PatternUses, absent_entries, check_paths, unseen_drops};
use super::schema::{CollectionSchema, InferredSchema, Profiled};
use crate::error::{Error, Result};
use crate::mapping::{
    CollectionMapping, Drops, Mapping, MappingNode, SchemaOptions, Spelling, Step,
};
use crate::profile::{Flags, Repeats};
use collection::InferenceInput;
use patterns::with_patterns;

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
    let no_mapping = Mapping::default();
    let mapping = mapping.unwrap_or(&no_mapping);
    if !options.evolve || !mapping.is_pinned() || on_drift == OnDrift::Extend {
        return infer_once(collections, mapping, options, on_drift);
    }
    // Holding the data to the extended mapping gives just what `plan` and `convert` would.
    let extended = infer_once(collections, mapping, options, OnDrift::Extend)?;
    extended.check_choices()?;
    let evolved = extended.to_mapping();
    let mut schema = infer_once(collections, &evolved, options, OnDrift::Overflow)?;
    schema.mapping_changes = mapping.changes(&evolved);
    for (collection, fresh) in schema.collections.iter_mut().zip(extended.collections) {
        collection.decisions = fresh.decisions;
    }
    Ok(schema)
}

fn infer_once(
    collections: &[Profiled],
    mapping: &Mapping,
    options: &SchemaOptions,
    on_drift: OnDrift,
) -> Result<InferredSchema> {
    mapping.check_case(options.case)?;
    mapping.validate()?;
    let (carried, absent) = absent_entries(mapping, collections)?;
    let mut schema = InferredSchema {
        options: options.clone(),
        collections: Vec::new(),
        carried,
        absent,
        unmatched: Vec::new(),
        mapping_changes: Vec::new(),
        has_end_marker: false,
        parts: Default::default(),
    };
    let is_pinned = mapping.is_pinned();
    let mut uses = PatternUses::default();
    for found in collections {
        let choices = mapping.choices(found.database.as_deref(), &found.name);
        let mut collection = infer_collection(found, &choices, options, on_drift)?;
        uses.add(found, &choices, &collection);
        let own = mapping.layers(found.database.as_deref(), &found.name).own;
        collection.unlisted = own.is_none() && is_pinned;
        if found.profile.root.instances == 0 && !choices.pinned {
            collection.unsettled = Some(own.map(|(_, own)| own.clone()).unwrap_or_default());
        }
        collection.compact(&schema.parts);
        schema.collections.push(collection);
        schema.has_end_marker |= found.profile.root.has_anywhere(Flags::BACKSLASH_LINE);
    }
    uses.check(mapping, &mut schema)?;
    schema.settle_names(mapping)?;
    Ok(schema)
}

fn infer_collection(
    found: &Profiled,
    choices: &CollectionMapping,
    options: &SchemaOptions,
    on_drift: OnDrift,
) -> Result<CollectionSchema> {
    let whole = &found.profile.root;
    if !choices.pinned && whole.instances > 0 {
        check_paths(choices, whole, &found.full_name())?;
    }
    let mut root = Cow::Borrowed(whole);
    let dropped = choices.dropped();
    if !dropped.is_empty() {
        root.to_mut().remove(Drops::new(&dropped).root());
    }
    let is_closed = choices.pinned && on_drift == OnDrift::Overflow;
    let mut schema = with_patterns(choices, &root, is_closed, |mapping| {
        let subject = InferenceInput {
            found,
            root: &root,
            mapping,
            options,
            is_closed,
        };
        infer_tables(subject)
    })?;
    refuse_protection_within_text(choices, &schema)?;
    if whole.instances > 0 {
        schema.unseen_drops = unseen_drops(choices, whole);
    }
    // These are for the next input too, whatever became of them in this one.
    for (path, choice) in &choices.fields {
        if choice.is_dropped() || path.is_pattern() {
            schema.entries.insert(path.clone(), choice.clone().into());
        } else if choice.speaks_of_protection() {
            let entry = schema.entries.entry(path.clone()).or_default();
            entry.protect_as(choice);
        }
    }
    Ok(schema)
}

/// The mapping has taken in what patterns say of its paths.
fn infer_tables(subject: InferenceInput) -> Result<CollectionSchema> {
    let (choices, options) = (subject.mapping, subject.options);
    let mut root = Cow::Borrowed(subject.root);
    let layout = options.nested.unwrap_or_default();
    let repeats = Repeats::find(&root, &MappingNode::new(choices), layout);
    if !repeats.is_empty() {
        repeats.fold(root.to_mut());
    }

    let mut mapping = Cow::Borrowed(choices);
    if choices.pinned && !subject.is_closed {
        mapping = Cow::Owned(extended(choices, &root, options));
    }
    let mut schema = InferenceInput {
        root: &root,
        mapping: &mapping,
        ..subject
    }
    .infer()?;
    // A full mapping has settled which columns are required.
    if options.infer_not_null && !choices.pinned {
        schema.require_filled_columns(choices);
    }
    schema.take_sql_clauses(&mapping);
    if root.instances > 0 || choices.pinned {
        schema.ineffective = schema.ineffective_choices(&mapping);
    }
    for (path, choice) in &mapping.fields {
        if choice.references.is_some() && !path.is_pattern() && !schema.drops.covers(path) {
            schema.references.push((path.clone(), choice.clone()));
        }
    }
    Ok(schema)
}

/// A drop or mask does not reach into JSON that is read from text, so the value would stay in the
/// column.
fn refuse_protection_within_text(
    choices: &CollectionMapping,
    schema: &CollectionSchema,
) -> Result<()> {
    for (cell, column) in schema.shredding.cells.iter().zip(&schema.columns) {
        if !cell.parse.contains(&Spelling::Json) {
            continue;
        }
        let text = &column.path;
        for (path, field) in choices.rules(|field| field.protects().then(|| field.clone())) {
            // `**` reaches into all that lies below the steps before it.
            let fixed = path.0.split(|step| *step == Step::Anywhere).next();
            let reaches = path.is_pattern() && fixed.is_some_and(|it| text.0.starts_with(it));
            if reaches || (path.0.starts_with(&text.0) && path != *text) {
                let done = if field.is_dropped() {
                    "dropped"
                } else {
                    "masked"
                };
                return Err(Error::Conflict(format!(
                    "{}: `{path}` cannot be {done}, since `{text}` holds its JSON as text; \
                     drop all of `{text}`",
                    field.line
                )));
            }
        }
    }
    Ok(())
}
