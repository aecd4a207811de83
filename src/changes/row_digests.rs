//! The sink that shows whether unchanged documents give the rows that they gave before.
//!
//! It shreds them by the earlier layout and by the later one, and takes a digest of every column.
//! So no rule has to foresee what an evolved or edited mapping does to a value.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use xxhash_rust::xxh3::Xxh3Default;

use super::layout::TrackedLayout;
use crate::error::Result;
use crate::plan::Shredding;
use crate::shred::ColumnView;
use crate::sink::{ChunkBatch, Sink, Subset};
use crate::transform::DocumentSet;

/// A collection's layouts in one target.
#[derive(PartialEq)]
pub struct LayoutPair<'a> {
    pub later: &'a TrackedLayout,
    pub earlier: &'a TrackedLayout,
}

/// For each collection, the layouts to compare, and the documents to leave out.
pub struct RowDigests<'a>(pub Vec<(Vec<LayoutPair<'a>>, Option<&'a DocumentSet>)>);

/// A collection, one of its pairs, a table and a column.
type ColumnPlace<'a> = (usize, usize, &'a str, &'a str);

/// For each column with values, the later digests less the earlier ones.
#[derive(Default)]
pub struct RowBalance<'a>(BTreeMap<ColumnPlace<'a>, u128>);

impl RowBalance<'_> {
    /// The first column of a collection whose values differ, as `table.column`.
    pub fn first_difference(&self, collection: usize) -> Option<String> {
        let mut own = self
            .0
            .range((collection, 0, "", "")..(collection + 1, 0, "", ""));
        let ((_, _, table, column), _) = own.find(|(_, balance)| **balance != 0)?;
        Some(format!("{table}.{column}"))
    }
}

impl<'a> Sink for RowDigests<'a> {
    type Encoded = Vec<(ColumnPlace<'a>, u128)>;
    type State = RowBalance<'a>;

    /// The later one comes first, as the pass takes the transforms from it.
    fn shreddings(&self, collection: usize) -> Vec<&Shredding> {
        let pairs = self.0[collection].0.iter();
        pairs
            .flat_map(|pair| [&pair.later.shredding, &pair.earlier.shredding])
            .collect()
    }

    fn subset(&self, collection: usize, _: usize) -> Subset<'_> {
        self.0[collection].1.map_or(Subset::All, Subset::Except)
    }

    fn encode(&self, rows: ChunkBatch) -> Result<Self::Encoded> {
        let (number, is_later) = (rows.shredding / 2, rows.shredding.is_multiple_of(2));
        let pair = &self.0[rows.collection].0[number];
        let layout = if is_later { pair.later } else { pair.earlier };
        let mut digests = Vec::new();
        for table in &layout.tables {
            for column in &table.columns {
                let values = rows.batch.column(table.row_set, column.source, &column.ty);
                if values.non_null() > 0 {
                    let place = (rows.collection, number, &*table.name, &*column.name);
                    let digest = digest(&values, rows.documents.first);
                    digests.push((
                        place,
                        if is_later {
                            digest
                        } else {
                            digest.wrapping_neg()
                        },
                    ));
                }
            }
        }
        Ok(digests)
    }

    fn append(&self, state: &mut Self::State, digests: Self::Encoded) -> Result<ControlFlow<()>> {
        for (place, digest) in digests {
            let balance = state.0.entry(place).or_default();
            *balance = balance.wrapping_add(digest);
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn digest(column: &ColumnView, chunk: u64) -> u128 {
    let mut hasher = Xxh3Default::new();
    let mut add = |bytes: &[u8]| {
        hasher.update(&bytes.len().to_le_bytes());
        hasher.update(bytes);
    };
    add(&chunk.to_le_bytes());
    for numbers in [column.present(), column.repeats()] {
        let numbers = numbers.unwrap_or_default().iter();
        let bytes: Vec<_> = numbers.map(|number| number.to_le_bytes()).collect();
        add(bytes.as_flattened());
    }
    add(column.records().data);
    for leaf in column.leaves() {
        add(&leaf.repetitions);
        add(&leaf.definitions);
        add(&leaf.data);
    }
    hasher.digest128()
}
