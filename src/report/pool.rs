//! Keeps each distinct piece of the report's data once.
//!
//! Tenants have the same tables, and targets the same counts. A piece is referred to by its place
//! here, which depends only on the order in which pieces are added.

use indexmap::IndexSet;
use serde::Serialize;

#[derive(Default)]
pub struct Pool(IndexSet<String, foldhash::fast::RandomState>);

impl Pool {
    /// Gives the piece's place.
    pub fn add(&mut self, piece: &impl Serialize) -> usize {
        let json = serde_json::to_string(piece).expect("the report has only strings as keys");
        self.0.insert_full(json).0
    }

    /// A JSON array of all pieces, in order.
    pub fn into_json(self) -> String {
        let pieces: Vec<_> = self.0.into_iter().collect();
        format!("[{}]", pieces.join(","))
    }
}
