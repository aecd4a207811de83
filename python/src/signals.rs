//! Runs work without the GIL, in a way that Ctrl-C stops.
//!
//! Python handles a signal only when its main thread asks. So the work goes to another thread,
//! while the caller's asks now and then.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{panic, thread};

use pyo3::prelude::*;
use unbson::Control;

use crate::errors::exception;

const POLL: Duration = Duration::from_millis(50);
/// Inference recurses as deep as a document's paths go.
const STACK_BYTES: usize = 8 << 20;

/// `control` must be the one that `task` runs under.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    control: &Control,
    task: impl FnOnce() -> unbson::Result<T> + Send,
) -> PyResult<T> {
    py.check_signals()?;
    let outcome = py.detach(|| {
        thread::scope(|scope| {
            let (running, ended) = channel::<()>();
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            let worker = builder.spawn_scoped(scope, move || {
                let _running = running;
                task()
            })?;
            let mut signalled = Ok(());
            while signalled.is_ok() && ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                signalled = Python::attach(|py| py.check_signals());
            }
            if signalled.is_err() {
                control.cancel();
            }
            let outcome = worker.join();
            if signalled.is_err() {
                control.resume();
            }
            signalled.map(|()| outcome.unwrap_or_else(|cause| panic::resume_unwind(cause)))
        })
    })?;
    outcome.map_err(|error| exception(py, error))
}
