//! The entries of a mapping that no collection of the input takes.

use super::paths::may_have;
use crate::error::{Error, Result};
use crate::mapping::{Drops, Entries, Mapping, Path, Step, qualified_name, suggestion};
use crate::plan::schema::Profiled;

/// Gives the entries that `plan` wrote and no collection takes. Refuses any other such entry, and a
/// drop that another entry or another name would undo.
pub fn absent_entries(mapping: &Mapping, collections: &[Profiled]) -> Result<Entries> {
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

/// Refuses a dropped path in what may be its collection under another name: any collection if its
/// own is absent, and else a new namesake in another database.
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
