//! The range and the digits of the numbers at one path.

use serde::{Deserialize, Serialize};

use crate::document::Finite;

/// The lowest and the highest value seen.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub low: i64,
    pub high: i64,
}

impl Default for Span {
    fn default() -> Self {
        Self {
            low: i64::MAX,
            high: i64::MIN,
        }
    }
}

impl Span {
    #[inline(always)]
    pub fn add(&mut self, value: i64) {
        self.join(Self {
            low: value,
            high: value,
        });
    }

    #[inline(always)]
    pub fn join(&mut self, other: Self) {
        self.low = self.low.min(other.low);
        self.high = self.high.max(other.high);
    }

    /// True also of an empty span.
    pub fn is_within(self, low: i64, high: i64) -> bool {
        self.low >= low && self.high <= high
    }

    /// What the integers within the span need.
    pub fn digits(self) -> Digits {
        let mut digits = Digits::default();
        if self.low <= self.high {
            digits.add(Finite::scaled(self.low.into(), 0));
            digits.add(Finite::scaled(self.high.into(), 0));
        }
        digits
    }
}

/// The most digits that some numbers have before the point, and after it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Digits {
    pub whole: u32,
    pub scale: u32,
}

impl Digits {
    pub(super) fn add(&mut self, number: Finite) {
        self.join(Self {
            whole: number.integer_digits(),
            scale: number.scale(),
        });
    }

    pub fn join(&mut self, other: Self) {
        self.whole = self.whole.max(other.whole);
        self.scale = self.scale.max(other.scale);
    }

    pub fn precision(self) -> u32 {
        self.whole + self.scale
    }
}

/// The doubles at one path: enough to tell which decimal or date would hold them all.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Doubles {
    /// The lowest and the highest that is a number.
    pub low: f64,
    pub high: f64,
    /// [`size_rank`] of the one that is nearest to zero without being zero.
    smallest: u64,
    /// Ten to the power of the most places that any has. It is 0 once they are too long to count.
    unit: f64,
}

impl Default for Doubles {
    fn default() -> Self {
        Self {
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,
            smallest: u64::MAX,
            unit: 1.0,
        }
    }
}

/// Orders doubles by their distance from zero, with zero itself last.
#[inline(always)]
fn size_rank(value: f64) -> u64 {
    (value.to_bits() << 1).wrapping_sub(1)
}

impl Doubles {
    /// Places are counted up to this many. More than that are noise, as in `0.30000000000000004`.
    const COUNTED_PLACES: u32 = 7;
    /// No double needs more digits than this to read back.
    const SIGNIFICANT_DIGITS: i32 = 17;

    #[inline(always)]
    pub(super) fn add(&mut self, value: f64) {
        /// Adding and subtracting this rounds to a whole number, without a call.
        const ROUNDER: f64 = (3_u64 << 51) as f64;
        // A new extreme is rare, so with a branch no value need wait for the one before.
        if (value < self.low) | (value > self.high) | (size_rank(value) < self.smallest) {
            self.widen(value);
        }
        if self.unit != 0.0 && (value * self.unit + ROUNDER - ROUNDER) / self.unit != value {
            self.count_places(value);
        }
    }

    #[cold]
    #[inline(never)]
    fn widen(&mut self, value: f64) {
        // Unlike `f64::min`, these always keep the first of two zeros.
        self.low = if value < self.low { value } else { self.low };
        self.high = if value > self.high { value } else { self.high };
        self.smallest = self.smallest.min(size_rank(value));
    }

    #[cold]
    fn count_places(&mut self, value: f64) {
        self.unit = match Finite::of_double(value).map(|it| it.normalized().scale()) {
            Some(places @ ..=Self::COUNTED_PLACES) => self.unit.max(10f64.powi(places as i32)),
            _ => 0.0,
        };
    }

    pub(super) fn join(&mut self, other: Self) {
        self.low = self.low.min(other.low);
        self.high = self.high.max(other.high);
        self.smallest = self.smallest.min(other.smallest);
        self.unit = if self.unit == 0.0 || other.unit == 0.0 {
            0.0
        } else {
            self.unit.max(other.unit)
        };
    }

    /// The most places of their shortest spellings, if those are few enough to be counted.
    pub fn places(self) -> Option<u32> {
        (self.unit as u64).checked_ilog10()
    }

    /// Whether some has over 8 digits before the point or 7 after it, which a hasty parser may not
    /// read back.
    pub fn are_long(self) -> bool {
        self.places().is_none() || self.low <= -1e8 || self.high >= 1e8
    }

    /// Enough digits for the shortest spelling of each that is finite.
    pub fn digits(self) -> Digits {
        let mut digits = Digits::default();
        for end in [self.low, self.high] {
            let whole = Finite::of_double(end).map_or(0, Finite::integer_digits);
            digits.whole = digits.whole.max(whole);
        }
        // The one nearest to zero has the most room for places.
        let smallest = Finite::of_double(f64::from_bits(self.smallest.wrapping_add(1) >> 1));
        let bound = smallest.map_or(0, |it| Self::SIGNIFICANT_DIGITS - it.magnitude());
        digits.scale = self.places().unwrap_or(bound.max(0) as u32);
        digits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digits_hold_every_double_in_any_order() {
        let cases: [(&[f64], (u32, u32)); 5] = [
            (&[2.5, 0.0, -130.0], (3, 1)),
            (&[1709539200000.0, 0.125], (13, 3)),
            (&[100.57000000000001, 12.5], (3, 15)),
            (&[0.1 + 0.2, 0.001], (0, 19)),
            (&[1e20], (21, 0)),
        ];
        for (values, (whole, scale)) in cases {
            let (mut forward, mut backward) = (Doubles::default(), Doubles::default());
            for (first, last) in values.iter().zip(values.iter().rev()) {
                forward.add(*first);
                backward.add(*last);
            }
            assert_eq!(forward.digits(), Digits { whole, scale }, "{values:?}");
            assert_eq!(backward.digits(), forward.digits());
        }
    }
}
