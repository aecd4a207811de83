//! Batches -> Parquet or CSV parts; the manifest; publishing the output folder.

mod access;
mod csv;
mod folder;
mod layout;
mod manifest;
mod parquet;
mod payload;
mod staging;
mod sync;
mod table;

pub use access::Access;
pub use csv::plain_text;
pub use folder::{Destination, refuse_url};
pub use layout::{SharedTable, share_files};
pub use manifest::{CollectionSummary, Manifest};
pub use staging::Staging;
pub use table::{EncodedGroup, Scratch, TableEncoder, TableWriter, renumbered};
