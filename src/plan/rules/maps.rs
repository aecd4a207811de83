//! Which subdocuments are maps, whose keys are data and become rows rather than columns.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::types::family;
use crate::document::{Key, Kind, Kinds, has_both_cases, is_random_id, looks_like_data};
use crate::profile::{Node, Object};

/// Why the keys of these subdocuments are data rather than names, if they are.
pub fn map_evidence(object: &Object) -> Option<&'static str> {
    if object.collapsed.is_some() {
        Some("it has too many distinct keys for columns")
    } else if object.data.is_some() && 10 * object.with_data_keys >= object.instances {
        Some("it has addresses or ids as keys")
    } else if are_mostly_data(object.keys.keys(), looks_like_data) {
        Some("its keys look like data")
    } else if is_sparse(object) {
        Some("each document has few of its many keys")
    } else if are_alike(&object.fields) {
        Some("its values are alike")
    } else {
        None
    }
}

/// For each field of the documents themselves, whether its key is data.
///
/// A root is never a map as a whole for the sake of some of its keys, since its other fields would
/// lose their columns. A column for each year is usual there, so only a file that is one object
/// is judged as a subdocument is.
pub fn root_map_keys(root: &Object) -> Vec<bool> {
    let keys = root.keys.keys();
    if root.instances == 1 && root.keys.find(b"_id").is_none() && are_alike(&root.fields) {
        return vec![true; keys.len()];
    }
    let test: fn(&[u8]) -> bool = match root.instances {
        1 => looks_like_data,
        _ => is_random_id,
    };
    if are_mostly_data(keys, test) {
        return marked_as_data(keys, test);
    }
    vec![false; keys.len()]
}

/// Whether all keys pass the test, or four or more that are half of them.
fn are_mostly_data(keys: &[Key], test: fn(&[u8]) -> bool) -> bool {
    let marks = marked_as_data(keys, test);
    let data = marks.iter().filter(|is_data| **is_data).count();
    data > 0 && (data == keys.len() || (data >= 4 && 2 * data >= keys.len()))
}

/// Some random ids happen to look like words. Those are known by having the length of the others.
fn marked_as_data(keys: &[Key], test: fn(&[u8]) -> bool) -> Vec<bool> {
    let mut ids_by_length = BTreeMap::<usize, usize>::new();
    for key in keys.iter().filter(|key| is_random_id(&key.0)) {
        *ids_by_length.entry(key.0.len()).or_default() += 1;
    }
    let has_twins = |key: &[u8]| ids_by_length.get(&key.len()).is_some_and(|ids| *ids >= 3);
    let is_data = |key: &Key| test(&key.0) || (has_both_cases(&key.0) && has_twins(&key.0));
    keys.iter().map(is_data).collect()
}

/// Whether there are many keys, of which each subdocument has few.
fn is_sparse(object: &Object) -> bool {
    let (mut kinds, mut entries) = (Kinds::NONE, 0);
    for field in &object.fields {
        kinds = kinds | field.kinds();
        entries += field.total();
    }
    // Names of attributes have values of several types, so those need to be much sparser.
    let one_in = match kinds.iter().next() {
        Some(first) if kinds.is_within(family(first)) => 4,
        Some(_) if kinds.is_within(Kinds::SCALARS) => 50,
        _ => return false,
    };
    let keys = object.fields.len() as u64;
    keys >= 20 && one_in * entries <= keys * (object.instances - object.empties)
}

/// Whether six or more values are subdocuments, or arrays of them, that are mostly alike.
fn are_alike(values: &[Node]) -> bool {
    let mut shapes = Vec::new();
    let (mut empty, mut other) = (0, 0);
    for value in values {
        match field_names(value) {
            Some(names) if names.is_empty() => empty += 1,
            Some(names) => shapes.push(names),
            None if value.kinds().is_empty() => {}
            None => other += 1,
        }
    }
    if shapes.len() < 2 || shapes.len() + empty < 6 || 10 * other > values.len() {
        return false;
    }
    let mut holders = HashMap::<&[u8], usize>::default();
    for name in shapes.iter().flatten() {
        *holders.entry(name).or_default() += 1;
    }
    // An optional field need not be in most values, but it is in more than one.
    let is_shared = |name: &&&[u8]| holders[**name] >= 2 && 3 * holders[**name] >= shapes.len();
    let is_usual = |name: &&[u8]| 2 * holders[*name] > shapes.len();
    let is_typical = |names: &&Vec<&[u8]>| {
        names.iter().any(is_usual) && 2 * names.iter().filter(is_shared).count() >= names.len()
    };
    4 * shapes.iter().filter(is_typical).count() >= 3 * shapes.len()
}

/// The names within a value that is only ever a subdocument, or an array of them.
fn field_names(value: &Node) -> Option<Vec<&[u8]>> {
    let is_nested = |node: &Node| !node.kinds().is_empty() && node.kinds().is_within(Kinds::NESTED);
    let elements = value.array.as_ref().map(|array| &array.element);
    let has_other_elements =
        elements.is_some_and(|element| !element.kinds().is_within(Kind::Document.into()));
    if !is_nested(value) || has_other_elements || value.is_folded() {
        return None;
    }
    let mut names = Vec::new();
    for object in value.objects() {
        names.extend(object.keys.keys().iter().map(|key| &key.0[..]));
        if object.collapsed.is_some() || object.data.is_some() {
            names.push(b"*");
        }
    }
    names.sort_unstable();
    names.dedup();
    Some(names)
}
