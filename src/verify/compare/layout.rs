//! The manifest's routes for one collection, tied to the columns of its files and checked for
//! sense.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use super::cell::plain_kind;
use crate::document::{Kind, Kinds};
use crate::mapping::{DropRule, Path};
use crate::plan::{
    ArrayRoute, Cell, CellId, Empty, ObjectRoute, Place, Route, RowSetId, Shredding, Source,
    Subtype,
};
use crate::target::Type;
use crate::transform::CollectionMasks;
use crate::verify::input::spell::Speller;
use crate::verify::input::{Pruner, same_bytes};
use crate::verify::tables::TableFiles;

/// How one collection stands in one set of files.
pub struct Layout<'m> {
    pub tables: Vec<TableFiles<'m>>,
    pub dropped: &'m [DropRule],
    masks: Option<CollectionMasks<'m>>,
    /// Its documents are of several databases, which `--union` has joined.
    pub is_union: bool,
    pub(super) speller: Speller,
    pub(super) key: Vec<KeyPart<'m>>,
    /// For each row set, the tables that share it.
    pub(super) row_sets: Vec<Vec<usize>>,
    pub(super) root: Object<'m>,
    pub(super) document: Option<Slot<'m>>,
    pub(super) overflow: Option<Overflow>,
    /// How many fields all objects have together.
    pub(super) fields: usize,
}

pub(super) enum KeyPart<'m> {
    Ordinal,
    Field(&'m Path, &'m Type),
}

/// A cell, and the column that holds it.
pub(super) struct Slot<'m> {
    pub table: usize,
    pub column: usize,
    pub from: Kinds,
    pub cell: &'m Cell,
    /// Where its binaries have their subtype.
    pub subtype: Option<Box<Slot<'m>>>,
    /// Where its dates have their offset.
    pub offset: Option<Box<Slot<'m>>>,
    /// It reads further spellings, or rounds.
    pub respells: bool,
}

/// A slot that is all there is to a value of one kind, and holds it as it is.
#[derive(Clone, Copy)]
pub(super) struct PlainSlot {
    pub table: usize,
    pub column: usize,
    pub kind: Kind,
}

/// A field's name, which compares without a call.
#[derive(Clone, Copy, Eq)]
struct Name<'a>(&'a [u8]);

impl PartialEq for Name<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        same_bytes(self.0, other.0)
    }
}

impl Hash for Name<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write(self.0);
    }
}

pub(super) struct Node<'m> {
    /// The first of `cells`, if it is such a slot.
    pub plain: Option<PlainSlot>,
    pub cells: Vec<Slot<'m>>,
    pub typed_copies: Vec<Slot<'m>>,
    pub placeholders: Option<Slot<'m>>,
    pub object: Option<Box<Object<'m>>>,
    pub array: Option<Box<Array<'m>>>,
    /// With no value here, the tables would read as if there were an empty array or map.
    pub presumed: bool,
}

pub(super) struct Object<'m> {
    pub place: Place,
    pub fields: Vec<(&'m [u8], Node<'m>)>,
    numbers: HashMap<Name<'m>, usize>,
    /// The number of its first field among the fields of all objects.
    pub first_field: usize,
    /// Those of `fields` that are [`Node::presumed`].
    pub presumed: Vec<usize>,
    /// With the slot of its keys.
    pub map: Option<(Rows<'m>, Slot<'m>)>,
    /// The map takes only the keys that are data.
    pub only_data_keys: bool,
}

/// The rows of an array's elements or a map's entries.
pub(super) struct Rows<'m> {
    pub row_set: RowSetId,
    pub value: Node<'m>,
    pub empty: Empty,
    pub count: Option<Slot<'m>>,
}

