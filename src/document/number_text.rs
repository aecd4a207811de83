//! Numbers that stand in text: plain ones such as `7.60`, and amounts such as `$1,005.59`.

use super::decimal::Finite;

/// As many digits as a Decimal128 has.
const MAX_DIGITS: usize = 34;
const CURRENCIES: [&str; 5] = ["$", "€", "£", "¥", "₹"];

impl Finite {
    /// Reads digits with an optional minus and fraction. `042` and `12e56` are more likely codes
    /// than numbers, so they are not plain.
    #[inline]
    pub fn from_plain(text: &[u8]) -> Option<Self> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        if digits.len() > MAX_DIGITS || matches!(digits, [] | [b'0', b'0'..=b'9', ..]) {
            return None;
        }
        let mut coefficient = 0u128;
        let mut places = 0;
        for (at, byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => coefficient = 10 * coefficient + u128::from(byte - b'0'),
                b'.' if places == 0 && at > 0 && at + 1 < digits.len() => {
                    places = digits.len() - at - 1;
                }
                _ => return None,
            }
        }
        Some(Self {
            negative: digits.len() < text.len(),
            coefficient,
            exponent: -(places as i32),
        })
    }

    /// Reads a plain number that may have commas between thousands, a currency's sign before or
    /// after it, and parentheses in place of a minus.
    pub fn from_money(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?.trim_matches(' ');
        let in_parentheses = text.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
        let unsigned = in_parentheses.or(text.strip_prefix('-'));
        let text = unsigned.unwrap_or(text);
        let amount = CURRENCIES
            .iter()
            .find_map(|sign| text.strip_prefix(sign).or(text.strip_suffix(sign)))
            .unwrap_or(text)
            .trim_matches(' ');

        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        let mut groups = whole.trim_start_matches('-').split(',');
        let first = groups.next()?;
        let is_grouped = (1..=3).contains(&first.len()) && groups.all(|group| group.len() == 3);
        if fraction.contains(',') || (whole.contains(',') && !is_grouped) {
            return None;
        }
        let mut number = Self::from_plain(amount.replace(',', "").as_bytes())?;
        if unsigned.is_some() && std::mem::replace(&mut number.negative, true) {
            return None;
        }
        Some(number)
    }

    /// The nearest number with at most `scale` places. Halves go away from zero, as in SQL.
    pub fn rounded(self, scale: u32) -> Self {
        let Some(cut @ 1..) = self.scale().checked_sub(scale) else {
            return self;
        };
        let coefficient = match 10u128.checked_pow(cut) {
            Some(unit) => self.coefficient / unit + u128::from(self.coefficient % unit >= unit / 2),
            None => 0,
        };
        Self {
            coefficient,
            exponent: -(scale as i32),
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(number: Option<Finite>) -> Option<String> {
        let mut text = Vec::new();
        number?.write_plain(&mut text);
        String::from_utf8(text).ok()
    }

    #[test]
    fn only_plain_numbers_are_plain() {
        for text in ["0", "7.60", "-12", "0.5"] {
            let found = spelled(Finite::from_plain(text.as_bytes()));
            assert_eq!(found.as_deref(), Some(text));
        }
        for text in [
            "", "-", "042", "12e56", "+7", "7.", ".7", "1.2.3", "1 ", "1,000",
        ] {
            assert_eq!(Finite::from_plain(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn money_has_one_reading_or_none() {
        let cases = [
            ("$1,005.59", Some("1005.59")),
            ("-$5", Some("-5")),
            ("$-5", Some("-5")),
            ("(£1,000,000)", Some("-1000000")),
            ("12.50 €", Some("12.50")),
            ("1.005,59", None),
            ("12,50", None),
            ("-$-5", None),
            ("$", None),
        ];
        for (text, expected) in cases {
            let found = spelled(Finite::from_money(text.as_bytes()));
            assert_eq!(found.as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn halves_round_away_from_zero() {
        let cases = [
            ("100.57000000000001", "100.57"),
            ("-0.125", "-0.13"),
            ("9.995", "10.00"),
            ("1.5", "1.5"),
        ];
        for (text, expected) in cases {
            let rounded = Finite::from_plain(text.as_bytes()).map(|it| it.rounded(2));
            assert_eq!(spelled(rounded).as_deref(), Some(expected));
        }
    }
}
