//! An opened backup, and the passes over it.
//!
//! One pass runs at a time. It takes the analysis out of [`SharedDump::idle`], and puts it back at
//! its end. The next waits for that. A stream ends only if it is read, so the next pass first has
//! it set its rest aside.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};

use super::reader::Stream;
use super::{Batches, Choices, Profile, Schema, TableReader};
use crate::error::{Error, Result};
use crate::locks::lock;
use crate::pipeline::{
    Analysis, Control, ConvertOptions, Limits, OutputOptions, ProfileOptions, Summary, Tracker,
    Tracking, Workers, Writing,
};
use crate::sink::Destination;
use crate::source::{Input, Resources, Selection};

/// An opened backup: dump folders, archives, JSON exports, or any other input of `unbson convert`.
///
/// It has a pool of threads of its own, and runs one pass at a time. If a reader is halfway when
/// another pass starts, its remaining rows go to a temporary file, from which it then reads.
pub struct Dump {
    shared: Arc<SharedDump>,
    paths: Vec<PathBuf>,
    selection: Selection,
    opened: Instant,
}

pub(super) struct SharedDump {
    workers: Workers,
    control: Control,
    temp_dir: PathBuf,
    /// Holds the analysis, except while a pass is under way.
    idle: (Sender<Analysis>, Receiver<Analysis>),
    /// The stream of the last pass. Whoever waits for the dump holds this lock.
    last_stream: Mutex<Weak<Mutex<Stream>>>,
    /// How many profiles have been started. The analysis is that of the last.
    profiles: AtomicU64,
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
    taken: Option<Analysis>,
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
        let idle = crossbeam_channel::bounded(1);
        _ = idle.0.send(Analysis::new(input, None, &Default::default()));
        let shared = SharedDump {
            workers,
            control: control.clone(),
            temp_dir: limits.temp_dir.clone().unwrap_or_else(std::env::temp_dir),
            idle,
            last_stream: Mutex::default(),
            profiles: AtomicU64::new(0),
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
    /// If the input is damaged.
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
        let mut lease = self.shared.lease(Weak::new());
        let analysis = lease.taken.take().expect("a lease holds the analysis");
        let number = self.shared.profiles.fetch_add(1, Ordering::SeqCst) + 1;
        let mut analysis = Analysis::new(analysis.input, choices.mapping.clone(), &choices.options);
        analysis.mask_key = choices.mask_key.clone();
        lease.taken = Some(analysis);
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
            if let Some(tracking) = choices.tracking.clone() {
                let collections = analysis.collections.len();
                analysis.tracker = Some(Tracker::new(tracking, collections, resources)?);
            }
            analysis.profile(options, resources, control)?;
            Ok(Profile::new(ticket, analysis, first))
        })
    }

    /// Streams one table as Arrow record batches, in the order of the input. It reads only that
    /// table's collection. `name` is the table's own, or `schema.table` where several have it.
    ///
    /// # Errors
    ///
    /// If the schema has no such table or is not this dump's.
    pub fn table(&self, schema: &Schema, name: &str) -> Result<TableReader> {
        let index = schema.index_of(name)?;
        let batches = Batches::new(self.ticket_of(schema)?, schema, |other| other == index);
        Ok(TableReader::new(
            batches,
            schema.tables()[index].arrow_schema(),
        ))
    }

    /// Streams all tables of one collection in one pass, as [`Self::batches`] does. `name` is the
    /// collection's own, or `database.collection` where several have it.
    ///
    /// # Errors
    ///
    /// If the schema has no such collection or is not this dump's.
    pub fn collection(&self, schema: &Schema, name: &str) -> Result<Batches> {
        let tables = schema.tables_of(name)?;
        let is_wanted = |index| tables.contains(&index);
        Ok(Batches::new(self.ticket_of(schema)?, schema, is_wanted))
    }

    /// Streams all tables in one pass. Each batch comes with its index in [`Schema::tables`].
    ///
    /// # Errors
    ///
    /// If the schema is not this dump's.
    pub fn batches(&self, schema: &Schema) -> Result<Batches> {
        Ok(Batches::new(self.ticket_of(schema)?, schema, |_| true))
    }

    /// Writes data files, DDL and load scripts. The output folder appears whole or not at all.
    ///
    /// # Errors
    ///
    /// If the options contradict each other, the data violates the mapping, a file cannot be read
    /// or written, or the run is cancelled.
    pub fn write(&self, schema: &Schema, options: &OutputOptions) -> Result<Summary> {
        self.write_output(schema, options, false)
    }

    /// After the last use of the dump, its profile is no longer whole.
    fn write_output(
        &self,
        schema: &Schema,
        options: &OutputOptions,
        is_last: bool,
    ) -> Result<Summary> {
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
            is_last,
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
        let ticket = ticket.ok_or_else(|| {
            Error::Usage(
                "the schema does not come from a whole profile of this dump; to apply it here, \
                 profile the dump with Choices::from_toml(&schema.to_toml())"
                    .into(),
            )
        })?;
        ticket.check()?;
        Ok(ticket)
    }
}

impl SharedDump {
    /// Waits until the dump is free. `stream` is the one that the pass will feed, if any.
    fn lease(self: &Arc<Self>, stream: Weak<Mutex<Stream>>) -> Lease {
        let mut last = lock(&self.last_stream);
        if let Some(earlier) = std::mem::replace(&mut *last, stream).upgrade() {
            lock(&earlier).set_aside(&self.temp_dir);
        }
        let analysis = self.idle.1.recv().expect("the dump holds the sender too");
        Lease {
            dump: self.clone(),
            taken: Some(analysis),
        }
    }
}

impl ProfileTicket {
    pub fn lease(&self) -> Result<Lease> {
        self.lease_for(Weak::new())
    }

    pub fn lease_for(&self, stream: Weak<Mutex<Stream>>) -> Result<Lease> {
        let lease = self.dump.lease(stream);
        self.check()?;
        Ok(lease)
    }

    fn check(&self) -> Result<()> {
        if self.dump.profiles.load(Ordering::SeqCst) != self.number {
            return Err(Error::Usage(
                "the dump has been profiled again since; use the last profile and its schema"
                    .into(),
            ));
        }
        Ok(())
    }
}

impl Lease {
    /// Runs a task on the dump's threads.
    pub fn run<T: Send>(
        mut self,
        task: impl FnOnce(&mut Analysis, &Resources, &Control) -> Result<T> + Send,
    ) -> Result<T> {
        let analysis = self.taken.as_mut().expect("a lease holds the analysis");
        let SharedDump {
            workers, control, ..
        } = &*self.dump;
        workers.run(|resources| task(analysis, resources, control))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(analysis) = self.taken.take() {
            _ = self.dump.idle.0.send(analysis);
        }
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
    let (options, tracking) = Tracking::start(options)?;
    let output = options.output();
    output.outputs()?;
    let near_out = options.destination().check()?;
    let mut choices = options.input.choices()?;
    choices.tracking = tracking.map(Arc::new);

    let mut limits = options.input.limits.clone();
    limits.temp_dir.get_or_insert(near_out);
    let dump = Dump::open_with(
        &options.input.paths,
        &options.input.selection,
        &limits,
        control,
    )?;
    let schema = dump.profile(&choices)?.infer()?;
    dump.write_output(&schema, &output, true)
}