pub(super) enum Array<'m> {
    Rows {
        rows: Rows<'m>,
        lone: Kinds,
        is_array: Option<Slot<'m>>,
    },
    Tree(Rows<'m>, Box<TreeSlots<'m>>),
    /// The children of a tree's node, with the slot of their number.
    Children(Empty, Option<Slot<'m>>),
    Pair([Slot<'m>; 2]),
    Count(Slot<'m>),
}

/// What places each node of a tree.
pub(super) struct TreeSlots<'m> {
    pub key: &'m [u8],
    pub parent: Slot<'m>,
    pub depth: Slot<'m>,
    pub position: Slot<'m>,
}

/// The overflow table and its columns.
#[derive(Clone, Copy)]
pub(super) struct Overflow {
    pub table: usize,
    pub position: usize,
    pub part: usize,
    pub path: usize,
    pub reason: usize,
    pub value: usize,
}

impl<'m> Layout<'m> {
    /// `None` if the routes and the tables do not belong together.
    pub fn new(
        shredding: &'m Shredding,
        masks: Option<CollectionMasks<'m>>,
        tables: Vec<TableFiles<'m>>,
        speller: Speller,
    ) -> Option<Self> {
        let root_table = tables.first()?.table;
        let key_columns = root_table.columns.get(..root_table.key.len())?;
        let key = key_columns.iter().map(|column| match column.source {
            Source::Ordinal => Some(KeyPart::Ordinal),
            _ => Some(KeyPart::Field(column.path?, column.ty)),
        });
        let key: Vec<_> = key.collect::<Option<_>>()?;

        let mut builder = Builder {
            shredding,
            places: HashMap::default(),
            used: Vec::new(),
            tree: None,
            fields: 0,
        };
        let mut row_sets = vec![Vec::new(); shredding.row_sets.len()];
        for (number, table) in tables.iter().map(|files| files.table).enumerate() {
            row_sets.get_mut(table.row_set)?.push(number);
            let parts = shredding
                .overflow
                .iter()
                .filter(|overflow| overflow.rows == table.row_set)
                .count();
            let key_length = key.len() + shredding.row_sets[table.row_set] + parts;
            if table.key.len() != key_length || table.columns.len() < key_length {
                return None;
            }
            for (index, column) in table.columns.iter().enumerate() {
                if let Source::Cell(cell) = column.source {
                    (shredding.cells.get(cell)?.ty == *column.ty).then_some(())?;
                    builder
                        .places
                        .entry(cell)
                        .or_insert((table.row_set, number, index));
                }
            }
        }
        builder.used = row_sets.iter().map(Vec::is_empty).collect();

        builder.enter(0, 0)?;
        let root = builder.object(&shredding.root, 0)?;
        let document = builder.optional_slot(shredding.document, 0)?;
        let overflow = match &shredding.overflow {
            Some(route) => {
                builder.enter(route.rows, 1)?;
                let [part, path, reason, value] =
                    [route.part, route.path, route.reason, route.value]
                        .map(|cell| builder.slot(cell, route.rows).map(|slot| slot.column));
                let [table] = row_sets[route.rows][..] else {
                    return None;
                };
                Some(Overflow {
                    table,
                    position: key.len(),
                    part: part?,
                    path: path?,
                    reason: reason?,
                    value: value?,
                })
            }
            None => None,
        };
        let (dropped, fields) = (&shredding.dropped[..], builder.fields);
        Some(Self {
            tables,
            dropped,
            masks,
            is_union: shredding.database.is_some(),
            speller,
            key,
            row_sets,
            root,
            document,
            overflow,
            fields,
        })
    }

    /// Makes of each document what the tables are to hold.
    pub fn pruner(&self) -> Pruner<'m> {
        Pruner::new(self.dropped, self.masks)
    }

    /// The fields that make the key. There are none if it is the row number.
    pub fn key_paths(&self) -> impl Iterator<Item = &'m Path> {
        self.key.iter().filter_map(|part| {
            if let KeyPart::Field(path, _) = part {
                Some(*path)
            } else {
                None
            }
        })
    }
}

