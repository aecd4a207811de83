//! Finds e-mail addresses, phone numbers and identity numbers within text, by their shape alone.
//!
//! Bare digits have no shape: they could be any number. Every search here looks at a bounded
//! stretch of text, so a scan takes linear time.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PersonalShape {
    Address,
    /// `+49 30 1234567`
    InternationalPhone,
    /// `(555) 123-4567`
    AmericanPhone,
    /// `030 1234567`
    NationalPhone,
    /// A US social security number, or a Brazilian CPF.
    Identity,
}

/// In these, `d` stands for a digit.
const TEMPLATES: [(&[u8], PersonalShape); 6] = [
    (b"ddd-dd-dddd", PersonalShape::Identity),
    (b"ddd.ddd.ddd-dd", PersonalShape::Identity),
    (b"ddd-ddd-dddd", PersonalShape::AmericanPhone),
    (b"ddd.ddd.dddd", PersonalShape::AmericanPhone),
    (b"(ddd) ddd-dddd", PersonalShape::AmericanPhone),
    (b"(ddd)ddd-dddd", PersonalShape::AmericanPhone),
];
/// Nothing with a shape is shorter than `a@b.de`.
pub const SHORTEST_SHAPE: usize = 6;
/// The limit of either side of an address.
const LONGEST_PART: usize = 255;

impl PersonalShape {
    pub const COUNT: usize = 5;

    /// The shape of a whole text.
    pub fn of(text: &[u8]) -> Option<Self> {
        if addresses(text).next() == Some(0..text.len()) {
            return Some(Self::Address);
        }
        let (shape, end) = number_at(text, 0)?;
        (end == text.len()).then_some(shape)
    }

    /// The shape of one of the words of a text.
    pub fn within(text: &[u8]) -> Option<Self> {
        if addresses(text).next().is_some() {
            return Some(Self::Address);
        }
        let mut starts = (0..text.len()).filter(|at| is_boundary(text, *at));
        starts.find_map(|at| Some(number_at(text, at)?.0))
    }
}

/// Whether a word can start or end here.
#[inline(always)]
pub(super) fn is_boundary(text: &[u8], at: usize) -> bool {
    match (text[..at].last(), text.get(at)) {
        (Some(before), Some(next)) => {
            !(before.is_ascii_alphanumeric() && next.is_ascii_alphanumeric())
        }
        _ => true,
    }
}

#[inline]
pub(super) fn addresses(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr::memchr_iter(b'@', text).filter_map(|at| {
        let end = at + 1 + domain_length(&text[at + 1..])?;
        Some(at - local_length(&text[..at])?..end)
    })
}

/// The bytes of the letter or digit that `bytes` starts with. Scripts whose letters take three
/// bytes put no spaces around an address, so they do not count.
fn letter_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [byte, ..] if byte.is_ascii_alphanumeric() => Some(1),
        [0xC3..=0xDF, 0x80..=0xBF, ..] => Some(2),
        _ => None,
    }
}

/// How much of the end of the text is the part of an address before its `@`.
fn local_length(text: &[u8]) -> Option<usize> {
    let mut start = None;
    let mut at = text.len();
    while text.len() - at < LONGEST_PART {
        at -= match text[..at] {
            [.., 0xC3..=0xDF, 0x80..=0xBF] => 2,
            [.., byte] if byte.is_ascii_alphanumeric() || b"._+-'".contains(&byte) => 1,
            _ => break,
        };
        if letter_length(&text[at..]).is_some() {
            start = Some(at);
        }
    }
    start.map(|start| text.len() - start)
}

/// How much of the start of the text is a domain: labels with dots, of which the last is a word.
fn domain_length(text: &[u8]) -> Option<usize> {
    // These are an annotation of OData, and the name of an image of double size.
    if matches!(text, [b'1'..=b'4', b'x', b'.', ..]) || text.starts_with(b"odata.") {
        return None;
    }
    let mut end = None;
    let mut label = 0;
    let mut at = 0;
    while at < LONGEST_PART {
        if let Some(length) = letter_length(&text[at..]) {
            at += length;
            if label > 0 && at - label >= 2 && !text[label].is_ascii_digit() {
                end = Some(at);
            }
        } else if at > label && text.get(at) == Some(&b'-') {
            at += 1;
        } else if at > label && text.get(at) == Some(&b'.') {
            at += 1;
            label = at;
        } else {
            break;
        }
    }
    end
}

/// The phone or identity number that starts here, and its end.
#[inline(always)]
pub(super) fn number_at(text: &[u8], start: usize) -> Option<(PersonalShape, usize)> {
    match text[start..] {
        [b'+', b'1'..=b'9', ..] => {
            let length = international_length(&text[start + 1..])?;
            Some((PersonalShape::InternationalPhone, start + 1 + length))
        }
        [b'(' | b'0'..=b'9', _, _, _, _, _, _, _, _, ..] => local_number_at(text, start),
        _ => None,
    }
}

