//! Which field is a collection's key, and which values can be one.

use super::types::groups;
use crate::document::{Kind, Kinds};
use crate::mapping::{Path, Step};
use crate::profile::{Node, Object};

/// The kinds whose text tells them apart, so that a mix of them is one text key.
pub const TEXT_KEY: Kinds = Kinds::of(&[Kind::Int, Kind::String, Kind::ObjectId, Kind::Uuid]);

/// `_id`, or `id` in documents from elsewhere that have only that.
pub fn usual_key(root: &Object) -> Path {
    let has = |key: &[u8]| {
        root.keys
            .find(key)
            .is_some_and(|it| !root.fields[it].kinds().is_empty())
    };
    Path::field(if has(b"id") && !has(b"_id") {
        "id"
    } else {
        "_id"
    })
}

pub fn is_key_type(node: &Node) -> bool {
    const KEYLESS: Kinds = Kinds::of(&[Kind::Special, Kind::Vector, Kind::Array]);
    let kinds = node.kinds();
    kinds.is_within(TEXT_KEY) || (groups(node, kinds).len() == 1 && !kinds.overlaps(KEYLESS))
}

/// What was seen at a path of field names.
pub fn node_at<'p>(root: &'p Object, path: &Path) -> &'p Node {
    let mut node: Option<&Node> = None;
    for step in &path.0 {
        let Step::Field(key) = step else {
            return Node::unseen();
        };
        node = Some(match node {
            Some(above) => above.field(&key.0),
            None => root.field(&key.0).unwrap_or(Node::unseen()),
        });
    }
    node.unwrap_or(Node::unseen())
}
