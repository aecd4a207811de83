//! Pass 2: chunk + plan -> a batch of columns for all of a collection's tables.

mod batch;
mod column;
mod convert;
mod dates;

mod json_text;
mod native;
mod overflow;
mod program;
mod terms;
mod walk;

pub use batch::{Batch, Leaf, OverflowCounts, Records, width, with_length};
pub use column::{ColumnView, TableBatch};
pub use program::Program;
