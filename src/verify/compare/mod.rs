//! Compares documents with the rows of one set of files, in both directions.

mod cell;
mod key;
mod layout;
mod overflow;
mod respelled;
mod rows;
mod trail;
mod walk;

pub use key::RowKey;
pub use layout::Layout;
pub use walk::{Comparer, Findings};
