//! Decimal128, decoded without allocating, and exact arithmetic on its digits.

/// A Decimal128 value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    Finite(Finite),
    Infinity { negative: bool },
    NaN,
}

/// The number `coefficient` × 10^`exponent`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Finite {
    pub negative: bool,
    pub coefficient: u128,
    pub exponent: i32,
}

const EXPONENT_BIAS: i32 = 6176;

impl Decimal {
    pub fn decode(bytes: [u8; 16]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        let negative = bits >> 127 == 1;
        let (exponent, coefficient) = match (bits >> 122) & 0x1F {
            0x1F => return Self::NaN,
            0x1E => return Self::Infinity { negative },
            // This form implies a coefficient past 34 digits, which the standard reads as zero.
            0x18.. => (bits >> 111, 0),
            _ => (bits >> 113, bits & ((1 << 113) - 1)),
        };
        let coefficient = if coefficient < 10u128.pow(34) {
            coefficient
        } else {
            0
        };
        Self::Finite(Finite {
            negative,
            coefficient,
            exponent: (exponent & 0x3FFF) as i32 - EXPONENT_BIAS,
        })
    }

    /// The spelling of the Decimal128 specification, which keeps the exponent: `1.50`, `1E+3`.
    pub fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::NaN => out.extend_from_slice(b"NaN"),
            Self::Infinity { negative: true } => out.extend_from_slice(b"-Infinity"),
            Self::Infinity { negative: false } => out.extend_from_slice(b"Infinity"),
            Self::Finite(number) => {
                let adjusted = number.exponent + number.digits() as i32 - 1;
                if number.exponent <= 0 && adjusted >= -6 {
                    return number.write_plain(out);
                }
                Finite {
                    exponent: 1 - number.digits() as i32,
                    ..number
                }
                .write_plain(out);
                out.extend_from_slice(if adjusted < 0 { b"E" } else { b"E+" });
                out.extend_from_slice(itoa::Buffer::new().format(adjusted).as_bytes());
            }
        }
    }
}

impl Finite {
    /// The number `units` × 10^-`scale`.
    pub fn scaled(units: i128, scale: u32) -> Self {
        Self {
            negative: units < 0,
            coefficient: units.unsigned_abs(),
            exponent: -(scale as i32),
        }
    }

    /// As a Decimal128, which must have room for its digits and its exponent.
    pub fn encode(self) -> [u8; 16] {
        (u128::from(self.negative) << 127
            | ((self.exponent + EXPONENT_BIAS) as u128) << 113
            | self.coefficient)
            .to_le_bytes()
    }

