//! Where each value of a document goes. The manifest keeps this, so that tables can be read back as
//! documents.
//!
//! A *row set* is the rows of one table, before wide tables are split; row set 0 has a row per
//! document. A *cell* is one column's slot in the current row of the row set that encloses its
//! route.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::document::{Key, KeyIndex, Kinds};
use crate::mapping::{DropRule, Spelling};
use crate::target::{Type, ValueLimits};

/// An index into [`Shredding::cells`].
pub type CellId = usize;
/// An index into [`Shredding::row_sets`].
pub type RowSetId = usize;

/// How the documents of one collection become rows. Targets with equal shreddings share one pass.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shredding {
    pub root: ObjectRoute,
    pub cells: Vec<Cell>,
    /// For each row set, how many positions its key has.
    pub row_sets: Vec<usize>,
    /// Removed from each document before anything else looks at it, as [`crate::mapping::Drops`]
    /// says.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<DropRule>,
    /// Under `--union`, the text cell that holds the database. It leads any key of fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database: Option<CellId>,
    /// The text cell that holds the whole document as canonical Extended JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<CellId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overflow: Option<OverflowRoute>,
}

/// Where the values at one path go. The first of these applies:
///
/// 1. A null goes nowhere.
/// 2. A placeholder of one of `placeholders`' kinds goes to that cell. Placeholders are `{}`, `[]`
///    and any text without a digit but `true` and `false`.
/// 3. A value of one of `cells`' kinds goes to that cell, and to the one of `typed_copies` that
///    takes its kind. If it is a subdocument, `object` then names further *copies*: fields that
///    also have columns. A copy that has no route or does not fit is NULL, and never overflows.
/// 4. An array, or a value of one of its `lone` kinds, goes to `array`.
/// 5. A subdocument goes to `object`.
/// 6. Anything else overflows as [`Reason::Unmapped`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Route {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cells: Vec<CellId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub typed_copies: Vec<CellId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placeholders: Option<CellId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<Box<ObjectRoute>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub array: Option<Box<ArrayRoute>>,
}

/// Where the fields of a document or subdocument go.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ObjectRoute {
    pub place: Place,
    pub keys: KeyIndex,
    /// One for each of `keys`.
    pub fields: Vec<Route>,
    /// Takes every field that is not among `keys`, nulls and repeated keys too. Without it, those
    /// that are not null overflow as [`Reason::Unmapped`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map: Option<MapRoute>,
    /// One of `keys` may stand twice. The first goes to its route, and each later one overflows,
    /// even if null.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeats: bool,
}

/// The row that a subdocument's fields go to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// The enclosing row, as for the root, an element, a map or a flattened path.
    #[default]
    Enclosing,
    /// A row of its own, under the enclosing row's key.
    Rows(RowSetId),
    /// None: it only wraps other tables. One that gives no row anywhere overflows whole as
    /// [`Reason::Unmapped`].
    Wrapper,
}

/// A row for each entry, at positions from 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MapRoute {
    pub rows: RowSetId,
    pub key: CellId,
    pub value: Route,
    pub empty: Empty,
    /// It stands among fields for the sake of the keys that are data. The value of any other key
    /// is treated as if there were no map.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_data_keys: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArrayRoute {
    /// A row for each element, at positions from 0.
    Rows {
        rows: RowSetId,
        element: Route,
        empty: Empty,
        /// Kinds that stand for an array of one.
        #[serde(default, skip_serializing_if = "Kinds::is_empty")]
        lone: Kinds,
        /// In the enclosing row: true for an array, false for a lone value.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        is_array: Option<CellId>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tree: Option<Box<TreeRoute>>,
    },
    /// The children of a tree's node. The route of the tree gives them their rows.
    Children(Empty),
    /// Two numbers, each in a cell of the enclosing row. Any other array overflows whole as
    /// [`Reason::Unmapped`]; a number that does not fit overflows alone.
    Pair([CellId; 2]),
    /// Only empty arrays: this cell gets 0. Any other overflows whole as [`Reason::Unmapped`].
    Count(CellId),
}

