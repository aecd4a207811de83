//! Steps through BSON bytes without copying or allocating. Every length is checked, so any bytes
//! are safe.

use wide::u8x16;

use crate::error::Error;

/// Deepest nesting accepted. A server stores at most 180 levels.
pub const MAX_DEPTH: usize = 200;
/// Largest document accepted. A server stores 16 MiB; JSON from elsewhere can grow as BSON.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;

/// The type byte before each element.
pub mod tag {
    pub const DOUBLE: u8 = 0x01;
    pub const STRING: u8 = 0x02;
    pub const DOCUMENT: u8 = 0x03;
    pub const ARRAY: u8 = 0x04;
    pub const BINARY: u8 = 0x05;
    pub const UNDEFINED: u8 = 0x06;
    pub const OBJECT_ID: u8 = 0x07;
    pub const BOOL: u8 = 0x08;
    pub const DATE: u8 = 0x09;
    pub const NULL: u8 = 0x0A;
    pub const REGEX: u8 = 0x0B;
    pub const DB_POINTER: u8 = 0x0C;
    pub const CODE: u8 = 0x0D;
    pub const SYMBOL: u8 = 0x0E;
    pub const CODE_WITH_SCOPE: u8 = 0x0F;
    pub const INT32: u8 = 0x10;
    pub const TIMESTAMP: u8 = 0x11;
    pub const INT64: u8 = 0x12;
    pub const DECIMAL: u8 = 0x13;
    pub const MAX_KEY: u8 = 0x7F;
    pub const MIN_KEY: u8 = 0xFF;
}

/// The bytes are not BSON. It carries nothing, to keep the hot path lean; [`super::validate`] finds
/// the place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Malformed;

impl From<Malformed> for Error {
    #[cold]
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

/// One value whose own length has been checked. The inside of a document or array is checked as it
/// is walked.
#[derive(Debug, Clone, Copy)]
pub struct Value<'a> {
    pub tag: u8,
    len: usize,
    /// Runs on past the value, so that short keys and strings can be read in whole words.
    rest: &'a [u8],
}

impl<'a> Value<'a> {
    /// Reads a value of type `tag` from the start of `bytes`.
    #[inline(always)]
    pub fn read(tag: u8, bytes: &'a [u8]) -> Result<Self, Malformed> {
        Self::within(tag, bytes, bytes.len())
    }

    #[inline(always)]
    pub(super) fn within(tag: u8, rest: &'a [u8], room: usize) -> Result<Self, Malformed> {
        let len = match tag {
            tag::DOUBLE | tag::DATE | tag::INT64 | tag::TIMESTAMP => 8,
            tag::INT32 => 4,
            tag::OBJECT_ID => 12,
            tag::STRING | tag::CODE | tag::SYMBOL => string_length(rest)?,
            tag::DOCUMENT | tag::ARRAY => document_length(rest)?,
            tag::BOOL if matches!(rest.first(), Some(0 | 1)) => 1,
            tag::NULL | tag::UNDEFINED | tag::MIN_KEY | tag::MAX_KEY => 0,
            tag::DECIMAL => 16,
            _ => rare_length(tag, rest)?,
        };
        if len > room {
            return Err(Malformed);
        }
        Ok(Self::checked(tag, rest, len))
    }

    /// A value whose length the caller has checked.
    #[inline(always)]
    pub(super) fn checked(tag: u8, rest: &'a [u8], len: usize) -> Self {
        Self { tag, len, rest }
    }

