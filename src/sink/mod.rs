//! Batches -> Parquet or CSV parts; the manifest; publishing the output folder.

mod manifest;

pub use manifest::{CollectionSummary, Manifest};
