//! What a mapping and the data say together of one path, where inferring and extending must agree.

use super::rules::nesting;
use crate::document::{Kind, Kinds};
use crate::mapping::{MappingNode, Step};
use crate::profile::Node;

/// The kinds that stand for an array of one. Where `is_closed`, the data adds none.
pub fn lone_kinds(node: &Node, listed: &MappingNode, is_closed: bool) -> Kinds {
    let choice = listed.choice;
    let chosen = choice
        .lone
        .filter(|_| listed.has(&Step::Elements))
        .unwrap_or_default();
    let wants_none = choice.lone == Some(Kinds::NONE) || choice.tree || !choice.pair.is_empty();
    if is_closed || wants_none {
        return chosen;
    }
    let mut placed = listed.held() | Kind::Array.into();
    // Written by hand, `table` alone names the array's table, and gives subdocuments none.
    if listed.is_pinned || listed.lists_object() {
        placed = placed | listed.structure();
    }
    chosen | nesting::lone_kinds(node).minus(placed)
}
