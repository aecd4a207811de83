//! The second half of a conversion: it plans, writes the data files, adds the rest, and publishes.
//!
//! All is written into a staging folder, with the manifest last. Nothing shows in the output folder
//! until the whole has succeeded.

use rayon::prelude::*;

use super::analysis::Analysis;
use super::control::{Control, Phase};
use super::empty_overflow::remove_empty_overflow;
use super::metadata::FinishedRun;
use super::options::OutputOptions;
use super::relating::{DumpIndexes, Relating};
use super::schema_memory::release_if_large;
use super::tracked_output::TrackedOutput;
use super::tracking::Tracker;
use crate::error::Result;
use crate::plan::{InferredSchema, TargetPlan};
use crate::sink::{
    Both, Destination, EmptyTables, FileOptions, FileSink, Manifest, Outcome, least_output_bytes,
    require_room,
};
use crate::source::{Resources, Selection};

/// What a conversion needs besides its input.
pub struct Writing<'a> {
    pub schema: &'a InferredSchema,
    pub selection: &'a Selection,
    pub options: &'a OutputOptions,
    pub destination: Destination<'a>,
    /// Nothing will ask for the profiles or the input again, so what they hold can be let go.
    pub is_last: bool,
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
            is_last,
        } = self;
        if let Some(memory) = &analysis.schema_memory {
            memory.check_targets(schema, options.outputs()?.len())?;
        }
        let release = release_if_large(schema);
        let tracker = analysis.tracker.take();
        let mut relating =
            analysis.start_relating_alone(schema, DumpIndexes::Check, resources, control)?;
        if is_last {
            for found in &mut analysis.collections {
                found.profile.root.fields = Vec::new();
            }
        }
        let mut plans = make_plans(schema, options)?;
        drop(release);
        let (verdicts, only) = match &tracker {
            Some(tracker) => tracker.judge(analysis, &plans, resources)?,
            None => Default::default(),
        };

        let staging = control.start_staging(destination, analysis.input.bytes())?;
        require_room(staging.path(), least_output_bytes(schema, &plans, &only))?;
        let files = FileOptions {
            root: staging.path(),
            temp_dir: &resources.temp_dir,
            strict: options.strict,
            empty_tables: EmptyTables::GetAFile,
            only: &only,
        };
        analysis.forecast_from_samples(&plans, &files)?;
        // The samples are no part of the progress.
        control.start(Phase::Writing, analysis.input.bytes())?;
        let mut outcomes = analysis.write_tables(&plans, &mut relating, files, is_last)?;
        // In an output of changes, an overflow table without rows may have some in the database.
        if tracker.as_ref().and_then(Tracker::earlier).is_none() {
            remove_empty_overflow(schema, &mut plans, &mut outcomes, staging.path())?;
        }
        let connections = relating.finish()?;
        let tracked = tracker.as_ref().map(|tracker| {
            TrackedOutput::write(tracker, verdicts, analysis, &plans, &staging, resources)
        });
        let run = FinishedRun {
            tracked: tracked.transpose()?,
            analysis,
            selection,
            schema,
            connections,
        };
        let manifest = run.write_metadata(plans, outcomes, &staging)?;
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
        is_last: bool,
    ) -> Result<Vec<Outcome>> {
        let files = FileSink::new(plans, options);
        let progress = files.start(self.contents.iter().map(|contents| contents.bytes));
        let (references, evidence) = relating.sink(plans);
        let mut state = (progress, evidence);
        _ = self.shred_into(&Both(&files, &references), &mut state)?;
        if is_last {
            self.input.release_kept();
        }
        files.finish(state.0)
    }
}
