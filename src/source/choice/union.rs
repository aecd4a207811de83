//! `--union`: the same-named collections of several databases, read as one.
//!
//! Each of their documents gains a first field, `_database`. A chunk comes from one part, so all of
//! its documents have the same value there.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::patterns::NamePattern;
use super::selection::{Chosen, Selection};
use crate::document::{Malformed, close_document, documents, open_document, tag};
use crate::error::{Error, Result};
use crate::source::collection::Collection;
use crate::source::part::CollectionPart;
use crate::words::counted;

/// The field, and the column, that says which database a document is from.
pub const DATABASE_FIELD: &str = "_database";

/// The databases that a collection is joined from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Union {
    /// The value of `--union`.
    pub pattern: String,
    /// Those that have the collection.
    pub members: BTreeSet<String>,
}

/// Joins the chosen collections whose databases match a pattern. Gives a note for each pattern.
pub fn join(
    chosen: &mut Chosen,
    selection: &Selection,
    unions: &[(String, NamePattern)],
    parts: &[CollectionPart],
) -> Result<Vec<String>> {
    let texts = &selection.union;
    let names: Vec<String> = unions.iter().map(|(name, _)| name.clone()).collect();
    let pattern_of = |database: &str| unions.iter().position(|(_, it)| it.fits(database));
    let databases: BTreeSet<_> = parts
        .iter()
        .filter_map(|it| it.database.as_deref())
        .collect();
    for (index, (text, name)) in texts.iter().zip(&names).enumerate() {
        if !selection.allow_unmatched && !databases.iter().any(|it| pattern_of(it) == Some(index)) {
            return Err(unmatched(text, &databases));
        }
        let is_rival = |it: &Collection| it.database.as_ref() == Some(name);
        let has_rival = chosen.collections.iter().any(is_rival) && pattern_of(name).is_none();
        if has_rival || names[..index].contains(name) {
            return Err(Error::Usage(format!(
                "--union '{text}' would be named `{name}`, as another database or union is; \
                 change the pattern, or leave that one out with --exclude (under --since, start \
                 anew with --track)"
            )));
        }
    }

    let mut joined: Vec<Collection> = Vec::new();
    let mut places = HashMap::new();
    let mut renumbered = Vec::new();
    let mut members = vec![BTreeSet::new(); texts.len()];
    for collection in std::mem::take(&mut chosen.collections) {
        let database = collection.database.clone().unwrap_or_default();
        let Some(index) = collection.database.as_deref().and_then(pattern_of) else {
            renumbered.push(joined.len());
            joined.push(collection);
            continue;
        };
        let place = *places
            .entry((index, collection.name.clone()))
            .or_insert(joined.len());
        match joined.get_mut(place) {
            Some(earlier) => merge_indexes(&mut earlier.indexes, collection.indexes),
            None => joined.push(Collection {
                database: Some(names[index].clone()),
                ..collection
            }),
        }
        let union = joined[place].union.get_or_insert_with(|| Union {
            pattern: texts[index].clone(),
            members: BTreeSet::new(),
        });
        union.members.insert(database.clone());
        members[index].insert(database);
        renumbered.push(place);
    }
    chosen.collections = joined;
    for number in chosen.collection_of_part.iter_mut().flatten() {
        *number = renumbered[*number];
    }
    let note = |(name, members): (&String, &BTreeSet<String>)| {
        let count = counted(members.len() as u64, "database");
        format!("{name} joins {count}, which its column {DATABASE_FIELD} tells apart")
    };
    Ok(names.iter().zip(&members).map(note).collect())
}

/// For each part that goes to a union, its database.
pub fn labels(chosen: &Chosen, parts: &[CollectionPart]) -> Vec<Option<String>> {
    let label = |(part, collection): (&CollectionPart, &Option<usize>)| {
        chosen.collections[(*collection)?].union.as_ref()?;
        part.database.clone()
    };
    let parts = parts.iter().zip(&chosen.collection_of_part);
    parts.map(label).collect()
}

