//! The first pass: which documents each chunk has, which were left out as duplicates, and whether keys repeat.

use std::hash::{Hash, Hasher};
use std::ops::ControlFlow;

use bson::spec::ElementType;
use xxhash_rust::xxh3::xxh3_128;

use super::compare::Key;
use super::input::spell::Speller;
use super::input::{Number, Pruner, Refused, Value, documents};
use super::repeats::{Places, Print, Prints};
use super::subject::Subject;
use crate::document::{Kind, validate};
use crate::error::{Error, Result};
use crate::source::{Chunk, Input, Resources};

/// Where the documents of the input's collections are.
pub struct Census {
    /// For each collection.
    pub chunks: Vec<Vec<Extent>>,
    /// Left out under `--duplicates first`.
    duplicates: Places,
    /// Kept, although an earlier document has the same key in the tables.
    ambiguous: Places,
}

/// The documents of one chunk.
#[derive(Clone, Copy)]
pub struct Extent {
    /// The ordinal of the first.
    pub first: u64,
    pub count: u64,
    /// The place of the first among the documents of all collections.
    place: u64,
}

impl Census {
    /// `subjects` has an entry for each of the input's collections.
    pub fn take(
        input: &mut Input,
        subjects: &[Option<&Subject>],
        resources: &Resources,
    ) -> Result<Self> {
        let total = |wanted: fn(&Subject) -> bool| {
            subjects
                .iter()
                .flatten()
                .filter(|subject| wanted(subject))
                .map(|subject| subject.summary.documents)
                .sum()
        };
        let mut as_stored =
            Prints::new(total(|subject| subject.summary.duplicates > 0), resources)?;
        let mut as_written = Prints::new(total(|subject| subject.keyed().is_some()), resources)?;
        let (mut chunks, mut place) = (vec![Vec::<Extent>::new(); subjects.len()], 0);
        let mut orders = vec![Order::default(); subjects.len()];
        let work = |chunk: Chunk, _: &_| {
            let subject = subjects[chunk.collection];
            let keys = Keys::if_ascending(chunk, subject)?
                .map_or_else(|| Keys::digested(chunk, subject), Ok)?;
            Ok((chunk.collection, keys))
        };
        input.scan(work, |(collection, keys)| {
            orders[collection].add(&keys);
            as_stored.extend(placed(keys.as_stored, place))?;
            as_written.extend(placed(keys.as_written, place))?;
            let first = chunks[collection]
                .last()
                .map_or(0, |last| last.first + last.count);
            chunks[collection].push(Extent {
                first,
                count: keys.documents.into(),
                place,
            });
            place += u64::from(keys.documents);
            Ok(ControlFlow::Continue(()))
        })?;
        if orders
            .iter()
            .any(|order| order.is_broken && order.undigested.contains(&true))
        {
            let work = |chunk: Chunk, _: &_| {
                let (order, extent) = (
                    &orders[chunk.collection],
                    chunks[chunk.collection].get(chunk.index),
                );
                let lacking = extent.filter(|_| order.is_broken && order.undigested[chunk.index]);
                lacking
                    .map(|extent| {
                        Ok((
                            Keys::digested(chunk, subjects[chunk.collection])?,
                            extent.place,
                        ))
                    })
                    .transpose()
            };
            input.scan(work, |found| {
                found.into_iter().try_for_each(|(keys, place)| {
                    as_written.extend(placed(keys.as_written, place))
                })?;
                Ok(ControlFlow::Continue(()))
            })?;
        }
        let (mut duplicates, mut ambiguous) = (Places::default(), Places::default());
        as_stored.repeats(|_| true, |place| duplicates.insert(place))?;
        as_written.repeats(
            |place| !duplicates.contains(place),
            |place| ambiguous.insert(place),
        )?;
        Ok(Self {
            chunks,
            duplicates,
            ambiguous,
        })
    }

    /// The documents of a chunk that must be in the tables, with their ordinals.
    pub fn kept<'c>(
        &self,
        extent: Extent,
        bytes: &'c [u8],
    ) -> impl Iterator<Item = (u64, Value<'c>)> + Clone {
        let is_kept = move |(ordinal, _): &(u64, _)| {
            !self
                .duplicates
                .contains(extent.place + ordinal - extent.first)
        };
        (extent.first..).zip(documents(bytes)).filter(is_kept)
    }

    pub fn count_kept(&self, extent: Extent) -> u64 {
        (extent.place..extent.place + extent.count)
            .filter(|place| !self.duplicates.contains(*place))
            .count() as u64
    }

    /// The ordinals of a chunk's documents whose rows cannot be told from those of an earlier one.
    pub fn ambiguous(&self, extent: Extent) -> impl Iterator<Item = u64> {
        (0..extent.count)
            .filter(move |index| self.ambiguous.contains(extent.place + index))
            .map(move |index| extent.first + index)
    }
}

