//! What each command does.

use std::env::temp_dir;
use std::path::{Path, PathBuf};

use clap::CommandFactory;

use super::Status;
use super::args::{Cli, Command, OneTarget, StepArgs};
use super::inspect::Inspection;
use super::terminal::{present, print, tell, watched};
use crate::error::{Error, Result};
use crate::mapping::Mapping;
use crate::pipeline::cluster::{self, Job};
use crate::pipeline::{
    Analysis, Control, InputOptions, Phase, ProfileOptions, Summary, convert, verify,
};
use crate::plan::{Output, Pins, Profiled, infer};
use crate::script;
use crate::sink::Manifest;
use crate::source::Resources;
#[cfg(feature = "ui")]
use crate::ui::{Server, Session};
use crate::words::printable;

pub fn run(command: Command) -> Result<Status> {
    match command {
        Command::Convert {
            conversion,
            part: Some(part),
            work: Some(work),
        } => {
            StepArgs { work, conversion }
                .run(|job, control| cluster::convert_part(job, part, control))?;
        }
        Command::Convert { conversion, .. } => {
            return conclude(
                &watched(|control| convert(&conversion.options(), control))?,
                conversion.json,
            );
        }
        Command::Profile { part, step } => {
            step.run(|job, control| cluster::profile_part(job, part, control))?
        }
        Command::MergeProfiles(step) => {
            present(&step.run(cluster::merge_profiles)?, step.conversion.json)?
        }
        Command::MergeParts(step) => {
            return conclude(&step.run(cluster::merge_parts)?, step.conversion.json);
        }
        Command::Inspect {
            target,
            sample,
            json,
            input,
        } => {
            let output = target.output()?;
            let look = ProfileOptions {
                samples: true,
                first: sample,
                ..ProfileOptions::default()
            };
            present(
                &analyse(&input.into(), look, |analysis, resources, control| {
                    Inspection::new(analysis, output, sample, resources, control)
                })?,
                json,
            )?;
        }
        Command::Plan { input } => plan(&input.into())?,
        Command::Ddl { target, input } => ddl(target.output()?, &input.into())?,
        Command::Verify {
            out,
            mut inputs,
            oplog,
            json,
            limits,
        } => {
            check_order(&out, &inputs)?;
            inputs.extend(oplog);
            let verification = watched(|control| verify(&out, &inputs, &limits.into(), control))?;
            present(&verification, json)?;
            return Ok(if verification.passed() {
                Status::Done
            } else {
                Status::Failed
            });
        }
        #[cfg(feature = "ui")]
        Command::Ui {
            target,
            no_open,
            port,
            input,
        } => ui(&target, !no_open, port.unwrap_or(0), &input.into())?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "unbson", &mut script);
            print(String::from_utf8_lossy(&script))?;
        }
        Command::ManPages { folder } => {
            clap_mangen::generate_to(Cli::command(), &folder)
                .map_err(Error::io("write in", &folder))?;
        }
    }
    Ok(Status::Done)
}

fn check_order(out: &Path, inputs: &[PathBuf]) -> Result<()> {
    let is_output = |path: &Path| path.join(Manifest::FILE).is_file();
    match inputs.iter().find(|input| is_output(input)) {
        Some(meant) if !is_output(out) => Err(Error::Usage(format!(
            "OUT comes before INPUT: unbson verify {} {}",
            meant.display(),
            out.display()
        ))),
        _ => Ok(()),
    }
}

fn conclude(summary: &Summary, json: bool) -> Result<Status> {
    present(summary, json)?;
    Ok(if summary.salvaged || summary.outgrown {
        Status::NeedsAttention
    } else {
        Status::Done
    })
}

impl StepArgs {
    fn run<T>(&self, step: impl FnOnce(Job, &Control) -> Result<T>) -> Result<T> {
        watched(|control| {
            step(
                Job {
                    options: &self.conversion.options(),
                    work: &self.work,
                },
                control,
            )
        })
    }
}

impl OneTarget {
    fn output(&self) -> Result<Output> {
        Output::choose(self.target, self.format, None)
    }
}

/// Profiles the input, and hands it to `task` on the same threads.
fn analyse<T: Send>(
    input: &InputOptions,
    look: ProfileOptions,
    task: impl FnOnce(Analysis, &Resources, &Control) -> Result<T> + Send,
) -> Result<T> {
    watched(|control| {
        input.limits.run(&temp_dir(), control, |resources| {
            task(
                Analysis::read(input, look, resources, control)?,
                resources,
                control,
            )
        })
    })
}

fn plan(input: &InputOptions) -> Result<()> {
    let (updated, earlier) = analyse(input, ProfileOptions::default(), |analysis, _, _| {
        let schema = analysis.schema(Pins::Extend)?;
        schema.check_choices()?;
        Ok((schema.to_mapping(), analysis.mapping))
    })?;
    let Some(earlier) = earlier.filter(Mapping::is_pinned) else {
        return print(updated.to_toml());
    };
    let changes = earlier.changes(&updated);
    tell(if changes.is_empty() {
        "The mapping already covers this input."
    } else {
        "Changes to the mapping:"
    });
    changes.iter().for_each(|change| tell(printable(change)));
    print(updated.to_toml())
}

fn ddl(output: Output, input: &InputOptions) -> Result<()> {
    let statements = |schema: crate::plan::Schema| Ok(script::schema(&schema.fit(output)?));
    let (true, Some(path)) = (input.paths.is_empty(), &input.mapping) else {
        return print(analyse(
            input,
            ProfileOptions::default(),
            |analysis, _, _| analysis.schema(Pins::Hold).and_then(statements),
        )?);
    };
    let mapping = Mapping::read(path)?;
    if mapping.collections.is_empty()
        || mapping
            .collections
            .values()
            .any(|entry| entry.table.is_none())
    {
        return Err(Error::Usage(format!(
            "{} is no full mapping; name the INPUT too, or make one with `unbson plan`",
            path.display()
        )));
    }
    let listed = mapping.collections.iter().map(|(name, entry)| {
        let own = entry
            .database
            .as_ref()
            .and_then(|database| name.strip_prefix(database)?.strip_prefix('.'));
        Profiled {
            database: entry.database.clone(),
            name: own.unwrap_or(name).into(),
            ..Profiled::default()
        }
    });
    let options = input.schema.or(&mapping.options);
    print(input.limits.run(&temp_dir(), &Default::default(), |_| {
        infer(
            &listed.collect::<Vec<_>>(),
            Some(&mapping),
            &options,
            Pins::Hold,
        )
        .and_then(statements)
    })?)
}

#[cfg(feature = "ui")]
fn ui(target: &OneTarget, opens: bool, port: u16, input: &InputOptions) -> Result<()> {
    let mut server = Server::bind(port)?;
    let (mut session, control) = watched(|control| {
        Ok((
            Session::open(input.clone(), target.target, target.format, control)?,
            control.clone(),
        ))
    })?;
    // A save may be under way from here on, so Ctrl-C is to end the server rather than the process.
    control.start(Phase::Writing, 0)?;
    print(server.address() + "\n")?;
    tell("The Schema Mapper is at this address. Ctrl-C ends it.");
    if opens && let Err(error) = server.open_browser() {
        tell(format_args!("unbson: {error}; open the address yourself"));
    }
    input.limits.run(&temp_dir(), &control, |_| {
        server.serve(&mut session, &control)
    })?;
    if session.has_unsaved_edits() {
        tell("The last edits were not saved.");
    }
    Ok(())
}
