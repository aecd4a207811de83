//! Opens each collection of the output, with every distinct set of files that it has, and finds its
//! match in the input.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use rayon::prelude::*;

use super::compare::Layout;
use super::input::spell::Speller;
use super::stored::StoredCollection;
use super::tables::TableFiles;
use crate::document::json::JsonStyle;
use crate::error::{Error, Result};
use crate::mapping::qualified_name;
use crate::sink::Manifest;
use crate::sink::manifest::CollectionEntry;
use crate::source::Collection;
use crate::transform::{ForPass, Masks};

pub struct OutputCollection<'m> {
    pub summary: &'m CollectionEntry,
    pub layouts: Vec<Layout<'m>>,
}

impl<'m> OutputCollection<'m> {
    /// `problems` has what is wrong with each file's size or digest.
    pub fn all(
        out: &'m Path,
        manifest: &'m Manifest,
        stored: &'m [Option<Vec<StoredCollection>>],
        problems: &BTreeMap<&str, Option<String>>,
        masks: &'m Masks,
    ) -> Result<Vec<Self>> {
        let extended = manifest.options.json_style == Some(JsonStyle::Extended);
        let speller = Speller {
            extended,
            legacy_uuid: manifest.options.legacy_uuid,
        };
        let intact = |file: &str| problems.get(file).is_some_and(Option::is_none);
        let layouts = |index: usize| {
            let targets = stored[index].as_ref()?;
            // There can be very many collections, so no list has spare room.
            let mut layouts = Vec::with_capacity(targets.len());
            for stored in targets {
                let open = |table| TableFiles::open(out, stored.target, table, intact);
                let mut files = Vec::with_capacity(stored.tables.len());
                files.par_extend(stored.tables.par_iter().map(open));
                let masks = masks.of(index, ForPass::Profile);
                layouts.push(Layout::new(stored.shredding, masks, files, speller)?);
            }
            Some(layouts)
        };
        let subjects = manifest
            .collections
            .par_iter()
            .enumerate()
            .map(|(index, summary)| {
                let layouts = layouts(index).ok_or_else(|| {
                    let file = out.join(Manifest::FILE);
                    let name = qualified_name(summary.database.as_deref(), &summary.name);
                    Error::Input(format!(
                        "{} contradicts itself on {name:?}; convert the input again",
                        file.display()
                    ))
                })?;
                Ok(Self { summary, layouts })
            });
        subjects.collect()
    }

    pub fn name(&self) -> String {
        qualified_name(self.summary.database.as_deref(), &self.summary.name)
    }

    /// A layout whose key is made of fields, if any target has one.
    pub fn keyed(&self) -> Option<&Layout<'m>> {
        self.layouts
            .iter()
            .find(|layout| layout.key_paths().next().is_some())
    }
}

/// For each of the input's collections, the number of the output's that it is compared with. The
/// same data in another form may name no database, and on standard input no collection either.
pub fn pair(collections: &[Collection], entries: &[CollectionEntry]) -> Vec<Option<usize>> {
    if let ([_], [_]) = (collections, entries) {
        return vec![Some(0)];
    }
    let mut unpaired: HashMap<&str, Vec<usize>> = HashMap::default();
    for (number, entry) in entries.iter().enumerate() {
        unpaired.entry(&entry.name).or_default().push(number);
    }
    let mut paired = vec![None; collections.len()];
    for exactly in [true, false] {
        for (collection, number) in collections.iter().zip(&mut paired) {
            let namesakes = unpaired.get_mut(collection.name.as_str());
            let Some(namesakes) = namesakes.filter(|_| number.is_none()) else {
                continue;
            };
            let fits = |number: &usize| {
                let database = &entries[*number].database;
                match exactly {
                    true => *database == collection.database,
                    false => {
                        namesakes.len() == 1
                            && (database.is_none() || collection.database.is_none())
                    }
                }
            };
            *number = namesakes
                .iter()
                .position(fits)
                .map(|index| namesakes.swap_remove(index));
        }
    }
    paired
}
