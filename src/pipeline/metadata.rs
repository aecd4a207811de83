//! Writes all of an output that is not a data file: scripts, mapping, report and manifest.
//!
//! What a target gets is as large as its plan. Where the plans are very large, the targets take
//! turns, and each is let go of before the next begins.

use rayon::prelude::*;

use super::analysis::Analysis;
use super::mask_decisions::mask_decisions;
use super::schema_memory::release_if_large;
use super::summary::pressing_notes;
use super::tracked_output::TrackedOutput;
use crate::error::Result;
use crate::mapping::Mapping;
use crate::plan::{InferredSchema, TargetPlan};
use crate::relate::Connections;
use crate::report::{self, ReportWriter};
use crate::script;
use crate::sink::manifest::{CollectionEntry, RoutesFile};
use crate::sink::{Manifest, Outcome, Staging};
use crate::source::{InputReport, Selection};

/// A conversion whose data files are written.
pub(super) struct FinishedRun<'a> {
    pub analysis: &'a Analysis,
    pub selection: &'a Selection,
    pub schema: &'a InferredSchema,
    pub connections: Connections,
    pub tracked: Option<TrackedOutput<'a>>,
}

impl FinishedRun<'_> {
    /// Writes the manifest last. `outcomes` has one entry for each of `plans`.
    pub fn write_metadata(
        &self,
        plans: Vec<TargetPlan>,
        outcomes: Vec<Outcome>,
        staging: &Staging,
    ) -> Result<Manifest> {
        let _release = release_if_large(self.schema);
        let (routes, mapping_xxh128) = rayon::join(
            || self.write_routes(&plans, &outcomes, staging),
            || self.write_mapping(staging),
        );
        routes?;
        let mut manifest = Manifest {
            format_version: Manifest::FORMAT_VERSION,
            options: self.schema.options.clone(),
            input: self.write_salvage(staging)?,
            collections: self.collection_entries(&plans[0]),
            files: Default::default(),
            other_files: Default::default(),
            mapping_xxh128: mapping_xxh128?,
            tracked: None,
            targets: Default::default(),
            more_targets: Default::default(),
        };
        if let Some(tracked) = &self.tracked {
            tracked.add_to(&mut manifest);
        }
        let no_mapping = Mapping::default();
        let mapping = self.analysis.mapping.as_ref().unwrap_or(&no_mapping);
        let mut report = ReportWriter::new(self.schema, mapping);

        let is_large = Manifest::is_too_large_for(&plans);
        let at_once = if is_large { 1 } else { plans.len() };
        let mut waiting = plans.into_iter().zip(outcomes).enumerate().peekable();
        while waiting.peek().is_some() {
            let mut targets = Vec::from_iter(waiting.by_ref().take(at_once));
            targets
                .par_iter_mut()
                .try_for_each(|(number, (plan, outcome))| {
                    outcome.relations = self.connections.fit(self.schema, plan);
                    self.write_scripts(*number, plan, outcome, staging)
                })?;
            for (number, (plan, outcome)) in targets {
                report.add_target(&plan, &outcome);
                manifest.add_target(&plan, outcome);
                if is_large
                    && number > 0
                    && let Some((name, content)) = manifest.set_apart(plan.target)
                {
                    staging.write(&name, content)?;
                }
            }
        }

        let notes = pressing_notes(&manifest, self.schema);
        staging.write(report::FILE, report.into_html(&manifest, &notes))?;
        manifest.other_files = staging.files_outside(&["parquet", "csv", "data"])?;
        staging.write_with(Manifest::FILE, |file| manifest.write(file))?;
        Ok(manifest)
    }

    /// `number` is the plan's among those of the run.
    fn write_scripts(
        &self,
        number: usize,
        plan: &TargetPlan,
        outcome: &Outcome,
        staging: &Staging,
    ) -> Result<()> {
        let tracked = self.tracked.as_ref().map(|it| it.load(number, plan));
        script::write_files(plan, outcome, tracked.as_ref(), |name, content| {
            staging.write(&format!("{}/{name}", plan.target), content)
        })
    }

    fn write_routes(
        &self,
        plans: &[TargetPlan],
        outcomes: &[Outcome],
        staging: &Staging,
    ) -> Result<()> {
        let masks = &self.analysis.masks;
        let routes = RoutesFile {
            masks: masks.choices().cloned(),
            ..RoutesFile::new(&masks.sealed(self.selection), plans, outcomes)
        };
        staging.write_with(RoutesFile::FILE, |file| routes.write(file))
    }

    /// Gives the mapping's digest.
    fn write_mapping(&self, staging: &Staging) -> Result<String> {
        let mapping = self.schema.to_toml();
        staging.write(Manifest::MAPPING_FILE, &mapping)?;
        Ok(Manifest::mapping_digest(mapping.as_bytes()))
    }

    /// Lists what `--salvage` skipped, if anything, and gives the report on the input.
    fn write_salvage(&self, staging: &Staging) -> Result<InputReport> {
        let mut report = self.analysis.input.report();
        if !report.is_damaged() {
            return Ok(report);
        }
        let mapping = self.analysis.mapping.as_ref();
        let hides = mapping.is_some_and(Mapping::protects);
        self.analysis
            .input
            .write_salvage(&staging.path().join("salvage"), !hides)?;
        if hides {
            let note = "The skipped bytes are listed but not saved, as they can hold what the \
                        mapping drops or masks";
            report.notes.push(note.into());
        }
        Ok(report)
    }

    fn collection_entries(&self, plan: &TargetPlan) -> Vec<CollectionEntry> {
        let mut entries = Vec::new();
        for (collection, contents) in self.schema.collections.iter().zip(&self.analysis.contents) {
            let of_masks = mask_decisions(&self.analysis.masks, plan, entries.len());
            entries.push(CollectionEntry {
                database: collection.database.clone(),
                name: collection.name.clone(),
                documents: contents.documents,
                duplicates: contents.duplicate_count,
                decisions: [collection.decisions.clone(), of_masks].concat(),
            });
        }
        entries
    }
}
