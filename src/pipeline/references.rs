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
        Self {
            from: reference.from.to_string(),
            to: reference.to.to_string(),
            cardinality: reference.cardinality.to_string(),
            values: reference.values,
            orphans: reference.orphans,
        }
    }
}

/// The names of one column of a list, printable and padded to one width.
pub(super) fn aligned<'n>(names: impl Iterator<Item = &'n str>) -> Vec<String> {
    let names = Vec::from_iter(names.map(printable));
    let widths = names.iter().map(|name| measure_text_width(name));
    let width = widths.filter(|it| *it <= WIDEST_NAME).max().unwrap_or(0);
    let pad = |name: &String| pad_str(name, width, Alignment::Left, None).into_owned();
    names.iter().map(pad).collect()
}

/// A line for each of the first `most` references, and one for the views of trees.
pub fn write_references(
    f: &mut fmt::Formatter,
    references: &[ReferenceSummary],
    trees: &[String],
    most: usize,
) -> fmt::Result {
    let shown = &references[..references.len().min(most)];
    if !shown.is_empty() {
        writeln!(f, "\nReferences:")?;
    }
    let from = aligned(shown.iter().map(|it| it.from.as_str()));
    let to = aligned(shown.iter().map(|it| it.to.as_str()));
    for ((reference, from), to) in shown.iter().zip(from).zip(to) {
        let (cardinality, orphans) = (&reference.cardinality, counted(reference.orphans, "orphan"));
        writeln!(f, "  {from} -> {to}  {cardinality:12}  {orphans}")?;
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
