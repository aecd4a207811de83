//! Turns any input into collections, and each collection into chunks of whole BSON documents.
//!
//! `catalog` finds out what the inputs hold, and `selection` which of it is read. A reader for each
//! format (`bson`, `json`) cuts a file into raw chunks, and `input_files` takes those through a
//! pass. Time series and the oplog end here too, so later stages see only plain documents.
//! Nothing here writes to an input.

mod bson;
mod catalog;
mod collection;
mod compression;
mod file_names;
mod file_range;
mod format;
mod freed_memory;
mod gridfs;
mod head;
mod hints;
mod inflate;
mod input;
mod input_files;
mod input_report;
mod json;
mod kept;
mod lack;
mod lanes;
mod large_documents;
mod lookahead;
mod metadata;
mod oplog;
mod ordered;
mod part;
mod partition;
mod patterns;
mod query;
mod raw_chunk;
mod reading;
mod recovered;
mod resources;
mod s2;
mod salvage;
mod selection;
mod shards;
mod sieve;
mod similar_fields;
mod spool;
mod store;
#[cfg(test)]
mod tests;
mod timeline;
mod timeseries;
mod union;
mod unread;
mod unreadable;
mod window;
mod wiredtiger;

pub use collection::{Chunk, Collection, qualified_name};
pub use file_range::FAULTS_ARE_CAUGHT;
pub use freed_memory::PromptRelease;
pub use input::Input;
pub use input_report::InputReport;
pub use json::typed_in::json_in_text;
pub use patterns::NamePattern;
pub use query::Filter;
pub use resources::{CHUNK_BYTES, Resources, lock};
#[cfg(fuzzing)]
pub use s2::S2Decoder;
pub use selection::Selection;
#[cfg(fuzzing)]
pub use timeseries::series::Series;
pub use union::{DATABASE_FIELD, labelled};
pub use window::{Bounds, Ends};
#[cfg(fuzzing)]
pub use wiredtiger::fuzzing::{journal, pages};
