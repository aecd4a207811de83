//! Reads the values of a CSV file in one target's spelling.

use std::io::{self, BufRead, BufReader};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::bufread::MultiGzDecoder;

use super::csv_fields::FieldReader;
use super::span::FileSpan;
use super::{Datum, Kept, StoredCells, StoredRows};
use crate::target::{BinaryStyle, CsvStyle, TextStyle, Type};
use crate::verify::input::{Number, spell};
use crate::verify::stored::StoredTable;

const BUFFER_BYTES: u64 = 128 << 10;
/// A batch ends with the line that takes it past this.
const BATCH_BYTES: usize = 64 << 10;

/// The lines in a span of a file.
pub struct CsvReader<'m> {
    fields: FieldReader<'m>,
    table: &'m StoredTable<'m>,
    style: &'m CsvStyle,
}

impl<'m> CsvReader<'m> {
    pub fn new(
        span: FileSpan,
        gzip: bool,
        table: &'m StoredTable<'m>,
        style: &'m CsvStyle,
    ) -> Self {
        let file = BufReader::with_capacity(
            (span.range.end - span.range.start).clamp(1, BUFFER_BYTES) as usize,
            span,
        );
        let text: Box<dyn BufRead + Send> = if gzip {
            Box::new(BufReader::new(MultiGzDecoder::new(file)))
        } else {
            Box::new(file)
        };
        Self {
            fields: FieldReader::new(text, table.columns.len(), style),
            table,
            style,
        }
    }

    pub fn check_header(&mut self) -> io::Result<()> {
        let columns = &self.table.columns;
        let mut same = true;
        let style = self.style;
        let read = self.fields.read_record(|index, name| {
            // Version 0.1 wrote every name as it is.
            let (found, name) = (name.unwrap_or_default(), columns[index].name);
            same &= found == name.as_bytes() || found == style.heading(name).as_bytes();
        });
        match read {
            Err(error) if error.kind() != io::ErrorKind::InvalidData => Err(error),
            Ok(1..) if same => Ok(()),
            _ => Err(io::Error::other("its header is not that of the manifest")),
        }
    }

    pub fn batch(&mut self) -> io::Result<Option<StoredRows>> {
        let table = self.table;
        let style = self.style;
        let mut columns: Vec<_> = table
            .columns
            .iter()
            .map(|column| Parser::new(column.ty))
            .collect();
        let mut filled = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES {
            let mut values = 0;
            let length = self.fields.read_record(|index, field| {
                values += u32::from(field.is_some());
                columns[index].push(field, style);
            })?;
            if length == 0 {
                break;
            }
            bytes += length;
            filled.push(values);
        }
        Ok((bytes > 0).then(|| StoredRows {
            columns: columns.into_iter().map(Parser::finish).collect(),
            filled,
        }))
    }
}

/// Reads the fields of one column, or the elements of its lists.
struct Parser<'m> {
    ty: &'m Type,
    cells: Vec<Kept>,
    store: Vec<u8>,
    elements: Option<Box<Parser<'m>>>,
}

impl<'m> Parser<'m> {
    fn new(ty: &'m Type) -> Self {
        let elements = if let Type::List { element } = ty {
            Some(Box::new(Self::new(element)))
        } else {
            None
        };
        Self {
            ty,
            cells: Vec::new(),
            store: Vec::new(),
            elements,
        }
    }

    fn finish(self) -> StoredCells {
        StoredCells::parsed(
            self.cells,
            self.store,
            self.elements
                .into_iter()
                .map(|elements| elements.finish())
                .collect(),
        )
    }

    #[inline]
    fn push(&mut self, field: Option<&[u8]>, style: &CsvStyle) {
        let cell = field.map_or(Some(Kept::Plain(Datum::Null)), |text| {
            self.parse(text, style)
        });
        self.cells
            .push(cell.unwrap_or(Kept::Plain(Datum::Unreadable)));
    }

