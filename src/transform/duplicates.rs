//! Leaves out the documents whose `_id` an earlier one has, for `--duplicates first`.
//!
//! No single document shows that it is a duplicate, so a pass of its own finds them beforehand.

use super::{Change, DocumentSet, Transform};
use crate::document::Value;
use crate::error::Result;

pub struct SkipDuplicates<'a>(pub &'a DocumentSet);

impl Transform for SkipDuplicates<'_> {
    fn apply(&self, ordinal: u64, _: Value, _: &mut Vec<u8>) -> Result<Change> {
        if self.0.contains(ordinal) {
            Ok(Change::Removed)
        } else {
            Ok(Change::Unchanged)
        }
    }
}
