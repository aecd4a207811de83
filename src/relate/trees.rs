//! Collections whose documents form a hierarchy.

use super::confirm::{Counts, Link};
use super::names::Kin;
use super::{Places, Site};
use crate::plan::{Cardinality, Source, Tree, TreeShape};

/// A tree, in every target.
pub struct Hierarchy {
    shape: TreeShape,
    key: Site,
    link: Site,
    nearest_first: bool,
    shared_children: bool,
}

impl Hierarchy {
    pub fn new(shape: TreeShape, key: Site, link: Site) -> Self {
        Self { shape, key, link, nearest_first: false, shared_children: false }
    }

    pub fn of(kin: Kin, link: &Link, counts: Counts) -> Self {
        let shape = match kin {
            Kin::Ancestors => TreeShape::Ancestors,
            Kin::Parent => TreeShape::Parent,
            Kin::Children => TreeShape::Children,
        };
        Self {
            nearest_first: counts.lead_of_firsts > 0,
            shared_children: kin == Kin::Children && link.cardinality == Cardinality::ManyToMany,
            ..Self::new(shape, link.to, link.from)
        }
    }

    /// `None` where the key does not tell the nodes apart, or the links lie in arrays of arrays. It has no name yet.
    pub fn fit(&self, places: &Places) -> Option<Tree> {
        let (key, link) = (places.of(self.key), places.of(self.link));
        let positions = link.table.columns.iter().filter(|column| matches!(column.source, Source::Position(_)));
        (key.is_key() && positions.count() <= 1).then(|| Tree {
            view: String::new(),
            shape: self.shape,
            nodes: key.alone(),
            links: link.beside([&link.table.key[0], &link.column.name]),
            nearest_first: self.nearest_first,
            shared_children: self.shared_children,
        })
    }
}

/// Documents often spell their tree in two ways. The one that is cheapest to query is kept.
pub fn one_for_each_collection(mut all: Vec<Hierarchy>) -> Vec<Hierarchy> {
    let cost = |shape| {
        [TreeShape::Ancestors, TreeShape::Parent, TreeShape::Children].iter().take_while(|s| **s != shape).count()
    };
    all.sort_by_key(|hierarchy| (hierarchy.key.collection, cost(hierarchy.shape)));
    all.dedup_by_key(|hierarchy| hierarchy.key);
    all
}
