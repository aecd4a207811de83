//! The sink that hands tables to another thread, through a bounded channel.
//!
//! While the channel is full, the pass waits. Once the consumer has left, the pass ends.

use std::ops::ControlFlow;

use arrow_schema::SchemaRef;
use crossbeam_channel::Sender;

use super::ArrowSlices;
use crate::error::{Error, Result};
use crate::plan::{Plan, Shredding, TableId};
use crate::sink::{ChunkBatch, Sink};

/// The bytes of nulls and repeated keys that a worker spells out for one chunk. The consumer does
/// the rest, slice by slice.
const PREPARED_BYTES: usize = 32 << 20;

/// What one chunk gave the wanted tables. It is empty if that was no row.
pub type TableSlices = Vec<(TableId, ArrowSlices)>;

pub struct ArrowSink<'a> {
    pub plan: &'a Plan,
    /// For each of the plan's tables, its schema if it is wanted.
    pub wanted: Vec<Option<SchemaRef>>,
}

impl Sink for ArrowSink<'_> {
    type Encoded = TableSlices;
    type State = Sender<TableSlices>;

    fn shreddings(&self, collection: usize) -> Vec<&Shredding> {
        let own = &self.plan.collections[collection];
        if self.wanted[own.tables.clone()].iter().any(Option::is_some) {
            vec![&*own.shredding]
        } else {
            Vec::new()
        }
    }

    fn encode(&self, rows: ChunkBatch) -> Result<TableSlices> {
        let mut room = PREPARED_BYTES;
        let mut tables = Vec::new();
        for table in self.plan.tables_of(rows.collection) {
            let batch = rows.batch.table(table);
            if let Some(schema) = &self.wanted[table.id.0]
                && batch.rows() > 0
            {
                let mut slices = batch.to_arrow(schema).map_err(Error::arrow)?;
                slices.prepare(&mut room).map_err(Error::arrow)?;
                tables.push((table.id, slices));
            }
        }
        Ok(tables)
    }

    /// A chunk without rows is sent too, since only sending shows that the consumer has left.
    fn append(&self, channel: &mut Self::State, tables: TableSlices) -> Result<ControlFlow<()>> {
        match channel.send(tables) {
            Ok(()) => Ok(ControlFlow::Continue(())),
            Err(_) => Ok(ControlFlow::Break(())),
        }
    }
}
