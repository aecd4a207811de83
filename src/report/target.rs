//! One target's part of the report, packed. `assets/unpack.js` is its reader.
//!
//! Each `Pooled` is a place in the pool. A list has only numbers in it, and is pooled as a whole,
//! since most targets have the same.

use serde::Serialize;
use serde_json::json;

use super::outline::outlines;
use super::pool::Pool;
use crate::mapping::Mapping;
use crate::plan::{InferredSchema, Relations, TargetPlan};
use crate::script;
use crate::sink::Outcome;
use crate::target::{Format, Target};

type Pooled = usize;

#[derive(Serialize)]
pub struct TargetReport {
    target: Target,
    title: &'static str,
    format: Format,
    load: String,
    bytes: u64,
    /// For each collection: its schema, if any, with the SQL for that name.
    schemas: Pooled,
    /// For each table: the places of its collection and its parent, and its counts.
    tables: Pooled,
    /// For each table: its design.
    designs: Pooled,
    /// For each reference: the places of its two tables, and all else about it.
    references: Pooled,
    /// For each view of a tree: the place of its table, and its name.
    trees: Pooled,
    /// These three have the place of a collection, and what is said of it.
    decisions: Pooled,
    overflow: Pooled,
    skipped: Pooled,
}

impl TargetReport {
    pub fn new(
        schema: &InferredSchema,
        mapping: &Mapping,
        plan: &TargetPlan,
        outcome: &Outcome,
        pool: &mut Pool,
    ) -> Self {
        let (mut schemas, mut tables, mut designs) = (Vec::new(), Vec::new(), Vec::new());
        let (mut decisions, mut overflow) = (Vec::new(), Vec::new());
        for (collection, fitted) in plan.collections.iter().enumerate() {
            let name = plan.tables_of(collection)[0].schema.as_ref();
            schemas.push(pool.add(&name.map(|name| (name, script::identifier(plan.target, name)))));
            let outcomes = &outcome.tables[fitted.tables.clone()];
            for (table, counts) in outlines(schema, plan, mapping, collection)
                .iter()
                .zip(outcomes)
            {
                let values: Vec<_> = counts.totals.iter().map(|it| it.non_null).collect();
                tables.push((collection, table.parent, pool.add(&(counts.rows, values))));
                designs.push(pool.add(&table.design));
            }
            for decision in &fitted.decisions {
                decisions.push((collection, pool.add(decision)));
            }
            for count in &outcome.overflow[collection] {
                overflow.push((collection, pool.add(count)));
            }
        }
        let relations = &outcome.relations;
        let references = references(relations, pool);
        let mut trees = Vec::new();
        for tree in &relations.trees {
            trees.push((tree.nodes.place, pool.add(&tree.view)));
        }
        let skipped = skipped(schema, relations, pool);
        Self {
            target: plan.target,
            title: plan.target.title(),
            format: plan.format,
            load: format!("{}/load.sh {}", plan.target, script::load_hint(plan.target)),
            bytes: outcome.files().map(|file| file.bytes).sum(),
            schemas: pool.add(&schemas),
            tables: pool.add(&tables),
            designs: pool.add(&designs),
            references: pool.add(&references),
            trees: pool.add(&trees),
            decisions: pool.add(&decisions),
            overflow: pool.add(&overflow),
            skipped: pool.add(&skipped),
        }
    }
}

fn references(relations: &Relations, pool: &mut Pool) -> Vec<(usize, usize, Pooled)> {
    let mut references = Vec::new();
    for reference in &relations.references {
        let rest = json!({
            "from": reference.from.columns,
            "to": reference.to.columns,
            "within_database": reference.within.is_some(),
            "cardinality": reference.cardinality,
            "values": reference.values,
            "orphans": reference.orphans,
            "no_foreign_key": reference.no_foreign_key,
        });
        references.push((reference.from.place, reference.to.place, pool.add(&rest)));
    }
    references
}

/// The indexes and views that the target does not get: what each is, and why.
fn skipped(
    schema: &InferredSchema,
    relations: &Relations,
    pool: &mut Pool,
) -> Vec<(usize, Pooled)> {
    let mut place_of = foldhash::HashMap::default();
    for (place, collection) in schema.collections.iter().enumerate() {
        place_of.insert((&collection.database, &collection.name), place);
    }
    let mut skipped = Vec::new();
    for tree in &relations.skipped_trees {
        let place = place_of[&(&tree.database, &tree.collection)];
        skipped.push((place, pool.add(&("the view of its tree", &tree.reason))));
    }
    for index in &relations.skipped_indexes {
        let place = place_of[&(&index.database, &index.collection)];
        let what = format!("index {}", index.name);
        skipped.push((place, pool.add(&(what, &index.reason))));
    }
    skipped
}
