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

const MESSAGE: &[u8] =
    b"\nunbson: an input file was cut, or its device failed, while it was read; \
                         nothing was written, so run again once the input is complete\n";

/// From now on, the signal ends the process with a message and this exit status.
#[allow(unsafe_code)]
pub fn explain(status: i32) {
    // `io::stderr` takes a lock, which the interrupted thread may hold.
    let Ok(stderr) = io::stderr().as_fd().try_clone_to_owned().map(File::from) else {
        return;
    };
    let told = AtomicBool::new(false);
    let handler = move || {
        // Each worker meets the cut, and one of them ends the process for all.
        while told.swap(true, Ordering::SeqCst) {
            std::hint::spin_loop();
        }
        _ = (&stderr).write_all(MESSAGE);
        low_level::exit(status);
    };
    // SAFETY: the handler makes only the system calls `write` and `_exit`, which a signal handler
    // may. It neither allocates nor locks, and never returns to the read that failed.
    _ = unsafe { low_level::register(SIGBUS, handler) };
}
