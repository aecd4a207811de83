//! The numbers of variable length that pages, keys and the journal are made of.
//!
//! Packed numbers sort as their bytes do. Negative ones do not occur in the trees that are read.

use super::flaw::Flaw;

const CUT: Flaw = Flaw("a field reaches past its end");
/// The first numbers that take two bytes, and more than two.
const TWO_BYTES: u64 = 64;
const MORE_BYTES: u64 = TWO_BYTES + (1 << 13);

/// Takes fields off the front of some bytes.
pub struct Unpacker<'a> {
    pub rest: &'a [u8],
}

impl<'a> Unpacker<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, Flaw> {
        self.rest.split_off_first().copied().ok_or(CUT)
    }

    #[inline]
    pub fn take(&mut self, len: u64) -> Result<&'a [u8], Flaw> {
        let len = usize::try_from(len).map_err(|_| CUT)?;
        self.rest.split_off(..len).ok_or(CUT)
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64, Flaw> {
        let first = u64::from(self.byte()?);
        match first {
            0x80..=0xBF => Ok(first & 0x3F),
            0xC0..=0xDF => Ok(((first & 0x1F) << 8 | u64::from(self.byte()?)) + TWO_BYTES),
            0xE0..=0xE8 => {
                let mut number = 0u64;
                for byte in self.take(first & 0x0F)? {
                    number = number << 8 | u64::from(*byte);
                }
                Ok(number.wrapping_add(MORE_BYTES))
            }
            _ => Err(Flaw("a number is of an unknown form")),
        }
    }

    /// Bytes that follow their packed length.
    pub fn sized(&mut self) -> Result<&'a [u8], Flaw> {
        let len = self.number()?;
        self.take(len)
    }

    /// A little-endian number of up to 8 bytes.
    #[inline]
    pub fn fixed(&mut self, width: usize) -> Result<u64, Flaw> {
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(self.take(width as u64)?);
        Ok(u64::from_le_bytes(bytes))
    }
}

/// The key of a record number.
pub fn pack(number: u64) -> Vec<u8> {
    if number < TWO_BYTES {
        return vec![0x80 | number as u8];
    }
    if number < MORE_BYTES {
        return (0xC000 | (number - TWO_BYTES) as u16).to_be_bytes().into();
    }
    let excess = number - MORE_BYTES;
    let digits = &excess.to_be_bytes()[(excess | 1).leading_zeros() as usize / 8..];
    [&[0xE0 | digits.len() as u8], digits].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_come_back_and_sort_as_their_bytes() {
        let numbers = [0, 63, 64, 8255, 8256, 8511, 8512, 1 << 40, u64::MAX];
        for number in numbers {
            assert_eq!(Unpacker::new(&pack(number)).number().ok(), Some(number));
        }
        assert!(numbers.map(pack).is_sorted());
        assert_eq!(pack(1257), [0xC4, 0xA9]);
    }
}
