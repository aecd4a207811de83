//! Pass 2: turns a chunk of documents into a batch of columns for all of a collection's tables.
//!
//! It decides nothing: the plan's routes say where each value goes. A value that has no route, or
//! does not fit its cell, becomes a row of the overflow table, so that none is lost.

mod arrays;
mod batch;
mod chunk;
mod column;
mod convert;
mod dates;
mod json_text;
mod native;
mod overflow;
mod program;
mod shared;
mod terms;
mod walk;

pub use batch::{Batch, Leaf, OverflowCounts, Records, width, with_length};
pub use chunk::Unshredded;
pub use column::{ColumnView, TableBatch};
pub use program::Program;
