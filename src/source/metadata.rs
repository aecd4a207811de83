//! Holds what a backup records of a collection beside its documents, in the form of mongodump.
//!
//! Every key is optional, since each version of the tools has added some.

use serde_json::Value;

use crate::document::json::JsonWriter;
use crate::document::{self, tag};
use crate::source::json::parse;

/// As plain JSON: numbers have no wrappers, whichever tools wrote them.
#[derive(Debug, Clone, Default)]
pub struct Metadata(pub Value);

impl Metadata {
    /// Old tools write legacy Extended JSON, which is not always JSON.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let bytes = parse::parse_all(text)?;
        let Ok(first) = document::Value::read(tag::DOCUMENT, &bytes) else {
            return Ok(Self::default());
        };
        if first.size() < bytes.len() || first.elements().flatten().any(|(key, _)| key == b"_id") {
            return Err("it holds a collection's documents".into());
        }
        Self::of(first)
    }

    pub fn of(document: document::Value) -> Result<Self, String> {
        let mut plain = Vec::new();
        JsonWriter::default()
            .write(&mut plain, document)
            .map_err(|_| "it is nested too deeply")?;
        serde_json::from_slice(&plain)
            .map(Self)
            .map_err(|error| error.to_string())
    }

    /// Whether its content alone tells it from an export.
    pub fn is_evident(&self) -> bool {
        self.0["indexes"].is_array() || self.0["options"].is_object()
    }

    pub fn collection_name(&self) -> Option<&str> {
        self.0["collectionName"].as_str()
    }

    pub fn indexes(&self) -> Vec<Value> {
        self.0["indexes"].as_array().cloned().unwrap_or_default()
    }

    /// The `timeField`, `metaField` and bucketing of a time series.
    pub fn time_series(&self) -> Option<&Value> {
        self.0["options"].get("timeseries")
    }

    /// Tools before 100.4 record no type, and dump a time series through its view, as measurements.
    pub fn has_type(&self) -> bool {
        self.0["type"].is_string()
    }

    /// A key vault can have any name, but the drivers ask for this index on it.
    pub fn is_key_vault(&self) -> bool {
        let mut indexes = self.0["indexes"].as_array().into_iter().flatten();
        indexes.any(|index| index["key"].get("keyAltNames").is_some())
    }

    /// Whether an aggregation or a rename was still filling it. A server drops it when it starts.
    pub fn is_temporary(&self) -> bool {
        self.0["options"]["temp"] == true
    }

    /// `--viewsAsCollections` drops the definition, and dumps the rows.
    pub fn is_view(&self) -> bool {
        self.time_series().is_none() && self.0["options"].get("viewOn").is_some()
    }
}
