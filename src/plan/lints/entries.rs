//! The entries of a mapping that are no collection's own.

use foldhash::HashSet;

use super::paths::reached_paths;
use crate::error::{Error, Result};
use crate::mapping::{Mapping, Mask, Path, PathRules, Step, suggestion};
use crate::plan::schema::Profiled;
use crate::words::shell_word;

/// Gives those entries, which the full mapping carries on, and the names of the ones that apply to
/// nothing in the input. Refuses such an entry unless `plan` wrote it, or it is a pattern for one
/// that `plan` wrote.
pub fn absent_entries(
    mapping: &Mapping,
    collections: &[Profiled],
) -> Result<(Mapping, Vec<String>)> {
    let (mut owned, mut applied) = (HashSet::default(), HashSet::default());
    let mut with_documents = HashSet::default();
    for found in collections {
        let layers = mapping.layers(found.database.as_deref(), &found.name);
        if found.profile.root.instances > 0 {
            with_documents.extend(layers.all().map(|(name, _)| name));
        }
        owned.extend(layers.own.map(|(name, _)| name));
        applied.extend(layers.all().map(|(name, _)| name));
    }
    let mut carried = Mapping {
        reach: mapping.reach.clone(),
        ..Mapping::default()
    };
    let (mut absent, mut once_applied) = (Vec::new(), HashSet::default());
    for (name, entry) in mapping
        .collections
        .iter()
        .filter(|(name, _)| !owned.contains(name))
    {
        carried.collections.insert(name.clone(), entry.clone());
        if !applied.contains(name) && !mapping.is_for_unread(name) {
            absent.push(name.clone());
        }
        if entry.is_full() {
            let layers = mapping.layers(entry.database.as_deref(), entry.collection_in(name));
            once_applied.extend(layers.all().map(|(name, _)| name));
        }
    }
    if let Some(name) = absent.iter().find(|name| !once_applied.contains(name)) {
        let mut known = Vec::new();
        for found in collections {
            known.extend([found.name.clone(), found.full_name()]);
        }
        let hint = suggestion(name, known.iter().map(String::as_str));
        return Err(Error::Conflict(format!(
            "{}: the input has no collection `{name}` for this entry{hint}",
            mapping.collections[name].line
        )));
    }
    for name in &absent {
        if let Some(pattern) = &mapping.collections[name].union
            && collections.iter().all(|found| found.union.is_none())
            && !mapping.has_met_unions()
        {
            return Err(Error::Usage(format!(
                "the mapping is for tables that join several databases; pass --union {}",
                shell_word(pattern)
            )));
        }
        check_renamed_and_unread(mapping, name)?;
    }
    // After a rename, an application that ensures its indexes makes the old collection again.
    for name in mapping.collections.keys() {
        if !with_documents.contains(name) && !mapping.is_for_unread(name) {
            check_renamed(mapping, name, collections)?;
        }
    }
    Ok((carried, absent))
}

/// Masks find copies by the values of their collection, even where that is left out. If it is left
/// out under another name, no profile shows that it has the masked paths.
fn check_renamed_and_unread(mapping: &Mapping, name: &str) -> Result<()> {
    let entry = &mapping.collections[name];
    let mut fields = entry.fields.iter();
    let hashed = fields.find(|(_, field)| field.mask == Some(Mask::Hash));
    match (hashed, mapping.unknown_unread()) {
        (Some((path, _)), Some(other)) => Err(Error::Conflict(format!(
            "{}: `{path}` is masked in `{name}`, which the input lacks, so its copies would stay; \
             if `{other}` or another collection that is left out is the same, give the entry that \
             name, or else remove the mask",
            entry.line
        ))),
        _ => Ok(()),
    }
}

/// Refuses a path that an absent entry protects, in what may be its collection under another name.
fn check_renamed(mapping: &Mapping, name: &str, collections: &[Profiled]) -> Result<()> {
    let entry = &mapping.collections[name];
    for (path, field) in entry.fields.iter().filter(|(_, field)| field.protects()) {
        for found in collections {
            let reached = reached_paths(&found.profile.root, path);
            if reached.is_empty() {
                continue;
            }
            let choices = mapping.choices(found.database.as_deref(), &found.name);
            let decided =
                PathRules::new(&choices.rules(|it| it.speaks_of_protection().then_some(())));
            let is_listed = |path: &Path| {
                let mut firsts = choices.fields.keys().map(|other| other.0.first());
                firsts.any(|first| first == path.0.first() || first == Some(&Step::Values))
            };
            if reached
                .iter()
                .all(|it| is_listed(it) || !decided.along(it).is_empty())
            {
                continue;
            }
            let other = found.full_name();
            let (done, remedy) = match field.is_dropped() {
                true => ("dropped from", "drop = true or false"),
                false => ("masked in", "a mask, or mask = false"),
            };
            return Err(Error::Conflict(format!(
                "{}: `{path}` is {done} `{name}`, but `{other}` has it too and may be the same \
                 collection; give the entry that name, or list `{path}` for `{other}` with \
                 {remedy}",
                entry.line
            )));
        }
    }
    Ok(())
}
