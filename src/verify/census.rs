//! The first pass: which documents each chunk has, which were left out as duplicates, and whether keys repeat.

use std::hash::{Hash, Hasher};
use std::ops::ControlFlow;

use bson::spec::ElementType;
use xxhash_rust::xxh3::xxh3_128;

use super::compare::Key;
use super::input::spell::Speller;
use super::input::{Number, Pruner, Refused, Value, documents};
use super::repeats::{Places, Prints};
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
    pub fn take(input: &mut Input, subjects: &[Option<&Subject>], resources: &Resources) -> Result<Self> {
        let total = |wanted: fn(&Subject) -> bool| {
            subjects.iter().flatten().filter(|subject| wanted(subject)).map(|subject| subject.summary.documents).sum()
        };
        let mut as_stored = Prints::new(total(|subject| subject.summary.duplicates > 0), resources)?;
        let mut as_written = Prints::new(total(|subject| subject.keyed().is_some()), resources)?;
        let (mut chunks, mut place) = (vec![Vec::<Extent>::new(); subjects.len()], 0);
        input.scan(
            |chunk, _| Ok((chunk.collection, Keys::of(chunk, subjects[chunk.collection])?)),
            |(collection, keys)| {
                let placed =
                    |(digest, index): (u128, u32)| [digest as u64, (digest >> 64) as u64, place + u64::from(index)];
                as_stored.extend(keys.as_stored.into_iter().map(placed))?;
                as_written.extend(keys.as_written.into_iter().map(placed))?;
                let first = chunks[collection].last().map_or(0, |last| last.first + last.count);
                chunks[collection].push(Extent { first, count: keys.documents.into(), place });
                place += u64::from(keys.documents);
                Ok(ControlFlow::Continue(()))
            },
        )?;
        let (mut duplicates, mut ambiguous) = (Places::default(), Places::default());
        as_stored.repeats(|_| true, |place| duplicates.insert(place))?;
        as_written.repeats(|place| !duplicates.contains(place), |place| ambiguous.insert(place))?;
        Ok(Self { chunks, duplicates, ambiguous })
    }

    /// The documents of a chunk that must be in the tables, with their ordinals.
    pub fn kept<'c>(&self, extent: Extent, bytes: &'c [u8]) -> impl Iterator<Item = (u64, Value<'c>)> + Clone {
        let is_kept = move |(ordinal, _): &(u64, _)| !self.duplicates.contains(extent.place + ordinal - extent.first);
        (extent.first..).zip(documents(bytes)).filter(is_kept)
    }

    pub fn count_kept(&self, extent: Extent) -> u64 {
        (extent.place..extent.place + extent.count).filter(|place| !self.duplicates.contains(*place)).count() as u64
    }

    /// The ordinals of a chunk's documents whose rows cannot be told from those of an earlier one.
    pub fn ambiguous(&self, extent: Extent) -> impl Iterator<Item = u64> {
        (0..extent.count)
            .filter(move |index| self.ambiguous.contains(extent.place + index))
            .map(move |index| extent.first + index)
    }
}

/// The digests of a chunk's keys, each with its document's index.
#[derive(Default)]
struct Keys {
    documents: u32,
    /// As the server compares them.
    as_stored: Vec<(u128, u32)>,
    /// As the tables spell them.
    as_written: Vec<(u128, u32)>,
}

impl Keys {
    fn of(chunk: Chunk, subject: Option<&Subject>) -> Result<Self> {
        let keyed = subject.and_then(Subject::keyed);
        let has_duplicates = subject.is_some_and(|subject| subject.summary.duplicates > 0);
        let mut pruner = Pruner::new(keyed.map_or(&[], |layout| layout.dropped));
        let (mut keys, mut key, mut scratch, mut digest) =
            (Self::default(), Key::default(), Vec::new(), Digest(Vec::new()));
        let mut rest = chunk.bytes;
        while !rest.is_empty() {
            // Reading an input counts on a full check of each chunk, to confirm where it starts.
            let bytes;
            (bytes, rest) = rest.split_at(validate(rest).map_err(|_| Error::Malformed)?);
            let document = Value { ty: ElementType::EmbeddedDocument, bytes };
            if has_duplicates && let Some(id) = document.field(b"_id")? {
                digest.add_stored(id)?;
                keys.as_stored.push((digest.value(chunk.collection), keys.documents));
            }
            digest.0.clear();
            if let Some(layout) = keyed {
                key.set(layout, pruner.prune(document)?, 0, &mut scratch)?;
                if let Some(parts) = key.parts() {
                    parts.for_each(|part| part.hash(&mut digest));
                    keys.as_written.push((digest.value(chunk.collection), keys.documents));
                }
            }
            digest.0.clear();
            keys.documents += 1;
        }
        Ok(keys)
    }
}

/// Gathers the bytes of a key.
struct Digest(Vec<u8>);

impl Digest {
    /// The collection is no seed: short keys collide under seeds that differ as little as they do.
    fn value(&mut self, collection: usize) -> u128 {
        self.write_usize(collection);
        xxh3_128(&self.0)
    }

    /// Equal numbers are one key, whatever their types.
    fn add_stored(&mut self, value: Value) -> Result<(), Refused> {
        match value.kind(None) {
            Kind::Int | Kind::Double | Kind::Decimal => match Number::of(value) {
                Some(number) => (0u8, number.reduced()).hash(self),
                None => (1u8, Speller::CANONICAL.text(value, &mut Vec::new())?).hash(self),
            },
            Kind::Null => (ElementType::Null as u8).hash(self),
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