fn local_number_at(text: &[u8], start: usize) -> Option<(PersonalShape, usize)> {
    let rest = &text[start..];
    let fits = |template: &[u8]| {
        let agrees = |(wanted, byte): (&u8, &u8)| match wanted {
            b'd' => byte.is_ascii_digit(),
            _ => wanted == byte,
        };
        rest.len() >= template.len() && template.iter().zip(rest).all(agrees)
    };
    let (shape, length) = match TEMPLATES.iter().find(|(template, _)| fits(template)) {
        Some((template, shape)) => (*shape, template.len()),
        None => (PersonalShape::NationalPhone, national_length(rest)?),
    };
    // Digits that go on, after a sign or without one, are part of something longer.
    let follows_digits = matches!(text[..start], [.., b'0'..=b'9', b'.' | b':' | b'-' | b'/']);
    let goes_on = match rest[length..] {
        [b'-' | b'.' | b':', next, ..] => next.is_ascii_digit(),
        [next, ..] => next.is_ascii_alphanumeric(),
        [] => false,
    };
    // An American number can follow its country's 1, and an identity number can stand in a list.
    let follows_digits = follows_digits
        && (shape == PersonalShape::NationalPhone || !matches!(text[start - 1], b'-' | b'/'));
    (!follows_digits && !goes_on).then_some((shape, start + length))
}

/// The groups of digits at the start of the text: the digits so far, and the end of each.
fn groups<'t>(text: &'t [u8], signs: &'t [u8]) -> impl Iterator<Item = (usize, usize)> + 't {
    /// No number has more digits, and `(0) ` is the longest run of signs.
    const MOST_DIGITS: usize = 15;
    let mut digits = 0;
    let mut at = 0;
    std::iter::from_fn(move || {
        let is_sign = |byte: &&u8| signs.contains(byte);
        at += text[at..].iter().take(2).take_while(is_sign).count();
        let ahead = text[at..].iter().take(MOST_DIGITS + 1);
        let run = ahead.take_while(|byte| byte.is_ascii_digit()).count();
        digits += run;
        at += run;
        (run > 0 && digits <= MOST_DIGITS).then_some((digits, at))
    })
}

/// The length of a number that stands after a `+`.
fn international_length(text: &[u8]) -> Option<usize> {
    let mut length = None;
    for (group, (digits, end)) in groups(text, b" -./()").enumerate() {
        // One dot makes a fraction, such as a latitude.
        let is_fraction = group == 1 && text[..end].contains(&b'.');
        let is_amount =
            group == 0 && digits <= 10 && matches!(text[end..], [b'.', b'0'..=b'9', ..]);
        if digits >= 8 && !is_fraction && !is_amount {
            length = Some(end);
            // A number without spaces is whole, and what follows it is another.
            if group == 0 {
                break;
            }
        }
    }
    length
}

/// The length of a number that starts with the 0 of a call within its country.
fn national_length(text: &[u8]) -> Option<usize> {
    if !matches!(
        text,
        [b'0', b'1'..=b'9', ..] | [b'(', b'0', b'1'..=b'9', ..]
    ) {
        return None;
    }
    let is_date = matches!(
        text,
        [
            _,
            _,
            b'-' | b'/',
            _,
            _,
            b'-' | b'/',
            b'1' | b'2',
            _,
            b'0'..=b'9',
            ..
        ]
    );
    let (digits, end) = groups(text, b" -/()").find(|(digits, _)| *digits >= 10)?;
    (digits <= 12 && digits < end && !is_date).then_some(end)
}

#[cfg(test)]
mod tests {
    use super::PersonalShape::*;
    use super::*;

    #[test]
    fn whole_texts_have_their_shapes() {
        let cases = [
            ("ida@example.com", Some(Address)),
            ("o'neil+news.1@mail.example.co.uk", Some(Address)),
            ("josé@exämple.org", Some(Address)),
            ("+15557770001", Some(InternationalPhone)),
            ("+49 (0) 30 1234-567", Some(InternationalPhone)),
            ("(555) 777-0001", Some(AmericanPhone)),
            ("030 1234567", Some(NationalPhone)),
            ("01 23 45 67 89", Some(NationalPhone)),
            ("912-34-5678", Some(Identity)),
            ("serde@1.0.200", None),
            ("ida@localhost", None),
            ("@example.com", None),
            ("5557770001", None),
            ("", None),
        ];
        for (text, expected) in cases {
            assert_eq!(PersonalShape::of(text.as_bytes()), expected, "{text}");
        }
    }

    #[test]
    fn dates_and_numbers_hold_no_shape() {
        let texts = [
            "2024-03-01T08:00:00+01:00",
            "Tue Mar 05 2024 08:00:00 GMT+0100 (CET)",
            "01/02/2024 10:30",
            "01-02-2024 1030",
            "+12345678.90",
            "0532013000",
            "+52.520008,+13.404954",
            "0.0123456789",
            "203.100.113.250",
            "01234567-8901-4abc-8def-0123456789ab",
            "icon@2x.png",
            "owner@odata.bind",
        ];
        for text in texts {
            assert_eq!(PersonalShape::within(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn an_address_ends_where_its_sentence_goes_on() {
        let texts = [
            "Write to <ida@example.com>.",
            "Or to 'ida@example.com'.",
            "宛先ida@example.comまで",
            "?to=ida@example.com&page=2",
        ];
        for text in texts {
            let found: Vec<_> = addresses(text.as_bytes()).map(|at| &text[at]).collect();
            assert_eq!(found, ["ida@example.com"], "{text}");
        }
    }
}
