//! Settles clashes between names, in a way that does not depend on the order of the documents.
//!
//! The mapping's names come first, then those that a source has as it is spelled, then restyled
//! ones, and last those that unbson generates.

use std::collections::{BTreeMap, BTreeSet};

use super::case_style::{finished, join, word};
use super::decision::{Decision, Topic};
use super::namespace::Namespace;
use super::routes::CellId;
use super::schema::{CollectionSchema, DraftId, InferredSchema, Name, NameClaim};
use crate::error::{Error, Result};
use crate::mapping::{Case, CollectionMapping, Mapping};

impl InferredSchema {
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
        for (schema, collections) in &mut by_schema {
            let absent = self.carried.collections.values();
            let absent = absent.filter(|entry| entry.is_full() && entry.schema == *schema);
            name_tables(collections, absent, case)?;
        }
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
        let has_union = self.collections.iter().any(|it| it.union.is_some());
        if homes.len() + new.len() > 1 || has_union {
            let mut styled: Vec<_> = new
                .into_iter()
                .map(|database| (finished(&word(&database, case)), database))
                .collect();
            styled.sort_by_key(|(name, database)| name != database);
            let mut namespace = Namespace::default();
            for name in homes.values().flatten() {
                namespace.claim(name);
            }
            for (name, database) in styled {
                homes.insert(
                    database,
                    Some(namespace.claim_numbered(&name, str::to_owned)),
                );
            }
        }
        for collection in &mut self.collections {
            let database = &collection.database;
            let layers = mapping.layers(database.as_deref(), &collection.name);
            let chosen = layers.shaping().find_map(|entry| entry.schema.clone());
            let is_settled =
                (layers.own).is_some_and(|(_, it)| it.is_full() && it.database == *database);
            collection.schema = match database {
                Some(database) if chosen.is_none() && !is_settled => {
                    homes.get(database).cloned().flatten()
                }
                _ => chosen,
            };
        }
    }
}

/// Names the tables of one schema level by level, so that a collection outranks a child table.
/// `absent` has the schema's full entries whose collections the input lacks.
fn name_tables<'m>(
    collections: &mut [&mut CollectionSchema],
    absent: impl Iterator<Item = &'m CollectionMapping>,
    case: Case,
) -> Result<()> {
    let mut namespace = Namespace::default();
    let mut chosen_by_hand = Vec::new();
    let mut levels = BTreeMap::<usize, Vec<_>>::new();
    for (owner, collection) in collections.iter().enumerate() {
        for (id, table) in collection.tables.iter().enumerate() {
            if table.name.claim == NameClaim::Given {
                claim_given(&mut namespace, &table.name, "tables")?;
                if !collection.pinned {
                    chosen_by_hand.push(table.name.clone());
                }
                continue;
            }
            let above = std::iter::successors(table.parent, |it| collection.tables[it.0].parent);
            let source = (collection.name.clone(), table.path.to_string(), owner, id);
            levels
                .entry(above.count())
                .or_default()
                .push((table.name.claim, source));
        }
    }
    // Earlier loads have these under their names, which nothing new may take.
    for collection in collections.iter().filter(|collection| collection.pinned) {
        namespace.claim_generated(&collection.overflow_draft(case).name.text);
    }
    for entry in absent {
        let fields = entry.fields.values();
        let children = fields.flat_map(|it| [&it.table, &it.object_table, &it.fields_table]);
        for name in children.chain([&entry.table]).flatten() {
            namespace.claim(name);
        }
    }
    for mut wishes in levels.into_values() {
        wishes.sort();
        let mut beaten = Vec::new();
        for (_, source @ (_, _, owner, id)) in wishes {
            let tables = &mut collections[owner].tables;
            let own = &tables[id].name.text;
            tables[id].name.text = match tables[id].parent {
                Some(parent) => join(&tables[parent.0].name.text, own),
                None => finished(own),
            };
            if tables[id].row_set.is_some() && !namespace.claim(&tables[id].name.text) {
                beaten.push(source);
            }
        }
        beaten.sort();
        for (_, _, owner, id) in beaten {
            collections[owner].number_table(DraftId(id), &mut namespace, &chosen_by_hand)?;
        }
    }
    Ok(())
}

