//! Divides an input among tasks that run apart, so that together they give the chunks of one pass.
//!
//! A plain `.bson` or JSON file is divided where its chunks end anyway. Every other file goes to
//! one task whole.

use std::ops::Range;
use std::time::SystemTime;

use serde::Serialize;

use super::window::{Bounds, Window};
use crate::error::Result;
use crate::source::bson;
use crate::source::format::{self, FileFormat};
use crate::source::input::Input;
use crate::source::json;
use crate::source::part::InputFile;
use crate::source::resources::CHUNK_BYTES;

/// About how much more work a byte is when it is compressed.
const INFLATION: u64 = 4;

impl Input {
    /// The name, size and time of change of each file, which tell one input from another.
    pub fn stamps(&self) -> impl Serialize {
        // A `SystemTime` before 1970 does not serialize.
        let distance = |time: SystemTime| {
            time.duration_since(SystemTime::UNIX_EPOCH)
                .map_err(|early| early.duration())
        };
        let stamp = |file: &InputFile| {
            (
                file.name.clone(),
                file.range.len,
                file.range.modified().map(distance),
            )
        };
        self.files
            .catalog
            .files
            .iter()
            .map(stamp)
            .collect::<Vec<_>>()
    }

    /// Leaves only partition `number`, from 0, of `count` to be read, for one pass. `known` saves
    /// the guessing.
    pub fn keep_partition(
        &mut self,
        number: usize,
        count: usize,
        known: Option<Bounds>,
    ) -> Result<()> {
        let partitions = self.partitions(count);
        let files = &self.files.catalog.files;
        let collection_of_part = &mut self.chosen.collection_of_part;
        let mut windows = Vec::new();
        // Collections that only an oplog holds have no file, and come last.
        let mut own = vec![number + 1 == count; collection_of_part.len()];
        for (index, (file, stretches)) in files.iter().zip(&partitions).enumerate() {
            let stretch = stretches.iter().find(|(partition, _)| *partition == number);
            own[file.parts.clone()].fill(stretch.is_some());
            if let Some((_, bytes)) = stretch
                && stretches.len() > 1
                && known.is_none()
            {
                let start = first_start(file, bytes.start)?;
                windows.push(Window {
                    file: index,
                    start,
                    limit: bytes.end,
                    end: start,
                });
            }
        }
        for (chosen, is_own) in collection_of_part.iter_mut().zip(own) {
            if !is_own {
                *chosen = None;
            }
        }
        self.files.confine(known.unwrap_or(Bounds {
            windows,
            careful: Vec::new(),
        }));
        Ok(())
    }

    /// What the pass over a partition has learned.
    pub fn bounds(&self) -> Bounds {
        self.files.bounds()
    }

    /// For each file, the partitions that read it and the bytes that each gets. Partitions never go
    /// backwards, and are about equal in work.
    fn partitions(&self, count: usize) -> Vec<Vec<(usize, Range<u64>)>> {
        let files = &self.files.catalog.files;
        let work = |file: &InputFile| match file.is_wanted(&self.chosen.collection_of_part) {
            false => 0,
            true if file.mappable => file.range.len,
            true => file.range.len * INFLATION,
        };
        let total = files.iter().map(work).sum::<u64>().max(1);
        let partition_at = |done: u64| {
            ((u128::from(done) * count as u128 / u128::from(total)) as usize).min(count - 1)
        };

        let mut partitions = vec![Vec::new(); files.len()];
        let mut done = 0;
        for unit in self.units() {
            let size: u64 = files[unit.files.clone()].iter().map(work).sum();
            let stretches = if unit.is_divisible && size > 0 {
                let mut stretches: Vec<(usize, Range<u64>)> = Vec::new();
                for start in (0..size).step_by(CHUNK_BYTES) {
                    let end = size.min(start + CHUNK_BYTES as u64);
                    let partition = partition_at(done + start.midpoint(end));
                    match stretches.last_mut().filter(|(last, _)| *last == partition) {
                        Some((_, bytes)) => bytes.end = end,
                        None => stretches.push((partition, start..end)),
                    }
                }
                stretches
            } else if unit.is_last {
                vec![(count - 1, 0..size)]
            } else {
                vec![(partition_at(done + size / 2), 0..size)]
            };
            partitions[unit.files].fill(stretches);
            done += size;
        }
        partitions
    }

    /// All files, in order, in the groups that one task must read together: the members of a
    /// compressed tar file, and all the files of a collection that an oplog writes to.
    fn units(&self) -> Vec<Unit> {
        let (files, collection_of_part) =
            (&self.files.catalog.files, &self.chosen.collection_of_part);
        let mut is_replayed = vec![false; self.chosen.collections.len()];
        let mut last_file = vec![files.len(); collection_of_part.len()];
        for (index, file) in files.iter().enumerate() {
            last_file[file.parts.clone()].fill(index);
        }
        // By collection. One with a part that has no file reaches past them all.
        let mut reach = vec![0; is_replayed.len()];
        for (part, collection) in collection_of_part.iter().enumerate() {
            let Some(collection) = *collection else {
                continue;
            };
            is_replayed[collection] |= self.replay.as_ref().is_some_and(|it| it.writes_to(part));
            reach[collection] = reach[collection].max(last_file[part]);
        }

        let mut units = Vec::<Unit>::new();
        let mut bound_until = None;
        for (index, file) in files.iter().enumerate() {
            let is_bound = bound_until >= Some(index)
                || (index > 0 && file.range.shares_decoder(&files[index - 1].range));
            let replayed = collection_of_part[file.parts.clone()]
                .iter()
                .flatten()
                .filter(|collection| is_replayed[**collection]);
            bound_until = bound_until.max(replayed.map(|collection| reach[*collection]).max());
            let is_last = bound_until == Some(files.len());
            match units.last_mut() {
                Some(unit) if is_bound => {
                    unit.files.end = index + 1;
                    unit.is_last = is_last;
                }
                _ => {
                    let is_plain =
                        file.mappable && matches!(file.format, FileFormat::Bson | FileFormat::Json);
                    let is_divisible = is_plain && bound_until < Some(index);
                    units.push(Unit {
                        files: index..index + 1,
                        is_divisible,
                        is_last,
                    });
                }
            }
        }
        units
    }
}

/// One file that can be divided, or files that one task reads whole.
struct Unit {
    files: Range<usize>,
    is_divisible: bool,
    /// It shares a collection with a part that has no file.
    is_last: bool,
}

/// Where the first document from `from` on seems to start.
fn first_start(file: &InputFile, from: u64) -> Result<u64> {
    let found = match file.format {
        _ if from == 0 => Some(0),
        FileFormat::Json => json::first_start(&file.range, format::open(&file.range)?, from)?,
        _ => bson::first_start(&file.range, from)?,
    };
    // Any guess will do where there is none, since it is checked.
    Ok(found.unwrap_or(file.range.len))
}
