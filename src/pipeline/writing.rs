//! Pass 2: every chunk is shredded once for each distinct plan, and each distinct table is encoded once.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::analysis::{Analysis, naming};
use super::relating::Relating;
use crate::error::{Error, Result};
use crate::mapping::{self, qualified_name};
use crate::plan::{OverflowCount, Plan, Reason};
use crate::relate::Seen;
use crate::shred::{Batch, OverflowCounts, Program};
use crate::sink::{EncodedGroup, Scratch, SharedTable, TableEncoder, TableWriter, share_files};
use crate::source::{Chunk, Collection, Resources};

/// The encoded bytes of one chunk that may wait in memory. CSV past this waits on disk.
const CHUNK_OUTPUT_BYTES: usize = 64 << 20;
/// The output's size is first guessed after this much input, and again each time that has doubled.
const FIRST_FORECAST: u64 = 256 << 20;
/// The paths that are counted apart in one collection's overflow.
const MAX_OVERFLOW_PATHS: usize = 1000;

/// What becomes of the tables that get no row.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyTables {
    GetAFile,
    GetNone,
}

/// What one chunk gave: the overflow of each distinct plan, and a group for each distinct table with rows.
struct Encoded {
    place: usize,
    first_document: u64,
    input_bytes: u64,
    overflow: Vec<(usize, OverflowCounts)>,
    groups: Vec<(usize, EncodedGroup)>,
    seen: Option<Seen>,
}

/// How one collection is converted.
struct Job<'p> {
    /// Each with the number of the first plan that it serves.
    programs: Vec<(usize, Program<'p>)>,
    encoders: Vec<TableEncoder>,
}

/// What has been written for one collection.
struct Written {
    writers: Vec<TableWriter>,
    overflow: BTreeMap<usize, OverflowCounts>,
    input_bytes: u64,
    output_bytes: u64,
}

/// Writes the data files under `root`, and fills in the plans' rows, files and overflow.
pub fn write_tables(
    analysis: &mut Analysis,
    plans: &mut [Plan],
    Relating {
        search,
        evidence,
        store,
    }: &mut Relating,
    root: &Path,
    strict: bool,
    empty: EmptyTables,
    resources: &Resources,
) -> Result<()> {
    let shared = share_files(plans);
    let json = analysis.options.json_writer();
    let jobs = shared.par_iter().enumerate().map(|(place, tables)| {
        let mut distinct: Vec<_> = tables.iter().map(|table| table.shredded_as).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let programs = distinct.into_iter().map(|plan| {
            (
                plan,
                Program::new(&plans[plan].collections[place].shredding, json),
            )
        });
        let encoder = |SharedTable { users, folder, .. }: &SharedTable| {
            let plan = &plans[users[0].0];
            TableEncoder::new(plan, &plan.tables[users[0].1], root, folder)
        };
        Ok(Job {
            programs: programs.collect(),
            encoders: tables.iter().map(encoder).collect::<Result<_>>()?,
        })
    });
    let jobs: Vec<_> = jobs.collect::<Result<_>>()?;
    let start = |job: &Job| Written {
        writers: job.encoders.iter().map(TableWriter::new).collect(),
        overflow: BTreeMap::new(),
        input_bytes: 0,
        output_bytes: 0,
    };
    let mut written: Vec<_> = jobs.iter().map(start).collect();

    let (places, contents, collections) =
        (&analysis.places, &analysis.contents, &analysis.collections);
    let workspaces = Mutex::new(Vec::<(Batch, Scratch)>::new());
    let work = |chunk: Chunk, collection: &Collection| {
        let place = places[chunk.collection];
        let (job, contents) = (&jobs[place], &contents[place]);
        let first_document = contents
            .chunk_starts
            .get(chunk.index)
            .copied()
            .unwrap_or(contents.documents);
        let mut encoded = Encoded {
            place,
            first_document,
            input_bytes: chunk.bytes.len() as u64,
            overflow: Vec::new(),
            groups: Vec::new(),
            seen: None,
        };
        let (mut batch, mut scratch) = workspaces
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop()
            .unwrap_or_default();
        let mut room = CHUNK_OUTPUT_BYTES;
        for (plan, program) in &job.programs {
            program
                .shred(contents.documents(chunk), &mut batch)
                .map_err(|error| naming(collection, error))?;
            if *plan == 0 {
                encoded.seen = Some(search.observe(place, &batch));
            }
            encoded
                .overflow
                .push((*plan, std::mem::take(&mut batch.overflow)));
            for (table, encoder) in job
                .encoders
                .iter()
                .enumerate()
                .filter(|(table, _)| shared[place][*table].shredded_as == *plan)
            {
                if let Some(group) =
                    encoder.encode(&batch, &mut scratch, room.max(1 << 20), &resources.temp_dir)?
                {
                    room = room.saturating_sub(group.held());
                    encoded.groups.push((table, group));
                }
            }
        }
        workspaces
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push((batch, scratch));
        Ok(encoded)
    };
    let (mut read, mut next_forecast) = (0, FIRST_FORECAST);
    analysis.input.scan(work, |mut encoded| {
        let place = encoded.place;
        if let Some((plan, (path, reason))) = encoded.overflow.iter().find_map(|(plan, counts)| Some((plan, counts.keys().next()?))).filter(|_| strict) {
            let (name, target) = (qualified_name(collections[place].database.as_deref(), &collections[place].name), plans[*plan].target);
            return Err(Error::Conflict(format!(
                "{name}: a value of `{path}` does not fit its column in {target} ({reason}); without --strict it goes to the overflow table"
            )));
        }
        read += encoded.input_bytes;
        encoded.seen.take().into_iter().try_for_each(|seen| evidence.add(seen, store))?;
        written[place].add(encoded, &jobs[place])?;
        if read >= next_forecast {
            next_forecast *= 2;
            check_room(root, written.iter().zip(contents).map(|(written, contents)| written.still_to_write(contents.bytes)).sum())?;
        }
        Ok(ControlFlow::Continue(()))
    })?;

    for ((written, contents), found) in written.iter().zip(contents).zip(collections) {
        if written.input_bytes != contents.bytes {
            return Err(Error::Input(format!(
                "{} changed between the two passes; is the input still being written?",
                found.name
            )));
        }
    }
    let writers = written
        .par_iter_mut()
        .zip(&jobs)
        .flat_map(|(written, job)| written.writers.par_iter_mut().zip(&job.encoders));
    let writers =
        writers.filter(|(writer, _)| empty == EmptyTables::GetAFile || !writer.is_empty());
    writers.try_for_each(|(writer, encoder)| writer.finish(encoder))?;
    drop(jobs);
    for (place, (written, tables)) in written.iter().zip(&shared).enumerate() {
        written.describe(place, tables, plans);
    }
    Ok(())
}

