//! Follows each value of a document along its route, and looks for it there.

use bson::spec::ElementType;

use super::cell::{expected, holds, is_nearest_text, must_fit};
use super::key::Key;
use super::layout::{Array, Layout, Node, Object, Rows, Slot};
use super::rows::Stray;
use super::trail::Trail;
use crate::document::Kind;
use crate::plan::{Empty, Place, Reason, Subtype};
use crate::target::Type;
use crate::verify::input::spell::Speller;
use crate::verify::input::{Refused, Value};
use crate::verify::outcome::{Difference, Differences};
use crate::verify::tables::{Cursor, Datum};

pub(super) type Walked = Result<(), Refused>;

const LOST: &str = "the value is in no table";

/// What a comparison has found so far.
#[derive(Default)]
pub struct Findings {
    pub values: u64,
    pub differences: Differences,
    /// For each table, once all its rows have been read.
    pub rows: Vec<u64>,
}

/// Compares a run of documents with the rows that stand for them.
pub struct Comparer<'m> {
    pub(super) layout: &'m Layout<'m>,
    pub(super) cursors: Vec<Cursor<'m>>,
    pub(super) findings: Findings,
    pub(super) strays: Vec<Stray>,
    pub(super) key: Key,
    /// In each enclosing array or map.
    pub(super) positions: Vec<i64>,
    /// How many values of this document have been found in the overflow table.
    pub(super) overflowed: i64,
    /// Counts the rows that have been called for, to see whether a wrapper left a trace.
    pub(super) rows_sought: u64,
    pub(super) scratch: Vec<u8>,
    /// For each field of the layout, the last subdocument that had it.
    seen_in: Vec<u64>,
    subdocuments: u64,
}

impl<'m> Comparer<'m> {
    /// For the rows of the chunk that starts with this document, or else for all rows.
    pub fn new(layout: &'m Layout<'m>, first_document: Option<u64>) -> Self {
        Self {
            layout,
            cursors: layout
                .tables
                .iter()
                .map(|files| Cursor::new(files, first_document))
                .collect(),
            findings: Findings::default(),
            strays: Vec::new(),
            key: Key::default(),
            positions: Vec::new(),
            overflowed: 0,
            rows_sought: 0,
            scratch: Vec::new(),
            seen_in: vec![0; layout.fields],
            subdocuments: 0,
        }
    }

    pub(super) fn document(&mut self, document: Value, ordinal: u64) -> Walked {
        let layout = self.layout;
        self.key.set(layout, document, ordinal, &mut self.scratch)?;
        self.overflowed = 0;
        self.open_row(0, &Trail::Root);
        self.fields(&layout.root, document, &Trail::Root)?;
        if let Some(slot) = &layout.document {
            let mut json = Vec::new();
            Speller::CANONICAL.json(&mut json, document)?;
            self.text(slot, &json, document, None, &Trail::Root)?;
        }
        self.close_row(0, &Trail::Root);
        Ok(())
    }

    fn fields(&mut self, object: &'m Object<'m>, document: Value, trail: &Trail) -> Walked {
        self.subdocuments += 1;
        let (this, mut guess, mut entries) = (self.subdocuments, 0, 0);
        for field in document.fields() {
            let (key, value) = field?;
            let here = Trail::Key(trail, key);
            let number = match object.fields.get(guess) {
                Some((guessed, _)) if *guessed == key => Some(guess),
                _ => object.numbers.get(key).copied(),
            };
            match (number, &object.map) {
                (Some(number), _) => {
                    guess = number + 1;
                    if std::mem::replace(&mut self.seen_in[object.first_field + number], this)
                        == this
                    {
                        self.overflows(value, Some(Reason::RepeatedKey), &here)?;
                    } else {
                        self.value(&object.fields[number].1, value, &here)?;
                    }
                }
                (None, Some((rows, key_slot))) => {
                    self.in_row(rows, entries, &here, |this| {
                        this.map_key(key_slot, key, &here)?;
                        this.value(&rows.value, value, &here)
                    })?;
                    entries += 1;
                }
                (None, None) if value.is_null() => {}
                (None, None) => self.overflows(value, None, &here)?,
            }
        }
        for number in &object.presumed {
            if self.seen_in[object.first_field + number] != this {
                self.presumed(&Trail::Key(trail, object.fields[*number].0));
            }
        }
        if let Some(count) = object
            .map
            .as_ref()
            .and_then(|(rows, _)| rows.count.as_ref())
        {
            self.generated(count, entries, trail);
        }
        Ok(())
    }

    #[inline(always)]
    fn value(&mut self, node: &'m Node<'m>, value: Value, trail: &Trail) -> Walked {
        let kind = value.kind(self.layout.speller.legacy_uuid);
        match node.cells.iter().find(|slot| slot.from.has(kind)) {
            Some(slot) => {
                self.cell(slot, value, trail)?;
                match &node.object {
                    Some(copies) if kind == Kind::Document => self.copies(copies, value, trail),
                    _ => Ok(()),
                }
            }
            None => self.structure(node, value, kind, trail),
        }
    }

