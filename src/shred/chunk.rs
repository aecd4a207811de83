//! Takes the documents of one chunk through the walk, and settles after each what it left open:
//! values that overflow, and cells that had to have a value.

use super::batch::{Batch, Ordinals, expect_growth};
use super::overflow::Spill;
use super::program::Program;
use super::walk::Walker;
use crate::document::{Abreast, Value};
use crate::error::{Error, Location, Result};
use crate::mapping::Path;
use crate::plan::Reason;
use crate::source::CHUNK_BYTES;
use crate::transform::Transformed;

/// This much of a chunk tells how large its columns will be.
const TELLING_BYTES: usize = CHUNK_BYTES / 16;

/// The documents of a chunk that are yet to be shredded.
pub struct Unshredded<'c> {
    chunk: &'c Transformed<'c>,
    cohort: Abreast<'c>,
    is_wanted: Option<&'c dyn Fn(u64) -> bool>,
}

impl<'c> Unshredded<'c> {
    pub fn new(chunk: &'c Transformed<'c>) -> Self {
        Self {
            chunk,
            cohort: Abreast::new(chunk.bytes()),
            is_wanted: None,
        }
    }

    /// Chooses by ordinal.
    pub fn keep_only(&mut self, is_wanted: &'c dyn Fn(u64) -> bool) {
        self.is_wanted = Some(is_wanted);
    }
}

impl Program<'_> {
    /// Fills the batch from all the documents of these chunks.
    pub fn shred<'c>(
        &self,
        chunks: impl IntoIterator<Item = &'c Transformed<'c>>,
        batch: &mut Batch,
    ) -> Result<()> {
        batch.reset(self.shredding);
        for chunk in chunks {
            self.add(usize::MAX, &mut Unshredded::new(chunk), batch)?;
        }
        Ok(())
    }

    /// The same, but it stops once the overflow table has this many bytes, and then says so. Only
    /// that table can be any number of times as large as its input, since each row has a path.
    pub fn shred_until(
        &self,
        overflow_bytes: usize,
        left: &mut Unshredded,
        batch: &mut Batch,
    ) -> Result<bool> {
        batch.reset(self.shredding);
        self.add(overflow_bytes, left, batch)
    }

    fn add(&self, overflow_bytes: usize, left: &mut Unshredded, batch: &mut Batch) -> Result<bool> {
        let mut walker = Walker {
            program: self,
            cells: &mut batch.cells,
            row_sets: &mut batch.row_sets,
            positions: Vec::new(),
            pending: Vec::new(),
            copying: false,
            runs: 0,
        };
        let mut spill = Spill::default();
        // The bytes read, until the buffers have been sized.
        let mut head = Some(0);
        while spill.bytes < overflow_bytes && left.cohort.advance()? {
            if let Some(read) = head.take_if(|read| *read >= TELLING_BYTES)
                && spill.bytes < TELLING_BYTES
            {
                expect_growth(CHUNK_BYTES / read + 2, walker.row_sets, walker.cells);
            }
            head = head.map(|read| read + left.cohort.size());
            self.cohort(left, &mut walker, &mut spill, &mut batch.ordinals)?;
        }
        let was_cut = spill.bytes >= overflow_bytes;
        spill.count(&mut batch.overflow);
        Ok(was_cut)
    }

    #[inline(never)]
    fn cohort<'w>(
        &self,
        left: &mut Unshredded,
        walker: &mut Walker<'w>,
        spill: &mut Spill<'w>,
        ordinals: &mut Ordinals,
    ) -> Result<()> {
        let Unshredded {
            chunk,
            cohort,
            is_wanted,
        } = left;
        let numbers = cohort.numbers();
        let mut guess = 0;
        let mut may_lack = true;
        if is_wanted.is_none() {
            ordinals.extend(numbers.clone(), |number| chunk.ordinal(number));
            guess = walker.shared_fields(&self.root, cohort)?;
            may_lack = walker.may_lack(numbers.len());
            if cohort.is_finished() && !may_lack && self.shredding.document.is_none() {
                walker.row_sets[0].len += numbers.len() as u32;
                return Ok(());
            }
        }
        for (index, document) in cohort.documents().enumerate() {
            let number = numbers.start + index;
            if let Some(is_wanted) = is_wanted {
                if !is_wanted(chunk.ordinal(number)) {
                    continue;
                }
                ordinals.extend(number..number + 1, |number| chunk.ordinal(number));
            }
            walker.document(document, cohort.unread(index, guess))?;
            if !walker.pending.is_empty() || (may_lack && walker.missing().is_some()) {
                self.settle(document, chunk.ordinal(number), walker, spill)?;
            }
        }
        Ok(())
    }

    /// Deals with a document that lacks a required value, or has one that overflows.
    #[inline(never)]
    fn settle<'w>(
        &self,
        document: Value,
        ordinal: u64,
        walker: &mut Walker<'w>,
        spill: &mut Spill<'w>,
    ) -> Result<()> {
        if let Some(misfit) = walker.pending.iter().find(|pending| pending.required) {
            return Err(self.violation(document, ordinal, misfit.path, Some(misfit.reason)));
        }
        if let Some(path) = walker.missing() {
            return Err(self.violation(document, ordinal, path, None));
        }
        spill.write(
            self.shredding,
            document,
            &mut walker.pending,
            walker.cells,
            walker.row_sets,
        )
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
            "document {}{} {problem} `{path}`, which the mapping makes a key or NOT NULL; \
             change the mapping",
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
