//! Lists references for the summary and for `inspect`, which print them alike.

use std::fmt;

use console::{Alignment, measure_text_width, pad_str};
use serde::Serialize;

use crate::plan::Reference;
use crate::words::{counted, printable};

/// A longer name pushes the rest of its own line aside.
const WIDEST_NAME: usize = 60;

/// A column whose values are the keys of a collection.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ReferenceSummary {
    /// The column, after its table and any schema, with dots between.
    pub from: String,
    /// The key, spelled likewise.
    pub to: String,
    /// `one-to-one`, `many-to-one`, `one-to-many` or `many-to-many`.
    pub cardinality: String,
    /// The rows that refer to something.
    pub values: u64,
    /// Those among them whose value is no key.
    pub orphans: u64,
}

impl ReferenceSummary {
    pub(crate) fn of(reference: &Reference) -> Self {
        let Reference {
            from,
            to,
            cardinality,
            values,
            orphans,
            ..
        } = reference;
        let from = from.to_string();
        let to = to.to_string();
        let cardinality = cardinality.to_string();
        Self {
            from,
            to,
            cardinality,
            values: *values,
            orphans: *orphans,
        }
    }
}

/// A line for each of the first `most` references, and one for the views of trees.
pub fn write_references(
    f: &mut fmt::Formatter,
    references: &[ReferenceSummary],
    trees: &[String],
    most: usize,
) -> fmt::Result {
    let shown = &references[..references.len().min(most)];
    let names: Vec<_> = shown
        .iter()
        .map(|reference| [&reference.from, &reference.to].map(|name| printable(name)))
        .collect();
    let widths = [0, 1].map(|side| {
        names
            .iter()
            .map(|names| measure_text_width(&names[side]))
            .filter(|width| *width <= WIDEST_NAME)
            .max()
    });
    if !shown.is_empty() {
        writeln!(f, "\nReferences:")?;
    }
    for (
        ReferenceSummary {
            cardinality,
            orphans,
            ..
        },
        names,
    ) in shown.iter().zip(&names)
    {
        let [from, to] = [0, 1].map(|side| {
            pad_str(
                &names[side],
                widths[side].unwrap_or(0),
                Alignment::Left,
                None,
            )
        });
        writeln!(
            f,
            "  {from} -> {to}  {cardinality:12}  {}",
            counted(*orphans, "orphan")
        )?;
    }
    if references.len() > most {
        writeln!(
            f,
            "  and {} more, in manifest.json and under --json",
            references.len() - most
        )?;
    }
    if trees.is_empty() {
        Ok(())
    } else {
        writeln!(f, "\nViews of trees: {}", printable(&trees.join(", ")))
    }
}