impl Object<'_> {
    /// The number of a field. Most documents have them in one order, so the caller can guess it.
    #[inline(always)]
    pub fn number_of(&self, key: &[u8], guess: usize) -> Option<usize> {
        match self.fields.get(guess) {
            Some((guessed, _)) if same_bytes(guessed, key) => Some(guess),
            _ => self.numbers.get(&Name(key)).copied(),
        }
    }
}

impl PlainSlot {
    fn of(slot: &Slot) -> Option<Self> {
        let kind = plain_kind(&slot.cell.ty)?;
        (slot.from.has(kind) && !slot.respells).then_some(Self {
            table: slot.table,
            column: slot.column,
            kind,
        })
    }
}

struct Builder<'m> {
    shredding: &'m Shredding,
    /// Each cell's row set, table and column.
    places: HashMap<CellId, (RowSetId, usize, usize)>,
    /// The row sets that no further route may fill.
    used: Vec<bool>,
    /// The row set of the innermost enclosing tree, and the key of its nodes' children.
    tree: Option<(RowSetId, &'m [u8])>,
    fields: usize,
}

impl<'m> Builder<'m> {
    /// Rows with too few positions, or from two routes, would not say where their values stood.
    fn enter(&mut self, rows: RowSetId, positions: usize) -> Option<()> {
        (!std::mem::replace(self.used.get_mut(rows)?, true)
            && self.shredding.row_sets[rows] == positions)
            .then_some(())
    }

