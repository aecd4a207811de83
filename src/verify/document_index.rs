//! The first pass of a verification. It numbers the documents of each chunk, finds those that were
//! left out as duplicates, and checks that no key repeats.
//!
//! Keys that only ascend cannot repeat, so they are compared with their neighbours and never
//! stored.

use std::hash::{Hash, Hasher};
use std::ops::ControlFlow;

use xxhash_rust::xxh3::xxh3_128;

use super::compare::{Layout, RowKey, rank};
use super::input::spell::Speller;
use super::input::{InputValue, Number, Pruner, Refused, ValueType, documents};
use super::repeats::{KeyDigest, KeyDigests};
use super::subject::OutputCollection;
use crate::document::{Kind, Malformed, valid_documents};
use crate::error::Result;
use crate::source::{Chunk, DATABASE_FIELD, Input, Resources};
use crate::transform::DocumentSet;

/// Where the documents of the input's collections are. Its sets hold positions, which count through
/// all collections.
pub struct DocumentIndex {
    /// For each collection.
    pub chunks: Vec<Vec<ChunkExtent>>,
    /// The size of the largest document.
    pub largest: usize,
    /// Left out under `--duplicates first`.
    duplicates: DocumentSet,
    /// Kept, although an earlier document has the same key in the tables.
    ambiguous: DocumentSet,
    /// Left out of an output of changes.
    unchanged: DocumentSet,
}

/// The documents of one chunk.
#[derive(Clone, Copy)]
pub struct ChunkExtent {
    /// The ordinal of the first.
    pub first: u64,
    pub count: u64,
    /// The position of the first among the documents of all collections.
    position: u64,
}

impl DocumentIndex {
    /// `subjects` has an entry for each of the input's collections.
    pub fn take(
        input: &mut Input,
        subjects: &[Option<&OutputCollection>],
        resources: &Resources,
    ) -> Result<Self> {
        let total = |wanted: fn(&OutputCollection) -> bool| {
            subjects
                .iter()
                .flatten()
                .filter(|subject| wanted(subject))
                .map(|subject| subject.summary.documents)
                .sum()
        };
        let with_duplicates = total(|subject| subject.summary.duplicates > 0);
        let with_keys = total(|subject| subject.keyed().is_some());
        let room = resources.memory / if with_duplicates > 0 { 4 } else { 2 };
        let mut as_stored = KeyDigests::new(with_duplicates, room, &resources.temp_dir);
        let mut as_written = KeyDigests::new(with_keys, room, &resources.temp_dir);
        let mut chunks = vec![Vec::<ChunkExtent>::new(); subjects.len()];
        let mut position = 0;
        let mut largest = 0;
        let mut orders = vec![KeyOrder::default(); subjects.len()];
        let work = |chunk: Chunk, _: &_| {
            let subject = subjects[chunk.collection];
            let keys = DigestedKeys::if_ascending(chunk, subject)?
                .map_or_else(|| DigestedKeys::digested(chunk, subject), Ok)?;
            Ok((chunk.collection, keys))
        };
        input.scan(work, |(collection, keys)| {
            orders[collection].add(&keys);
            largest = largest.max(keys.largest);
            as_stored.extend(&keys.as_stored, position)?;
            as_written.extend(&keys.as_written, position)?;
            let first = chunks[collection]
                .last()
                .map_or(0, |last| last.first + last.count);
            chunks[collection].push(ChunkExtent {
                first,
                count: keys.documents.into(),
                position,
            });
            position += u64::from(keys.documents);
            Ok(ControlFlow::Continue(()))
        })?;
        // Chunks whose own keys ascend were not digested. If the whole does not, they need it after
        // all.
        if orders
            .iter()
            .any(|order| order.is_broken && order.undigested.contains(&true))
        {
            let work = |chunk: Chunk, _: &_| {
                let order = &orders[chunk.collection];
                let extent = chunks[chunk.collection].get(chunk.index);
                match extent {
                    Some(extent) if order.is_broken && order.undigested[chunk.index] => {
                        let keys = DigestedKeys::digested(chunk, subjects[chunk.collection])?;
                        Ok(Some((keys, extent.position)))
                    }
                    _ => Ok(None),
                }
            };
            input.scan(work, |found| {
                if let Some((keys, position)) = found {
                    as_written.extend(&keys.as_written, position)?;
                }
                Ok(ControlFlow::Continue(()))
            })?;
        }
        let duplicates = as_stored.repeats(&DocumentSet::default())?;
        let ambiguous = as_written.repeats(&duplicates)?;
        Ok(Self {
            chunks,
            largest,
            duplicates,
            ambiguous,
            unchanged: DocumentSet::default(),
        })
    }

