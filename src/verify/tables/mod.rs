//! Reads data files back, as rows of cells that look the same in Parquet and in CSV.

mod batch;
mod csv;
mod csv_fields;
mod cursor;
mod files;
mod parquet;
mod span;
mod sparse;

pub use batch::{Datum, Kept, StoredCells, StoredRows};
pub use cursor::RowCursor;
pub use files::TableFiles;
