//! The command line's options and commands for a program that embeds them, as the Python package
//! does. They parse the same words, but print nothing and take over no signal.

use std::ffi::OsString;

use clap::Parser;
use serde::Serialize;

use super::args::{Conversion, VerifyArgs};
use super::options::InputArgs;
use crate::{Control, Error, InputOptions, Result};

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Only<A: clap::Args> {
    #[command(flatten)]
    args: A,
}

fn parse<A: clap::Args>(words: Vec<OsString>) -> Result<A> {
    let parsed = Only::<A>::try_parse_from(words).map_err(|error| {
        // The rest of the message is about the command line.
        let text = error.to_string();
        let lines = text.lines().take_while(|line| !line.starts_with("Usage:"));
        let lines = lines.filter(|line| !line.is_empty() && !line.contains("as a value, use"));
        let message = lines.collect::<Vec<_>>().join("\n");
        Error::Usage(message.trim_start_matches("error: ").into())
    });
    Ok(parsed?.args)
}

fn to_json(result: &impl Serialize) -> Result<String> {
    serde_json::to_string(result).map_err(|error| Error::Usage(error.to_string()))
}

/// The arguments that `unbson plan` takes.
pub fn input_options(words: Vec<OsString>) -> Result<InputOptions> {
    parse::<InputArgs>(words).map(Into::into)
}

/// Gives what `unbson convert --json` prints.
pub fn convert(words: Vec<OsString>, control: &Control) -> Result<String> {
    to_json(&crate::convert(
        &parse::<Conversion>(words)?.options(),
        control,
    )?)
}

/// Gives what `unbson verify --json` prints.
pub fn verify(words: Vec<OsString>, control: &Control) -> Result<String> {
    to_json(&parse::<VerifyArgs>(words)?.run(control)?)
}
