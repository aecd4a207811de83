//! Finds the writes to a document by its collection and `_id`.
//!
//! Each write has a record of a fixed size. Sorted, the records of one document stand together,
//! oldest first, and can be searched in a file as well as in memory.

use std::hash::{BuildHasher, RandomState};

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::document::{Decimal, Finite, MAX_DEPTH, Malformed, Value, tag};
use crate::error::Result;
use crate::source::resources::Resources;
use crate::source::storage::store::{Store, StoredAt, array};

const RECORD_BYTES: usize = 33;
const MAX_DIRECTORY_BITS: u32 = 20;

/// Names documents by 128-bit hashes. The seed is random, so no input can aim at a collision; no
/// order depends on it.
#[derive(Debug, Clone, Copy)]
pub struct IdHasher {
    seed: u64,
}

impl IdHasher {
    pub fn new() -> Self {
        Self {
            seed: RandomState::new().hash_one(0),
        }
    }

    /// The same for all spellings of an `_id` that a server takes as equal, such as 1 and 1.0.
    #[inline]
    pub fn of(self, part: usize, id: Value, scratch: &mut Vec<u8>) -> Result<u128, Malformed> {
        scratch.clear();
        scratch.extend_from_slice(&part.to_le_bytes());
        write_comparable(id, scratch, 0)?;
        Ok(xxh3_128_with_seed(scratch, self.seed))
    }
}

fn write_comparable(value: Value, out: &mut Vec<u8>, depth: usize) -> Result<(), Malformed> {
    let mut write = |tag: u8, bytes: &[u8]| {
        out.push(tag);
        out.extend_from_slice(bytes);
    };
    match (value.tag, integer(value)) {
        (_, Some(integer)) => write(tag::INT64, &integer.to_le_bytes()),
        (tag::DOUBLE, _) if value.double().is_nan() => write(tag::DOUBLE, &f64::NAN.to_le_bytes()),
        (tag::DECIMAL, _) => match Decimal::decode(value.fixed()) {
            Decimal::Finite(number) => {
                let Finite {
                    negative,
                    coefficient,
                    exponent,
                } = number.normalized();
                write(tag::DECIMAL, &coefficient.to_le_bytes());
                write(negative.into(), &exponent.to_le_bytes());
            }
            Decimal::Infinity { negative: true } => {
                write(tag::DOUBLE, &f64::NEG_INFINITY.to_le_bytes())
            }
            Decimal::Infinity { negative: false } => {
                write(tag::DOUBLE, &f64::INFINITY.to_le_bytes())
            }
            Decimal::NaN => write(tag::DOUBLE, &f64::NAN.to_le_bytes()),
        },
        (tag::SYMBOL, _) => write(tag::STRING, value.bytes()),
        (tag::DOCUMENT | tag::ARRAY, _) if depth >= MAX_DEPTH => return Err(Malformed),
        (tag::DOCUMENT | tag::ARRAY, _) => {
            out.push(value.tag);
            for element in value.elements() {
                let (key, inner) = element?;
                write_comparable(inner, out, depth + 1)?;
                out.extend_from_slice(key);
                out.push(0);
            }
            out.push(0);
        }
        _ => write(value.tag, value.bytes()),
    }
    Ok(())
}

/// A number of any type, if it is whole.
#[inline]
fn integer(value: Value) -> Option<i128> {
    match value.tag {
        tag::INT32 | tag::INT64 => Some(value.int().into()),
        tag::DOUBLE => (value.double().fract() == 0.0 && value.double().abs() < 1e38)
            .then(|| value.double() as i128),
        tag::DECIMAL => match Decimal::decode(value.fixed()) {
            Decimal::Finite(number) => number.units(0),
            _ => None,
        },
        _ => None,
    }
}

/// What a write does to its document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Gives all of it.
    Put,
    /// Changes a part of it.
    Update,
    Delete,
}

/// One write to one document.
#[derive(Debug, Clone, Copy)]
pub struct Record {
    pub key: u128,
    /// Where the write is kept. Later writes have higher offsets.
    pub stored: StoredAt,
    pub part: usize,
    pub effect: Effect,
}

impl Record {
    pub fn append_to(self, records: &mut Store) -> Result<()> {
        let key = self.key.to_be_bytes();
        let offset = self.stored.offset.to_be_bytes();
        let len = self.stored.len.to_be_bytes();
        let part = (self.part as u32).to_be_bytes();
        records
            .append(&[&key, &offset, &len, &part, &[self.effect as u8]])
            .map(|_| ())
    }

    #[inline]
    fn decode(bytes: &[u8; RECORD_BYTES]) -> Self {
        Self {
            key: u128::from_be_bytes(array(bytes, 0)),
            stored: StoredAt {
                offset: u64::from_be_bytes(array(bytes, 16)),
                len: u32::from_be_bytes(array(bytes, 24)),
            },
            part: u32::from_be_bytes(array(bytes, 28)) as usize,
            effect: [Effect::Put, Effect::Update, Effect::Delete][usize::from(bytes[32])],
        }
    }
}

/// Records in the order of their keys.
pub struct WriteIndex {
    records: Bytes,
    /// By the first `bits` of a key, the number of the first record with those or higher ones.
    directory: Vec<usize>,
    bits: u32,
}

impl WriteIndex {
    pub fn new(records: Store) -> Result<Self> {
        let records = records.into_sorted::<RECORD_BYTES>()?;
        let all = records.as_chunks::<RECORD_BYTES>().0;
        // With more slots than records, most documents without writes meet an empty slot.
        let bits = (all.len().max(1).ilog2() + 4).min(MAX_DIRECTORY_BITS);
        let mut directory = Vec::with_capacity((1 << bits) + 1);
        for (number, record) in all.iter().enumerate() {
            directory.resize(
                (Record::decode(record).key >> (128 - bits)) as usize + 1,
                number,
            );
        }
        directory.resize((1 << bits) + 1, all.len());
        Ok(Self {
            records,
            directory,
            bits,
        })
    }

    /// The records of one document, oldest first.
    #[inline]
    pub fn get(
        &self,
        key: u128,
    ) -> impl DoubleEndedIterator<Item = Record> + ExactSizeIterator + Clone {
        let slot = (key >> (128 - self.bits)) as usize;
        let near = &self.records.as_chunks().0[self.directory[slot]..self.directory[slot + 1]];
        let from = &near[near.partition_point(|record| Record::decode(record).key < key)..];
        from[..from.partition_point(|record| Record::decode(record).key == key)]
            .iter()
            .map(Record::decode)
    }

    /// Each document's part and key, by part and then by the time of its first write.
    pub fn documents(&self, resources: &Resources) -> Result<impl Iterator<Item = (usize, u128)>> {
        let mut firsts = Store::new(resources);
        let all = self.records.as_chunks::<RECORD_BYTES>().0;
        for records in all.chunk_by(|one, next| one[..16] == next[..16]) {
            let Record {
                key, stored, part, ..
            } = Record::decode(&records[0]);
            firsts.append(&[
                &(part as u64).to_be_bytes(),
                &stored.offset.to_be_bytes(),
                &key.to_be_bytes(),
            ])?;
        }
        let firsts = firsts.into_sorted::<32>()?;
        Ok((0..firsts.len()).step_by(32).map(move |at| {
            (
                u64::from_be_bytes(array(&firsts, at)) as usize,
                u128::from_be_bytes(array(&firsts, at + 16)),
            )
        }))
    }
}
