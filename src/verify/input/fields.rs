//! Splits a BSON document into its fields, by the specification and apart from conversion.
//!
//! The `bson` crate would do this too, but it refuses keys that are not UTF-8, which real dumps
//! have, and it takes a quarter of the time on small documents. A test holds this code to it.

use super::value::stated_length;
use super::{InputValue, Refused};

/// The type of a value, with its code in BSON.
///
/// It is a whole word because values are copied in words, and each copy would else wait for the
/// store of a single byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub enum ValueType {
    Double = 0x01,
    String = 0x02,
    EmbeddedDocument = 0x03,
    Array = 0x04,
    Binary = 0x05,
    Undefined = 0x06,
    ObjectId = 0x07,
    Boolean = 0x08,
    DateTime = 0x09,
    Null = 0x0A,
    RegularExpression = 0x0B,
    DbPointer = 0x0C,
    JavaScriptCode = 0x0D,
    Symbol = 0x0E,
    JavaScriptCodeWithScope = 0x0F,
    Int32 = 0x10,
    Timestamp = 0x11,
    Int64 = 0x12,
    Decimal128 = 0x13,
    MaxKey = 0x7F,
    MinKey = 0xFF,
}

/// The keys and values of a document or array. It ends for good at the first that it refuses.
pub struct Fields<'a> {
    rest: &'a [u8],
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub fn of(document: &'a [u8]) -> Self {
        match document {
            [_, _, _, _, rest @ .., _] => Self { rest },
            _ => Self { rest: &[] },
        }
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<(&'a [u8], InputValue<'a>), Refused>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (code, rest) = std::mem::take(&mut self.rest).split_first()?;
        if let Some((key, [_, rest @ ..])) = rest.split_at_checked(text_length(rest))
            && let Some((ty, size)) = type_and_size(*code, rest)
            && let Some((bytes, rest)) = rest.split_at_checked(size)
        {
            self.rest = rest;
            return Some(Ok((key, InputValue { ty, bytes })));
        }
        Some(Err(Refused))
    }
}

/// The bytes before the first NUL, or all if there is none.
#[inline(always)]
fn text_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let mut length = 0;
    while let Some(word) = bytes[length..].first_chunk() {
        // Taking 1 from a NUL sets its high bit, and no byte below the first NUL gains one.
        let word = u64::from_le_bytes(*word);
        let nuls = word.wrapping_sub(ONES) & !word & (ONES << 7);
        if nuls != 0 {
            return length + nuls.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length + bytes[length..].iter().take_while(|it| **it != 0).count()
}

/// Of the value that `bytes` start with.
#[inline(always)]
fn type_and_size(code: u8, bytes: &[u8]) -> Option<(ValueType, usize)> {
    // The length of a string counts its closing NUL.
    let string = || stated_length(bytes).filter(|it| *it > 0)?.checked_add(4);
    Some(match code {
        0x01 => (ValueType::Double, 8),
        0x02 => (ValueType::String, string()?),
        0x03 => (ValueType::EmbeddedDocument, stated_length(bytes)?),
        0x04 => (ValueType::Array, stated_length(bytes)?),
        0x05 => (ValueType::Binary, stated_length(bytes)?.checked_add(5)?),
        0x06 => (ValueType::Undefined, 0),
        0x07 => (ValueType::ObjectId, 12),
        0x08 => (ValueType::Boolean, 1),
        0x09 => (ValueType::DateTime, 8),
        0x0A => (ValueType::Null, 0),
        0x0B => {
            let pattern = text_length(bytes) + 1;
            let options = text_length(bytes.get(pattern..)?) + 1;
            (ValueType::RegularExpression, pattern + options)
        }
        0x0C => (ValueType::DbPointer, string()?.checked_add(12)?),
        0x0D => (ValueType::JavaScriptCode, string()?),
        0x0E => (ValueType::Symbol, string()?),
        0x0F => (ValueType::JavaScriptCodeWithScope, stated_length(bytes)?),
        0x10 => (ValueType::Int32, 4),
        0x11 => (ValueType::Timestamp, 8),
        0x12 => (ValueType::Int64, 8),
        0x13 => (ValueType::Decimal128, 16),
        0x7F => (ValueType::MaxKey, 0),
        0xFF => (ValueType::MinKey, 0),
        _ => return None,
    })
}

/// As `==`. Most keys and texts are so short that calling `memcmp` would cost more than comparing.
#[inline(always)]
pub fn same_bytes(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }

    match one.len() {
        length if length != other.len() => false,
        0 => true,
        1..4 => one[0] == other[0] && one.last_chunk::<2>() == other.last_chunk(),
        4..8 => same_ends::<4>(one, other),
        8..=16 => same_ends::<8>(one, other),
        17..=24 => same_ends::<8>(one, other) && same_ends::<8>(&one[8..], &other[8..]),
        _ => one == other,
    }
}

#[cfg(test)]
mod tests {
    use bson::{Bson, RawDocumentBuf};
    use serde_json::json;

    use super::*;

    /// A value of every type, under keys of every length up to 20.
    fn every_type() -> RawDocumentBuf {
        let id = json!({"$oid": "0123456789abcdef01234567"});
        let values = json!([
            1.5, "text", {"a": [1]}, [{}], {"$binary": {"base64": "AAEC", "subType": "00"}},
            {"$undefined": true}, id, true, {"$date": {"$numberLong": "1"}}, null,
            {"$regularExpression": {"pattern": "a long pattern", "options": "i"}},
            {"$dbPointer": {"$ref": "c", "$id": id}}, {"$code": "f"}, {"$symbol": "s"},
            {"$code": "f", "$scope": {"x": 1}}, 1, {"$timestamp": {"t": 1, "i": 2}},
            {"$numberLong": "1"}, {"$numberDecimal": "1"}, {"$maxKey": 1}, {"$minKey": 1},
        ]);
        let Ok(Bson::Array(values)) = Bson::try_from(values) else {
            panic!("this is Extended JSON");
        };
        let keys = (0..).map(|length| "k".repeat(length));
        RawDocumentBuf::try_from(&keys.zip(values).collect::<bson::Document>()).unwrap()
    }

    #[test]
    fn fields_are_those_of_the_bson_crate() {
        let document = every_type();
        let theirs = document.iter_elements().map(Result::unwrap);
        let theirs = theirs.map(|it| {
            (
                it.key().as_str().as_bytes(),
                it.element_type() as u64,
                it.size(),
            )
        });
        let ours = Fields::of(document.as_bytes()).map(Result::unwrap);
        let ours = Vec::from_iter(ours.map(|(key, it)| (key, it.ty as u64, it.bytes.len())));
        assert_eq!(ours, Vec::from_iter(theirs));
        assert!(ours.is_sorted_by(|one, next| one.1 < next.1) && ours.len() == 21);
    }

    #[test]
    fn a_field_that_is_cut_is_refused() {
        let document = every_type();
        let cuts = 5..=document.as_bytes().len();
        let is_whole = |end: &usize| Fields::of(&document.as_bytes()[..*end]).all(|it| it.is_ok());
        assert_eq!(cuts.filter(is_whole).count(), 1 + 21);
    }

    #[test]
    fn every_byte_is_compared() {
        for length in 0..40 {
            let one = vec![7; length];
            assert!(same_bytes(&one, &one) && !same_bytes(&one, &vec![7; length + 1]));
            for at in 0..length {
                let mut other = one.clone();
                other[at] = 8;
                assert!(!same_bytes(&one, &other), "byte {at} of {length}");
            }
        }
    }
}
