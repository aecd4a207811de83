//! The walk of pass 1, which also proves that the bytes are BSON.
//!
//! This is a hot loop. Each value costs a count and a few comparisons, and whatever is rare is done
//! in a function of its own, so that the common path stays small.

use wide::bytemuck::cast;
use wide::i8x32;

use super::chunk_keys::KeyRun;
use super::flags::Flags;
use super::folding::{FEW_PATHS, MAX_PATHS};
use super::shared::{SharedFields, observe_records, shared_fields, unsampled_kind};
use super::tree::{Array, Folded, Node, Object, SAMPLES};
use crate::document::json::JsonWriter;
use crate::document::{
    Abreast, Cursor, Decimal, Kind, LegacyUuid, MAX_DEPTH, Malformed, Run, Value, is_data_key, tag,
};
use crate::error::Result;
use crate::mapping::MappingNode;

/// Of a path's values of a kind in a chunk, about this many first ones are sampled, and then each
/// whose number is a power of two.
pub(super) const SAMPLED_VALUES: u64 = 16;
const SAMPLE_CHARS: usize = 60;

type Walked = Result<(), Malformed>;

/// Profiles the documents of one chunk.
pub struct Profiler {
    legacy_uuid: Option<LegacyUuid>,
    samples: bool,
    paths: usize,
    /// Counts the subdocuments and arrays with content, to see whether an instance has any.
    filled: u64,
    /// Scratch space for the values of a run.
    records: Vec<u8>,
}

impl Profiler {
    pub fn new(legacy_uuid: Option<LegacyUuid>, samples: bool) -> Self {
        Self {
            legacy_uuid,
            samples,
            paths: 0,
            filled: 0,
            records: Vec::new(),
        }
    }

    pub fn run(
        mut self,
        documents: &[u8],
        keys: &mut KeyRun,
        mapping: &MappingNode,
    ) -> Result<Object> {
        let mut root = Object::root();
        let mut next_check = FEW_PATHS;
        let mut cohort = Abreast::new(documents);
        while cohort.advance()? {
            root.largest = root.largest.max(cohort.largest());
            let shared = shared_fields(&mut root, &mut cohort, Some(keys));
            if cohort.is_finished() {
                let count = cohort.numbers().len() as u64;
                root.instances += count;
                root.without_children += if shared.has_subdocument { 0 } else { count };
            } else {
                self.unshared_fields(&mut root, &cohort, &shared)?;
            }
            keys.add_cohort(&cohort)?;
            if self.paths > next_check {
                self.paths = root.limit_paths(mapping)?;
                // Each check walks the whole tree, so they come ever further apart.
                next_check = (2 * self.paths).clamp(FEW_PATHS, MAX_PATHS);
            }
        }
        Ok(root)
    }

    #[inline(never)]
    fn unshared_fields(
        &mut self,
        root: &mut Object,
        cohort: &Abreast,
        shared: &SharedFields,
    ) -> Walked {
        for (index, document) in cohort.documents().enumerate() {
            root.empties += u64::from(document.is_empty());
            let has_children = self.instance(root, cohort.unread(index, shared.next_number), 1)?;
            root.without_children += u64::from(!has_children && !shared.has_subdocument);
        }
        Ok(())
    }

    #[inline(never)]
    fn object(&mut self, object: &mut Object, value: Value, depth: usize) -> Walked {
        if depth > MAX_DEPTH {
            return Err(Malformed);
        }
        object.empties += u64::from(value.is_empty());
        let has_children = self.instance(object, std::iter::once((value.elements(), 0)), depth)?;
        object.without_children += u64::from(!has_children);
        Ok(())
    }

