//! Settling clashes between names, in a way that does not depend on the order of the documents.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{Namespace, finished, join, word};
use super::schema::{Claim, CollectionSchema, Name, Schema};
use crate::error::{Error, Result};
use crate::mapping::{Case, Mapping};

impl Schema {
    pub(super) fn settle_names(&mut self, mapping: &Mapping) -> Result<()> {
        let case = self.case();
        self.name_schemas(mapping, case);
        let mut by_schema = BTreeMap::<_, Vec<_>>::new();
        for collection in &mut self.collections {
            by_schema
                .entry(collection.schema.clone())
                .or_default()
                .push(collection);
        }
        by_schema
            .values_mut()
            .try_for_each(|collections| name_tables(collections, case))?;
        self.collections
            .iter_mut()
            .try_for_each(|collection| collection.name_columns(case))
    }

    /// Several databases get a schema each, but one that a full mapping lists stays where it is.
    fn name_schemas(&mut self, mapping: &Mapping, case: Case) {
        let full = mapping.collections.values().filter(|entry| entry.is_full());
        let mut homes: BTreeMap<_, _> = full
            .rev()
            .filter_map(|entry| Some((entry.database.clone()?, entry.schema.clone())))
            .collect();
        let databases = self
            .collections
            .iter()
            .filter_map(|collection| collection.database.clone());
        let new: BTreeSet<_> = databases
            .filter(|database| !homes.contains_key(database))
            .collect();
        if homes.len() + new.len() > 1 {
            let mut styled: Vec<_> = new
                .into_iter()
                .map(|database| (finished(&word(&database, case)), database))
                .collect();
            styled.sort_by_key(|(name, database)| name != database);
            let mut namespace = Namespace::default();
            homes
                .values()
                .flatten()
                .for_each(|name| _ = namespace.claim(name));
            for (name, database) in styled {
                homes.insert(
                    database,
                    Some(namespace.claim_numbered(&name, str::to_owned)),
                );
            }
        }
        for collection in &mut self.collections {
            let database = &collection.database;
            collection.schema = match mapping.entry(database.as_deref(), &collection.name) {
                Some((_, entry))
                    if entry.schema.is_some()
                        || (entry.is_full() && entry.database == *database) =>
                {
                    entry.schema.clone()
                }
                _ => database
                    .as_ref()
                    .and_then(|database| homes.get(database)?.clone()),
            };
        }
    }
}

/// Names the tables of one schema level by level, so that a collection outranks a child table.
fn name_tables(collections: &mut [&mut CollectionSchema], case: Case) -> Result<()> {
    let mut namespace = Namespace::default();
    let mut levels = BTreeMap::<usize, Vec<_>>::new();
    for (index, collection) in collections.iter().enumerate() {
        for (id, table) in collection.tables.iter().enumerate() {
            if table.name.claim == Claim::Given {
                claim_given(&mut namespace, &table.name, "tables")?;
                continue;
            }
            let level =
                std::iter::successors(table.parent, |parent| collection.tables[*parent].parent)
                    .count();
            levels.entry(level).or_default().push((
                table.name.claim,
                collection.name.clone(),
                table.path.to_string(),
                index,
                id,
            ));
        }
    }
    // Earlier loads have these under their names, which nothing new may take.
    for collection in collections.iter().filter(|collection| collection.pinned) {
        namespace.claim_generated(&collection.overflow_draft(case).name.text);
    }
    for mut tables in levels.into_values() {
        tables.sort();
        let mut beaten = Vec::new();
        for (.., index, id) in tables {
            let tables = &mut collections[index].tables;
            let own = &tables[id].name.text;
            tables[id].name.text = tables[id].parent.map_or_else(
                || finished(own),
                |parent| join(&tables[parent].name.text, own),
            );
            if tables[id].row_set.is_some() && !namespace.claim(&tables[id].name.text) {
                beaten.push((
                    collections[index].name.clone(),
                    collections[index].tables[id].path.to_string(),
                    index,
                    id,
                ));
            }
        }
        beaten.sort();
        for (.., index, id) in beaten {
            let name = &mut collections[index].tables[id].name.text;
            *name = namespace.claim_numbered(name, str::to_owned);
        }
    }
    Ok(())
}

impl CollectionSchema {
    fn name_columns(&mut self, case: Case) -> Result<()> {
        for (table, mut cells) in self.cells_by_table().into_iter().enumerate() {
            let mut namespace = Namespace::default();
            cells.sort_by_cached_key(|cell| {
                let column = &self.columns[*cell];
                // A column named after another waits for that one, which may itself be named after a third.
                let waits = std::iter::successors(Some(*cell), |cell| {
                    match self.columns[*cell].name.claim {
                        Claim::After(first) => Some(first),
                        _ => None,
                    }
                });
                (
                    waits.count(),
                    column.name.claim.min(Claim::Generated),
                    column.path.to_string(),
                )
            });
            let (given, rest) = cells.split_at(
                cells.partition_point(|cell| self.columns[*cell].name.claim == Claim::Given),
            );
            let (sources, generated) = rest.split_at(
                rest.partition_point(|cell| self.columns[*cell].name.claim < Claim::Generated),
            );
            given.iter().try_for_each(|cell| {
                claim_given(
                    &mut namespace,
                    &self.columns[*cell].name,
                    "columns of one table",
                )
            })?;
            if self.tables[table].listed {
                self.key_names(&self.tables[table], &self.key, case)
                    .iter()
                    .for_each(|name| _ = namespace.claim_generated(name));
            }
            let mut beaten = Vec::new();
            for cell in sources {
                let column = &mut self.columns[*cell];
                column.name.text = finished(&column.name.text);
                if !namespace.claim(&column.name.text) {
                    beaten.push((column.path.to_string(), *cell));
                }
            }
            beaten.sort();
            for (_, cell) in beaten {
                self.columns[cell].name.text =
                    namespace.claim_numbered(&self.columns[cell].name.text, str::to_owned);
            }
            for cell in generated {
                let Name { text, claim, .. } = &self.columns[*cell].name;
                let wanted = if let Claim::After(first) = claim {
                    join(&self.columns[*first].name.text, text)
                } else {
                    finished(text)
                };
                self.columns[*cell].name.text = namespace.claim_generated(&wanted);
            }
        }
        Ok(())
    }
}

fn claim_given(namespace: &mut Namespace, name: &Name, among: &str) -> Result<()> {
    let Name { text, line, .. } = name;
    match namespace.claim(text) {
        true => Ok(()),
        false => Err(Error::Conflict(format!(
            "{line}: two {among} are named `{text}`; rename one"
        ))),
    }
}
