//! Where the elements of arrays go: to a table, to the one table of a tree, or to a pair's columns.

use super::collection::Inference;
use super::columns::Proposal;
use super::site::{InTree, Site};
use crate::document::{Key, Kind, Kinds};
use crate::error::Result;
use crate::mapping::{Field, MappingNode, Nested, Step};
use crate::plan::case_style::{generated, source_word};
use crate::plan::decision::{Decision, Topic};
use crate::plan::routes::{ArrayRoute, Empty, TreeRoute};
use crate::plan::rules::budget::makes_a_list;
use crate::plan::rules::nesting::{array_rows, is_tree};
use crate::plan::rules::shapes::is_pair;
use crate::plan::schema::{DraftId, Name, NameClaim, Purpose, TREE_COLUMNS};
use crate::plan::tables::Role;
use crate::profile::Node;
use crate::target::Type;

impl Inference<'_> {
    pub(super) fn array(
        &mut self,
        node: &Node,
        lone: Kinds,
        listed: &MappingNode,
        site: &Site,
    ) -> Result<ArrayRoute> {
        let choice = listed.choice;
        let present = node.count(lone | Kind::Array.into());
        let empties = node.array.as_ref().map_or(0, |array| array.empties);
        if site.in_tree == InTree::Children {
            let empty = self.empty(site, present, empties, Purpose::Count, choice);
            return Ok(ArrayRoute::Children(empty));
        }
        let is_unchosen = !listed.structure().has(Kind::Array) && choice.table.is_none();
        let wants_pair = choice.pair.len() == 2 || (is_unchosen && is_pair(node));
        if wants_pair && choice.layout != Some(Nested::Tables) {
            return Ok(self.pair(node.elements(), choice, site));
        }
        let is_listed = listed.has(&Step::Elements) || choice.tree;
        if !is_listed && (site.is_closed || node.elements().total() == 0) {
            let name = self.beside(site, "count", &choice.count_column, choice.line);
            return Ok(ArrayRoute::Count(self.add_cell(
                site,
                Purpose::Count,
                name,
                Type::INT32,
            )));
        }

        let mut is_array = None;
        if !lone.is_empty() {
            self.entry(&site.path).lone = Some(lone);
            let name = self.beside(site, "is_array", &choice.is_array_column, choice.line);
            is_array = Some(self.add_cell(site, Purpose::IsArray, name, Type::Bool));
        }
        let empty = self.empty(site, present, empties, Purpose::Count, choice);
        let tree_key = tree_key(node, listed, site).filter(|_| lone.is_empty());
        let elements = array_rows(node, lone, tree_key);
        let name = Name::new(
            &choice.table,
            choice.line,
            site.table_suffix.clone(),
            site.claim,
        );
        let table = self.add_table(site, Role::Array, name, listed);
        let rows = self.give_rows(table, elements.total());
        self.weight(table).is_list = makes_a_list(&elements, &source_word(&site.path));
        let mut inside = site.row(Step::Elements, table, elements.total(), self.case);
        let mut tree = None;
        if let Some(key) = tree_key {
            tree = Some(self.tree(key, table, choice, site).into());
            inside.in_tree = InTree::Node(key.clone());
        }
        Ok(ArrayRoute::Rows {
            rows,
            element: self.route(&elements, listed.child(&Step::Elements), inside)?,
            empty,
            lone,
            is_array,
            tree,
        })
    }

    /// Makes an array's table that of a tree.
    fn tree(&mut self, key: &Key, table: DraftId, choice: &Field, site: &Site) -> TreeRoute {
        self.entry(&site.path).tree = true;
        if !choice.tree {
            let what = "holds itself again, so one table has all its depths";
            let otherwise = Field::with_layout(Nested::Flatten);
            self.decide(Decision::new(Topic::Tree, &site.path, what).or_map(otherwise));
        }
        if let Some(level) = self.schema.tables[table.0].levels.last_mut() {
            level.is_tree = true;
        }
        let inside = Site {
            table,
            ..site.clone()
        };
        let [parent, depth, position] = TREE_COLUMNS.map(|usual| {
            let text = generated(usual, self.case);
            let given = choice.keys.get(&text).cloned();
            let name = Name::new(&given, choice.line, text, NameClaim::Generated);
            self.add_cell(&inside, Purpose::OfTree(usual), name, Type::INT32)
        });
        TreeRoute {
            key: key.clone(),
            parent,
            depth,
            position,
        }
    }

    fn pair(&mut self, element: &Node, choice: &Field, site: &Site) -> ArrayRoute {
        // The counts are of both numbers together.
        let site = Site {
            rows: None,
            ..site.clone()
        };
        ArrayRoute::Pair([0, 1].map(|index| {
            let part = choice.pair.get(index).cloned().unwrap_or_default();
            let kinds = part.from.unwrap_or(element.kinds()) & Kinds::NUMBERS;
            let name = self.beside(&site, &index.to_string(), &part.column, choice.line);
            let column = Proposal::new(part, kinds);
            let ty = column.scalar_type(element);
            self.value_cell(element, column, ty, &site, Purpose::PairPart, name)
        }))
    }

    /// How an empty array or map is told from none, where `present` rows have one and `empties` of
    /// those are empty.
    pub(super) fn empty(
        &mut self,
        site: &Site,
        present: u64,
        empties: u64,
        purpose: Purpose,
        choice: &Field,
    ) -> Empty {
        let given = match purpose {
            Purpose::Count => &choice.count_column,
            _ => &choice.map_count_column,
        };
        let is_ambiguous = empties > 0 && site.rows.is_none_or(|rows| present < rows);
        if given.is_some() || (is_ambiguous && !site.is_closed) {
            let name = self.beside(site, "count", given, choice.line);
            Empty::Count(self.add_cell(site, purpose, name, Type::INT32))
        } else if empties > 0 && !is_ambiguous {
            Empty::Implied
        } else {
            Empty::Never
        }
    }
}

/// The key under which the elements hold their children, if the array here is a tree.
fn tree_key<'s>(node: &Node, listed: &MappingNode, site: &'s Site) -> Option<&'s Key> {
    let Some(Step::Field(key)) = site.path.0.last() else {
        return None;
    };
    let (element, inner) = (listed.elements(), listed.elements().field(key));
    let has_other_choice = listed.is_pinned
        || element.choice.map == Some(true)
        || matches!(element.layout(), Some(Nested::Json | Nested::Native))
        || inner.lists_structure()
        || inner.layout().is_some();
    let is_inferred = site.layout == Nested::Auto && !has_other_choice && is_tree(node, key);
    if listed.choice.tree || is_inferred {
        Some(key)
    } else {
        None
    }
}
