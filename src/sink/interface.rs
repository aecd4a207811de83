//! The one interface between pass 2 and all that takes its rows.

use std::ops::ControlFlow;

use crate::error::Result;
use crate::plan::Shredding;
use crate::shred::Batch;
use crate::transform::{DocumentSet, Transformed};

/// The rows that one chunk gave under one shredding.
#[derive(Clone, Copy)]
pub struct ChunkBatch<'a> {
    /// An index into the schema's collections.
    pub collection: usize,
    /// An index into the sink's own [`Sink::shreddings`] of that collection.
    pub shredding: usize,
    /// The size of the chunk before any transform.
    pub input_bytes: u64,
    pub documents: &'a Transformed<'a>,
    /// The rows of `documents`, or of the next of them where so much overflows that the chunk
    /// gives several batches.
    pub batch: &'a Batch,
    /// Whether an earlier batch of the chunk has come before it. Its `input_bytes` are then 0.
    pub continues: bool,
}

/// Some documents of a collection, by their ordinals.
#[derive(Clone, Copy)]
pub enum Subset<'a> {
    All,
    Only(&'a DocumentSet),
    Except(&'a DocumentSet),
}

impl Subset<'_> {
    #[inline]
    pub fn contains(self, ordinal: u64) -> bool {
        match self {
            Self::All => true,
            Self::Only(set) => set.contains(ordinal),
            Self::Except(set) => !set.contains(ordinal),
        }
    }

    /// Whether both were made of the same.
    pub fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::All, Self::All) => true,
            (Self::Only(own), Self::Only(other)) | (Self::Except(own), Self::Except(other)) => {
                std::ptr::eq(own, other)
            }
            _ => false,
        }
    }
}

/// Takes the rows of pass 2.
pub trait Sink: Sync {
    /// What a worker makes of a batch.
    type Encoded: Send;
    /// All that changes as results are appended.
    type State: Send;

    /// The ways in which it wants a collection shredded. A collection with none is not read.
    fn shreddings(&self, collection: usize) -> Vec<&Shredding>;

    /// The documents whose rows it wants under one of those shreddings.
    fn subset(&self, _collection: usize, _shredding: usize) -> Subset<'_> {
        Subset::All
    }

    /// Whether it wants the chunk that has this number within its collection.
    fn wants_chunk(&self, _index: usize) -> bool {
        true
    }

    /// Runs on any worker, in any order.
    fn encode(&self, rows: ChunkBatch) -> Result<Self::Encoded>;

    /// Runs one at a time, in each collection's order. `Break` ends the pass early.
    fn append(&self, state: &mut Self::State, encoded: Self::Encoded) -> Result<ControlFlow<()>>;
}

/// Two sinks in one pass. A shredding that both want is run once.
pub struct Both<'a, A, B>(pub &'a A, pub &'a B);

pub enum EitherEncoded<A, B> {
    First(A),
    Second(B),
}

impl<A: Sink, B: Sink> Sink for Both<'_, A, B> {
    type Encoded = EitherEncoded<A::Encoded, B::Encoded>;
    type State = (A::State, B::State);

    fn shreddings(&self, collection: usize) -> Vec<&Shredding> {
        [self.0.shreddings(collection), self.1.shreddings(collection)].concat()
    }

    fn subset(&self, collection: usize, shredding: usize) -> Subset<'_> {
        match shredding.checked_sub(self.0.shreddings(collection).len()) {
            None => self.0.subset(collection, shredding),
            Some(shredding) => self.1.subset(collection, shredding),
        }
    }

    fn encode(&self, rows: ChunkBatch) -> Result<Self::Encoded> {
        let of_first = self.0.shreddings(rows.collection).len();
        match rows.shredding.checked_sub(of_first) {
            None => self.0.encode(rows).map(EitherEncoded::First),
            Some(shredding) => self
                .1
                .encode(ChunkBatch { shredding, ..rows })
                .map(EitherEncoded::Second),
        }
    }

    fn append(&self, state: &mut Self::State, encoded: Self::Encoded) -> Result<ControlFlow<()>> {
        match encoded {
            EitherEncoded::First(encoded) => self.0.append(&mut state.0, encoded),
            EitherEncoded::Second(encoded) => self.1.append(&mut state.1, encoded),
        }
    }
}
