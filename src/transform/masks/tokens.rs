//! The token of each value under `mask = "hash"`, from keyed BLAKE3.
//!
//! A token has its value's type. Values that the tables take for equal get equal tokens: an
//! ObjectId, a UUID or an integer and its text, and an integer in any of its three types. Users
//! store tokens and join them across runs, so nothing here may ever change.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};

use super::key::MaskKey;
use crate::document::{LegacyUuid, Value, close_document, open_document, spell, tag};

/// The token of a text has twice as many hex digits. That is too short to pass for an ObjectId.
const TEXT_BYTES: usize = 10;
const BINARY_BYTES: usize = 16;
/// Integers are permuted within these widths, so that an int32 and a whole double keep their types.
const WIDTHS: [u32; 3] = [31, 53, 63];
const FEISTEL_ROUNDS: u8 = 4;
/// Half of an integer of the narrowest width has at most this many values.
const NARROW_HALVES: usize = 1 << WIDTHS[0].div_ceil(2);

/// What a text spells, if that is an id. Its hex digits may be capitals.
pub(super) enum SpelledId {
    ObjectId([u8; 12]),
    Uuid([u8; 16]),
}

impl SpelledId {
    #[inline]
    pub fn read(text: &[u8]) -> Option<Self> {
        if let Ok(digits) = <[u8; 24]>::try_from(text) {
            let lower = digits.map(|digit| digit.to_ascii_lowercase());
            return spell::parse_object_id(&lower).map(Self::ObjectId);
        }
        let digits = <[u8; 36]>::try_from(text).ok()?;
        spell::parse_uuid(&digits.map(|digit| digit.to_ascii_lowercase())).map(Self::Uuid)
    }
}

#[derive(Clone)]
pub(super) struct Tokens {
    pub key: MaskKey,
    pub legacy_uuid: Option<LegacyUuid>,
    /// By round and half, the hashes of narrow integers that have been computed, or else 0.
    /// They take 1 MiB, so clones share them.
    narrow_hashes: Arc<OnceLock<Vec<AtomicU32>>>,
}

impl Default for Tokens {
    fn default() -> Self {
        Self::new(MaskKey::public(), None)
    }
}

impl Tokens {
    pub fn new(key: MaskKey, legacy_uuid: Option<LegacyUuid>) -> Self {
        Self {
            key,
            legacy_uuid,
            narrow_hashes: Arc::default(),
        }
    }

    /// Under the public key. Each collection has its own previews, and all share their hashes.
    pub fn for_preview(legacy_uuid: Option<LegacyUuid>) -> Self {
        static PUBLIC: LazyLock<Tokens> = LazyLock::new(Tokens::default);
        Self {
            legacy_uuid,
            ..PUBLIC.clone()
        }
    }

    /// Appends the token as it stands in BSON. `None` if the value's type has no tokens.
    pub fn write_value(&self, value: Value, out: &mut Vec<u8>) -> Option<()> {
        match value.tag {
            tag::STRING | tag::SYMBOL | tag::CODE => {
                write_string(out, |out| self.write_text(value.text(), out));
            }
            tag::OBJECT_ID => out.extend(self.object_id(value.fixed())),
            tag::INT32 => out.extend((self.integer(value.int()) as i32).to_le_bytes()),
            tag::INT64 => out.extend(self.integer(value.int()).to_le_bytes()),
            tag::DOUBLE => out.extend((self.integer(whole(value)?) as f64).to_le_bytes()),
            tag::BINARY => self.write_binary(value, out),
            _ => return None,
        }
        Some(())
    }

    /// Blank text stays as it is, or all that lack a value would seem to share one.
    pub fn write_text(&self, text: &[u8], out: &mut Vec<u8>) {
        if text.trim_ascii().is_empty() {
            return out.extend_from_slice(text);
        }
        if let Some(integer) = spell::parse_int(text) {
            return spell::int(out, self.integer(integer));
        }
        let start = out.len();
        match SpelledId::read(text) {
            Some(SpelledId::ObjectId(id)) => out.extend(spell::object_id(self.object_id(id))),
            Some(SpelledId::Uuid(id)) => out.extend(spell::uuid(self.uuid(id))),
            None => return spell::hex(out, &self.key.hash(text)[..TEXT_BYTES]),
        }
        if text.iter().any(u8::is_ascii_uppercase) {
            out[start..].make_ascii_uppercase();
        }
    }

    pub fn object_id(&self, id: [u8; 12]) -> [u8; 12] {
        let hash = self.key.hash(&spell::object_id(id));
        std::array::from_fn(|at| hash[at])
    }

    /// The token is a valid UUID of version 4.
    fn uuid(&self, id: [u8; 16]) -> [u8; 16] {
        let hash = self.key.hash(&spell::uuid(id));
        let mut token: [u8; 16] = std::array::from_fn(|at| hash[at]);
        token[6] = token[6] & 0x0F | 0x40;
        token[8] = token[8] & 0x3F | 0x80;
        token
    }

    /// A binary as a UUID. Subtype 3 is an id even where no option tells its byte order.
    pub fn as_uuid(&self, binary: Value) -> Option<[u8; 16]> {
        binary.uuid(self.legacy_uuid.or(Some(LegacyUuid::Python)))
    }

