//! What the planner asks of a database. Each target answers in a file of its own.

use serde::{Deserialize, Serialize};

use super::{Compression, CsvStyle, ForeignKeys, Format, IndexFit, Shape, Type};
use crate::document::spell::DATES;

/// The facts of one database. The defaults are those of one without the limit or feature.
pub trait Dialect: Sync {
    /// The formats that its loader reads, best first.
    fn formats(&self) -> &'static [Format];

    /// Whether its loader reads this codec. Asked only of codecs that the format has.
    fn reads(&self, _: Format, _: Compression) -> bool {
        true
    }

    fn csv(&self) -> CsvStyle {
        CsvStyle::common()
    }

    fn values(&self, _: Format) -> ValueLimits {
        ValueLimits::WIDEST
    }

    /// The name with what the target forbids replaced, and reserved names changed. Length is
    /// handled apart.
    fn legal_name(&self, name: &str, named: Named) -> String;

    /// The name without the differences that the target ignores, case aside.
    fn folded_name(&self, name: &str, _: Named) -> String {
        name.into()
    }

    /// Whether the name is short enough. Every prefix of a name that fits must fit.
    fn name_fits(&self, name: &str, named: Named) -> bool;

    fn holds_decimal(&self, precision: u32, scale: u32) -> bool;

    /// Whether a list or struct with these gaps loads unaltered from this format. If not, the
    /// column is JSON. No part of it is JSON or a wide decimal.
    fn holds_native(&self, ty: &Type, gaps: Gaps, format: Format) -> bool;

    /// Whether these columns can be a primary key, given the longest value of any of them in bytes.
    fn holds_key(&self, columns: &[Shape], _longest: usize) -> bool {
        columns.iter().all(Shape::is_scalar)
    }

    /// Whether text keys that differ only in trailing spaces compare equal.
    fn pads_keys(&self) -> bool {
        false
    }

    /// Whether binary keys that differ only in trailing zeros compare equal.
    fn pads_binary(&self) -> bool {
        false
    }

    /// `None` where it has no B-trees beside its tables, but sorted or clustered storage alone.
    fn indexes(&self) -> Option<IndexFit> {
        None
    }

    /// Whether an index can have a WHERE clause.
    fn filters_indexes(&self) -> bool {
        false
    }

    /// `None` where a table cannot be given one.
    fn foreign_keys(&self) -> Option<ForeignKeys> {
        None
    }

    /// What one table may hold, in the units of [`Self::row_cost`].
    fn row_budget(&self) -> RowCost {
        [usize::MAX; 3]
    }

    fn row_cost(&self, _: &Shape) -> RowCost {
        [1, 0, 0]
    }

    fn sql_type(&self, column: &Shape) -> String;
}

/// What a name is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Named {
    Schema,
    Table,
    /// A column, or a field of a struct.
    Column,
}

/// Columns, and two measures of a row's bytes that each target defines for itself.
pub type RowCost = [usize; 3];

/// Where a native column has nulls, which some targets turn into empty or default values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Gaps {
    /// A list, at any level, is null or missing.
    pub null_lists: bool,
    /// A struct, at any level, is null or missing.
    pub null_structs: bool,
    /// A list has a null element.
    pub null_elements: bool,
}

/// The values that a target stores unaltered. Others go to the overflow table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueLimits {
    /// The first and last date, in milliseconds, within the years 1 to 9999.
    pub dates: (i64, i64),
    /// NaN and the infinities.
    pub non_finite: bool,
    pub negative_zero: bool,
    /// Doubles between zero and 2.2e-308.
    pub subnormal: bool,
    pub nul_in_text: bool,
    /// `\u0000` in a JSON column.
    pub nul_in_json: bool,
    pub text_bytes: usize,
    pub binary_bytes: usize,
    pub json_bytes: usize,
    /// Levels of brackets and braces.
    pub json_depth: usize,
}

impl ValueLimits {
    /// All that BSON can hold and a data file can spell. Targets narrow it.
    pub(super) const WIDEST: Self = Self {
        dates: (*DATES.start(), *DATES.end()),
        non_finite: true,
        negative_zero: true,
        subnormal: true,
        nul_in_text: true,
        nul_in_json: true,
        text_bytes: 1 << 30,
        binary_bytes: 1 << 30,
        json_bytes: 1 << 30,
        json_depth: 1000,
    };
}
