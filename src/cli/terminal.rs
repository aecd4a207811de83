//! Deals with the process's surroundings: stdout, stderr and Ctrl-C.
//!
//! Messages can hold names from the input, so they lose their control characters before they reach
//! a terminal.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use crossbeam_channel::bounded;

use super::{Status, failure, progress};
use crate::error::{Error, Result};
use crate::pipeline::{Control, Phase};
use crate::words::printable;

/// How the process was asked to speak. It is global, since a signal's handler speaks too.
static MANNER: OnceLock<Manner> = OnceLock::new();

#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub json: bool,
    pub quiet: bool,
}

impl Manner {
    pub fn adopt(self) {
        _ = MANNER.set(self);
    }

    pub fn current() -> Self {
        MANNER.get().copied().unwrap_or_default()
    }
}

/// Prints a result. A reader that has left, as `head` does, is no error.
pub fn print(text: impl Display) -> Result<()> {
    match io::stdout().lock().write_all(text.to_string().as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io("write to", Path::new("stdout"))(error))
        }
        _ => Ok(()),
    }
}

/// Prints a result for people or, with `json`, for programs.
pub fn present(result: &(impl Display + serde::Serialize), json: bool) -> Result<()> {
    if !json {
        return print(result);
    }
    print(
        serde_json::to_string_pretty(result)
            .map_err(|error| Error::io("write to", Path::new("stdout"))(error.into()))?
            + "\n",
    )
}

/// The same for a summary of work that went well, which `--quiet` leaves out.
pub fn summarize(summary: &(impl Display + serde::Serialize), json: bool) -> Result<()> {
    if Manner::current().quiet && !json {
        return Ok(());
    }
    present(summary, json)
}

pub fn tell(message: impl Display) {
    let lines: Vec<_> = message.to_string().split('\n').map(printable).collect();
    _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

pub fn report(error: &Error) {
    if Manner::current().json {
        _ = print(format_args!("{:#}\n", failure::to_json(error)));
    }
    match error {
        Error::Interrupted => tell("unbson: interrupted; nothing was written"),
        _ => tell(format_args!("unbson: {error}")),
    }
}

/// Runs a task that Ctrl-C cancels, and shows its progress.
pub fn watched<T>(task: impl FnOnce(&Control) -> Result<T>) -> Result<T> {
    let control = Control::default();
    let handle = control.clone();
    // Without a handler the default one ends the process, which only costs the clean-up.
    _ = ctrlc::set_handler(move || {
        handle.cancel();
        // There is nothing to clean up yet, and a read from a pipe might never return.
        if handle.progress().phase == Phase::Reading {
            tell("");
            report(&Error::Interrupted);
            std::process::exit(Status::Failed as i32);
        }
    });
    // Past a limit on file sizes, a write should fail as on a full disk, rather than end the
    // process.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::<std::sync::atomic::AtomicBool>::default(),
    );
    let (running, ended) = bounded::<()>(0);
    std::thread::scope(|scope| {
        if !Manner::current().quiet {
            scope.spawn(|| progress::show(&control, &ended));
        }
        let _running = running;
        task(&control)
    })
}
