//! Follows each value of a document along its route, and looks for it there.

use super::key::RowKey;
use super::layout::{Array, Layout, Node, Object, Rows, Slot, TreeSlots};
use super::respelled::is_placeholder;
use super::rows::Stray;
use super::trail::Trail;
use crate::document::{Kind, is_data_key};
use crate::plan::{Empty, Place, Reason};
use crate::verify::input::spell::Speller;
use crate::verify::input::{Fields, InputValue, Refused, ValueType};
use crate::verify::outcome::Differences;
use crate::verify::tables::RowCursor;

pub(super) type Walked = Result<(), Refused>;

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
    pub(super) cursors: Vec<RowCursor<'m>>,
    pub(super) findings: Findings,
    pub(super) strays: Vec<Stray>,
    pub(super) key: RowKey,
    /// In each enclosing array or map.
    pub(super) positions: Vec<i64>,
    /// How many values of this document have been found in the overflow table.
    pub(super) overflowed: i64,
    /// Counts the rows that have been called for, to see whether a wrapper left a trace.
    pub(super) rows_sought: u64,
    pub(super) scratch: Vec<u8>,
    /// For each field of the layout, the last subdocument that had it.
    pub(super) seen_in: Vec<u64>,
    pub(super) subdocuments: u64,
}

impl<'m> Comparer<'m> {
    /// For the rows of the chunk that starts with this document, or else for all rows.
    pub fn new(layout: &'m Layout<'m>, first_document: Option<u64>) -> Self {
        Self {
            layout,
            cursors: layout
                .tables
                .iter()
                .map(|files| RowCursor::new(files, first_document))
                .collect(),
            findings: Findings::default(),
            strays: Vec::new(),
            key: RowKey::default(),
            positions: Vec::new(),
            overflowed: 0,
            rows_sought: 0,
            scratch: Vec::new(),
            seen_in: vec![0; layout.fields],
            subdocuments: 0,
        }
    }

    #[inline(always)]
    pub(super) fn document(&mut self, document: InputValue, ordinal: u64) -> Walked {
        let layout = self.layout;
        self.key.set(layout, document, ordinal, &mut self.scratch)?;
        self.overflowed = 0;
        self.open_row(0, &Trail::Root);
        self.fields(&layout.root, document.bytes, &Trail::Root)?;
        if let Some(slot) = &layout.document {
            let mut json = Vec::new();
            Speller::CANONICAL.json(&mut json, document)?;
            self.text(slot, &json, document, None, &Trail::Root)?;
        }
        self.close_row(0, &Trail::Root);
        Ok(())
    }

