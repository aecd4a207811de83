//! Compares documents with the rows of one set of files, in both directions.

mod cell;
mod deleted;
mod flat;
mod key;
mod layout;
mod overflow;
mod respelled;
mod rows;
mod slots;
mod trail;
mod walk;

pub use deleted::first_other_key;
pub use key::{RowKey, rank};
pub use layout::Layout;
pub use walk::{Comparer, Findings};
