//! A file per database: its types, limits, quoting and encodings.

mod bigquery;
mod clickhouse;
mod dialect;
#[cfg(test)]
mod docs;
mod duckdb;
mod files;
mod keywords;
mod mysql;
mod names;
mod portable;
mod postgres;
pub(crate) mod quote;
mod redshift;
mod relations;
mod snowflake;
mod sqlserver;
mod types;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use dialect::{Dialect, Gaps, Named, RowCost, ValueLimits};
pub use files::{BinaryStyle, Compression, CsvStyle, Format, TextStyle};
pub use portable::Portable;
pub use relations::{ForeignKeys, IndexFit, IndexPart};
pub use types::{Container, SIZES, Shape, StructField, Type};

/// A database to load into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", value(rename_all = "lower"))]
pub enum Target {
    /// DuckDB
    DuckDb,
    /// PostgreSQL
    Postgres,
    /// MySQL
    MySql,
    /// MariaDB
    MariaDb,
    /// Microsoft SQL Server
    SqlServer,
    /// Google BigQuery
    BigQuery,
    /// Snowflake
    Snowflake,
    /// Amazon Redshift
    Redshift,
    /// ClickHouse
    ClickHouse,
}

impl Target {
    /// Every target.
    pub fn all() -> &'static [Self] {
        &[
            Self::DuckDb,
            Self::Postgres,
            Self::MySql,
            Self::MariaDb,
            Self::SqlServer,
            Self::BigQuery,
            Self::Snowflake,
            Self::Redshift,
            Self::ClickHouse,
        ]
    }

    /// Its name as its maker spells it.
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::DuckDb => "DuckDB",
            Self::Postgres => "PostgreSQL",
            Self::MySql => "MySQL",
            Self::MariaDb => "MariaDB",
            Self::SqlServer => "Microsoft SQL Server",
            Self::BigQuery => "Google BigQuery",
            Self::Snowflake => "Snowflake",
            Self::Redshift => "Amazon Redshift",
            Self::ClickHouse => "ClickHouse",
        }
    }

    pub(crate) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::DuckDb => &duckdb::DuckDb,
            Self::Postgres => &postgres::Postgres,
            Self::MySql => &mysql::MySql::Oracle,
            Self::MariaDb => &mysql::MySql::Maria,
            Self::SqlServer => &sqlserver::SqlServer,
            Self::BigQuery => &bigquery::BigQuery,
            Self::Snowflake => &snowflake::Snowflake,
            Self::Redshift => &redshift::Redshift,
            Self::ClickHouse => &clickhouse::ClickHouse,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
