//! Divides an input among tasks that run apart, so that together they give the chunks of one pass, in order.
//!
//! A plain `.bson` or JSON file is divided where its chunks end anyway. A task guesses where its first document
//! starts, and proves where its last one ends, provided that the start was true. So once each start equals the end of
//! the task before, all are proven.

use std::ops::Range;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::catalog::File;
use super::format::{self, Format};
use super::piece::{Piece, Pieces};
use super::{CHUNK_BYTES, Input, bson, json};
use crate::error::Result;

/// About how much more work a byte is when it is compressed.
const INFLATION: u64 = 4;

/// The documents of a divided file that one task reads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub(super) file: usize,
    /// Of the first document.
    pub(super) start: u64,
    /// The documents that start from here on are another task's.
    pub(super) limit: u64,
    /// Once a pass has ended: where the first of those starts.
    pub(super) end: u64,
}

/// What a task's first pass learned of its files, which gives a later process the same chunks.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Bounds {
    pub(super) windows: Vec<Window>,
    /// The files in which a guess failed.
    pub(super) careful: Vec<usize>,
}

impl Bounds {
    /// If this task did not start where the one before it ended, the bounds with which it does.
    pub fn corrected(&self, before: &Ends) -> Option<Self> {
        let (file, end) = before.0?;
        let wrong = self
            .windows
            .iter()
            .position(|window| window.file == file && window.start != end)?;
        let mut corrected = Self {
            windows: self.windows.clone(),
            careful: Vec::new(),
        };
        (corrected.windows[wrong].start, corrected.windows[wrong].end) = (end, end);
        Some(corrected)
    }
}

/// How far the tasks so far have read the last file that was divided.
#[derive(Default)]
pub struct Ends(Option<(usize, u64)>);

impl Ends {
    pub fn advance(&mut self, bounds: &Bounds) {
        self.0 = bounds
            .windows
            .last()
            .map(|window| (window.file, window.end))
            .or(self.0);
    }
}

impl Input {
    /// The name, size and time of change of each file, which tell one input from another.
    pub fn stamps(&self) -> impl Serialize {
        // A `SystemTime` before 1970 does not serialize.
        let distance = |time: SystemTime| {
            time.duration_since(SystemTime::UNIX_EPOCH)
                .map_err(|early| early.duration())
        };
        let stamp = |file: &File| {
            (
                file.name.clone(),
                file.blob.len,
                file.blob.modified().map(distance),
            )
        };
        self.files
            .catalog
            .files
            .iter()
            .map(stamp)
            .collect::<Vec<_>>()
    }

    /// Leaves only share `number`, from 0, of `count` to be read, for one pass. `known` saves the guessing.
    pub fn keep_share(&mut self, number: usize, count: usize, known: Option<Bounds>) -> Result<()> {
        let shares = self.shares(count);
        let (files, routes) = (&self.files.catalog.files, &mut self.chosen.routes);
        let mut windows = Vec::new();
        // Collections that only an oplog holds have no file, and come last.
        let mut own = vec![number + 1 == count; routes.len()];
        for (index, (file, stretches)) in files.iter().zip(&shares).enumerate() {
            let stretch = stretches.iter().find(|(share, _)| *share == number);
            own[file.parts.clone()].fill(stretch.is_some());
            if let Some((_, bytes)) = stretch.filter(|_| stretches.len() > 1 && known.is_none()) {
                let start = first_start(file, bytes.start)?;
                windows.push(Window {
                    file: index,
                    start,
                    limit: bytes.end,
                    end: start,
                });
            }
        }
        routes
            .iter_mut()
            .zip(own)
            .for_each(|(route, own)| *route = route.filter(|_| own));
        self.files.confine(known.unwrap_or(Bounds {
            windows,
            careful: Vec::new(),
        }));
        Ok(())
    }

    /// What the pass over a share has learned.
    pub fn bounds(&self) -> Bounds {
        self.files.bounds()
    }