impl CollectionSchema {
    /// Gives a number to a table whose name is taken, unless the user took it unawares.
    fn number_table(
        &mut self,
        id: DraftId,
        namespace: &mut Namespace,
        chosen_by_hand: &[Name],
    ) -> Result<()> {
        let mut source = self.full_name();
        let table = &mut self.tables[id.0];
        let wish = table.name.text.clone();
        if let Some(chosen) = chosen_by_hand
            .iter()
            .find(|it| Namespace::clash(&it.text, &wish))
        {
            if !table.path.is_root() {
                source = format!("`{}` in {source}", table.path);
            }
            return Err(Error::Conflict(format!(
                "{}: `{wish}` is already the table of {source}; choose another name, or \
                 rename that table too",
                chosen.line
            )));
        }
        table.name.text = namespace.claim_numbered(&wish, str::to_owned);
        let what = format!("has the table {}, since {wish} is taken", table.name.text);
        let decision = Decision::new(Topic::NameClash, &table.path, what);
        self.decisions
            .push(decision.or("`table` in a mapping renames it"));
        Ok(())
    }

    fn name_columns(&mut self, case: Case) -> Result<()> {
        for (table, mut cells) in self.cells_by_table().into_iter().enumerate() {
            cells.sort_by_cached_key(|cell| self.turn_to_be_named(*cell));
            let claim = |cell: &CellId| self.columns[*cell].name.claim;
            let (given, rest) =
                cells.split_at(cells.partition_point(|it| claim(it) == NameClaim::Given));
            let (sources, generated) =
                rest.split_at(rest.partition_point(|it| claim(it) < NameClaim::Generated));

            let mut namespace = Namespace::default();
            for cell in given {
                claim_given(
                    &mut namespace,
                    &self.columns[*cell].name,
                    "columns of one table",
                )?;
            }
            if self.tables[table].listed {
                for name in self.key_names(&self.tables[table], &self.key, case) {
                    namespace.claim_generated(&name);
                }
            }
            self.name_source_columns(sources, &mut namespace);
            for cell in generated {
                let Name { text, claim, .. } = &self.columns[*cell].name;
                let wish = match claim {
                    NameClaim::After(first) => join(&self.columns[*first].name.text, text),
                    _ => finished(text),
                };
                self.columns[*cell].name.text = namespace.claim_generated(&wish);
            }
        }
        Ok(())
    }

    /// A column named after another waits for that one, which may itself be named after a third.
    fn turn_to_be_named(&self, cell: CellId) -> (usize, NameClaim, String) {
        let column = &self.columns[cell];
        let (mut claim, mut waits) = (column.name.claim, 0);
        while let NameClaim::After(first) = claim {
            claim = self.columns[first].name.claim;
            waits += 1;
        }
        (
            waits,
            column.name.claim.min(NameClaim::Generated),
            column.path.to_string(),
        )
    }

    fn name_source_columns(&mut self, cells: &[CellId], namespace: &mut Namespace) {
        let mut beaten = Vec::new();
        for cell in cells {
            let column = &mut self.columns[*cell];
            column.name.text = finished(&column.name.text);
            if !namespace.claim(&column.name.text) {
                beaten.push((column.path.to_string(), *cell));
            }
        }
        beaten.sort();
        for (_, cell) in beaten {
            let column = &mut self.columns[cell];
            let wish = column.name.text.clone();
            column.name.text = namespace.claim_numbered(&wish, str::to_owned);
            let what = format!(
                "is the column {}, since another field has {wish}",
                column.name.text
            );
            let decision = Decision::new(Topic::NameClash, &column.path, what);
            self.decisions
                .push(decision.or("`column` in a mapping renames it"));
        }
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
