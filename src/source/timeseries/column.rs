//! A compressed column (binary subtype 7), which gives one field of each measurement in turn.

use super::Fault;
use super::control::Control;
use super::stream::{Name, Stream};
use super::words::count_items;
use crate::document::{MAX_DEPTH, Value, close_document, open_document, tag};

/// One move in writing a nested value.
#[derive(Debug)]
enum Step<'a> {
    Open {
        name: Name<'a>,
        tag: u8,
    },
    /// Takes a value from the next stream.
    Leaf,
    /// A container that is empty in the reference is in every value.
    Empty {
        name: Name<'a>,
        value: Value<'a>,
    },
    Close,
}

/// An interleaved section: a nested value whose leaves take turns at the control bytes.
#[derive(Debug, Default)]
struct Section<'a> {
    steps: Vec<Step<'a>>,
    streams: Vec<Stream<'a>>,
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
    ) -> Result<(), Fault> {
        if value.tag != tag::DOCUMENT && (value.tag != tag::ARRAY || arrays_are_leaves) {
            let mut stream = Stream::new(key);
            stream.restart(value);
            self.streams.push(stream);
            self.steps.push(Step::Leaf);
        } else if value.is_empty() {
            self.steps.push(Step::Empty {
                name: Name::new(key),
                value,
            });
        } else if depth < MAX_DEPTH {
            self.steps.push(Step::Open {
                name: Name::new(key),
                tag: value.tag,
            });
            for element in value.elements() {
                let (key, value) = element?;
                self.add(key, value, arrays_are_leaves, depth + 1)?;
            }
            self.steps.push(Step::Close);
        } else {
            return Err(Fault::Malformed);
        }
        Ok(())
    }

    /// Leaves the section if the input is at its end, and says whether it did.
    fn leave(&mut self, input: &mut &'a [u8]) -> Result<bool, Fault> {
        let (true, [0, rest @ ..]) = (
            self.streams.first().is_none_or(Stream::is_exhausted),
            *input,
        ) else {
            return Ok(false);
        };
        if !self.streams.iter().all(Stream::is_exhausted) {
            return Err(Fault::TooMany);
        }
        *input = rest;
        self.steps.clear();
        self.streams.clear();
        Ok(true)
    }

    fn write_next(&mut self, input: &mut &'a [u8], out: &mut Vec<u8>) -> Result<(), Fault> {
        let mut streams = self.streams.iter_mut();
        for step in &self.steps {
            match step {
                Step::Open { name, tag } => {
                    let element = out.len();
                    name.write(out, *tag);
                    self.open.push((element, open_document(out)));
                }
                Step::Leaf => match streams.next() {
                    Some(stream) if stream.is_exhausted() => {
                        stream.resume(Control::read(input)?, out)?
                    }
                    Some(stream) => stream.write_next(out)?,
                    None => unreachable!("each leaf has a stream"),
                },
                Step::Empty { name, value } => name.write_element(out, *value),
                Step::Close => match self.open.pop() {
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
pub struct Column<'a> {
    input: &'a [u8],
    /// Exhausted for as long as a section lasts.
    stream: Stream<'a>,
    /// Has no steps outside a section.
    section: Section<'a>,
}

impl<'a> Column<'a> {
    pub fn new(key: &'a [u8], input: &'a [u8]) -> Self {
        Self {
            input,
            stream: Stream::new(key),
            section: Section::default(),
        }
    }

    pub fn key(&self) -> &'a [u8] {
        self.stream.name.key()
    }

    /// Writes the next value as an element, or nothing if it is missing.
    #[inline(always)]
    pub fn write_next(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        if self.stream.is_exhausted() {
            self.resume(out)
        } else {
            self.stream.write_next(out)
        }
    }

    #[inline(never)]
    fn resume(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        while self.section.steps.is_empty() || self.section.leave(&mut self.input)? {
            match Control::read(&mut self.input)? {
                Control::Interleaved {
                    reference,
                    arrays_are_leaves,
                } => {
                    self.stream = Stream::new(self.key());
                    self.section
                        .add(self.key(), reference, arrays_are_leaves, 1)?;
                    if self.section.streams.is_empty() {
                        return Err(Fault::Control);
                    }
                }
                control => return self.stream.resume(control, out),
            }
        }
        self.section.write_next(&mut self.input, out)
    }

    /// Checks that no value is left.
    pub fn finish(&mut self) -> Result<(), Fault> {
        let outside = self.section.steps.is_empty() || self.section.leave(&mut self.input)?;
        match self.input {
            [0] if outside && self.stream.is_exhausted() => Ok(()),
            [] => Err(Fault::Cut),
            _ => Err(Fault::TooMany),
        }
    }
}

/// About how many bytes the `count` values of a column take, from its control bytes alone. Missing values count as if
/// they were there.
pub fn estimate_size(mut input: &[u8], count: usize) -> usize {
    let (mut size, mut last) = (0usize, 0);
    // Within a section it takes decoding to tell whose a control byte is, so its longest literal is taken to repeat.
    let mut section: Option<(usize, usize)> = None;
    while let Ok(control) = Control::read(&mut input) {
        let bytes = match (control, &mut section) {
            (Control::Interleaved { reference, .. }, _) => {
                (section, last) = (Some((reference.size(), 0)), reference.size());
                0
            }
            (Control::Literal(value), Some((_, longest))) => {
                *longest = value.size().max(*longest);
                value.size()
            }
            (Control::Literal(value), None) => {
                last = value.size();
                last
            }
            (Control::Deltas { words, .. }, None) => last.saturating_mul(count_items(words)),
            (Control::Deltas { .. }, Some(_)) => 0,
            (Control::End, _) => section
                .take()
                .map_or(0, |(shape, longest)| count.saturating_mul(shape + longest)),
        };
        size = size.saturating_add(bytes);
    }
    size
}
