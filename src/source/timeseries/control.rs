//! The control bytes that a compressed column is made of.

use super::fault::ColumnFault;
use crate::document::{Value, tag};

/// What doubles are multiplied by to make integers, by the high half of the control byte from 9.
const SCALES: [f64; 5] = [1.0, 10.0, 100.0, 1e4, 1e8];

/// One control byte, with what belongs to it.
#[derive(Debug, Clone, Copy)]
pub enum ControlByte<'a> {
    /// The end of the column, or of an interleaved section.
    End,
    Literal(Value<'a>),
    /// Packed differences. Without a scale, those of doubles apply to the bit pattern.
    Deltas {
        scale: Option<f64>,
        words: &'a [[u8; 8]],
    },
    /// The start of a section in which each leaf of `reference` has a stream of its own.
    Interleaved {
        reference: Value<'a>,
        arrays_are_leaves: bool,
    },
}

impl<'a> ControlByte<'a> {
    /// Reads from the start of `input`, and moves it on.
    #[inline]
    pub fn read(input: &mut &'a [u8]) -> Result<Self, ColumnFault> {
        let (&byte, rest) = input.split_first().ok_or(ColumnFault::Cut)?;
        let (control, length) = match byte {
            0 => (Self::End, 0),
            0x01..=0x1F | tag::MIN_KEY | tag::MAX_KEY => {
                let value =
                    Value::read(byte, rest.strip_prefix(&[0]).ok_or(ColumnFault::Malformed)?)?;
                (Self::Literal(value), 1 + value.size())
            }
            0x80..=0xDF => {
                let length = 8 * (usize::from(byte & 15) + 1);
                let words = rest.get(..length).ok_or(ColumnFault::Cut)?.as_chunks().0;
                let scale = usize::from(byte >> 4)
                    .checked_sub(9)
                    .map(|index| SCALES[index]);
                (Self::Deltas { scale, words }, length)
            }
            0xF0..=0xF2 => {
                let reference = Value::read(
                    if byte == 0xF2 {
                        tag::ARRAY
                    } else {
                        tag::DOCUMENT
                    },
                    rest,
                )?;
                (
                    Self::Interleaved {
                        reference,
                        arrays_are_leaves: byte == 0xF0,
                    },
                    reference.size(),
                )
            }
            _ => return Err(ColumnFault::ControlByte),
        };
        *input = &rest[length..];
        Ok(control)
    }
}
