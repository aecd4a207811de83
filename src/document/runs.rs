//! Reads the numbers, dates or ObjectIds that a long array opens with, in one loop.
//!
//! Elements of one such type are of one size for as long as their indexes are, so none need be
//! taken apart. The array's own walk reads what is left, and reports what is amiss.

use super::walk::{Cursor, Value, tag};
use crate::append::Append;

/// A smaller array has too few elements for the loop to pay.
const LEAST_BYTES: usize = 128;
/// A type, an index of so many digits and a zero are compared as one word.
const MOST_DIGITS: usize = 6;

/// The elements at the start of an array that have the type of its first.
pub struct Run<'a> {
    pub tag: u8,
    array: Value<'a>,
}

impl<'a> Run<'a> {
    /// `None` unless the array is long, and its first element of a type that a run can have.
    #[inline(always)]
    pub fn of(array: Value<'a>) -> Option<Self> {
        if array.size() < LEAST_BYTES {
            return None;
        }
        match array.elements().tag()? {
            tag @ (tag::INT32 | tag::INT64 | tag::DOUBLE | tag::DATE | tag::OBJECT_ID) => {
                Some(Self { tag, array })
            }
            _ => None,
        }
    }

    /// The run has no more elements than this.
    pub fn most_elements(&self) -> usize {
        const SMALLEST_ELEMENT: usize = 7;
        self.array.size() / SMALLEST_ELEMENT
    }

    /// Appends the values back to back. Gives the place after them, and their number.
    #[inline(never)]
    pub fn copy(&self, out: &mut Vec<u8>) -> (Cursor<'a>, u32) {
        match self.tag {
            tag::INT32 => self.copy_records::<4>(out),
            tag::OBJECT_ID => self.copy_records::<12>(out),
            _ => self.copy_records::<8>(out),
        }
    }

    #[inline(always)]
    fn copy_records<const WIDTH: usize>(&self, out: &mut Vec<u8>) -> (Cursor<'a>, u32) {
        let (bytes, before) = (self.array.bytes(), out.len());
        let mut rest = &bytes[4..];
        for digits in 1..=MOST_DIGITS {
            let (mask, wanted) = head_pattern(self.tag, digits);
            let (size, left) = (digits + 2 + WIDTH, rest.len());
            // The array's closing byte is no part of an element.
            while rest.len() > size
                && let Some(head) = rest.first_chunk()
                && u64::from_le_bytes(*head) & mask == wanted
                && let Some(record) = rest[..size].last_chunk::<WIDTH>()
            {
                out.put(*record);
                rest = &rest[size..];
            }
            if rest.len() == left {
                break;
            }
        }
        let mut cursor = self.array.elements();
        cursor.advance(bytes.len() - 4 - rest.len());
        (cursor, ((out.len() - before) / WIDTH) as u32)
    }
}

/// Which bits of an element's first word tell its type and the length of its index, and what they
/// must be. The high half of a digit's byte shows that it does not end the index.
#[inline(always)]
fn head_pattern(tag: u8, digits: usize) -> (u64, u64) {
    let each_digit = (u64::MAX / 0xFF) >> (64 - 8 * digits) << 8;
    let closing_zero = 0xFF << (8 * (digits + 1));
    (
        0xFF | (0xF0 * each_digit) | closing_zero,
        u64::from(tag) | (0x30 * each_digit),
    )
}

#[cfg(test)]
mod tests {
    use bson::Bson;

    use super::*;
    use crate::document::Malformed;

    fn values(cursor: Cursor<'_>) -> Result<Vec<(u8, &[u8])>, Malformed> {
        let pairs = cursor.map(|element| element.map(|(_, value)| (value.tag, value.bytes())));
        pairs.collect()
    }

    #[test]
    fn a_run_and_the_rest_are_the_elements_even_of_a_damaged_array() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut in_runs = 0;
        for round in 0..3000 {
            let element = |n: u8| match round % 4 {
                0 => Bson::Int32(n.into()),
                1 => Bson::Double(n.into()),
                2 => Bson::ObjectId([n; 12].into()),
                _ => Bson::Int64(n.into()),
            };
            let count = random.usize(20..1200) >> random.u32(..3);
            let mut elements: Vec<_> = (0..count).map(|_| element(random.u8(..))).collect();
            if random.bool() {
                elements[random.usize(..count)] = Bson::Null;
            }
            let document = bson::doc! {"a": elements, "after": 1}.to_vec().unwrap();
            let mut bytes = document[7..].to_vec();
            let size = Value::read(tag::ARRAY, &bytes).unwrap().size();
            if random.bool() {
                bytes[random.usize(4..size - 1)] = random.u8(..20);
            }
            let array = Value::read(tag::ARRAY, &bytes).unwrap();
            let Some(run) = Run::of(array) else { continue };

            let mut records = Vec::new();
            let (rest, taken) = run.copy(&mut records);
            assert!(taken as usize <= run.most_elements());
            let width = records.len().checked_div(taken as usize).unwrap_or(1);
            let joined = values(rest).map(|rest| {
                let front = records.chunks(width).map(|record| (run.tag, record));
                front.chain(rest).collect()
            });
            assert_eq!(joined.ok(), values(array.elements()).ok());
            in_runs += taken;
        }
        assert!(in_runs > 500_000, "{in_runs}");
    }
}
