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
use crate::sink::manifest::{CollectionChanges, CollectionEntry};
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
struct Report<'a, Note> {
    version: &'static str,
    options: &'a SchemaOptions,
    input: &'a InputReport,
    collections: Vec<CollectionReport<'a>>,
    /// The collections that the mapping lists and the input lacks.
    absent: &'a [String],
    notes: &'a [Note],
    /// Empty unless the output has only changes.
    changes: &'a [CollectionChanges],
    targets: Vec<TargetReport>,
}

#[derive(Serialize)]
struct CollectionReport<'a> {
    #[serde(flatten)]
    entry: &'a CollectionEntry,
    /// The `--union` that has joined it.
    #[serde(skip_serializing_if = "Option::is_none")]
    union: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    dropped: &'a [DropRule],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    masks: Vec<(Path, Mask)>,
}

/// Gathers the report one target at a time.
pub struct ReportWriter<'a> {
    schema: &'a InferredSchema,
    mapping: &'a Mapping,
    pool: Pool,
    targets: Vec<TargetReport>,
}

impl<'a> ReportWriter<'a> {
    pub fn new(schema: &'a InferredSchema, mapping: &'a Mapping) -> Self {
        Self {
            schema,
            mapping,
            pool: Pool::default(),
            targets: Vec::new(),
        }
    }

    pub fn add_target(&mut self, plan: &TargetPlan, outcome: &Outcome) {
        let report = TargetReport::new(self.schema, self.mapping, plan, outcome, &mut self.pool);
        self.targets.push(report);
    }

    /// `notes` are the summary's warnings and problems.
    pub fn into_html(mut self, manifest: &Manifest, notes: &[impl Serialize]) -> String {
        let mut collections = Vec::new();
        for (entry, inferred) in manifest.collections.iter().zip(&self.schema.collections) {
            collections.push(CollectionReport {
                entry,
                union: inferred.union.as_deref(),
                dropped: &inferred.shredding().dropped,
                masks: outline::masks_of(self.mapping, inferred),
            });
        }
        // The report is the last piece of its own pool.
        self.pool.add(&Report {
            version: env!("CARGO_PKG_VERSION"),
            options: &manifest.options,
            input: &manifest.input,
            collections,
            absent: &self.schema.absent,
            notes,
            changes: manifest.changes(),
            targets: self.targets,
        });
        PAGE.html(&self.pool.into_json())
    }
}
