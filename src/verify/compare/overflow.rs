//! Finds a value in the overflow table. Its rows stand in document order, as the walk meets their
//! values.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::layout::Overflow;
use super::rows::LOOKAHEAD;
use super::trail::Trail;
use super::walk::Comparer;
use crate::document::Kind;
use crate::plan::Reason;
use crate::verify::input::spell::Speller;
use crate::verify::input::{InputValue, Refused};
use crate::verify::tables::Datum;

/// The rows of one value.
struct Entry {
    pieces: usize,
    position: Option<i64>,
    reason: Option<Reason>,
}

impl Comparer<'_> {
    /// Takes the rows of a value at this path, if there are any, and reports what is wrong with
    /// them. `reason` is given where it changes what the rows mean.
    pub(super) fn take_overflow(
        &mut self,
        value: InputValue,
        reason: Option<Reason>,
        trail: &Trail,
    ) -> Result<bool, Refused> {
        let Some(overflow) = self.layout.overflow else {
            return Ok(false);
        };
        let pointer = trail.pointer();
        let mut entries = (0..LOOKAHEAD).map_while(|distance| {
            self.cursors[overflow.table].peek(distance)?;
            Some(
                self.entry(overflow, distance, &pointer)
                    .map(|entry| (distance, entry)),
            )
        });
        let Some((distance, entry)) = entries.find_map(|entry| entry) else {
            return Ok(self.cursors[overflow.table].is_cut_short());
        };
        self.skip_strays(overflow.table, distance);
        let has_reason = match (reason, entry.reason) {
            (Some(_), given) => given == reason,
            (None, None | Some(Reason::MapKey)) => false,
            // JSON cannot hold a value that has a repeated key inside.
            (None, Some(Reason::RepeatedKey)) => {
                matches!(
                    value.kind(None),
                    Kind::Document | Kind::Array | Kind::Special
                )
            }
            (None, Some(_)) => true,
        };
        let checks = [
            (
                self.next_entry_holds(overflow, &entry, value)?,
                overflow.value,
                "the overflow table holds another value",
            ),
            (
                entry.position == Some(self.overflowed),
                overflow.position,
                "the value has the wrong position",
            ),
            (
                has_reason,
                overflow.reason,
                "the value has the wrong reason",
            ),
        ];
        self.take_entry(overflow, &entry);
        for (_, column, problem) in checks.into_iter().filter(|(holds, ..)| !holds) {
            self.differs_at(overflow.table, Some(column), || pointer.clone(), problem);
        }
        Ok(true)
    }

    /// Takes the next rows if they hold this very value, which then needs no others.
    pub(super) fn overflowed_whole(
        &mut self,
        value: InputValue,
        trail: &Trail,
    ) -> Result<bool, Refused> {
        let Some(overflow) = self.layout.overflow else {
            return Ok(false);
        };
        let next = self.cursors[overflow.table].peek(0);
        if !next.is_some_and(|(batch, row)| self.key.opens(&[self.overflowed], batch, row)) {
            return Ok(false);
        }
        let entry = self
            .entry(overflow, 0, &trail.pointer())
            .filter(|entry| entry.reason == Some(Reason::Unmapped));
        match entry {
            Some(entry) if self.next_entry_holds(overflow, &entry, value)? => {
                self.take_entry(overflow, &entry)
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The entry whose first piece comes after `distance` other rows, if it is this document's and
    /// has this path.
    fn entry(&mut self, overflow: Overflow, distance: usize, pointer: &str) -> Option<Entry> {
        let mut entry = Entry {
            pieces: 0,
            position: None,
            reason: None,
        };
        while let Some((batch, row)) = self.cursors[overflow.table].peek(distance + entry.pieces)
            && self.key.opens(&[], batch, row)
        {
            let cell = |column: usize| batch.columns[column].get(row);
            if cell(overflow.part) != Datum::Int(entry.pieces as i64)
                || cell(overflow.path) != Datum::Bytes(pointer.as_bytes())
            {
                break;
            }
            let (Datum::Int(position), Datum::Bytes(reason), Datum::Bytes([_, ..])) = (
                cell(overflow.position),
                cell(overflow.reason),
                cell(overflow.value),
            ) else {
                break;
            };
            let reason = Reason::deserialize(StrDeserializer::<Error>::new(
                &String::from_utf8_lossy(reason),
            ))
            .ok();
            if entry.pieces > 0 && (entry.position, entry.reason) != (Some(position), reason) {
                break;
            }
            (entry.position, entry.reason, entry.pieces) =
                (Some(position), reason, entry.pieces + 1);
        }
        (entry.pieces > 0).then_some(entry)
    }

    /// Whether the pieces of the entry that comes next add up to the value's JSON.
    fn next_entry_holds(
        &mut self,
        overflow: Overflow,
        entry: &Entry,
        value: InputValue,
    ) -> Result<bool, Refused> {
        // An escape takes 6 bytes, and room that is never written costs no memory.
        let mut json = Vec::with_capacity(6 * value.bytes.len() + 64);
        Speller::CANONICAL.json(&mut json, value)?;
        let mut rest = Some(&json[..]);
        for distance in 0..entry.pieces {
            let row = self.cursors[overflow.table].peek(distance);
            rest = match row.map(|(batch, row)| batch.columns[overflow.value].get(row)) {
                Some(Datum::Bytes(piece)) => rest.and_then(|rest| rest.strip_prefix(piece)),
                _ => None,
            };
        }
        Ok(rest.is_some_and(<[u8]>::is_empty))
    }

    fn take_entry(&mut self, overflow: Overflow, entry: &Entry) {
        (0..entry.pieces).for_each(|_| self.cursors[overflow.table].take());
        self.overflowed += 1;
        self.findings.values += 1;
    }
}
