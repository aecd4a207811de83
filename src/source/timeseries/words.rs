//! Unpacks the 64-bit words of a compressed column into items: unsigned numbers, each of which can
//! be missing.

use super::fault::ColumnFault;

const SHIFTED_BY_BITS: u64 = 7;
const SHIFTED_BY_NIBBLES: u64 = 8;
const RUN: u64 = 15;
const RUN_UNIT: u32 = 120;

/// Bits per item, by selector.
const PLAIN_BITS: [u32; 15] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 60];
/// Bits of an item's value under selectors 7 and 8, by extension number from 1.
const BIT_SHIFT_VALUES: [u32; 9] = [2, 3, 4, 5, 7, 10, 14, 24, 52];
const NIBBLE_SHIFT_VALUES: [u32; 13] = [4, 5, 7, 10, 14, 24, 52, 4, 6, 9, 13, 23, 51];

/// How one word holds its items.
#[derive(Debug, Clone, Copy)]
struct WordLayout {
    /// Zero where the word is invalid.
    items: u16,
    first_bit: u8,
    /// Zero in a run, which repeats the item before it.
    item_bits: u8,
    /// An item's low bits that count how far its value is shifted.
    count_bits: u8,
    shift_per_count: u8,
}

impl WordLayout {
    const INVALID: Self = Self {
        items: 0,
        first_bit: 0,
        item_bits: 0,
        count_bits: 0,
        shift_per_count: 0,
    };

    const fn of(low_byte: u64) -> Self {
        let selector = low_byte & 15;
        let extension = (low_byte >> 4) as usize;
        match (selector, extension) {
            (0, _) => Self::INVALID,
            (RUN, _) => Self {
                items: (RUN_UNIT * (extension as u32 + 1)) as u16,
                ..Self::INVALID
            },
            (SHIFTED_BY_BITS | SHIFTED_BY_NIBBLES, 0) => {
                Self::packed(8, PLAIN_BITS[selector as usize], 0, 0)
            }
            (SHIFTED_BY_BITS, 1..=9) => Self::packed(8, BIT_SHIFT_VALUES[extension - 1], 4, 1),
            (SHIFTED_BY_NIBBLES, 1..=7) => {
                Self::packed(8, NIBBLE_SHIFT_VALUES[extension - 1], 4, 4)
            }
            (SHIFTED_BY_NIBBLES, 8..=13) => {
                Self::packed(8, NIBBLE_SHIFT_VALUES[extension - 1], 5, 4)
            }
            (SHIFTED_BY_BITS | SHIFTED_BY_NIBBLES, _) => Self::INVALID,
            _ => Self::packed(4, PLAIN_BITS[selector as usize], 0, 0),
        }
    }

    const fn packed(first_bit: u8, value_bits: u32, count_bits: u8, shift_per_count: u8) -> Self {
        let item_bits = value_bits as u8 + count_bits;
        Self {
            items: ((64 - first_bit) / item_bits) as u16,
            first_bit,
            item_bits,
            count_bits,
            shift_per_count,
        }
    }
}

/// By a word's low byte.
const LAYOUTS: [WordLayout; 256] = {
    let mut layouts = [WordLayout::INVALID; 256];
    let mut byte = 0;
    while byte < 256 {
        layouts[byte] = WordLayout::of(byte as u64);
        byte += 1;
    }
    layouts
};

/// How many items these words hold.
pub fn count_items(words: &[[u8; 8]]) -> usize {
    words
        .iter()
        .map(|word| usize::from(LAYOUTS[usize::from(word[0])].items))
        .sum()
}

/// A number that can need 128 bits, in a form that spares the types of 64 bits that cost.
#[derive(Debug, Clone, Copy)]
pub struct Item {
    value: u64,
    shift: u32,
}

impl Item {
    const ZERO: Self = Self { value: 0, shift: 0 };

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.value == 0
    }

    /// The signed difference that this item stands for, in two's complement.
    #[inline(always)]
    pub fn delta(self) -> u64 {
        let zigzag = self.value.unbounded_shl(self.shift);
        (zigzag >> 1) ^ (zigzag & 1).wrapping_neg()
    }

    #[inline(always)]
    pub fn wide_delta(self) -> u128 {
        let zigzag = u128::from(self.value) << self.shift;
        (zigzag >> 1) ^ (zigzag & 1).wrapping_neg()
    }
}

/// The items of one stream, as far as its control bytes have been read.
#[derive(Debug)]
pub struct Items<'a> {
    words: &'a [[u8; 8]],
    layout: WordLayout,
    /// What is left of the current word, and how many items that is.
    bits: u64,
    left: u32,
    last: Option<Item>,
}

impl<'a> Items<'a> {
    pub const NONE: Self = Self {
        words: &[],
        layout: WordLayout::INVALID,
        bits: 0,
        left: 0,
        last: Some(Item::ZERO),
    };

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.left == 0 && self.words.is_empty()
    }

    pub fn refill(&mut self, words: &'a [[u8; 8]]) {
        self.words = words;
    }

    /// The next item, or `None` for a missing one.
    #[inline(always)]
    pub fn take(&mut self) -> Result<Option<Item>, ColumnFault> {
        if self.left == 0 {
            self.load_word()?;
        }
        self.left -= 1;
        let WordLayout {
            item_bits,
            count_bits,
            shift_per_count,
            ..
        } = self.layout;
        if item_bits != 0 {
            let ones = (1u64 << item_bits) - 1;
            let item = self.bits & ones;
            self.bits >>= item_bits;
            let count = item as u32 & ((1 << count_bits) - 1);
            let shift = count * u32::from(shift_per_count);
            self.last = (item != ones).then_some(Item {
                value: item >> count_bits,
                shift,
            });
        }
        Ok(self.last)
    }

    #[inline(always)]
    fn load_word(&mut self) -> Result<(), ColumnFault> {
        let (word, rest) = self.words.split_first().ok_or(ColumnFault::Cut)?;
        self.words = rest;
        self.layout = LAYOUTS[usize::from(word[0])];
        self.bits = u64::from_le_bytes(*word) >> self.layout.first_bit;
        self.left = self.layout.items.into();
        if self.left == 0 {
            Err(ColumnFault::Selector)
        } else {
            Ok(())
        }
    }
}
