//! Recognising the shapes that get something better than a child table of columns.

use super::types::groups;
use crate::document::{Kind, Kinds};
use crate::profile::{Flags, Node, Object};

const PAIR_MIN_ARRAYS: u64 = 20;
/// No model gives longer ones, and a lone huge array is better as rows than as one cell.
const EMBEDDING_LENGTHS: std::ops::RangeInclusive<i64> = 64..=65_536;

/// Why the keys of these subdocuments are data rather than names, if they are.
pub fn map_evidence(object: &Object) -> Option<&'static str> {
    if object.crowded_out {
        return Some("the collection has too many distinct paths");
    }
    if object.collapsed.is_some() {
        return Some("it has too many distinct keys for columns");
    }
    let keys = object.keys.keys();
    let data_like = keys.iter().filter(|key| looks_like_data(&key.0)).count();
    if data_like > 0
        && (data_like == keys.len() || (keys.len() >= 10 && 10 * data_like >= 9 * keys.len()))
    {
        return Some("its keys look like data");
    }
    let kinds = object
        .fields
        .iter()
        .fold(Kinds::NONE, |kinds, field| kinds | field.kinds());
    let entries: u64 = object.fields.iter().map(Node::total).sum();
    let one_type = kinds
        .iter()
        .next()
        .is_some_and(|first| kinds.is_within(family(first)));
    if keys.len() >= 20
        && one_type
        && 10 * entries <= keys.len() as u64 * object.instances.saturating_sub(object.empties)
    {
        return Some("each document has few of its many keys");
    }
    let alike = |pair: &[Node]| match (&pair[0].object, &pair[1].object) {
        (Some(a), Some(b)) => {
            let (a, b) = (&a.keys, &b.keys);
            !a.keys().is_empty()
                && a.keys().len() == b.keys().len()
                && a.keys().iter().all(|key| b.find(&key.0).is_some())
        }
        _ => false,
    };
    (keys.len() >= 4 && kinds == Kind::Document.into() && object.fields.windows(2).all(alike))
        .then_some("its values are all alike")
}

/// The kinds that count as one type with this one.
pub fn family(kind: Kind) -> Kinds {
    let text = Kinds::of(&[Kind::String, Kind::ObjectId]);
    [Kinds::NUMBERS, text]
        .into_iter()
        .find(|family| family.has(kind))
        .unwrap_or(kind.into())
}

/// Whether a key is a number, date, id, hash or e-mail address.
pub fn looks_like_data(key: &[u8]) -> bool {
    let unsigned = key.strip_prefix(b"-").unwrap_or(key);
    let number_or_date = unsigned.first().is_some_and(u8::is_ascii_digit)
        && unsigned
            .iter()
            .all(|byte| byte.is_ascii_digit() || b"-/.:_+ TZWQ".contains(byte));
    let hash = key.len() >= 16
        && key
            .iter()
            .all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    // Names rarely go back and forth between letters and digits; random ids do.
    let switches = key
        .windows(2)
        .filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit())
        .count();
    let token = key.len() >= 12
        && switches >= 5
        && key
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-');
    let address = key
        .iter()
        .position(|byte| *byte == b'@')
        .is_some_and(|at| at > 0 && key.len() - at > 4);
    number_or_date || hash || token || address
}

/// Whether every subdocument here is a GeoJSON geometry.
pub fn is_geometry(node: &Node) -> bool {
    let Some(object) = node
        .object
        .as_ref()
        .filter(|object| object.collapsed.is_none())
    else {
        return false;
    };
    let count = |key: &str, kind| {
        object
            .field(key.as_bytes())
            .map_or(0, |field| field.count(kind))
    };
    let members: [&[u8]; 5] = [b"type", b"coordinates", b"geometries", b"bbox", b"crs"];
    count("type", Kind::String) == object.instances
        && object
            .field(b"type")
            .is_some_and(|field| !field.flags.has(Flags::NO_GEOMETRY))
        && count("coordinates", Kind::Array) + count("geometries", Kind::Array) >= object.instances
        && object
            .keys
            .keys()
            .iter()
            .all(|key| members.contains(&key.0.as_slice()))
}

pub fn is_pair(node: &Node) -> bool {
    fixed_length_of_numbers(node) == Some(2) && node.count(Kind::Array) >= PAIR_MIN_ARRAYS
}

pub fn is_embedding(node: &Node) -> bool {
    fixed_length_of_numbers(node).is_some_and(|length| EMBEDDING_LENGTHS.contains(&length))
}

/// The one length of arrays that hold only numbers, all of which one column can take.
fn fixed_length_of_numbers(node: &Node) -> Option<i64> {
    fixed_length(node).filter(|_| node.count(Kinds::NUMBERS) == 0)
}

/// The same, whatever stands beside the arrays.
pub fn fixed_length(node: &Node) -> Option<i64> {
    let array = node.array.as_ref()?;
    let element = &array.element;
    let only_numbers = element.count(Kinds::NUMBERS) == element.total()
        && groups(element, element.kinds()).len() == 1;
    (only_numbers && array.lengths.low == array.lengths.high).then_some(array.lengths.low)
}
