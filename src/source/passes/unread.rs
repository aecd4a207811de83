//! A pass that also reads the collections and documents which the selection leaves out.
//!
//! Masks need it: a value of a collection that is not converted has copies in those that are.

use std::ops::ControlFlow;

use crate::error::Result;
use crate::source::collection::{Chunk, Collection};
use crate::source::input::Input;

impl Input {
    /// As [`Self::scan`], over each collection for which `choose` gives something. `choose` is told
    /// the number of those that are selected, and `work` gets what it gave.
    pub fn scan_with_unread<C: Sync, T: Send>(
        &mut self,
        choose: impl Fn(Option<usize>, &Collection) -> Option<C>,
        work: impl Fn(Chunk, &C) -> Result<T> + Sync,
        gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<()> {
        let selected = self.chosen.collections.len();
        let collection_of_part = self.chosen.collection_of_part.clone();
        let mut chosen = Vec::new();
        for (number, collection) in self.chosen.collections.iter().enumerate() {
            chosen.push(choose(Some(number), collection));
        }
        // For the time of this pass, each wanted part that is left out is a collection of its own.
        for (index, part) in self.files.catalog.parts.iter().enumerate() {
            if collection_of_part[index].is_some() || !part.is_held() || part.internal().is_some() {
                continue;
            }
            let collection = Collection {
                database: part.database.clone(),
                name: part.name.clone(),
                indexes: Vec::new(),
                union: None,
            };
            if let Some(choice) = choose(None, &collection) {
                self.chosen.collection_of_part[index] = Some(chosen.len());
                self.chosen.collections.push(collection);
                chosen.push(Some(choice));
            }
        }
        let filters = self.filters.suspend();
        let outcome = self.scan_only(
            |collection| chosen[collection].is_some(),
            |chunk, _| {
                let choice = chosen[chunk.collection].as_ref();
                work(chunk, choice.expect("no other collection is read"))
            },
            gather,
        );
        self.filters = filters;
        self.chosen.collections.truncate(selected);
        self.chosen.collection_of_part = collection_of_part;
        self.orphans.retain(|(number, _), _| *number < selected);
        outcome
    }
}
