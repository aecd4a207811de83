//! The rare things that a value at a path can have or be, as one set of bits.

use serde::{Deserialize, Serialize};

use crate::document::{Kind, Kinds};

/// Things that some value at a path has or is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flags(u32);

impl Flags {
    pub const INT64: Self = Self(1);
    /// An integer that no double equals.
    pub const INEXACT_INT: Self = Self(1 << 1);
    pub const NON_FINITE: Self = Self(1 << 2);
    pub const NEGATIVE_ZERO: Self = Self(1 << 3);
    pub const SUBNORMAL: Self = Self(1 << 4);
    pub const NON_FINITE_DECIMAL: Self = Self(1 << 5);
    pub const NUL: Self = Self(1 << 6);
    pub const INVALID_UTF8: Self = Self(1 << 7);
    pub const TRAILING_SPACE: Self = Self(1 << 8);
    /// Texts that have no form in common, so that no further one is tested.
    pub const FREE_TEXT: Self = Self(1 << 9);
    /// A binary of subtype 6, which client-side encryption writes.
    pub const CIPHERTEXT: Self = Self(1 << 10);
    pub const VARIED_SUBTYPE: Self = Self(1 << 11);
    /// 16 bytes of subtype 3.
    pub const LEGACY_UUID: Self = Self(1 << 12);
    /// A subdocument that has, or is not known to lack, a key twice.
    pub const REPEATED_KEY: Self = Self(1 << 13);
    /// A value whose inside is not profiled, such as code's scope.
    pub const OPAQUE: Self = Self(1 << 14);
    /// A double that a hasty parser may not read back. Only a path's extremes have this.
    pub const LONG_DOUBLE: Self = Self(1 << 15);
    /// A line after the first that starts with a backslash, as psql's end-of-data marker does.
    pub const BACKSLASH_LINE: Self = Self(1 << 16);
    /// A binary value whose last byte is zero.
    pub const TRAILING_ZERO: Self = Self(1 << 17);
    /// Binary values of different lengths, or an empty one.
    pub const VARIED_LENGTH: Self = Self(1 << 18);

    #[inline(always)]
    pub fn set(&mut self, flags: Self) {
        self.0 |= flags.0;
    }

    #[inline(always)]
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 == flags.0
    }

    /// Whether two binary values may differ only in zeros at their end.
    pub fn may_differ_in_trailing_zeros(self) -> bool {
        self.has(Self::TRAILING_ZERO) && self.has(Self::VARIED_LENGTH)
    }

    /// Those that values of these kinds can have raised.
    pub(super) fn of(self, kinds: Kinds) -> Self {
        let mut mask = 0;
        for kind in kinds.iter() {
            for flag in Self::raised_by(kind) {
                mask |= flag.0;
            }
        }
        Self(self.0 & mask)
    }

    fn raised_by(kind: Kind) -> &'static [Self] {
        match kind {
            Kind::Int => &[Self::INT64, Self::INEXACT_INT],
            Kind::Double => &[Self::NON_FINITE, Self::NEGATIVE_ZERO, Self::SUBNORMAL],
            Kind::Decimal => &[Self::NON_FINITE_DECIMAL],
            Kind::String => &[
                Self::NUL,
                Self::BACKSLASH_LINE,
                Self::INVALID_UTF8,
                Self::TRAILING_SPACE,
                Self::FREE_TEXT,
            ],
            Kind::Binary => &[
                Self::VARIED_SUBTYPE,
                Self::LEGACY_UUID,
                Self::CIPHERTEXT,
                Self::TRAILING_ZERO,
                Self::VARIED_LENGTH,
            ],
            Kind::Vector => &[Self::NON_FINITE, Self::NEGATIVE_ZERO],
            Kind::Special => &[Self::OPAQUE],
            _ => &[],
        }
    }
}
