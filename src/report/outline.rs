//! Reduces one target's tables and references to what the report and the Mapper draw.
//!
//! It holds names and counts, and never a value.

use std::ops::Not;

use serde::Serialize;

use crate::document::Kinds;
use crate::mapping::Path;
use crate::plan::{Column, Plan, Reference, Role, Shredding, Source};
use crate::sink::TableOutcome;

#[derive(Serialize)]
pub struct Outline<'a> {
    tables: Vec<TableOutline<'a>>,
    references: &'a [Reference],
}

#[derive(Serialize)]
struct TableOutline<'a> {
    /// A place in the plan's collections.
    collection: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<&'a str>,
    name: &'a str,
    /// A place in the tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    role: Role,
    path: &'a Path,
    rows: u64,
    columns: Vec<ColumnOutline<'a>>,
}

#[derive(Serialize)]
struct ColumnOutline<'a> {
    name: &'a str,
    sql: &'a str,
    #[serde(skip_serializing_if = "Not::not")]
    key: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a Path>,
    /// The kinds of value that it takes.
    #[serde(skip_serializing_if = "Kinds::is_empty")]
    from: Kinds,
    /// The rows with a value.
    values: u64,
}

impl<'a> Outline<'a> {
    /// `counts` has one entry for each table. The Mapper's have rows, but no totals.
    pub fn new(plan: &'a Plan, counts: &[TableOutcome], references: &'a [Reference]) -> Self {
        let mut tables = Vec::with_capacity(plan.tables.len());
        for (collection, fitted) in plan.collections.iter().enumerate() {
            let mut index_of = foldhash::HashMap::default();
            for table in plan.tables_of(collection) {
                index_of.insert(&table.name, tables.len());
                let counts = &counts[table.id.0];
                let mut columns = Vec::new();
                for (index, column) in table.columns.iter().enumerate() {
                    let values = counts.totals.get(index).map_or(0, |totals| totals.non_null);
                    columns.push(ColumnOutline::new(column, &fitted.shredding, values));
                }
                tables.push(TableOutline {
                    collection,
                    schema: table.schema.as_deref(),
                    name: &table.name,
                    parent: table
                        .parent
                        .as_ref()
                        .and_then(|name| index_of.get(name).copied()),
                    role: table.role,
                    path: &table.path,
                    rows: counts.rows,
                    columns,
                });
            }
        }
        Self { tables, references }
    }
}

impl<'a> ColumnOutline<'a> {
    fn new(column: &'a Column, shredding: &Shredding, values: u64) -> Self {
        Self {
            name: &column.name,
            sql: &column.sql_type,
            key: column.shape.in_key,
            path: column.path.as_ref(),
            from: if let Source::Cell(cell) = column.source {
                shredding.cells[cell].from
            } else {
                Kinds::NONE
            },
            values,
        }
    }
}
