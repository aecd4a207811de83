//! Where batches go: the [`Sink`] interface, Parquet and CSV files, the manifest, and the folder.
//!
//! Any worker encodes a chunk's batch, and the results are appended in the order of the input. So
//! no output depends on the number of threads.

mod access;
pub mod arrow;
mod csv;
mod disk;
mod files;
mod folder;
mod forecast;
mod interface;
mod layout;
pub mod manifest;
mod outcome;
mod parquet;
mod payload;
mod staging;
mod sync;
mod table;

pub use access::Access;
pub use csv::plain_text;
pub use files::{EmptyTables, FileOptions, FileSink};
pub use folder::{Destination, refuse_url};
pub use forecast::{least_output_bytes, require_room};
pub use interface::{Both, ChunkBatch, Sink, Subset};
pub use manifest::Manifest;
pub use outcome::{Group, Outcome, OverflowCount, TableOutcome, Totals};
pub use staging::Staging;
pub use table::renumbered;
