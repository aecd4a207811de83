//! Splits CSV into records and fields with the `csv` crate's core, which shares nothing with the
//! writer.
//!
//! The core tells how many bytes each field took, and so whether it stood in quotes: `NULL` is not
//! `"NULL"`. It also forgives stray quotes and blank lines, which a database would not, so each
//! field's bytes must be just what its text needs.

use std::io::{self, BufRead, Read};

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

use crate::target::CsvStyle;

/// A longer line is read in pieces, and a longer field's room is given back.
const LONG_BYTES: usize = 1 << 20;

pub struct FieldReader<'m> {
    text: Box<dyn BufRead + Send>,
    parser: Reader,
    columns: usize,
    style: &'m CsvStyle,
    /// Up to the next line break, which may be within a field, or a piece of a long line.
    line: Vec<u8>,
    /// Room for the current field's text.
    field: Vec<u8>,
}

/// How much of the current field has been read.
#[derive(Default)]
struct FieldSoFar {
    is_quoted: bool,
    file_bytes: usize,
    text_bytes: usize,
}

impl<'m> FieldReader<'m> {
    pub fn new(text: Box<dyn BufRead + Send>, columns: usize, style: &'m CsvStyle) -> Self {
        let parser = ReaderBuilder::new()
            .terminator(Terminator::Any(b'\n'))
            .build();
        Self {
            text,
            parser,
            columns,
            style,
            line: Vec::new(),
            field: Vec::new(),
        }
    }

    /// Hands over each field of the next record, `None` for NULL. Gives the record's length, which
    /// is 0 at the end.
    pub fn read_record(&mut self, mut take: impl FnMut(usize, Option<&[u8]>)) -> io::Result<usize> {
        let mut length = 0;
        let mut column = 0;
        let mut so_far = FieldSoFar::default();
        while self.next_line(length > 0)? {
            length += self.line.len();
            let room = so_far.text_bytes + self.line.len() + 1;
            if self.field.len() < room {
                self.field.resize(room, 0);
            }
            let mut rest = &self.line[..];
            while let [first, ..] = rest {
                so_far.is_quoted |= so_far.file_bytes == 0 && *first == b'"';
                let (result, read, written) = self
                    .parser
                    .read_field(rest, &mut self.field[so_far.text_bytes..]);
                let last_bytes;
                (last_bytes, rest) = rest.split_at(read);
                so_far.file_bytes += read;
                so_far.text_bytes += written;
                let ReadFieldResult::Field { record_end } = result else {
                    continue;
                };
                let text = &self.field[..so_far.text_bytes];
                if record_end != (column + 1 == self.columns) || !so_far.spells(text, last_bytes) {
                    return Err(wrong_fields());
                }
                let is_null = !so_far.is_quoted && text == self.style.null.as_bytes();
                take(column, if is_null { None } else { Some(text) });
                if record_end {
                    if length > LONG_BYTES {
                        self.field = Vec::new();
                    }
                    return Ok(length);
                }
                column += 1;
                so_far = FieldSoFar::default();
            }
        }
        if length == 0 {
            Ok(0)
        } else {
            Err(wrong_fields())
        }
    }

    /// Says whether there is a line. `in_field` tells that it continues a quoted text.
    fn next_line(&mut self, in_field: bool) -> io::Result<bool> {
        let starts_line = self.line.ends_with(b"\n");
        self.line.clear();
        let mut most = LONG_BYTES as u64;
        // After a digit or letter, a cut parts neither a character nor a field's closing signs.
        while (&mut self.text)
            .take(most)
            .read_until(b'\n', &mut self.line)?
            > 0
            && !matches!(self.line[..], [.., b'\n' | b'0'..=b'9' | b'a'..=b'z'])
        {
            most = 1;
        }
        simdutf8::basic::from_utf8(&self.line).map_err(|_| invalid("a line is not UTF-8"))?;
        if in_field && starts_line && self.style.guard_end_marker {
            if matches!(&self.line[..], b"\\.\n" | b"\\.\r\n") {
                return Err(invalid(
                    "a value has a line that psql takes for the end of the data",
                ));
            }
            // The writer hides such a line by leaving the quotes for its dot, as only PostgreSQL
            // allows.
            if self.line.starts_with(br#"\".""#) {
                self.line.splice(1..4, *b".");
            }
        }
        Ok(!self.line.is_empty())
    }
}

impl FieldSoFar {
    /// Whether the file has the field's text, its comma or line break, and nothing else.
    fn spells(&self, text: &[u8], last_bytes: &[u8]) -> bool {
        if self.is_quoted {
            let quotes = memchr::memchr_iter(b'"', text).count();
            matches!(last_bytes, [.., b'"', _]) && self.file_bytes == text.len() + quotes + 3
        } else {
            text.iter().all(|byte| *byte != b'"') && self.file_bytes == text.len() + 1
        }
    }
}

fn wrong_fields() -> io::Error {
    invalid("a line does not have one field for each column")
}

fn invalid(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::Target;

    /// The fields of the first record, in a file of two columns for PostgreSQL.
    fn fields(text: &'static str) -> io::Result<Vec<Option<String>>> {
        let style = Target::Postgres.dialect().csv();
        let mut found = Vec::new();
        FieldReader::new(Box::new(text.as_bytes()), 2, &style).read_record(|_, field| {
            found.push(field.map(|text| String::from_utf8_lossy(text).into_owned()));
        })?;
        Ok(found)
    }

    #[test]
    fn quotes_tell_a_text_from_null() {
        assert_eq!(
            fields("NULL,\"NULL\"\n").unwrap(),
            [None, Some("NULL".into())]
        );
        let guarded = fields("\"a\"\"\n\\\".\"\nb\",\n").unwrap();
        assert_eq!(guarded, [Some("a\"\n\\.\nb".into()), Some(String::new())]);
    }

    #[test]
    fn what_a_database_would_refuse_is_refused() {
        let malformed = [
            "1\n",
            "1,2,3\n",
            "1,2",
            "\n1,2\n",
            "1,\"a\"b\n",
            "1,a\"b\n",
            "1,\"a\n",
            "1,\"\n\\.\n\"\n",
        ];
        for text in malformed {
            assert!(fields(text).is_err(), "{text:?}");
        }
    }
}
