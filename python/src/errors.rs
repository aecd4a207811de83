//! Turns the library's errors into the exceptions of `unbson/_errors.py`.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use unbson::Error;

pub fn exception(py: Python<'_>, error: Error) -> PyErr {
    let class = match error {
        Error::Usage(_) => "UsageError",
        Error::Input(_) | Error::Damaged { .. } => "InputError",
        Error::Conflict(_) | Error::Violation { .. } => "ConflictError",
        _ => "Error",
    };
    exception_of(py, class, &error)
}

/// For the error of a lookup, which Python expects to be a `KeyError`.
pub fn unknown_name(py: Python<'_>, error: Error) -> PyErr {
    exception_of(py, "UnknownNameError", &error)
}

fn exception_of(py: Python<'_>, class: &str, error: &Error) -> PyErr {
    let make = || {
        let location = error.location();
        let known = PyDict::new(py);
        known.set_item("file", location.file)?;
        known.set_item("offset", location.offset)?;
        known.set_item("line", location.line)?;
        known.set_item("collection", location.collection)?;
        known.set_item("document", location.document)?;
        known.set_item("field", location.field)?;
        let class = py.import("unbson._errors")?.getattr(class)?;
        class.call((error.to_string(),), Some(&known))
    };
    make().map_or_else(|failure: PyErr| failure, PyErr::from_value)
}
