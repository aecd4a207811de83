//! Widens a full mapping until what it lists holds a later dump.
//!
//! This is the step before inference in `unbson plan`. It changes only entries that are there, and
//! keeps each name and choice that can hold the data. Inference then adds the paths that are new.

mod columns;

use indexmap::IndexMap;

use super::case_style::source_word;
use super::listed_shape::lone_kinds;
use super::rules::key::{TEXT_KEY, node_at, usual_key};
use super::rules::nesting::array_rows;
use super::rules::shapes::fixed_length;
use super::rules::types::{groups, has_plain_binaries, natural_type};
use crate::document::{Kind, Kinds};
use crate::mapping::{
    Case, CollectionMapping, Field, MappingNode, Mixed, Path, SchemaOptions, Step, TypeName,
};
use crate::profile::{Node, Object};
use crate::target::Type;
use columns::{grown_column, grown_type, hold_all_in_one, hold_each_type};

/// The mapping with its columns, pairs, lists and key made to hold the documents of `root`.
pub fn extended(
    mapping: &CollectionMapping,
    root: &Object,
    options: &SchemaOptions,
) -> CollectionMapping {
    let mut extended = mapping.clone();
    let mut extension = Extension {
        fields: &mut extended.fields,
        key: mapping.primary_key.clone().unwrap_or_default(),
        mixed: options.mixed.unwrap_or_default(),
        case: options.case.unwrap_or_default(),
    };
    // The usual key may give way to the row number, as it could have from the start.
    let is_usual = extension.key == [usual_key(root)] || extension.key == [Path::field("_id")];
    let holds_key = extension.key(root, is_usual);
    if is_usual {
        extended.primary_key = if holds_key { None } else { Some(Vec::new()) };
    }
    if !holds_key {
        extension.key.clear();
    }
    extension.object(root, &MappingNode::new(mapping), &Path::default());
    extended
}

struct Extension<'m> {
    fields: &'m mut IndexMap<Path, Field>,
    key: Vec<Path>,
    mixed: Mixed,
    case: Case,
}

