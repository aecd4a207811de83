//! A compressed column (binary subtype 7), which gives one field of each measurement in turn.

use super::control::ControlByte;
use super::fault::ColumnFault;
use super::stream::{ElementName, ValueStream};
use super::words::count_items;
use crate::document::{MAX_DEPTH, Value, close_document, open_document, tag};

/// One move in writing a nested value.
#[derive(Debug)]
enum WriteStep<'a> {
    Open {
        name: ElementName<'a>,
        tag: u8,
    },
    /// Takes a value from the next stream.
    Leaf,
    /// A container that is empty in the reference is in every value.
    Empty {
        name: ElementName<'a>,
        value: Value<'a>,
    },
    Close,
}

/// An interleaved section: a nested value whose leaves take turns at the control bytes.
#[derive(Debug, Default)]
struct Section<'a> {
    steps: Vec<WriteStep<'a>>,
    streams: Vec<ValueStream<'a>>,
    /// Where each open container's element and length start in the output.
    open: Vec<(usize, usize)>,
}

impl<'a> Section<'a> {
    fn add(
        &mut self,
        key: &'a [u8],
        value: Value<'a>,
        arrays_are_leaves: bool,
        depth: usize,
    ) -> Result<(), ColumnFault> {
        if value.tag != tag::DOCUMENT && (value.tag != tag::ARRAY || arrays_are_leaves) {
            let mut stream = ValueStream::new(key);
            stream.restart(value);
            self.streams.push(stream);
            self.steps.push(WriteStep::Leaf);
        } else if value.is_empty() {
            self.steps.push(WriteStep::Empty {
                name: ElementName::new(key),
                value,
            });
        } else if depth < MAX_DEPTH {
            self.steps.push(WriteStep::Open {
                name: ElementName::new(key),
                tag: value.tag,
            });
            for element in value.elements() {
                let (key, value) = element?;
                self.add(key, value, arrays_are_leaves, depth + 1)?;
            }
            self.steps.push(WriteStep::Close);
        } else {
            return Err(ColumnFault::Malformed);
        }
        Ok(())
    }

    /// Leaves the section if the input is at its end, and says whether it did.
    fn leave(&mut self, input: &mut &'a [u8]) -> Result<bool, ColumnFault> {
        let (true, [0, rest @ ..]) = (
            self.streams.first().is_none_or(ValueStream::is_exhausted),
            *input,
        ) else {
            return Ok(false);
        };
        if !self.streams.iter().all(ValueStream::is_exhausted) {
            return Err(ColumnFault::TooMany);
        }
        *input = rest;
        self.steps.clear();
        self.streams.clear();
        Ok(true)
    }

    fn write_next(&mut self, input: &mut &'a [u8], out: &mut Vec<u8>) -> Result<(), ColumnFault> {
        let mut streams = self.streams.iter_mut();
        for step in &self.steps {
            match step {
                WriteStep::Open { name, tag } => {
                    let element = out.len();
                    name.write(out, *tag);
                    self.open.push((element, open_document(out)));
                }
                WriteStep::Leaf => match streams.next() {
                    Some(stream) if stream.is_exhausted() => {
                        stream.resume(ControlByte::read(input)?, out)?
                    }
                    Some(stream) => stream.write_next(out)?,
                    None => unreachable!("each leaf has a stream"),
                },
                WriteStep::Empty { name, value } => name.write_element(out, *value),
                WriteStep::Close => match self.open.pop() {
                    Some((element, length)) if out.len() == length + 4 => out.truncate(element),
                    Some((_, length)) => close_document(out, length),
                    None => unreachable!("each container is opened first"),
                },
            }
        }
        Ok(())
    }
}

/// A place in a compressed column.
#[derive(Debug)]
pub struct PackedColumn<'a> {
    input: &'a [u8],
    /// Exhausted for as long as a section lasts.
    stream: ValueStream<'a>,
    /// Has no steps outside a section.
    section: Section<'a>,
}

impl<'a> PackedColumn<'a> {
    pub fn new(key: &'a [u8], input: &'a [u8]) -> Self {
        Self {
            input,
            stream: ValueStream::new(key),
            section: Section::default(),
        }
    }

    pub fn key(&self) -> &'a [u8] {
        self.stream.name.key()
    }

    /// Writes the next value as an element, or nothing if it is missing.
    #[inline(always)]
    pub fn write_next(&mut self, out: &mut Vec<u8>) -> Result<(), ColumnFault> {
        if self.stream.is_exhausted() {
            self.resume(out)
        } else {
            self.stream.write_next(out)
        }
    }

    #[inline(never)]
    fn resume(&mut self, out: &mut Vec<u8>) -> Result<(), ColumnFault> {
        while self.section.steps.is_empty() || self.section.leave(&mut self.input)? {
            match ControlByte::read(&mut self.input)? {
                ControlByte::Interleaved {
                    reference,
                    arrays_are_leaves,
                } => {
                    self.stream = ValueStream::new(self.key());
                    self.section
                        .add(self.key(), reference, arrays_are_leaves, 1)?;
                    if self.section.streams.is_empty() {
                        return Err(ColumnFault::ControlByte);
                    }
                }
                control => return self.stream.resume(control, out),
            }
        }
        self.section.write_next(&mut self.input, out)
    }

    /// Checks that no value is left.
    pub fn finish(&mut self) -> Result<(), ColumnFault> {
        let outside = self.section.steps.is_empty() || self.section.leave(&mut self.input)?;
        match self.input {
            [0] if outside && self.stream.is_exhausted() => Ok(()),
            [] => Err(ColumnFault::Cut),
            _ => Err(ColumnFault::TooMany),
        }
    }
}

/// About how many bytes the `count` values of a column take, from its control bytes alone. Missing
/// values count as if they were there.
pub fn estimate_size(mut input: &[u8], count: usize) -> usize {
    let mut size = 0usize;
    let mut last = 0;
    // Within a section it takes decoding to tell whose a control byte is, so its longest literal is
    // taken to repeat.
    let mut section: Option<(usize, usize)> = None;
    while let Ok(control) = ControlByte::read(&mut input) {
        let bytes = match (control, &mut section) {
            (ControlByte::Interleaved { reference, .. }, _) => {
                (section, last) = (Some((reference.size(), 0)), reference.size());
                0
            }
            (ControlByte::Literal(value), Some((_, longest))) => {
                *longest = value.size().max(*longest);
                value.size()
            }
            (ControlByte::Literal(value), None) => {
                last = value.size();
                last
            }
            (ControlByte::Deltas { words, .. }, None) => last.saturating_mul(count_items(words)),
            (ControlByte::Deltas { .. }, Some(_)) => 0,
            (ControlByte::End, _) => section
                .take()
                .map_or(0, |(shape, longest)| count.saturating_mul(shape + longest)),
        };
        size = size.saturating_add(bytes);
    }
    size
}
