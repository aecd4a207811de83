//! `report.html`, and the page and diagram that the Schema Mapper shares with it.
//!
//! A page is one file: its data as JSON, and the scripts that draw it. The browser lays out the
//! diagram, so a conversion pays only for the JSON.

mod outline;
mod page;

use serde::Serialize;

pub use outline::Outline;
pub use page::HtmlPage;

use crate::plan::{Decision, SkippedIndex, TargetPlan, Tree};
use crate::script;
use crate::sink::manifest::CollectionEntry;
use crate::sink::{Outcome, OverflowCount};
use crate::source::InputReport;
use crate::target::{Format, Target};

pub const FILE: &str = "report.html";

const PAGE: HtmlPage = HtmlPage {
    title: "unbson report",
    style: include_str!("assets/report.css"),
    scripts: &[include_str!("assets/report.js")],
    connects: false,
};

#[derive(Serialize)]
struct Report<'a> {
    version: &'static str,
    input: &'a InputReport,
    collections: &'a [CollectionEntry],
    targets: Vec<TargetReport<'a>>,
}

#[derive(Serialize)]
struct TargetReport<'a> {
    target: Target,
    title: &'static str,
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

/// The report. Like the manifest, it holds no data values, timings or absolute paths.
pub fn html(
    input: &InputReport,
    collections: &[CollectionEntry],
    plans: &[TargetPlan],
    outcomes: &[Outcome],
) -> String {
    PAGE.html(&Report {
        version: env!("CARGO_PKG_VERSION"),
        input,
        collections,
        targets: plans
            .iter()
            .zip(outcomes)
            .map(|(plan, outcome)| TargetReport::new(plan, outcome))
            .collect(),
    })
}

impl<'a> TargetReport<'a> {
    fn new(plan: &'a TargetPlan, outcome: &'a Outcome) -> Self {
        let mut decisions = Vec::new();
        let mut overflow = Vec::new();
        for (collection, own) in plan.collections.iter().enumerate() {
            decisions.extend(own.decisions.iter().map(|one| (collection, one)));
            overflow.extend(
                outcome.overflow[collection]
                    .iter()
                    .map(|one| (collection, one)),
            );
        }
        Self {
            target: plan.target,
            title: plan.target.title(),
            format: plan.format,
            load: format!("{}/load.sh {}", plan.target, script::load_hint(plan.target)),
            bytes: outcome.files().map(|file| file.bytes).sum(),
            outline: Outline::new(plan, &outcome.tables, &outcome.relations.references),
            trees: &outcome.relations.trees,
            skipped_indexes: &outcome.relations.skipped_indexes,
            decisions,
            overflow,
        }
    }
}
