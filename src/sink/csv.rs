//! Writes rows as CSV in one target's spelling.
//!
//! The `csv` crate's writer cannot serve: it chooses quotes by a field's bytes, so it could not
//! tell NULL from the text `"NULL"`. A batch is stored by column, so rows are put together in small
//! blocks, and a run of NULLs is one copy.

use std::ops::Range;

use crate::append::Append;
use crate::document::{Finite, spell};
use crate::plan::Column;
use crate::shred::{ColumnView, Records, width};
use crate::target::{BinaryStyle, CsvStyle, Target, TextStyle, Type};

/// Rows are written in blocks, for each of which it is first noted which columns each row has.
pub const BLOCK_ROWS: usize = 256;
/// Texts up to this long are checked and copied as one fixed-size window.
const WINDOW: usize = 32;

pub fn header(style: &CsvStyle, columns: &[Column]) -> Vec<u8> {
    let mut line = Vec::new();
    for column in columns {
        quoted(&mut line, style.heading(&column.name).as_bytes());
        line.push(b',');
    }
    end_line(&mut line);
    line
}

/// One scalar value, as [`ColumnView::for_each_value`] gives it, for people to read.
pub fn plain_text(ty: &Type, value: &[u8]) -> String {
    let mut text = Vec::new();
    match (ty, width(ty)) {
        (Type::Binary, _) => write_binary(value, BinaryStyle::PrefixedHex, &mut text),
        (Type::Bool, _) => return (value[0] == 1).to_string(),
        (_, None) => text.extend_from_slice(value),
        (_, width) => write_value(
            ty,
            &mut Records { data: value, width },
            &Target::Postgres.dialect().csv(),
            &mut text,
        ),
    }
    String::from_utf8_lossy(&text).into()
}

/// Writes the rows of one group, in order.
pub struct CsvLines<'a> {
    style: &'a CsvStyle,
    columns: Vec<ColumnCursor<'a>>,
    /// The word for NULL and a comma, once for each column and then some, to cut any gap from.
    nulls: Vec<u8>,
    /// A bit for each column without nulls.
    dense: Vec<u64>,
    /// A bit for each cell of the block that has a value.
    present: Vec<u64>,
}

struct ColumnCursor<'a> {
    ty: &'a Type,
    records: Records<'a>,
    rows: Option<&'a [u32]>,
    repeats: Option<RepeatedKey<'a>>,
    /// For a list: the repetition and definition levels to come.
    levels: (&'a [u8], &'a [u8]),
}

/// A parent's key, which is spelled once for all the rows of its run.
struct RepeatedKey<'a> {
    /// The lengths of the runs to come.
    runs: std::slice::Iter<'a, u32>,
    /// The rows left in this run.
    left: u32,
    /// Its spelling, and then padding for a copy of fixed size.
    text: Vec<u8>,
    len: usize,
}

impl<'a> CsvLines<'a> {
    pub fn new(style: &'a CsvStyle, columns: &'a [Column], views: &'a [ColumnView]) -> Self {
        let cursors = columns.iter().zip(views).map(|(column, view)| {
            let ty = &column.shape.ty;
            let leaf = view.leaves().first();
            ColumnCursor {
                ty,
                records: Records {
                    data: leaf.map_or(view.records().data, |leaf| &leaf.data),
                    width: width(ty.leaves()[0]),
                },
                rows: view.present(),
                repeats: view.repeats().map(|repeats| RepeatedKey {
                    runs: repeats.iter(),
                    left: 0,
                    text: Vec::new(),
                    len: 0,
                }),
                levels: leaf.map_or((&[], &[]), |leaf| (&leaf.repetitions, &leaf.definitions)),
            }
        });
        let mut dense = vec![0; columns.len().div_ceil(64)];
        for (at, view) in views.iter().enumerate() {
            if view.present().is_none() {
                dense[at / 64] |= 1 << (at % 64);
            }
        }
        let nulls = format!("{},", style.null)
            .repeat(columns.len() + 2 * WINDOW)
            .into();
        Self {
            style,
            columns: cursors.collect(),
            nulls,
            dense,
            present: Vec::new(),
        }
    }

