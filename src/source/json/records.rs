//! Reads the members of one array or map within JSON as documents, for `--records`.
//!
//! The objects around the records are stepped through and never built, so only one record is in
//! memory at a time. A file can have several such objects, as the pages of an API's answer do.

use std::sync::atomic::Ordering;

use super::attempt::attempt;
use super::syntax::{Parsed, SyntaxFault, byte, expected, fault, line_breaks, space};
use super::typed::Typed;
use super::{parse, string};
use crate::document::{Value, close_document, open_document, tag};
use crate::error::Result;
use crate::source::damage::salvage::{Loss, Remedy, Track};
use crate::source::format::Opened;
use crate::source::raw_chunk::{END, RawChunk, RawChunks};
use crate::source::reading::{Cutter, Reading};
use crate::source::resources::CHUNK_BYTES;

/// The path of the file's outermost object.
const ROOT: &str = ".";

pub struct RecordReader<'a> {
    reading: Reading<'a>,
    opened: Opened,
    cutter: Cutter,
    path: &'a str,
    /// For each object around the records that is open, what is left of the path within it.
    open: Vec<&'a str>,
    /// Among the records: the bracket that ends them.
    closer: Option<u8>,
    /// Whether the outermost objects stand in an array.
    in_array: bool,
    /// Whether the current outermost object has had the path, and the fields that it had instead.
    is_found: bool,
    other_fields: Vec<String>,
    has_begun: bool,
    has_ended: bool,
    line: u64,
    sound: u64,
    value: Vec<u8>,
}

impl<'a> RecordReader<'a> {
    pub fn new(reading: Reading<'a>, opened: Opened) -> Self {
        Self {
            cutter: Cutter::new(reading.file.parts.start, &reading),
            path: reading.file.records.as_deref().unwrap_or(ROOT),
            reading,
            opened,
            open: Vec::new(),
            closer: None,
            in_array: false,
            is_found: true,
            other_fields: Vec::new(),
            has_begun: false,
            has_ended: false,
            line: 1,
            sound: 0,
            value: Vec::new(),
        }
    }

    fn advance(&mut self, len: usize) {
        self.line += line_breaks(&self.opened.reader.ahead()[..len]);
        self.opened.reader.advance(len);
    }

    /// Runs a step of the parser that gives its end, and moves there.
    fn take(&mut self, step: impl FnMut(&[u8]) -> Parsed<usize>) -> Parsed<()> {
        let len = attempt(&mut self.opened.reader, step, |end| *end)?;
        self.advance(len);
        Ok(())
    }

    /// Moves to the next token, and gives its first byte.
    fn peek(&mut self) -> Parsed<u8> {
        self.take(|text| space(text, 0))?;
        match self.opened.reader.ahead().first() {
            Some(first) => Ok(*first),
            None => expected(&[], 0, "more"),
        }
    }

    /// Takes one token, field or record.
    fn step(&mut self) -> Parsed<()> {
        if self.closer.is_none() && self.open.is_empty() {
            return self.enter_outermost();
        }
        let next = self.peek()?;
        match self.closer {
            _ if next == b',' => self.advance(1),
            Some(closer) if next == closer => {
                self.closer = None;
                self.advance(1);
            }
            Some(closer) => self.read_record(closer)?,
            None if next == b'}' => {
                self.open.pop();
                self.advance(1);
            }
            None => self.read_field()?,
        }
        Ok(())
    }

    fn enter_outermost(&mut self) -> Parsed<()> {
        let before = self.in_array;
        let mut in_array = false;
        self.take(|text| {
            in_array = before;
            parse::gap(text, 0, &mut in_array)
        })?;
        self.in_array = in_array;
        if self.opened.reader.ahead().is_empty() {
            self.has_ended = true;
            if !self.has_begun {
                return fault(0, "the file is empty, so it has no records either");
            }
            return if in_array {
                fault(0, "the text ends before the array's closing bracket")
            } else {
                Ok(())
            };
        }
        self.has_begun = true;
        if self.path == ROOT && in_array {
            return fault(0, "the file is an array already, so it needs no --records");
        } else if self.path == ROOT {
            self.closer = Some(b'}');
        } else {
            self.open.push(self.path);
            self.is_found = false;
            self.other_fields.clear();
        }
        self.advance(1);
        Ok(())
    }

    /// Reads a field's name and its colon.
    fn read_key(&mut self) -> Parsed<Vec<u8>> {
        let mut key = Vec::new();
        self.take(|text| {
            key.clear();
            read_key(text, &mut key)
        })?;
        Ok(key)
    }

    /// Enters a field of an object around the records if it is on the path, and else skips it.
    fn read_field(&mut self) -> Parsed<()> {
        let key = self.read_key()?;
        let key = String::from_utf8_lossy(&key);
        // A name can have dots of its own.
        let rest = self.open.last().and_then(|path| path.strip_prefix(&*key));
        match (rest, self.peek()?) {
            (Some(""), opener @ (b'[' | b'{')) => {
                self.closer = Some(if opener == b'[' { b']' } else { b'}' });
                self.is_found = true;
                self.advance(1);
            }
            (Some(rest), b'{') if rest.starts_with('.') => {
                self.open.push(&rest[1..]);
                self.other_fields.clear();
                self.advance(1);
            }
            (rest, first) => {
                // A last page can have null for no records.
                self.is_found |= rest == Some("") && first == b'n';
                if matches!(first, b'[' | b'{') && self.other_fields.len() < 5 {
                    self.other_fields.push(key.escape_debug().to_string());
                }
                self.skip_value()?;
            }
        }
        Ok(())
    }

