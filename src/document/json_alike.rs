//! Spells many subdocuments that have the same names and types, as the keys of a collection do.
//!
//! The names are spelled once, from a sample. A subdocument that differs from it is left to the
//! general writer, so the text is the same either way.

use wide::u8x32;

use super::json::{JsonWriter, container};
use super::walk::{Malformed, Value};
use crate::append::Append;

const WIDTH: usize = 32;

/// A [`JsonWriter`] that is quicker for subdocuments like its sample.
pub struct AlikeWriter {
    writer: JsonWriter,
    /// Empty if the sample has a name that is long, or that opens a wrapper.
    members: Vec<Member>,
}

struct Member {
    tag: u8,
    /// The name and the zero after it, as in BSON.
    key: u8x32,
    /// A bit for each byte past those.
    unused: u32,
    key_len: u8,
    /// From the brace or comma before the name to the colon.
    spelling: [u8; WIDTH],
    spelling_len: u8,
}

impl AlikeWriter {
    /// `sample` is a subdocument.
    pub fn new(writer: JsonWriter, sample: Value) -> Self {
        let members = members_of(sample).unwrap_or_default();
        Self { writer, members }
    }

    /// `value` is a subdocument.
    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>, value: Value) -> Result<(), Malformed> {
        let start = out.len();
        let mut cursor = value.elements();
        let mut written = 0;
        for member in &self.members {
            if cursor.tag() != Some(member.tag) || !member.opens(cursor.ahead()) {
                break;
            }
            cursor.advance(member.key_len.into());
            out.put_first(&member.spelling, member.spelling_len.into());
            self.writer.member(out, member.tag, &mut cursor, 0)?;
            written += 1;
        }
        if written > 0 && written == self.members.len() && cursor.tag().is_none() {
            out.push(b'}');
            return Ok(());
        }
        out.truncate(start);
        self.writer.write(out, value)
    }
}

impl Member {
    #[inline(always)]
    fn opens(&self, bytes: &[u8]) -> bool {
        bytes.first_chunk().is_some_and(|window| {
            u8x32::new(*window).simd_eq(self.key).to_bitmask() | self.unused == u32::MAX
        })
    }
}

fn members_of(sample: Value) -> Option<Vec<Member>> {
    let (mut text, mut ends) = (Vec::new(), Vec::new());
    let is_spellable = |_: &[u8]| false;
    container(&mut text, sample, 0, is_spellable, |text, tag, cursor| {
        ends.push(text.len());
        cursor.value(tag).map(drop)
    })
    .ok()??;
    let mut members = Vec::new();
    let mut start = 0;
    for (element, end) in sample.elements().zip(ends) {
        let (key, value) = element.ok()?;
        // A name is shorter than its spelling, so it fits where that does.
        let spelling = padded(&text[start..end])?;
        members.push(Member {
            tag: value.tag,
            key: u8x32::new(padded(key)?),
            unused: u32::MAX << (key.len() + 1),
            key_len: key.len() as u8 + 1,
            spelling,
            spelling_len: (end - start) as u8,
        });
        start = end;
    }
    Some(members)
}

fn padded(bytes: &[u8]) -> Option<[u8; WIDTH]> {
    let mut all = [0; WIDTH];
    all.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(all)
}

#[cfg(test)]
mod tests {
    use bson::doc;

    use super::*;
    use crate::document::tag;

    #[test]
    fn the_text_is_the_general_writers_whatever_the_sample() {
        let documents = [
            doc! {},
            doc! {"a": 1},
            doc! {"a": 1, "b": "x"},
            doc! {"a": 2, "b": "say \"no\""},
            doc! {"a": 2_i64, "b": "x"},
            doc! {"a": 1, "bc": "x"},
            doc! {"a": 1, "b": "x", "c": [0.5, {"d": null}]},
            doc! {"é\n": true, "": f64::NAN},
            doc! {"$date": 1},
            doc! {"a": 1, "$ref": "x"},
            doc! {"a name that only just fits it": 1},
            doc! {"a name that is too long for one vector": 1},
        ];
        let encoded = documents.map(|it| [it.to_vec().unwrap(), vec![1; WIDTH]].concat());
        let values = encoded.iter();
        let values = Vec::from_iter(values.map(|it| Value::read(tag::DOCUMENT, it).unwrap()));
        for writer in [JsonWriter::default(), JsonWriter::CANONICAL] {
            for sample in &values {
                let alike = AlikeWriter::new(writer, *sample);
                let (mut ours, mut general) = (Vec::new(), Vec::new());
                for value in &values {
                    alike.write(&mut ours, *value).unwrap();
                    writer.write(&mut general, *value).unwrap();
                }
                assert_eq!(str::from_utf8(&ours), str::from_utf8(&general));
            }
        }
        assert_eq!(members_of(values[2]).map(|all| all.len()), Some(2));
    }
}
