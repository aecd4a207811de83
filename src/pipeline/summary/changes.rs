//! The line of the summary that counts an output's changes.

use std::fmt;

use indicatif::HumanCount;

use crate::sink::manifest::{ChangeExtent, CollectionChanges};
use crate::words::counted;

pub fn write_changes(f: &mut fmt::Formatter, all: &[CollectionChanges]) -> fmt::Result {
    if all.is_empty() {
        return Ok(());
    }
    let (whole, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|it| it.extent == ChangeExtent::Whole);
    let total = |count: fn(&&CollectionChanges) -> u64| HumanCount(others.iter().map(count).sum());
    write!(
        f,
        "Documents since the earlier output: {} new, {} changed, {} deleted",
        total(|it| it.new),
        total(|it| it.changed),
        total(|it| it.deleted)
    )?;
    if !whole.is_empty() {
        let collections = counted(whole.len() as u64, "collection");
        write!(f, ", and {collections} whole")?;
    }
    writeln!(f, ".")
}
