//! The commands that take documents and files out of a backup as they are: `cat` and `files`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::Args;

use super::Status;
use super::options::{INPUTS, LimitArgs, MASK_KEY_FILE, SelectionArgs};
use super::terminal::{present, summarize, tell, watched};
use crate::{
    CatFormat, CatOptions, Control, Error, FilesOptions, InputOptions, Result, cat, files,
};

#[derive(Debug, Args)]
pub struct CatArgs {
    #[arg(value_name = "INPUT", required = true, help = INPUTS)]
    paths: Vec<PathBuf>,
    /// Stop after this many documents
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// How documents are spelled
    #[arg(long, default_value = "relaxed")]
    format: CatFormat,
    /// A mapping whose drops and masks apply
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,
    #[arg(long, value_name = "FILE", help = MASK_KEY_FILE)]
    mask_key_file: Option<PathBuf>,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

impl CatArgs {
    pub fn run(self) -> Result<Status> {
        if self.format == CatFormat::Bson && io::stdout().is_terminal() {
            return Err(Error::Usage(
                "BSON is not for a terminal; send it to a file or a pipe".into(),
            ));
        }
        let options = CatOptions {
            input: InputOptions {
                paths: self.paths,
                mapping: self.mapping,
                mask_key_file: self.mask_key_file,
                selection: self.selection.into(),
                limits: self.limits.into(),
                ..InputOptions::default()
            },
            format: self.format,
            limit: self.limit,
        };
        // There is nothing to clean up after Ctrl-C, and a progress bar would garble the output.
        let printed = cat(&options, io::stdout(), &Control::default())?;
        for damage in &printed.damage {
            tell(format_args!("unbson: {damage}"));
        }
        Ok(status(&printed.damage))
    }
}

#[derive(Debug, Args)]
pub struct FilesArgs {
    #[arg(value_name = "INPUT", required = true, help = INPUTS)]
    paths: Vec<PathBuf>,
    /// The folder to create
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

impl FilesArgs {
    pub fn run(self) -> Result<Status> {
        let options = FilesOptions {
            paths: self.paths,
            out: self.out,
            selection: self.selection.into(),
            limits: self.limits.into(),
        };
        let summary = watched(|control| files(&options, control))?;
        match summary.damage.is_empty() {
            true => summarize(&summary, self.json)?,
            false => present(&summary, self.json)?,
        }
        Ok(status(&summary.damage))
    }
}

fn status(damage: &[String]) -> Status {
    if damage.is_empty() {
        Status::Done
    } else {
        Status::NeedsAttention
    }
}
