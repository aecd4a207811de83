//! The walk of pass 1, which also proves that the bytes are BSON.

use super::chunk_keys::KeyRun;
use super::extremes::Flags;
use super::tree::{MAX_PATHS, Node, Object, SAMPLES};
use crate::document::json::JsonWriter;
use crate::document::{Cursor, Decimal, Kind, LegacyUuid, MAX_DEPTH, Malformed, Value, tag};
use crate::error::Result;

const GEOMETRIES: [&str; 7] = [
    "Point",
    "MultiPoint",
    "LineString",
    "MultiLineString",
    "Polygon",
    "MultiPolygon",
    "GeometryCollection",
];
/// Of a path's values of a kind in a chunk, about this many first ones can become witnesses and samples, and then
/// each whose number is a power of two.
const SAMPLED_VALUES: u64 = 16;
const SAMPLE_CHARS: usize = 60;

/// Profiles the documents of one chunk.
pub struct Profiler {
    legacy_uuid: Option<LegacyUuid>,
    samples: bool,
    paths: usize,
}

impl Profiler {
    pub fn new(legacy_uuid: Option<LegacyUuid>, samples: bool) -> Self {
        Self {
            legacy_uuid,
            samples,
            paths: 0,
        }
    }

    pub fn run<'a>(
        mut self,
        documents: impl Iterator<Item = Result<Value<'a>, Malformed>>,
        keys: &mut KeyRun,
    ) -> Result<Object> {
        let mut root = Object::root();
        for document in documents {
            let document = document?;
            self.object(&mut root, document, 1)?;
            root.largest = root.largest.max(document.size());
            keys.add(document)?;
            if self.paths > MAX_PATHS {
                self.paths = root.limit_paths()?;
            }
        }
        Ok(root)
    }

    fn object(&mut self, object: &mut Object, value: Value, depth: usize) -> Result<(), Malformed> {
        if depth > MAX_DEPTH {
            return Err(Malformed);
        }
        object.instances += 1;
        object.empties += u64::from(value.is_empty());
        let (instance, mut cursor, mut guess, mut fruitful) =
            (object.instances, value.elements(), 0, false);
        while let Some(tag) = cursor.tag() {
            let node = match object.keys.read(&mut cursor, guess)? {
                Ok(number) if object.fields[number].seen_in != instance => {
                    guess = number + 1;
                    &mut object.fields[number]
                }
                Ok(_) => object.repeated.get_or_insert_default(),
                Err(key) => self.unknown_key(object, key),
            };
            node.seen_in = instance;
            fruitful |= self.value(node, tag, &mut cursor, depth)?;
        }
        object.barren += u64::from(!fruitful);
        Ok(())
    }

    #[inline(never)]
    fn unknown_key<'o>(&mut self, object: &'o mut Object, key: &[u8]) -> &'o mut Node {
        object.longest_key = object.longest_key.max(key.len());
        if !key
            .iter()
            .fold(true, |all, byte| all & (b' '..0x80).contains(byte))
        {
            check_encoding(&mut object.key_flags, key);
        }
        // The second test is for a single document with more paths than a whole collection may have.
        if object.is_full() || (self.paths > 2 * MAX_PATHS && object.collapsed.is_none()) {
            self.paths = self.paths.saturating_sub(object.collapse_for_room());
        }
        if !object.stays_a_field(key) {
            return object.collapsed.get_or_insert_default();
        }
        self.paths += 1;
        let number = object.add_field(key, Node::default());
        &mut object.fields[number]
    }

    fn array(&mut self, node: &mut Node, value: Value, depth: usize) -> Result<(), Malformed> {
        if depth > MAX_DEPTH {
            return Err(Malformed);
        }
        let array = node.array.get_or_insert_with(|| {
            self.paths += 1;
            Box::default()
        });
        let (mut cursor, mut length) = (value.elements(), 0);
        while let Some(tag) = cursor.tag() {
            cursor.skip_index(length)?;
            self.value(&mut array.element, tag, &mut cursor, depth)?;
            length += 1;
        }
        array.lengths.add(length.into());
        array.empties += u64::from(length == 0);
        Ok(())
    }

    /// Reads and records one value, and says whether it is a subdocument or array with content.
    /// Each arm names its tag again, so that reading the value needs no second dispatch.
    #[inline(always)]
    fn value(
        &mut self,
        node: &mut Node,
        tag: u8,
        cursor: &mut Cursor,
        depth: usize,
    ) -> Result<bool, Malformed> {
        match tag {
            tag::STRING => {
                let value = cursor.value(tag::STRING)?;
                observe_text(self.count(node, Kind::String, value), value);
            }
            tag::INT32 => {
                let value = cursor.value(tag::INT32)?;
                self.count(node, Kind::Int, value).ints.add(value.int());
            }
            tag::INT64 => {
                let value = cursor.value(tag::INT64)?;
                observe_int64(self.count(node, Kind::Int, value), value.int());
            }
            tag::DOUBLE => {
                let value = cursor.value(tag::DOUBLE)?;
                observe_double(self.count(node, Kind::Double, value), value.double());
            }
            tag::DATE => {
                let value = cursor.value(tag::DATE)?;
                self.count(node, Kind::Date, value).dates.add(value.int());
            }
            tag::OBJECT_ID => _ = self.count(node, Kind::ObjectId, cursor.value(tag::OBJECT_ID)?),
            tag::BOOL => _ = self.count(node, Kind::Bool, cursor.value(tag::BOOL)?),
            tag::NULL => {
                cursor.value(tag::NULL)?;
                node.counts[Kind::Null as usize] += 1;
            }
            tag::DOCUMENT => {
                let value = cursor.value(tag::DOCUMENT)?;
                node.counts[Kind::Document as usize] += 1;
                node.largest = node.largest.max(value.size());
                self.object(node.object.get_or_insert_default(), value, depth + 1)?;
                return Ok(!value.is_empty());
            }
            tag::ARRAY => {
                let value = cursor.value(tag::ARRAY)?;
                node.counts[Kind::Array as usize] += 1;
                node.largest = node.largest.max(value.size());
                self.array(node, value, depth + 1)?;
                return Ok(!value.is_empty());
            }
            _ => self.rare_value(node, cursor.value(tag)?, depth)?,
        }
        Ok(false)
    }

    #[inline(never)]
    fn rare_value(&mut self, node: &mut Node, value: Value, depth: usize) -> Result<(), Malformed> {
        let kind = Kind::of(value, self.legacy_uuid);
        match kind {
            Kind::String => observe_text(node, value),
            Kind::Decimal => match Decimal::decode(value.fixed()) {
                Decimal::Finite(number) => {
                    node.add_decimal_digits((number.integer_digits(), number.scale()))
                }
                _ => node.flags.set(Flags::NON_FINITE_DECIMAL),
            },
            Kind::Binary | Kind::Vector => observe_binary(node, value),
            Kind::Special => {
                node.largest = node.largest.max(value.size());
                if matches!(value.tag, tag::CODE_WITH_SCOPE | tag::DB_POINTER) {
                    node.flags.set(Flags::OPAQUE);
                }
                if value.tag == tag::CODE_WITH_SCOPE {
                    Self::new(None, false).object(
                        &mut Object::default(),
                        value.code_and_scope()?.1,
                        depth + 1,
                    )?;
                }
            }
            _ => {}
        }
        self.count(node, kind, value);
        Ok(())
    }

    #[inline(always)]
    fn count<'n>(&self, node: &'n mut Node, kind: Kind, value: Value) -> &'n mut Node {
        node.counts[kind as usize] += 1;
        let count = node.counts[kind as usize];
        if count & (count - 1) <= SAMPLED_VALUES && kind != Kind::Null {
            // In parts, which stay in registers until this rare call.
            self.sample(node, kind, value.tag, value.bytes());
        }
        node
    }

    #[cold]
    fn sample(&self, node: &mut Node, kind: Kind, tag: u8, bytes: &[u8]) {
        let Ok(value) = Value::read(tag, bytes) else {
            return;
        };
        node.witnesses.offer(value, kind, self.legacy_uuid);
        let mut json = Vec::new();
        let writer = JsonWriter {
            legacy_uuid: self.legacy_uuid,
            ..JsonWriter::default()
        };
        if self.samples && node.samples.len() < SAMPLES && writer.write(&mut json, value).is_ok() {
            let text = String::from_utf8_lossy(&json);
            let cut = text
                .char_indices()
                .nth(SAMPLE_CHARS)
                .map(|(end, _)| format!("{}…", &text[..end]));
            node.add_sample(cut.unwrap_or_else(|| text.into_owned()));
        }
    }
}