    fn write_binary(&self, value: Value, out: &mut Vec<u8>) {
        let (subtype, content) = value.binary();
        let start = out.len();
        out.extend((BINARY_BYTES as u32).to_le_bytes());
        let Some(id) = self.as_uuid(value) else {
            // The other subtypes promise a structure, which a token does not have.
            out.push(0);
            return out.extend(&self.key.hash(content)[..BINARY_BYTES]);
        };
        out.push(subtype);
        out.extend(self.uuid(id));
        // Each driver's byte order is its own inverse, so reading the token puts it in that order.
        let written = Value::read(tag::BINARY, &out[start..]).ok();
        if let Some(reordered) = written.and_then(|token| self.as_uuid(token)) {
            out[start + 5..].copy_from_slice(&reordered);
        }
    }

    /// A permutation, which keeps the sign and the narrowest of [`WIDTHS`] that holds the value.
    fn integer(&self, value: i64) -> i64 {
        if value < 0 {
            return !self.integer(!value);
        }
        let width_of = |value: u64| WIDTHS.into_iter().find(|bits| value >> bits == 0);
        let mut token = value as u64;
        let width = width_of(token);
        // A result that is too narrow belongs to another width, so the cycle is followed further.
        loop {
            token = self.feistel(token, width.unwrap_or(63));
            if width_of(token) == width {
                return token as i64;
            }
        }
    }

    /// Each round changes one half of the bits by the hash of the other, and so can be undone.
    fn feistel(&self, mut value: u64, bits: u32) -> u64 {
        let low = (1 << (bits / 2)) - 1;
        let high = ((1 << bits) - 1) & !low;
        for round in 0..FEISTEL_ROUNDS {
            let (read, changed) = if round % 2 == 0 {
                (low, high)
            } else {
                (high, low)
            };
            let hash = match bits == WIDTHS[0] {
                true => self.narrow_hash(round, value & read),
                false => self.round_hash(round, bits, value & read),
            };
            value ^= hash & changed;
        }
        value
    }

    fn round_hash(&self, round: u8, bits: u32, half: u64) -> u64 {
        // No valid text starts with 0xFF, so no text's token tells anything of a round.
        let mut input = [0xFF, round, bits as u8, 0, 0, 0, 0, 0, 0, 0, 0];
        input[3..].copy_from_slice(&half.to_le_bytes());
        let hash = self.key.hash(&input);
        u64::from_le_bytes(std::array::from_fn(|at| hash[at]))
    }

    /// The low bits of that hash for the narrowest width. Nearly all ids have it, and their halves
    /// are few enough to remember.
    fn narrow_hash(&self, round: u8, half: u64) -> u64 {
        let hashes = self.narrow_hashes.get_or_init(|| {
            let slots = 0..usize::from(FEISTEL_ROUNDS) * NARROW_HALVES;
            slots.map(|_| AtomicU32::new(0)).collect()
        });
        // The odd rounds read the high half.
        let number = half >> (u32::from(round % 2) * (WIDTHS[0] / 2));
        let slot = &hashes[usize::from(round) * NARROW_HALVES + number as usize];
        let mut hash = slot.load(Relaxed);
        if hash == 0 {
            hash = self.round_hash(round, WIDTHS[0], half) as u32;
            slot.store(hash, Relaxed);
        }
        hash.into()
    }
}

/// Whether a text looks like the token of one that is no id or integer.
pub fn is_text_token(text: &[u8]) -> bool {
    let is_digit = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    text.len() == 2 * TEXT_BYTES && text.iter().all(is_digit)
}

/// A number as an integer, if it is one that a double holds exactly.
pub(super) fn whole(number: Value) -> Option<i64> {
    match number.tag {
        tag::INT32 | tag::INT64 => Some(number.int()),
        tag::DOUBLE => {
            let double = number.double();
            let exact = -((1_u64 << 53) as f64)..(1_u64 << 53) as f64;
            (double.fract() == 0.0 && exact.contains(&double)).then_some(double as i64)
        }
        _ => None,
    }
}

/// Frames what `write` appends as a BSON string.
pub(super) fn write_string(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = open_document(out);
    write(out);
    close_document(out, start);
    // Unlike a document's length, a string's does not count itself.
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens() -> Tokens {
        Tokens::new(MaskKey::new("0123456789abcdef").unwrap(), None)
    }

    #[test]
    fn a_remembered_hash_is_that_of_its_own_round_and_half() {
        let tokens = tokens();
        for _ in 0..2 {
            for number in [0, 1, 2, 0x7FFF] {
                let halves = [number, number << 15, number, (2 * number + 1) << 15];
                for (round, half) in (0..).zip(halves) {
                    let expected = tokens.round_hash(round, 31, half) as u32;
                    assert_eq!(tokens.narrow_hash(round, half), u64::from(expected));
                }
            }
        }
    }

    #[test]
    fn integers_are_permuted_within_their_sign_and_width() {
        let tokens = tokens();
        let mut seen = foldhash::HashSet::default();
        for edge in [0, 1 << 31, 1 << 53, i64::MAX - 500] {
            for value in (edge - 500..=edge + 500).flat_map(|value| [value, !value]) {
                let token = tokens.integer(value);
                assert_eq!(i32::try_from(token).is_ok(), i32::try_from(value).is_ok());
                assert_eq!(token < 0, value < 0);
                assert_eq!(matches!(token >> 53, 0 | -1), matches!(value >> 53, 0 | -1));
                seen.insert((value, token));
            }
        }
        let distinct: foldhash::HashSet<_> = seen.iter().map(|(_, token)| token).collect();
        assert_eq!(distinct.len(), seen.len());
    }
}
