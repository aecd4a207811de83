//! A document without its dropped paths. Nothing later sees them, so they cannot leak into JSON or overflow.

use crate::document::{Malformed, Value, close_document, open_document, tag};
use crate::mapping::Drops;

pub(super) fn without<'k>(
    document: Value,
    drops: &Drops,
    kept: &'k mut Vec<u8>,
) -> Result<Value<'k>, Malformed> {
    kept.clear();
    copy(document, drops, kept)?;
    Value::read(tag::DOCUMENT, kept)
}

fn copy(container: Value, drops: &Drops, kept: &mut Vec<u8>) -> Result<(), Malformed> {
    let start = open_document(kept);
    for element in container.elements() {
        let (key, value) = element?;
        let below = if container.tag == tag::ARRAY {
            Some(drops)
        } else {
            drops.below(key)
        };
        if below.is_some_and(Drops::is_dropped) {
            continue;
        }
        kept.push(value.tag);
        kept.extend_from_slice(key);
        kept.push(0);
        match (value.tag, below) {
            (tag::DOCUMENT | tag::ARRAY, Some(below)) => copy(value, below, kept)?,
            _ => kept.extend_from_slice(value.bytes()),
        }
    }
    close_document(kept, start);
    Ok(())
}
