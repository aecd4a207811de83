//! The choices of a mapping that would have no effect, which are typos.

use std::collections::BTreeSet;

use super::hints::may_have;
use super::idle::IdleChoice;
use super::infer::Profiled;
use super::schema::{CollectionSchema, Purpose, Schema, TableDraft};
use super::tables::Role;
use crate::error::{Error, Result};
use crate::mapping::{
    Case, Drops, Entries, Field, Mapping, Path, Step, qualified_name, suggestion,
};

/// Gives the entries that `plan` wrote and no collection takes. Refuses any other such entry, and a drop that
/// another entry or another name would undo.
pub(super) fn absent_entries(mapping: &Mapping, collections: &[Profiled]) -> Result<Entries> {
    let mut used = foldhash::HashSet::default();
    for found in collections {
        let Some((name, entry)) = mapping.entry(found.database.as_deref(), &found.name) else {
            continue;
        };
        used.insert(name);
        let Some(general) = mapping.collections.get(&found.name) else {
            continue;
        };
        let drops = Drops::new(&entry.dropped());
        if let Some(path) = general.dropped().iter().find(|path| !drops.covers(path)) {
            return Err(Error::Conflict(format!(
                "{}: `{name}` has an entry of its own, which does not drop `{path}`; drop it there",
                general.line
            )));
        }
    }
    let unused = mapping
        .collections
        .iter()
        .filter(|(name, _)| !used.contains(name));
    let absent: Entries = unused
        .map(|(name, entry)| (name.clone(), entry.clone()))
        .collect();
    let Some((name, entry)) = absent.iter().find(|(_, entry)| !entry.is_full()) else {
        return check_renamed(mapping, &absent, collections).map(|()| absent);
    };
    let full_name = |found: &Profiled| qualified_name(found.database.as_deref(), &found.name);
    let problem = match collections.iter().find(|found| found.name == *name) {
        Some(found) => format!(
            "`{}` has an entry of its own; move these choices there",
            full_name(found)
        ),
        None => {
            let known: Vec<_> = collections
                .iter()
                .flat_map(|found| [found.name.clone(), full_name(found)])
                .collect();
            let hint = suggestion(name, known.iter().map(String::as_str));
            format!("the input has no collection `{name}` for this entry{hint}")
        }
    };
    Err(Error::Conflict(format!("{}: {problem}", entry.line)))
}

/// Refuses a dropped path in what may be its collection under another name: any collection if its own is absent,
/// and else a new namesake in another database.
fn check_renamed(mapping: &Mapping, absent: &Entries, collections: &[Profiled]) -> Result<()> {
    for (name, entry) in mapping
        .collections
        .iter()
        .filter(|(_, entry)| entry.is_full())
    {
        let (dropped, is_absent) = (entry.dropped(), absent.contains_key(name));
        for found in collections.iter().filter(|_| !dropped.is_empty()) {
            let own = mapping
                .entry(found.database.as_deref(), &found.name)
                .map(|(_, own)| own);
            let is_new_namesake = own.is_none()
                && name
                    .split_once('.')
                    .is_some_and(|(_, rest)| rest == found.name);
            let is_listed = |path: &Path| {
                let mut listed = own.iter().flat_map(|own| own.fields.keys());
                listed.any(|other| {
                    other.0.first() == path.0.first() || other.0.first() == Some(&Step::Values)
                })
            };
            let leaks = |path: &&Path| may_have(&found.profile.root, path) && !is_listed(path);
            if let Some(path) = dropped
                .iter()
                .filter(|_| is_absent || is_new_namesake)
                .find(leaks)
            {
                let other = qualified_name(found.database.as_deref(), &found.name);
                return Err(Error::Conflict(format!(
                    "{}: `{path}` is dropped from `{name}`, but `{other}` has it too and may be the same collection; \
                     give the entry that name, or list `{path}` for `{other}` with drop = true or false",
                    entry.line
                )));
            }
        }
    }
    Ok(())
}

impl Schema {
    /// Refuses a choice that does not show in the tables, and a name in `keys` that is no generated column's.
    pub fn check_choices(&self) -> Result<()> {
        for collection in &self.collections {
            if let Some(IdleChoice { line, problem, .. }) = collection.idle.first() {
                let name = qualified_name(collection.database.as_deref(), &collection.name);
                return Err(Error::Conflict(format!("{line}: in {name}, {problem}")));
            }
            if let Some((table, name, known)) = collection.unknown_key_names(self.case()).next() {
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

    /// Takes those out of the mapping, where an edit has made them stale.
    pub fn remove_stale_choices(&self, mapping: &mut Mapping) {
        for collection in &self.collections {
            let entry = mapping
                .entry(collection.database.as_deref(), &collection.name)
                .map(|(name, _)| name.clone());
            let Some(entry) = entry.and_then(|name| mapping.collections.get_mut(&name)) else {
                continue;
            };
            for IdleChoice { path, remove, .. } in &collection.idle {
                entry.fields.get_mut(path).into_iter().for_each(remove);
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
                keys.into_iter().for_each(|keys| _ = keys.remove(name));
            }
        }
    }
}

impl CollectionSchema {
    /// Each with its table, and the names that are known there.
    fn unknown_key_names(
        &self,
        case: Case,
    ) -> impl Iterator<Item = (&TableDraft, &String, BTreeSet<String>)> {
        let renaming = self
            .tables
            .iter()
            .filter(|table| !table.renamed_keys.is_empty() && self.unsettled.is_none());
        renaming.flat_map(move |table| {
            let known = self.generated_names(&table.path, case);
            let names = table
                .renamed_keys
                .keys()
                .map(move |name| (table, name, known.clone()));
            names.filter(|(_, name, known)| !known.contains(*name))
        })
    }

    /// The usual names in the tables of a path, under any key that the data or a target can lead to.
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
            for key in [&self.key[..], id.as_slice(), &[]] {
                names.extend(self.usual_key_names(table, key, case));
            }
        }
        names
    }
}