    pub fn write(&mut self, block: Range<usize>, out: &mut Vec<u8>) {
        let words = self.dense.len();
        self.present.clear();
        for _ in block.clone() {
            self.present.extend_from_slice(&self.dense);
        }
        for (at, rows) in self
            .columns
            .iter_mut()
            .enumerate()
            .filter_map(|(at, column)| Some((at, column.rows.as_mut()?)))
        {
            while let Some(row) = rows
                .first()
                .map(|row| *row as usize)
                .filter(|row| *row < block.end)
            {
                self.present[(row - block.start) * words + at / 64] |= 1 << (at % 64);
                *rows = &rows[1..];
            }
        }
        let null = self.style.null.len() + 1;
        for row in self.present.chunks(words) {
            let mut next = 0;
            for (word, bits) in row.iter().enumerate() {
                let mut bits = *bits;
                // Each turn takes the lowest bit, which is the next column with a value.
                while bits != 0 {
                    let at = 64 * word + bits.trailing_zeros() as usize;
                    if at > next {
                        copy_start::<{ 2 * WINDOW }>(out, &self.nulls, (at - next) * null);
                    }
                    self.columns[at].write_next(self.style, out);
                    out.push(b',');
                    (next, bits) = (at + 1, bits & (bits - 1));
                }
            }
            copy_start::<{ 2 * WINDOW }>(out, &self.nulls, (self.columns.len() - next) * null);
            end_line(out);
        }
    }
}

impl ColumnCursor<'_> {
    #[inline(always)]
    fn write_next(&mut self, style: &CsvStyle, out: &mut Vec<u8>) {
        let Some(RepeatedKey {
            runs,
            left,
            text,
            len,
        }) = &mut self.repeats
        else {
            return match self.ty {
                Type::List { element } => self.write_list(element, style, out),
                ty => write_value(ty, &mut self.records, style, out),
            };
        };
        if *left == 0 {
            *left = runs.next().copied().unwrap_or(1);
            text.clear();
            write_value(self.ty, &mut self.records, style, text);
            *len = text.len();
            text.extend_from_slice(&[0; 2 * WINDOW]);
        }
        *left -= 1;
        copy_start::<{ 2 * WINDOW }>(out, text, *len);
    }

    /// A list of scalars as a PostgreSQL array: `{"a","b",NULL}`.
    fn write_list(&mut self, element: &Type, style: &CsvStyle, out: &mut Vec<u8>) {
        const NULL_ELEMENT: u8 = 2;
        let (repetitions, definitions) = self.levels;
        let len = 1 + repetitions
            .iter()
            .skip(1)
            .take_while(|level| **level > 0)
            .count();
        self.levels = (&repetitions[len..], &definitions[len..]);
        let mut list = vec![b'{'];
        let mut item = Vec::new();
        for definition in definitions[..len]
            .iter()
            .filter(|level| **level >= NULL_ELEMENT)
        {
            if list.len() > 1 {
                list.push(b',');
            }
            match element {
                _ if *definition == NULL_ELEMENT => list.extend_from_slice(b"NULL"),
                Type::Int { .. } | Type::Double | Type::Bool => {
                    write_value(element, &mut self.records, style, &mut list)
                }
                _ => {
                    item.clear();
                    match element {
                        Type::String => {
                            item.extend_from_slice(&self.records.next().unwrap_or(&[0; 4])[4..])
                        }
                        _ => write_value(element, &mut self.records, style, &mut item),
                    }
                    list.push(b'"');
                    for byte in &item {
                        if matches!(byte, b'"' | b'\\') {
                            list.push(b'\\');
                        }
                        list.push(*byte);
                    }
                    list.push(b'"');
                }
            }
        }
        list.push(b'}');
        quoted(out, &list);
    }
}

#[inline(always)]
fn write_value(ty: &Type, records: &mut Records, style: &CsvStyle, out: &mut Vec<u8>) {
    #[inline(always)]
    fn fixed<const N: usize>(record: &[u8]) -> [u8; N] {
        record.first_chunk().copied().unwrap_or([0; N])
    }

    let ahead = records.data;
    let Some(record) = records.next() else { return };
    match *ty {
        Type::Int { bits: 32 } => spell::int(out, i32::from_le_bytes(fixed(record)).into()),
        Type::Int { .. } => spell::int(out, i64::from_le_bytes(fixed(record))),
        Type::Double => match f64::from_le_bytes(fixed(record)) {
            double if double.is_finite() => spell::double(out, double),
            double if double.is_nan() => out.extend_from_slice(style.non_finite[0].as_bytes()),
            double => {
                out.extend_from_slice(style.non_finite[1 + usize::from(double < 0.0)].as_bytes())
            }
        },
        Type::Decimal { scale, .. } => match records.width {
            Some(8) => {
                Finite::scaled(i64::from_le_bytes(fixed(record)).into(), scale).write_plain(out)
            }
            Some(_) => Finite::scaled(i128::from_le_bytes(fixed(record)), scale).write_plain(out),
            None => out.extend_from_slice(&record[4..]),
        },
        Type::Date => {
            out.put(spell::date(
                i64::from_le_bytes(fixed(record)),
                if style.iso_dates { b'T' } else { b' ' },
            ));
            if style.iso_dates {
                out.push(b'Z');
            }
        }
        Type::MicroDate => {
            let micros = i64::from_le_bytes(fixed(record));
            let separator = if style.iso_dates { b'T' } else { b' ' };
            out.put(spell::date(micros.div_euclid(1000), separator));
            let rest = micros.rem_euclid(1000);
            out.put([rest / 100, rest / 10 % 10, rest % 10].map(|digit| b'0' + digit as u8));
            if style.iso_dates {
                out.push(b'Z');
            }
        }
        Type::Day => {
            let millis = i64::from(i32::from_le_bytes(fixed(record))) * 86_400_000;
            out.extend_from_slice(&spell::date(millis, b' ')[.."YYYY-MM-DD".len()]);
        }
        Type::Bool => match style.bools[usize::from(record[0])].as_bytes() {
            [digit] => out.push(*digit),
            word => out.extend_from_slice(word),
        },
        Type::ObjectId => out.put(spell::object_id(fixed(record))),
        Type::Uuid => out.put(spell::uuid(fixed(record))),
        Type::Binary => write_binary(&record[4..], style.binary, out),
        _ if is_short_and_plain(&ahead[4..], record.len() - 4, style.text) => {
            out.push(b'"');
            copy_start::<WINDOW>(out, &ahead[4..], record.len() - 4);
            out.push(b'"');
        }
        _ => write_text(&record[4..], style, out),
    }
}

