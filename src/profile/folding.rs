//! Keeps a profile small by folding the subtrees that can only become JSON.
//!
//! A shape that holds itself, such as `left.left.right`, has paths without end. It is folded where
//! it first repeats. If a collection has too many paths all the same, its largest subtree gives
//! way, and never the healthy siblings. No path is folded that the mapping lists something below.

use super::tree::{Node, Object};
use crate::document::{Key, Kind};
use crate::error::{Error, Result};
use crate::mapping::{MappingNode, Nested, Step};

/// Past this many paths in a collection, its largest subtrees give way.
pub const MAX_PATHS: usize = 100_000;
/// Giving way leaves this many, so that the next new path does not start it all again.
const PATHS_LEFT: usize = MAX_PATHS * 9 / 10;
/// Up to this many paths, repeats are cheap, and are left for the planner to judge on all the data.
pub(super) const FEW_PATHS: usize = 5000;
/// A subdocument of fewer keys is not taken for a map just because that would save paths.
const MAP_KEYS: usize = 20;

/// A subdocument above the place of the walk, and the key that it stands under.
struct Ancestor<'p> {
    key: &'p Key,
    object: &'p Object,
    /// The mapping lists it as the node of a tree.
    is_node: bool,
}

/// The way from the root to a path: at each level, which subdocument's which child to take.
type Way = Vec<(usize, usize)>;

/// The paths where a shape first repeats.
pub struct Repeats(Vec<Way>);

impl Repeats {
    /// `layout` is that of the run. Only paths of the layout `auto` are folded.
    pub fn find(root: &Object, mapping: &MappingNode, layout: Nested) -> Self {
        let mut search = RepeatSearch::default();
        search.object(root, 0, mapping, layout);
        Self(search.found)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `root` is the profile that they were found in, or a copy of it.
    pub fn fold(self, root: &mut Object) {
        for way in self.0 {
            let mut node = root.child_mut(way[0].1);
            for (object, child) in &way[1..] {
                // `objects_mut` lists the innermost first.
                let mut objects = node.objects_mut();
                let object = objects.swap_remove(objects.len() - 1 - object);
                node = object.child_mut(*child);
            }
            node.fold();
        }
    }
}

#[derive(Default)]
struct RepeatSearch<'p> {
    ancestors: Vec<Ancestor<'p>>,
    way: Way,
    found: Vec<Way>,
}

impl<'p> RepeatSearch<'p> {
    /// `number` tells which of its path's subdocuments this is.
    fn object(&mut self, object: &'p Object, number: usize, mapping: &MappingNode, layout: Nested) {
        let mut repeated = Vec::new();
        for (key, field) in object.named_fields() {
            let namesakes = self.ancestors.iter().filter(|above| above.key == key);
            for above in namesakes.filter(|_| !self.is_tree_step(key, field)) {
                if field.is_folded() || resembles(field, above.object) {
                    repeated.push(above.object);
                }
            }
        }
        for (index, child) in object.children().enumerate() {
            let key = object.keys.keys().get(index);
            let is_tree_step = key.is_some_and(|key| self.is_tree_step(key, child));
            let listed = match key {
                Some(key) => mapping.values_of(key),
                None => mapping.child(&Step::Values),
            };
            let layout = listed.layout_within(layout);
            self.way.push((number, index));
            // Once `left.left` repeats, so does `left.right` of the same shape.
            let is_repeat = !is_tree_step && repeated.iter().any(|above| resembles(child, above));
            if is_repeat && layout == Nested::Auto && !listed.lists_structure() {
                self.found.push(self.way.clone());
            } else {
                // The entries of a tree's first level hold for all levels.
                let is_level = is_tree_step && !listed.has(&Step::Elements);
                self.within(child, key, listed, is_level.then_some(mapping), layout);
            }
            self.way.pop();
        }
    }

    fn within(
        &mut self,
        node: &'p Node,
        key: Option<&'p Key>,
        listed: &MappingNode,
        first_level: Option<&MappingNode>,
        layout: Nested,
    ) {
        let is_below_node = self.ancestors.last().is_some_and(|parent| parent.is_node);
        let is_tree = listed.choice.tree || (first_level.is_some() && is_below_node);
        let mut of_elements = first_level.unwrap_or(listed.child(&Step::Elements));
        let (mut level, mut listed, mut depth) = (Some(node), listed, 0);
        let mut number = 0;
        while let Some(node) = level {
            if let Some(object) = &node.object {
                let above = self.ancestors.len();
                let is_node = is_tree && depth == 1;
                self.ancestors.extend(key.map(|key| Ancestor {
                    key,
                    object,
                    is_node,
                }));
                // A lone subdocument has the entries of the elements.
                let is_lone = listed.choice.lone.is_some_and(|it| it.has(Kind::Document));
                let listed = if is_lone { of_elements } else { listed };
                self.object(object, number, listed, listed.layout_within(layout));
                self.ancestors.truncate(above);
                number += 1;
            }
            level = node.array.as_ref().map(|array| &array.element);
            (listed, of_elements) = (of_elements, of_elements.child(&Step::Elements));
            depth += 1;
        }
    }

