//! Finds the collections whose documents form a hierarchy, and the columns that a view of it needs.
//!
//! A collection gets at most one view, however many ways it spells its tree.

use super::confirm::{Counts, Link};
use super::name_heuristics::Kin;
use super::referents::holds_keys;
use super::{ColumnId, ColumnsById, PlacedColumn, field_columns};
use crate::plan::{Cardinality, Plan, SkippedTree, Source, Tree, TreeShape};
use crate::target::Type;

/// A tree, in every target, as one column shows it.
pub struct Hierarchy {
    shape: TreeShape,
    key: ColumnId,
    link: ColumnId,
    lead_of_firsts: i64,
    shared_children: bool,
}

impl Hierarchy {
    pub fn new(shape: TreeShape, key: ColumnId, link: ColumnId) -> Self {
        Self {
            shape,
            key,
            link,
            lead_of_firsts: 0,
            shared_children: false,
        }
    }

    pub fn of(kin: Kin, link: &Link, counts: Counts) -> Self {
        let shape = match kin {
            Kin::Ancestors => TreeShape::Ancestors,
            Kin::Parent => TreeShape::Parent,
            Kin::Children => TreeShape::Children,
        };
        Self {
            lead_of_firsts: counts.lead_of_firsts,
            shared_children: kin == Kin::Children && link.cardinality == Cardinality::ManyToMany,
            ..Self::new(shape, link.to, link.from)
        }
    }

    fn cost(&self) -> usize {
        let cheapest_first = [TreeShape::Ancestors, TreeShape::Parent, TreeShape::Children];
        cheapest_first
            .iter()
            .take_while(|shape| **shape != self.shape)
            .count()
    }

    /// The tree, which has no name yet, or why it gets no view. `all` are those of its collection.
    fn fit(&self, all: &[Self], plan: &Plan, columns_by_id: &ColumnsById) -> Result<Tree, String> {
        let key = columns_by_id.of(self.key);
        let link = columns_by_id.of(self.link);
        // A field of mixed types has a column for each, and any of them can name a node.
        let is_text_or_number = |placed: &PlacedColumn| placed.column.shape.ty != Type::Binary;
        let links: Vec<_> = field_columns(plan, self.link.collection)
            .filter(|other| {
                other.column.path == link.column.path && holds_keys(&other.column.shape.ty)
            })
            .filter(|other| {
                other.id == link.id || (is_text_or_number(other) && is_text_or_number(&link))
            })
            .collect();
        if !key.is_key() {
            return Err(format!(
                "{} is not its table's primary key",
                key.column.name
            ));
        }
        if link
            .table
            .columns
            .iter()
            .filter(|column| matches!(column.source, Source::Position(_)))
            .count()
            > 1
        {
            return Err("its links lie in arrays of arrays".into());
        }
        if links
            .iter()
            .any(|other| other.table_index != link.table_index)
        {
            return Err("its links lie in several tables".into());
        }
        let alike = all
            .iter()
            .filter(|other| links.iter().any(|placed| placed.id == other.link));
        Ok(Tree {
            view: String::new(),
            shape: self.shape,
            nodes: key.alone(),
            links: link.beside(
                link.after_database(&link.table.key)
                    .iter()
                    .take(1)
                    .chain(links.iter().map(|placed| &placed.column.name)),
            ),
            within: key.database_columns(link),
            nearest_first: alike.map(|other| other.lead_of_firsts).sum::<i64>() > 0,
            // Nothing has counted the children that stand in two columns.
            shared_children: self.shared_children
                || (self.shape == TreeShape::Children && links.len() > 1),
        })
    }
}

/// `all` stand by collection. Documents often spell their tree in two ways, and the cheapest to
/// query gets the view.
pub fn fit(
    all: &[Hierarchy],
    plan: &Plan,
    columns_by_id: &ColumnsById,
) -> (Vec<Tree>, Vec<SkippedTree>) {
    let mut trees = Vec::new();
    let mut skipped = Vec::new();
    for own in all.chunk_by(|a, b| a.key == b.key) {
        let fitted = own
            .iter()
            .map(|hierarchy| (hierarchy.fit(own, plan, columns_by_id), hierarchy.cost()));
        match fitted
            .min_by_key(|(tree, cost)| (tree.is_err(), *cost))
            .expect("no chunk is empty")
            .0
        {
            Ok(tree) => trees.push(tree),
            Err(reason) => {
                let table = columns_by_id.of(own[0].key).table;
                skipped.push(SkippedTree {
                    database: table.database.clone(),
                    collection: table.collection.clone(),
                    reason,
                });
            }
        }
    }
    (trees, skipped)
}