    /// Its bytes and all that follow, from which [`Self::read`] gives it again. These fit
    /// registers, where a value that a rare call takes is always written to memory first.
    #[inline(always)]
    pub fn onward(self) -> &'a [u8] {
        self.rest
    }

    /// The value as it stands in BSON, length prefix included.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.rest[..self.len]
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.len
    }

    /// The first `N` bytes of a fixed-size value.
    #[inline(always)]
    pub fn fixed<const N: usize>(self) -> [u8; N] {
        self.rest.first_chunk().copied().unwrap_or([0; N])
    }

    /// An int32, an int64, or a date's milliseconds.
    #[inline(always)]
    pub fn int(self) -> i64 {
        if self.tag == tag::INT32 {
            i32::from_le_bytes(self.fixed()).into()
        } else {
            i64::from_le_bytes(self.fixed())
        }
    }

    #[inline(always)]
    pub fn double(self) -> f64 {
        f64::from_le_bytes(self.fixed())
    }

    #[inline(always)]
    pub fn bool(self) -> bool {
        self.fixed() == [1]
    }

    /// The bytes of a string, symbol or code, which need not be valid UTF-8.
    #[inline(always)]
    pub fn text(self) -> &'a [u8] {
        &self.rest[4..self.len - 1]
    }

    /// The first `N` bytes from the start of a string's text, whatever follows it included.
    #[inline(always)]
    pub fn text_window<const N: usize>(self) -> Option<&'a [u8; N]> {
        self.rest.get(4..)?.first_chunk()
    }

    /// A binary's subtype and content. The second length inside the old subtype 2 is not content.
    pub fn binary(self) -> (u8, &'a [u8]) {
        let subtype = self.rest[4];
        let content = &self.bytes()[5..];
        match subtype {
            2 if length(content) == Ok(content.len().wrapping_sub(4)) => (2, &content[4..]),
            _ => (subtype, content),
        }
    }

    /// The code and the scope of a code-with-scope.
    pub fn code_and_scope(self) -> Result<(Self, Self), Malformed> {
        let code = Self::read(tag::STRING, &self.bytes()[4..])?;
        Ok((
            code,
            Self::read(tag::DOCUMENT, &self.bytes()[4 + code.size()..])?,
        ))
    }

    /// The elements of a document or array.
    #[inline(always)]
    pub fn elements(self) -> Cursor<'a> {
        Cursor::between(self.rest, 4, self.len - 1)
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 5
    }

    /// Whether it is a subdocument or an array.
    #[inline(always)]
    pub fn is_nested(self) -> bool {
        matches!(self.tag, tag::DOCUMENT | tag::ARRAY)
    }

    /// A document's `_id`, if that is its first field, as a server has it.
    #[inline(always)]
    pub fn leading_id(self) -> Option<Self> {
        let [_, _, _, _, tag, b'_', b'i', b'd', 0, rest @ ..] = self.rest else {
            return None;
        };
        Self::within(*tag, rest, self.size().checked_sub(10)?).ok()
    }

    /// The first field of a document with this key.
    #[inline(always)]
    pub fn get(self, key: &[u8]) -> Result<Option<Self>, Malformed> {
        for element in self.elements() {
            let (found, value) = element?;
            if found == key {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }
}

/// A place among the elements of one document or array.
///
/// As an iterator it gives keys and values. Hot loops call [`Self::tag`], then [`Self::key`] or
/// [`super::KeyIndex::read`], then [`Self::value`].
#[derive(Debug, Clone)]
pub struct Cursor<'a> {
    /// From this place on, and past the document.
    ahead: &'a [u8],
    /// How long `ahead` is at the closing byte, and was at the document's start.
    past_end: usize,
    whole: usize,
}

impl<'a> Cursor<'a> {
    /// Over the elements that stand from `start` to `end`.
    #[inline(always)]
    pub(super) fn between(bytes: &'a [u8], start: usize, end: usize) -> Self {
        Self {
            ahead: &bytes[start..],
            past_end: bytes.len() - end,
            whole: bytes.len(),
        }
    }

    /// Reads the next element's type, or `None` after the last element.
    #[inline(always)]
    pub fn tag(&mut self) -> Option<u8> {
        if self.ahead.len() <= self.past_end {
            return None;
        }
        let (tag, rest) = self.ahead.split_first()?;
        self.ahead = rest;
        Some(*tag)
    }

    #[inline(always)]
    pub fn key(&mut self) -> Result<&'a [u8], Malformed> {
        let ahead = self.ahead();
        let len = match ahead.first_chunk().map(before_zero) {
            Some(len @ ..16) => len,
            _ => memchr::memchr(0, ahead).ok_or(Malformed)?,
        };
        self.advance(len + 1);
        Ok(&ahead[..len])
    }

    /// Passes the key of an array's element. It branches on the length, which seldom changes, so
    /// that the next step need not wait for it.
    #[inline(always)]
    pub fn skip_index(&mut self) -> Result<(), Malformed> {
        self.ahead = match self.ahead.first_chunk::<4>() {
            Some([1..=255, 0, ..]) => &self.ahead[2..],
            Some([1..=255, 1..=255, 0, _]) => &self.ahead[3..],
            Some([1..=255, 1..=255, 1..=255, 0]) => &self.ahead[4..],
            _ => return self.key().map(drop),
        };
        Ok(())
    }

    #[inline(always)]
    pub fn value(&mut self, tag: u8) -> Result<Value<'a>, Malformed> {
        let value = Value::read(tag, self.ahead)?;
        let after = &self.ahead[value.size()..];
        if after.len() < self.past_end {
            return Err(Malformed);
        }
        self.ahead = after;
        Ok(value)
    }

    /// Bytes from the start of the document to this place.
    pub fn offset(&self) -> usize {
        self.whole - self.ahead.len()
    }

    #[inline(always)]
    pub(super) fn ahead(&self) -> &'a [u8] {
        self.ahead
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, bytes: usize) {
        self.ahead = &self.ahead[bytes..];
    }
}

