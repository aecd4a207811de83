//! Keeps the tables of one collection few enough to read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::document::{Kind, Kinds};
use crate::profile::Node;

/// The most tables of one collection, unless the mapping asks for more.
pub const MAX_TABLES: usize = 20;

/// One of a collection's tables. Each stands after its parent.
#[derive(Debug, Clone, Default)]
pub struct Weighed<'a> {
    /// The index of the table above it.
    pub parent: Option<usize>,
    /// Its path, which settles ties whatever the order of the documents.
    pub path: &'a str,
    /// Its rows and its values, together.
    pub cells: u64,
    /// It may give way to a column: no mapping asks for it.
    pub is_optional: bool,
    pub is_list: bool,
}

/// What takes the place of a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Instead {
    List,
    Json,
}

/// For each table, the column that it gives way to, if any. Arrays of scalars go first, and then
/// the tables that have none below them, smallest first.
pub fn over_budget(tables: &[Weighed]) -> Vec<Option<Instead>> {
    let mut instead = vec![None; tables.len()];
    if tables.len() <= MAX_TABLES {
        return instead;
    }
    let mut children = vec![0; tables.len()];
    let mut cells: Vec<_> = tables.iter().map(|table| table.cells).collect();
    let mut left = tables.len();
    for (index, table) in tables.iter().enumerate() {
        let Some(parent) = table.parent else { continue };
        if table.is_optional && table.is_list {
            instead[index] = Some(Instead::List);
            cells[parent] += table.cells;
            left -= 1;
        } else {
            children[parent] += 1;
        }
    }

    let mut leaves = BinaryHeap::new();
    for (index, table) in tables.iter().enumerate() {
        if table.is_optional && children[index] == 0 && instead[index].is_none() {
            leaves.push(Reverse((cells[index], table.path, index)));
        }
    }
    while left > MAX_TABLES
        && let Some(Reverse((_, _, leaf))) = leaves.pop()
        && let Some(parent) = tables[leaf].parent
    {
        instead[leaf] = Some(Instead::Json);
        left -= 1;
        cells[parent] += cells[leaf];
        children[parent] -= 1;
        if children[parent] == 0 && tables[parent].is_optional {
            leaves.push(Reverse((cells[parent], tables[parent].path, parent)));
        }
    }
    instead
}

/// Whether an array of these elements is as good as a list. One that may hold references is not,
/// since a join needs a row for each. `name` is the field's, in snake case.
pub fn makes_a_list(elements: &Node, name: &str) -> bool {
    /// Meteor's ids, the shortest that are long enough to be told by their even length.
    const SHORTEST_ID: usize = 17;
    let kinds = elements.kinds();
    let has_ids = kinds.overlaps(Kinds::of(&[Kind::ObjectId, Kind::Uuid]))
        || (elements.longest_text >= SHORTEST_ID && elements.has_texts_of_one_length());
    let is_named_ids = matches!(name.rsplit('_').next(), Some("id" | "ids"));
    kinds.is_within(Kinds::SCALARS) && !has_ids && !is_named_ids
}
