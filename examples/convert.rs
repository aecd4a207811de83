//! Converts a backup through the library.
//!
//! `cargo run --release --example convert -- testdata/sample out`

use unbson::{Control, ConvertOptions};

// As in the binary. The system's allocator works too, but maps fresh memory for every chunk.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let (input, out) = arguments
        .next()
        .zip(arguments.next())
        .ok_or("usage: convert INPUT OUT")?;
    let summary = unbson::convert(&ConvertOptions::new(input, out), &Control::default())?;
    for table in summary.tables {
        println!("{}: {} rows", table.name, table.rows);
    }
    Ok(())
}
