//! What a target's indexes and foreign keys can do.

use super::Shape;

/// No value of a type without a length takes more bytes in an index.
pub(super) const FIXED_BYTES: usize = 40;

/// A column to index, and the most bytes of its values if they vary.
pub type IndexPart<'s> = (&'s Shape, Option<usize>);

/// For each column of an index, how much of it is indexed if not all. `None` if the values are too
/// long.
pub type IndexFit = fn(&[IndexPart]) -> Option<Vec<Option<usize>>>;

/// The foreign keys that ALTER TABLE can add.
#[derive(Clone, Copy)]
pub struct ForeignKeys {
    /// A table can refer to itself, and to one of another schema.
    pub to_any_table: bool,
    /// Any integer can refer to any other, and any text to any other.
    pub across_types: bool,
    /// The statement can first MODIFY the column to the key's type.
    pub retypes: bool,
    /// A key can be `NOT VALID`, and then holds only for later rows.
    pub with_orphans: bool,
    /// A table whose `sql_clause` has one of these can stand at neither end of a key.
    pub barring_keywords: &'static [&'static str],
}

impl ForeignKeys {
    pub(super) const STANDARD: Self = Self {
        to_any_table: true,
        across_types: false,
        retypes: false,
        with_orphans: false,
        barring_keywords: &[],
    };
}

/// Whole columns, if an entry has at most `limit` bytes. `bytes` gives those of a column whose
/// values vary.
pub(super) fn whole_within(
    parts: &[IndexPart],
    limit: usize,
    bytes: impl Fn(&Shape, usize) -> usize,
) -> Option<Vec<Option<usize>>> {
    let total: usize = parts
        .iter()
        .map(|(shape, longest)| longest.map_or(FIXED_BYTES, |most| bytes(shape, most)))
        .sum();
    (total <= limit).then(|| vec![None; parts.len()])
}
