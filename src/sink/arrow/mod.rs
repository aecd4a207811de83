//! A table's batch as Arrow record batches, equal to its Parquet file read back.
//!
//! The shredder does not build Arrow arrays: those cost by rows, where its own columns cost by
//! values. So conversion has two steps. Each column's values become one dense array, and the rows
//! are then cut into slices, in which nulls and a parent's key are spelled out. A sparse table of
//! thousands of columns thus never stands in memory whole.

mod arrays;
mod schema;
mod slices;
mod stream;

pub use schema::schema_of;
pub use slices::ArrowSlices;
pub use stream::{ArrowSink, TableSlices};