impl Extension<'_> {
    /// Makes each column of the key take all kinds of its field, and says whether each can.
    fn key(&mut self, root: &Object, may_give_way: bool) -> bool {
        for path in &self.key {
            let node = node_at(root, path);
            let Some(column) = self.fields.get_mut(path) else {
                continue;
            };
            let kinds = column.from.unwrap_or_default() | node.kinds();
            // The text of a subdocument or date could equal a text that is a key too.
            let is_text = column.ty == Some(TypeName::Exactly(Type::String));
            if is_text && !kinds.is_within(TEXT_KEY) && kinds.iter().count() > 1 {
                return false;
            }
            let is_integer = matches!(column.ty, Some(TypeName::Exactly(Type::Int { .. })));
            let are_numbers = kinds.is_within(Kinds::NUMBERS);
            // A chosen key has no other way: each value must equal an integer, or the run fails.
            let must_stay = !may_give_way && is_integer;
            *column = match grown_column(column, node) {
                Some(grown) => grown,
                None if kinds.is_within(TEXT_KEY) => column.retyped(Type::String, kinds),
                None if are_numbers && are_integers(node, kinds) => {
                    column.retyped(Type::INT64, kinds)
                }
                None if are_numbers && groups(node, kinds).len() == 1 => {
                    column.retyped(natural_type(node, kinds), kinds)
                }
                None if must_stay && kinds.is_within(TEXT_KEY | Kinds::NUMBERS) => {
                    column.retyped(Type::INT64, kinds)
                }
                None => return false,
            };
        }
        true
    }

    fn object(&mut self, object: &Object, listed: &MappingNode, path: &Path) {
        for key in listed.keys() {
            let node = object.field(&key.0).unwrap_or(Node::unseen());
            self.path(
                node,
                listed.field(key),
                &path.then(Step::Field(key.clone())),
            );
        }
        if listed.has(&Step::Values) {
            // Beside listed fields, a map takes the keys that are data, or else all other keys.
            let only_data = listed.choice.fields_table.is_some();
            let values = object.values_without(|key| only_data || !listed.field(key).is_blank());
            self.path(
                &values,
                listed.child(&Step::Values),
                &path.then(Step::Values),
            );
        }
    }

    fn path(&mut self, node: &Node, listed: &MappingNode, path: &Path) {
        let key = path.last_key();
        if node.is_folded() && listed.lists_structure() && listed.choice.extract.is_empty() {
            return self.forget(path);
        }
        let lone = lone_kinds(node, listed, false);
        let mut native = Kinds::NONE;
        for (column, kinds) in listed.listed_columns() {
            if column.ty == Some(TypeName::Native) && !listed.is_reshaped() {
                self.native(node, kinds, listed, path);
                native = native | kinds;
            }
        }
        if !self.key.contains(path) {
            self.columns(&node.only(node.kinds().minus(lone)), listed, path);
        }
        if listed.choice.pair.len() == 2 {
            self.pair(node, listed, path);
        }
        if let Some(object) = node.object.as_ref().filter(|_| !native.has(Kind::Document)) {
            self.object(object, listed, path);
        }
        if listed.has(&Step::Elements) && !is_part(&Step::Elements, native) {
            let rows = array_rows(node, lone, key.filter(|_| listed.choice.tree));
            self.path(
                &rows,
                listed.child(&Step::Elements),
                &path.then(Step::Elements),
            );
        }
    }

    fn columns(&mut self, node: &Node, listed: &MappingNode, path: &Path) {
        let Some(entry) = self
            .fields
            .get_mut(path)
            .filter(|entry| entry.from.is_some())
        else {
            return;
        };
        let is_alone = listed.structure().is_within(listed.held())
            && !listed.is_reshaped()
            && entry
                .also
                .iter()
                .all(|other| other.copy || other.placeholders);
        if self.mixed == Mixed::Auto && is_alone {
            hold_all_in_one(entry, node, &source_word(path), self.case);
        } else {
            hold_each_type(entry, node);
        }
    }

    /// Widens the two columns of a pair or, if the arrays are no pairs any more, gives them a
    /// table.
    fn pair(&mut self, node: &Node, listed: &MappingNode, path: &Path) {
        let choice = listed.choice;
        if node.array.is_none() {
            return;
        }
        let grown = choice
            .pair
            .iter()
            .map(|part| grown_column(part, node.elements()));
        let grown: Option<Vec<_>> = grown.collect();
        let Some(entry) = self.fields.get_mut(path) else {
            return;
        };
        if let (Some(parts), Some(2)) = (grown, fixed_length(node)) {
            entry.pair = parts;
            return;
        }
        entry.pair.clear();
        // The table must take the earlier pairs too.
        let element = Field {
            ty: choice.pair[0].ty.clone(),
            from: choice.pair[0].from,
            ..Field::default()
        };
        let path = path.then(Step::Elements);
        self.fields.insert(path.clone(), element);
        let blank = MappingNode::default();
        let lone = lone_kinds(node, &blank, false).minus(listed.held());
        self.columns(&array_rows(node, lone, None), &blank, &path);
    }

    /// Widens the parts of a list or struct or, if no such type holds the values, makes it JSON.
    fn native(&mut self, node: &Node, own: Kinds, listed: &MappingNode, path: &Path) {
        let is_alone = listed.choice.from == Some(own) && listed.structure().is_within(own);
        let has_other_kinds =
            self.mixed == Mixed::Auto && is_alone && !node.kinds().is_within(listed.held());
        if !has_other_kinds && self.native_parts(&node.only(own), own, listed, path) {
            return;
        }
        self.fields.retain(|other, field| {
            let below = other.0.strip_prefix(&path.0[..]).and_then(<[_]>::first);
            !field.is_placed() || !below.is_some_and(|step| is_part(step, own))
        });
        if let Some(entry) = self.fields.get_mut(path) {
            let column = match entry.also.iter_mut().find(|it| it.from == Some(own)) {
                Some(column) => column,
                None => entry,
            };
            *column = column.retyped(Type::Json, own);
        }
    }

    /// Leaves a path to be inferred afresh, as the profile no longer tells its parts apart.
    fn forget(&mut self, path: &Path) {
        self.fields
            .retain(|other, field| !field.is_placed() || !other.0.starts_with(&path.0));
    }

    fn native_parts(&mut self, node: &Node, own: Kinds, listed: &MappingNode, path: &Path) -> bool {
        for (step, part) in listed
            .children
            .iter()
            .filter(|(step, _)| is_part(step, own))
        {
            let inner = match step {
                Step::Field(key) => node.field(&key.0),
                _ => node.elements(),
            };
            let path = path.then(step.clone());
            let Some(TypeName::Exactly(ty)) = &part.choice.ty else {
                if inner.kinds().is_within(part.structure())
                    && self.native_parts(inner, part.structure(), part, &path)
                {
                    continue;
                }
                return false;
            };
            let is_plain = inner.kinds().is_within(Kinds::SCALARS) && has_plain_binaries(inner);
            match (grown_type(ty, inner), self.fields.get_mut(&path)) {
                (Some(grown), Some(entry)) if is_plain => entry.ty = Some(TypeName::Exactly(grown)),
                _ => return false,
            }
        }
        true
    }
}

/// Whether each of these numbers equals an integer of 64 bits.
fn are_integers(node: &Node, numbers: Kinds) -> bool {
    let doubles = node.doubles;
    let are_in_range = doubles.low > i64::MIN as f64 && doubles.high < i64::MAX as f64;
    !numbers.has(Kind::Decimal) && doubles.places() == Some(0) && are_in_range
}

/// Whether the step leads into a list or struct of these kinds, and not to what stands beside it.
fn is_part(step: &Step, native: Kinds) -> bool {
    match step {
        Step::Elements => native.has(Kind::Array),
        _ => native.has(Kind::Document),
    }
}
