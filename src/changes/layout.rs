//! A collection's tables in one target, as the tracked state keeps them, and how they may change.

use serde::{Deserialize, Serialize};

use crate::plan::{Plan, Role, RowSetId, Shredding, Source, Table};
use crate::target::Type;

/// All that decides which rows a document gives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrackedLayout {
    pub shredding: Shredding,
    /// The root first.
    pub tables: Vec<TrackedTable>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrackedTable {
    pub schema: Option<String>,
    pub name: String,
    pub parent: Option<String>,
    pub role: Role,
    pub key: Vec<String>,
    pub sql_clause: Option<String>,
    pub row_set: RowSetId,
    pub columns: Vec<TrackedColumn>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrackedColumn {
    pub name: String,
    #[serde(flatten)]
    pub ty: Type,
    pub sql_type: String,
    pub not_null: bool,
    pub source: Source,
}

impl TrackedLayout {
    pub fn of(plan: &Plan, collection: usize) -> Self {
        let tables = plan.tables_of(collection).iter();
        Self {
            shredding: Shredding::clone(&plan.collections[collection].shredding),
            tables: tables.map(TrackedTable::of).collect(),
        }
    }

    pub fn table(&self, name: &str) -> Option<&TrackedTable> {
        self.tables.iter().find(|table| table.name == name)
    }

    /// Why tables of this layout cannot become those of the later one by gaining tables and empty
    /// columns.
    pub fn obstacle(&self, later: &Self) -> Option<String> {
        for table in &self.tables {
            let obstacle = match later.table(&table.name) {
                Some(later) => table.obstacle(later),
                None => Some(format!("it no longer has the table {}", table.name)),
            };
            if obstacle.is_some() {
                return obstacle;
            }
        }
        None
    }

    /// Whether a document that filled these tables is sure to give the same rows in the later ones.
    ///
    /// A target's limits and the overflow table come and go with the values that need them, and
    /// change nothing for a document that is in both backups.
    pub fn is_shredded_as(&self, later: &Self) -> bool {
        self.without_overflow() == later.without_overflow()
    }

    fn without_overflow(&self) -> Self {
        let mut plain = self.clone();
        plain.tables.retain(|table| table.role != Role::Overflow);
        let tables = plain.tables.iter();
        let columns = tables.clone().flat_map(|table| &table.columns);
        let cells = columns.filter_map(|column| match column.source {
            Source::Cell(cell) => Some(cell + 1),
            _ => None,
        });
        let row_sets = tables.map(|table| table.row_set + 1);
        let shredding = &mut plain.shredding;
        shredding.cells.truncate(cells.max().unwrap_or(0));
        shredding.row_sets.truncate(row_sets.max().unwrap_or(0));
        shredding.overflow = None;
        for cell in &mut shredding.cells {
            cell.limits = None;
        }
        plain
    }
}

impl TrackedTable {
    fn of(table: &Table) -> Self {
        let columns = table.columns.iter().map(|column| TrackedColumn {
            name: column.name.clone(),
            ty: column.shape.ty.clone(),
            sql_type: column.sql_type.clone(),
            not_null: column.not_null,
            source: column.source,
        });
        Self {
            schema: table.schema.clone(),
            name: table.name.clone(),
            parent: table.parent.clone(),
            role: table.role,
            key: table.key.clone(),
            sql_clause: table.sql_clause.clone(),
            row_set: table.row_set,
            columns: columns.collect(),
        }
    }

    pub fn column(&self, name: &str) -> Option<&TrackedColumn> {
        self.columns.iter().find(|column| column.name == name)
    }

    fn obstacle(&self, later: &Self) -> Option<String> {
        let table = &self.name;
        if self.key != later.key || self.parent != later.parent {
            return Some(format!("{table} has another key"));
        }
        if self.sql_clause != later.sql_clause {
            return Some(format!("{table} has another sql_clause"));
        }
        for column in &self.columns {
            let name = &column.name;
            let Some(now) = later.column(name) else {
                return Some(format!("{table} no longer has the column {name}"));
            };
            if column.ty != now.ty || column.sql_type != now.sql_type {
                return Some(format!("{table}.{name} has another type"));
            }
        }
        for column in &later.columns {
            if column.not_null != self.column(&column.name).is_some_and(|it| it.not_null) {
                return Some(format!("{table}.{} gains or loses NOT NULL", column.name));
            }
        }
        None
    }
}