    /// Walks stretches of a document or subdocument, each with the number that its first field may
    /// have. Says whether they have a subdocument or array with content. For a small one, a call
    /// would cost as much as its fields.
    #[inline(always)]
    fn instance<'a>(
        &mut self,
        object: &mut Object,
        stretches: impl Iterator<Item = (Cursor<'a>, usize)>,
        depth: usize,
    ) -> Result<bool, Malformed> {
        object.instances += 1;
        let instance = object.instances;
        let filled = self.filled;
        for (mut cursor, mut guess) in stretches {
            while let Some(tag) = cursor.tag() {
                let node = match object.keys.read(&mut cursor, guess)? {
                    Ok(number) if object.fields[number].seen_in < instance => {
                        guess = number + 1;
                        &mut object.fields[number]
                    }
                    Ok(_) => repeated_key(object),
                    Err(key) => self.unknown_key(object, key),
                };
                node.seen_in = instance;
                self.value(node, tag, &mut cursor, depth)?;
            }
        }
        Ok(self.filled != filled)
    }

    #[inline(never)]
    fn unknown_key<'o>(&mut self, object: &'o mut Object, key: &[u8]) -> &'o mut Node {
        object.longest_key = object.longest_key.max(key.len());
        check_key(&mut object.key_flags, key);
        if object.collapsed.is_none() && is_data_key(key) {
            let values = object.data.get_or_insert_default();
            object.with_data_keys += u64::from(values.seen_in != object.instances);
            return values;
        }
        if object.is_full() {
            object.collapse();
        }
        if !object.stays_a_field(key) {
            return object.collapsed.get_or_insert_default();
        }
        self.paths += 1;
        let number = object.add_field(key, Node::default());
        &mut object.fields[number]
    }

    /// Walks a subdocument or array at a path that has had none yet, or that is folded.
    #[inline(never)]
    fn first_or_folded(&mut self, node: &mut Node, value: Value, depth: usize) -> Walked {
        // A single document can have more paths than a whole collection may.
        if self.paths > 2 * MAX_PATHS {
            node.fold();
        }
        if let Some(folded) = &mut node.folded {
            return self.folded(folded, value, depth, 1);
        }
        if value.tag == tag::DOCUMENT {
            return self.object(node.object.get_or_insert_default(), value, depth);
        }
        self.paths += 1;
        self.array(node.array.get_or_insert_default(), value, depth)
    }

    /// `level` counts the subdocuments and arrays from the folded path down to this one.
    fn folded(&mut self, folded: &mut Folded, value: Value, depth: usize, level: usize) -> Walked {
        if depth > MAX_DEPTH {
            return Err(Malformed);
        }
        folded.depth = folded.depth.max(level);
        let mut cursor = value.elements();
        while let Some(tag) = cursor.tag() {
            check_key(&mut folded.scalars.flags, cursor.key()?);
            if matches!(tag, tag::DOCUMENT | tag::ARRAY) {
                self.folded(folded, cursor.value(tag)?, depth + 1, level + 1)?;
            } else {
                self.value(&mut folded.scalars, tag, &mut cursor, depth)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn array(&mut self, array: &mut Array, value: Value, depth: usize) -> Walked {
        if depth > MAX_DEPTH {
            return Err(Malformed);
        }
        let (mut cursor, mut length) = (value.elements(), 0);
        if let Some(run) = Run::of(value)
            && let Some(kind) = unsampled_kind(&array.element, run.tag, run.most_elements() as u64)
        {
            self.records.clear();
            (cursor, length) = run.copy(&mut self.records);
            observe_records(&mut array.element, run.tag, &self.records);
            array.element.counts[kind as usize] += u64::from(length);
        }
        while let Some(tag) = cursor.tag() {
            cursor.skip_index()?;
            self.value(&mut array.element, tag, &mut cursor, depth)?;
            length += 1;
        }
        array.lengths.add(length.into());
        array.empties += u64::from(length == 0);
        Ok(())
    }

    /// Reads and records one value. Each arm names its tag again, so that reading the value needs
    /// no second dispatch.
    #[inline(always)]
    fn value(&mut self, node: &mut Node, tag: u8, cursor: &mut Cursor, depth: usize) -> Walked {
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
                match &mut node.object {
                    Some(object) => self.object(object, value, depth + 1)?,
                    None => self.first_or_folded(node, value, depth + 1)?,
                }
                self.filled += u64::from(!value.is_empty());
            }
            tag::ARRAY => {
                let value = cursor.value(tag::ARRAY)?;
                node.counts[Kind::Array as usize] += 1;
                node.largest = node.largest.max(value.size());
                match &mut node.array {
                    Some(array) => self.array(array, value, depth + 1)?,
                    None => self.first_or_folded(node, value, depth + 1)?,
                }
                self.filled += u64::from(!value.is_empty());
            }
            _ => self.rare_value(node, cursor.value(tag)?, depth)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn rare_value(&mut self, node: &mut Node, value: Value, depth: usize) -> Walked {
        let kind = Kind::of(value, self.legacy_uuid);
        match kind {
            Kind::String => observe_text(node, value),
            Kind::Decimal => match Decimal::decode(value.fixed()) {
                Decimal::Finite(number) => node.decimal_digits.add(number),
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
        // Clearing the lowest bit leaves little of a small number, and nothing of a power of two.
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
        node.key_sample.offer(value, kind, self.legacy_uuid);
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

#[cold]
fn repeated_key(object: &mut Object) -> &mut Node {
    object.repeated.get_or_insert_default()
}

#[inline(always)]
pub(super) fn observe_int64(node: &mut Node, value: i64) {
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
pub(super) fn observe_double(node: &mut Node, value: f64) {
    node.doubles.add(value);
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
        Some(vector) => {
            for number in vector.numbers() {
                observe_double(node, number);
            }
        }
        None => node.add_subtype(subtype),
    }
    if (subtype, content.len()) == (3, 16) {
        node.flags.set(Flags::LEGACY_UUID);
    }
    if subtype == 6 {
        node.flags.set(Flags::CIPHERTEXT);
    }
}

#[inline(always)]
pub(super) fn observe_text(node: &mut Node, value: Value) {
    let text = value.text();
    node.longest_text = node.longest_text.max(text.len());
    node.text_bytes += text.len() as u64;
    if !is_plain_ascii(value) {
        check_encoding(&mut node.flags, text);
    }
    // Before an empty text stands the highest byte of its length, which is no space.
    if value.bytes()[value.size() - 2] == b' ' {
        node.flags.set(Flags::TRAILING_SPACE);
    }
    if !node.flags.has(Flags::FREE_TEXT) {
        test_text(node, text);
    }
}

/// Whether the text is short, with all bytes from 32 to 127. It looks at whole windows, so that for
/// most texts no branch depends on the length.
#[inline(always)]
fn is_plain_ascii(value: Value) -> bool {
    const WINDOW: usize = 32;
    // As signed numbers, bytes past 127 are below a space too.
    let plain_start = |window: &[u8; WINDOW]| {
        let lanes = cast::<_, i8x32>(*window);
        let others = lanes.simd_lt(i8x32::splat(b' '.cast_signed()));
        others.to_bitmask().trailing_zeros() as usize
    };
    let text = value.text();
    match text.last_chunk() {
        None => value
            .text_window()
            .is_some_and(|window| plain_start(window) >= text.len()),
        // The checks of a longer text run on vectors of their own.
        Some(_) if text.len() > 4 * WINDOW => false,
        Some(last) => {
            let mut windows = text.as_chunks().0.iter().chain([last]);
            windows.all(|window| plain_start(window) == WINDOW)
        }
    }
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

#[inline(always)]
fn check_key(flags: &mut Flags, key: &[u8]) {
    // A fold has no early exit, so that the compiler can test many bytes at once.
    let is_plain = key
        .iter()
        .fold(true, |all, byte| all & (b' '..0x80).contains(byte));
    if !is_plain {
        check_encoding(flags, key);
    }
}

#[inline(never)]
fn test_text(node: &mut Node, text: &[u8]) {
    if !node.texts.get_or_insert_default().add(text) {
        node.stop_testing_texts();
    }
}