    /// A value that has no cell of its own.
    fn structure(&mut self, node: &'m Node<'m>, value: Value, kind: Kind, trail: &Trail) -> Walked {
        if kind == Kind::Null {
            if node.presumed {
                self.presumed(trail);
            }
            return Ok(());
        }
        match (kind, node.array.as_deref(), node.object.as_deref()) {
            (Kind::Array, Some(array), _) => self.array(array, value, trail),
            (
                _,
                Some(Array::Rows {
                    rows,
                    lone,
                    is_array: Some(is_array),
                }),
                _,
            ) if lone.has(kind) => {
                self.generated(is_array, 0, trail);
                self.in_row(rows, 0, trail, |this| this.value(&rows.value, value, trail))
            }
            (Kind::Document, _, Some(object)) => self.subdocument(object, value, trail),
            _ => self.overflows(value, None, trail),
        }
    }

    fn subdocument(&mut self, object: &'m Object<'m>, value: Value, trail: &Trail) -> Walked {
        match object.place {
            Place::Rows(rows) => {
                self.open_row(rows, trail);
                self.fields(object, value, trail)?;
                self.close_row(rows, trail);
            }
            Place::Wrapper if self.overflowed_whole(value, trail)? => {}
            Place::Wrapper => {
                let before = (
                    self.rows_sought,
                    self.overflowed,
                    self.findings.differences.count,
                );
                self.fields(object, value, trail)?;
                if before
                    == (
                        self.rows_sought,
                        self.overflowed,
                        self.findings.differences.count,
                    )
                {
                    self.overflows(value, None, trail)?;
                }
            }
            Place::Enclosing => match &object.map {
                Some((
                    Rows {
                        empty: Empty::Never,
                        ..
                    },
                    _,
                )) if value.fields().next().is_none() => {
                    self.overflows(value, None, trail)?;
                }
                _ => self.fields(object, value, trail)?,
            },
        }
        Ok(())
    }

