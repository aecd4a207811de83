//! Turns the signal that a vanished page of a memory map raises into a message.
//!
//! Inputs are mapped. If one is cut or its device fails while a worker reads it, no error can be
//! returned: the system raises SIGBUS. OUT is not published by then, and the next run removes the
//! staging folder.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::SIGBUS;
use signal_hook::low_level;

use super::failure;
use crate::error::Error;
use crate::source::FAULTS_ARE_CAUGHT;

const MESSAGE: &str = "an input file was cut, or its device failed, while it was read; \
                       nothing was written, so run again once the input is complete";

/// From now on, the signal ends the process with a message and this exit status.
#[allow(unsafe_code)]
pub fn explain(status: i32, json: bool) {
    // `io::stderr` takes a lock, which the interrupted thread may hold.
    let (stderr, stdout) = (io::stderr(), io::stdout());
    let streams = [stderr.as_fd(), stdout.as_fd()].map(|it| it.try_clone_to_owned());
    let mut texts = vec![format!("\nunbson: {MESSAGE}\n")];
    if json {
        texts.push(format!(
            "{:#}\n",
            failure::to_json(&Error::Input(MESSAGE.into()))
        ));
    }
    let last_words: Vec<_> = (streams.into_iter().zip(texts))
        .filter_map(|(stream, text)| Some((File::from(stream.ok()?), text)))
        .collect();
    let told = AtomicBool::new(false);
    let handler = move || {
        // Each worker meets the cut, and one of them ends the process for all.
        while told.swap(true, Ordering::SeqCst) {
            std::hint::spin_loop();
        }
        for (stream, text) in &last_words {
            _ = (&*stream).write_all(text.as_bytes());
        }
        low_level::exit(status);
    };
    // SAFETY: the handler makes only the system calls `write` and `_exit`, which a signal handler
    // may. It neither allocates nor locks, and never returns to the read that failed.
    let registered = unsafe { low_level::register(SIGBUS, handler) };
    FAULTS_ARE_CAUGHT.store(registered.is_ok(), Ordering::Relaxed);
}
