//! Batches -> Parquet or CSV parts; the manifest; publishing the output folder.

mod csv;
mod folder;
mod layout;
mod manifest;
mod parquet;
mod payload;
mod table;

pub use csv::plain_text;
pub use folder::{Destination, Staging};
pub use layout::{SharedTable, share_files};
pub use manifest::{CollectionSummary, Manifest};
pub use table::{EncodedGroup, Scratch, TableEncoder, TableWriter, renumbered};