    fn array(&mut self, array: &'m Array<'m>, value: Value, trail: &Trail) -> Walked {
        let mut elements = value.fields();
        match array {
            Array::Rows { rows, is_array, .. } => {
                let mut length = 0;
                for element in elements {
                    let (here, (_, element)) = (Trail::Index(trail, length), element?);
                    self.in_row(rows, length, &here, |this| {
                        this.value(&rows.value, element, &here)
                    })?;
                    length += 1;
                }
                if length == 0 && rows.empty == Empty::Never {
                    return self.overflows(value, None, trail);
                }
                is_array
                    .iter()
                    .for_each(|slot| self.generated(slot, 1, trail));
                rows.count
                    .iter()
                    .for_each(|slot| self.generated(slot, length, trail));
            }
            Array::Pair([x_slot, y_slot]) => match [(); 3].map(|()| elements.next()) {
                [Some(Ok((_, x))), Some(Ok((_, y))), None]
                    if x_slot.from.has(x.kind(None)) && y_slot.from.has(y.kind(None)) =>
                {
                    self.cell(x_slot, x, &Trail::Index(trail, 0))?;
                    self.cell(y_slot, y, &Trail::Index(trail, 1))?;
                }
                _ => self.overflows(value, None, trail)?,
            },
            Array::Count(slot) if elements.next().is_none() => self.generated(slot, 0, trail),
            Array::Count(_) => self.overflows(value, None, trail)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn in_row(
        &mut self,
        rows: &Rows,
        position: i64,
        trail: &Trail,
        fill: impl FnOnce(&mut Self) -> Walked,
    ) -> Walked {
        self.positions.push(position);
        self.open_row(rows.row_set, trail);
        fill(self)?;
        self.close_row(rows.row_set, trail);
        self.positions.pop();
        Ok(())
    }

    #[inline(always)]
    fn cell(&mut self, slot: &'m Slot<'m>, value: Value, trail: &Trail) -> Walked {
        if self.is_held(slot, value, trail)? {
            Ok(())
        } else {
            self.misfit(slot, value, trail)
        }
    }

    /// Claims a cell, and tells whether it holds the value.
    #[inline(always)]
    fn is_held(
        &mut self,
        slot: &'m Slot<'m>,
        value: Value,
        trail: &Trail,
    ) -> Result<bool, Refused> {
        let Some(found) = self.cursors[slot.table].claim(slot.column) else {
            return Ok(false);
        };
        if !holds(
            found,
            value,
            &slot.cell.ty,
            self.layout.speller,
            &mut self.scratch,
        )? {
            return Ok(false);
        }
        if matches!(slot.cell.ty, Type::Binary) {
            match &slot.subtype {
                Some(subtype) => self.generated(subtype, value.subtype().into(), trail),
                None if keeps_subtype(slot, value) => {}
                None => return Ok(false),
            }
        }
        self.findings.values += 1;
        Ok(true)
    }

    /// A value that its cell does not hold must be in the overflow table.
    #[cold]
    fn misfit(&mut self, slot: &'m Slot<'m>, value: Value, trail: &Trail) -> Walked {
        if slot.cell.ty == Type::String {
            let mut scratch = Vec::new();
            let text = self.layout.speller.text(value, &mut scratch)?;
            return self.beside_overflow(slot, value, None, trail, |found| {
                is_nearest_text(found, text, slot.cell)
            });
        }
        self.beside_overflow(slot, value, None, trail, |found| found == Datum::Null)
    }

    /// A text that is no value of the document; if it does not fit, `whole` overflows.
    fn text(
        &mut self,
        slot: &'m Slot<'m>,
        text: &[u8],
        whole: Value,
        reason: Option<Reason>,
        trail: &Trail,
    ) -> Walked {
        if self.cursors[slot.table]
            .claim(slot.column)
            .is_some_and(|(_, found)| found == Datum::Bytes(text))
        {
            return Ok(());
        }
        self.beside_overflow(slot, whole, reason, trail, |found| {
            is_nearest_text(found, text, slot.cell)
        })
    }

    fn map_key(&mut self, slot: &'m Slot<'m>, key: &[u8], trail: &Trail) -> Walked {
        let mut string = std::mem::take(&mut self.scratch);
        string.clear();
        [&(key.len() as u32 + 1).to_le_bytes(), key, b"\0"]
            .iter()
            .for_each(|piece| string.extend_from_slice(piece));
        self.text(
            slot,
            key,
            Value {
                ty: ElementType::String,
                bytes: &string,
            },
            Some(Reason::MapKey),
            trail,
        )?;
        self.scratch = string;
        Ok(())
    }

    fn beside_overflow(
        &mut self,
        slot: &'m Slot<'m>,
        value: Value,
        reason: Option<Reason>,
        trail: &Trail,
        may_stay: impl FnOnce(Datum) -> bool,
    ) -> Walked {
        let overflowed = self.take_overflow(value, reason, trail)?;
        let problem = match self.cursors[slot.table].open_cell(slot.column) {
            None => return Ok(()),
            Some(found) if overflowed && may_stay(found) => return Ok(()),
            Some(_) if overflowed => {
                "the value is in the overflow table, and its cell holds something else"
            }
            Some(Datum::Null) => "the cell is NULL, and the value is not in the overflow table",
            Some(_) => "the cell holds another value",
        };
        self.differs_in(slot, trail, problem);
        Ok(())
    }

    /// A value that has no place but the overflow table.
    #[cold]
    fn overflows(&mut self, value: Value, reason: Option<Reason>, trail: &Trail) -> Walked {
        if !self.take_overflow(value, reason, trail)? {
            self.differs(trail, LOST);
        }
        Ok(())
    }

    /// The fields that have columns beside the cell that holds their whole subdocument.
    fn copies(&mut self, object: &'m Object<'m>, document: Value, trail: &Trail) -> Walked {
        for (key, node) in &object.fields {
            let Some(value) = document.field(key)? else {
                continue;
            };
            let (here, kind) = (
                Trail::Key(trail, key),
                value.kind(self.layout.speller.legacy_uuid),
            );
            if let Some(slot) = node.cells.iter().find(|slot| slot.from.has(kind))
                && !self.is_held(slot, value, &here)?
                && let Some(found) = self.cursors[slot.table].open_cell(slot.column)
            {
                let expected =
                    expected(value, &slot.cell.ty, self.layout.speller, &mut self.scratch)?;
                let fits = |expected| {
                    must_fit(expected, slot.cell)
                        && (slot.subtype.is_some() || keeps_subtype(slot, value))
                };
                if found != Datum::Null || expected.is_some_and(fits) {
                    self.differs_in(slot, &here, "the cell does not hold its copy of the value");
                }
            }
            if let Some(inner) = &node.object {
                self.copies(inner, value, &here)?;
            }
        }
        Ok(())
    }

    /// A count, a subtype, or whether there is an array.
    fn generated(&mut self, slot: &'m Slot<'m>, expected: i64, trail: &Trail) {
        if self.cursors[slot.table]
            .claim(slot.column)
            .is_some_and(|(_, found)| found != Datum::Int(expected))
        {
            self.differs_in(slot, trail, "the cell does not describe the value");
        }
    }

    #[cold]
    fn presumed(&mut self, trail: &Trail) {
        self.differs(
            trail,
            "there is no value, and the tables read as if there were an empty array or map",
        );
    }

    fn differs(&mut self, trail: &Trail, problem: &str) {
        let difference = || Difference {
            path: Some(trail.pointer()),
            problem: problem.into(),
            ..Difference::default()
        };
        self.findings.differences.add(difference);
    }

    #[cold]
    fn differs_in(&mut self, slot: &Slot, trail: &Trail, problem: &str) {
        self.differs_at(slot.table, Some(slot.column), || trail.pointer(), problem);
    }
}

/// Whether the manifest alone tells the subtype of this value in this slot.
fn keeps_subtype(slot: &Slot, value: Value) -> bool {
    match slot.cell.subtype {
        _ if slot.cell.ty != Type::Binary => true,
        Some(Subtype::Always(subtype)) => value.subtype() == subtype,
        _ => value.subtype() == 0,
    }
}
