//! The command line. Results go to stdout; progress and messages go to stderr.

mod args;
mod commands;
#[cfg(unix)]
mod cut_input;
mod extract;
mod options;
mod terminal;

use std::process::ExitCode;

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

/// Runs the command that the process's arguments give.
pub fn run() -> ExitCode {
    #[cfg(unix)]
    cut_input::explain(Status::Failed as i32);
    let status = commands::run(args::Cli::parse().command).unwrap_or_else(|error| {
        terminal::report(&error);
        if matches!(error, Error::Usage(_)) {
            Status::WrongUsage
        } else {
            Status::Failed
        }
    });
    ExitCode::from(status as u8)
}
