//! Takes the documents of one chunk through the walk, and settles after each what it left open:
//! values that overflow, and cells that had to have a value.

use super::batch::{Batch, expect_growth};
use super::overflow::Spill;
use super::program::Program;
use super::walk::Walker;
use crate::document::{Malformed, Value};
use crate::error::{Error, Location, Result};
use crate::mapping::Path;
use crate::plan::Reason;
use crate::source::CHUNK_BYTES;

/// This much of a chunk tells how large its columns will be.
const TELLING_BYTES: usize = CHUNK_BYTES / 16;

impl Program<'_> {
    /// Fills the batch from documents with their ordinals.
    pub fn shred<'d>(
        &self,
        mut documents: impl Iterator<Item = (u64, Result<Value<'d>, Malformed>)>,
        batch: &mut Batch,
    ) -> Result<()> {
        self.shred_until(usize::MAX, &mut documents, |_| true, batch)
            .map(drop)
    }

    /// The same, but it stops once the overflow table has this many bytes, and then says so. Only
    /// that table can be any number of times as large as its input, since each row has a path.
    ///
    /// `is_wanted` chooses by ordinal. A `filter` on the documents would pass each through memory,
    /// which halves the speed on small ones.
    pub fn shred_until<'d>(
        &self,
        overflow_bytes: usize,
        documents: &mut impl Iterator<Item = (u64, Result<Value<'d>, Malformed>)>,
        is_wanted: impl Fn(u64) -> bool,
        batch: &mut Batch,
    ) -> Result<bool> {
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
            if !is_wanted(ordinal) {
                continue;
            }
            let document = document?;
            if let Some(read) = head.take_if(|read| *read >= TELLING_BYTES)
                && spill.bytes < TELLING_BYTES
            {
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
            if let Some(misfit) = walker.pending.iter().find(|pending| pending.required) {
                return Err(self.violation(document, ordinal, misfit.path, Some(misfit.reason)));
            }
            if let Some(path) = walker.missing() {
                return Err(self.violation(document, ordinal, path, None));
            }
            if !walker.pending.is_empty() {
                spill.write(
                    self.shredding,
                    document,
                    &mut walker.pending,
                    walker.cells,
                    walker.row_sets,
                )?;
                if spill.bytes >= overflow_bytes {
                    spill.count(overflow);
                    return Ok(true);
                }
            }
        }
        spill.count(overflow);
        Ok(false)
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
