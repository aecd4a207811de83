//! Reduces one target's tables to what the report and the Mapper draw.
//!
//! It holds names and counts, and never a value.

use std::ops::Not;

use serde::Serialize;

use super::meaning::TableContext;
use crate::document::Kinds;
use crate::mapping::{Mapping, Mask, Path, PathRules};
use crate::plan::{CollectionSchema, InferredSchema, Role, Source, Table, TargetPlan};
use crate::script;
use crate::target::Target;

#[derive(Serialize)]
pub struct TableOutline<'a> {
    /// A place in the plan's collections.
    pub collection: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<&'a str>,
    /// A place in the plan's tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    #[serde(flatten)]
    pub design: TableDesign<'a>,
}

/// What a table has in common with its namesakes in other databases.
#[derive(Serialize)]
pub struct TableDesign<'a> {
    name: &'a str,
    /// The name as the target's SQL spells it.
    quoted: String,
    role: Role,
    #[serde(skip_serializing_if = "Not::not")]
    tree: bool,
    path: &'a Path,
    columns: Vec<ColumnOutline<'a>>,
}

#[derive(Serialize)]
struct ColumnOutline<'a> {
    name: &'a str,
    sql: &'a str,
    /// For a column of the key: its name as the target's SQL spells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a Path>,
    /// The kinds of value that it takes.
    #[serde(skip_serializing_if = "Kinds::is_empty")]
    from: Kinds,
    #[serde(skip_serializing_if = "Option::is_none")]
    holds: Option<String>,
}

/// The outlines of one collection's tables. `plan` is fitted from `schema`.
pub fn outlines<'a>(
    schema: &'a InferredSchema,
    plan: &'a TargetPlan,
    mapping: &Mapping,
    collection: usize,
) -> Vec<TableOutline<'a>> {
    let fitted = &plan.collections[collection];
    let masks = PathRules::new(&masks_of(mapping, &schema.collections[collection]));
    let mut place_of = foldhash::HashMap::default();
    let mut outlines = Vec::new();
    for place in fitted.tables.clone() {
        let table = &plan.tables[place];
        place_of.insert(&table.name, place);
        let parent = table.parent.as_ref().and_then(|name| place_of.get(name));
        let context = TableContext {
            table,
            parent: parent.map(|place| &plan.tables[*place]),
            schema: &schema.collections[collection],
            shredding: &fitted.shredding,
            masks: &masks,
        };
        outlines.push(TableOutline {
            collection,
            schema: table.schema.as_deref(),
            parent: parent.copied(),
            design: TableDesign::new(table, &context, plan.target),
        });
    }
    outlines
}

/// A collection's masks, the most specific first.
pub fn masks_of(mapping: &Mapping, collection: &CollectionSchema) -> Vec<(Path, Mask)> {
    let choices = mapping.choices(collection.database.as_deref(), &collection.name);
    choices.rules(|field| field.mask)
}

impl<'a> TableDesign<'a> {
    fn new(table: &'a Table, context: &TableContext, target: Target) -> Self {
        let mut columns = Vec::new();
        for (index, column) in table.columns.iter().enumerate() {
            let in_key = column.shape.in_key;
            columns.push(ColumnOutline {
                name: &column.name,
                sql: &column.sql_type,
                key: in_key.then(|| script::identifier(target, &column.name)),
                path: column.path.as_ref(),
                from: match column.source {
                    Source::Cell(cell) => context.shredding.cells[cell].from,
                    _ => Kinds::NONE,
                },
                holds: context.meaning(index),
            });
        }
        Self {
            name: &table.name,
            quoted: script::identifier(target, &table.name),
            role: table.role,
            tree: context.is_tree(),
            path: &table.path,
            columns,
        }
    }
}
