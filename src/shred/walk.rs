//! The walk of pass 2: each value follows its route to a cell, or is noted as one that overflows.
//!
//! A cell takes its values in the order of its rows. A row's number is known before its values are
//! written, but the row is only counted after them, by [`Walker::end_rows`]. So no row set may be
//! entered again from within itself, which is why a tree has a walk of its own.

use super::batch::{ColumnBuffer, RowSet};
use super::convert::{self, Misfit};
use super::overflow::Pending;
use super::program::{Direct, Dispatch, ObjectDispatch, Program, SlowPath};
use super::terms::{ConversionTerms, is_placeholder};
use super::{dates, native};
use crate::document::{Cursor, Kind, Malformed, Moment, Value, is_data_key, tag};
use crate::error::Result;
use crate::mapping::Path;
use crate::plan::{ArrayRoute, CellId, Empty, Place, Reason, RowSetId, Subtype};
use crate::target::Type;

/// The state of the walk through one chunk.
pub(super) struct Walker<'w> {
    pub program: &'w Program<'w>,
    pub cells: &'w mut [ColumnBuffer],
    pub row_sets: &'w mut [RowSet],
    /// The position of the current value in each enclosing array or map.
    pub positions: Vec<u32>,
    /// The current document's values that overflow, in document order.
    pub pending: Vec<Pending<'w>>,
    /// The walk is inside a value that a cell already holds whole, so a misfit loses nothing.
    pub copying: bool,
    /// Counts runs of rows, to see whether a wrapper gave any.
    pub runs: usize,
}

/// One bit for each field of a subdocument. A wide root makes one for each document, so it is
/// small.
struct SeenFields(Vec<u64>);

impl SeenFields {
    fn new(fields: usize) -> Self {
        Self(vec![0; fields.div_ceil(64)])
    }

    fn has(&self, field: usize) -> bool {
        self.0[field / 64] >> (field % 64) & 1 == 1
    }

    fn add(&mut self, field: usize) {
        self.0[field / 64] |= 1 << (field % 64);
    }
}

impl<'w> Walker<'w> {
    /// Walks the unread stretches of a document, each with the number that its first field may
    /// have.
    #[inline(always)]
    pub(super) fn document<'d>(
        &mut self,
        document: Value,
        unread: impl Iterator<Item = (Cursor<'d>, usize)>,
    ) -> Result<(), Malformed> {
        let (program, row) = (self.program, self.row_sets[0].len);
        self.row_sets[0].len += 1;
        if program.root.is_regular {
            for (cursor, guess) in unread {
                self.regular_fields(&program.root, cursor, guess, row)?;
            }
        } else {
            self.irregular_fields(&program.root, document.onward(), row)?;
        }
        if let Some(cell) = program.shredding.document {
            let (spec, cells) = (&program.shredding.cells[cell], &mut self.cells[cell]);
            cells.mark(row);
            if let Err(Misfit::Nearest(reason)) =
                convert::whole_document(spec, document, &mut cells.data)?
            {
                self.overflow(&program.root.path, document, reason);
            }
        }
        Ok(())
    }

