//! The walk of pass 2: each value follows its route to a cell.

use super::batch::{Batch, ColumnBuffer, RowSet, expect_growth};
use super::convert::{self, Misfit};
use super::overflow::{Pending, Spill};
use super::program::{Direct, Node, ObjectNode, Program, Rest};
use super::terms::{Terms, is_placeholder};
use super::{dates, native};
use crate::document::{Cursor, Kind, Malformed, Moment, Value, is_data_key, tag};
use crate::error::{Error, Location, Result};
use crate::mapping::Path;
use crate::plan::{
    ArrayRoute, CellId, Empty, MapRoute, Place, Reason, RowSetId, Subtype, TreeRoute,
};
use crate::source::CHUNK_BYTES;
use crate::target::Type;

/// This much of a chunk tells how large its columns will be.
const TELLING_BYTES: usize = CHUNK_BYTES / 16;

impl Program<'_> {
    /// Fills the batch from documents with their ordinals.
    pub fn shred<'d>(
        &self,
        documents: impl Iterator<Item = (u64, Result<Value<'d>, Malformed>)>,
        batch: &mut Batch,
    ) -> Result<()> {
        batch.reset(self.shredding);
        let Batch {
            ordinals,
            row_sets,
            cells,
            overflow,
        } = batch;
        let mut walker = Walker {
            program: self,
            cells,
            row_sets,
            positions: Vec::new(),
            pending: Vec::new(),
            copying: false,
            runs: 0,
        };
        let mut spill = Spill::default();
        // The bytes read, until the buffers have been sized.
        let mut head = Some(0);
        for (ordinal, document) in documents {
            let document = document?;
            if let Some(read) = head.take_if(|read| *read >= TELLING_BYTES) {
                expect_growth(
                    CHUNK_BYTES / read + 2,
                    ordinals,
                    walker.row_sets,
                    walker.cells,
                );
            }
            head = head.map(|read| read + document.size());
            ordinals.push(ordinal);
            walker.document(document)?;
            let failed = walker
                .pending
                .iter()
                .find(|pending| pending.required)
                .map(|pending| (pending.path, Some(pending.reason)));
            if let Some((path, reason)) = failed.or_else(|| Some((walker.missing()?, None))) {
                return Err(self.violation(document, ordinal, path, reason));
            }
            if !walker.pending.is_empty() {
                spill.write(
                    self.shredding,
                    document,
                    &mut walker.pending,
                    walker.cells,
                    walker.row_sets,
                )?;
            }
        }
        spill.count(overflow);
        Ok(())
    }

    #[cold]
    fn violation(
        &self,
        document: Value,
        ordinal: u64,
        path: &Path,
        reason: Option<Reason>,
    ) -> Error {
        let mut id = Vec::new();
        if let Ok(Some(value)) = document.get(b"_id") {
            id.extend_from_slice(b" (_id ");
            _ = self.json.write(&mut id, value);
            id.truncate(200);
            id.push(b')');
        }
        let problem = reason.map_or("has no value for".into(), |reason| {
            format!("has a value that does not fit ({reason}) for")
        });
        let message = format!(
            "document {}{} {problem} `{path}`, which the mapping makes a key or NOT NULL; change the mapping",
            ordinal + 1,
            String::from_utf8_lossy(&id)
        );
        let location = Box::new(Location {
            document: Some(ordinal + 1),
            field: Some(path.to_string()),
            ..Location::default()
        });
        Error::Violation { message, location }
    }
}

struct Walker<'w> {
    program: &'w Program<'w>,
    cells: &'w mut [ColumnBuffer],
    row_sets: &'w mut [RowSet],
    /// In each enclosing array or map.
    positions: Vec<u32>,
    /// The current document's values that overflow, in document order.
    pending: Vec<Pending<'w>>,
    /// Inside a value that a cell already holds whole.
    copying: bool,
    /// Counts runs of rows, to see whether a wrapper gave any.
    runs: usize,
}

/// The nodes of one tree, as they are given their rows.
struct TreeNodes<'w, 'r> {
    route: &'r TreeRoute,
    element: &'w Node<'w>,
    first_row: u32,
    count: u32,
}

impl<'w> Walker<'w> {
    #[inline(always)]
    fn document(&mut self, document: Value) -> Result<(), Malformed> {
        let (program, row) = (self.program, self.row_sets[0].len);
        self.row_sets[0].len += 1;
        self.fields(&program.root, document, row)?;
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
    fn missing(&self) -> Option<&'w Path> {
        let lacks = |(cell, rows, _): &&(CellId, RowSetId, Path)| {
            self.cells[*cell].len() < self.row_sets[*rows].len as usize
        };
        self.program
            .required
            .iter()
            .find(lacks)
            .map(|(.., path)| path)
    }