    /// Steps over a value of any size, by its brackets and strings alone.
    fn skip_value(&mut self) -> Parsed<()> {
        let mut depth = 0_u64;
        let mut scratch = Vec::new();
        loop {
            match self.peek()? {
                b',' | b'}' if depth == 0 => return Ok(()),
                b']' | b')' if depth == 0 => return fault(0, "expected a comma or }"),
                b'"' | b'\'' | b'`' => {
                    self.take(|text| {
                        scratch.resize(4, 0);
                        string::quoted(text, 0, &mut scratch, 0)
                    })?;
                    continue;
                }
                b'{' | b'[' | b'(' => depth += 1,
                b'}' | b']' | b')' => depth -= 1,
                _ => {}
            }
            self.advance(1);
        }
    }

    fn read_record(&mut self, closer: u8) -> Parsed<()> {
        let offset = self.opened.reader.offset();
        let key = if closer == b'}' {
            Some(self.read_key()?)
        } else {
            None
        };
        let mut bytes = std::mem::take(&mut self.value);
        let mut own_tag = 0;
        self.take(|text| {
            bytes.clear();
            let end;
            (own_tag, end) = parse::member(text, 0, &mut bytes, closer)?;
            Ok(end)
        })?;
        if own_tag == tag::DOCUMENT && key.is_none() {
            self.cutter.push(offset, &bytes);
        } else {
            self.cutter
                .push(offset, &as_document(key.as_deref(), own_tag, &bytes));
        }
        self.value = bytes;
        self.sound += 1;
        Ok(())
    }

    /// Fails, or else skips the rest of the file: past damage, nothing tells where the records are.
    fn give_up(&mut self, fault: &SyntaxFault) -> Result<()> {
        let reader = &mut self.opened.reader;
        if fault.is_near_end(reader.ahead()) {
            self.reading.check_end(reader, self.sound)?;
        }
        let location = fault.locate(reader.ahead(), self.line, reader.offset());
        let what = fault.describe(&location);
        let remedy = if fault.at < reader.ahead().len() {
            Remedy::Correct
        } else {
            Remedy::Copy
        };
        self.reading.tolerate(location, &what, self.sound, remedy)?;
        let track = Track::Read(self.reading.file.parts.start);
        // What is skipped can lie outside the records, so it is counted and not saved.
        loop {
            self.reading.resources.check_cancel()?;
            let offset = reader.offset();
            let skipped = reader.fill(CHUNK_BYTES);
            let len = skipped.len();
            self.reading.lose(Loss {
                skipped,
                save: false,
                ..Loss::at(track, offset, &what)
            })?;
            reader.advance(len);
            if reader.fill(1).is_empty() {
                break;
            }
        }
        self.has_ended = true;
        Ok(())
    }
}

impl RawChunks for RecordReader<'_> {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        while !self.has_ended {
            self.reading.resources.check_cancel()?;
            let reached = self.opened.position.load(Ordering::Relaxed);

            if let Some(raw) = self.cutter.cut(self.opened.reader.offset(), reached) {
                return Ok(Some(raw));
            }
            if let Err(fault) = self.step() {
                self.give_up(&fault)?;
            } else if !self.is_found && self.open.is_empty() {
                let mut problem = format!(
                    "the object that ends in line {} has no array or map at {}",
                    self.line, self.path
                );
                if !self.other_fields.is_empty() {
                    problem += &format!(
                        "; give --records another path, as by way of {}",
                        self.other_fields.join(", ")
                    );
                }
                return Err(self.reading.refusal(&problem));
            }
        }
        self.reading
            .check_end(&mut self.opened.reader, self.sound)?;
        Ok(self.cutter.cut(END, END))
    }
}

/// Appends a field's name without its NUL, and ends after the colon.
fn read_key(text: &[u8], key: &mut Vec<u8>) -> Parsed<usize> {
    let end = space(text, string::key(text, 0, key)?)?;
    key.pop();
    if byte(text, end) != b':' {
        return expected(text, end, "a colon after the field's name");
    }
    Ok(end + 1)
}

/// A record as a document. A map's key is its `_id`, or its `_key` if it has an `_id` of its own.
/// What is no object stands in the field `value`.
fn as_document(key: Option<&[u8]>, own_tag: u8, bytes: &[u8]) -> Vec<u8> {
    let value = Value::read(own_tag, bytes).ok();
    let object = value.filter(|value| value.tag == tag::DOCUMENT);
    let mut out = Vec::with_capacity(bytes.len() + 64);
    let start = open_document(&mut out);
    if let Some(key) = key {
        let has_id = object.is_some_and(|object| matches!(object.get(b"_id"), Ok(Some(_))));
        out.push(tag::STRING);
        out.extend_from_slice(if has_id { b"_key\0" } else { b"_id\0" });
        Typed::String(key).write(&mut out);
    }
    if object.is_some() {
        out.extend_from_slice(&bytes[4..bytes.len() - 1]);
    } else {
        out.push(own_tag);
        out.extend_from_slice(b"value\0");
        out.extend_from_slice(bytes);
    }
    close_document(&mut out, start);
    out
}
