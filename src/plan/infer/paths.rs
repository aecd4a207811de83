//! Where the values at one path go: whole into columns, or apart into fields and rows.

use super::collection::Inference;
use super::columns::Wanted;
use super::site::{InTree, Site};
use crate::document::{Kind, Kinds};
use crate::error::Result;
use crate::mapping::{Field, MappingNode, Mixed, Nested, Spelling};
use crate::plan::decision::{Decision, Topic};
use crate::plan::listed_shape::lone_kinds;
use crate::plan::routes::{ArrayRoute, Route};
use crate::plan::rules::budget::{Instead, MAX_COLUMNS, MAX_TABLES, is_rare_subdocument};
use crate::plan::rules::nesting::are_strays;
use crate::plan::rules::shapes::{is_embedding, is_geometry};
use crate::profile::Node;

/// The most levels of tables and flattened subdocuments below a root. What is deeper stays JSON.
pub(super) const MAX_LEVELS: usize = 8;

impl Inference<'_> {
    pub(super) fn route(
        &mut self,
        node: &Node,
        listed: &MappingNode,
        mut site: Site,
    ) -> Result<Route> {
        // This gives the path its place in the order of the full mapping.
        self.entry(&site.path);
        site.is_closed &= !listed.is_reshaped();
        site.layout = listed.layout_within(site.layout);

        let of_tree = match site.in_tree {
            InTree::No => Kinds::NONE,
            InTree::Node(_) => Kind::Document.into(),
            InTree::Children => Kind::Array.into(),
        };
        let has_strays = of_tree.is_empty() && self.has_strays(node, listed, &site);
        let whole = if has_strays {
            Kinds::NESTED
        } else {
            self.whole_kinds(node, listed, &site)?.minus(of_tree)
        };
        let lone = if whole.has(Kind::Array) || !of_tree.is_empty() {
            Kinds::NONE
        } else {
            lone_kinds(node, listed, site.is_closed)
        };
        let mut apart = of_tree;
        if !site.is_closed {
            apart = apart | (node.kinds() & Kinds::NESTED);
        }
        if listed.is_pinned && !listed.is_reshaped() {
            apart = apart | listed.structure();
        }
        let apart = apart.minus(whole).minus(lone);

        let wanted = Wanted {
            kinds: node.kinds().minus(Kinds::NESTED.minus(whole)).minus(lone),
            whole: whole.minus(lone),
            is_native: site.layout == Nested::Native
                || (site.layout != Nested::Json && is_embedding(node))
                || self.over_budget.get(&site.path) == Some(&Instead::List),
            has_strays,
            has_structure: !apart.is_empty(),
        };
        let mut route = self.columns(node, listed, &site, wanted);
        if apart.has(Kind::Array) {
            route.array = Some(self.array(node, lone, listed, &site)?.into());
        }
        let cells = &self.schema.shredding.cells;
        if apart.has(Kind::Document) {
            let is_beside_table = matches!(route.array.as_deref(), Some(ArrayRoute::Rows { .. }));
            route.object = Some(self.object(node, listed, &site, is_beside_table)?.into());
        } else if route
            .cells
            .iter()
            .any(|cell| cells[*cell].from.has(Kind::Document))
        {
            route.object = self.extracted(node, listed, &site)?.map(Box::new);
        }
        Ok(route)
    }

    /// Whether the subdocuments and arrays here are left to stand among the scalars.
    fn has_strays(&self, node: &Node, listed: &MappingNode, site: &Site) -> bool {
        self.mixed == Mixed::Auto
            && !site.is_closed
            && listed.layout().is_none()
            && listed.structure().is_empty()
            && listed.held().is_empty()
            && !self.leads_to_key(&site.path)
            && are_strays(node)
    }

    /// The nested kinds that a column takes whole.
    fn whole_kinds(&mut self, node: &Node, listed: &MappingNode, site: &Site) -> Result<Kinds> {
        if site.is_copy || self.key_paths.contains(&site.path) {
            return Ok(Kinds::NESTED);
        }
        if node.is_folded() {
            self.check_folded(listed, site)?;
            return Ok(Kinds::NESTED);
        }
        if self.leads_to_key(&site.path) {
            return Ok(Kinds::NONE);
        }
        if let Some(what) = self.gives_way(node, listed, site) {
            let otherwise = Field::with_layout(Nested::Flatten);
            self.decide(Decision::new(Topic::Budget, &site.path, what).or_map(otherwise));
            return Ok(Kinds::NESTED);
        }
        let whole = match listed.layout() {
            Some(Nested::Json | Nested::Native) => return Ok(Kinds::NESTED),
            Some(Nested::Tables | Nested::Flatten) => Kinds::NONE,
            Some(Nested::Auto) => whole_by_shape(node, site.layout),
            None => {
                let choice = listed.choice;
                let mut inferred = whole_by_shape(node, site.layout);
                if choice.spellings().contains(&Spelling::Ticks) {
                    inferred = inferred | Kind::Array.into();
                }
                if listed.is_pinned || choice.table.is_some() || choice.map.is_some() {
                    inferred = inferred.minus(listed.structure());
                }
                (listed.held() & Kinds::NESTED) | inferred
            }
        };
        Ok(whole | self.too_deep(node, listed, site, whole))
    }

    /// What the values here become, if their collection has too many tables or columns for them.
    fn gives_way(&self, node: &Node, listed: &MappingNode, site: &Site) -> Option<String> {
        if let Some(instead) = self.over_budget.get(&site.path) {
            let column = match instead {
                Instead::List => "a list column",
                Instead::Json => "JSON",
            };
            return Some(format!(
                "is {column}, to keep its collection within {MAX_TABLES} tables"
            ));
        }
        let is_too_rare = self.is_crowded
            && site.layout == Nested::Auto
            && !site.is_closed
            && !site.owns_row
            && listed.is_blank()
            && is_rare_subdocument(node, site.rows.unwrap_or(self.subject.root.instances));
        is_too_rare.then(|| {
            format!("is JSON, as it is rare and its collection has over {MAX_COLUMNS} fields")
        })
    }

    /// The profile has nothing of the paths within a folded one, so they can have no columns.
    fn check_folded(&mut self, listed: &MappingNode, site: &Site) -> Result<()> {
        if listed.lists_structure() && listed.layout() != Some(Nested::Json) {
            let problem = format!(
                "`{}` has too many paths for columns; choose layout = \"json\"",
                site.path
            );
            return Err(self.schema.conflict(listed.choice.line, &problem));
        }
        if listed.is_blank() && !site.is_closed {
            let what = "is JSON, as its shape repeats within itself or has too many paths";
            self.decide(Decision::new(Topic::Json, &site.path, what));
        }
        Ok(())
    }

    fn too_deep(&mut self, node: &Node, listed: &MappingNode, site: &Site, whole: Kinds) -> Kinds {
        if site.depth < MAX_LEVELS {
            return Kinds::NONE;
        }
        // The fields of an element stand in its own row, and so need no further level.
        let too_deep = if site.owns_row && !self.is_map(node, listed, site) {
            Kind::Array.into()
        } else {
            Kinds::NESTED
        };
        if node.kinds().overlaps(too_deep.minus(whole)) {
            let what = format!("is below {MAX_LEVELS} levels of tables, so it stays JSON");
            let otherwise = "`extract` in a mapping gives its fields columns";
            self.decide(Decision::new(Topic::Json, &site.path, what).or(otherwise));
        }
        too_deep
    }
}

/// The nested kinds that the layout, or their own shape, keeps whole.
fn whole_by_shape(node: &Node, layout: Nested) -> Kinds {
    if !layout.makes_tables() {
        return Kinds::NESTED;
    }
    let mut whole = Kinds::NONE;
    if is_geometry(node) {
        whole = Kind::Document.into();
    }
    if is_embedding(node) {
        whole = whole | Kind::Array.into();
    }
    whole
}