impl Written {
    fn add(&mut self, encoded: Encoded, job: &Job) -> Result<()> {
        self.input_bytes += encoded.input_bytes;
        for (table, group) in encoded.groups {
            self.output_bytes +=
                self.writers[table].append(&job.encoders[table], group, encoded.first_document)?;
        }
        for (plan, counts) in encoded.overflow {
            add_overflow(self.overflow.entry(plan).or_default(), counts);
        }
        Ok(())
    }

    /// A guess from the collection's own start; nothing, for one that has not started.
    fn still_to_write(&self, input_bytes: u64) -> f64 {
        input_bytes.saturating_sub(self.input_bytes) as f64 * self.output_bytes as f64
            / self.input_bytes.max(1) as f64
    }

    fn describe(&self, place: usize, tables: &[SharedTable], plans: &mut [Plan]) {
        for (writer, shared) in self.writers.iter().zip(tables) {
            for (plan, table) in &shared.users {
                let plan = &mut plans[*plan];
                writer.describe(&mut plan.tables[*table]);
                if *table == plan.collections[place].tables.start {
                    let counts = self.overflow.get(&shared.shredded_as);
                    plan.collections[place].overflow =
                        counts.map(list_overflow).unwrap_or_default();
                }
            }
        }
    }
}

pub(super) fn add_overflow(
    sums: &mut OverflowCounts,
    counts: impl IntoIterator<Item = ((mapping::Path, Reason), u64)>,
) {
    for (mut counted, values) in counts {
        if sums.len() >= MAX_OVERFLOW_PATHS && !sums.contains_key(&counted) {
            counted.0 = mapping::Path(vec![mapping::Step::Values]);
        }
        *sums.entry(counted).or_default() += values;
    }
}

pub(super) fn list_overflow(counts: &OverflowCounts) -> Vec<OverflowCount> {
    let listed = counts.iter().map(|((path, reason), values)| OverflowCount {
        path: path.clone(),
        reason: *reason,
        values: *values,
    });
    listed.collect()
}

/// Fails now, rather than hours later, if the rest is unlikely to fit even should it shrink by a quarter.
fn check_room(root: &Path, still_to_write: f64) -> Result<()> {
    match fs4::available_space(root) {
        Ok(free) if (free as f64) < 0.75 * still_to_write => {
            let (needed, free) = (
                indicatif::DecimalBytes(still_to_write as u64),
                indicatif::DecimalBytes(free),
            );
            let problem = format!("the output needs about {needed} more, and {free} are free");
            Err(Error::io("write in", root.parent().unwrap_or(root))(
                std::io::Error::new(std::io::ErrorKind::StorageFull, problem),
            ))
        }
        _ => Ok(()),
    }
}