    /// Whether this is `replies[].replies[]`, which grows by one level at a time and gets a table.
    fn is_tree_step(&self, key: &Key, field: &Node) -> bool {
        let parent = self.ancestors.last();
        parent.is_some_and(|parent| parent.key == key && (parent.is_node || field.object.is_none()))
    }
}

/// Whether half of the fields within a path are those of the ancestor.
fn resembles(node: &Node, ancestor: &Object) -> bool {
    let (mut shared, mut all) = (0, 0);
    for key in node.objects().flat_map(|object| object.keys.keys()) {
        shared += usize::from(ancestor.keys.find(&key.0).is_some());
        all += 1;
    }
    all > 0 && 2 * shared >= all
}

impl Object {
    /// The child that [`Self::children`] gives at this index.
    fn child_mut(&mut self, index: usize) -> &mut Node {
        let child = self.children_mut().nth(index);
        child.expect("a way leads through the profile that it was found in")
    }

    /// Folds what must give way, and counts the paths that are left.
    pub(super) fn limit_paths(&mut self, mapping: &MappingNode) -> Result<usize> {
        if self.paths() > FEW_PATHS {
            Repeats::find(self, mapping, Nested::Auto).fold(self);
        }
        if self.paths() > MAX_PATHS {
            self.fold_json_fields(mapping);
        }
        let paths = self.paths();
        if paths > MAX_PATHS {
            self.give_way(mapping, paths - PATHS_LEFT);
        }
        match self.paths() {
            paths @ ..=MAX_PATHS => Ok(paths),
            _ => Err(Error::Input(format!(
                "the documents have over {MAX_PATHS} distinct paths that the mapping gives a \
                 place; make some of them JSON, or leave the collection out with --exclude"
            ))),
        }
    }

    /// The children with their entries in the mapping.
    fn listed_children<'o, 'm>(
        &'o mut self,
        mapping: &'m MappingNode<'m>,
    ) -> Vec<(&'o mut Node, &'m MappingNode<'m>)> {
        let named = self.keys.keys().iter().map(|key| mapping.values_of(key));
        let entries: Vec<_> = named.collect();
        let unnamed = std::iter::repeat(mapping.child(&Step::Values));
        let entries = entries.into_iter().chain(unnamed);
        self.children_mut().zip(entries).collect()
    }

    fn fold_json_fields(&mut self, mapping: &MappingNode) {
        for (child, listed) in self.listed_children(mapping) {
            if listed.layout() == Some(Nested::Json) && listed.choice.extract.is_empty() {
                child.fold();
            } else if listed.lists_structure() {
                for object in child.objects_mut() {
                    object.fold_json_fields(listed.elements());
                }
            }
        }
    }

    /// Saves about `excess` paths in its largest children, and gives how many it did save.
    fn give_way(&mut self, mapping: &MappingNode, excess: usize) -> usize {
        let mut children = self.listed_children(mapping);
        children.sort_by_cached_key(|(child, _)| std::cmp::Reverse(child.paths()));
        let mut saved = 0;
        for (child, listed) in children {
            if saved >= excess {
                break;
            }
            let before = child.paths();
            child.give_way(listed, excess - saved);
            saved += before - child.paths();
        }
        saved
    }
}

impl Node {
    fn give_way(&mut self, listed: &MappingNode, excess: usize) {
        let before = self.paths();
        // Where one child has most of the paths, the fault lies there, and its siblings can stay.
        let is_dominant = |child: &Node| 2 * child.paths() > before;
        let has_dominant_child = self.objects().any(|it| it.children().any(is_dominant));
        if has_dominant_child || listed.lists_structure() {
            for object in self.objects_mut() {
                object.give_way(listed.elements(), excess);
            }
            return;
        }
        for object in self.objects_mut() {
            if object.fields.len() >= MAP_KEYS && 2 * object.values().paths() < object.paths() {
                object.collapse();
            }
        }
        if before > 1 && 2 * self.paths() > before {
            self.fold();
        }
    }
}
