//! What a search has confirmed, and how each target gets it.

use super::confirm::Link;
use super::metadata::DumpedIndex;
use super::trees::{self, Hierarchy};
use super::{ColumnsById, foreign_keys, index_names, indexes};
use crate::plan::{InferredSchema, Relations, TargetPlan};

/// The references, trees and indexes that hold for every target.
pub struct Connections {
    pub(super) links: Vec<Link>,
    pub(super) hierarchies: Vec<Hierarchy>,
    pub(super) indexes: Vec<Vec<DumpedIndex>>,
}

impl Connections {
    /// What one target gets.
    pub fn fit(&self, schema: &InferredSchema, plan: &TargetPlan) -> Relations {
        let columns_by_id = ColumnsById::new(plan);
        let mut relations = Relations::default();
        (relations.indexes, relations.skipped_indexes) =
            indexes::fit(&self.indexes, &self.links, schema, plan, &columns_by_id);
        relations.references =
            foreign_keys::fit(&self.links, &relations.indexes, plan, &columns_by_id);
        (relations.trees, relations.skipped_trees) =
            trees::fit(&self.hierarchies, plan, &columns_by_id);
        index_names::name(
            &mut relations,
            plan,
            schema.options.case.unwrap_or_default(),
        );
        relations
    }
}
