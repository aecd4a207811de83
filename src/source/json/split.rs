//! Cuts JSON without parsing it, so that workers can parse its chunks side by side.
//!
//! The end of each chunk is guessed from the text there, and is proven when the chunk parses.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;

use super::parse;
use crate::document::MAX_DOCUMENT_BYTES;
use crate::error::{Error, Result};
use crate::source::format::Opened;
use crate::source::raw_chunk::{END, RawChunk, RawChunks, chunk_limit};
use crate::source::reading::Reading;
use crate::source::resources::CHUNK_BYTES;
use crate::source::storage::file_range::FileRange;
use crate::source::storage::spool::Stored;

/// So much of an array's elements must parse in a row, before they are taken for documents and not
/// for an inner array.
const CHAIN_BYTES: usize = CHUNK_BYTES / 128;
/// How far past a chunk's limit to look first.
const LOOK_BYTES: usize = 4 * CHAIN_BYTES;

/// How the documents of a file are set apart, judged by the first.
#[derive(Clone)]
enum TextLayout {
    /// Each starts a line, with these bytes: the line break, the indentation and the brace.
    Lines(Vec<u8>),
    Array,
}

impl TextLayout {
    /// `before` is the text before the first document.
    fn of(before: &[u8], in_array: bool) -> Self {
        let line = before
            .rsplit(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default();
        let indentation = &line[line.trim_ascii_end().len()..];
        if in_array {
            Self::Array
        } else {
            Self::Lines([b"\n", indentation, b"{"].concat())
        }
    }

    /// Where the first document from `from` on seems to start. `whole` says that the file ends with
    /// the text.
    fn find(&self, text: &[u8], from: usize, whole: bool) -> Option<usize> {
        let Self::Lines(opening) = self else {
            return find_element(text, from, whole);
        };
        let back = from.saturating_sub(opening.len() - 1);
        memchr::memmem::find(&text[back..], opening).map(|found| back + found + opening.len() - 1)
    }
}

fn find_element(text: &[u8], mut from: usize, whole: bool) -> Option<usize> {
    // Inner arrays are parsed again for each level around them, so the search needs a bound to stay
    // linear.
    let mut scratch = Vec::new();
    let mut effort = 32 * (text.len() - from);
    loop {
        let start = from + memchr::memchr(b'{', &text[from..])?;
        from = start + 1;
        if !text[..start].trim_ascii_end().ends_with(b",") {
            continue;
        }
        let mut at = start;
        let mut in_array = true;
        while in_array && at < text.len() {
            if at - start > CHAIN_BYTES {
                return Some(start);
            }
            scratch.clear();
            let end = parse::document(text, at, &mut scratch);
            from = end.as_ref().map_or(from, |end| *end);
            effort = effort.checked_sub(
                end.as_ref()
                    .map_or_else(|fault| fault.at, |end| *end)
                    .saturating_sub(at),
            )?;
            match end.and_then(|end| parse::gap(text, end, &mut in_array)) {
                Ok(next) => at = next,
                Err(fault) if !whole && fault.is_near_end(text) => return None,
                // Sound elements, then damage.
                Err(_) if in_array && at > start => return Some(start),
                Err(_) => break,
            }
        }
        if at == text.len() {
            return whole.then_some(start);
        }
    }
}

/// What a raw chunk of text is taken to be.
#[derive(Debug, Clone, Copy)]
struct TextSpan {
    /// Every document starts before this.
    limit: usize,
    in_array: bool,
    last: bool,
}

impl TextSpan {
    fn parse(self, text: &[u8]) -> Result<Vec<u8>> {
        // Pages that are never written cost nothing, and growing would copy.
        let mut out = Vec::with_capacity(text.len() + text.len() / 4 + 64);
        let mut in_array = self.in_array;
        let end = parse::documents(text, self.limit, &mut in_array, &mut out)
            .map_err(|_| Error::Malformed)?;
        if end == text.len() && in_array == (self.in_array && !self.last) {
            Ok(out)
        } else {
            Err(Error::Malformed)
        }
    }
}

/// Where a file's first document starts, and the layout that it shows.
fn opening(opened: &mut Opened) -> Option<(usize, TextLayout)> {
    let head = opened.reader.fill(4096);
    let mut in_array = false;
    let first = parse::gap(head, 0, &mut in_array)
        .ok()
        .filter(|first| *first < head.len())?;
    Some((first, TextLayout::of(&head[..first], in_array)))
}

/// Where the first document from `from` on seems to start, in a file that can be mapped.
pub fn first_start(range: &FileRange, mut opened: Opened, from: u64) -> Result<Option<u64>> {
    let Some((_, layout)) = opening(&mut opened) else {
        return Ok(None);
    };
    // What sets a document apart stands before it.
    let offset = from.saturating_sub(LOOK_BYTES as u64);
    let text = range
        .slice(offset, (range.len - offset).min(MAX_DOCUMENT_BYTES as u64))
        .map(false)?;
    let whole = offset + text.len() as u64 == range.len;
    Ok(layout
        .find(&text, (from - offset) as usize, whole)
        .map(|found| offset + found as u64))
}

pub struct TextSplitter<'a> {
    reading: Reading<'a>,
    opened: Opened,
    layout: TextLayout,
    /// Of the next document.
    start: u64,
}

