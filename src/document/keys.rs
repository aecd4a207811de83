//! Field names, and an index that finds a field by its name as fast as the walk reads it.
//!
//! Documents mostly repeat their order of fields, so the index first compares the next 16 bytes
//! with the name that it expects. Only a miss is hashed. It reads a name and finds it in one step,
//! which a general hash map cannot do.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};
use wide::bytemuck::cast;
use wide::{u8x16, u8x32};

use super::abreast::NextField;
use super::walk::{Cursor, Malformed};

/// A field's name, which real dumps do not keep to valid UTF-8. In JSON it is a string or, failing
/// that, its bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "StoredKey", into = "StoredKey")]
pub struct Key(pub Vec<u8>);

impl Key {
    pub fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredKey {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<StoredKey> for Key {
    fn from(stored: StoredKey) -> Self {
        match stored {
            StoredKey::Text(text) => Self(text.into()),
            StoredKey::Bytes(bytes) => Self(bytes),
        }
    }
}

impl From<Key> for StoredKey {
    fn from(key: Key) -> Self {
        String::from_utf8(key.0).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }
}

const HEAD: usize = 16;

/// `MASKS[n]` keeps the first `n` bytes of a head.
const MASKS: [u128; HEAD + 1] = {
    let mut masks = [u128::MAX; HEAD + 1];
    let mut bytes = 0;
    while bytes < HEAD {
        masks[bytes] = (1 << (8 * bytes)) - 1;
        bytes += 1;
    }
    masks
};

/// The first `len` bytes, or the first 16, as one number. It is quickest where `bytes` runs on past
/// them.
#[inline(always)]
pub fn head_of(bytes: &[u8], len: usize) -> u128 {
    let window = match bytes.first_chunk() {
        Some(window) => u128::from_le_bytes(*window),
        None => padded(bytes),
    };
    window & MASKS[len.min(HEAD)]
}

#[cold]
fn padded(bytes: &[u8]) -> u128 {
    let mut window = [0; HEAD];
    window[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(window)
}

/// A key's first 32 bytes, with zeros past its end. They tell nearly all keys apart.
type KeyStart = [u128; 2];
const START_BYTES: usize = size_of::<KeyStart>();

#[inline(always)]
fn start_in(window: &[u8; START_BYTES], len: usize) -> KeyStart {
    /// What starts `n` bytes before its middle keeps the first `n` bytes.
    const KEEP: &[u8] = [[0xFF; START_BYTES], [0; START_BYTES]].as_flattened();
    let keep = KEEP[START_BYTES - len.min(START_BYTES)..].first_chunk();
    cast(u8x32::new(*window) & u8x32::new(*keep.unwrap_or(&[0; START_BYTES])))
}

fn start_of_key(key: &[u8]) -> KeyStart {
    let mut window = [0; START_BYTES];
    let len = key.len().min(START_BYTES);
    window[..len].copy_from_slice(&key[..len]);
    cast(window)
}

/// What most keys are compared by, in one step.
#[derive(Debug, Clone, Copy)]
struct KeyHead {
    start: KeyStart,
    /// A bit for each of the first 16 bytes that is past the closing NUL.
    unused: u32,
    len: usize,
}

impl KeyHead {
    fn of(key: &[u8]) -> Self {
        Self {
            start: start_of_key(key),
            unused: u32::MAX << (key.len() + 1).min(HEAD),
            len: key.len(),
        }
    }

    #[inline(always)]
    fn opens(&self, window: u8x16) -> bool {
        let equal = window.simd_eq(cast::<_, u8x16>(self.start[0]));
        equal.to_bitmask() | self.unused == u32::MAX
    }
}

/// Numbers the keys of one subdocument in order of insertion.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Key>", into = "Vec<Key>")]
pub struct KeyIndex {
    heads: Vec<KeyHead>,
    keys: Vec<Key>,
    /// Open addressing, at most a quarter full: a key's number plus one, or 0 for a free slot.
    slots: Vec<u32>,
}

impl KeyIndex {
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// Reads the key at the cursor, and gives its number or else the unknown key. `guess` is tried
    /// first: documents mostly repeat their order of fields.
    #[inline(always)]
    pub fn read<'a>(
        &self,
        cursor: &mut Cursor<'a>,
        guess: usize,
    ) -> Result<Result<usize, &'a [u8]>, Malformed> {
        let ahead = cursor.ahead();
        if let Some(window) = ahead.first_chunk::<START_BYTES>() {
            let [front, _]: [u8x16; 2] = cast(*window);
            if let Some(head) = self.heads.get(guess)
                && head.opens(front)
                && head.len < HEAD
            {
                cursor.advance(head.len + 1);
                return Ok(Ok(guess));
            }
            let zeros = u8x32::new(*window).simd_eq(u8x32::ZERO).to_bitmask();
            let len = zeros.trailing_zeros() as usize;
            if len < START_BYTES {
                cursor.advance(len + 1);
                let key = &ahead[..len];
                return Ok(self.probe(key, start_in(window, len)).ok_or(key));
            }
        }
        let (len, number) = self.read_long(ahead, guess).ok_or(Malformed)?;
        cursor.advance(len + 1);
        Ok(number.ok_or(&ahead[..len]))
    }

    /// The length and number of a key that is long, or stands near the end of the bytes.
    #[inline(never)]
    fn read_long(&self, ahead: &[u8], guess: usize) -> Option<(usize, Option<usize>)> {
        if let Some(Key(key)) = self.keys.get(guess)
            && ahead.get(key.len()) == Some(&0)
            && ahead.starts_with(key)
        {
            return Some((key.len(), Some(guess)));
        }
        let len = memchr::memchr(0, ahead)?;
        Some((len, self.find(&ahead[..len])))
    }

    pub fn find(&self, key: &[u8]) -> Option<usize> {
        self.probe(key, start_of_key(key))
    }

    #[inline]
    pub fn find_next(&self, field: NextField) -> Option<usize> {
        self.probe(field.key, start_in(field.ahead, field.key.len()))
    }

    /// Adds a key that is not there yet, and gives its number.
    pub fn insert(&mut self, key: &[u8]) -> usize {
        let number = self.keys.len();
        self.heads.push(KeyHead::of(key));
        self.keys.push(Key(key.to_vec()));
        let mut unplaced = number;
        if self.slots.len() < 4 * self.keys.len() {
            self.slots = vec![0; (8 * self.keys.len()).next_power_of_two()];
            unplaced = 0;
        }
        for index in unplaced..=number {
            let mut slot = hash(&self.keys[index].0, self.heads[index].start);
            let mask = self.slots.len() - 1;
            while self.slots[slot & mask] != 0 {
                slot = slot.wrapping_add(1);
            }
            self.slots[slot & mask] = index as u32 + 1;
        }
        number
    }

    #[inline(always)]
    fn probe(&self, key: &[u8], start: KeyStart) -> Option<usize> {
        let mut slot = hash(key, start);
        loop {
            let number = (*self.slots.get(slot & self.slots.len().wrapping_sub(1))? as usize)
                .checked_sub(1)?;
            if self.heads[number].start == start
                && (key.len() < START_BYTES || self.keys[number].0 == key)
            {
                return Some(number);
            }
            slot = slot.wrapping_add(1);
        }
    }
}

#[inline(always)]
fn hash(key: &[u8], start: KeyStart) -> usize {
    let state = FixedState::default();
    (if key.len() < START_BYTES {
        state.hash_one((start[0], start[1]))
    } else {
        state.hash_one(key)
    }) as usize
}

impl From<Vec<Key>> for KeyIndex {
    fn from(keys: Vec<Key>) -> Self {
        let mut index = Self::default();
        for key in keys {
            index.insert(&key.0);
        }
        index
    }
}

impl From<KeyIndex> for Vec<Key> {
    fn from(index: KeyIndex) -> Self {
        index.keys
    }
}

impl PartialEq for KeyIndex {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys
    }
}
