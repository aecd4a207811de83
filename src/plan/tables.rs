//! The tables of one target. The planner makes them; a conversion fills in rows, files and statistics.

use serde::{Deserialize, Serialize};

use super::routes::{CellId, RowSetId, Shredding};
use crate::mapping::Path;
use crate::target::{Compression, CsvStyle, Format, Shape, Target};

/// Everything that one target gets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub target: Target,
    pub format: Format,
    pub compression: Compression,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub csv: Option<CsvStyle>,
    /// Collection by collection, each parent before its children.
    pub tables: Vec<Table>,
    /// One for each collection, in the order of the manifest's `collections`.
    pub collections: Vec<CollectionPlan>,
    #[serde(flatten)]
    pub relations: super::relations::Relations,
}

/// How one collection fills its tables.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CollectionPlan {
    /// Its place in [`Plan::tables`]. The first is the root table.
    pub tables: std::ops::Range<usize>,
    pub shredding: Shredding,
    /// What the user should know of this target's tables, beyond what holds for every target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
    /// The pinned columns that have a plainer type than the mapping says, to hold the values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retyped: Vec<Path>,
    /// How many values overflowed, by path and reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overflow: Vec<OverflowCount>,
}

/// A choice that was made for the user, in plain words and without data values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub path: Path,
    /// What was done, and why.
    pub what: String,
    /// How to choose otherwise.
    pub otherwise: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OverflowCount {
    pub path: Path,
    pub reason: super::routes::Reason,
    pub values: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub database: Option<String>,
    pub collection: String,
    /// The schema to load into. `None`, the connection's default, unless the input has several databases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    pub name: String,
    /// A table of the same schema, whose key is the start of this table's key. `None` on a root table.
    pub parent: Option<String>,
    pub role: Role,
    /// The subdocument, array or map that the rows come from.
    pub path: Path,
    /// The names of the first columns, which are the primary key.
    pub key: Vec<String>,
    pub rows: u64,
    /// Relative to the output folder, with `/` between names. Names keep to letters, digits, `_`, `-` and `.`.
    pub files: Vec<String>,
    pub columns: Vec<Column>,
    pub row_set: RowSetId,
    /// One for each of `files`.
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Root,
    Subdocument,
    Array,
    Map,
    /// Columns that did not fit its parent, whose row set it shares.
    More,
    Overflow,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(flatten)]
    pub shape: Shape,
    pub sql_type: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub not_null: bool,
    /// The field that it holds or describes. `None` for a generated key, and in the overflow table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<Path>,
    pub source: Source,
    #[serde(flatten)]
    pub totals: Totals,
}

/// Where a column's values come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The ordinal, from 0, of the row's document among all that the collection holds.
    Ordinal,
    /// A cell of the root table's key, repeated in a child's row.
    RootKey(CellId),
    /// The row's position in an enclosing array or map; 0 is the outermost.
    Position(usize),
    Cell(CellId),
}

/// What a load checks a column against.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub non_null: u64,
    /// Of a `string` column: the UTF-8 bytes of all values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_bytes: Option<u64>,
    /// Of a `date` column: the sum of each date's milliseconds since 1970, modulo
    /// [`Self::DATE_MODULUS`] and with their sign. Only the scripts get it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_sum: Option<i64>,
}

/// One data file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub bytes: u64,
    /// XXH3's 128 bits in hex, as `xxh128sum` prints them.
    pub xxh128: String,
    /// Parquet's row groups, or runs of CSV lines (each its own member under gzip, as is the header).
    pub groups: Vec<Group>,
}

/// The rows that one chunk of input gave. A chunk that gave none has no group.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// The ordinal of the chunk's first document.
    pub first_document: u64,
    pub rows: u64,
    /// Where the group starts in its file.
    pub offset: u64,
    pub bytes: u64,
}

impl Column {
    /// The SQL type that the target gives it unless the mapping names another.
    pub fn usual_type(&self, target: Target) -> String {
        target.dialect().sql_type(&self.shape)
    }

    pub fn has_usual_type(&self, target: Target) -> bool {
        self.sql_type == self.usual_type(target)
    }
}

impl Totals {
    /// Small, so that the remainder of a lone date fits a day of almost every month. A prime that divides
    /// no time zone's offset, so that dates in the wrong zone have other remainders.
    pub const DATE_MODULUS: i64 = 29;

    pub fn add(&mut self, more: &Self) {
        self.non_null += more.non_null;
        self.text_bytes = self
            .text_bytes
            .into_iter()
            .chain(more.text_bytes)
            .reduce(|a, b| a + b);
        if let Some(more) = more.date_sum {
            *self.date_sum.get_or_insert(0) += more;
        }
    }
}
