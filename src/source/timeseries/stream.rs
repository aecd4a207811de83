//! One field's values in a compressed column: a literal, and the differences that follow it.

use super::control::ControlByte;
use super::fault::ColumnFault;
use super::words::{Item, Items};
use crate::document::{Value, tag};

/// The bytes of an ObjectId that take part in differences, least significant first.
const OBJECT_ID_BYTES: [usize; 7] = [11, 3, 10, 2, 9, 1, 0];

/// Appends the first `length` bytes. Copying them all and cutting back avoids a call to `memcpy`.
#[inline(always)]
fn append_start<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// A field's name, ready to be written many times.
#[derive(Debug, Clone, Copy)]
pub struct ElementName<'a> {
    key: &'a [u8],
    /// A place for the type, then the key if it is short, then zeros.
    short: [u8; 32],
}

impl<'a> ElementName<'a> {
    pub fn new(key: &'a [u8]) -> Self {
        let mut short = [0; 32];
        if let Some(room) = short.get_mut(1..=key.len()) {
            room.copy_from_slice(key);
        }
        Self { key, short }
    }

    pub fn key(&self) -> &'a [u8] {
        self.key
    }

    /// Writes the start of an element: its type and key.
    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>, tag: u8) {
        let start = out.len();
        if self.key.len() + 2 <= self.short.len() {
            append_start(out, &self.short, self.key.len() + 2);
        } else {
            out.push(0);
            out.extend_from_slice(self.key);
            out.push(0);
        }
        out[start] = tag;
    }

    pub fn write_element(&self, out: &mut Vec<u8>, value: Value) {
        self.write(out, value.tag);
        out.extend_from_slice(value.bytes());
    }
}

/// The running state of one field.
#[derive(Debug)]
pub struct ValueStream<'a> {
    pub name: ElementName<'a>,
    items: Items<'a>,
    /// Zero before the first literal.
    tag: u8,
    literal: &'a [u8],
    /// The running integer of the types that fit 64 bits. For a double it is the value times
    /// `scale`.
    number: u64,
    /// What `number` last grew by, for the types that store differences of differences.
    step: u64,
    double: f64,
    scale: Option<f64>,
    /// The running integer of decimals, strings and binaries; `None` until it first departs from
    /// the literal.
    wide: Option<u128>,
}

impl<'a> ValueStream<'a> {
    pub fn new(key: &'a [u8]) -> Self {
        let name = ElementName::new(key);
        Self {
            name,
            items: Items::NONE,
            tag: 0,
            literal: &[],
            number: 0,
            step: 0,
            double: 0.0,
            scale: None,
            wide: None,
        }
    }

    /// Starts afresh from a literal.
    pub fn restart(&mut self, literal: Value<'a>) {
        (self.items, self.tag, self.literal) = (Items::NONE, literal.tag, literal.bytes());
        (self.step, self.wide) = (0, None);
        match literal.tag {
            tag::DOUBLE => self.double = literal.double(),
            tag::INT32 | tag::INT64 | tag::DATE | tag::TIMESTAMP => {
                self.number = literal.int() as u64
            }
            tag::BOOL => self.number = literal.bool().into(),
            tag::OBJECT_ID => {
                let id: [u8; 12] = literal.fixed();
                self.number = OBJECT_ID_BYTES
                    .iter()
                    .rev()
                    .fold(0, |number, &at| number << 8 | u64::from(id[at]));
            }
            _ => {}
        }
    }

    /// Whether the next value needs a control byte.
    #[inline(always)]
    pub fn is_exhausted(&self) -> bool {
        self.items.is_empty()
    }