fn placed(digests: Vec<(u128, u32)>, first: u64) -> impl Iterator<Item = Print> {
    digests.into_iter().map(move |(digest, index)| {
        [
            digest as u64,
            (digest >> 64) as u64,
            first + u64::from(index),
        ]
    })
}

/// Whether the keys of a collection only ever ascend. Then none repeats, and none needs a digest.
#[derive(Default, Clone)]
struct Order {
    last: Option<Key>,
    is_broken: bool,
    /// For each chunk.
    undigested: Vec<bool>,
}

impl Order {
    fn add(&mut self, keys: &Keys) {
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

/// A chunk's keys: their digests, each with its document's index, or else the first and the last.
#[derive(Default)]
struct Keys {
    documents: u32,
    /// As the server compares them.
    as_stored: Vec<(u128, u32)>,
    /// As the tables spell them.
    as_written: Vec<(u128, u32)>,
    ends: Option<(Key, Key)>,
}

impl Keys {
    fn if_ascending(chunk: Chunk, subject: Option<&Subject>) -> Result<Option<Self>> {
        let Some(layout) = subject
            .filter(|it| it.summary.duplicates == 0)
            .and_then(Subject::keyed)
        else {
            return Ok(None);
        };
        let (mut pruner, mut scratch) = (Pruner::new(layout.dropped), Vec::new());
        let (mut first, mut last, mut key, mut documents) =
            (None, Key::default(), Key::default(), 0);
        for document in validated(chunk.bytes) {
            key.set(layout, pruner.prune(document?)?, 0, &mut scratch)?;
            if first.is_none() {
                first = Some(key.clone());
            } else if !last.precedes(&key) {
                return Ok(None);
            }
            std::mem::swap(&mut last, &mut key);
            documents += 1;
        }
        Ok(Some(Self {
            documents,
            ends: first.map(|first| (first, last)),
            ..Self::default()
        }))
    }

    fn digested(chunk: Chunk, subject: Option<&Subject>) -> Result<Self> {
        let keyed = subject.and_then(Subject::keyed);
        let has_duplicates = subject.is_some_and(|subject| subject.summary.duplicates > 0);
        let mut pruner = Pruner::new(keyed.map_or(&[], |layout| layout.dropped));
        let (mut keys, mut key, mut scratch, mut digest) = (
            Self::default(),
            Key::default(),
            Vec::new(),
            Digest(Vec::new()),
        );
        for document in validated(chunk.bytes) {
            let document = document?;
            if has_duplicates && let Some(id) = document.field(b"_id")? {
                digest.add_stored(id)?;
                keys.as_stored
                    .push((digest.value(chunk.collection), keys.documents));
            }
            digest.0.clear();
            if let Some(layout) = keyed {
                key.set(layout, pruner.prune(document)?, 0, &mut scratch)?;
                if let Some(parts) = key.parts() {
                    parts.for_each(|part| part.hash(&mut digest));
                    keys.as_written
                        .push((digest.value(chunk.collection), keys.documents));
                }
            }
            digest.0.clear();
            keys.documents += 1;
        }
        Ok(keys)
    }
}

/// Reading an input counts on a full check of each chunk, to confirm where it starts.
fn validated(mut rest: &[u8]) -> impl Iterator<Item = Result<Value<'_>>> {
    std::iter::from_fn(move || {
        let split =
            (!rest.is_empty()).then(|| validate(rest).map(|length| rest.split_at(length)))?;
        let Ok((bytes, later)) = split else {
            return Some(Err(Error::Malformed));
        };
        rest = later;
        Some(Ok(Value {
            ty: ElementType::EmbeddedDocument,
            bytes,
        }))
    })
}

/// Gathers the bytes of a key.
struct Digest(Vec<u8>);

impl Digest {
    /// The collection is no seed: short keys collide under seeds that differ as little as they do.
    fn value(&mut self, collection: usize) -> u128 {
        self.write_usize(collection);
        xxh3_128(&self.0)
    }

    /// As the server compares: numbers are one key if their exact values are equal, whatever their
    /// types, and a symbol is its string.
    fn add_stored(&mut self, value: Value) -> Result<(), Refused> {
        match value.kind(None) {
            Kind::Int | Kind::Double | Kind::Decimal => match Number::exactly(value) {
                Some(number) => (b"number", number.reduced()).hash(self),
                None => {
                    // Doubles and decimals spell NaN and the infinities alike, and a finite double
                    // that gets here has too many digits to equal any decimal.
                    (b"double", Speller::CANONICAL.text(value, &mut Vec::new())?).hash(self)
                }
            },
            Kind::String if value.ty != ElementType::JavaScriptCode => {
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
