//! What becomes of subdocuments and arrays: strays, lone values, wide subdocuments and trees.

use std::borrow::Cow;

use super::maps::map_evidence;
use super::shapes::{is_embedding, is_geometry, is_pair};
use super::types::family;
use crate::document::{Key, Kind, Kinds};
use crate::profile::{Node, Object};

/// A subdocument that would bring more columns than this into its parent is a table instead.
pub const MAX_PREFIXED_COLUMNS: usize = 40;

/// Whether the subdocuments and arrays here are too few to be worth columns and tables: under a
/// tenth of the values, or a minority that is always empty.
pub fn are_strays(node: &Node) -> bool {
    let (nested, values) = (node.count(Kinds::NESTED), node.count(Kinds::VALUES));
    nested > 0 && (10 * nested < values || (node.empties() == nested && 2 * nested < values))
}

/// The kinds that stand alone here where other documents have an array of them.
pub fn lone_kinds(node: &Node) -> Kinds {
    let Some(array) = &node.array else {
        return Kinds::NONE;
    };
    let others = node.kinds().minus(Kind::Array.into());
    let in_arrays = |kind: &Kind| family(*kind).overlaps(array.element.kinds());
    others.iter().filter(in_arrays).collect()
}

/// Whether these subdocuments would bring too many columns into their parent's table.
pub fn is_wide(object: &Object) -> bool {
    prefixed_columns(object) > MAX_PREFIXED_COLUMNS
}

/// About how many columns the fields bring, once their own wide subdocuments have left.
fn prefixed_columns(object: &Object) -> usize {
    let mut columns = 0;
    for field in &object.fields {
        let is_whole = field.is_folded() || is_geometry(field) || is_embedding(field);
        if is_whole || are_strays(field) || !field.kinds().overlaps(Kinds::NESTED) {
            columns += 1;
            continue;
        }
        let beside = field.kinds().minus(lone_kinds(field));
        columns += usize::from(beside.overlaps(Kinds::SCALARS)) + 2 * usize::from(is_pair(field));
        if let Some(inner) = &field.object
            && beside.has(Kind::Document)
            && map_evidence(inner).is_none()
        {
            let brought = prefixed_columns(inner);
            columns += if brought > MAX_PREFIXED_COLUMNS {
                0
            } else {
                brought
            };
        }
    }
    columns
}

/// Whether the elements of the arrays here, which stand under `key`, have such arrays again.
pub fn is_tree(node: &Node, key: &Key) -> bool {
    let (mut level, mut depth) = (node, 0);
    let mut top: Option<&Object> = None;
    loop {
        // A subdocument in place of an array would be a node that the table has no row for.
        if level.kinds().has(Kind::Document) || level.is_folded() {
            return false;
        }
        let Some(element) = level
            .array
            .as_ref()
            .and_then(|it| it.element.object.as_deref())
        else {
            return depth >= 2;
        };
        if map_evidence(element).is_some() {
            return false;
        }
        // Elements that have no field in common are two things of one name. In one table, a count
        // of either would be wrong.
        let top = *top.get_or_insert(element);
        let keys = element.keys.keys();
        if depth == 1 && !keys.is_empty() && keys.iter().all(|it| top.field(&it.0).is_none()) {
            return false;
        }
        depth += 1;
        match element.field(&key.0) {
            Some(inner) => level = inner,
            None => return depth >= 2,
        }
    }
}

/// What the rows of an array's table hold: the elements and the `lone` values, and for a tree under
/// `tree_key` the elements at every depth.
pub fn array_rows<'n>(node: &'n Node, lone: Kinds, tree_key: Option<&Key>) -> Cow<'n, Node> {
    let mut rows = Cow::Borrowed(node.elements());
    if !lone.is_empty() {
        rows.to_mut().merge(node.only(lone));
    }
    let Some(key) = tree_key else {
        return rows;
    };
    let mut all = Node::default();
    let mut next = Some(rows.into_owned());
    while let Some(mut level) = next {
        next = level.take_elements_of(key);
        all.merge(level);
    }
    Cow::Owned(all)
}
