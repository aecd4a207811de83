//! A file per database: its types, limits, quoting and encodings.

mod dialect;
mod duckdb;
mod files;
mod types;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use dialect::{Dialect, Gaps, Named, RowCost, ValueLimits};
pub use files::{BinaryStyle, Compression, CsvStyle, Format};
pub use types::{Container, SIZES, Shape, StructField, Type};

/// A database to load into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Target {
    /// DuckDB
    DuckDb,
}

impl Target {
    /// Every target.
    pub fn all() -> &'static [Self] {
        clap::ValueEnum::value_variants()
    }

    pub(crate) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::DuckDb => &duckdb::DuckDb,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
