//! `report.html`, and the page and diagram that the Schema Mapper shares with it.
//!
//! A page is one file: its data as JSON, and the scripts that draw it. The browser lays out the diagram, so a
//! conversion pays only for the JSON.

mod outline;
mod page;

use serde::Serialize;

pub use outline::Outline;
pub use page::Page;

use crate::plan::{Decision, OverflowCount, Plan, SkippedIndex, Tree};
use crate::script;
use crate::sink::{CollectionSummary, Manifest};
use crate::source::InputReport;
use crate::target::{Format, Target};

pub const FILE: &str = "report.html";

const PAGE: Page = Page {
    title: "unbson report",
    style: include_str!("assets/report.css"),
    scripts: &[include_str!("assets/report.js")],
    connects: false,
};

#[derive(Serialize)]
struct Report<'a> {
    version: &'static str,
    input: &'a InputReport,
    collections: &'a [CollectionSummary],
    targets: Vec<TargetReport<'a>>,
}

#[derive(Serialize)]
struct TargetReport<'a> {
    target: Target,
    title: String,
    format: Format,
    load: String,
    bytes: u64,
    #[serde(flatten)]
    outline: Outline<'a>,
    trees: &'a [Tree],
    skipped_indexes: &'a [SkippedIndex],
    /// Each with the place of its collection.
    decisions: Vec<(usize, &'a Decision)>,
    overflow: Vec<(usize, &'a OverflowCount)>,
}

/// The report. It is made from the manifest alone, so it too holds no data values, timings or absolute paths.
pub fn html(manifest: &Manifest) -> String {
    PAGE.html(&Report {
        version: env!("CARGO_PKG_VERSION"),
        input: &manifest.input,
        collections: &manifest.collections,
        targets: manifest.targets.values().map(TargetReport::new).collect(),
    })
}

impl<'a> TargetReport<'a> {
    fn new(plan: &'a Plan) -> Self {
        let collections = || plan.collections.iter().enumerate();
        Self {
            target: plan.target,
            title: title(plan.target),
            format: plan.format,
            load: format!("{}/load.sh {}", plan.target, script::load_hint(plan.target)),
            bytes: plan
                .tables
                .iter()
                .flat_map(|table| &table.parts)
                .map(|part| part.bytes)
                .sum(),
            outline: Outline::new(plan, &plan.relations.references),
            trees: &plan.relations.trees,
            skipped_indexes: &plan.relations.skipped_indexes,
            decisions: collections()
                .flat_map(|(at, own)| own.decisions.iter().map(move |one| (at, one)))
                .collect(),
            overflow: collections()
                .flat_map(|(at, own)| own.overflow.iter().map(move |one| (at, one)))
                .collect(),
        }
    }
}

/// A target's name as its maker spells it.
pub fn title(target: Target) -> String {
    let value = clap::ValueEnum::to_possible_value(&target);
    value
        .and_then(|value| value.get_help().map(ToString::to_string))
        .unwrap_or_else(|| target.to_string())
}
