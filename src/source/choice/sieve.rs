//! Takes documents out of a chunk.

use std::borrow::Cow;

use crate::document::{Malformed, Value, documents, validate};

/// The documents that `keeps` accepts. Nothing is copied if those are all.
#[inline]
pub fn retain(
    bytes: &[u8],
    mut keeps: impl FnMut(Value) -> Result<bool, Malformed>,
) -> Result<Cow<'_, [u8]>, Malformed> {
    let mut kept = Vec::new();
    let mut run_start = 0;
    let mut end = 0;
    for document in documents(bytes) {
        let document = document?;
        end += document.size();
        if keeps(document)? {
            continue;
        }
        // No later stage walks this document, and a file's damage must not depend on what is kept.
        validate(document.bytes()).map_err(|_| Malformed)?;
        kept.reserve(bytes.len() - kept.len());
        kept.extend_from_slice(&bytes[run_start..end - document.size()]);
        run_start = end;
    }
    if run_start == 0 {
        return Ok(bytes.into());
    }
    kept.extend_from_slice(&bytes[run_start..]);
    Ok(kept.into())
}
