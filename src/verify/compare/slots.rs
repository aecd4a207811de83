//! Looks for a value in the cell that its route names, or else in the overflow table.

use super::cell::{expected, holds, holds_plainly, is_nearest_text, is_same, must_fit};
use super::layout::{Node, Object, Slot};
use super::respelled::{self, is_json_in_text};
use super::trail::Trail;
use super::walk::{Comparer, Walked};
use crate::mapping::Spelling;
use crate::plan::{Reason, Subtype};
use crate::target::Type;
use crate::verify::input::{InputValue, Refused, ValueType};
use crate::verify::outcome::Difference;
use crate::verify::tables::Datum;

impl<'m> Comparer<'m> {
    /// Claims a node's plain cell if that holds the value, which then needs no further look.
    #[inline(always)]
    pub(super) fn is_plainly_held(&mut self, node: &Node, value: InputValue) -> bool {
        let Some(slot) = node.plain else {
            return false;
        };
        let is_held = self.cursors[slot.table].claim_if(
            slot.column,
            #[inline(always)]
            |cells, row| holds_plainly(cells, row, value, slot.kind),
        );
        self.findings.values += u64::from(is_held);
        is_held
    }

    #[inline(always)]
    pub(super) fn cell(&mut self, slot: &'m Slot<'m>, value: InputValue, trail: &Trail) -> Walked {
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
        value: InputValue,
        trail: &Trail,
    ) -> Result<bool, Refused> {
        let Some(found) = self.cursors[slot.table].claim(slot.column) else {
            return Ok(false);
        };
        if slot.respells {
            match respelled::expected(value, slot.cell) {
                Some((expected, offset)) if is_same(expected, found.1, value) => {
                    if let (Some(beside), Some(minutes)) = (&slot.offset, offset) {
                        self.generated(beside, minutes, trail);
                    }
                }
                _ => return Ok(false),
            }
        } else {
            let is_parsed_json =
                || slot.cell.parse.contains(&Spelling::Json) && is_json_in_text(found.1, value);
            let speller = self.layout.speller;
            let is_held = holds(found, value, &slot.cell.ty, speller, &mut self.scratch)?;
            if !is_held && !is_parsed_json() {
                return Ok(false);
            }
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
    fn misfit(&mut self, slot: &'m Slot<'m>, value: InputValue, trail: &Trail) -> Walked {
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
    pub(super) fn text(
        &mut self,
        slot: &'m Slot<'m>,
        text: &[u8],
        whole: InputValue,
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

    pub(super) fn map_key(&mut self, slot: &'m Slot<'m>, key: &[u8], trail: &Trail) -> Walked {
        let mut string = std::mem::take(&mut self.scratch);
        string.clear();
        for piece in [&(key.len() as u32 + 1).to_le_bytes(), key, b"\0"] {
            string.extend_from_slice(piece);
        }
        let as_value = InputValue {
            ty: ValueType::String,
            bytes: &string,
        };
        self.text(slot, key, as_value, Some(Reason::MapKey), trail)?;
        self.scratch = string;
        Ok(())
    }

    fn beside_overflow(
        &mut self,
        slot: &'m Slot<'m>,
        value: InputValue,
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
    pub(super) fn overflows(
        &mut self,
        value: InputValue,
        reason: Option<Reason>,
        trail: &Trail,
    ) -> Walked {
        if !self.take_overflow(value, reason, trail)? {
            self.differs(trail, "the value is in no table");
        }
        Ok(())
    }

    /// The fields that have columns beside the cell that holds their whole subdocument.
    pub(super) fn copies(
        &mut self,
        object: &'m Object<'m>,
        document: InputValue,
        trail: &Trail,
    ) -> Walked {
        for (key, node) in &object.fields {
            let Some(value) = document.field(key)? else {
                continue;
            };
            if self.is_plainly_held(node, value) {
                continue;
            }
            let here = Trail::Key(trail, key);
            let kind = value.kind(self.layout.speller.legacy_uuid);
            let typed_copy = node.typed_copies.iter().find(|slot| slot.from.has(kind));
            for slot in node.slot_of(value, kind).into_iter().chain(typed_copy) {
                self.copy(slot, value, &here)?;
            }
            if let Some(inner) = &node.object {
                self.copies(inner, value, &here)?;
            }
        }
        Ok(())
    }

    /// A copy of a value that another cell holds may be NULL, but only if the value does not fit.
    pub(super) fn copy(&mut self, slot: &'m Slot<'m>, value: InputValue, trail: &Trail) -> Walked {
        if self.is_held(slot, value, trail)? {
            return Ok(());
        }
        let Some(found) = self.cursors[slot.table].open_cell(slot.column) else {
            return Ok(());
        };
        let expected = if slot.respells {
            respelled::expected(value, slot.cell).map(|(datum, _)| datum)
        } else {
            expected(value, &slot.cell.ty, self.layout.speller, &mut self.scratch)?
        };
        let fits = |expected| {
            must_fit(expected, slot.cell) && (slot.subtype.is_some() || keeps_subtype(slot, value))
        };
        if found != Datum::Null || expected.is_some_and(fits) {
            self.differs_in(slot, trail, "the cell does not hold its copy of the value");
        }
        Ok(())
    }

    /// A count, a subtype, or whether there is an array.
    pub(super) fn generated(&mut self, slot: &'m Slot<'m>, expected: i64, trail: &Trail) {
        let cursor = &mut self.cursors[slot.table];
        let is_held = cursor.claim_if(slot.column, |cells, row| cells.has_int(row, expected));
        if !is_held && cursor.claim(slot.column).is_some() {
            self.differs_in(slot, trail, "the cell does not describe the value");
        }
    }

    #[cold]
    pub(super) fn presumed(&mut self, trail: &Trail) {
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
fn keeps_subtype(slot: &Slot, value: InputValue) -> bool {
    match slot.cell.subtype {
        _ if slot.cell.ty != Type::Binary => true,
        Some(Subtype::Always(subtype)) => value.subtype() == subtype,
        _ => value.subtype() == 0,
    }
}
