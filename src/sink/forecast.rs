//! Refuses an output that cannot fit its disk, before any of it is written.
//!
//! The profile tells how large plain CSV will be at least, and that can be hundreds of times its
//! input. How well anything compresses shows only in the first chunks, so `files` checks again.

use std::io;
use std::path::Path;

use indicatif::DecimalBytes;

use super::layout::share_files;
use crate::error::{Error, Result};
use crate::plan::{CollectionSchema, InferredSchema, Role, Source, Table, TargetPlan};
use crate::target::{Compression, Type};
use crate::transform::DocumentSet;

/// The bytes that the data files of these plans take at least. A collection that has a set in
/// `only` gets rows for just those documents, and does not count.
pub fn least_output_bytes(
    schema: &InferredSchema,
    plans: &[TargetPlan],
    only: &[Option<DocumentSet>],
) -> u64 {
    let is_plain_csv =
        |plan: &TargetPlan| plan.csv.is_some() && plan.compression != Compression::Gzip;
    if !plans.iter().any(is_plain_csv) {
        return 0;
    }
    let mut bytes = 0.0;
    for (number, sets) in share_files(plans).iter().enumerate() {
        if only.get(number).is_some_and(Option::is_some) {
            continue;
        }
        let collection = &schema.collections[number];
        for shared in sets.iter().flat_map(|set| &set.tables) {
            if let Some(style) = &shared.plan.csv
                && is_plain_csv(shared.plan)
                && shared.table.role != Role::Overflow
            {
                bytes += least_csv_bytes(collection, shared.table, style.null.len());
            }
        }
    }
    bytes as u64
}

fn least_csv_bytes(collection: &CollectionSchema, table: &Table, null_bytes: usize) -> f64 {
    let rows_of = |row_set: usize| collection.rows.get(row_set).copied().unwrap_or(0) as f64;
    let rows = rows_of(table.row_set);
    let mut line = 0.0;
    for column in &table.columns {
        let (cell, among) = match column.source {
            Source::Cell(cell) => (collection.columns.get(cell), rows),
            Source::RootKey(cell) => (collection.columns.get(cell), rows_of(0)),
            Source::Ordinal | Source::Position(_) => (None, rows),
        };
        // A comma or a line break follows each field.
        line += 1.0;
        // Of a generated column, such as a count, the profile has no figures.
        let Some(cell) = cell.filter(|cell| cell.count > 0) else {
            continue;
        };
        let value_bytes = match column.shape.ty {
            Type::String | Type::Json => 2.0 + cell.text_bytes as f64 / cell.count as f64,
            Type::ObjectId => 24.0,
            Type::Uuid => 36.0,
            Type::Date | Type::MicroDate => 23.0,
            Type::Day => 10.0,
            _ => 1.0,
        };
        let filled = (cell.count as f64 / among.max(1.0)).min(1.0);
        line += filled * value_bytes + (1.0 - filled) * null_bytes as f64;
    }
    rows * line
}

/// Fails unless the disk of the staging folder `root` has this many bytes free.
pub fn require_room(root: &Path, needed: u64) -> Result<()> {
    match fs4::available_space(root) {
        Ok(free) if free < needed => {
            let problem = format!(
                "the output needs over {} more, and {} are free",
                DecimalBytes(needed),
                DecimalBytes(free)
            );
            let full = io::Error::new(io::ErrorKind::StorageFull, problem);
            Err(Error::io("write in", root.parent().unwrap_or(root))(full))
        }
        _ => Ok(()),
    }
}
