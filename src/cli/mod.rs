//! The command line. Results go to stdout; progress and messages go to stderr.

mod args;
mod commands;
#[cfg(unix)]
mod cut_input;
pub mod embedded;
mod extract;
mod failure;
mod options;
mod progress;
mod terminal;

use std::ffi::OsString;

use clap::Parser;

use crate::error::Error;
use terminal::Manner;

/// How a command ended, as its exit status.
#[derive(Debug, Clone, Copy)]
enum Status {
    Done = 0,
    Failed = 1,
    WrongUsage = 2,
    /// Done, but damaged input was skipped or the data has outgrown the mapping.
    NeedsAttention = 3,
}

/// Runs the command that these words give, after the program's name. Gives the exit status.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let words = Vec::from_iter(words);
    // Wrong usage is reported as JSON too, so this cannot wait for the parser.
    let json = words.iter().any(|word| word == "--json");
    let cli = args::Cli::try_parse_from(words).unwrap_or_else(|error| {
        if json && error.use_stderr() {
            let error = Error::Usage(error.to_string().trim().into());
            _ = terminal::print(format_args!("{:#}\n", failure::to_json(&error)));
        }
        error.exit()
    });
    let quiet = cli.quiet;
    Manner { json, quiet }.adopt();
    #[cfg(unix)]
    cut_input::explain(Status::Failed as i32, json);
    let status = commands::run(cli.command).unwrap_or_else(|error| {
        terminal::report(&error);
        Status::from(&error)
    });
    status as u8
}
