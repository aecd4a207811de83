//! One target's tables and references, with only what the pages draw.

use std::ops::Not;

use serde::Serialize;

use crate::document::Kinds;
use crate::mapping::Path;
use crate::plan::{Column, Plan, Reference, Role, Shredding, Source, Table};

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
    pub fn new(plan: &'a Plan, references: &'a [Reference]) -> Self {
        let mut tables = Vec::with_capacity(plan.tables.len());
        for (collection, fitted) in plan.collections.iter().enumerate() {
            let mut places = foldhash::HashMap::default();
            for Table {
                schema,
                name,
                parent,
                role,
                path,
                rows,
                columns,
                ..
            } in &plan.tables[fitted.tables.clone()]
            {
                places.insert(name, tables.len());
                tables.push(TableOutline {
                    collection,
                    schema: schema.as_deref(),
                    name,
                    parent: parent
                        .as_ref()
                        .and_then(|parent| places.get(parent).copied()),
                    role: *role,
                    path,
                    rows: *rows,
                    columns: columns
                        .iter()
                        .map(|column| ColumnOutline::new(column, &fitted.shredding))
                        .collect(),
                });
            }
        }
        Self { tables, references }
    }
}

impl<'a> ColumnOutline<'a> {
    fn new(column: &'a Column, shredding: &Shredding) -> Self {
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
            values: column.totals.non_null,
        }
    }
}