/// The rows of an array whose elements hold such an array again.
///
/// Each element at any depth is a *node*, with a row. The row's position is the node's number, from
/// 0 in document order. A node's children follow all of its own fields, also in the overflow table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TreeRoute {
    /// The field of a node that holds its children.
    pub key: Key,
    /// The number of the node above. It is NULL at depth 0.
    pub parent: CellId,
    pub depth: CellId,
    /// The node's place in its own array.
    pub position: CellId,
}

/// How an empty array or map is told from none at all.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Empty {
    /// This cell of the enclosing row holds the length of each array or map.
    Count(CellId),
    /// The field is always there, so no rows mean that it is empty.
    Implied,
    /// No rows mean that there is none. An empty one overflows as [`Reason::Unmapped`].
    Never,
}

/// One column's slot.
///
/// A value of another kind than the type's own is converted where that is exact, and overflows
/// where it is not:
///
/// - numbers, and strings that spell a JSON number, to any numeric type. A double counts as its
///   shortest digits, or as itself if it is whole;
/// - ISO 8601 strings to dates, and those at midnight in UTC to days;
/// - `true`, `false`, 0 and 1 to booleans, and strings to the ObjectId or UUID that they spell;
/// - anything to JSON, or to text: its plain JSON without quotes, with `NaN` and `Infinity` bare.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    #[serde(flatten)]
    pub ty: Type,
    /// The kinds that it takes. None for a generated cell.
    #[serde(default, skip_serializing_if = "Kinds::is_empty")]
    pub from: Kinds,
    /// It is one of a route's `typed_copies` or its `placeholders`, so no index or reference is on
    /// it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_aside: bool,
    /// The further spellings that it reads. The first that fits a value decides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parse: Vec<Spelling>,
    /// A number or date with too many places is rounded, with halves away from zero or later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub round: bool,
    /// Takes the minutes by which a date's spelling is ahead of UTC, where that names a zone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<CellId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subtype: Option<Subtype>,
    /// `None` where the profile shows that the target holds every value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Box<ValueLimits>>,
    /// The most characters of a text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<usize>,
    /// A row without a value here, or whose value overflows, fails the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
}

impl Cell {
    /// A generated cell, which takes no value of the documents.
    pub fn of(ty: Type) -> Self {
        Self {
            ty,
            from: Kinds::NONE,
            is_aside: false,
            parse: Vec::new(),
            round: false,
            offset: None,
            subtype: None,
            limits: None,
            length: None,
            required: false,
        }
    }
}

/// Where a binary cell's subtype is recorded.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subtype {
    /// All have this one. Any other overflows as [`Reason::Unmapped`].
    Always(u8),
    Cell(CellId),
}

/// The overflow table. Its one position counts a document's overflowing values, in document order.
///
/// The cell of such a value is NULL, but a text cell keeps the nearest text: U+FFFD for invalid
/// UTF-8 and for a NUL that the target refuses, then cut to fit. A JSON or native cell overflows
/// whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OverflowRoute {
    pub rows: RowSetId,
    /// Numbers, from 0, the pieces that a long `value` is cut in.
    pub part: CellId,
    /// A JSON Pointer, with U+FFFD for invalid UTF-8. That of `_document` is empty, and it
    /// overflows last.
    pub path: CellId,
    pub reason: CellId,
    /// Canonical Extended JSON, as text.
    pub value: CellId,
    /// The most bytes of a piece, where the target needs values cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub piece_bytes: Option<usize>,
}

/// Why a value overflowed. The overflow table spells it as the manifest does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reason {
    #[serde(rename = "not in the mapping")]
    Unmapped,
    #[serde(rename = "too many digits for the mapped type")]
    Outgrown,
    #[serde(rename = "does not convert exactly")]
    Inexact,
    #[serde(rename = "date out of range")]
    DateRange,
    #[serde(rename = "number that the column cannot hold")]
    Number,
    #[serde(rename = "NUL character")]
    Nul,
    #[serde(rename = "invalid UTF-8")]
    InvalidUtf8,
    #[serde(rename = "too long")]
    TooLong,
    #[serde(rename = "too deep")]
    TooDeep,
    #[serde(rename = "repeated key")]
    RepeatedKey,
    /// The path is the entry's, and the value is its key as a string. It comes before the entry's
    /// own overflow.
    #[serde(rename = "map key does not fit")]
    MapKey,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