    /// Takes a control byte, and writes the first value that it gives.
    pub fn resume(
        &mut self,
        control: ControlByte<'a>,
        out: &mut Vec<u8>,
    ) -> Result<(), ColumnFault> {
        match control {
            ControlByte::Literal(value) => {
                self.restart(value);
                self.name.write_element(out, value);
                Ok(())
            }
            ControlByte::Deltas { scale, words } => {
                self.items.refill(words);
                if self.tag == tag::DOUBLE {
                    self.scale = scale;
                    self.number = scale.map_or(self.double.to_bits(), |by| {
                        (self.double * by).round() as i64 as u64
                    });
                }
                self.write_next(out)
            }
            ControlByte::End => Err(ColumnFault::TooFew),
            ControlByte::Interleaved { .. } => Err(ColumnFault::ControlByte),
        }
    }

    /// Writes the next value as an element, or nothing if it is missing.
    #[inline(always)]
    pub fn write_next(&mut self, out: &mut Vec<u8>) -> Result<(), ColumnFault> {
        let Some(item) = self.items.take()? else {
            return Ok(());
        };
        if self.tag == 0 {
            return Ok(());
        }
        self.name.write(out, self.tag);
        match self.tag {
            tag::DOUBLE => {
                if !item.is_zero() {
                    let number = self.add(item.delta());
                    self.double = self
                        .scale
                        .map_or(f64::from_bits(number), |by| number as i64 as f64 / by);
                }
                out.extend_from_slice(&self.double.to_le_bytes());
            }
            tag::INT32 => out.extend_from_slice(&(self.add(item.delta()) as u32).to_le_bytes()),
            tag::INT64 => out.extend_from_slice(&self.add(item.delta()).to_le_bytes()),
            tag::BOOL => out.push(u8::from(self.add(item.delta()) != 0)),
            tag::DATE | tag::TIMESTAMP => out.extend_from_slice(&self.add_step(item).to_le_bytes()),
            tag::OBJECT_ID => {
                let number = self.add_step(item).to_le_bytes();
                let start = out.len();
                out.extend_from_slice(&self.literal[..12]);
                let id = &mut out[start..start + 12];
                for (at, byte) in OBJECT_ID_BYTES.into_iter().zip(number) {
                    id[at] = byte;
                }
            }
            _ if item.is_zero() && self.wide.is_none() => out.extend_from_slice(self.literal),
            _ => self.write_wide(item, out)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, delta: u64) -> u64 {
        self.number = self.number.wrapping_add(delta);
        self.number
    }

    #[inline(always)]
    fn add_step(&mut self, item: Item) -> u64 {
        self.step = self.step.wrapping_add(item.delta());
        self.add(self.step)
    }

    fn write_wide(&mut self, item: Item, out: &mut Vec<u8>) -> Result<(), ColumnFault> {
        let wide = self
            .wide
            .unwrap_or_else(|| self.literal_as_wide())
            .wrapping_add(item.wide_delta());
        self.wide = Some(wide);
        match self.tag {
            tag::DECIMAL => out.extend_from_slice(&wide.to_le_bytes()),
            tag::STRING | tag::CODE => {
                let length = 16 - wide.leading_zeros() / 8;
                out.extend_from_slice(&(length + 1).to_le_bytes());
                append_start(
                    out,
                    &wide.unbounded_shl(8 * (16 - length)).to_be_bytes(),
                    length as usize,
                );
                out.push(0);
            }
            tag::BINARY if self.literal.len() <= 5 + 16 => {
                out.extend_from_slice(&self.literal[..5]);
                append_start(out, &wide.to_le_bytes(), self.literal.len() - 5);
            }
            _ => return Err(ColumnFault::Delta),
        }
        Ok(())
    }

    /// Zero for a literal that has no integer form.
    fn literal_as_wide(&self) -> u128 {
        let append = |wide: u128, byte: &u8| wide << 8 | u128::from(*byte);
        match (self.tag, self.literal) {
            (tag::STRING | tag::CODE, [_, _, _, _, text @ .., _])
                if text.len() <= 16 && text.first() != Some(&0) =>
            {
                text.iter().fold(0, append)
            }
            (tag::BINARY, [_, _, _, _, _, content @ ..]) | (tag::DECIMAL, content)
                if content.len() <= 16 =>
            {
                content.iter().rev().fold(0, append)
            }
            _ => 0,
        }
    }
}