    fn slot(&self, id: CellId, rows: RowSetId) -> Option<Slot<'m>> {
        let (_, table, column) = *self
            .places
            .get(&id)
            .filter(|(row_set, ..)| *row_set == rows)?;
        let cell = &self.shredding.cells[id];
        // A cell that describes another has no such cell of its own, so this cannot go round.
        let beside = |other: CellId| {
            let spec = self.shredding.cells.get(other)?;
            if spec.subtype.is_some() || spec.offset.is_some() {
                return None;
            }
            self.slot(other, rows).map(Box::new)
        };
        let subtype = match cell.subtype {
            Some(Subtype::Cell(other)) => Some(beside(other)?),
            _ => None,
        };
        let offset = match cell.offset {
            Some(other) => Some(beside(other)?),
            None => None,
        };
        Some(Slot {
            table,
            column,
            from: cell.from,
            cell,
            subtype,
            offset,
            respells: super::respelled::applies_to(cell),
        })
    }

    fn optional_slot(&self, id: Option<CellId>, rows: RowSetId) -> Option<Option<Slot<'m>>> {
        id.map_or(Some(None), |id| self.slot(id, rows).map(Some))
    }

    fn count_slot(&self, empty: Empty, rows: RowSetId) -> Option<Option<Slot<'m>>> {
        match empty {
            Empty::Count(cell) => self.slot(cell, rows).map(Some),
            _ => Some(None),
        }
    }

    fn node(&mut self, route: &'m Route, rows: RowSetId) -> Option<Node<'m>> {
        let slots = |cells: &[CellId]| {
            // Nearly every path has one cell, and there can be very many paths.
            let mut slots = Vec::with_capacity(cells.len());
            for cell in cells {
                slots.push(self.slot(*cell, rows)?);
            }
            Some(slots)
        };
        let (cells, typed_copies) = (slots(&route.cells)?, slots(&route.typed_copies)?);
        let placeholders = self.optional_slot(route.placeholders, rows)?;
        let object = match &route.object {
            Some(object) => Some(Box::new(self.object(object, rows)?)),
            None => None,
        };
        let array = match route.array.as_deref() {
            Some(ArrayRoute::Rows {
                rows: inner,
                element,
                empty,
                lone,
                is_array,
                tree: None,
            }) => Some(Array::Rows {
                rows: self.rows(*inner, element, *empty, rows)?,
                lone: *lone,
                is_array: self.optional_slot(*is_array, rows)?,
            }),
            Some(ArrayRoute::Rows {
                rows: inner,
                element,
                empty,
                tree: Some(tree),
                ..
            }) => {
                let slots = TreeSlots {
                    key: &tree.key.0,
                    parent: self.slot(tree.parent, *inner)?,
                    depth: self.slot(tree.depth, *inner)?,
                    position: self.slot(tree.position, *inner)?,
                };
                let in_tree = self.tree.replace((*inner, &tree.key.0));
                let nodes = self.rows(*inner, element, *empty, rows)?;
                self.tree = in_tree;
                Some(Array::Tree(nodes, slots.into()))
            }
            Some(ArrayRoute::Children(empty)) => {
                Some(Array::Children(*empty, self.count_slot(*empty, rows)?))
            }
            Some(ArrayRoute::Pair([x, y])) => {
                Some(Array::Pair([self.slot(*x, rows)?, self.slot(*y, rows)?]))
            }
            Some(ArrayRoute::Count(cell)) => Some(Array::Count(self.slot(*cell, rows)?)),
            None => None,
        };
        let array_is_presumed = match &array {
            Some(
                Array::Rows {
                    rows,
                    is_array: None,
                    ..
                }
                | Array::Tree(rows, _),
            ) => rows.empty == Empty::Implied,
            Some(Array::Children(empty, _)) => *empty == Empty::Implied,
            _ => false,
        };
        let object_is_presumed = object.as_ref().is_some_and(|object| {
            let is_map = matches!(&object.map, Some((rows, _)) if rows.empty == Empty::Implied);
            object.place == Place::Enclosing
                && (!object.presumed.is_empty() || (is_map && !object.only_data_keys))
        });
        let has_only_cells = typed_copies.is_empty() && placeholders.is_none();
        Some(Node {
            plain: cells
                .first()
                .filter(|_| has_only_cells)
                .and_then(PlainSlot::of),
            cells,
            typed_copies,
            placeholders,
            object,
            array: array.map(Box::new),
            presumed: array_is_presumed || object_is_presumed,
        })
    }

    fn rows(
        &mut self,
        row_set: RowSetId,
        value: &'m Route,
        empty: Empty,
        enclosing: RowSetId,
    ) -> Option<Rows<'m>> {
        self.enter(row_set, self.shredding.row_sets[enclosing] + 1)?;
        let count = self.count_slot(empty, enclosing)?;
        Some(Rows {
            row_set,
            value: self.node(value, row_set)?,
            empty,
            count,
        })
    }

    fn object(&mut self, route: &'m ObjectRoute, mut rows: RowSetId) -> Option<Object<'m>> {
        if let Place::Rows(own) = route.place {
            self.enter(own, self.shredding.row_sets[rows])?;
            rows = own;
        }
        let first_field = self.fields;
        self.fields += route.fields.len();
        let named = route.keys.keys().iter().zip(&route.fields);
        // Anywhere but in a node of its tree, such a route would let whole arrays go unchecked.
        for (key, field) in named.clone() {
            let has_children = matches!(field.array.as_deref(), Some(ArrayRoute::Children(_)));
            if has_children && self.tree != Some((rows, &key.0)) {
                return None;
            }
        }
        let mut fields = Vec::with_capacity(route.fields.len());
        for (key, field) in named {
            fields.push((&key.0[..], self.node(field, rows)?));
        }
        let map = match &route.map {
            Some(map) => Some((
                self.rows(map.rows, &map.value, map.empty, rows)?,
                self.slot(map.key, map.rows)?,
            )),
            None => None,
        };
        Some(Object {
            place: route.place,
            numbers: fields
                .iter()
                .enumerate()
                .map(|(number, (key, _))| (Name(key), number))
                .collect(),
            presumed: (0..fields.len())
                .filter(|number| fields[*number].1.presumed)
                .collect(),
            fields,
            first_field,
            map,
            only_data_keys: route.map.as_ref().is_some_and(|map| map.only_data_keys),
        })
    }
}
