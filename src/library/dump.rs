//! An opened backup, and the passes over it.
//!
//! One pass runs at a time. It takes the analysis out of [`SharedDump::idle`], and puts it back at
//! its end. A second pass is refused and never made to wait: were one thread to read two tables in
//! turns, it would wait for itself.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::{Batches, Choices, Profile, Schema, TableReader};
use crate::error::{Error, Result};
use crate::pipeline::{
    Analysis, Control, ConvertOptions, Limits, OutputOptions, ProfileOptions, Summary, Workers,
    Writing,
};
use crate::sink::Destination;
use crate::source::{Input, Resources, Selection};

/// An opened backup: dump folders, archives, JSON exports, or any other input of `unbson convert`.
///
/// It has a pool of threads of its own, and runs one pass at a time.
pub struct Dump {
    shared: Arc<SharedDump>,
    paths: Vec<PathBuf>,
    selection: Selection,
    opened: Instant,
}

pub(super) struct SharedDump {
    workers: Workers,
    control: Control,
    /// `None` while a pass is under way.
    idle: Mutex<Option<Idle>>,
}

struct Idle {
    analysis: Analysis,
    /// How many profiles have been started. The analysis is that of the last.
    profiles: u64,
}

/// Names one profile of one dump, for the schemas that come from it.
#[derive(Clone)]
pub(super) struct ProfileTicket {
    dump: Arc<SharedDump>,
    number: u64,
    pub mapping_file: Option<PathBuf>,
}

/// The right to run one pass. Dropping it lets the next one start.
pub(super) struct Lease {
    dump: Arc<SharedDump>,
    taken: Option<Idle>,
}

impl Dump {
    /// Finds the collections in `paths`, with the default limits.
    ///
    /// # Errors
    ///
    /// If a path cannot be read or is no backup, or if `selection` leaves no collection.
    pub fn open(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        selection: &Selection,
    ) -> Result<Self> {
        Self::open_with(paths, selection, &Limits::default(), &Control::default())
    }

    /// The same, with limits for all passes, and a handle that watches and cancels them.
    ///
    /// # Errors
    ///
    /// As [`Self::open`].
    pub fn open_with(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        selection: &Selection,
        limits: &Limits,
        control: &Control,
    ) -> Result<Self> {
        let opened = Instant::now();
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        let workers = limits.start(&std::env::temp_dir(), control)?;
        let input = workers.run(|resources| Input::open(&paths, selection, resources))?;
        let idle = Idle {
            analysis: Analysis::new(input, None, &Default::default()),
            profiles: 0,
        };
        let shared = SharedDump {
            workers,
            control: control.clone(),
            idle: Mutex::new(Some(idle)),
        };
        Ok(Self {
            shared: Arc::new(shared),
            paths,
            selection: selection.clone(),
            opened,
        })
    }

    /// Reads every document, to learn its paths and types. Earlier profiles of this dump, and their
    /// schemas, then no longer serve to read it.
    ///
    /// # Errors
    ///
    /// If the input is damaged, or another pass is under way.
    pub fn profile(&self, choices: &Choices) -> Result<Profile> {
        self.profile_some(choices, None)
    }

    /// Reads only the first documents of each collection. Such a profile can be inspected, but its
    /// schema cannot be read or written, as later documents might not fit.
    ///
    /// # Errors
    ///
    /// As [`Self::profile`].
    pub fn profile_first(&self, choices: &Choices, documents: u64) -> Result<Profile> {
        self.profile_some(choices, Some(documents))
    }

    fn profile_some(&self, choices: &Choices, first: Option<u64>) -> Result<Profile> {
        let mut lease = self.shared.lease()?;
        let Idle { analysis, profiles } = lease.taken.take().expect("a lease holds the analysis");
        let number = profiles + 1;
        let mut analysis = Analysis::new(analysis.input, choices.mapping.clone(), &choices.options);
        analysis.mask_key = choices.mask_key.clone();
        lease.taken = Some(Idle {
            analysis,
            profiles: number,
        });
        let options = ProfileOptions {
            samples: choices.sample_values,
            dropped_fields: false,
            first,
        };
        let ticket = ProfileTicket {
            dump: self.shared.clone(),
            number,
            mapping_file: choices.mapping_file.clone(),
        };
        lease.run(|analysis, resources, control| {
            analysis.profile(options, resources, control)?;
            Ok(Profile::new(ticket, analysis, first))
        })
    }

