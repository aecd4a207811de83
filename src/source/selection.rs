//! Decides which parts of the input are read, and as which collections.

use std::collections::HashMap;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

use super::collection::Collection;
use super::input_report::Skipped;
use super::part::{BUCKETS, Catalog, CollectionPart, PartRole};
use crate::error::{Error, Result};

const NOT_INCLUDED: &str = "not matched by --include";

/// Which documents of the input are read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Read only the collections that match, as in 'shop.*' or 'orders'; can be repeated
    pub include: Vec<String>,
    /// Leave out the collections that match; can be repeated
    pub exclude: Vec<String>,
    /// Read all inputs, in order, as one collection of this name
    pub collection: Option<String>,
    /// Skip damaged input and read every sound document; the exit status is then 3
    pub salvage: bool,
    /// Do not replay a dump's oplog; the tables then show no single moment
    pub no_oplog: bool,
}

/// The outcome of a selection.
#[derive(Default)]
pub struct Chosen {
    pub collections: Vec<Collection>,
    /// For each part of the catalog, the collection that it goes to.
    pub collection_of_part: Vec<Option<usize>>,
    pub skipped: Vec<Skipped>,
}

impl Selection {
    pub(super) fn choose(&self, catalog: &Catalog) -> Result<Chosen> {
        if self.collection.as_deref() == Some("") {
            return Err(Error::Usage("--collection needs a name".into()));
        }
        let include = Patterns::new("--include", &self.include, &catalog.parts)?;
        let exclude = Patterns::new("--exclude", &self.exclude, &catalog.parts)?;
        let (mut chosen, mut numbers) = (Chosen::default(), HashMap::new());
        for (index, part) in catalog.parts.iter().enumerate() {
            let reason = match part.role {
                PartRole::Replayed => {
                    chosen.collection_of_part.push(None);
                    continue;
                }
                PartRole::Oplog => {
                    "the oplog is not replayed, so the tables can differ from any one moment"
                }
                _ if is_internal(part) && !self.include.contains(&part.full_name()) => {
                    "credentials or system data; read only if --include names it exactly"
                }
                _ if !self.include.is_empty() && !include.matches(part) => NOT_INCLUDED,
                _ if exclude.matches(part) => "matched by --exclude",
                PartRole::View => "a view; the dump holds its definition, but no rows",
                PartRole::Gone(reason) => reason,
                PartRole::Documents | PartRole::Buckets => "",
            };
            if !reason.is_empty() {
                chosen.skipped.push(Skipped {
                    name: part.full_name(),
                    reason: reason.into(),
                });
                chosen.collection_of_part.push(None);
                continue;
            }
            let (database, name) = self
                .collection
                .clone()
                .map_or((part.database.clone(), part.name.clone()), |name| {
                    (None, name)
                });
            let (number, first) = *numbers
                .entry((database.clone(), name.clone()))
                .or_insert((chosen.collections.len(), index));
            if first == index {
                chosen.collections.push(Collection {
                    database,
                    name,
                    indexes: part.metadata.indexes(),
                });
            } else if self.collection.is_none() {
                return Err(clash(catalog, first, index));
            }
            chosen.collection_of_part.push(Some(number));
        }
        if chosen.collections.is_empty() {
            let telling = chosen
                .skipped
                .iter()
                .filter(|skipped| skipped.reason != NOT_INCLUDED)
                .take(5);
            let reasons: String = telling
                .map(|Skipped { name, reason }| format!("\n  {name}: {reason}"))
                .collect();
            return Err(Error::Input(format!(
                "the input has no collection to read{reasons}"
            )));
        }
        Ok(chosen)
    }
}

pub fn is_internal(part: &CollectionPart) -> bool {
    matches!(part.database.as_deref(), Some("admin" | "config" | "local"))
        || (part.name.starts_with("system.") && !part.name.starts_with(BUCKETS))
        || part.name.starts_with("$admin.")
        || part.name.starts_with("admin.system.")
}

fn clash(catalog: &Catalog, one: usize, other: usize) -> Error {
    let file = |part| catalog.files.iter().find(|file| file.parts.contains(&part));
    let path = |part| {
        file(part).map_or("an oplog".into(), |file| {
            file.range.path.display().to_string()
        })
    };
    Error::Usage(format!(
        "{} and {} both hold {}; convert them one at a time, or pass --collection NAME to read them as one",
        path(one),
        path(other),
        catalog.parts[one].full_name()
    ))
}

struct Patterns<'a>(Vec<(&'a str, Option<GlobMatcher>)>);

impl<'a> Patterns<'a> {
    fn new(option: &str, texts: &'a [String], parts: &[CollectionPart]) -> Result<Self> {
        let compile = |text| {
            GlobBuilder::new(text)
                .backslash_escape(true)
                .build()
                .ok()
                .map(|glob| glob.compile_matcher())
        };
        let patterns = Self(
            texts
                .iter()
                .map(|text| (text.as_str(), compile(text)))
                .collect(),
        );
        if let Some((text, glob)) = patterns
            .0
            .iter()
            .find(|pattern| !parts.iter().any(|part| Self::fits(pattern, part)))
        {
            let lacks_database =
                |part: &CollectionPart| glob.as_ref().is_some_and(|glob| glob.is_match(&part.name));
            let distance = |name: &str| strsim::levenshtein(name, text);
            let mut nearest: Vec<&CollectionPart> = parts.iter().collect();
            nearest.sort_by_cached_key(|part| {
                (
                    !lacks_database(part),
                    distance(&part.full_name()).min(distance(&part.name)),
                )
            });
            let names = nearest
                .iter()
                .take(5)
                .map(|part| part.full_name())
                .collect::<Vec<_>>()
                .join(", ");
            let hint = match parts.iter().any(lacks_database) {
                true => {
                    format!("; a pattern with a dot starts with the database, as in '*.{text}'")
                }
                false => String::new(),
            };
            return Err(Error::Usage(format!(
                "{option} '{text}' matches no collection; the nearest are {names}{hint}"
            )));
        }
        Ok(patterns)
    }

    /// A name that is no valid glob, or means something else as one, still matches itself.
    fn fits((text, glob): &(&str, Option<GlobMatcher>), part: &CollectionPart) -> bool {
        let fits =
            |name: &str| name == *text || glob.as_ref().is_some_and(|glob| glob.is_match(name));
        fits(&part.full_name()) || (!text.contains('.') && fits(&part.name)) || part.name == *text
    }

    fn matches(&self, part: &CollectionPart) -> bool {
        self.0.iter().any(|pattern| Self::fits(pattern, part))
    }
}