/// Whether a text, which `ahead` starts with, is short and stands in quotes as it is.
#[inline(always)]
fn is_short_and_plain(ahead: &[u8], len: usize, style: TextStyle) -> bool {
    const KEPT: [[u8; WINDOW]; 2] = [[0xFF; WINDOW], [0; WINDOW]];
    let (Some(window), ..=WINDOW, false) = (
        ahead.first_chunk::<WINDOW>(),
        len,
        style == TextStyle::AsciiOrUtf16Hex,
    ) else {
        return false;
    };
    // A mask of `len` ones hides the bytes past the text, so all are tested with no branch.
    let kept = &KEPT.as_flattened()[WINDOW - len..][..WINDOW];
    !(0..WINDOW).fold(false, |any, at| {
        any | (window[at] & kept[at] == b'"') | (window[at] & kept[at] == b'\\')
    })
}

#[inline(never)]
fn write_text(text: &[u8], style: &CsvStyle, out: &mut Vec<u8>) {
    out.push(b'"');
    match style.text {
        TextStyle::GuardBackslash if text.starts_with(b"\\") => out.push(b'\\'),
        TextStyle::AsciiOrUtf16Hex if !is_safe_ascii(text) => {
            let units: Vec<_> = String::from_utf8_lossy(text)
                .encode_utf16()
                .map(u16::to_le_bytes)
                .collect();
            out.extend_from_slice(b"0x");
            spell::hex(out, units.as_flattened());
            return out.push(b'"');
        }
        _ => {}
    }
    let mut copied = 0;
    for at in memchr::memchr2_iter(b'"', b'\\', text) {
        if text[at] == b'"' {
            out.extend_from_slice(&text[copied..=at]);
            copied = at;
        } else if style.guard_end_marker
            && matches!(
                (&text[..at], &text[at..]),
                ([.., b'\n'], [_, b'.', b'\n' | b'\r', ..])
            )
        {
            out.extend_from_slice(&text[copied..at]);
            out.extend_from_slice(br#"\".""#);
            copied = at + 2;
        }
    }
    out.extend_from_slice(&text[copied..]);
    out.push(b'"');
}

fn is_safe_ascii(text: &[u8]) -> bool {
    !matches!(text, [] | [b' ', ..] | [.., b' '] | [b'0', b'x' | b'X', ..])
        && text
            .iter()
            .fold(true, |all, byte| all & (0x20..0x7F).contains(byte))
}

fn write_binary(bytes: &[u8], style: BinaryStyle, out: &mut Vec<u8>) {
    out.extend_from_slice(if style == BinaryStyle::PrefixedHex {
        br"\x"
    } else {
        b"\""
    });
    if style == BinaryStyle::Base64 {
        spell::base64(out, bytes)
    } else {
        spell::hex(out, bytes)
    }
    if style != BinaryStyle::PrefixedHex {
        out.push(b'"');
    }
}

fn quoted(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    for piece in text.split_inclusive(|byte| *byte == b'"') {
        out.extend_from_slice(piece);
        if piece.ends_with(b"\"") {
            out.push(b'"');
        }
    }
    out.push(b'"');
}

/// Appends the first `len` bytes. A move of a fixed size, cut back afterwards, is quicker than a
/// call to `memcpy`.
#[inline(always)]
fn copy_start<const N: usize>(out: &mut Vec<u8>, bytes: &[u8], len: usize) {
    match bytes.first_chunk::<N>() {
        Some(window) if len <= N => _ = out.put_first(window, len),
        _ => out.extend_from_slice(&bytes[..len]),
    }
}

/// Turns the last comma into the end of the line.
#[inline(always)]
fn end_line(out: &mut [u8]) {
    if let Some(last) = out.last_mut() {
        *last = b'\n';
    }
}
