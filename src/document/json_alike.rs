//! Spells many subdocuments that have the same names and types, as the keys of a collection do.
//!
//! The names are spelled once, from a sample. A subdocument that differs from it is left to the
//! general writer, so the text is the same either way.

use super::json::{JsonWriter, container};
use super::short_bytes::ShortBytes;
use super::walk::{Malformed, Value};

/// A [`JsonWriter`] that is quicker for subdocuments like its sample.
pub struct AlikeWriter {
    writer: JsonWriter,
    /// Empty if the sample has a name that is long, or that starts with `$`.
    members: Vec<Member>,
}

struct Member {
    tag: u8,
    /// The name and the zero after it, as in BSON.
    key: ShortBytes,
    /// From the brace or comma before the name to the colon.
    spelling: ShortBytes,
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
            if cursor.tag() != Some(member.tag) || !member.key.opens(cursor.ahead()) {
                break;
            }
            cursor.advance(member.key.size());
            member.spelling.append_to(out);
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

fn members_of(sample: Value) -> Option<Vec<Member>> {
    // With nothing written for the values, the text is that of the names.
    let (mut text, mut ends) = (Vec::new(), Vec::new());
    let is_spellable = |_: &[u8]| false;
    let spelled = container(&mut text, sample, 0, is_spellable, |text, tag, cursor| {
        ends.push(text.len());
        cursor.value(tag).map(drop)
    });
    spelled.ok()??;
    let mut members = Vec::new();
    let mut start = 0;
    for (element, end) in sample.elements().zip(ends) {
        let (key, value) = element.ok()?;
        members.push(Member {
            tag: value.tag,
            key: ShortBytes::new(&[key, &[0]].concat())?,
            spelling: ShortBytes::new(&text[start..end])?,
        });
        start = end;
    }
    Some(members)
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
            doc! {"a name that only just fits.": 1},
            doc! {"a name that is too long for one vector": 1},
        ];
        let encoded = documents.map(|it| [it.to_vec().unwrap(), vec![1; 32]].concat());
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
