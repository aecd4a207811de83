//! `report.html`, and the page and diagram that the Schema Mapper shares with it.
//!
//! A page is one file: its data as JSON, and the scripts that draw it. The browser lays out the
//! diagram, so a conversion pays only for the JSON. Like the manifest, the report holds no data
//! values, timings or absolute paths.

mod meaning;
mod outline;
mod page;
mod pool;
mod target;

use serde::Serialize;

#[cfg(feature = "ui")]
pub use outline::{TableOutline, outlines};
pub use page::HtmlPage;

use crate::mapping::{DropRule, Mapping, Mask, Path, SchemaOptions};
use crate::plan::{InferredSchema, TargetPlan};
use crate::sink::manifest::CollectionEntry;
use crate::sink::{Manifest, Outcome};
use crate::source::InputReport;
use pool::Pool;
use target::TargetReport;

pub const FILE: &str = "report.html";

const PAGE: HtmlPage = HtmlPage {
    title: "unbson report",
    style: include_str!("assets/report.css"),
    scripts: &[
        include_str!("assets/unpack.js"),
        include_str!("assets/sections.js"),
        include_str!("assets/cards.js"),
        include_str!("assets/report.js"),
    ],
    connects: false,
};

#[derive(Serialize)]
struct Report<'a> {
    version: &'static str,
    options: &'a SchemaOptions,
    input: &'a InputReport,
    collections: Vec<CollectionReport<'a>>,
    /// The collections that the mapping lists and the input lacks.
    absent: &'a [String],
    targets: Vec<TargetReport>,
}

#[derive(Serialize)]
struct CollectionReport<'a> {
    #[serde(flatten)]
    entry: &'a CollectionEntry,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    dropped: &'a [DropRule],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    masks: Vec<(Path, Mask)>,
}

/// The report. `outcomes` has one entry for each of `plans`.
pub fn html(
    manifest: &Manifest,
    schema: &InferredSchema,
    mapping: Option<&Mapping>,
    plans: &[TargetPlan],
    outcomes: &[Outcome],
) -> String {
    let no_mapping = Mapping::default();
    let mapping = mapping.unwrap_or(&no_mapping);
    let mut collections = Vec::new();
    for (entry, inferred) in manifest.collections.iter().zip(&schema.collections) {
        let dropped = &inferred.shredding().dropped;
        collections.push(CollectionReport {
            entry,
            dropped,
            masks: outline::masks_of(mapping, inferred),
        });
    }
    let mut pool = Pool::default();
    let mut targets = Vec::new();
    for (plan, outcome) in plans.iter().zip(outcomes) {
        targets.push(TargetReport::new(schema, mapping, plan, outcome, &mut pool));
    }
    // The report is the last piece of its own pool.
    pool.add(&Report {
        version: env!("CARGO_PKG_VERSION"),
        options: &manifest.options,
        input: &manifest.input,
        collections,
        absent: &schema.absent,
        targets,
    });
    PAGE.html(&pool.into_json())
}
