//! Turns any input into collections, and each collection into chunks of whole BSON documents.
//!
//! `catalog` finds out what the inputs hold, and `choice` which of it is read. A reader for each
//! format (`bson`, `json`, `wiredtiger`) cuts the bytes that `storage` gives into raw chunks, and
//! `passes` takes those through the threads.
//!
//! Time series and the oplog end here too, so later stages see only plain documents. Nothing here
//! writes to an input.

mod bson;
mod catalog;
mod choice;
mod collection;
mod damage;
mod file_names;
mod format;
mod freed_memory;
mod gridfs;
mod input;
mod input_report;
mod json;
mod metadata;
mod oplog;
mod part;
mod passes;
mod query;
mod raw_chunk;
mod reading;
mod recovered;
mod resources;
mod shards;
mod storage;
#[cfg(test)]
mod tests;
mod timeline;
mod timeseries;
mod unreadable;
mod wiredtiger;

pub use choice::patterns::NamePattern;
pub use choice::selection::Selection;
pub use choice::union::{DATABASE_FIELD, labelled};
pub use collection::{Chunk, Collection, qualified_name};
pub use freed_memory::PromptRelease;
pub use input::Input;
pub use input_report::InputReport;
pub use json::typed_in::json_in_text;
pub use passes::window::{Bounds, Ends};
pub use query::Filter;
pub use resources::{CHUNK_BYTES, Resources};
pub use storage::file_range::FAULTS_ARE_CAUGHT;
#[cfg(fuzzing)]
pub use storage::s2::S2Decoder;
pub use storage::spare_spool::SpareSpool;
pub use storage::spool::Stored;
#[cfg(fuzzing)]
pub use timeseries::series::Series;
#[cfg(fuzzing)]
pub use wiredtiger::fuzzing::{journal, pages};
