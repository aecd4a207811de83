//! Reads the slices of an oplog as one run of entries: each once, with no gap, up to a moment.
//!
//! Entries do not point to the one before. So only an overlap, or the name of a slice, can show
//! that none is missing between two files, and anything less is taken for a gap.

use std::ops::ControlFlow;

use super::refusal::{OFFSET_BITS, REMEDY};
use super::timelines::without_moment;
use crate::document::{Value, documents, tag, valid_documents};
use crate::error::{Error, Result};
use crate::source::collection::Chunk;
use crate::source::passes::input_files::InputFiles;
use crate::source::timeline::{OplogMoment, OplogSlice, Timeline, describe};

/// Gives `visit` each entry that counts, with where it stands. Gives the moment that they lead to.
pub fn walk(
    files: &mut InputFiles,
    timeline: &Timeline,
    until: Option<OplogMoment>,
    visit: impl FnMut(Value, u64) -> Result<()> + Send,
) -> Result<Option<OplogMoment>> {
    let limit = match until {
        None if timeline.later.is_empty() => timeline.stop,
        _ => until,
    };
    let mut walker = SliceWalker {
        reached: timeline.start,
        limit,
        visit,
    };
    // A dump shows one moment only once all of its own oplog is applied.
    if timeline.earliest.is_none() {
        walker.limit = None;
    }
    for (number, slice) in timeline.own.iter().enumerate() {
        // The first can start before the backup's moment, with transactions that were open then.
        let seen = if number == 0 { None } else { walker.reached };
        walker.read(files, *slice, number, seen)?;
    }
    if until.is_none() && timeline.later.is_empty() {
        return Ok(walker.reached);
    }

    let origin = timeline.origin.display();
    let Some(earliest) = timeline.earliest.or(walker.reached) else {
        return Err(without_moment(if until.is_some() {
            "--until"
        } else {
            "--oplog"
        }));
    };
    if until.is_some_and(|until| until < earliest) {
        return Err(Error::Input(format!(
            "{origin} shows no moment before {}; give --until that or a \
             later one, or give an older backup",
            describe(earliest)
        )));
    }
    walker.limit = limit;
    for (number, slice) in timeline.later.iter().enumerate() {
        walker.read(files, *slice, timeline.own.len() + number, walker.reached)?;
    }
    if walker.reached < until {
        return Err(Error::Input(format!(
            "the oplog of {origin} ends at {}, before the moment of --until; give that moment, or \
             the later oplog with --oplog",
            describe(walker.reached.unwrap_or(earliest))
        )));
    }
    Ok(walker.reached)
}

struct SliceWalker<V> {
    /// Every entry up to this moment has been given, or is in the backup.
    reached: Option<OplogMoment>,
    limit: Option<OplogMoment>,
    visit: V,
}

impl<V: FnMut(Value, u64) -> Result<()> + Send> SliceWalker<V> {
    /// Passes over the entries up to `seen`.
    fn read(
        &mut self,
        files: &mut InputFiles,
        slice: OplogSlice,
        number: usize,
        seen: Option<OplogMoment>,
    ) -> Result<()> {
        let is_done = self.limit.is_some() && seen >= self.limit;
        if is_done || slice.covers.is_some_and(|(_, to)| Some(to) <= seen) {
            return Ok(());
        }
        let before = self.reached;
        let is_gap = |start: Option<OplogMoment>| before.is_some() && start > before;
        let mut start = slice.covers.map(|(from, _)| from);
        let mut offset = (number as u64) << OFFSET_BITS;
        read_entries(files, slice.part, |entry| {
            let at = offset;
            offset += entry.size() as u64;
            let time = entry
                .field("ts", tag::TIMESTAMP)
                .map(|time| time.int() as OplogMoment);
            start = start.into_iter().chain(time).min();
            if is_gap(start) {
                return Ok(ControlFlow::Break(()));
            }
            if self.limit.is_some() && time > self.limit {
                self.reached = self.limit;
                return Ok(ControlFlow::Break(()));
            }
            if time.is_none() || time > seen {
                (self.visit)(entry, at)?;
                self.reached = self.reached.max(time);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        if is_gap(start) {
            let path = files
                .catalog
                .file_of(slice.part)
                .map(|file| file.range.path.clone());
            return Err(Error::Input(format!(
                "there is a gap in the oplog: what comes before {} ends at {}, but that file \
                 starts at {}; give an oplog that starts with or before the entry of the first \
                 moment",
                path.unwrap_or_default().display(),
                describe(before.unwrap_or_default()),
                describe(start.unwrap_or_default())
            )));
        }
        if let Some((_, to)) = slice.covers {
            self.reached = self.reached.max(Some(to.min(self.limit.unwrap_or(to))));
        }
        Ok(())
    }
}

fn read_entries(
    files: &mut InputFiles,
    part: usize,
    mut visit: impl FnMut(Value) -> Result<ControlFlow<()>> + Send,
) -> Result<()> {
    let mut only = vec![None; files.catalog.parts.len()];
    only[part] = Some(0);
    let work = |chunk: Chunk, _| {
        for entry in valid_documents(chunk.bytes) {
            entry?;
        }
        Ok(chunk.bytes.to_vec())
    };
    let gather = |bytes: Vec<u8>| {
        for entry in documents(&bytes) {
            if visit(entry?)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    };
    match files.ahead(|files| files.pass(&only, work, gather)) {
        Err(Error::Damaged { message, location }) => Err(Error::Damaged {
            message: format!("{message}; if only the oplog is damaged, {REMEDY}"),
            location,
        }),
        outcome => outcome.map(drop),
    }
}