impl<'a> Iterator for Cursor<'a> {
    type Item = Result<(&'a [u8], Value<'a>), Malformed>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let tag = self.tag()?;
        let element = self.key().and_then(|key| Ok((key, self.value(tag)?)));
        if element.is_err() {
            self.ahead = &[];
        }
        Some(element)
    }
}

/// The documents that stand back to back in `bytes`. It ends after the first error.
#[inline]
pub fn documents(mut bytes: &[u8]) -> impl Iterator<Item = Result<Value<'_>, Malformed>> {
    std::iter::from_fn(move || {
        if bytes.is_empty() {
            return None;
        }
        let document = Value::within(tag::DOCUMENT, bytes, MAX_DOCUMENT_BYTES);
        // Each length that is read would else wait for memory.
        const AHEAD: usize = 4096;
        prefetch(bytes, AHEAD, document.map_or(0, Value::size).min(AHEAD));
        bytes = document.map_or(&[], |document| &bytes[document.size()..]);
        Some(document)
    })
}

/// Asks for `size` bytes of the memory that a reader will soon reach, from `offset` on.
#[inline(always)]
pub fn prefetch(bytes: &[u8], offset: usize, size: usize) {
    let mut line = 0;
    // Unlike a `for` loop, this one is not unrolled, which would cost small documents more.
    loop {
        // SAFETY: a prefetch is only a hint, and reads nothing, so any address will do.
        #[cfg(target_arch = "x86_64")]
        #[allow(unsafe_code)]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
                bytes.as_ptr().wrapping_add(offset + line).cast(),
            );
        }
        line += 64;
        if line >= size {
            break;
        }
    }
}

/// The number of bytes before the first zero, which is 16 or more if the window has none.
#[inline(always)]
fn before_zero(window: &[u8; 16]) -> usize {
    let zeros = u8x16::new(*window).simd_eq(u8x16::ZERO).to_bitmask();
    zeros.trailing_zeros() as usize
}

#[inline(always)]
fn length(bytes: &[u8]) -> Result<usize, Malformed> {
    bytes
        .first_chunk()
        .map(|prefix| u32::from_le_bytes(*prefix) as usize)
        .ok_or(Malformed)
}

#[inline(always)]
fn closed_by_nul(bytes: &[u8], len: usize) -> Result<usize, Malformed> {
    if len >= 5 && bytes.get(len - 1) == Some(&0) {
        Ok(len)
    } else {
        Err(Malformed)
    }
}

#[inline(always)]
fn string_length(bytes: &[u8]) -> Result<usize, Malformed> {
    closed_by_nul(bytes, length(bytes)?.saturating_add(4))
}

#[inline(always)]
fn document_length(bytes: &[u8]) -> Result<usize, Malformed> {
    closed_by_nul(bytes, length(bytes)?)
}

#[inline(never)]
fn rare_length(tag: u8, bytes: &[u8]) -> Result<usize, Malformed> {
    match tag {
        tag::BINARY => Ok(length(bytes)?.saturating_add(5)),
        tag::REGEX => memchr::memchr_iter(0, bytes)
            .nth(1)
            .map(|end| end + 1)
            .ok_or(Malformed),
        tag::DB_POINTER => Ok(string_length(bytes)? + 12),
        tag::CODE_WITH_SCOPE => {
            let whole = length(bytes)?;
            let scope_start = 4 + string_length(&bytes[4..])?;
            if scope_start + document_length(&bytes[scope_start..])? == whole {
                Ok(whole)
            } else {
                Err(Malformed)
            }
        }
        _ => Err(Malformed),
    }
}
