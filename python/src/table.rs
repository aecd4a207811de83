//! `unbson.Table` and `unbson.Schema`, which other libraries read through Arrow's C interfaces.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, ThreadId};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use unbson::arrow_array::ffi::FFI_ArrowSchema;
use unbson::arrow_array::ffi_stream::FFI_ArrowArrayStream;
use unbson::arrow_array::{RecordBatch, RecordBatchIterator};
use unbson::arrow_schema::{ArrowError, SchemaRef};
use unbson::{Control, TableReader, TableSchema};

use crate::dump::Opened;
use crate::errors::exception;
use crate::signals::interruptible;

type NextBatch = Option<Result<RecordBatch, ArrowError>>;

/// One table, for pyarrow, Polars, pandas or DuckDB to read, any number of times.
#[pyclass(frozen, module = "unbson")]
pub struct Table {
    pub opened: Arc<Opened>,
    pub index: usize,
    /// Its rows, if `Dump.read` made it. Otherwise each reading is a pass over its collection.
    pub batches: Option<Vec<RecordBatch>>,
}

#[pymethods]
impl Table {
    /// Its name, which is `database.table` where several databases have the same.
    #[getter(name)]
    fn unique_name(&self) -> &str {
        &self.described().unique_name
    }

    /// The database of its collection, where the input names one.
    #[getter]
    fn database(&self) -> Option<&str> {
        self.described().database.as_deref()
    }

    /// The collection that its rows come from.
    #[getter]
    fn collection(&self) -> &str {
        &self.described().collection
    }

    /// The name of the table whose key its own starts with.
    #[getter]
    fn parent(&self) -> Option<&str> {
        let parent = self.opened.schema.parent_of(self.described())?;
        Some(&parent.unique_name)
    }

    /// The names of the first columns, which are the primary key.
    #[getter]
    fn key(&self) -> Vec<String> {
        self.described().key.clone()
    }

    /// Its columns.
    #[getter]
    fn schema(&self) -> Schema {
        Schema(self.described().arrow_schema())
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        self.schema().__arrow_c_schema__(py)
    }

    /// The protocol lets a table keep its own schema, whatever is requested.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches: Box<dyn Iterator<Item = _> + Send> = match &self.batches {
            Some(batches) => Box::new(batches.clone().into_iter().map(Ok)),
            None => {
                let reader = self
                    .opened
                    .dump
                    .table(&self.opened.schema, self.unique_name());
                Box::new(ExportedReader {
                    state: Ok(reader.map_err(|error| exception(py, error))?),
                    control: self.opened.control.clone(),
                    main_thread: is_main_thread(py)?.then(|| thread::current().id()),
                })
            }
        };
        let reader = RecordBatchIterator::new(batches, self.described().arrow_schema());
        let stream = FFI_ArrowArrayStream::new(Box::new(reader));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }

    fn __repr__(&self) -> String {
        format!(
            "<unbson.Table {}: {}>",
            self.unique_name(),
            self.schema().columns()
        )
    }
}

impl Table {
    fn described(&self) -> &TableSchema {
        &self.opened.schema.tables()[self.index]
    }
}

/// A table's Arrow schema. `pyarrow.schema` and `polars.Schema` take it.
#[pyclass(frozen, module = "unbson")]
pub struct Schema(SchemaRef);

#[pymethods]
impl Schema {
    /// The names of the columns.
    #[getter]
    fn names(&self) -> Vec<&String> {
        self.0.fields().iter().map(|field| field.name()).collect()
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let exported = FFI_ArrowSchema::try_from(&*self.0)
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        PyCapsule::new_with_value(py, exported, c"arrow_schema")
    }

    fn __repr__(&self) -> String {
        format!("<unbson.Schema: {}>", self.columns())
    }
}

impl Schema {
    fn columns(&self) -> String {
        let fields = self.0.fields().iter();
        let columns = fields.map(|field| format!("{} {}", field.name(), field.data_type()));
        columns.collect::<Vec<_>>().join(", ")
    }
}

/// A reader that C code calls, on any thread, with or without the GIL.
struct ExportedReader {
    /// A failure is given again and again, so that no later call takes it for the table's end.
    state: Result<TableReader, String>,
    control: Control,
    /// Known if that thread asked for the stream. No other gets signals, and on a thread of the
    /// consumer's, to wait for the GIL could be a deadlock.
    main_thread: Option<ThreadId>,
}

impl Iterator for ExportedReader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> NextBatch {
        if let Ok(reader) = &mut self.state {
            let gets_signals = Some(thread::current().id()) == self.main_thread;
            let read = || match gets_signals {
                true => Python::attach(|py| next_or_signal(py, reader, &self.control)),
                false => reader.next(),
            };
            // A panic must not unwind into C, and a message for C must have no NUL.
            self.state = Err(match catch_unwind(AssertUnwindSafe(read)) {
                Ok(Some(Err(ArrowError::ExternalError(cause)))) => cause.to_string(),
                Ok(Some(Err(error))) => error.to_string(),
                Ok(next) => return next,
                Err(_) => "unbson has panicked".into(),
            });
        }
        let message = self.state.as_ref().err()?.replace('\0', "\u{FFFD}");
        Some(Err(ArrowError::ExternalError(message.into())))
    }
}

fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    let threading = py.import("threading")?;
    let main = threading.call_method0("main_thread")?.getattr("ident")?;
    main.eq(threading.call_method0("get_ident")?)
}

/// Only text passes through C, so the consumer raises an exception of its own for Ctrl-C.
fn next_or_signal(py: Python<'_>, reader: &mut TableReader, control: &Control) -> NextBatch {
    interruptible(py, control, || Ok(reader.next())).unwrap_or_else(|error| {
        let message = format!("the read was stopped by {}", error.get_type(py));
        Some(Err(ArrowError::ExternalError(message.into())))
    })
}
