//! Refuses the settings that have no effect, and the names in `keys` that no generated column has.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::mapping::{Case, Field, Mapping, Path, suggestion};
use crate::plan::case_style::generated;
use crate::plan::schema::{
    CollectionSchema, IneffectiveSetting, InferredSchema, Purpose, TREE_COLUMNS, TableDraft,
};
use crate::plan::tables::Role;

impl InferredSchema {
    /// Refuses a choice that does not show in the tables, and a name in `keys` that is no generated
    /// column's.
    pub fn check_choices(&self) -> Result<()> {
        for collection in &self.collections {
            if let Some(IneffectiveSetting { line, problem, .. }) = collection.ineffective.first() {
                return Err(collection.conflict(*line, problem));
            }
            if let Some((table, name, known)) = collection.unknown_key_names(self.case()).first() {
                let known: Vec<_> = known.iter().map(String::as_str).collect();
                let hint = suggestion(name, known.iter().copied());
                return Err(Error::Conflict(format!(
                    "{}: {} has no generated column `{name}`{hint} (`keys` takes {})",
                    table.name.line,
                    table.name.text,
                    known.join(", ")
                )));
            }
        }
        Ok(())
    }

    /// Takes out of the mapping what [`Self::check_choices`] would refuse, as an edit can leave
    /// such settings behind.
    pub fn remove_stale_choices(&self, mapping: &mut Mapping) {
        for collection in &self.collections {
            let entry = mapping
                .entry(collection.database.as_deref(), &collection.name)
                .map(|(name, _)| name.clone());
            let Some(entry) = entry.and_then(|name| mapping.collections.get_mut(&name)) else {
                continue;
            };
            for IneffectiveSetting { path, remove, .. } in &collection.ineffective {
                if let Some(field) = entry.fields.get_mut(path) {
                    remove(field);
                }
                if entry.fields.get(path) == Some(&Field::default()) {
                    entry.fields.shift_remove(path);
                }
            }
            for (table, name, _) in collection.unknown_key_names(self.case()) {
                let keys = match table.role {
                    Role::Root => Some(&mut entry.keys),
                    _ => entry
                        .fields
                        .get_mut(&table.path)
                        .map(|field| &mut field.keys),
                };
                if let Some(keys) = keys {
                    keys.remove(name);
                }
            }
        }
    }
}

impl CollectionSchema {
    /// Each with its table, and the names that are known there.
    fn unknown_key_names(&self, case: Case) -> Vec<(&TableDraft, &String, BTreeSet<String>)> {
        let mut unknown = Vec::new();
        for table in self.tables.iter().filter(|it| !it.renamed_keys.is_empty()) {
            let known = self.generated_names(&table.path, case);
            for name in table.renamed_keys.keys() {
                if self.unsettled.is_none() && !known.contains(name) {
                    unknown.push((table, name, known.clone()));
                }
            }
        }
        unknown
    }

    /// The usual names in the tables of a path, under any key that the data or a target can lead
    /// to.
    fn generated_names(&self, path: &Path, case: Case) -> BTreeSet<String> {
        let id = Path::field("_id");
        let id = self
            .columns
            .iter()
            .position(|column| column.path == id && column.purpose == Purpose::Value);
        let mut tables: Vec<_> = self
            .tables
            .iter()
            .filter(|table| table.path == *path)
            .cloned()
            .collect();
        let mut names = BTreeSet::new();
        if path.is_root() {
            tables.push(self.overflow_draft(case));
            names.insert(Self::document_name(case));
        }
        for table in &tables {
            if table.levels.last().is_some_and(|level| level.is_tree) {
                names.extend(TREE_COLUMNS.map(|name| generated(name, case)));
            }
            let usual = Vec::from_iter(self.shredding.database.into_iter().chain(id));
            for key in [&self.key[..], &usual, &[]] {
                names.extend(self.usual_key_names(table, key, case));
            }
        }
        names
    }
}
