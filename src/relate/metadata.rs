//! Reads the indexes in a dump's metadata, and finds the columns of their fields.
//!
//! An index that SQL cannot express gets a reason, and one that it can express in part gets notes.

use serde_json::{Map, Value};

use super::filter::{self, FilterPart};
use super::index_privacy::MapPaths;
use super::values::Reader;
use super::{ColumnId, PlacedColumn, field_columns};
use crate::mapping::{Path, Step};
use crate::plan::Plan;
use crate::profile::fingerprint;
use crate::shred::Batch;

pub const COVERS_ALL_ROWS: &str = "it covers all rows, not only those of its filter";

/// An index of the dump, in every target.
pub struct DumpedIndex {
    pub name: String,
    /// Each column and whether it descends; or why SQL cannot express the index.
    pub columns: Result<Vec<(ColumnId, bool)>, String>,
    /// How the SQL index will differ.
    pub notes: Vec<String>,
    /// If the dump calls it unique, the columns that pass 2 checks.
    pub unique: Option<Vec<Reader>>,
    /// Of a unique index: the conditions on the rows that it covers. None if it covers all.
    pub filter: Vec<FilterPart>,
    /// Two rows have the same values in them.
    pub has_repeats: bool,
}

pub fn read(indexes: &[Value], plan: &Plan, collection: usize) -> Vec<DumpedIndex> {
    let mut columns = foldhash::HashMap::default();
    for placed in field_columns(plan, collection) {
        // Of the columns of a field with several types, the first is that of the most frequent.
        columns
            .entry(placed.column.path.as_ref().and_then(dotted))
            .or_insert(placed);
    }
    let read = |index: &Value| {
        let mut notes = Vec::new();
        let found = locate(
            index,
            &|field| columns.get(&Some(field.to_owned())).copied(),
            &mut notes,
        );
        let mut filter = Vec::new();
        if let (Some(wanted), Ok(found)) = (narrowing_filter(index), &found) {
            let beside = |field: &str| {
                let placed = columns.get(&Some(field.to_owned())).copied();
                placed.filter(|placed| placed.table_index == found[0].0.table_index)
            };
            match filter::read(wanted, &beside) {
                Some(parts) if is_set(&index["unique"]) && notes.is_empty() => filter = parts,
                _ => notes.push(COVERS_ALL_ROWS.into()),
            }
        }
        let is_whole = notes.is_empty();
        let placed = found.iter().flatten().map(|(placed, _)| *placed);
        let database = placed
            .clone()
            .next()
            .and_then(PlacedColumn::database_column);
        let readers = (database.into_iter().chain(placed))
            .map(|placed| Reader::new(placed.table.row_set, placed.column));
        if index.get("expireAfterSeconds").is_some() {
            notes.push("rows do not expire".into());
        }
        if index.get("collation").is_some() {
            notes.push("it has no collation".into());
        }
        DumpedIndex {
            name: index["name"].as_str().unwrap_or_default().into(),
            unique: (found.is_ok() && is_whole && is_set(&index["unique"]))
                .then(|| readers.collect()),
            columns: found.map(|found| {
                found
                    .into_iter()
                    .map(|(placed, descends)| (placed.id, descends))
                    .collect()
            }),
            notes,
            filter,
            has_repeats: false,
        }
    };
    let maps = MapPaths::new(plan, collection);
    let mut all = Vec::new();
    for index in indexes {
        let mut dumped = read(index);
        let reason = dumped.columns.as_mut().err();
        for text in dumped
            .notes
            .iter_mut()
            .chain(reason)
            .chain([&mut dumped.name])
        {
            *text = maps.hide_keys(index, text);
        }
        all.push(dumped);
    }
    all
}

/// Old tools and drivers wrote 1 for true.
pub(super) fn is_set(flag: &Value) -> bool {
    flag.as_bool()
        .unwrap_or_else(|| flag.as_f64().is_some_and(|number| number != 0.0))
}

/// A path as MongoDB spells it, which looks through arrays.
pub(super) fn dotted(path: &Path) -> Option<String> {
    let names = path.through_arrays().map(|step| match step {
        Step::Field(key) => Some(key.lossy()),
        _ => None,
    });
    Some(names.collect::<Option<Vec<_>>>()?.join("."))
}

/// The columns of the index's fields, as far as they share a table. Notes say where other rows or
/// columns are indexed.
fn locate<'p>(
    index: &Value,
    find: &dyn Fn(&str) -> Option<PlacedColumn<'p>>,
    notes: &mut Vec<String>,
) -> Result<Vec<(PlacedColumn<'p>, bool)>, String> {
    let fields = index["key"]
        .as_object()
        .filter(|fields| !fields.is_empty())
        .ok_or("its metadata names no field")?;
    if let Some(kind) = fields
        .values()
        .filter_map(Value::as_str)
        .find(|kind| *kind != "hashed")
    {
        return Err(format!("it is a {kind} index"));
    }
    if fields.keys().any(|field| field.ends_with("$**")) {
        return Err("it is a wildcard index".into());
    }
    let mut found: Vec<(PlacedColumn, bool)> = Vec::new();
    for (field, direction) in fields {
        let problem = match find(field) {
            None => format!("`{field}` has no column"),
            Some(placed)
                if found
                    .first()
                    .is_some_and(|(first, _)| first.table.row_set != placed.table.row_set) =>
            {
                format!("`{field}` lies in another table")
            }
            Some(placed) => {
                found.push((
                    placed,
                    direction.as_f64().is_some_and(|direction| direction < 0.0),
                ));
                continue;
            }
        };
        if found.is_empty() {
            return Err(problem);
        }
        notes.push(format!("it has only the first fields, as {problem}"));
        break;
    }
    Ok(found)
}

/// The index's filter, if it leaves out rows that an SQL index would check. SQL leaves rows with a
/// NULL out of a unique check, which is all that a filter on the existence or type of a key asks.
fn narrowing_filter(index: &Value) -> Option<&Map<String, Value>> {
    let is_sparse = |(field, test): (&String, &Value)| {
        let asks_for_a_value = |(name, value): (&String, &Value)| {
            name == "$type" || (name == "$exists" && is_set(value))
        };
        index["key"].get(field).is_some()
            && test
                .as_object()
                .is_some_and(|test| test.iter().all(asks_for_a_value))
    };
    let filter = index["partialFilterExpression"].as_object()?;
    (!filter.iter().all(is_sparse)).then_some(filter)
}

impl DumpedIndex {
    /// If the index may be unique, a fingerprint for each row that it covers and that has a value
    /// in all its columns.
    pub fn unique_keys(&self, batch: &Batch) -> Option<Vec<u128>> {
        let (first, rest) = self.unique.as_ref()?.split_first()?;
        let rest: Vec<_> = rest
            .iter()
            .map(|reader| reader.prints_by_row(batch))
            .collect();
        let mut keys = Vec::new();
        let verdicts: Vec<_> = self.filter.iter().map(|part| part.passes(batch)).collect();
        first.fingerprints(batch, |row, fingerprint| {
            if verdicts.iter().any(|passes| !passes[row]) {
                return;
            }
            keys.extend(rest.iter().try_fold(fingerprint, |key, column| {
                Some(fingerprint::of_pair(key, column[row]?))
            }));
        });
        Some(keys)
    }
}
