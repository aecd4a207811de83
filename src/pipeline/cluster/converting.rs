//! Pass 2 on many machines: each part is written as tables of its own, and their files become one output.

use std::fs;
use std::path::Path;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::job::{Job, Step};
use super::part::Part;
use super::profiling::{all_keys, keep_part, restore, start_relating};
use super::work::damaged;
use crate::error::{Error, Result};
use crate::pipeline::control::{Control, Phase};
use crate::pipeline::convert::{make_plans, write_the_rest};
use crate::pipeline::summary::Summary;
use crate::pipeline::writing::{EmptyTables, add_overflow, list_overflow, write_tables};
use crate::plan::{self, OverflowCount, Plan, Table, Totals};
use crate::shred::OverflowCounts;
use crate::sink::{Manifest, Staging, renumbered};

/// For each target, what a task wrote.
const WRITTEN: &str = "written";
/// What a task saw of possible references, and the file of their values.
const EVIDENCE: &str = "evidence";
const VALUES: &str = "values";
/// A copy of the manifest, by which a repeated merge knows its own output.
const MERGED: &str = "merged";

#[derive(Serialize, Deserialize)]
struct Written {
    /// One for each of the plan's tables.
    tables: Vec<WrittenTable>,
    /// By collection.
    overflow: Vec<Vec<OverflowCount>>,
}

#[derive(Serialize, Deserialize)]
struct WrittenTable {
    rows: u64,
    files: Vec<(String, plan::Part)>,
    totals: Vec<Totals>,
}

impl From<Plan> for Written {
    fn from(plan: Plan) -> Self {
        let table = |table: Table| WrittenTable {
            rows: table.rows,
            files: table.files.into_iter().zip(table.parts).collect(),
            totals: table
                .columns
                .into_iter()
                .map(|column| column.totals)
                .collect(),
        };
        Self {
            tables: plan.tables.into_iter().map(table).collect(),
            overflow: plan
                .collections
                .into_iter()
                .map(|collection| collection.overflow)
                .collect(),
        }
    }
}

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
        let (schema, mut plans) = make_plans(&analysis, step.options)?;
        let mut relating = start_relating(step, &analysis, &schema, &plans)?;
        keep_part(step, &mut analysis, part)?;

        control.start(Phase::Writing, analysis.input.bytes())?;
        let draft = step.work.draft()?;
        // A table that gets no row in any part needs one empty file, and the first part supplies it.
        let empty = if part.number == 1 {
            EmptyTables::GetAFile
        } else {
            EmptyTables::GetNone
        };
        write_tables(
            &mut analysis,
            &mut plans,
            &mut relating,
            draft.path(),
            step.options.strict,
            empty,
            step.resources,
        )?;
        draft.create(VALUES, |file| {
            relating.evidence.save(&mut relating.store, file)
        })?;
        draft.write(EVIDENCE, &relating.evidence)?;
        draft.write(
            WRITTEN,
            &plans.into_iter().map(Written::from).collect::<Vec<_>>(),
        )?;
        step.work.publish(draft, &result(part))
    })
}

/// Makes the output from the files of all parts. It appears whole or not at all.
pub fn merge_parts(job: Job, control: &Control) -> Result<Summary> {
    job.run(None, control, |step, mut analysis| {
        restore(step, &mut analysis)?;
        step.require_all(result, "convert")?;
        let (schema, mut plans) = make_plans(&analysis, step.options)?;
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

        control.start(Phase::Writing, 0)?;
        let staging = Staging::create(step.options.destination())?;
        join(step, &mut plans, staging.path())?;
        let mut relating = start_relating(step, &analysis, &schema, &plans)?;
        for part in Part::all(step.parts).map(result) {
            relating.evidence.append(
                step.work.read(&part, EVIDENCE)?,
                &step.work.path(&part).join(VALUES).into(),
            );
        }
        relating.finish(Some(&mut all_keys(step, &analysis)?), &schema, &mut plans)?;
        let manifest = write_the_rest(&staging, &analysis, &schema, plans, step.options)?;
        let (draft, from) = (step.work.draft()?, staging.path().join(Manifest::FILE));
        fs::copy(&from, draft.path().join(Manifest::FILE)).map_err(Error::io("copy", &from))?;
        step.work.publish(draft, MERGED)?;
        control.check()?;
        staging.publish()?;
        Ok(summary(manifest))
    })
}

/// Links the parts' files under `root`, and fills in the plans' rows, files and overflow.
fn join(step: &Step, plans: &mut [Plan], root: &Path) -> Result<()> {
    let mut overflow: Vec<_> = plans
        .iter()
        .map(|plan| vec![OverflowCounts::new(); plan.collections.len()])
        .collect();
    // Where each file of the output comes from. Targets can share one.
    let mut sources: Vec<_> = plans
        .iter()
        .map(|plan| vec![Vec::new(); plan.tables.len()])
        .collect();
    for part in Part::all(step.parts) {
        let all: Vec<Written> = step.work.read(&result(part), WRITTEN)?;
        for (number, written) in all.into_iter().enumerate() {
            for (sums, counts) in overflow[number].iter_mut().zip(written.overflow) {
                add_overflow(
                    sums,
                    counts
                        .into_iter()
                        .map(|count| ((count.path, count.reason), count.values)),
                );
            }
            for ((table, sources), more) in plans[number]
                .tables
                .iter_mut()
                .zip(&mut sources[number])
                .zip(written.tables)
            {
                // The first part's empty file is wanted only while no part has rows.
                if table.rows == 0 && more.rows > 0 {
                    (table.files, table.parts, *sources) = Default::default();
                }
                table.rows += more.rows;
                table
                    .columns
                    .iter_mut()
                    .zip(&more.totals)
                    .for_each(|(column, totals)| column.totals.add(totals));
                for (file, contents) in more.files {
                    table.files.push(renumbered(&file, table.files.len()));
                    table.parts.push(contents);
                    sources.push(step.work.path(&result(part)).join(file));
                }
            }
        }
    }

    let mut linked = HashSet::default();
    for ((plan, overflow), sources) in plans.iter_mut().zip(overflow).zip(sources) {
        plan.collections
            .iter_mut()
            .zip(overflow)
            .for_each(|(own, counts)| own.overflow = list_overflow(&counts));
        for (table, sources) in plan.tables.iter().zip(sources) {
            for ((file, contents), source) in table.files.iter().zip(&table.parts).zip(sources) {
                step.control.check()?;
                if linked.insert(file.clone()) {
                    link(&source, &root.join(file), contents.bytes)?;
                }
            }
        }
    }
    Ok(())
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
