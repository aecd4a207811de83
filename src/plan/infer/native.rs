//! Lists and structs, for values regular enough that those hold them exactly.

use indexmap::IndexSet;

use super::collection::Inference;
use super::columns::Proposal;
use super::objects::keys_in_order;
use super::site::Site;
use crate::document::{Key, Kind, Kinds};
use crate::mapping::{Field, MappingNode, Nested, Path, Step, TypeName};
use crate::plan::case_style::{finished, sibling_words};
use crate::plan::decision::{Decision, Topic};
use crate::plan::namespace::Namespace;
use crate::plan::rules::budget::is_sparse_struct;
use crate::plan::rules::maps::map_evidence;
use crate::plan::rules::types::{groups, has_plain_binaries};
use crate::profile::Node;
use crate::target::{Gaps, StructField, Type};

/// Each level and leaf costs in every row, so past these JSON is the better column.
const MAX_LEVELS: usize = 30;
const MAX_PARTS: usize = 1000;

/// The parts of one native type, as entries of the full mapping.
struct NativeParts {
    /// The steps of the column's own path.
    top: usize,
    /// The mapping lists the parts.
    are_listed: bool,
    entries: Vec<(Path, Field)>,
}

impl Inference<'_> {
    /// The list or struct for values of these kinds, or `None` if they are too irregular.
    pub(super) fn native_type(
        &mut self,
        node: &Node,
        kinds: Kinds,
        listed: &MappingNode,
        site: &Site,
        are_listed: bool,
    ) -> Option<Type> {
        let mut parts = NativeParts {
            top: site.path.0.len(),
            are_listed,
            entries: Vec::new(),
        };
        let ty = self.part(node, kinds, listed, &site.path, &mut parts);
        if ty.is_some() {
            let entries = parts.entries.into_iter();
            self.schema
                .entries
                .extend(entries.map(|(path, part)| (path, part.into())));
        } else if !self.over_budget.contains_key(&site.path) {
            let what = "is too irregular or sparse for a list or struct, so it is JSON";
            let otherwise = Field::with_layout(Nested::Auto);
            self.decide(Decision::new(Topic::Json, &site.path, what).or_map(otherwise));
        }
        ty
    }

    fn part(
        &self,
        node: &Node,
        kinds: Kinds,
        listed: &MappingNode,
        path: &Path,
        parts: &mut NativeParts,
    ) -> Option<Type> {
        let is_too_large = path.0.len() - parts.top > MAX_LEVELS || parts.entries.len() > MAX_PARTS;
        if is_too_large || node.is_folded() {
            return None;
        }
        if kinds == Kind::Array.into() {
            let element =
                self.inner_part(node.elements(), listed, Step::Elements, path, parts, None)?;
            return Some(Type::List {
                element: element.into(),
            });
        }
        if kinds == Kind::Document.into() {
            return self.struct_part(node, listed, path, parts);
        }
        let choice = if parts.are_listed && listed.choice.ty.is_some() {
            listed.choice.clone()
        } else if groups(node, kinds).len() <= 1 && has_plain_binaries(node) {
            Field::default()
        } else {
            return None;
        };
        Some(Proposal::new(choice, kinds).scalar_type(node))
            .filter(|ty| *ty != Type::Json && !ty.is_native())
    }

    fn struct_part(
        &self,
        node: &Node,
        listed: &MappingNode,
        path: &Path,
        parts: &mut NativeParts,
    ) -> Option<Type> {
        let object = node.object.as_deref();
        let are_listed = parts.are_listed && listed.has_fields();
        let is_closed = are_listed && self.subject.is_closed;
        let is_map = listed
            .choice
            .map
            .unwrap_or(object.and_then(map_evidence).is_some());
        let has_data_keys = object.is_some_and(|object| object.data.is_some());
        if (is_map && !are_listed) || (has_data_keys && !is_closed) {
            return None;
        }
        let mut keys = keys_in_order(object, listed, is_closed);
        keys.retain(|key| !self.is_dropped(path, key));
        let names = self.member_names(&keys, listed);
        let mut fields = Vec::new();
        for (key, name) in keys.into_iter().zip(names) {
            let (inner, step) = (node.field(&key.0), Step::Field(key.clone()));
            let ty = self.inner_part(inner, listed, step, path, parts, Some(name.clone()))?;
            fields.push(StructField { name, key, ty });
        }
        if fields.is_empty() {
            return None;
        }
        let ty = Type::Struct { fields };
        (are_listed || !is_sparse_struct(node, ty.leaves().len())).then_some(ty)
    }

    /// The mapping's names come first, then those that are spelled so already, then the others.
    fn member_names(&self, keys: &IndexSet<Key>, listed: &MappingNode) -> Vec<String> {
        let mut wishes = Vec::new();
        let words = sibling_words(keys.iter().map(Key::lossy), self.case);
        for (index, (key, word)) in keys.iter().zip(words).enumerate() {
            let given = listed.field(key).choice.column.clone();
            let styled = finished(&word);
            let rank = (given.is_none(), styled != key.lossy(), key);
            wishes.push((rank, given.unwrap_or(styled), index));
        }
        wishes.sort();
        let mut namespace = Namespace::default();
        let mut names = vec![String::new(); keys.len()];
        for (_, wish, index) in wishes {
            names[index] = namespace.claim_numbered(&wish, str::to_owned);
        }
        names
    }

    fn inner_part(
        &self,
        node: &Node,
        above: &MappingNode,
        step: Step,
        path: &Path,
        parts: &mut NativeParts,
        column: Option<String>,
    ) -> Option<Type> {
        let (listed, path) = (above.child(&step), path.then(step));
        let kinds = if parts.are_listed && !listed.structure().is_empty() {
            listed.structure()
        } else if parts.are_listed && listed.choice.ty.is_some() {
            node.kinds() & Kinds::SCALARS
        } else {
            node.kinds()
        };
        let entry = parts.entries.len();
        parts.entries.push((
            path.clone(),
            Field {
                column,
                ..Field::default()
            },
        ));
        let ty = self.part(node, kinds, listed, &path, parts)?;
        if !ty.is_native() {
            parts.entries[entry].1.ty = Some(TypeName::from(&ty));
        }
        Some(ty)
    }
}

/// Where values of these kinds, in a place that exists `instances` times, have nulls.
pub(super) fn gaps(node: &Node, kinds: Kinds, instances: u64) -> Gaps {
    let lacks = |kind| kinds.has(kind) && node.count(kinds) < instances;
    let mut all = Gaps {
        null_lists: lacks(Kind::Array) || lacks(Kind::Vector),
        null_structs: lacks(Kind::Document),
        null_elements: false,
    };
    let mut add = |inner: &Node, instances| {
        let below = gaps(inner, inner.kinds(), instances);
        all.null_lists |= below.null_lists;
        all.null_structs |= below.null_structs;
        all.null_elements |= below.null_elements;
    };
    if let Some(object) = &node.object
        && kinds.has(Kind::Document)
    {
        // Under a null struct its lists are null too, so the instances are the outer ones.
        for field in &object.fields {
            add(field, instances);
        }
        // The counts of keys that are not told apart say nothing of any one of them.
        for values in object.collapsed.iter().chain(&object.data) {
            add(values, u64::MAX);
        }
    }
    if let Some(array) = &node.array
        && kinds.has(Kind::Array)
    {
        add(&array.element, array.element.total());
        all.null_elements |= array.element.count(Kind::Null) > 0;
    }
    all
}