    /// For each file, the shares that read it and the bytes that each gets. Shares never go backwards, and are about
    /// equal in work.
    fn shares(&self, count: usize) -> Vec<Vec<(usize, Range<u64>)>> {
        let (files, routes) = (&self.files.catalog.files, &self.chosen.routes);
        let is_wanted = |file: &File| routes[file.parts.clone()].iter().any(Option::is_some);
        let work = |file: &File| {
            file.blob.len * if file.mappable { 1 } else { INFLATION } * u64::from(is_wanted(file))
        };
        let total = files.iter().map(work).sum::<u64>().max(1);
        let share_at = |done: u64| {
            ((u128::from(done) * count as u128 / u128::from(total)) as usize).min(count - 1)
        };

        let (mut shares, mut done) = (vec![Vec::new(); files.len()], 0);
        for Unit {
            files: together,
            is_divisible,
            is_last,
        } in self.units()
        {
            let size: u64 = files[together.clone()].iter().map(work).sum();
            let stretches = if is_divisible && size > 0 {
                let mut stretches: Vec<(usize, Range<u64>)> = Vec::new();
                for start in (0..size).step_by(CHUNK_BYTES) {
                    let end = size.min(start + CHUNK_BYTES as u64);
                    let share = share_at(done + start.midpoint(end));
                    match stretches.last_mut().filter(|(last, _)| *last == share) {
                        Some((_, bytes)) => bytes.end = end,
                        None => stretches.push((share, start..end)),
                    }
                }
                stretches
            } else {
                vec![(
                    if is_last {
                        count - 1
                    } else {
                        share_at(done + size / 2)
                    },
                    0..size,
                )]
            };
            shares[together].fill(stretches);
            done += size;
        }
        shares
    }

    /// All files, in order, in the groups that one task must read together: the members of a compressed tar file,
    /// and all the files of a collection that an oplog writes to.
    fn units(&self) -> Vec<Unit> {
        let (files, routes) = (&self.files.catalog.files, &self.chosen.routes);
        let mut is_replayed = vec![false; self.chosen.collections.len()];
        let mut last_file = vec![files.len(); routes.len()];
        files
            .iter()
            .enumerate()
            .for_each(|(index, file)| last_file[file.parts.clone()].fill(index));
        // By collection. One with a part that has no file reaches past them all.
        let mut reach = vec![0; is_replayed.len()];
        for (part, collection) in routes
            .iter()
            .enumerate()
            .filter_map(|(part, route)| Some((part, (*route)?)))
        {
            is_replayed[collection] |= self
                .replay
                .as_ref()
                .is_some_and(|replay| replay.writes_to(part));
            reach[collection] = reach[collection].max(last_file[part]);
        }

        let (mut units, mut bound_until) = (Vec::<Unit>::new(), None);
        for (index, file) in files.iter().enumerate() {
            let is_bound = bound_until >= Some(index)
                || (index > 0 && file.blob.shares_decoder(&files[index - 1].blob));
            let replayed = routes[file.parts.clone()]
                .iter()
                .flatten()
                .filter(|collection| is_replayed[**collection]);
            bound_until = bound_until.max(replayed.map(|collection| reach[*collection]).max());
            let is_last = bound_until == Some(files.len());
            match units.last_mut().filter(|_| is_bound) {
                Some(unit) => (unit.files.end, unit.is_last) = (index + 1, is_last),
                None => {
                    let is_plain =
                        file.mappable && matches!(file.format, Format::Bson | Format::Json);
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
fn first_start(file: &File, from: u64) -> Result<u64> {
    let found = match file.format {
        _ if from == 0 => Some(0),
        Format::Json => json::first_start(&file.blob, format::open(&file.blob)?, from)?,
        _ => bson::first_start(&file.blob, from)?,
    };
    // Any guess will do where there is none, since it is checked.
    Ok(found.unwrap_or(file.blob.len))
}

/// A file's pieces, up to a window's limit.
pub struct Until<'a> {
    pub pieces: Box<dyn Pieces + 'a>,
    /// Where the next piece starts.
    pub at: u64,
    pub limit: u64,
}

impl Pieces for Until<'_> {
    fn next(&mut self) -> Result<Option<Piece>> {
        if self.at >= self.limit {
            return Ok(None);
        }
        Ok(self.pieces.next()?.inspect(|piece| self.at = piece.end))
    }
}
