//! The main job: profile, plan, write, publish.

use std::time::Instant;

use rayon::prelude::*;

use super::analysis::{Analysis, Look};
use super::control::{Control, Phase};
use super::options::ConvertOptions;
use super::summary::Summary;
use super::writing::{EmptyTables, write_tables};
use crate::error::Result;
use crate::plan::{Output, Pins, Plan, Schema};
use crate::report;
use crate::script;
use crate::sink::{CollectionSummary, Manifest, Staging};
use crate::target::Target;

/// Converts a backup into tables, DDL and load scripts. The output folder appears whole or not at all.
///
/// # Errors
///
/// If the options contradict each other, the input is damaged, the data violates the mapping, a file cannot be
/// read or written, or `control` cancels the run.
pub fn convert(options: &ConvertOptions, control: &Control) -> Result<Summary> {
    let started = Instant::now();
    outputs(options)?;
    let near_out = options.destination().check()?;
    options.input.limits.run(&near_out, control, |resources| {
        let mut analysis = Analysis::read(&options.input, Look::default(), resources, control)?;
        let (schema, mut plans) = make_plans(&analysis, options)?;
        let mut relating = analysis.start_relating(
            &schema,
            &plans[0],
            analysis.owners(&schema)?.as_ref(),
            resources,
        )?;
        relating.take_keys(analysis.keys.as_mut(), resources)?;

        control.start(Phase::Writing, analysis.input.bytes())?;
        let staging = Staging::create(options.destination())?;
        write_tables(
            &mut analysis,
            &mut plans,
            &mut relating,
            staging.path(),
            options.strict,
            EmptyTables::GetAFile,
            resources,
        )?;
        relating.finish(analysis.keys.take().as_mut(), &schema, &mut plans)?;
        let manifest = write_the_rest(&staging, &analysis, &schema, plans, options)?;
        control.check()?;
        staging.publish()?;
        Ok(Summary::new(
            &manifest,
            &schema,
            &options.out,
            analysis.input.bytes(),
            started.elapsed(),
        ))
    })
}

pub(super) fn make_plans(
    analysis: &Analysis,
    options: &ConvertOptions,
) -> Result<(Schema, Vec<Plan>)> {
    let schema = analysis.schema(Pins::Hold)?;
    let plans = outputs(options)?
        .par_iter()
        .map(|output| schema.fit(*output))
        .collect::<Vec<_>>();
    Ok((schema, plans.into_iter().collect::<Result<_>>()?))
}

/// In the targets' own order, so that the order on the command line changes no byte.
pub(super) fn outputs(options: &ConvertOptions) -> Result<Vec<Output>> {
    let chosen = if options.targets.is_empty() {
        &[Target::DuckDb][..]
    } else {
        &options.targets
    };
    let targets = Target::all()
        .iter()
        .filter(|target| chosen.contains(target));
    targets
        .map(|target| Output::choose(*target, options.format, options.compression))
        .collect()
}

/// Writes all that is not a data file, the manifest last.
pub(super) fn write_the_rest(
    staging: &Staging,
    analysis: &Analysis,
    schema: &Schema,
    mut plans: Vec<Plan>,
    options: &ConvertOptions,
) -> Result<Manifest> {
    let write_scripts = |plan: &Plan| {
        script::files(plan)
            .into_iter()
            .try_for_each(|(name, content)| {
                staging.write(&format!("{}/{name}", plan.target), &content)
            })
    };
    let write_mapping = || {
        let text = schema.to_mapping().to_toml();
        staging
            .write(Manifest::MAPPING_FILE, &text)
            .map(|()| Manifest::mapping_digest(text.as_bytes()))
    };
    let (scripts, mapping) = rayon::join(
        || plans.par_iter().try_for_each(write_scripts),
        write_mapping,
    );
    let mapping_xxh128 = scripts.and(mapping)?;
    // These are values, which the manifest and the report must not hold.
    let columns = plans
        .iter_mut()
        .flat_map(|plan| &mut plan.tables)
        .flat_map(|table| &mut table.columns);
    columns.for_each(|column| column.totals.date_sum = None);
    let mut survey = analysis.input.report();
    if survey.is_damaged() {
        let mut entries = analysis
            .mapping
            .iter()
            .flat_map(|mapping| mapping.collections.values());
        let drops = entries.any(|entry| !entry.dropped().is_empty());
        analysis
            .input
            .write_salvage(&staging.path().join("salvage"), !drops)?;
        let unsaved =
            "The skipped bytes are listed but not saved, as they can hold what the mapping drops";
        survey.notes.extend(drops.then(|| unsaved.into()));
    }
    let collections =
        schema
            .collections
            .iter()
            .zip(&analysis.contents)
            .map(|(collection, contents)| CollectionSummary {
                database: collection.database.clone(),
                name: collection.name.clone(),
                documents: contents.documents,
                duplicates: contents.duplicate_count,
                decisions: collection.decisions.clone(),
            });
    let mut manifest = Manifest {
        format_version: Manifest::FORMAT_VERSION,
        options: schema.options.clone(),
        selection: options.input.selection.clone(),
        input: survey,
        collections: collections.collect(),
        other_files: staging.files_outside(&["parquet", "csv", "data"])?,
        mapping_xxh128,
        targets: plans.into_iter().map(|plan| (plan.target, plan)).collect(),
    };
    manifest.other_files.insert(report::FILE.into());
    let (report, json) = rayon::join(
        || staging.write(report::FILE, &report::html(&manifest)),
        || manifest.to_json(),
    );
    report?;
    staging.write(Manifest::FILE, &json)?;
    Ok(manifest)
}
