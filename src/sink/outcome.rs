//! What a conversion produced for one target: rows, files, counts and relations.
//!
//! Its lists run beside those of the target's plan. Targets that share a table's files share its
//! outcome too.

use serde::{Deserialize, Serialize};

use crate::mapping::{Path, Step};
use crate::plan::{Reason, Relations, Shared, Table};
use crate::shred::OverflowCounts;

/// The paths that are counted apart in one collection's overflow.
const MAX_OVERFLOW_PATHS: usize = 1000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// One for each of the plan's tables.
    pub tables: Vec<TableOutcome>,
    /// For each collection, the values that overflowed.
    pub overflow: Vec<Vec<OverflowCount>>,
    /// Found only once all rows have been seen, so never by one task of a cluster.
    #[serde(skip)]
    pub relations: Relations,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TableOutcome {
    pub rows: u64,
    pub files: Shared<Vec<DataFile>>,
    /// One for each column.
    pub totals: Shared<Vec<Totals>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DataFile {
    /// Relative to the output folder, with `/` between names. Names keep to letters, digits, `_`,
    /// `-` and `.`.
    pub name: String,
    pub bytes: u64,
    /// XXH3's 128 bits in hex, as `xxh128sum` prints them.
    pub xxh128: String,
    /// Parquet's row groups, or runs of CSV lines. Under gzip each is a member, as is the header.
    pub groups: Vec<Group>,
}

/// The rows that one chunk of input gave. A chunk that gave none has no group, and one with very
/// much overflow has several.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// The ordinal of the chunk's first document.
    pub first_document: u64,
    pub rows: u64,
    /// Where the group starts in its file.
    pub offset: u64,
    pub bytes: u64,
}

/// What a load checks a column against. Only the scripts get more than `non_null`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub non_null: u64,
    /// Of a `string` column: the UTF-8 bytes of all values.
    pub text_bytes: Option<u64>,
    /// Of a column of dates: the sum of each one's units since 1970, modulo
    /// [`Self::DATE_MODULUS`] and with their sign.
    pub date_sum: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OverflowCount {
    pub path: Path,
    pub reason: Reason,
    pub values: u64,
}

impl Outcome {
    pub fn table(&self, table: &Table) -> &TableOutcome {
        &self.tables[table.id.0]
    }

    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.tables.iter().flat_map(|table| &table.files)
    }
}

impl Totals {
    /// Small, so that the remainder of a lone date fits a day of almost every month. It is a prime
    /// that divides no time zone's offset, so that dates in the wrong zone have other remainders.
    pub const DATE_MODULUS: i64 = 29;

    pub fn add(&mut self, more: &Self) {
        self.non_null += more.non_null;
        if let Some(bytes) = more.text_bytes {
            *self.text_bytes.get_or_insert(0) += bytes;
        }
        if let Some(sum) = more.date_sum {
            *self.date_sum.get_or_insert(0) += sum;
        }
    }
}

impl OverflowCount {
    pub fn list(counts: &OverflowCounts) -> Vec<Self> {
        let entry = |((path, reason), values): (&(Path, Reason), &u64)| Self {
            path: path.clone(),
            reason: *reason,
            values: *values,
        };
        counts.iter().map(entry).collect()
    }

    /// Paths past the limit are counted together, under `*`.
    pub fn add_to(self, sums: &mut OverflowCounts) {
        let mut key = (self.path, self.reason);
        if sums.len() >= MAX_OVERFLOW_PATHS && !sums.contains_key(&key) {
            key.0 = Path(vec![Step::Values]);
        }
        *sums.entry(key).or_default() += self.values;
    }
}
