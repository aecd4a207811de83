//! The manifest's routes for one collection, tied to the columns of its files and checked for sense.

use foldhash::HashMap;

use crate::document::Kinds;
use crate::mapping::Path;
use crate::plan::{
    ArrayRoute, Cell, CellId, Empty, ObjectRoute, Place, Route, RowSetId, Shredding, Source,
    Subtype,
};
use crate::target::Type;
use crate::verify::input::spell::Speller;
use crate::verify::tables::TableFiles;

/// How one collection stands in one set of files.
pub struct Layout<'m> {
    pub tables: Vec<TableFiles<'m>>,
    pub dropped: &'m [Path],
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
}

pub(super) struct Node<'m> {
    pub cells: Vec<Slot<'m>>,
    pub object: Option<Box<Object<'m>>>,
    pub array: Option<Box<Array<'m>>>,
    /// With no value here, the tables would read as if there were an empty array or map.
    pub presumed: bool,
}

pub(super) struct Object<'m> {
    pub place: Place,
    pub fields: Vec<(&'m [u8], Node<'m>)>,
    pub numbers: HashMap<&'m [u8], usize>,
    /// The number of its first field among the fields of all objects.
    pub first_field: usize,
    /// Those of `fields` that are [`Node::presumed`].
    pub presumed: Vec<usize>,
    /// With the slot of its keys.
    pub map: Option<(Rows<'m>, Slot<'m>)>,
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
    Pair([Slot<'m>; 2]),
    Count(Slot<'m>),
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
        tables: Vec<TableFiles<'m>>,
        speller: Speller,
    ) -> Option<Self> {
        let root_table = tables.first()?.table;
        let key_columns = root_table.columns.get(..root_table.key.len())?;
        let key = key_columns.iter().map(|column| match column.source {
            Source::Ordinal => Some(KeyPart::Ordinal),
            _ => Some(KeyPart::Field(column.path.as_ref()?, &column.ty)),
        });
        let key: Vec<_> = key.collect::<Option<_>>()?;

        let mut builder = Builder {
            shredding,
            places: HashMap::default(),
            used: Vec::new(),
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
                    (shredding.cells.get(cell)?.ty == column.ty).then_some(())?;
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
            speller,
            key,
            row_sets,
            root,
            document,
            overflow,
            fields,
        })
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

struct Builder<'m> {
    shredding: &'m Shredding,
    /// Each cell's row set, table and column.
    places: HashMap<CellId, (RowSetId, usize, usize)>,
    /// The row sets that no further route may fill.
    used: Vec<bool>,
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
        let subtype = match cell.subtype {
            Some(Subtype::Cell(beside)) if self.shredding.cells.get(beside)?.subtype.is_some() => {
                return None;
            }
            Some(Subtype::Cell(beside)) => Some(Box::new(self.slot(beside, rows)?)),
            _ => None,
        };
        Some(Slot {
            table,
            column,
            from: cell.from,
            cell,
            subtype,
        })
    }

    fn optional_slot(&self, id: Option<CellId>, rows: RowSetId) -> Option<Option<Slot<'m>>> {
        id.map_or(Some(None), |id| self.slot(id, rows).map(Some))
    }

    fn node(&mut self, route: &'m Route, rows: RowSetId) -> Option<Node<'m>> {
        let cells = route
            .cells
            .iter()
            .map(|cell| self.slot(*cell, rows))
            .collect::<Option<_>>()?;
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
            }) => Some(Array::Rows {
                rows: self.rows(*inner, element, *empty, rows)?,
                lone: *lone,
                is_array: self.optional_slot(*is_array, rows)?,
            }),
            Some(ArrayRoute::Pair([x, y])) => {
                Some(Array::Pair([self.slot(*x, rows)?, self.slot(*y, rows)?]))
            }
            Some(ArrayRoute::Count(cell)) => Some(Array::Count(self.slot(*cell, rows)?)),
            None => None,
        };
        let presumed = matches!(&array, Some(Array::Rows { rows, is_array: None, .. }) if rows.empty == Empty::Implied)
            || object
                .as_ref()
                .filter(|object| object.place == Place::Enclosing)
                .is_some_and(|object| {
                    !object.presumed.is_empty()
                        || object
                            .map
                            .as_ref()
                            .is_some_and(|(rows, _)| rows.empty == Empty::Implied)
                });
        Some(Node {
            cells,
            object,
            array: array.map(Box::new),
            presumed,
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
        let count = self.optional_slot(
            if let Empty::Count(cell) = empty {
                Some(cell)
            } else {
                None
            },
            enclosing,
        )?;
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
        let fields: Vec<_> = named
            .map(|(key, field)| Some((&key.0[..], self.node(field, rows)?)))
            .collect::<Option<_>>()?;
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
                .map(|(number, (key, _))| (*key, number))
                .collect(),
            presumed: (0..fields.len())
                .filter(|number| fields[*number].1.presumed)
                .collect(),
            fields,
            first_field,
            map,
        })
    }
}
