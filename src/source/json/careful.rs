//! Parses JSON one document at a time, counting lines, so as to name the place of a fault or to skip it.

use std::sync::atomic::Ordering;

use super::split::{LOOK_BYTES, Layout};
use super::{Fault, Parsed, fault, line_breaks, parse};
use crate::document::MAX_DOCUMENT_BYTES;
use crate::error::Result;
use crate::source::format::Opened;
use crate::source::piece::{Cutter, END, Piece, Pieces, Reading};
use crate::source::salvage::{Loss, Track};

/// The longest text of one document.
const MAX_TEXT_BYTES: usize = 2 * MAX_DOCUMENT_BYTES;

pub struct Careful<'a> {
    reading: Reading<'a>,
    opened: Opened,
    cutter: Cutter,
    /// Known from the first document on.
    layout: Option<Layout>,
    in_array: bool,
    line: u64,
    sound: u64,
}

impl<'a> Careful<'a> {
    pub fn new(reading: Reading<'a>, opened: Opened) -> Self {
        let cutter = Cutter::new(reading.file.parts.start, &reading);
        Self { reading, opened, cutter, layout: None, in_array: false, line: 1, sound: 0 }
    }

    fn advance(&mut self, len: usize) {
        self.line += line_breaks(&self.opened.reader.ahead()[..len]);
        self.opened.reader.advance(len);
    }

    /// Runs `step` on more and more text, until it stops short of the end.
    fn attempt(&mut self, mut step: impl FnMut(&[u8]) -> Parsed<usize>) -> Parsed<usize> {
        let reader = &mut self.opened.reader;
        let mut wanted = 1;
        loop {
            reader.fill(wanted);
            let (text, outcome) = (reader.ahead(), step(reader.ahead()));
            if reader.ended()
                || !outcome.as_ref().map_or_else(|fault| fault.is_near_end(text), |end| *end == text.len())
            {
                return outcome;
            }
            if text.len() >= MAX_TEXT_BYTES {
                return fault(0, format!("the document is past the limit of {MAX_TEXT_BYTES} bytes of text"));
            }
            wanted = (2 * text.len() + 1).min(MAX_TEXT_BYTES);
        }
    }

    /// Moves to the next document, or to the end.
    fn read_gap(&mut self) -> Parsed<()> {
        let (before, mut in_array) = (self.in_array, false);
        let outcome = self.attempt(|text| {
            in_array = before;
            parse::gap(text, 0, &mut in_array)
        });
        self.in_array = in_array;
        let len = outcome?;
        self.layout.get_or_insert_with(|| Layout::of(&self.opened.reader.ahead()[..len], in_array));
        self.advance(len);
        Ok(())
    }

    fn read_document(&mut self, document: &mut Vec<u8>) -> Parsed<()> {
        let len = self.attempt(|text| {
            document.clear();
            parse::document(text, 0, document)
        })?;
        self.cutter.push(self.opened.reader.offset(), document);
        self.advance(len);
        self.sound += 1;
        Ok(())
    }

    fn skip(&mut self, fault: &Fault) -> Result<()> {
        let reader = &mut self.opened.reader;
        if fault.is_near_end(reader.ahead()) {
            self.reading.check_end(reader, self.sound)?;
        }
        let what = fault.describe(reader.ahead(), self.line, reader.offset());
        self.reading.tolerate(&what, self.sound)?;
        let layout = self.layout.clone().unwrap_or_else(|| Layout::of(&[], self.in_array));
        let mut wanted = LOOK_BYTES;
        loop {
            self.reading.resources.check_cancel()?;
            let reader = &mut self.opened.reader;
            reader.fill(wanted);
            let (text, whole) = (reader.ahead(), reader.ended());
            let found = layout.find(text, text.len().min(1), whole);
            if found.is_none() && !whole && text.len() < MAX_DOCUMENT_BYTES {
                wanted = 2 * text.len();
                continue;
            }
            let len = found.unwrap_or(if whole { text.len() } else { text.len() - LOOK_BYTES });
            let (track, offset) = (Track::Read(self.reading.file.parts.start), reader.offset());
            self.reading.lose(Loss { track, offset, skipped: &text[..len], save: true, cause: &what })?;
            self.advance(len);
            if found.is_some() || whole {
                self.in_array = found.is_some() && matches!(layout, Layout::Array);
                return Ok(());
            }
        }
    }
}

impl Pieces for Careful<'_> {
    fn next(&mut self) -> Result<Option<Piece>> {
        let mut document = Vec::new();
        loop {
            self.reading.resources.check_cancel()?;
            if let Err(fault) = self.read_gap() {
                self.skip(&fault)?;
                continue;
            }
            let Opened { reader, position, .. } = &mut self.opened;
            if reader.ahead().is_empty() {
                self.reading.check_end(reader, self.sound)?;
                if std::mem::take(&mut self.in_array) {
                    let what = format!("line {}: the text ends before the array's closing bracket", self.line);
                    self.reading.note(Track::File, reader.offset(), &what, self.sound)?;
                }
                return Ok(self.cutter.cut(END, END));
            }
            if let Some(piece) = self.cutter.cut(reader.offset(), position.load(Ordering::Relaxed)) {
                return Ok(Some(piece));
            }
            if let Err(fault) = self.read_document(&mut document) {
                self.skip(&fault)?;
            }
        }
    }
}