/// The names of the unions, each with the pattern of its databases.
pub fn named(texts: &[String]) -> Vec<(String, NamePattern)> {
    let named = |text: &String| (fixed_part(text), NamePattern::new(text));
    texts.iter().map(named).collect()
}

/// A pattern of collections, with the name of a union replaced by the pattern of its databases.
pub fn spelled_out(text: &str, unions: &[(String, NamePattern)]) -> String {
    for (name, databases) in unions {
        if let Some((database, rest)) = text.split_once('.')
            && database == name
        {
            return format!("{}.{rest}", databases.text);
        }
    }
    text.into()
}

fn unmatched(text: &str, databases: &BTreeSet<&str>) -> Error {
    let mut nearest = Vec::from_iter(databases.iter().copied());
    nearest.sort_by_cached_key(|name| strsim::levenshtein(name, text));
    nearest.truncate(5);
    let hint = match nearest.is_empty() {
        true => "the input names none, so give it a folder with a folder for each".into(),
        false => format!("the nearest are {}", nearest.join(", ")),
    };
    Error::Usage(format!("--union '{text}' matches no database; {hint}"))
}

/// What is left of a pattern without its wildcards: `tenant` of `tenant_*`.
fn fixed_part(pattern: &str) -> String {
    let mut fixed = String::new();
    let mut is_within_brackets = false;
    for letter in pattern.chars() {
        is_within_brackets |= matches!(letter, '[' | '{');
        let is_fixed = !is_within_brackets && !matches!(letter, '*' | '?' | '\\');
        fixed.push(if is_fixed { letter } else { '_' });
        is_within_brackets &= !matches!(letter, ']' | '}');
    }
    let words = fixed.split(['_', '-']).filter(|word| !word.is_empty());
    match Vec::from_iter(words).join("_") {
        name if name.is_empty() => "all".into(),
        name => name,
    }
}

/// The tables get every database's indexes, but one is unique only if all databases have it so.
fn merge_indexes(indexes: &mut Vec<Value>, others: Vec<Value>) {
    let is_same = |one: &Value, other: &Value| {
        let fields = |index: &Value| {
            index["key"]
                .as_object()
                .map(|it| Vec::from_iter(it.keys().cloned()))
        };
        fields(one) == fields(other)
            && one["partialFilterExpression"] == other["partialFilterExpression"]
    };
    let loosen = |index: &mut Value| _ = index.as_object_mut().map(|it| it.remove("unique"));
    for index in indexes.iter_mut() {
        let agrees = |other: &Value| is_same(index, other) && index["unique"] == other["unique"];
        if !others.iter().any(agrees) {
            loosen(index);
        }
    }
    for mut other in others {
        if !indexes.iter().any(|index| is_same(index, &other)) {
            loosen(&mut other);
            indexes.push(other);
        }
    }
}

/// The documents of a chunk, each with the name of its database in front.
pub fn labelled(chunk: &[u8], database: &str) -> Result<Vec<u8>, Malformed> {
    let mut label = vec![tag::STRING];
    label.extend_from_slice(DATABASE_FIELD.as_bytes());
    label.push(0);
    label.extend_from_slice(&(database.len() as u32 + 1).to_le_bytes());
    label.extend_from_slice(database.as_bytes());
    label.push(0);

    let mut labelled = Vec::with_capacity(chunk.len() + documents(chunk).count() * label.len());
    for document in documents(chunk) {
        let [_, _, _, _, fields @ .., 0] = document?.bytes() else {
            return Err(Malformed);
        };
        let start = open_document(&mut labelled);
        labelled.extend_from_slice(&label);
        labelled.extend_from_slice(fields);
        close_document(&mut labelled, start);
    }
    Ok(labelled)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_union_is_named_by_the_fixed_part_of_its_pattern() {
        let cases = [
            ("tenant_*", "tenant"),
            ("*-prod", "prod"),
            ("shop_[0-9]?_eu", "shop_eu"),
            ("{acme,globex}", "all"),
        ];
        for (pattern, name) in cases {
            assert_eq!(super::fixed_part(pattern), name);
        }
    }
}
