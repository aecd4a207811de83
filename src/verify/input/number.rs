//! Finite numbers of any type, in one form that compares exactly.

use super::{InputValue, ValueType};

/// `digits` × 10^`exponent`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Number {
    digits: i128,
    exponent: i32,
}

impl Number {
    /// The number that a value is, or that a string spells.
    #[inline]
    pub fn of(value: InputValue) -> Option<Self> {
        match value.ty {
            ValueType::Int32 | ValueType::Int64 => Some(Self {
                digits: value.integer().into(),
                exponent: 0,
            }),
            ValueType::Decimal128 => Self::of_decimal(u128::from_le_bytes(value.word())),
            ValueType::Double => {
                Self::whole(value.double()).or_else(|| Self::shortest(value.double()))
            }
            ValueType::String | ValueType::Symbol | ValueType::JavaScriptCode => {
                Self::parse(value.text())
            }
            _ => None,
        }
    }

    /// The same, but a double counts by all its digits, if they fit, and not by its shortest ones.
    pub fn exactly(value: InputValue) -> Option<Self> {
        /// No double has more significant digits.
        const DIGITS: usize = 767;
        match value.ty {
            ValueType::Double => Self::parse(format!("{:.DIGITS$e}", value.double()).as_bytes()),
            _ => Self::of(value),
        }
    }

    fn of_decimal(bits: u128) -> Option<Self> {
        let (biased, coefficient) = match (bits >> 123) & 0b1111 {
            0b1111 => return None,
            0b1100.. => (0, 0),
            _ => ((bits << 1) >> 114, (bits << 15) >> 15),
        };
        let digits = if coefficient < 10u128.pow(34) {
            coefficient as i128
        } else {
            0
        };
        Some(Self {
            digits: if (bits as i128) < 0 { -digits } else { digits },
            exponent: biased as i32 - 6176,
        })
    }

    fn whole(double: f64) -> Option<Self> {
        (double.fract() == 0.0 && double.abs() < 1e38).then_some(Self {
            digits: double as i128,
            exponent: 0,
        })
    }

    fn shortest(double: f64) -> Option<Self> {
        Self::parse(format!("{double:e}").as_bytes())
    }

    /// Reads a number as JSON spells it.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
        let (whole, rest) = leading_digits(text)?;
        let (fraction, rest) = rest
            .strip_prefix(b".")
            .map_or(Some((&[][..], rest)), leading_digits)?;
        let power: i32 = match rest {
            [] => 0,
            [b'e' | b'E', power @ ..] => str::from_utf8(power).ok()?.parse().ok()?,
            _ => return None,
        };
        if let [b'0', _, ..] = whole {
            return None;
        }
        let all = whole.iter().chain(fraction);
        let zeros = all
            .clone()
            .rev()
            .take_while(|digit| **digit == b'0')
            .count();
        let digits = (all.take(whole.len() + fraction.len() - zeros))
            .try_fold(0i128, |sum, digit| {
                sum.checked_mul(10)?.checked_add(i128::from(digit - b'0'))
            })?;
        let exponent = i64::from(power) + zeros as i64 - fraction.len() as i64;
        Some(Self {
            digits: sign * digits,
            exponent: i32::try_from(exponent).ok()?.clamp(-1 << 20, 1 << 20),
        })
    }

    /// The same number without trailing zeros, so that equal numbers are `==`.
    pub fn reduced(self) -> Self {
        match self.digits {
            0 => Self {
                digits: 0,
                exponent: 0,
            },
            digits if digits % 10 == 0 => Self {
                digits: digits / 10,
                exponent: self.exponent + 1,
            }
            .reduced(),
            _ => self,
        }
    }

    /// The nearest number of at most `scale` places, with halves away from zero.
    pub fn rounded(self, scale: u32) -> Self {
        let (mut digits, mut exponent, mut last_cut) = (self.digits, self.exponent, 0);
        while exponent < -(scale as i32) && (digits != 0 || last_cut != 0) {
            (digits, exponent, last_cut) = (digits / 10, exponent + 1, digits % 10);
        }
        Self {
            digits: digits + last_cut / 5,
            exponent,
        }
    }

    /// How many units of 10^-`scale` this is, if a whole number of them.
    #[inline]
    pub fn units(self, scale: u32) -> Option<i128> {
        if self.exponent + scale as i32 == 0 {
            return Some(self.digits);
        }
        let Self { digits, exponent } = self.reduced();
        let shift = if digits == 0 {
            0
        } else {
            u32::try_from(exponent + scale as i32).ok()?
        };
        digits.checked_mul(10i128.checked_pow(shift)?)
    }

    /// The double that is this number, or whose shortest digits are.
    pub fn double(self) -> Option<f64> {
        let double: f64 = format!("{}e{}", self.digits, self.exponent).parse().ok()?;
        let mut readings = [Self::whole(double), Self::shortest(double)]
            .into_iter()
            .flatten();
        readings
            .any(|reading| reading.reduced() == self.reduced())
            .then_some(double)
    }
}

fn leading_digits(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (count > 0).then(|| text.split_at(count))
}
