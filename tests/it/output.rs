//! Looks into an output folder.

use std::fs::File;

use arrow_array::RecordBatch;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;

use crate::harness::Workdir;

/// The manifest's entries for DuckDB's tables in `out`.
pub fn tables(dir: &Workdir) -> Vec<Value> {
    dir.manifest("out")["targets"]["duckdb"]["tables"]
        .as_array()
        .unwrap()
        .clone()
}

/// The names of a table's columns, or of anything else in the manifest.
pub fn names(entries: &[Value]) -> Vec<&str> {
    entries
        .iter()
        .map(|entry| entry["name"].as_str().unwrap())
        .collect()
}

/// A table's files, relative to the working folder.
pub fn files(table: &Value) -> Vec<String> {
    table["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| format!("out/{}", file.as_str().unwrap()))
        .collect()
}

/// Each row of a Parquet file as a batch of its own.
pub fn rows(dir: &Workdir, file: &str) -> Vec<RecordBatch> {
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(File::open(dir.path(file)).unwrap()).unwrap();
    reader
        .with_batch_size(1)
        .build()
        .unwrap()
        .map(Result::unwrap)
        .collect()
}
