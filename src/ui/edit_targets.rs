//! Which entry of a mapping governs each table and column, read off a collection's routes.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::document::Kinds;
use crate::mapping::{Path, Step};
use crate::plan::{
    ArrayRoute, CellId, Empty, ObjectRoute, Place, Route, RowSetId, Shredding, Subtype,
};

/// A table or column, which an edit names as its `spot`. It stays the same through edits elsewhere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EditTarget {
    pub path: Path,
    pub slot: NamedPart,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NamedPart {
    /// One of the columns that hold the path's values.
    Value(usize),
    Subtype(usize),
    Offset(usize),
    /// The parent, depth or position of a tree's node.
    OfTree(usize),
    Pair(usize),
    MapKey,
    Count,
    MapCount,
    IsArray,
    Table,
    /// The table of a subdocument or map that stands beside an array's.
    ObjectTable,
    /// The table of the keys that are data, among fields that have columns.
    FieldsTable,
    /// A generated key column of the path's tables, by its usual name.
    Key(String),
}

/// What a path's subdocuments and arrays become.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathLayout {
    Table,
    Map,
    Flatten,
    Json,
    Native,
}

/// What one path has a route to.
pub struct Routed {
    /// The row set of the row that its values stand in.
    pub rows: RowSetId,
    pub values: Vec<CellId>,
    /// It has subdocuments or arrays that no column holds whole.
    pub branches: bool,
    pub layout: Option<PathLayout>,
}

#[derive(Default)]
pub struct EditTargets {
    pub cells: HashMap<CellId, EditTarget>,
    pub tables: HashMap<RowSetId, EditTarget>,
    pub paths: HashMap<Path, Routed>,
}

impl EditTarget {
    pub fn new(path: &Path, slot: NamedPart) -> Self {
        let path = path.clone();
        Self { path, slot }
    }
}

impl EditTargets {
    /// `shredding` is the schema's, whose types no target has changed yet.
    pub fn new(shredding: &Shredding) -> Self {
        let (mut spots, root) = (Self::default(), Path::default());
        let table = EditTarget::new(&root, NamedPart::Table);
        spots.tables.insert(0, table);
        spots.object(shredding, &shredding.root, &root, 0, NamedPart::Table);
        // The root's own entry names the root table, and not that of a root with too many keys for
        // columns.
        spots
            .tables
            .retain(|rows, spot| *rows == 0 || !spot.path.is_root());
        spots.cells.retain(|_, spot| !spot.path.is_root());
        spots
    }

    /// The cell of a spot that is a column.
    pub fn cell(&self, spot: &EditTarget) -> Option<CellId> {
        self.cells
            .iter()
            .find_map(|(cell, found)| (found == spot).then_some(*cell))
    }

    fn add(&mut self, cell: CellId, path: &Path, slot: NamedPart) {
        self.cells.insert(cell, EditTarget::new(path, slot));
    }

    fn object(
        &mut self,
        all: &Shredding,
        route: &ObjectRoute,
        path: &Path,
        mut rows: RowSetId,
        slot: NamedPart,
    ) -> PathLayout {
        let spot = EditTarget::new(path, slot);
        if let Place::Rows(own) = route.place {
            self.tables.insert(own, spot.clone());
            rows = own;
        }
        for (key, field) in route.keys.keys().iter().zip(&route.fields) {
            self.route(all, field, path.then(Step::Field(key.clone())), rows);
        }
        let of_fields = match route.place {
            Place::Enclosing => PathLayout::Flatten,
            _ => PathLayout::Table,
        };
        let Some(map) = &route.map else {
            return of_fields;
        };
        let slot = if map.only_data_keys {
            NamedPart::FieldsTable
        } else {
            spot.slot
        };
        self.tables.insert(map.rows, EditTarget { slot, ..spot });
        self.add(map.key, path, NamedPart::MapKey);
        if let Empty::Count(cell) = map.empty {
            self.add(cell, path, NamedPart::MapCount);
        }
        self.route(all, &map.value, path.then(Step::Values), map.rows);
        if map.only_data_keys {
            of_fields
        } else {
            PathLayout::Map
        }
    }

    fn route(&mut self, all: &Shredding, route: &Route, path: Path, rows: RowSetId) {
        let mut whole = None;
        let mut values = [
            &route.cells[..],
            &route.typed_copies,
            route.placeholders.as_slice(),
        ]
        .concat();
        values.sort_unstable();
        for (index, cell) in values.iter().enumerate() {
            let spec = &all.cells[*cell];
            self.add(*cell, &path, NamedPart::Value(index));
            if let Some(Subtype::Cell(beside)) = spec.subtype {
                self.add(beside, &path, NamedPart::Subtype(index));
            }
            if let Some(beside) = spec.offset {
                self.add(beside, &path, NamedPart::Offset(index));
            }
            if spec.from.overlaps(Kinds::NESTED) {
                whole = Some(if spec.ty.is_native() {
                    PathLayout::Native
                } else {
                    PathLayout::Json
                });
            }
        }
        let array = route
            .array
            .as_ref()
            .map(|array| self.array(all, array, &path));
        // The children of a tree's node are in the tree's table, so they have no layout to choose.
        let array =
            array.filter(|_| !matches!(route.array.as_deref(), Some(ArrayRoute::Children(_))));
        let beside_table = matches!(route.array.as_deref(), Some(ArrayRoute::Rows { .. }));
        let slot = if beside_table {
            NamedPart::ObjectTable
        } else {
            NamedPart::Table
        };
        let object = route
            .object
            .as_ref()
            .map(|object| self.object(all, object, &path, rows, slot));
        let (branches, layout) = (array.or(object).is_some(), whole.or(object).or(array));
        self.paths.insert(
            path,
            Routed {
                rows,
                values,
                branches,
                layout,
            },
        );
    }

    fn array(&mut self, all: &Shredding, route: &ArrayRoute, path: &Path) -> PathLayout {
        match route {
            ArrayRoute::Rows {
                rows,
                element,
                empty,
                is_array,
                tree,
                ..
            } => {
                let table = EditTarget::new(path, NamedPart::Table);
                self.tables.insert(*rows, table);
                if let Some(cell) = is_array {
                    self.add(*cell, path, NamedPart::IsArray);
                }
                if let Some(tree) = tree {
                    let cells = [tree.parent, tree.depth, tree.position];
                    for (index, cell) in cells.into_iter().enumerate() {
                        self.add(cell, path, NamedPart::OfTree(index));
                    }
                }
                if let Empty::Count(cell) = empty {
                    self.add(*cell, path, NamedPart::Count);
                }
                self.route(all, element, path.then(Step::Elements), *rows);
                if tree.is_some()
                    && let Some(node) = self.paths.get_mut(&path.then(Step::Elements))
                {
                    // A tree's nodes are its rows, so only the array has a layout to choose.
                    node.layout = None;
                }
            }
            ArrayRoute::Pair(cells) => {
                for (index, cell) in cells.iter().enumerate() {
                    self.add(*cell, path, NamedPart::Pair(index));
                }
                return PathLayout::Flatten;
            }
            ArrayRoute::Count(cell) | ArrayRoute::Children(Empty::Count(cell)) => {
                self.add(*cell, path, NamedPart::Count)
            }
            ArrayRoute::Children(_) => {}
        }
        PathLayout::Table
    }
}
