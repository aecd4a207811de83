//! `unbson.Dump`: an opened and profiled backup.

use std::ffi::OsString;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList};
use unbson::Control;
use unbson::arrow_array::RecordBatch;
use unbson::cli::embedded;

use crate::errors::unknown_name;
use crate::signals::interruptible;
use crate::table::Table;

/// What a dump shares with its tables, which can outlive it.
pub struct Opened {
    pub dump: unbson::Dump,
    pub schema: unbson::Schema,
    pub control: Control,
}

/// An opened backup. `dump[name]` is one of its tables.
#[pyclass(frozen, module = "unbson")]
pub struct Dump {
    opened: Arc<Opened>,
    /// What there is to know of the input, such as the damage that `salvage` skipped.
    #[pyo3(get)]
    notes: Vec<String>,
}

#[pymethods]
impl Dump {
    #[new]
    fn open(py: Python<'_>, words: Vec<OsString>) -> PyResult<Self> {
        let control = Control::default();
        interruptible(py, &control, || {
            let input = embedded::input_options(words)?;
            let choices = input.choices()?;
            let dump =
                unbson::Dump::open_with(&input.paths, &input.selection, &input.limits, &control)?;
            let profile = dump.profile(&choices)?;
            let opened = Opened {
                dump,
                schema: profile.infer()?,
                control: control.clone(),
            };
            // The first call makes them, which can take a while.
            opened.schema.tables();
            Ok(Self {
                opened: opened.into(),
                notes: profile.notes().into(),
            })
        })
    }

    /// Every table, collection by collection, and each parent before its children.
    #[getter]
    fn tables(&self) -> Vec<Table> {
        let indices = 0..self.opened.schema.tables().len();
        indices.map(|index| self.table(index, None)).collect()
    }

    /// Reads all tables of a collection into memory, in one pass. Gives them by their names.
    fn read<'py>(&self, py: Python<'py>, collection: &str) -> PyResult<Bound<'py, PyDict>> {
        let Opened {
            dump,
            schema,
            control,
        } = &*self.opened;
        let indices = schema.tables_of(collection);
        let indices = indices.map_err(|error| unknown_name(py, error))?;
        let mut batches = vec![Vec::new(); indices.len()];
        interruptible(py, control, || {
            for item in dump.collection(schema, collection)? {
                let (index, batch) = item?;
                batches[index - indices.start].push(batch);
            }
            Ok(())
        })?;
        let tables = PyDict::new(py);
        for (index, batches) in indices.zip(batches) {
            let name = &schema.tables()[index].unique_name;
            tables.set_item(name, self.table(index, Some(batches)))?;
        }
        Ok(tables)
    }

    fn __getitem__(&self, py: Python<'_>, name: &str) -> PyResult<Table> {
        let index = self.opened.schema.index_of(name);
        Ok(self.table(index.map_err(|error| unknown_name(py, error))?, None))
    }

    fn __contains__(&self, name: &str) -> bool {
        self.opened.schema.index_of(name).is_ok()
    }

    fn __len__(&self) -> usize {
        self.opened.schema.tables().len()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, self.names())?.try_iter()
    }

    fn __repr__(&self) -> String {
        format!("<unbson.Dump: {}>", self.names().join(", "))
    }
}

impl Dump {
    fn names(&self) -> Vec<&str> {
        let tables = self.opened.schema.tables().iter();
        tables.map(|table| table.unique_name.as_str()).collect()
    }

    fn table(&self, index: usize, batches: Option<Vec<RecordBatch>>) -> Table {
        Table {
            opened: self.opened.clone(),
            index,
            batches,
        }
    }
}
