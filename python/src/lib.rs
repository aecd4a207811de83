//! The native part of the Python package: a thin layer on the library.
//!
//! Options arrive as the words of a command line, so the package takes whatever the command does.
//! No call into the library holds the GIL.

mod dump;
mod errors;
mod signals;
mod table;

use pyo3::prelude::*;

// Reuses the buffers that each chunk frees, where the system's allocator would map them afresh.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;
    use unbson::Control;
    use unbson::cli::embedded;

    #[pymodule_export]
    use crate::dump::Dump;
    use crate::signals::interruptible;
    #[pymodule_export]
    use crate::table::{Schema, Table};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Gives the summary as JSON.
    #[pyfunction]
    fn convert(py: Python<'_>, words: Vec<OsString>) -> PyResult<String> {
        let control = Control::default();
        interruptible(py, &control, || embedded::convert(words, &control))
    }

    /// Gives the result as JSON.
    #[pyfunction]
    fn verify(py: Python<'_>, words: Vec<OsString>) -> PyResult<String> {
        let control = Control::default();
        interruptible(py, &control, || embedded::verify(words, &control))
    }

    /// Runs the command line, and gives its exit status.
    #[pyfunction]
    fn run(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| unbson::cli::run(words))
    }
}