#[inline(always)]
fn observe_int64(node: &mut Node, value: i64) {
    node.ints.add(value);
    node.flags.set(Flags::INT64);
    if !node.flags.has(Flags::INEXACT_INT)
        && value.unsigned_abs() > 1 << 53
        && value as f64 as i128 != i128::from(value)
    {
        node.flags.set(Flags::INEXACT_INT);
    }
}

#[inline(always)]
fn observe_double(node: &mut Node, value: f64) {
    /// Adding and subtracting this rounds to a whole number, without a call.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    if !node.flags.has(Flags::LONG_DOUBLE)
        && (value.abs() >= 1e8) | ((value * 1e7 + ROUNDER - ROUNDER) / 1e7 != value)
    {
        node.flags.set(Flags::LONG_DOUBLE);
    }
    // One branch, since a second would be mispredicted wherever zeros are common.
    if !value.is_normal() & (value.to_bits() != 0) {
        node.flags.set(match value {
            0.0 => Flags::NEGATIVE_ZERO,
            _ if value.is_finite() => Flags::SUBNORMAL,
            _ => Flags::NON_FINITE,
        });
    }
}

fn observe_binary(node: &mut Node, value: Value) {
    let (subtype, content) = value.binary();
    node.add_binary_length(content.len());
    match content.last() {
        None => node.flags.set(Flags::VARIED_LENGTH),
        Some(0) => node.flags.set(Flags::TRAILING_ZERO),
        Some(_) => {}
    }
    match value.vector() {
        Some(vector) => vector
            .numbers()
            .for_each(|number| observe_double(node, number)),
        None => node.add_subtype(subtype),
    }
    if (subtype, content.len()) == (3, 16) {
        node.flags.set(Flags::LEGACY_UUID);
    }
}

