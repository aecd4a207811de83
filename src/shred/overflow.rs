//! Rows of the overflow table. The walk only notes where each value lies; its pointer is worked out
//! here.

use foldhash::HashMap;

use super::batch::{ColumnBuffer, OverflowCounts, RowSet, text_record};
use super::convert::floor_char_boundary;
use crate::document::json::JsonWriter;
use crate::document::{Key, Value, looks_like_data, spell, tag};
use crate::error::{Error, Result};
use crate::mapping::{Path, Step};
use crate::plan::{OverflowRoute, Reason, Shredding};

/// In a chunk, the unmapped keys past this many are counted as one path: they are data rather than
/// names.
const MAX_COUNTED_PATHS: usize = 200;

/// The paths of one document's rows. It takes names of hundreds of bytes above a million values.
const MAX_PATH_BYTES: usize = 128 << 20;

/// A value that is to overflow.
pub(super) struct Pending<'w> {
    /// The route's path, which it is counted under.
    pub path: &'w Path,
    /// It is a field, with no route, of the subdocument at `path`.
    pub below: bool,
    pub reason: Reason,
    /// Its cell must have a value, so the run fails instead.
    pub required: bool,
    /// Where the value's bytes start in memory, which no other value of the document shares.
    pub address: usize,
}

impl<'w> Pending<'w> {
    pub fn new(path: &'w Path, value: Value, reason: Reason) -> Self {
        Self {
            path,
            below: false,
            reason,
            required: false,
            address: value.bytes().as_ptr().addr(),
        }
    }
}

#[derive(Default)]
pub(super) struct Spill<'w> {
    counts: HashMap<(&'w Path, Option<Step>, Reason), u64>,
    pointer: Vec<u8>,
    json: Vec<u8>,
    /// Of the next value in its document.
    position: u32,
    /// Of the paths of this document's rows.
    path_bytes: usize,
    /// Of all rows' paths and values.
    pub bytes: usize,
}

struct OverflowTable<'t> {
    route: &'t OverflowRoute,
    cells: &'t mut [ColumnBuffer],
    row_sets: &'t mut [RowSet],
}

impl<'w> Spill<'w> {
    /// Writes a document's pending values, and takes them off the list.
    pub fn write(
        &mut self,
        shredding: &Shredding,
        document: Value,
        pending: &mut Vec<Pending<'w>>,
        cells: &mut [ColumnBuffer],
        row_sets: &mut [RowSet],
    ) -> Result<()> {
        let Some(route) = &shredding.overflow else {
            return Err(Error::Input(format!(
                "`{}` changed between the two passes; is the input still being written?",
                pending[0].path
            )));
        };
        let mut table = OverflowTable {
            route,
            cells,
            row_sets,
        };
        self.position = 0;
        self.path_bytes = 0;
        pending.reverse();
        // One walk finds the values that stand in document order. Those of a tree's nodes do not,
        // since a node's children come after all its fields, and so they can take further walks.
        while let Some(next) = pending.last() {
            if next.address == document.bytes().as_ptr().addr() {
                self.add(next, b"", document, &mut table)?;
                pending.pop();
            } else {
                self.find(document, pending, &mut table)?;
            }
        }
        Ok(())
    }

    /// `pending` has the next value last.
    fn find(
        &mut self,
        container: Value,
        pending: &mut Vec<Pending<'w>>,
        table: &mut OverflowTable,
    ) -> Result<()> {
        for (index, element) in container.elements().enumerate() {
            let (key, value) = element?;
            let start = value.bytes().as_ptr().addr();
            let is_next = |pending: &[Pending]| {
                pending
                    .last()
                    .is_some_and(|next| (start..=start + value.size()).contains(&next.address))
            };
            if !is_next(pending) {
                continue;
            }
            let above = self.pointer.len();
            self.pointer.push(b'/');
            match container.tag {
                tag::ARRAY => spell::int(&mut self.pointer, index as i64),
                _ => self.pointer.extend(
                    String::from_utf8_lossy(key)
                        .replace('~', "~0")
                        .replace('/', "~1")
                        .bytes(),
                ),
            }
            while let Some(next) = pending.pop_if(|next| next.address == start) {
                self.add(&next, key, value, table)?;
            }
            if is_next(pending) {
                self.find(value, pending, table)?;
            }
            self.pointer.truncate(above);
        }
        Ok(())
    }

    fn add(
        &mut self,
        pending: &Pending<'w>,
        key: &[u8],
        value: Value,
        table: &mut OverflowTable,
    ) -> Result<()> {
        let mut counted = (
            pending.path,
            pending.below.then(|| Step::Field(Key(key.to_vec()))),
            pending.reason,
        );
        // Counts go to the manifest, which holds no data.
        let is_one_too_many =
            self.counts.len() >= MAX_COUNTED_PATHS && !self.counts.contains_key(&counted);
        if pending.below && (is_one_too_many || looks_like_data(key)) {
            counted.1 = Some(Step::Values);
        }
        *self.counts.entry(counted).or_default() += 1;

        self.path_bytes += self.pointer.len();
        if self.path_bytes > MAX_PATH_BYTES {
            return Err(Error::Input(format!(
                "one document has values for the overflow table whose paths take over {} MiB; \
                 in a mapping, give their field layout = \"json\"",
                MAX_PATH_BYTES >> 20
            )));
        }

        self.json.clear();
        // An escape takes 6 bytes. Room that is never written costs no memory, but growing would.
        self.json.reserve(6 * value.size());
        if pending.reason == Reason::MapKey {
            let string = [&(key.len() as u32 + 1).to_le_bytes(), key, b"\0"].concat();
            JsonWriter::CANONICAL.write(&mut self.json, Value::read(tag::STRING, &string)?)?;
        } else {
            JsonWriter::CANONICAL.write(&mut self.json, value)?;
        }
        let (route, reason) = (table.route, pending.reason.to_string());
        let (first, mut rest, mut parts) =
            (table.row_sets[route.rows].len, self.json.as_slice(), 0u32);
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(floor_char_boundary(
                rest,
                route.piece_bytes.unwrap_or(usize::MAX),
            ));
            table.cells[route.part].put(first + parts, &parts.to_le_bytes());
            for (cell, text) in [
                (route.path, self.pointer.as_slice()),
                (route.reason, reason.as_bytes()),
                (route.value, piece),
            ] {
                table.cells[cell].mark(first + parts);
                text_record(&mut table.cells[cell].data, text);
            }
            parts += 1;
        }
        self.bytes += self.pointer.len() + self.json.len();
        let root = table.row_sets[0].len - 1;
        let rows = &mut table.row_sets[route.rows];
        rows.len += parts;
        rows.runs.push((root, parts));
        rows.shared.push(self.position);
        self.position += 1;
        Ok(())
    }

    pub fn count(self, counts: &mut OverflowCounts) {
        for ((path, step, reason), values) in self.counts {
            let path = step.map_or_else(|| path.clone(), |step| path.then(step));
            *counts.entry((path, reason)).or_default() += values;
        }
    }
}
