//! The sink that writes the data files of all targets. Each distinct table is encoded once.

use std::ops::ControlFlow;
use std::path::Path;

use rayon::prelude::*;

use super::disk::Disk;
use super::forecast::require_room;
use super::interface::{ChunkBatch, Sink, Subset};
use super::layout::{SharedShredding, SharedTable, share_files};
use super::outcome::{Outcome, OverflowCount, TableOutcome};
use super::payload::Payload;
use super::table::{EncodedGroup, EncoderBuffers, TableEncoder, TableWriter};
use crate::error::{Error, Location, Result};
use crate::mapping::qualified_name;
use crate::plan::{Shredding, TargetPlan};
use crate::pool::Pool;
use crate::shred::OverflowCounts;
use crate::transform::DocumentSet;

/// The encoded bytes of one chunk that may wait in memory. The rest waits on disk.
const CHUNK_OUTPUT_BYTES: usize = 32 << 20;
/// The threads share this much more, which a run has whatever their number.
const SHARED_OUTPUT_BYTES: usize = 64 << 20;
/// Each table may hold this much all the same, so that small ones never go to disk.
const LEAST_TABLE_BYTES: usize = 1 << 20;
/// The output's size is first guessed after this much input and output, and again at each double.
const FIRST_FORECAST: u64 = 256 << 20;

/// What becomes of the tables that get no row.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyTables {
    GetAFile,
    GetNone,
}

pub struct FileOptions<'a> {
    /// The folder that becomes the output.
    pub root: &'a Path,
    pub temp_dir: &'a Path,
    /// Fail at the first value that overflows.
    pub strict: bool,
    pub empty_tables: EmptyTables,
    /// For each collection that has a set here, the only documents that get rows.
    pub only: &'a [Option<DocumentSet>],
}

pub struct FileSink<'a> {
    plans: &'a [TargetPlan],
    options: FileOptions<'a>,
    /// For each collection, one for each distinct shredding.
    collections: Vec<Vec<TableSet<'a>>>,
    scratch: Pool<EncoderBuffers>,
}

/// The tables that one shredding of a collection fills.
struct TableSet<'a> {
    shared: SharedShredding<'a>,
    /// One for each of the shared tables.
    encoders: Vec<TableEncoder<'a>>,
}

/// What one batch gave.
pub struct EncodedChunk {
    collection: usize,
    shredding: usize,
    first_document: u64,
    input_bytes: u64,
    overflow: Vec<OverflowCount>,
    /// A group for each table with rows, with the index of its encoder.
    groups: Vec<(usize, EncodedGroup)>,
}

/// What has been written so far.
pub struct FileProgress {
    /// It runs beside [`FileSink::collections`].
    collections: Vec<Vec<SetProgress>>,
    /// Of input and output together.
    bytes: u64,
    next_forecast: u64,
    /// The collection whose last chunk has come, if its files are still open.
    ended: Option<usize>,
    disk: Disk,
}

struct SetProgress {
    writers: Vec<TableWriter>,
    overflow: OverflowCounts,
    /// The size of the whole collection.
    expected_bytes: u64,
    input_bytes: u64,
    output_bytes: u64,
}

impl<'a> FileSink<'a> {
    pub fn new(plans: &'a [TargetPlan], options: FileOptions<'a>) -> Self {
        let table_set = |shared: SharedShredding<'a>| {
            let encoder = |table| TableEncoder::new(table, shared.shredding, options.root);
            let encoders = shared.tables.iter().map(encoder).collect();
            TableSet { shared, encoders }
        };
        let collections = share_files(plans)
            .into_iter()
            .map(|sets| sets.into_iter().map(table_set).collect())
            .collect();
        Self {
            plans,
            options,
            collections,
            scratch: Pool::default(),
        }
    }

    /// `input_bytes` has the size of each collection, from which the output's is forecast.
    pub fn start(&self, input_bytes: impl Iterator<Item = u64>) -> FileProgress {
        let mut collections = Vec::new();
        for (sets, expected_bytes) in self.collections.iter().zip(input_bytes) {
            let start = |set: &TableSet| SetProgress {
                writers: set.encoders.iter().map(TableWriter::new).collect(),
                overflow: OverflowCounts::new(),
                expected_bytes,
                input_bytes: 0,
                output_bytes: 0,
            };
            collections.push(sets.iter().map(start).collect());
        }
        FileProgress {
            collections,
            bytes: 0,
            next_forecast: FIRST_FORECAST,
            ended: None,
            disk: Disk::start(),
        }
    }

    /// Ends every file, and gives an outcome for each plan.
    pub fn finish(&self, mut progress: FileProgress) -> Result<Vec<Outcome>> {
        let mut tables = Vec::new();
        let sets = self.collections.iter().flatten();
        for (set, written) in sets.zip(progress.collections.iter_mut().flatten()) {
            tables.extend(written.writers.iter_mut().zip(&set.encoders));
        }
        if self.options.empty_tables == EmptyTables::GetNone {
            tables.retain(|(writer, _)| !writer.is_empty());
        }
        tables
            .into_par_iter()
            .try_for_each(|(writer, encoder)| writer.finish(encoder, &progress.disk))?;
        progress.disk.finish()?;

        let blank = |plan: &TargetPlan| Outcome {
            tables: vec![TableOutcome::default(); plan.tables.len()],
            ..Outcome::default()
        };
        let mut outcomes: Vec<_> = self.plans.iter().map(blank).collect();
        let sets = self.collections.iter().flatten();
        for (set, written) in sets.zip(progress.collections.into_iter().flatten()) {
            // Each plan has one set in each collection, so these lists fill in order.
            for plan in &set.shared.plans {
                outcomes[*plan]
                    .overflow
                    .push(OverflowCount::list(&written.overflow));
            }
            for (shared, writer) in set.shared.tables.iter().zip(written.writers) {
                let outcome = writer.into_outcome();
                for (plan, table) in &shared.users {
                    outcomes[*plan].tables[table.id.0] = outcome.clone();
                }
            }
        }
        Ok(outcomes)
    }

    /// An open file holds its footer in memory, which adds up over thousands of collections.
    fn close_files(&self, collection: usize, progress: &mut FileProgress) -> Result<()> {
        let sets = self.collections[collection].iter();
        for (set, written) in sets.zip(&mut progress.collections[collection]) {
            for (writer, encoder) in written.writers.iter_mut().zip(&set.encoders) {
                if !writer.is_empty() {
                    writer.finish(encoder, &progress.disk)?;
                }
            }
        }
        Ok(())
    }

    fn refuse_overflow(&self, set: &TableSet, count: &OverflowCount) -> Error {
        let SharedTable { plan, table, .. } = set.shared.tables[0];
        let name = qualified_name(table.database.as_deref(), &table.collection);
        let OverflowCount { path, reason, .. } = count;
        let message = format!(
            "a value of `{path}` does not fit its column in {} ({reason}); \
             without --strict it goes to the overflow table",
            plan.target
        );
        let location = Box::new(Location {
            field: Some(path.to_string()),
            ..Location::default()
        });
        Error::Violation { message, location }.in_collection(name)
    }

    /// Fails now, and not hours later, if the rest would not fit even should it shrink by a
    /// quarter.
    fn check_room(&self, progress: &FileProgress) -> Result<()> {
        let sets = progress.collections.iter().flatten();
        let needed: f64 = sets.map(SetProgress::still_to_write).sum();
        require_room(self.options.root, (0.75 * needed) as u64)
    }
}