    fn parse(&mut self, text: &[u8], style: &CsvStyle) -> Option<Kept> {
        let among = |words: &[String]| words.iter().position(|word| word.as_bytes() == text);
        let datum = match self.ty {
            Type::String | Type::Json => match (style.text, text) {
                (TextStyle::GuardBackslash, [b'\\', guarded @ ..]) => {
                    Datum::Bytes(guarded.starts_with(b"\\").then_some(guarded)?)
                }
                (TextStyle::AsciiOrUtf16Hex, [b'0', b'x', digits @ ..]) => {
                    let bytes = const_hex::decode(digits)
                        .ok()
                        .filter(|bytes| bytes.len().is_multiple_of(2))?;
                    let units: Vec<_> = bytes
                        .as_chunks()
                        .0
                        .iter()
                        .copied()
                        .map(u16::from_le_bytes)
                        .collect();
                    return Some(
                        Datum::Bytes(String::from_utf16(&units).ok()?.as_bytes())
                            .keep(&mut self.store),
                    );
                }
                (TextStyle::AsciiOrUtf16Hex, [] | [b' ', ..] | [.., b' '] | [b'0', b'X', ..]) => {
                    return None;
                }
                (TextStyle::AsciiOrUtf16Hex, _)
                    if !text.iter().all(|byte| matches!(byte, b' '..=b'~')) =>
                {
                    return None;
                }
                _ => Datum::Bytes(text),
            },
            Type::ObjectId | Type::Uuid => Datum::Bytes(text),
            Type::Int { bits: 32 } => {
                Datum::Int(str::from_utf8(text).ok()?.parse::<i32>().ok()?.into())
            }
            Type::Int { .. } => Datum::Int(str::from_utf8(text).ok()?.parse().ok()?),
            Type::Double => Datum::double(match among(&style.non_finite) {
                Some(word) => [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][word],
                None => str::from_utf8(text)
                    .ok()?
                    .parse()
                    .ok()
                    .filter(|double: &f64| double.is_finite())?,
            }),
            Type::Decimal { .. } if self.ty.is_wide_decimal() => Datum::wide(text),
            Type::Decimal { scale, .. } => Datum::Units(Number::parse(text)?.units(*scale)?),
            Type::Bool => Datum::Int(among(&style.bools)? as i64),
            Type::Day if text.len() == "YYYY-MM-DD".len() => {
                Datum::Int(spell::parse_micros(text)? / self.ty.micros_a_unit()?)
            }
            Type::Day => return None,
            Type::Date | Type::MicroDate => {
                Datum::Int(spell::parse_micros(match (style.iso_dates, text) {
                    (true, [time @ .., b'Z']) if time.get(10) == Some(&b'T') => time,
                    (false, _) if text.get(10) == Some(&b' ') => text,
                    _ => return None,
                })?)
            }
            Type::Binary => {
                let bytes = match style.binary {
                    BinaryStyle::PrefixedHex => {
                        const_hex::decode(text.strip_prefix(b"\\x")?).ok()?
                    }
                    BinaryStyle::Hex => const_hex::decode(text).ok()?,
                    BinaryStyle::Base64 => BASE64_STANDARD.decode(text).ok()?,
                };
                return Some(Datum::Bytes(&bytes).keep(&mut self.store));
            }
            Type::List { .. } => {
                self.array_literal(text, style)
                    .filter(|(_, after)| after.is_empty())?
                    .0
            }
            Type::Struct { .. } => return None,
        };
        Some(datum.keep(&mut self.store))
    }

    /// Reads a PostgreSQL array, such as `{1,NULL}` or `{"a\"b"}`, from the start of `text`.
    fn array_literal<'t>(
        &mut self,
        text: &'t [u8],
        style: &CsvStyle,
    ) -> Option<(Datum<'static>, &'t [u8])> {
        let elements = self.elements.as_mut()?;
        let first = elements.cells.len();
        let mut rest = text.strip_prefix(b"{")?;
        while rest.first()? != &b'}' {
            if elements.cells.len() > first {
                rest = rest.strip_prefix(b",")?;
            }
            rest = elements.array_element(rest, style)?;
        }
        Some((Datum::List(first, elements.cells.len()), &rest[1..]))
    }

    fn array_element<'t>(&mut self, text: &'t [u8], style: &CsvStyle) -> Option<&'t [u8]> {
        match text.first()? {
            b'{' => {
                let (list, after) = self.array_literal(text, style)?;
                self.cells.push(Kept::Plain(list));
                Some(after)
            }
            b'"' => {
                let mut rest = text[1..].iter();
                let mut element = Vec::new();
                loop {
                    match rest.next()? {
                        b'"' => break,
                        b'\\' => element.push(*rest.next()?),
                        byte => element.push(*byte),
                    }
                }
                self.push(Some(&element), style);
                Some(rest.as_slice())
            }
            _ => {
                let (word, after) =
                    text.split_at(text.iter().position(|byte| b",{}\"\\".contains(byte))?);
                // PostgreSQL trims a bare word, and refuses an empty one.
                let word = Some(word.trim_ascii()).filter(|word| !word.is_empty())?;
                self.push((!word.eq_ignore_ascii_case(b"null")).then_some(word), style);
                Some(after)
            }
        }
    }
}
