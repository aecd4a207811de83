//! Runs each command through the library, and turns its result into output and an exit status.
//!
//! A command checks its options before it reads any input, so that a typo never costs a pass.

use std::path::{Path, PathBuf};

use clap::CommandFactory;

use super::Status;
use super::args::{Cli, Command, OneTarget, StepArgs, VerifyArgs};
use super::terminal::{Manner, present, print, summarize, tell, watched};
use crate::pipeline::cluster::{self, Job};
use crate::plan::Output;
use crate::sink::Manifest;
use crate::words::printable;
use crate::{
    Control, Dump, Error, InputOptions, MaskKey, Result, Schema, Summary, Verification, convert,
    verify_masked,
};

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
            summarize(&step.run(cluster::merge_profiles)?, step.conversion.json)?
        }
        Command::MergeParts(step) => {
            return conclude(&step.run(cluster::merge_parts)?, step.conversion.json);
        }
        Command::Inspect {
            target,
            sample,
            personal,
            json,
            input,
        } => {
            inspect(&target, sample, personal, json, &input.into())?;
        }
        Command::Cat(args) => return args.run(),
        Command::Files(args) => return args.run(),
        Command::Plan { input } => plan(&input.into())?,
        Command::Ddl { target, input } => ddl(&target, &input.into())?,
        Command::Verify(args) => {
            let json = args.json;
            let verification = watched(|control| args.run(control))?;
            if !verification.passed() {
                return present(&verification, json).map(|()| Status::Failed);
            }
            summarize(&verification, json)?;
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
    summarize(summary, json)?;
    if Manner::current().quiet {
        for concern in summary.concerns() {
            tell(format_args!("unbson: {concern}"));
        }
    }
    let has_problem = summary.salvaged || summary.outgrown || summary.lacks_collections();
    Ok(if has_problem {
        Status::NeedsAttention
    } else {
        Status::Done
    })
}

impl VerifyArgs {
    pub fn run(self, control: &Control) -> Result<Verification> {
        check_order(&self.out, &self.inputs)?;
        let inputs = [self.inputs, self.oplog].concat();
        let key = self
            .mask_key_file
            .as_deref()
            .map(MaskKey::read)
            .transpose()?;
        verify_masked(
            &self.out,
            &inputs,
            key.as_ref(),
            &self.limits.into(),
            control,
        )
    }
}

impl StepArgs {
    fn run<T>(&self, step: impl FnOnce(Job, &Control) -> Result<T>) -> Result<T> {
        let (options, work) = (&self.conversion.options(), &*self.work);
        watched(|control| step(Job { options, work }, control))
    }
}

impl OneTarget {
    /// Refuses a format that the target cannot load, before any input is read.
    fn check(&self) -> Result<()> {
        Output::choose(self.target, self.format, None).map(drop)
    }
}

fn open(input: &InputOptions, control: &Control) -> Result<Dump> {
    Dump::open_with(&input.paths, &input.selection, &input.limits, control)
}

fn inspect(
    target: &OneTarget,
    sample: Option<u64>,
    personal: bool,
    json: bool,
    input: &InputOptions,
) -> Result<()> {
    target.check()?;
    let mut choices = input.choices()?;
    choices.sample_values = !personal;
    let profile = |control: &Control| {
        let dump = open(input, control)?;
        match sample {
            Some(documents) => dump.profile_first(&choices, documents),
            None => dump.profile(&choices),
        }
    };
    if personal {
        return present(
            &watched(|control| profile(control)?.personal_fields())?,
            json,
        );
    }
    let inspection = watched(|control| profile(control)?.inspect(target.target, target.format))?;
    present(&inspection, json)
}

fn plan(input: &InputOptions) -> Result<()> {
    let choices = input.choices()?;
    let update = watched(|control| open(input, control)?.profile(&choices)?.updated_mapping())?;
    match update.changes.as_deref() {
        None => {}
        Some(_) if Manner::current().quiet => {}
        Some([]) => tell("The mapping already covers this input."),
        Some(changes) => {
            tell("Changes to the mapping:");
            for change in changes {
                tell(printable(change));
            }
        }
    }
    print(update.toml)
}

fn ddl(target: &OneTarget, input: &InputOptions) -> Result<()> {
    target.check()?;
    let choices = input.choices()?;
    let schema = if input.paths.is_empty() {
        Schema::from_mapping(&choices)?
    } else {
        watched(|control| open(input, control)?.profile(&choices)?.infer())?
    };
    print(schema.ddl_for_format(target.target, target.format)?)
}

#[cfg(feature = "ui")]
fn ui(target: &OneTarget, opens: bool, port: u16, input: &InputOptions) -> Result<()> {
    use crate::Phase;
    use crate::ui::{MappingFile, Server, Session};

    if input.schema.evolve {
        return Err(Error::Usage(
            "the Mapper does not take --evolve; update the mapping with `unbson plan` first".into(),
        ));
    }
    let mut server = Server::bind(port)?;
    let file = MappingFile::open(input.mapping.as_deref())?;
    if input.mapping.is_none() && file.mapping().is_some() {
        tell(
            "Going on with mapping.toml. To edit another file, or a new one, pass --mapping FILE.",
        );
    }
    if let Some(aside) = file.last_put_aside() {
        tell(format_args!(
            "Earlier edits that were not saved are in {}.",
            aside.display()
        ));
    }
    let (mut session, control) = watched(|control| {
        Ok((
            Session::open(file, input.clone(), target.target, target.format, control)?,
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
    input.limits.run(&std::env::temp_dir(), &control, |_| {
        server.serve(&mut session, &control)
    })?;
    if let Some(aside) = session.close()? {
        let aside = aside.display();
        tell(format_args!(
            "The last edits were not saved, so the mapping with them is in {aside}."
        ));
    }
    Ok(())
}
