//! Keeps the tables of one collection few enough to read, and its columns from being mostly NULL.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::document::{Kind, Kinds};
use crate::profile::Node;

/// The most tables of one collection, unless the mapping asks for more.
pub const MAX_TABLES: usize = 20;

/// A collection with more columns has its rare subdocuments as JSON. Each column costs in every row
/// group and in every line of CSV, however few its values.
pub const MAX_COLUMNS: usize = 10_000;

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

/// Whether these are subdocuments that under a hundredth of the rows have.
pub fn is_rare_subdocument(node: &Node, rows: u64) -> bool {
    node.kinds() & Kinds::NESTED == Kind::Document.into() && 100 * node.count(Kind::Document) < rows
}

/// Whether a struct with this many scalar parts would be NULL in all but a twentieth of them. A
/// struct costs by its parts, and JSON by its values.
pub fn is_sparse_struct(node: &Node, parts: usize) -> bool {
    parts as u64 * node.total() > 20 * (node.total() + values_within(node))
}

fn values_within(node: &Node) -> u64 {
    let fields = node.object.iter().flat_map(|object| &object.fields);
    let inner = fields.chain(node.array.iter().map(|array| &array.element));
    inner.map(|it| it.total() + values_within(it)).sum()
}
