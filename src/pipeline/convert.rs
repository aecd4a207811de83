//! The second half of a conversion: it plans, writes the data files, adds the rest, and publishes.
//!
//! All is written into a staging folder, with the manifest last. Nothing shows in the output folder
//! until the whole has succeeded.

use rayon::prelude::*;

use super::analysis::Analysis;
use super::control::{Control, Phase};
use super::empty_overflow::remove_empty_overflow;
use super::mask_decisions::mask_decisions;
use super::options::OutputOptions;
use super::relating::{DumpIndexes, Relating};
use super::tracked_output::TrackedOutput;
use super::tracking::Tracker;
use crate::error::Result;
use crate::mapping::Field;
use crate::plan::{InferredSchema, TargetPlan};
use crate::relate::Connections;
use crate::report;
use crate::script;
use crate::sink::manifest::{CollectionEntry, RoutesFile};
use crate::sink::{
    Both, Destination, EmptyTables, FileOptions, FileSink, Manifest, Outcome, Staging,
    least_output_bytes, require_room,
};
use crate::source::{InputReport, Resources, Selection};

/// What a conversion needs besides its input.
pub struct Writing<'a> {
    pub schema: &'a InferredSchema,
    pub selection: &'a Selection,
    pub options: &'a OutputOptions,
    pub destination: Destination<'a>,
}

impl Writing<'_> {
    /// The output folder appears whole or not at all.
    pub fn run(
        self,
        analysis: &mut Analysis,
        resources: &Resources,
        control: &Control,
    ) -> Result<Manifest> {
        let Self {
            schema,
            selection,
            options,
            destination,
        } = self;
        let mut plans = make_plans(schema, options)?;
        let tracker = analysis.tracker.take();
        let (verdicts, only) = match &tracker {
            Some(tracker) => tracker.judge(analysis, &plans, resources)?,
            None => Default::default(),
        };
        let mut relating =
            analysis.start_relating_alone(schema, DumpIndexes::Check, resources, control)?;

        control.start(Phase::Writing, analysis.input.bytes())?;
        let staging = Staging::create(destination)?;
        require_room(staging.path(), least_output_bytes(schema, &plans, &only))?;
        let files = FileOptions {
            root: staging.path(),
            temp_dir: &resources.temp_dir,
            strict: options.strict,
            empty_tables: EmptyTables::GetAFile,
            only: &only,
        };
        let mut outcomes = analysis.write_tables(&plans, &mut relating, files)?;
        // In an output of changes, an overflow table without rows may have some in the database.
        if tracker.as_ref().and_then(Tracker::earlier).is_none() {
            remove_empty_overflow(schema, &mut plans, &mut outcomes, staging.path())?;
        }
        add_relations(&relating.finish()?, schema, &plans, &mut outcomes);
        let tracked = tracker.as_ref().map(|tracker| {
            TrackedOutput::write(tracker, verdicts, analysis, &plans, &staging, resources)
        });
        let run = FinishedRun {
            tracked: tracked.transpose()?,
            analysis,
            selection,
            schema,
            plans: &plans,
            outcomes: &outcomes,
        };
        let manifest = run.write_metadata(&staging)?;
        control.check()?;
        staging.publish()?;
        Ok(manifest)
    }
}

pub(super) fn make_plans(
    schema: &InferredSchema,
    options: &OutputOptions,
) -> Result<Vec<TargetPlan>> {
    let plans: Vec<_> = options
        .outputs()?
        .par_iter()
        .map(|output| schema.fit(*output))
        .collect();
    // The error is that of the first target, whichever thread met one first.
    plans.into_iter().collect()
}

impl Analysis {
    /// Pass 2 of a conversion, which writes the data files and shows their rows to the search.
    pub(super) fn write_tables(
        &mut self,
        plans: &[TargetPlan],
        relating: &mut Relating,
        options: FileOptions,
    ) -> Result<Vec<Outcome>> {
        let files = FileSink::new(plans, options)?;
        let progress = files.start(self.contents.iter().map(|contents| contents.bytes));
        let (references, evidence) = relating.sink(plans);
        let mut state = (progress, evidence);
        _ = self.shred_into(&Both(&files, &references), &mut state)?;
        files.finish(state.0)
    }
}