    /// Reads a number as JSON spells it. A leading zero or sign would be lost, so `007` and `+7`
    /// are no numbers.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        let (negative, text) = text
            .strip_prefix('-')
            .map_or((false, text), |rest| (true, rest));
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        if whole.is_empty()
            || (whole.len() > 1 && whole.starts_with('0'))
            || mantissa.ends_with('.')
        {
            return None;
        }
        let coefficient = (whole.chars().chain(fraction.chars()))
            .try_fold(0u128, |sum, digit| {
                sum.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())
            })?;
        let exponent = i32::from(exponent.parse::<i16>().ok()?)
            .checked_sub(fraction.len().try_into().ok()?)?;
        Some(Self {
            negative,
            coefficient,
            exponent,
        })
    }

    /// The shortest decimal that reads back as this double.
    pub fn of_double(double: f64) -> Option<Self> {
        double
            .is_finite()
            .then(|| Self::parse(zmij::Buffer::new().format_finite(double).as_bytes()))?
    }

    /// The exact value of a double, if its digits fit. That of 0.1 does not: it has 55.
    pub fn exactly(double: f64) -> Option<Self> {
        if double == 0.0 {
            return Some(Self::scaled(0, 0));
        }
        if !double.is_normal() {
            return None;
        }
        // The double is `odd` times two to the power `twos`.
        let bits = double.to_bits();
        let mantissa = (bits & ((1 << 52) - 1)) | 1 << 52;
        let mut odd = u128::from(mantissa >> mantissa.trailing_zeros());
        let mut twos = ((bits >> 52) & 0x7FF) as i32 - 1075 + mantissa.trailing_zeros() as i32;
        // Each factor of five makes a ten with one of the twos.
        let mut exponent = twos.min(0);
        while twos > 0 && odd.is_multiple_of(5) {
            odd /= 5;
            twos -= 1;
            exponent += 1;
        }
        // Halving is multiplying by five and dividing by ten.
        let base: u128 = if twos < 0 { 5 } else { 2 };
        let coefficient = odd.checked_mul(base.checked_pow(twos.unsigned_abs())?)?;
        Some(Self {
            negative: double < 0.0,
            coefficient,
            exponent,
        })
    }

    /// The double whose shortest spelling is this number, if there is one.
    pub fn to_double(self) -> Option<f64> {
        // Both parts are doubles exactly, so one division rounds rightly. And no two numbers of 15
        // digits are the same double, so these digits are its shortest.
        if self.coefficient < 10u128.pow(15) && (-15..=0).contains(&self.exponent) {
            let size = self.coefficient as u64 as f64 / 10u64.pow(self.scale()) as f64;
            return Some(if self.negative { -size } else { size });
        }
        let sign = if self.negative { "-" } else { "" };
        let double = format!("{sign}{}e{}", self.coefficient, self.exponent)
            .parse()
            .ok()?;
        (Self::of_double(double)?.normalized() == self.normalized()).then_some(double)
    }

    /// The one form that all equal numbers share.
    pub fn normalized(mut self) -> Self {
        if self.coefficient == 0 {
            return Self::scaled(0, 0);
        }
        while self.coefficient.is_multiple_of(10) {
            self.coefficient /= 10;
            self.exponent += 1;
        }
        self
    }

    fn digits(self) -> u32 {
        self.coefficient.checked_ilog10().map_or(1, |log| log + 1)
    }

    /// The power of ten just above it: 3 for 100, and -2 for 0.001.
    pub fn magnitude(self) -> i32 {
        self.digits() as i32 + self.exponent
    }

    /// Digits before the point.
    pub fn integer_digits(self) -> u32 {
        if self.coefficient == 0 {
            0
        } else {
            self.digits().saturating_add_signed(self.exponent)
        }
    }

    /// Digits after the point, as written.
    pub fn scale(self) -> u32 {
        self.exponent.min(0).unsigned_abs()
    }

    /// This number in units of 10^-`scale`, if that is exact and fits.
    pub fn units(self, scale: u32) -> Option<i128> {
        let shift = self.exponent + scale as i32;
        let units = match (self.coefficient, 10u128.checked_pow(shift.unsigned_abs())) {
            (0, _) => 0,
            (coefficient, power) if shift >= 0 => coefficient.checked_mul(power?)?,
            (coefficient, power) => (coefficient % power? == 0).then_some(coefficient / power?)?,
        };
        i128::try_from(units)
            .ok()
            .map(|units| if self.negative { -units } else { units })
    }

    /// Writes a number whose exponent is not positive, with no exponent and all its places.
    pub fn write_plain(self, out: &mut Vec<u8>) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.coefficient).as_bytes();
        let scale = self.scale() as usize;
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
        if self.negative {
            out.push(b'-');
        }
        out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
        if scale > 0 {
            out.push(b'.');
            out.resize(out.len() + scale - fraction.len(), b'0');
            out.extend_from_slice(fraction);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_as_the_bson_crate_does() {
        let texts = [
            "0",
            "-0.00",
            "1.50",
            "1E+3",
            "0.000001",
            "1E-7",
            "-1.234E-6170",
            "NaN",
            "-Infinity",
        ];
        for text in texts
            .into_iter()
            .chain(["9.999999999999999999999999999999999E+6144"])
        {
            let mut out = Vec::new();
            Decimal::decode(text.parse::<bson::Decimal128>().unwrap().bytes()).write(&mut out);
            assert_eq!(str::from_utf8(&out).unwrap(), text);
        }
    }

    #[test]
    fn converts_only_what_is_exact() {
        let number = |text: &str| Finite::parse(text.as_bytes());
        assert_eq!(number("-4.50").unwrap().units(1), Some(-45));
        assert_eq!(number("4.55").unwrap().units(1), None);
        assert_eq!(number("4.50").unwrap().to_double(), Some(4.5));
        assert_eq!(number("9007199254740993").unwrap().to_double(), None);
        assert_eq!(["007", "+7", "7.", ".7", "", "1e"].map(number), [None; 6]);
    }
}