    /// Streams one table as Arrow record batches, in the order of the input. It reads only that
    /// table's collection. `name` is the table's own, or `schema.table` where several have it.
    ///
    /// # Errors
    ///
    /// If the schema has no such table or is not this dump's, or another pass is under way.
    pub fn table(&self, schema: &Schema, name: &str) -> Result<TableReader> {
        let index = schema.index_of(name)?;
        let batches = Batches::start(self.ticket_of(schema)?.lease()?, schema, Some(index))?;
        Ok(TableReader::new(
            batches,
            schema.tables()[index].arrow_schema(),
        ))
    }

    /// Streams all tables in one pass. Each batch comes with its index in [`Schema::tables`].
    ///
    /// # Errors
    ///
    /// If the schema is not this dump's, or another pass is under way.
    pub fn batches(&self, schema: &Schema) -> Result<Batches> {
        Batches::start(self.ticket_of(schema)?.lease()?, schema, None)
    }

    /// Writes data files, DDL and load scripts. The output folder appears whole or not at all.
    ///
    /// # Errors
    ///
    /// If the options contradict each other, the data violates the mapping, a file cannot be read
    /// or written, the run is cancelled, or another pass is under way.
    pub fn write(&self, schema: &Schema, options: &OutputOptions) -> Result<Summary> {
        let ticket = self.ticket_of(schema)?;
        let destination = Destination {
            out: &options.out,
            overwrite: options.overwrite,
            mapping: ticket.mapping_file.as_deref(),
            inputs: &self.paths,
            oplog: &self.selection.oplog,
        };
        let writing = Writing {
            schema: schema.inferred(),
            selection: &self.selection,
            options,
            destination,
        };
        ticket.lease()?.run(|analysis, resources, control| {
            let manifest = writing.run(analysis, resources, control)?;
            Ok(Summary::new(
                &manifest,
                schema.inferred(),
                &options.out,
                analysis.input.bytes(),
                self.opened.elapsed(),
            ))
        })
    }

    fn ticket_of<'s>(&self, schema: &'s Schema) -> Result<&'s ProfileTicket> {
        let ticket = schema
            .ticket()
            .filter(|ticket| Arc::ptr_eq(&ticket.dump, &self.shared));
        ticket.ok_or_else(|| {
            Error::Usage(
                "the schema does not come from a whole profile of this dump; to apply it here, \
                 profile the dump with Choices::from_toml(&schema.to_toml())"
                    .into(),
            )
        })
    }
}

impl SharedDump {
    fn idle(&self) -> MutexGuard<'_, Option<Idle>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lease(self: &Arc<Self>) -> Result<Lease> {
        let Some(idle) = self.idle().take() else {
            return Err(Error::Usage(
                "the dump is being read; read that stream to its end or drop it, or use \
                 Dump::batches for several tables at once"
                    .into(),
            ));
        };
        Ok(Lease {
            dump: self.clone(),
            taken: Some(idle),
        })
    }
}

impl ProfileTicket {
    pub fn lease(&self) -> Result<Lease> {
        let lease = self.dump.lease()?;
        if lease
            .taken
            .as_ref()
            .is_some_and(|idle| idle.profiles != self.number)
        {
            return Err(Error::Usage(
                "the dump has been profiled again since; use the last profile and its schema"
                    .into(),
            ));
        }
        Ok(lease)
    }
}

impl Lease {
    /// Runs a task on the dump's threads.
    pub fn run<T: Send>(
        mut self,
        task: impl FnOnce(&mut Analysis, &Resources, &Control) -> Result<T> + Send,
    ) -> Result<T> {
        let idle = self.taken.as_mut().expect("a lease holds the analysis");
        let SharedDump {
            workers, control, ..
        } = &*self.dump;
        workers.run(|resources| task(&mut idle.analysis, resources, control))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *self.dump.idle() = self.taken.take();
    }
}

/// Converts a backup into tables, DDL and load scripts, as `unbson convert` does. The output folder
/// appears whole or not at all.
///
/// # Errors
///
/// If the options contradict each other, the input is damaged, the data violates the mapping, a
/// file cannot be read or written, or `control` cancels the run.
pub fn convert(options: &ConvertOptions, control: &Control) -> Result<Summary> {
    // What can be refused without reading the input is refused first.
    let output = options.output();
    output.outputs()?;
    let near_out = options.destination().check()?;
    let choices = options.input.choices()?;

    let mut limits = options.input.limits.clone();
    limits.temp_dir.get_or_insert(near_out);
    let dump = Dump::open_with(
        &options.input.paths,
        &options.input.selection,
        &limits,
        control,
    )?;
    let schema = dump.profile(&choices)?.infer()?;
    dump.write(&schema, &output)
}