#[inline(always)]
fn observe_text(node: &mut Node, value: Value) {
    let text = value.text();
    node.longest_text = node.longest_text.max(text.len());
    if !is_short_ascii(value) {
        check_encoding(&mut node.flags, text);
    }
    if text.last() == Some(&b' ') {
        node.flags.set(Flags::TRAILING_SPACE);
    }
    if !(node.flags.has(Flags::VARIED_TEXT) && node.flags.has(Flags::NO_GEOMETRY)) {
        watch_variety(node, text);
    }
}

/// Whether the text has at most 32 bytes, all from 32 to 127. It looks at a whole window, so that no branch depends
/// on the length.
#[inline(always)]
fn is_short_ascii(value: Value) -> bool {
    const WINDOW: usize = 32;
    const IGNORED: [[u8; WINDOW]; 2] = [[0; WINDOW], [0xFF; WINDOW]];
    let len = value.text().len();
    let (Some(window), true) = (value.text_window::<WINDOW>(), len <= WINDOW) else {
        return false;
    };
    let ignored = &IGNORED.as_flattened()[WINDOW - len..][..WINDOW];
    let suspect = |at: usize| (window[at] | window[at].wrapping_sub(b' ')) & !ignored[at];
    (0..WINDOW).fold(0, |any, at| any | suspect(at)) < 0x80
}

#[inline(never)]
fn check_encoding(flags: &mut Flags, text: &[u8]) {
    if let Some(first) = memchr::memchr2(0, b'\\', text) {
        // No early exit, so that the tests run on whole vectors however many backslashes follow.
        let rest = &text[first.saturating_sub(1)..];
        if rest.iter().fold(false, |any, byte| any | (*byte == 0)) {
            flags.set(Flags::NUL);
        }
        if rest.iter().zip(&rest[1..]).fold(false, |any, (one, next)| {
            any | ((*one == b'\n') & (*next == b'\\'))
        }) {
            flags.set(Flags::BACKSLASH_LINE);
        }
    }
    if simdutf8::basic::from_utf8(text).is_err() {
        flags.set(Flags::INVALID_UTF8);
    }
}

#[inline(never)]
fn watch_variety(node: &mut Node, text: &[u8]) {
    if !text.is_empty() {
        node.add_text_hash(xxhash_rust::xxh3::xxh3_64(text));
    }
    if !node.flags.has(Flags::NO_GEOMETRY) && !GEOMETRIES.iter().any(|name| name.as_bytes() == text)
    {
        node.flags.set(Flags::NO_GEOMETRY);
    }
}
