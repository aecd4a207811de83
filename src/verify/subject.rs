//! A collection of the output, with each distinct set of files that it has, and its match in the input.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use rayon::prelude::*;

use super::compare::Layout;
use super::input::spell::Speller;
use super::tables::TableFiles;
use crate::document::json::JsonStyle;
use crate::error::{Error, Result};
use crate::mapping::qualified_name;
use crate::plan::{Plan, Shredding, Table};
use crate::sink::{CollectionSummary, Manifest};
use crate::source::Collection;

pub struct Subject<'m> {
    pub summary: &'m CollectionSummary,
    pub layouts: Vec<Layout<'m>>,
}

impl<'m> Subject<'m> {
    /// `problems` has what is wrong with each file's size or digest.
    pub fn all(
        out: &'m Path,
        manifest: &'m Manifest,
        problems: &BTreeMap<&str, Option<String>>,
    ) -> Result<Vec<Self>> {
        let extended = manifest.options.json_style == Some(JsonStyle::Extended);
        let speller = Speller {
            extended,
            legacy_uuid: manifest.options.legacy_uuid,
        };
        let intact = |file: &str| problems.get(file).is_some_and(Option::is_none);
        let layout = |(plan, tables, shredding): (&'m Plan, &'m [Table], _)| {
            let files = tables
                .par_iter()
                .map(|table| TableFiles::open(out, plan, table, intact));
            Layout::new(shredding, files.collect(), speller)
        };
        let subjects = manifest
            .collections
            .par_iter()
            .enumerate()
            .map(|(index, summary)| {
                let layouts = distinct_plans(manifest, index)
                    .and_then(|plans| plans.into_iter().map(layout).collect());
                let layouts = layouts.ok_or_else(|| {
                    let (file, name) = (
                        out.join(Manifest::FILE),
                        qualified_name(summary.database.as_deref(), &summary.name),
                    );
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

/// One collection's tables in each target, but for targets that read the same files in the same way.
fn distinct_plans(
    manifest: &Manifest,
    collection: usize,
) -> Option<Vec<(&Plan, &[Table], &Shredding)>> {
    let same = |one: &Table, other: &Table| {
        let [ours, theirs] = [one, other].map(|table| {
            table
                .columns
                .iter()
                .map(|it| (&it.name, &it.shape.ty, &it.path))
        });
        one.files == other.files && one.rows == other.rows && ours.eq(theirs)
    };
    let mut plans: Vec<(&Plan, &[Table], _)> = Vec::new();
    for plan in manifest.targets.values() {
        let entry = plan.collections.get(collection)?;
        let tables = plan.tables.get(entry.tables.clone())?;
        let is_known = plans.iter().any(|(other, theirs, _)| {
            other.csv == plan.csv
                && theirs.len() == tables.len()
                && theirs.iter().zip(tables).all(|(a, b)| same(a, b))
        });
        if !is_known {
            plans.push((plan, tables, &entry.shredding));
        }
    }
    (!plans.is_empty()).then_some(plans)
}

/// For each of the input's collections, the subject that it is compared with. The same data in another form may name
/// no database, and on standard input no collection either.
pub fn pair<'s, 'm>(
    collections: &[Collection],
    subjects: &'s [Subject<'m>],
) -> Vec<Option<&'s Subject<'m>>> {
    if let ([_], [subject]) = (collections, subjects) {
        return vec![Some(subject)];
    }
    let mut unpaired: HashMap<&str, Vec<&Subject>> = HashMap::default();
    subjects.iter().for_each(|subject| {
        unpaired
            .entry(&subject.summary.name)
            .or_default()
            .push(subject)
    });
    let mut paired = vec![None; collections.len()];
    for exactly in [true, false] {
        for (collection, subject) in collections
            .iter()
            .zip(&mut paired)
            .filter(|(_, subject)| subject.is_none())
        {
            let Some(namesakes) = unpaired.get_mut(collection.name.as_str()) else {
                continue;
            };
            let fits = |it: &&Subject| match exactly {
                true => it.summary.database == collection.database,
                false => {
                    namesakes.len() == 1
                        && (it.summary.database.is_none() || collection.database.is_none())
                }
            };
            *subject = namesakes
                .iter()
                .position(fits)
                .map(|index| namesakes.swap_remove(index));
        }
    }
    paired
}