    fn fields(&mut self, object: &'w ObjectNode, value: Value, row: u32) -> Result<(), Malformed> {
        if object.route.repeats || object.map.is_some() {
            return self.irregular_fields(object, value, row);
        }
        let (mut cursor, mut guess) = (value.elements(), 0);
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
        object: &'w ObjectNode,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        // One bit for each field that has been met.
        let mut seen = vec![0u64; object.fields.len().div_ceil(64)];
        let (mut cursor, mut guess, mut entries) = (value.elements(), 0, 0);
        if let Some((
            MapRoute {
                empty: Empty::Never,
                ..
            },
            _,
        )) = object.map.as_ref().filter(|_| value.is_empty())
        {
            self.overflow(&object.path, value, Reason::Unmapped);
        }
        while let Some(tag) = cursor.tag() {
            match (object.keys.read(&mut cursor, guess)?, &object.map) {
                (Ok(number), _) if seen[number / 64] >> (number % 64) & 1 == 1 => {
                    self.overflow(
                        &object.fields[number].rest.path,
                        cursor.value(tag)?,
                        Reason::RepeatedKey,
                    );
                }
                (Ok(number), _) => {
                    seen[number / 64] |= 1 << (number % 64);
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
                        self.overflow(&node.rest.path, cursor.clone().value(tag)?, Reason::MapKey);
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

    /// Reads one value and sends it on. Each arm names its tag again, so that reading needs no second dispatch.
    #[inline(always)]
    fn value(
        &mut self,
        node: &'w Node,
        tag: u8,
        cursor: &mut Cursor,
        row: u32,
    ) -> Result<(), Malformed> {
        let value = match tag {
            tag::STRING => {
                let value = cursor.value(tag::STRING)?;
                let Some(cells) = self.cells.get_mut(node.string.cell()) else {
                    return self.other_text(node, value, row);
                };
                cells.put_text(row, value);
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
            tag::DOCUMENT => match (cursor.value(tag::DOCUMENT)?, &node.rest.object) {
                (value, Some(object)) if node.only_object => {
                    return self.subdocument(object, value, row);
                }
                (value, _) => value,
            },
            tag::ARRAY => match (cursor.value(tag::ARRAY)?, &node.rest.route.array) {
                (value, Some(array)) => return self.array(&node.rest, array, value, row),
                (value, None) => value,
            },
            _ => cursor.value(tag)?,
        };
        self.routed(&node.rest, value, row)
    }

    #[inline(always)]
    fn fixed<const N: usize>(
        &mut self,
        node: &'w Node,
        direct: Direct,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        if self.put(direct, row, value.fixed::<N>()) {
            Ok(())
        } else {
            self.routed(&node.rest, value, row)
        }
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
    fn other_text(&mut self, node: &'w Node, value: Value, row: u32) -> Result<(), Malformed> {
        if let Some(cells) = self.cells.get_mut(node.text_as_date.cell())
            && let Some(moment) = Moment::from_iso(value.text())
            && moment.micros % 1000 == 0
        {
            cells.put(row, &(moment.micros / 1000).to_le_bytes());
            return Ok(());
        }
        self.routed(&node.rest, value, row)
    }

    /// The way of every value that has no direct cell; see [`crate::plan::Route`].
    #[inline(never)]
    fn routed(&mut self, node: &'w Rest, value: Value, row: u32) -> Result<(), Malformed> {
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
                self.fields(copies, value, row)?;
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
                    self.routed(&element.rest, value, self.row_sets[*rows].len)?;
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
    fn cell(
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
                let written = dates::write(&spec.ty, value, kind, Terms::of(spec), &mut cells.data);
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
        object: &'w ObjectNode,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        match object.route.place {
            Place::Enclosing => self.fields(object, value, row)?,
            Place::Rows(rows) => {
                self.fields(object, value, self.row_sets[rows].len)?;
                self.end_rows(rows, 1, Empty::Implied, row);
            }
            Place::Wrapper => {
                let before = (self.runs, self.pending.len());
                self.fields(object, value, row)?;
                if before == (self.runs, self.pending.len()) {
                    self.overflow(&object.path, value, Reason::Unmapped);
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn array(
        &mut self,
        node: &'w Rest,
        route: &ArrayRoute,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        match (route, &node.element) {
            (
                ArrayRoute::Rows {
                    empty: Empty::Never,
                    ..
                }
                | ArrayRoute::Children(Empty::Never),
                _,
            ) if value.is_empty() => self.overflow(&node.path, value, Reason::Unmapped),
            (
                ArrayRoute::Rows {
                    rows,
                    empty,
                    tree: Some(tree),
                    ..
                },
                Some(element),
            ) => {
                let mut nodes = TreeNodes {
                    route: tree,
                    element,
                    first_row: self.row_sets[*rows].len,
                    count: 0,
                };
                self.nodes(&mut nodes, value, None, 0)?;
                self.put_length(*empty, value, row);
                self.end_rows(*rows, nodes.count, Empty::Implied, row);
            }
            (ArrayRoute::Children(empty), _) => self.put_length(*empty, value, row),
            (
                ArrayRoute::Rows {
                    rows,
                    empty,
                    is_array,
                    ..
                },
                Some(element),
            ) => {
                if let Some(cell) = is_array {
                    self.cells[*cell].put(row, &[1]);
                }
                let (first, level, mut cursor, mut len) = (
                    self.row_sets[*rows].len,
                    self.positions.len(),
                    value.elements(),
                    0,
                );
                self.positions.push(0);
                while let Some(tag) = cursor.tag() {
                    cursor.skip_index(len)?;
                    if element.has_tables {
                        self.positions[level] = len;
                    }
                    self.value(element, tag, &mut cursor, first + len)?;
                    len += 1;
                }
                self.positions.pop();
                self.end_rows(*rows, len, *empty, row);
            }
            (ArrayRoute::Pair(cells), _) => self.pair(*cells, &node.path, value, row)?,
            (ArrayRoute::Count(cell), _) if value.is_empty() => {
                self.cells[*cell].put(row, &0u32.to_le_bytes())
            }
            _ => self.overflow(&node.path, value, Reason::Unmapped),
        }
        Ok(())
    }

    /// Gives rows to the elements of one array of a tree, each followed by those below it.
    fn nodes(
        &mut self,
        tree: &mut TreeNodes<'w, '_>,
        array: Value,
        parent: Option<u32>,
        depth: u32,
    ) -> Result<(), Malformed> {
        let route = tree.route;
        let (mut cursor, mut position) = (array.elements(), 0u32);
        while let Some(tag) = cursor.tag() {
            cursor.skip_index(position)?;
            let (number, row) = (tree.count, tree.first_row + tree.count);
            tree.count += 1;
            if let Some(parent) = parent {
                self.cells[route.parent].put(row, &parent.to_le_bytes());
            }
            self.cells[route.depth].put(row, &depth.to_le_bytes());
            self.cells[route.position].put(row, &position.to_le_bytes());

            // A cell takes its rows in order, so the children wait until all fields are written.
            let element = cursor.clone().value(tag)?;
            self.positions.push(number);
            self.value(tree.element, tag, &mut cursor, row)?;
            self.positions.pop();
            if tag == tag::DOCUMENT
                && let Some(children) = element.get(&route.key.0)?
                && children.tag == tag::ARRAY
            {
                self.nodes(tree, children, Some(number), depth + 1)?;
            }
            position += 1;
        }
        Ok(())
    }

    fn put_length(&mut self, empty: Empty, array: Value, row: u32) {
        if let Empty::Count(cell) = empty {
            self.cells[cell].put(row, &(array.elements().count() as u32).to_le_bytes());
        }
    }

    fn pair(
        &mut self,
        cells: [CellId; 2],
        path: &'w Path,
        value: Value,
        row: u32,
    ) -> Result<(), Malformed> {
        let mut elements = value.elements();
        let takes = |cell: CellId, number| {
            self.program.shredding.cells[cell]
                .from
                .has(Kind::of(number, None))
        };
        match [
            elements.next().transpose()?,
            elements.next().transpose()?,
            elements.next().transpose()?,
        ] {
            [Some((_, first)), Some((_, second)), None]
                if takes(cells[0], first) && takes(cells[1], second) =>
            {
                self.cell(cells[0], path, first, Kind::of(first, None), row)?;
                self.cell(cells[1], path, second, Kind::of(second, None), row)?;
            }
            _ => self.overflow(path, value, Reason::Unmapped),
        }
        Ok(())
    }

    /// Gives keys to the rows that an array, map or subdocument in the given enclosing row has just filled.
    #[inline(always)]
    fn end_rows(&mut self, rows: RowSetId, len: u32, empty: Empty, row: u32) {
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
    fn unknown_field(&mut self, object: &'w ObjectNode, value: Value) {
        if Kind::of(value, None) != Kind::Null && !self.copying {
            self.pending.push(Pending {
                below: true,
                ..Pending::new(&object.path, value, Reason::Unmapped)
            });
        }
    }

    #[cold]
    fn overflow(&mut self, path: &'w Path, value: Value, reason: Reason) {
        if !self.copying {
            self.pending.push(Pending::new(path, value, reason));
        }
    }
}
