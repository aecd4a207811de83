//! What can be wrong with a compressed column, and how messages say it.

use crate::document::Malformed;

/// What is wrong with a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnFault {
    Malformed,
    Cut,
    ControlByte,
    Selector,
    Delta,
    TooFew,
    TooMany,
    Time,
}

impl ColumnFault {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Malformed => "a column is malformed",
            Self::Cut => "the column is cut",
            Self::ControlByte => "the column has an unknown or misplaced control byte",
            Self::Selector => "the column has a word of an unknown layout",
            Self::Delta => "the column has a difference for a type that takes none",
            Self::TooFew => "the column has fewer values",
            Self::TooMany => "the column has values left over",
            Self::Time => "one has no date",
        }
    }
}

impl From<Malformed> for ColumnFault {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}
