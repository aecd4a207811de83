//! Turns a MongoDB backup into typed relational tables, with no server and no network.
//!
//! A [`Dump`] streams any of its tables as Arrow record batches, with no file written:
//!
//! ```
//! use unbson::{Choices, Dump, Selection, Target};
//!
//! let dump = Dump::open(["testdata/sample"], &Selection::default())?;
//! let schema = dump.profile(&Choices::default())?.infer()?;
//! assert!(schema.ddl(Target::Postgres)?.contains("CREATE TABLE \"orders_items\""));
//!
//! let mut rows = 0;
//! for batch in dump.table(&schema, "orders_items")? {
//!     rows += batch?.num_rows();
//! }
//! assert_eq!(rows, 117);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`convert`] does what `unbson convert` does, and [`verify`] proves the result:
//!
//! ```
//! use unbson::{Control, ConvertOptions, Limits, Target};
//!
//! let folder = tempfile::tempdir()?;
//! let mut options = ConvertOptions::new("testdata/sample", folder.path().join("out"));
//! options.targets = vec![Target::DuckDb, Target::Postgres];
//!
//! let summary = unbson::convert(&options, &Control::default())?;
//! let items = summary.tables.iter().find(|table| table.name == "orders_items");
//! assert_eq!(items.map(|table| table.rows), Some(117));
//!
//! let inputs = &options.input.paths;
//! let proof = unbson::verify(&options.out, inputs, &Limits::default(), &Control::default())?;
//! assert!(proof.passed());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// The earlier stages have parts that only the command line or the Mapper calls.
#![cfg_attr(not(feature = "ui"), allow(dead_code, unused_imports))]

// Each module uses only those above it.
mod append;
mod error;
mod locks;
mod pool;
mod words;

mod document;

mod source;

mod target;

mod mapping;

mod transform;

mod profile;

mod plan;

mod shred;

mod relate;

mod sink;

mod changes;

mod script;

mod verify;

mod report;

mod pipeline;

mod library;

#[cfg(feature = "ui")]
mod ui;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

#[cfg(fuzzing)]
pub mod fuzzing;

/// The Arrow crates whose types this one uses.
pub use {arrow_array, arrow_schema};

pub use document::LegacyUuid;
pub use document::json::JsonStyle;
pub use error::{Error, Location, Result};
pub use library::{
    Batches, Choices, Dump, Inspection, MappingUpdate, Profile, ProfiledCollection, Schema,
    TableReader, TableSchema, convert,
};
pub use mapping::{Case, Duplicates, Mixed, Nested, SchemaOptions};
pub use pipeline::{CatFormat, CatOptions, FilesOptions, FilesSummary, Printed, cat, files};
pub use pipeline::{
    Control, ConvertOptions, InputOptions, Limits, Note, OutputOptions, PersonalFields, Phase,
    Progress, ReferenceSummary, Severity, Summary, TableSummary, verify, verify_masked,
};
pub use sink::manifest::{ChangeExtent, CollectionChanges};
pub use source::Selection;
pub use target::{Compression, Format, Target};
pub use transform::MaskKey;
pub use verify::{Difference, Differences, Verification};
