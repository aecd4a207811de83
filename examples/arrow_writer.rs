//! Writes every table of a backup through the `parquet` crate's `ArrowWriter`.
//!
//! The benchmark times it beside unbson's own encoder. `--discard` only reads the stream.
//!
//! `cargo run --release --example arrow_writer -- testdata/sample out`

use std::error::Error;
use std::fs::{self, File};
use std::path::Path;

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use unbson::{Choices, Dump, Selection};

// As in the binary, so that the two compare.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, out] = &arguments[..] else {
        return Err("usage: arrow_writer INPUT (FOLDER | --discard)".into());
    };
    let dump = Dump::open([input], &Selection::default())?;
    let schema = dump.profile(&Choices::default())?.infer()?;
    if out == "--discard" {
        for item in dump.batches(&schema)? {
            item?;
        }
        return Ok(());
    }

    fs::create_dir_all(out)?;
    let mut writers = Vec::new();
    for (index, table) in schema.tables().iter().enumerate() {
        let file = File::create(Path::new(out).join(format!("part-{index}.parquet")))?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .build();
        writers.push(ArrowWriter::try_new(
            file,
            table.arrow_schema(),
            Some(properties),
        )?);
    }
    for item in dump.batches(&schema)? {
        let (table, batch) = item?;
        writers[table].write(&batch)?;
    }
    for writer in writers {
        writer.close()?;
    }
    Ok(())
}