impl<'a> TextSplitter<'a> {
    pub fn new(reading: Reading<'a>, mut opened: Opened) -> Result<Self> {
        let Some((first, layout)) = opening(&mut opened) else {
            // An empty export ends here. With more text and no document in sight, a careful reading
            // finds out why.
            if !opened.reader.ended() {
                return Err(Error::Malformed);
            }
            reading.check_end(&mut opened.reader, 0)?;
            TextSpan {
                limit: 0,
                in_array: false,
                last: true,
            }
            .parse(opened.reader.ahead())?;
            return Ok(Self {
                start: END,
                reading,
                opened,
                layout: TextLayout::Array,
            });
        };
        Ok(Self {
            start: reading.resume[reading.file.parts.start].max(first as u64),
            reading,
            opened,
            layout,
        })
    }

    /// Shows `find` up to `wanted` bytes from the next document on, and takes as many as it says.
    fn cut(
        &mut self,
        wanted: usize,
        find: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Option<(Stored, usize)>> {
        let range = &self.reading.file.range;
        if self.opened.mappable {
            let len = find(
                &range
                    .slice(self.start, (range.len - self.start).min(wanted as u64))
                    .map(false)?,
            );
            return Ok(len.map(|len| (Stored::Disk(range.slice(self.start, len as u64)), len)));
        }
        let reader = &mut self.opened.reader;
        reader.advance_to(self.start);
        reader.fill(wanted);
        self.reading.check_end(reader, 0)?;
        let text = &reader.ahead()[..reader.ahead().len().min(wanted)];
        Ok(find(text).map(|len| (Stored::Memory(Bytes::copy_from_slice(&text[..len])), len)))
    }
}

impl RawChunks for TextSplitter<'_> {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        if self.start == END {
            return Ok(None);
        }
        let limit = (chunk_limit(self.start) - self.start) as usize;
        let layout = self.layout.clone();
        let mut look = LOOK_BYTES;
        while look <= MAX_DOCUMENT_BYTES / 2 {
            let last = std::cell::Cell::new(false);
            let found = self.cut(limit + look, |text| {
                let whole = text.len() < limit + look;
                let next = if text.len() > limit {
                    layout.find(text, limit, whole)
                } else {
                    None
                };
                last.set(next.is_none());
                next.or(whole.then_some(text.len()))
            })?;
            if let Some((bytes, len)) = found {
                self.start = if last.get() {
                    END
                } else {
                    self.start + len as u64
                };
                let reached = if self.opened.mappable {
                    self.start
                } else {
                    self.opened.position.load(Ordering::Relaxed)
                };
                let span = TextSpan {
                    limit,
                    in_array: matches!(layout, TextLayout::Array),
                    last: last.get(),
                };
                let parse = move || Ok(span.parse(&bytes.load()?)?.into());
                return Ok(Some(RawChunk {
                    part: self.reading.file.parts.start,
                    end: self.start,
                    reached,
                    bytes: Stored::Deferred(Arc::new(parse)),
                }));
            }
            look *= 4;
        }
        Err(Error::Malformed)
    }
}