    /// Expects only the documents with these ordinals in a collection's tables.
    pub fn keep_only(&mut self, collection: usize, written: &DocumentSet) {
        for extent in &self.chunks[collection] {
            for index in (0..extent.count).filter(|index| !written.contains(extent.first + index)) {
                self.unchanged.insert(extent.position + index);
            }
        }
    }

    #[inline]
    fn is_kept(&self, position: u64) -> bool {
        !self.duplicates.contains(position) && !self.unchanged.contains(position)
    }

    /// The documents of a chunk that must be in the tables, with their ordinals.
    pub fn kept<'c>(
        &self,
        extent: ChunkExtent,
        bytes: &'c [u8],
    ) -> impl Iterator<Item = (u64, InputValue<'c>)> + Clone {
        let is_kept =
            move |(ordinal, _): &(u64, _)| self.is_kept(extent.position + ordinal - extent.first);
        (extent.first..).zip(documents(bytes)).filter(is_kept)
    }

    pub fn count_kept(&self, extent: ChunkExtent) -> u64 {
        let unchanged = extent.among(&self.unchanged);
        let distinct = unchanged.filter(|position| !self.duplicates.contains(*position));
        self.count_distinct(extent) - distinct.count() as u64
    }

    /// The documents of a chunk that are no duplicates.
    pub fn count_distinct(&self, extent: ChunkExtent) -> u64 {
        extent.count - extent.among(&self.duplicates).count() as u64
    }

    /// The ordinals of a chunk's documents whose rows cannot be told from those of an earlier one.
    pub fn ambiguous(&self, extent: ChunkExtent) -> impl Iterator<Item = u64> {
        let positions = extent.among(&self.ambiguous);
        positions.map(move |position| extent.first + (position - extent.position))
    }
}

impl ChunkExtent {
    /// The positions of its documents that are in a set, which is nearly always empty.
    fn among(self, set: &DocumentSet) -> impl Iterator<Item = u64> + use<> {
        let mut positions = self.position..self.position + self.count;
        let near = set.within(positions.clone());
        if near.is_empty() {
            positions = 0..0;
        }
        positions.filter(move |position| near.contains(*position))
    }
}

/// Whether the keys of a collection only ever ascend. Then none repeats, and none needs a digest.
#[derive(Default, Clone)]
struct KeyOrder {
    last: Option<RowKey>,
    is_broken: bool,
    /// For each chunk.
    undigested: Vec<bool>,
}

impl KeyOrder {
    fn add(&mut self, keys: &DigestedKeys) {
        self.undigested.push(keys.ends.is_some());
        self.is_broken |= !keys.as_written.is_empty();
        if let Some((first, last)) = &keys.ends {
            self.is_broken |= self
                .last
                .replace(last.clone())
                .is_some_and(|earlier| !earlier.precedes(first));
        }
    }
}

/// A chunk's keys: their digests, or else the first and the last.
#[derive(Default)]
struct DigestedKeys {
    documents: u32,
    largest: usize,
    /// As the server compares them.
    as_stored: Vec<KeyDigest>,
    /// As the tables spell them.
    as_written: Vec<KeyDigest>,
    ends: Option<(RowKey, RowKey)>,
}

