//! Deals with the process's surroundings: stdout, the progress bar and Ctrl-C.
//!
//! Messages can hold names from the input, so they lose their control characters before they reach
//! a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use crossbeam_channel::{RecvTimeoutError, bounded};
use indicatif::{ProgressBar, ProgressStyle};

use super::Status;
use crate::error::{Error, Result};
use crate::pipeline::{Control, Phase};
use crate::words::printable;

const REDRAW: Duration = Duration::from_millis(100);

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

pub fn tell(message: impl Display) {
    let lines: Vec<_> = message.to_string().split('\n').map(printable).collect();
    _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

pub fn report(error: &Error) {
    match error {
        Error::Interrupted => tell("unbson: interrupted; nothing was written"),
        _ => tell(format_args!("unbson: {error}")),
    }
}

/// Runs a task that Ctrl-C cancels, with a progress bar on a terminal.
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
        if io::stderr().is_terminal() {
            scope.spawn(|| {
                let template =
                    "{msg:7} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left";
                let bar = ProgressBar::no_length()
                    .with_style(ProgressStyle::with_template(template).expect("a valid template"));
                while ended.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                    let progress = control.progress();
                    if progress.done < bar.position() {
                        bar.reset();
                    }
                    bar.set_length(progress.total.max(progress.done));
                    bar.set_position(progress.done);
                    bar.set_message(if progress.phase == Phase::Reading {
                        "Reading"
                    } else {
                        "Writing"
                    });
                }
                bar.finish_and_clear();
            });
        }
        let _running = running;
        task(&control)
    })
}
