//! Compares a table of deleted keys with the keys that the tracked state lists as deleted.

use super::{Layout, RowKey};
use crate::changes::LedgerReader;
use crate::error::Result;
use crate::verify::input::InputValue;
use crate::verify::outcome::Difference;
use crate::verify::tables::{RowCursor, TableFiles};

/// The first row that is not the key that it should be. `layout` is that of the keys' collection.
pub fn first_other_key(
    layout: &Layout,
    files: &TableFiles,
    mut expected: LedgerReader,
) -> Result<Option<Difference>> {
    let mut cursor = RowCursor::new(files, None);
    let mut key = RowKey::default();
    let (mut bytes, mut scratch) = (Vec::new(), Vec::new());
    let is_sound = loop {
        let Some(entry) = expected.advance()? else {
            break cursor.peek(0).is_none();
        };
        bytes.clear();
        entry.write_key_document(&mut bytes);
        key.set(layout, InputValue::document(&bytes), 0, &mut scratch)?;
        match cursor.peek(0) {
            Some((batch, row)) if key.opens(&[], batch, row) => cursor.take(),
            _ => break false,
        }
    };
    if let Some(fault) = files.fault.clone().or(cursor.fault.take()) {
        return Ok(Some(fault));
    }
    if is_sound {
        return Ok(None);
    }
    let problem = format!(
        "row {} is not the deleted key that belongs there",
        cursor.taken + 1
    );
    Ok(Some(Difference {
        file: cursor.file().cloned(),
        problem,
        ..Difference::default()
    }))
}
