//! The consumer's end of a stream of tables. Pass 2 runs on a thread of its own, and sends.
//!
//! Memory is bounded by the channel and by the pass's own limit on work in flight. A pass starts
//! with the first batch that is asked for. Dropping a reader closes the channel, which ends the
//! pass, and waits until the dump is free again.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use crossbeam_channel::Receiver;

use super::Schema;
use super::dump::{Lease, ProfileTicket};
use super::set_aside::SetAside;
use crate::error::{Error, Result};
use crate::locks::lock;
use crate::pipeline::Phase;
use crate::plan::{Plan, TableId};
use crate::sink::arrow::{ArrowSink, ArrowSlices, TableSlices};

/// The chunks that wait for the consumer. The workers hold the next ones ready anyway.
const WAITING_CHUNKS: usize = 1;

/// A record batch, with its table's index in [`Schema::tables`].
pub(super) type TableItem = Result<(usize, RecordBatch)>;

/// The record batches of several tables, each with its table's index in [`Schema::tables`].
///
/// Each table's rows come in the order of the input. An error is the last item, and dropping the
/// iterator ends the pass.
pub struct Batches {
    /// What the pass needs, until it starts.
    request: Option<(ProfileTicket, Arc<Plan>, Vec<Option<SchemaRef>>)>,
    stream: Arc<Mutex<Stream>>,
}

/// Where a reader's batches come from. The dump knows the last one, so that it can end its pass.
pub(super) enum Stream {
    Ended,
    Running(RunningPass),
    SetAside(SetAside),
}

pub(super) struct RunningPass {
    /// `None` once the pass has ended.
    thread: Option<(Receiver<TableSlices>, JoinHandle<Result<()>>)>,
    current: VecDeque<(TableId, ArrowSlices)>,
}

/// The record batches of one table. Dropping it ends the pass.
///
/// A failure comes as [`ArrowError::ExternalError`], with an [`Error`] inside.
pub struct TableReader {
    batches: Batches,
    schema: SchemaRef,
}

impl Batches {
    /// For the tables whose index `is_wanted`.
    pub(super) fn new(
        ticket: &ProfileTicket,
        schema: &Schema,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Self {
        let mut wanted = Vec::new();
        for (index, table) in schema.tables().iter().enumerate() {
            wanted.push(is_wanted(index).then(|| table.arrow_schema()));
        }
        Self {
            request: Some((ticket.clone(), schema.plan(), wanted)),
            stream: Arc::new(Mutex::new(Stream::Ended)),
        }
    }
}

impl Iterator for Batches {
    type Item = TableItem;

    fn next(&mut self) -> Option<TableItem> {
        // The lock comes first, so that whoever wants the dump next finds the pass running.
        let mut stream = lock(&self.stream);
        if let Some((ticket, plan, wanted)) = self.request.take() {
            let lease = ticket.lease_for(Arc::downgrade(&self.stream));
            match lease.and_then(|lease| RunningPass::start(lease, plan, wanted)) {
                Ok(pass) => *stream = Stream::Running(pass),
                Err(error) => return Some(Err(error)),
            }
        }
        match &mut *stream {
            Stream::Ended => None,
            Stream::Running(pass) => pass.next(),
            Stream::SetAside(rest) => rest.next(),
        }
    }
}

impl Stream {
    /// Frees the dump, by running the pass to its end into a temporary file in `folder`.
    pub fn set_aside(&mut self, folder: &Path) {
        if let Self::Running(pass) = self {
            *self = Self::SetAside(SetAside::new(pass, folder));
        }
    }
}

impl RunningPass {
    fn start(lease: Lease, plan: Arc<Plan>, wanted: Vec<Option<SchemaRef>>) -> Result<Self> {
        let (mut sender, receiver) = crossbeam_channel::bounded(WAITING_CHUNKS);
        let pass = move || {
            lease.run(|analysis, _, control| {
                control.start(Phase::Reading, analysis.input.bytes())?;
                let sink = ArrowSink {
                    plan: &plan,
                    wanted,
                };
                analysis.shred_into(&sink, &mut sender).map(drop)
            })
        };
        let thread = std::thread::Builder::new()
            .spawn(pass)
            .map_err(Error::io("start a thread for", Path::new("the stream")))?;
        Ok(Self {
            thread: Some((receiver, thread)),
            current: VecDeque::new(),
        })
    }

    /// Closes the channel, and gives the result of the pass.
    fn end(&mut self) -> std::thread::Result<Result<()>> {
        self.current.clear();
        let Some((receiver, thread)) = self.thread.take() else {
            return Ok(Ok(()));
        };
        drop(receiver);
        thread.join()
    }
}

impl Iterator for RunningPass {
    type Item = TableItem;

    fn next(&mut self) -> Option<TableItem> {
        loop {
            if let Some((table, slices)) = self.current.front_mut() {
                match slices.next() {
                    Some(Ok(batch)) => return Some(Ok((table.0, batch))),
                    Some(Err(error)) => {
                        _ = self.end();
                        return Some(Err(Error::arrow(error)));
                    }
                    None => _ = self.current.pop_front(),
                }
                continue;
            }
            match self.thread.as_ref()?.0.recv() {
                Ok(tables) => self.current = tables.into(),
                Err(_) => {
                    let result = self
                        .end()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                    return result.err().map(Err);
                }
            }
        }
    }
}

impl Drop for RunningPass {
    fn drop(&mut self) {
        _ = self.end();
    }
}

impl TableReader {
    pub(super) fn new(batches: Batches, schema: SchemaRef) -> Self {
        Self { batches, schema }
    }
}

impl Iterator for TableReader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(match self.batches.next()? {
            Ok((_, batch)) => Ok(batch),
            Err(error) => Err(ArrowError::ExternalError(error.into())),
        })
    }
}

impl RecordBatchReader for TableReader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
