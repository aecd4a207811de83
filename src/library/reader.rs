//! The consumer's end of a stream of tables. Pass 2 runs on a thread of its own, and sends.
//!
//! Memory is bounded by the channel and by the pass's own limit on work in flight. Dropping a
//! reader closes the channel, which ends the pass, and waits until the dump is free again.

use std::collections::VecDeque;
use std::path::Path;
use std::thread::JoinHandle;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use crossbeam_channel::Receiver;

use super::Schema;
use super::dump::Lease;
use crate::error::{Error, Result};
use crate::pipeline::Phase;
use crate::plan::TableId;
use crate::sink::arrow::{ArrowSink, ArrowSlices, TableSlices};

/// The chunks that wait for the consumer. The workers hold the next ones ready anyway.
const WAITING_CHUNKS: usize = 1;

/// The record batches of all tables, each with its table's index in [`Schema::tables`].
///
/// Each table's rows come in the order of the input. An error is the last item, and dropping the
/// iterator ends the pass.
pub struct Batches {
    /// `None` once the pass has ended.
    pass: Option<(Receiver<TableSlices>, JoinHandle<Result<()>>)>,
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
    /// For the table at index `only`, or else for all.
    pub(super) fn start(lease: Lease, schema: &Schema, only: Option<usize>) -> Result<Self> {
        let plan = schema.plan();
        let mut wanted = Vec::new();
        for (index, table) in schema.tables().iter().enumerate() {
            let is_wanted = only.is_none_or(|only| only == index);
            wanted.push(is_wanted.then(|| table.arrow_schema()));
        }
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
            pass: Some((receiver, thread)),
            current: VecDeque::new(),
        })
    }

    /// Closes the channel, and gives the result of the pass.
    fn end(&mut self) -> std::thread::Result<Result<()>> {
        self.current.clear();
        let Some((receiver, thread)) = self.pass.take() else {
            return Ok(Ok(()));
        };
        drop(receiver);
        thread.join()
    }
}

impl Iterator for Batches {
    type Item = Result<(usize, RecordBatch)>;

    fn next(&mut self) -> Option<Self::Item> {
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
            match self.pass.as_ref()?.0.recv() {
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

impl Drop for Batches {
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