impl Sink for FileSink<'_> {
    type Encoded = EncodedChunk;
    type State = FileProgress;

    fn shreddings(&self, collection: usize) -> Vec<&Shredding> {
        if matches!(self.subset(collection, 0), Subset::Only(set) if set.is_empty()) {
            return Vec::new();
        }
        self.collections[collection]
            .iter()
            .map(|set| set.shared.shredding)
            .collect()
    }

    fn subset(&self, collection: usize, _: usize) -> Subset<'_> {
        let only = self.options.only.get(collection).and_then(Option::as_ref);
        only.map_or(Subset::All, Subset::Only)
    }

    fn encode(&self, rows: ChunkBatch) -> Result<EncodedChunk> {
        let sets = &self.collections[rows.collection];
        let mut room = if rows.continues {
            0
        } else {
            (CHUNK_OUTPUT_BYTES + SHARED_OUTPUT_BYTES / rayon::current_num_threads()) / sets.len()
        };
        let mut groups = Vec::new();
        let set = &sets[rows.shredding];
        for (index, encoder) in set.encoders.iter().enumerate() {
            let batch = rows.batch.table(set.shared.tables[index].table);
            let payload = Payload::new(room.max(LEAST_TABLE_BYTES), self.options.temp_dir);
            if let Some(group) = encoder.encode(batch, &self.scratch, payload)? {
                room = room.saturating_sub(group.held());
                groups.push((index, group));
            }
        }
        Ok(EncodedChunk {
            collection: rows.collection,
            shredding: rows.shredding,
            first_document: rows.documents.first,
            input_bytes: rows.input_bytes,
            overflow: OverflowCount::list(&rows.batch.overflow),
            groups,
        })
    }

    fn append(&self, progress: &mut FileProgress, chunk: EncodedChunk) -> Result<ControlFlow<()>> {
        // A chunk can come in several batches, so its collection has ended only once another comes.
        if let Some(ended) = progress.ended.take_if(|it| *it != chunk.collection) {
            self.close_files(ended, progress)?;
        }
        let set = &self.collections[chunk.collection][chunk.shredding];
        let written = &mut progress.collections[chunk.collection][chunk.shredding];
        for count in chunk.overflow {
            if self.options.strict {
                return Err(self.refuse_overflow(set, &count));
            }
            count.add_to(&mut written.overflow);
        }
        written.input_bytes += chunk.input_bytes;
        for (index, group) in chunk.groups {
            let writer = &mut written.writers[index];
            let encoder = &set.encoders[index];
            let bytes = writer.append(encoder, group, chunk.first_document, &progress.disk)?;
            written.output_bytes += bytes;
            progress.bytes += bytes;
        }
        if chunk.input_bytes > 0 && written.input_bytes == written.expected_bytes {
            progress.ended = Some(chunk.collection);
        }
        if chunk.shredding == 0 {
            progress.bytes += chunk.input_bytes;
        }
        if progress.bytes >= progress.next_forecast {
            progress.next_forecast = 2 * progress.bytes;
            self.check_room(progress)?;
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl SetProgress {
    /// A guess from the collection's own start, so 0 for one that has not started.
    fn still_to_write(&self) -> f64 {
        let unread = self.expected_bytes.saturating_sub(self.input_bytes);
        unread as f64 * self.output_bytes as f64 / self.input_bytes.max(1) as f64
    }
}
