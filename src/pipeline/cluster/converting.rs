//! Pass 2 on many machines: each part is written as tables of its own, and their files become one
//! output.

use std::fs;
use std::path::Path;

use foldhash::HashSet;

use super::job::{Job, RunningStep};
use super::part::Part;
use super::profiling::{all_keys, keep_part, restore, start_relating};
use super::work::damaged;
use crate::error::{Error, Result};
use crate::pipeline::control::{Control, Phase};
use crate::pipeline::convert::make_plans;
use crate::pipeline::empty_overflow::remove_empty_overflow;
use crate::pipeline::metadata::FinishedRun;
use crate::pipeline::summary::Summary;
use crate::plan::OnDrift;
use crate::shred::OverflowCounts;
use crate::sink::{
    EmptyTables, FileOptions, Manifest, Outcome, OverflowCount, TableOutcome, renumbered,
};

/// For each target, what a task wrote.
const WRITTEN: &str = "written";
/// What a task saw of possible references, and the file of their values.
const EVIDENCE: &str = "evidence";
const VALUES: &str = "values";
/// A copy of the manifest, by which a repeated merge knows its own output.
const MERGED: &str = "merged";

fn result(part: Part) -> String {
    format!("tables-{:05}", part.number)
}

/// Writes the data files of one part into the work folder.
pub fn convert_part(job: Job, part: Part, control: &Control) -> Result<()> {
    job.run(Some(part), control, |step, mut analysis| {
        if step.work.has(&result(part)) {
            return Ok(());
        }
        restore(step, &mut analysis)?;
        let schema = analysis.schema(OnDrift::Overflow)?;
        let plans = make_plans(&schema, &step.options.output())?;
        let mut relating = start_relating(step, &analysis, &schema)?;
        keep_part(step, &mut analysis, part)?;

        control.start(Phase::Writing, analysis.input.bytes())?;
        let draft = step.work.draft()?;
        // A table that gets no row in any part needs one empty file, and the first part supplies
        // it.
        let empty_tables = if part.number == 1 {
            EmptyTables::GetAFile
        } else {
            EmptyTables::GetNone
        };
        let files = FileOptions {
            root: draft.path(),
            temp_dir: &step.resources.temp_dir,
            strict: step.options.strict,
            empty_tables,
            only: &[],
        };
        let outcomes = analysis.write_tables(&plans, &mut relating, files, true)?;
        draft.create(VALUES, |file| {
            relating.evidence.save(&mut relating.store, file)
        })?;
        draft.write(EVIDENCE, &relating.evidence)?;
        draft.write(WRITTEN, &outcomes)?;
        step.work.publish(draft, &result(part))
    })
}

/// Makes the output from the files of all parts. It appears whole or not at all.
pub fn merge_parts(job: Job, control: &Control) -> Result<Summary> {
    job.run(None, control, |step, mut analysis| {
        restore(step, &mut analysis)?;
        step.require_all(result, "convert")?;
        let schema = analysis.schema(OnDrift::Overflow)?;
        let mut plans = make_plans(&schema, &step.options.output())?;
        let out = &step.options.out;
        let summary =
            |manifest| Summary::new(&manifest, &schema, out, analysis.input.bytes(), job.age());
        let manifest_in = |folder: &Path| fs::read(folder.join(Manifest::FILE)).ok();
        if !step.options.overwrite
            && manifest_in(out)
                .is_some_and(|found| Some(found) == manifest_in(&step.work.path(MERGED)))
        {
            return Manifest::read(out).map(summary);
        }

        let staging = control.start_staging(step.options.destination(), 0)?;
        let mut outcomes = join(step, staging.path())?;
        let mut relating = start_relating(step, &analysis, &schema)?;
        for part in Part::all(step.parts).map(result) {
            relating.evidence.append(
                step.work.read(&part, EVIDENCE)?,
                &step.work.path(&part).join(VALUES).into(),
            );
        }
        relating.keys = Some(all_keys(step, &analysis)?);
        let connections = relating.finish()?;
        remove_empty_overflow(&schema, &mut plans, &mut outcomes, staging.path())?;
        let run = FinishedRun {
            analysis: &analysis,
            selection: &step.options.input.selection,
            schema: &schema,
            connections,
            tracked: None,
        };
        let manifest = run.write_metadata(plans, outcomes, &staging)?;
        let draft = step.work.draft()?;
        let from = staging.path().join(Manifest::FILE);
        fs::copy(&from, draft.path().join(Manifest::FILE)).map_err(Error::io("copy", &from))?;
        step.work.publish(draft, MERGED)?;
        control.check()?;
        staging.publish()?;
        Ok(summary(manifest))
    })
}

/// Adds up the outcomes of all parts, and links their files under `root`.
fn join(step: &RunningStep, root: &Path) -> Result<Vec<Outcome>> {
    let mut outcomes: Vec<Outcome> = Vec::new();
    for part in Part::all(step.parts).map(result) {
        let mut written: Vec<Outcome> = step.work.read(&part, WRITTEN)?;
        // Until a file is linked, its name is its path in the work folder.
        for table in written.iter_mut().flat_map(|outcome| &mut outcome.tables) {
            for file in table.files.iter_mut() {
                file.name = format!("{part}/{}", file.name);
            }
        }
        if outcomes.is_empty() {
            outcomes = written;
            continue;
        }
        for (sum, more) in outcomes.iter_mut().zip(written) {
            add_outcome(sum, more);
        }
    }

    // Targets can share a file.
    let mut linked = HashSet::default();
    for table in outcomes.iter_mut().flat_map(|outcome| &mut outcome.tables) {
        for (number, file) in table.files.iter_mut().enumerate() {
            step.control.check()?;
            let (part, name) = file.name.split_once('/').unwrap_or_default();
            let source = step.work.path(part).join(name);
            file.name = renumbered(name, number);
            if linked.insert(file.name.clone()) {
                link(&source, &root.join(&file.name), file.bytes)?;
            }
        }
    }
    Ok(outcomes)
}

fn add_outcome(sum: &mut Outcome, more: Outcome) {
    for (listed, more) in sum.overflow.iter_mut().zip(more.overflow) {
        let mut counts = OverflowCounts::new();
        for count in listed.drain(..).chain(more) {
            count.add_to(&mut counts);
        }
        *listed = OverflowCount::list(&counts);
    }
    for (table, more) in sum.tables.iter_mut().zip(more.tables) {
        add_table(table, more);
    }
}

fn add_table(sum: &mut TableOutcome, more: TableOutcome) {
    // The first part's empty file is wanted only while no part has rows.
    if sum.rows == 0 && more.rows > 0 {
        sum.files.clear();
    }
    sum.rows += more.rows;
    sum.files.extend_from_slice(&more.files);
    for (totals, more) in sum.totals.iter_mut().zip(&more.totals) {
        totals.add(more);
    }
}

/// The part keeps its file, so that a merge that is killed can be repeated.
fn link(from: &Path, to: &Path, bytes: u64) -> Result<()> {
    let found = from.metadata().map_err(Error::io("read", from))?.len();
    if found != bytes {
        return Err(damaged(
            from,
            format_args!("it has {found} bytes of {bytes}"),
        ));
    }
    let folder = to.parent().map_or(Ok(()), fs::create_dir_all);
    // Some file systems have no links, and none has them to another.
    folder
        .and_then(|()| fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop)))
        .map_err(Error::io("create", to))
}
