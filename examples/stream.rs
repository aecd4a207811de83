//! Streams one table of a backup as Arrow record batches, in bounded memory and with no file.
//!
//! `cargo run --release --example stream -- testdata/sample orders_items`

use std::error::Error;

use unbson::{Choices, Dump, Selection};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, table] = &arguments[..] else {
        return Err("usage: stream INPUT TABLE".into());
    };
    let dump = Dump::open([input], &Selection::default())?;
    let schema = dump.profile(&Choices::default())?.infer()?;
    for field in schema.table(table)?.arrow_schema().fields() {
        println!("{}: {}", field.name(), field.data_type());
    }

    let (mut batches, mut rows) = (0, 0);
    // Leaving this loop early would drop the reader, and so end the pass.
    for batch in dump.table(&schema, table)? {
        batches += 1;
        rows += batch?.num_rows();
    }
    println!("{rows} rows in {batches} batches");
    Ok(())
}
