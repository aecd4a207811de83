//! The data model that the documents imply: references between collections, trees, and indexes.
//!
//! Pass 1 leaves every collection's keys, and a sample of the values of every column. Names and
//! samples *propose* what a column could refer to. Pass 2 shows the values of the proposed columns,
//! which are then joined with the keys to *confirm* a proposal. What is confirmed holds for every
//! target, and is fitted to each at the end.

mod confirm;
mod connections;
mod evidence;
mod filter;
mod foreign_keys;
mod index_limits;
mod index_names;
mod index_privacy;
mod indexes;
mod join;
mod lookup;
mod metadata;
mod name_heuristics;
mod namesakes;
mod observe;
mod propose;
mod referents;
mod search;
mod trees;
mod twins;
mod unique_fields;
mod values;

pub use connections::Connections;
pub use evidence::{Evidence, Seen};
pub use referents::{KeySets, ReferentsByValue};
pub use search::{Search, SearchInput};
pub use unique_fields::unique_fields;

use crate::plan::{CellId, Column, Columns, Plan, Source, Table};

/// A column in every target: a cell of a collection's shredding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct ColumnId {
    collection: usize,
    cell: CellId,
}

/// A column in one target.
#[derive(Clone, Copy)]
struct PlacedColumn<'p> {
    id: ColumnId,
    /// An index into the plan's tables.
    table_index: usize,
    table: &'p Table,
    column: &'p Column,
    /// Under `--union`, the cell that holds the database.
    database: Option<CellId>,
}

/// The columns of a collection that hold the values of a field.
fn field_columns(plan: &Plan, collection: usize) -> impl Iterator<Item = PlacedColumn<'_>> {
    let own = &plan.collections[collection];
    own.tables.clone().flat_map(move |table_index| {
        let table = &plan.tables[table_index];
        table.own_columns().filter_map(move |column| {
            let Source::Cell(cell) = column.source else {
                return None;
            };
            let id = ColumnId { collection, cell };
            let spec = &own.shredding.cells[cell];
            (!spec.from.is_empty() && !spec.is_aside).then_some(PlacedColumn {
                id,
                table_index,
                table,
                column,
                database: own.shredding.database,
            })
        })
    })
}

/// Finds the columns of one target by their ids.
struct ColumnsById<'p>(foldhash::HashMap<ColumnId, PlacedColumn<'p>>);

impl<'p> ColumnsById<'p> {
    fn new(plan: &'p Plan) -> Self {
        let all =
            (0..plan.collections.len()).flat_map(|collection| field_columns(plan, collection));
        Self(all.map(|placed| (placed.id, placed)).collect())
    }

    fn of(&self, id: ColumnId) -> PlacedColumn<'p> {
        self.0[&id]
    }
}

impl PlacedColumn<'_> {
    /// Columns of its table.
    fn beside<'n>(self, names: impl IntoIterator<Item = &'n String>) -> Columns {
        let schema = self.table.schema.clone();
        let table = self.table.name.clone();
        Columns {
            place: self.table_index,
            schema,
            table,
            columns: names.into_iter().cloned().collect(),
        }
    }

    fn alone(self) -> Columns {
        self.beside([&self.column.name])
    }

    /// The column of the database in its table. The children of a root that is keyed by row number
    /// have none.
    fn database_column(self) -> Option<Self> {
        let cell = self.database?;
        let sources = [Source::Cell(cell), Source::RootKey(cell)];
        let mut columns = self.table.columns.iter();
        Some(Self {
            id: ColumnId { cell, ..self.id },
            column: columns.find(|column| sources.contains(&column.source))?,
            ..self
        })
    }

    /// The names of the database's column in its table and in another's, if both have one.
    fn database_columns(self, other: Self) -> Option<[String; 2]> {
        let both = [self.database_column()?, other.database_column()?];
        Some(both.map(|placed| placed.column.name.clone()))
    }

    /// The columns, of a key or an index on its table, that follow the database's.
    fn after_database(self, names: &[String]) -> &[String] {
        match (names, self.database_column()) {
            ([first, rest @ ..], Some(database)) if *first == database.column.name => rest,
            _ => names,
        }
    }

    /// Whether it is the whole of its table's primary key, but for the database.
    fn is_key(self) -> bool {
        self.after_database(&self.table.key) == std::slice::from_ref(&self.column.name)
    }

    /// Whether a document can have several rows in its table.
    fn is_repeated(self) -> bool {
        self.table
            .columns
            .iter()
            .any(|column| matches!(column.source, Source::Position(_)))
    }
}