    fn fields(&mut self, object: &'m Object<'m>, document: &[u8], trail: &Trail) -> Walked {
        self.subdocuments += 1;
        let (this, mut guess, mut entries) = (self.subdocuments, 0, 0);
        for field in Fields::of(document) {
            let (key, value) = field?;
            let here = Trail::Key(trail, key);
            match (object.number_of(key, guess), &object.map) {
                (Some(number), _) => {
                    guess = number + 1;
                    let seen_in = &mut self.seen_in[object.first_field + number];
                    if std::mem::replace(seen_in, this) == this {
                        self.overflows(value, Some(Reason::RepeatedKey), &here)?;
                    } else {
                        self.value(&object.fields[number].1, value, &here)?;
                    }
                }
                (None, Some((rows, key_slot))) if !object.only_data_keys || is_data_key(key) => {
                    self.in_row(rows, entries, &here, |this| {
                        this.map_key(key_slot, key, &here)?;
                        this.value(&rows.value, value, &here)
                    })?;
                    entries += 1;
                }
                (None, _) if value.is_null() => {}
                (None, _) => self.overflows(value, None, &here)?,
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
    fn value(&mut self, node: &'m Node<'m>, value: InputValue, trail: &Trail) -> Walked {
        if self.is_plainly_held(node, value) {
            return Ok(());
        }
        self.other_value(node, value, trail)
    }

    #[inline(never)]
    fn other_value(&mut self, node: &'m Node<'m>, value: InputValue, trail: &Trail) -> Walked {
        let kind = value.kind(self.layout.speller.legacy_uuid);
        match node.slot_of(value, kind) {
            Some(slot) => {
                self.cell(slot, value, trail)?;
                if let Some(copy) = node.typed_copies.iter().find(|it| it.from.has(kind)) {
                    self.copy(copy, value, trail)?;
                }
                match &node.object {
                    Some(copies) if kind == Kind::Document => self.copies(copies, value, trail),
                    _ => Ok(()),
                }
            }
            None => self.structure(node, value, kind, trail),
        }
    }

    /// A value that has no cell of its own.
    fn structure(
        &mut self,
        node: &'m Node<'m>,
        value: InputValue,
        kind: Kind,
        trail: &Trail,
    ) -> Walked {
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

    fn subdocument(&mut self, object: &'m Object<'m>, value: InputValue, trail: &Trail) -> Walked {
        match object.place {
            Place::Rows(rows) => {
                self.open_row(rows, trail);
                self.fields(object, value.bytes, trail)?;
                self.close_row(rows, trail);
            }
            Place::Wrapper if self.overflowed_whole(value, trail)? => {}
            Place::Wrapper => {
                let traces = |this: &Self| {
                    (
                        this.rows_sought,
                        this.overflowed,
                        this.findings.differences.count,
                    )
                };
                let before = traces(self);
                self.fields(object, value.bytes, trail)?;
                if traces(self) == before {
                    self.overflows(value, None, trail)?;
                }
            }
            Place::Enclosing => match &object.map {
                Some((rows, _))
                    if rows.empty == Empty::Never && value.fields().next().is_none() =>
                {
                    self.overflows(value, None, trail)?;
                }
                _ => self.fields(object, value.bytes, trail)?,
            },
        }
        Ok(())
    }

    fn array(&mut self, array: &'m Array<'m>, value: InputValue, trail: &Trail) -> Walked {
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
                if let Some(slot) = is_array {
                    self.generated(slot, 1, trail);
                }
                if let Some(slot) = &rows.count {
                    self.generated(slot, length, trail);
                }
            }
            Array::Tree(rows, tree) => {
                self.length(rows.empty, rows.count.as_ref(), value, trail)?;
                self.nodes((rows, tree), value, None, &mut 0, trail)?;
            }
            Array::Children(empty, count) => self.length(*empty, count.as_ref(), value, trail)?,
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

    /// What the enclosing row says of an array whose elements are nodes of a tree.
    fn length(
        &mut self,
        empty: Empty,
        count: Option<&'m Slot<'m>>,
        array: InputValue,
        trail: &Trail,
    ) -> Walked {
        let length = array.fields().count() as i64;
        if let Some(slot) = count {
            self.generated(slot, length, trail);
        }
        if length == 0 && empty == Empty::Never {
            self.overflows(array, None, trail)?;
        }
        Ok(())
    }

    /// The rows of one array of a tree. `parent` is the number and the depth of the node that holds
    /// it, and `next` the number of the next node.
    fn nodes(
        &mut self,
        (rows, tree): (&'m Rows<'m>, &'m TreeSlots<'m>),
        array: InputValue,
        parent: Option<(i64, i64)>,
        next: &mut i64,
        trail: &Trail,
    ) -> Walked {
        let depth = parent.map_or(0, |(_, depth)| depth + 1);
        for (position, element) in (0..).zip(array.fields()) {
            let (here, (_, element)) = (Trail::Index(trail, position), element?);
            let number = *next;
            *next += 1;
            self.in_row(rows, number, &here, |this| {
                if let Some((parent, _)) = parent {
                    this.generated(&tree.parent, parent, &here);
                }
                this.generated(&tree.depth, depth, &here);
                this.generated(&tree.position, position, &here);
                this.value(&rows.value, element, &here)
            })?;
            if let Some(children) = element.field(tree.key)?
                && children.ty == ValueType::Array
            {
                let below = Trail::Key(&here, tree.key);
                self.nodes((rows, tree), children, Some((number, depth)), next, &below)?;
            }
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
}

impl<'m> Node<'m> {
    /// The slot that takes a value, if the value does not go to fields or rows.
    #[inline(always)]
    pub(super) fn slot_of(&self, value: InputValue, kind: Kind) -> Option<&Slot<'m>> {
        match &self.placeholders {
            Some(slot) if slot.from.has(kind) && is_placeholder(value, kind) => Some(slot),
            _ => self.cells.iter().find(|slot| slot.from.has(kind)),
        }
    }
}