pub(super) fn add_relations(
    connections: &Connections,
    schema: &InferredSchema,
    plans: &[TargetPlan],
    outcomes: &mut [Outcome],
) {
    outcomes
        .par_iter_mut()
        .zip(plans)
        .for_each(|(outcome, plan)| outcome.relations = connections.fit(schema, plan));
}

/// A conversion whose data files are written.
pub(super) struct FinishedRun<'a> {
    pub analysis: &'a Analysis,
    pub selection: &'a Selection,
    pub schema: &'a InferredSchema,
    pub plans: &'a [TargetPlan],
    /// One for each of `plans`.
    pub outcomes: &'a [Outcome],
    pub tracked: Option<TrackedOutput<'a>>,
}

impl FinishedRun<'_> {
    /// Writes all that is not a data file, the manifest last.
    pub fn write_metadata(&self, staging: &Staging) -> Result<Manifest> {
        let (scripts, mapping_xxh128) = rayon::join(
            || self.write_scripts(staging),
            || self.write_mapping_and_routes(staging),
        );
        scripts?;
        let input = self.write_salvage(staging)?;
        let mut manifest = Manifest {
            format_version: Manifest::FORMAT_VERSION,
            options: self.schema.options.clone(),
            input,
            collections: self.collection_entries(),
            files: Default::default(),
            other_files: staging.files_outside(&["parquet", "csv", "data"])?,
            mapping_xxh128: mapping_xxh128?,
            tracked: None,
            targets: Default::default(),
            more_targets: Default::default(),
        };
        manifest.other_files.insert(report::FILE.into());
        if let Some(tracked) = &self.tracked {
            tracked.add_to(&mut manifest);
        }
        for (plan, outcome) in self.plans.iter().zip(self.outcomes) {
            manifest.add_target(plan, outcome);
        }

        let mapping = self.analysis.mapping.as_ref();
        let report = report::html(&manifest, self.schema, mapping, self.plans, self.outcomes);
        staging.write(report::FILE, report)?;
        for (name, content) in manifest.encode_files() {
            staging.write(&name, content)?;
        }
        Ok(manifest)
    }

    fn write_scripts(&self, staging: &Staging) -> Result<()> {
        self.plans
            .par_iter()
            .zip(self.outcomes)
            .enumerate()
            .try_for_each(|(number, (plan, outcome))| {
                let tracked = self.tracked.as_ref().map(|it| it.load(number, plan));
                for (name, content) in script::files(plan, outcome, tracked.as_ref()) {
                    staging.write(&format!("{}/{name}", plan.target), &content)?;
                }
                Ok(())
            })
    }

    /// Gives the mapping's digest.
    fn write_mapping_and_routes(&self, staging: &Staging) -> Result<String> {
        let masks = &self.analysis.masks;
        let routes = RoutesFile {
            masks: masks.choices().cloned(),
            ..RoutesFile::new(&masks.sealed(self.selection), self.plans, self.outcomes)
        };
        staging.write(RoutesFile::FILE, routes.to_json())?;
        let mapping = self.schema.to_mapping().to_toml();
        staging.write(Manifest::MAPPING_FILE, &mapping)?;
        Ok(Manifest::mapping_digest(mapping.as_bytes()))
    }

    /// Lists what `--salvage` skipped, if anything, and gives the report on the input.
    fn write_salvage(&self, staging: &Staging) -> Result<InputReport> {
        let mut report = self.analysis.input.report();
        if !report.is_damaged() {
            return Ok(report);
        }
        let mut entries = self
            .analysis
            .mapping
            .iter()
            .flat_map(|mapping| mapping.collections.values());
        let hides = entries.any(|entry| entry.fields.values().any(Field::protects));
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

    fn collection_entries(&self) -> Vec<CollectionEntry> {
        let mut entries = Vec::new();
        for (collection, contents) in self.schema.collections.iter().zip(&self.analysis.contents) {
            let of_masks = mask_decisions(&self.analysis.masks, &self.plans[0], entries.len());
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
