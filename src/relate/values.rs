//! Turns a batch's columns into fingerprints.
//!
//! A value gets the fingerprint that it would have as a key in pass 1, so the two can be compared.

use std::ops::Range;

use crate::plan::{Column, RowSetId, Source};
use crate::profile::{BucketedRun, fingerprint, spread};
use crate::shred::Batch;
use crate::target::Type;

/// A column, as a batch is asked for it.
#[derive(Debug, Clone, PartialEq)]
pub struct Reader {
    pub row_set: RowSetId,
    pub source: Source,
    pub ty: Type,
}

impl Reader {
    pub fn new(row_set: RowSetId, column: &Column) -> Self {
        Self {
            row_set,
            source: column.source,
            ty: column.shape.ty.clone(),
        }
    }

    /// Visits each row that has a value, with that value's bytes.
    #[inline(always)]
    pub fn values(&self, batch: &Batch, visit: impl FnMut(usize, &[u8])) {
        batch
            .column(self.row_set, self.source, &self.ty)
            .for_each_value(visit);
    }

    /// Visits each row that has a value, with the fingerprint that the value would have as a key.
    #[inline(always)]
    pub fn fingerprints(&self, batch: &Batch, mut visit: impl FnMut(usize, u128)) {
        let mut text = Vec::new();
        self.values(batch, |row, bytes| {
            visit(row, fingerprint(&self.ty, bytes, &mut text))
        });
    }

    /// The fingerprints of all values.
    pub fn all_fingerprints(&self, batch: &Batch) -> Vec<u128> {
        if let (Type::ObjectId, Source::Cell(_)) = (&self.ty, self.source) {
            let ids = batch.column(self.row_set, self.source, &self.ty);
            return ids
                .records()
                .data
                .as_chunks()
                .0
                .iter()
                .map(|id| fingerprint::of_object_id(*id))
                .collect();
        }
        let mut fingerprints = Vec::new();
        self.fingerprints(batch, |_, fingerprint| fingerprints.push(fingerprint));
        fingerprints
    }

    /// Each run of rows with one value, and that value's fingerprint.
    pub fn runs(&self, batch: &Batch) -> Vec<(Range<usize>, u128)> {
        let mut runs: Vec<(Range<usize>, _)> = Vec::new();
        let mut text = Vec::new();
        let column = batch.column(self.row_set, self.source, &self.ty);
        column.for_each_run(|rows, bytes| {
            let fingerprint = fingerprint(&self.ty, bytes, &mut text);
            match runs.last_mut() {
                Some((before, last)) if (before.end, *last) == (rows.start, fingerprint) => {
                    before.end = rows.end;
                }
                _ => runs.push((rows, fingerprint)),
            }
        });
        runs
    }

    /// How many of `fingerprints`, which are all of this column's, equal that of their row's run.
    pub fn count_equal(
        &self,
        batch: &Batch,
        mut fingerprints: &[u128],
        runs: &[(Range<usize>, u128)],
    ) -> u64 {
        let column = batch.column(self.row_set, self.source, &self.ty);
        let mut passed = 0;
        let mut take_before = |row: usize| {
            let count = match column.present() {
                Some(rows) => rows[passed..]
                    .iter()
                    .take_while(|it| (**it as usize) < row)
                    .count(),
                None => row - passed,
            };
            passed += count;
            fingerprints.split_off(..count).unwrap_or_default()
        };
        let mut equal = 0;
        for (rows, key) in runs {
            take_before(rows.start);
            equal += take_before(rows.end).iter().filter(|it| *it == key).count() as u64;
        }
        equal
    }

    /// Something for each row, made from its value.
    pub fn by_row<T: Clone>(
        &self,
        batch: &Batch,
        mut make: impl FnMut(&[u8]) -> T,
    ) -> Vec<Option<T>> {
        let mut rows = vec![None; batch.rows(self.row_set)];
        self.values(batch, |row, bytes| rows[row] = Some(make(bytes)));
        rows
    }

    pub fn prints_by_row(&self, batch: &Batch) -> Vec<Option<u128>> {
        let mut text = Vec::new();
        self.by_row(batch, |bytes| fingerprint(&self.ty, bytes, &mut text))
    }
}

/// Values that a database takes for equal have equal fingerprints. `text` is scratch space.
#[inline(always)]
fn fingerprint(ty: &Type, bytes: &[u8], text: &mut Vec<u8>) -> u128 {
    fn fixed<const N: usize>(bytes: &[u8]) -> [u8; N] {
        bytes
            .try_into()
            .expect("a record has the width of its type")
    }
    match ty {
        Type::ObjectId => fingerprint::of_object_id(fixed(bytes)),
        Type::Int { bits: 32 } | Type::Day => {
            fingerprint::of_int(i32::from_le_bytes(fixed(bytes)).into())
        }
        Type::Int { .. } | Type::Date | Type::MicroDate => {
            fingerprint::of_int(i64::from_le_bytes(fixed(bytes)))
        }
        Type::String => fingerprint::of_text(bytes),
        Type::Uuid => fingerprint::of_uuid(bytes),
        Type::Double => fingerprint::of_double(f64::from_le_bytes(fixed(bytes)), text),
        _ => fingerprint::of_binary(bytes),
    }
}

/// The fingerprints of one chunk, each tagged with its count. A value that comes often takes one
/// entry, or few.
pub fn counted_run(fingerprints: &[u128]) -> BucketedRun {
    let mut entries: Vec<(u128, u32)> = Vec::with_capacity(fingerprints.len());
    // For each slot, the entry that was last put there. It is small enough to stay in cache.
    let mut recent = vec![u32::MAX; fingerprints.len().next_power_of_two().min(1 << 13)];
    for fingerprint in fingerprints {
        let slot = spread(*fingerprint) as usize & (recent.len() - 1);
        match entries.get_mut(recent[slot] as usize) {
            Some((seen, count)) if seen == fingerprint => *count += 1,
            _ => {
                recent[slot] = entries.len() as u32;
                entries.push((*fingerprint, 1));
            }
        }
    }
    BucketedRun::new(entries.iter().copied())
}
