//! The shapes that get something better than a child table: geometries, pairs and embeddings.

use super::types::groups;
use crate::document::{Kind, Kinds};
use crate::profile::{Forms, Node};

/// Fewer arrays than this may have two elements each by chance.
const PAIR_MIN_ARRAYS: u64 = 20;
/// No model gives longer ones, and a lone huge array is better as rows than as one cell.
const EMBEDDING_LENGTHS: std::ops::RangeInclusive<i64> = 64..=65_536;

/// Whether every subdocument here is a GeoJSON geometry.
pub fn is_geometry(node: &Node) -> bool {
    const MEMBERS: [&[u8]; 5] = [b"type", b"coordinates", b"geometries", b"bbox", b"crs"];
    let Some(object) = &node.object else {
        return false;
    };
    let keys = object.keys.keys();
    let has_other_members = object.collapsed.is_some()
        || object.data.is_some()
        || keys.iter().any(|key| !MEMBERS.contains(&&key.0[..]));
    let Some(names) = object.field(b"type").and_then(Node::texts) else {
        return false;
    };
    let arrays = |key: &[u8]| object.field(key).map_or(0, |it| it.count(Kind::Array));
    !has_other_members
        && names.are(Forms::GEOMETRY)
        && names.formed == object.instances
        && arrays(b"coordinates") + arrays(b"geometries") >= object.instances
}

pub fn is_pair(node: &Node) -> bool {
    fixed_length(node) == Some(2)
        && node.count(Kinds::NUMBERS) == 0
        && node.count(Kind::Array) >= PAIR_MIN_ARRAYS
}

pub fn is_embedding(node: &Node) -> bool {
    fixed_length(node).is_some_and(|length| EMBEDDING_LENGTHS.contains(&length))
        && node.count(Kinds::NUMBERS) == 0
}

/// The one length of the arrays here, if they hold only numbers that one column can take.
pub fn fixed_length(node: &Node) -> Option<i64> {
    let array = node.array.as_ref()?;
    let element = &array.element;
    let has_only_numbers = element.count(Kinds::NUMBERS) == element.total()
        && groups(element, element.kinds()).len() == 1;
    if !has_only_numbers || array.lengths.low != array.lengths.high {
        return None;
    }
    Some(array.lengths.low)
}
