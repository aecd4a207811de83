//! The command line. Results go to stdout; progress and messages go to stderr.

mod args;
mod commands;
#[cfg(unix)]
mod cut_input;
pub mod embedded;
mod extract;
mod options;
mod terminal;

use std::ffi::OsString;

use clap::Parser;

use crate::error::Error;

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
    #[cfg(unix)]
    cut_input::explain(Status::Failed as i32);
    let status = commands::run(args::Cli::parse_from(words).command).unwrap_or_else(|error| {
        terminal::report(&error);
        if matches!(error, Error::Usage(_)) {
            Status::WrongUsage
        } else {
            Status::Failed
        }
    });
    status as u8
}