    /// The path of a required cell that some row lacks.
    #[inline(always)]
    pub(super) fn missing(&self) -> Option<&'w Path> {
        let lacks = |(cell, rows, _): &&(CellId, RowSetId, Path)| {
            self.cells[*cell].len() < self.row_sets[*rows].len as usize
        };
        self.program
            .required
            .iter()
            .find(lacks)
            .map(|(.., path)| path)
    }

    #[inline(always)]
    fn fields(
        &mut self,
        object: &'w ObjectDispatch,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        if object.is_regular {
            self.regular_fields(object, value.elements(), 0, row)
        } else {
            self.irregular_fields(object, value.onward(), row)
        }
    }

    /// For a small document, a call would cost as much as its fields.
    #[inline(always)]
    fn regular_fields(
        &mut self,
        object: &'w ObjectDispatch,
        mut cursor: Cursor,
        mut guess: usize,
        row: u32,
    ) -> Result<(), Malformed> {
        while let Some(tag) = cursor.tag() {
            match object.keys.read(&mut cursor, guess)? {
                Ok(number) => {
                    guess = number + 1;
                    self.value(&object.fields[number], tag, &mut cursor, row)?;
                }
                Err(_) => self.unknown_field(object, cursor.value(tag)?),
            }
        }
        Ok(())
    }

    /// The fields of a map, or of a subdocument that may have a key twice.
    #[inline(never)]
    fn irregular_fields(
        &mut self,
        object: &'w ObjectDispatch,
        onward: &[u8],
        row: u32,
    ) -> Result<(), Malformed> {
        let value = Value::read(tag::DOCUMENT, onward)?;
        let mut seen = SeenFields::new(object.fields.len());
        let (mut cursor, mut guess, mut entries) = (value.elements(), 0, 0);
        if let Some((map, _)) = &object.map
            && matches!(map.empty, Empty::Never)
            && value.is_empty()
        {
            self.overflow(&object.path, value, Reason::Unmapped);
        }
        while let Some(tag) = cursor.tag() {
            match (object.keys.read(&mut cursor, guess)?, &object.map) {
                (Ok(number), _) if seen.has(number) => {
                    self.overflow(
                        &object.fields[number].slow.path,
                        cursor.value(tag)?,
                        Reason::RepeatedKey,
                    );
                }
                (Ok(number), _) => {
                    seen.add(number);
                    guess = number + 1;
                    self.value(&object.fields[number], tag, &mut cursor, row)?;
                }
                (Err(key), Some((map, node))) if !map.only_data_keys || is_data_key(key) => {
                    let entry = self.row_sets[map.rows].len + entries;
                    let cells = &mut self.cells[map.key];
                    cells.mark(entry);
                    if convert::text(&self.program.shredding.cells[map.key], key, &mut cells.data)
                        .is_err()
                    {
                        self.overflow(&node.slow.path, cursor.clone().value(tag)?, Reason::MapKey);
                    }
                    self.positions.push(entries);
                    self.value(node, tag, &mut cursor, entry)?;
                    self.positions.pop();
                    entries += 1;
                }
                (Err(_), _) => self.unknown_field(object, cursor.value(tag)?),
            }
        }
        if let Some((map, _)) = &object.map {
            self.end_rows(map.rows, entries, map.empty, row);
        }
        Ok(())
    }

    /// Reads one value and sends it on. Each arm names its tag again, so that the compiler knows
    /// it, and reading the value needs no second dispatch.
    #[inline(always)]
    pub(super) fn value(
        &mut self,
        node: &'w Dispatch,
        tag: u8,
        cursor: &mut Cursor,
        row: u32,
    ) -> Result<(), Malformed> {
        let value = match tag {
            tag::STRING => {
                let value = cursor.value(tag::STRING)?;
                let Some(cells) = self.cells.get_mut(node.string.cell()) else {
                    return self.other_text(node, value.onward(), row);
                };
                cells.push_text(value);
                cells.mark(row);
                return Ok(());
            }
            tag::INT32 => {
                let value = cursor.value(tag::INT32)?;
                if self.put(node.int32, row, value.fixed::<4>())
                    || self.put(node.int64, row, value.int().to_le_bytes())
                    || self.put(
                        node.int32_as_double,
                        row,
                        (value.int() as f64).to_le_bytes(),
                    )
                {
                    return Ok(());
                }
                value
            }
            tag::INT64 => return self.fixed::<8>(node, node.int64, cursor.value(tag::INT64)?, row),
            tag::DOUBLE => {
                return self.fixed::<8>(node, node.double, cursor.value(tag::DOUBLE)?, row);
            }
            tag::DATE => return self.fixed::<8>(node, node.date, cursor.value(tag::DATE)?, row),
            tag::OBJECT_ID => {
                return self.fixed::<12>(node, node.object_id, cursor.value(tag::OBJECT_ID)?, row);
            }
            tag::BOOL => return self.fixed::<1>(node, node.bool, cursor.value(tag::BOOL)?, row),
            tag::NULL => return Ok(()),
            tag::DOCUMENT => match (cursor.value(tag::DOCUMENT)?, &node.slow.object) {
                (value, Some(object)) if node.only_object => {
                    return self.subdocument(object, value, row);
                }
                (value, _) => value,
            },
            tag::ARRAY => match (cursor.value(tag::ARRAY)?, &node.slow.route.array) {
                (value, Some(array)) => return self.array(&node.slow, array, value, row),
                (value, None) => value,
            },
            _ => cursor.value(tag)?,
        };
        self.indirect(node, value.tag, value.onward(), row)
    }

    #[inline(always)]
    fn fixed<const N: usize>(
        &mut self,
        node: &'w Dispatch,
        direct: Direct,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        if self.put(direct, row, value.fixed::<N>()) {
            Ok(())
        } else {
            self.indirect(node, value.tag, value.onward(), row)
        }
    }

    #[inline(never)]
    fn indirect(
        &mut self,
        node: &'w Dispatch,
        tag: u8,
        onward: &[u8],
        row: u32,
    ) -> Result<(), Malformed> {
        self.routed(&node.slow, Value::read(tag, onward)?, row)
    }

    #[inline(always)]
    fn put<const N: usize>(&mut self, direct: Direct, row: u32, record: [u8; N]) -> bool {
        let Some(cells) = self.cells.get_mut(direct.cell()) else {
            return false;
        };
        cells.put(row, &record);
        true
    }

    /// A string that no text cell takes as it is.
    #[inline(never)]
    fn other_text(&mut self, node: &'w Dispatch, onward: &[u8], row: u32) -> Result<(), Malformed> {
        let value = Value::read(tag::STRING, onward)?;
        if let Some(cells) = self.cells.get_mut(node.text_as_date.cell())
            && let Some(moment) = Moment::from_iso(value.text())
            && moment.micros % 1000 == 0
        {
            cells.put(row, &(moment.micros / 1000).to_le_bytes());
            return Ok(());
        }
        self.routed(&node.slow, value, row)
    }

    /// The way of every value that has no direct cell; see [`crate::plan::Route`].
    #[inline(never)]
    fn routed(&mut self, node: &'w SlowPath, value: Value, row: u32) -> Result<(), Malformed> {
        let kind = Kind::of(value, self.program.json.legacy_uuid);
        let specs = &self.program.shredding.cells;
        let takes = |cell: &&CellId| specs[**cell].from.has(kind);
        if let Some(cell) = node.route.placeholders.iter().find(takes)
            && is_placeholder(value, kind)
        {
            return self.cell(*cell, &node.path, value, kind, row);
        }
        if let Some(cell) = node.route.cells.iter().find(takes) {
            self.cell(*cell, &node.path, value, kind, row)?;
            let was_copying = std::mem::replace(&mut self.copying, true);
            if let Some(copy) = node.route.typed_copies.iter().find(takes) {
                self.cell(*copy, &node.path, value, kind, row)?;
            }
            if let (Kind::Document, Some(copies)) = (kind, &node.object) {
                self.copies(copies, value, row)?;
            }
            self.copying = was_copying;
            return Ok(());
        }
        match (kind, node.route.array.as_deref(), &node.object) {
            (Kind::Null, ..) => {}
            (Kind::Array, Some(array), _) => self.array(node, array, value, row)?,
            (
                _,
                Some(ArrayRoute::Rows {
                    rows,
                    lone,
                    is_array,
                    ..
                }),
                _,
            ) if lone.has(kind) => {
                if let Some(cell) = is_array {
                    self.cells[*cell].put(row, &[0]);
                }
                self.positions.push(0);
                if let Some(element) = &node.element {
                    self.routed(&element.slow, value, self.row_sets[*rows].len)?;
                }
                self.positions.pop();
                self.end_rows(*rows, 1, Empty::Implied, row);
            }
            (Kind::Document, _, Some(object)) => self.subdocument(object, value, row)?,
            _ => self.overflow(&node.path, value, Reason::Unmapped),
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn cell(
        &mut self,
        cell: CellId,
        path: &'w Path,
        value: Value,
        kind: Kind,
        row: u32,
    ) -> Result<(), Malformed> {
        let (spec, cells, json) = (
            &self.program.shredding.cells[cell],
            &mut self.cells[cell],
            self.program.json,
        );
        let start = cells.data.len();
        let mut offset = None;
        let outcome = match spec.ty {
            Type::List { .. } | Type::Struct { .. } => {
                native::write(&spec.ty, value, json.legacy_uuid, &mut cells.leaves)?
            }
            Type::Date | Type::MicroDate => {
                let written = dates::write(
                    &spec.ty,
                    value,
                    kind,
                    ConversionTerms::of(spec),
                    &mut cells.data,
                );
                written
                    .map(|minutes| offset = minutes)
                    .map_err(Misfit::Null)
            }
            _ => convert::write(spec, value, kind, json, &mut cells.data)?,
        };
        let reason = match outcome {
            Ok(()) => {
                cells.mark(row);
                if let (Some(beside), Some(minutes)) = (spec.offset, offset) {
                    self.cells[beside].put(row, &i32::from(minutes).to_le_bytes());
                }
                if let Some(Subtype::Cell(beside)) = spec.subtype {
                    self.cells[beside].put(row, &u32::from(value.binary().0).to_le_bytes());
                }
                return Ok(());
            }
            Err(Misfit::Nearest(reason)) if !self.copying => {
                cells.mark(row);
                reason
            }
            Err(Misfit::Null(reason) | Misfit::Nearest(reason)) => {
                cells.data.truncate(start);
                reason
            }
        };
        if !self.copying {
            self.pending.push(Pending {
                required: spec.required,
                ..Pending::new(path, value, reason)
            });
        }
        Ok(())
    }

    #[inline(never)]
    fn subdocument(
        &mut self,
        object: &'w ObjectDispatch,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        let own_row = match object.route.place {
            Place::Rows(rows) => self.row_sets[rows].len,
            Place::Enclosing | Place::Wrapper => row,
        };
        let before = (self.runs, self.pending.len());
        self.fields(object, value, own_row)?;
        match object.route.place {
            Place::Rows(rows) => self.end_rows(rows, 1, Empty::Implied, row),
            Place::Wrapper if before == (self.runs, self.pending.len()) => {
                self.overflow(&object.path, value, Reason::Unmapped);
            }
            Place::Enclosing | Place::Wrapper => {}
        }
        Ok(())
    }

    /// The fields that have cells of their own, within a subdocument that a cell holds whole.
    #[inline(never)]
    fn copies(
        &mut self,
        object: &'w ObjectDispatch,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        self.fields(object, value, row)
    }

    /// Counts the `len` rows that an array, map or subdocument has just filled, and gives them
    /// their keys. `row` is the enclosing row.
    #[inline(always)]
    pub(super) fn end_rows(&mut self, rows: RowSetId, len: u32, empty: Empty, row: u32) {
        if let Empty::Count(cell) = empty {
            self.cells[cell].put(row, &len.to_le_bytes());
        }
        if len > 0 {
            let root = self.row_sets[0].len - 1;
            let rows = &mut self.row_sets[rows];
            rows.len += len;
            rows.runs.push((root, len));
            // These are too few for a call to `memcpy` to pay.
            for position in &self.positions {
                rows.shared.push(*position);
            }
            self.runs += 1;
        }
    }

    #[cold]
    fn unknown_field(&mut self, object: &'w ObjectDispatch, value: Value) {
        if Kind::of(value, None) != Kind::Null && !self.copying {
            self.pending.push(Pending {
                below: true,
                ..Pending::new(&object.path, value, Reason::Unmapped)
            });
        }
    }

    #[cold]
    pub(super) fn overflow(&mut self, path: &'w Path, value: Value, reason: Reason) {
        if !self.copying {
            self.pending.push(Pending::new(path, value, reason));
        }
    }
}