impl DigestedKeys {
    fn if_ascending(chunk: Chunk, subject: Option<&OutputCollection>) -> Result<Option<Self>> {
        let Some(layout) = subject
            .filter(|it| it.summary.duplicates == 0)
            .and_then(OutputCollection::keyed)
        else {
            return Ok(None);
        };
        let mut pruner = layout.pruner();
        let mut scratch = Vec::new();
        let mut keys = Self::default();
        let (mut last_key, mut key) = (RowKey::default(), RowKey::default());
        let mut last_rank = None;
        let ranked_field = layout.ranked_field();
        let mut ends = None;
        for document in validated(chunk.bytes) {
            let document = document?;
            let pruned = pruner.prune(document)?;
            let ascends = if let Some((name, kind)) = ranked_field {
                let rank = pruned.field(name)?.and_then(|value| rank(value, kind));
                std::mem::replace(&mut last_rank, rank) < rank
            } else {
                std::mem::swap(&mut last_key, &mut key);
                key.set(layout, pruned, 0, &mut scratch)?;
                ends.is_none() || last_key.precedes(&key)
            };
            if !ascends {
                return Ok(None);
            }
            ends.get_or_insert([document.bytes; 2])[1] = document.bytes;
            keys.largest = keys.largest.max(document.bytes.len());
            keys.documents += 1;
        }
        if let Some([first, last]) = ends {
            for (key, bytes) in [(&mut key, first), (&mut last_key, last)] {
                key.set(
                    layout,
                    pruner.prune(InputValue::document(bytes))?,
                    0,
                    &mut scratch,
                )?;
            }
            keys.ends = Some((key, last_key));
        }
        Ok(Some(keys))
    }

    fn digested(chunk: Chunk, subject: Option<&OutputCollection>) -> Result<Self> {
        let keyed = subject.and_then(OutputCollection::keyed);
        let has_duplicates = subject.is_some_and(|subject| subject.summary.duplicates > 0);
        let mut pruner = keyed.map_or_else(|| Pruner::new(&[], None), Layout::pruner);
        let is_union = subject.is_some_and(|subject| subject.layouts[0].is_union);
        let mut keys = Self::default();
        let mut key = RowKey::default();
        let mut scratch = Vec::new();
        let mut digest = Digest(Vec::new());
        for document in validated(chunk.bytes) {
            let document = document?;
            keys.largest = keys.largest.max(document.bytes.len());
            if has_duplicates && let Some(id) = document.field(b"_id")? {
                digest.add_stored(id)?;
                if is_union && let Some(database) = document.field(DATABASE_FIELD.as_bytes())? {
                    digest.add_stored(database)?;
                }
                keys.as_stored
                    .push(digest.take(chunk.collection, keys.documents));
            }
            if let Some(layout) = keyed {
                key.set(layout, pruner.prune(document)?, 0, &mut scratch)?;
                if let Some(parts) = key.parts() {
                    for part in parts {
                        part.hash(&mut digest);
                    }
                    keys.as_written
                        .push(digest.take(chunk.collection, keys.documents));
                }
            }
            keys.documents += 1;
        }
        Ok(keys)
    }
}

/// Reading an input counts on a full check of each chunk, to confirm where it starts.
fn validated(chunk: &[u8]) -> impl Iterator<Item = Result<InputValue<'_>, Malformed>> {
    valid_documents(chunk).map(|document| Ok(InputValue::document(document?.bytes())))
}

/// Gathers the bytes of a key.
struct Digest(Vec<u8>);

impl Digest {
    /// The collection is no seed: short keys collide under seeds that differ as little as they do.
    #[inline(always)]
    fn take(&mut self, collection: usize, index: u32) -> KeyDigest {
        self.write_usize(collection);
        let digest = xxh3_128(&self.0);
        self.0.clear();
        KeyDigest::new(digest, index.into())
    }

    /// As the server compares: numbers are one key if their exact values are equal, whatever their
    /// types, and a symbol is its string.
    fn add_stored(&mut self, value: InputValue) -> Result<(), Refused> {
        match value.kind(None) {
            Kind::Int | Kind::Double | Kind::Decimal => match Number::exactly(value) {
                Some(number) => (b"number", number.reduced()).hash(self),
                None => {
                    // Doubles and decimals spell NaN and the infinities alike, and a finite double
                    // that gets here has too many digits to equal any decimal.
                    (b"double", Speller::CANONICAL.text(value, &mut Vec::new())?).hash(self)
                }
            },
            Kind::String if value.ty != ValueType::JavaScriptCode => {
                (b"string", value.text()).hash(self)
            }
            Kind::Document | Kind::Array => {
                (value.ty as u8, value.fields().count()).hash(self);
                for field in value.fields() {
                    let (key, inner) = field?;
                    key.hash(self);
                    self.add_stored(inner)?;
                }
            }
            _ => (value.ty as u8, value.bytes).hash(self),
        }
        Ok(())
    }
}

impl Hasher for Digest {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_128(&self.0) as u64
    }
}
