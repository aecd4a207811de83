//! Where the data contradicts a choice, with counts: nulls from the profile, and the rest from dry
//! runs.

use foldhash::HashMap;
use indicatif::HumanCount;
use serde::Serialize;

use super::checks::Checks;
use super::draft::Draft;
use crate::document::Kind;
use crate::mapping::Path;
use crate::plan::{Column, Source};
use crate::words::counted;

#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    /// The root, for the collection as a whole.
    pub path: Path,
    /// A conversion would fail. Otherwise it would put values in the overflow table.
    pub fatal: bool,
    pub text: String,
}

impl Problem {
    fn new(path: &Path, fatal: bool, text: String) -> Self {
        let path = path.clone();
        Self { path, fatal, text }
    }
}

pub fn problems(draft: &Draft, checks: &Checks, place: usize) -> Vec<Problem> {
    let mut problems = Vec::new();
    if draft.has_choices(place) {
        problems = nulls(draft, place);
    }
    let key = draft.chosen_key(place).unwrap_or_default();
    if let Some(last) = key.last() {
        let repeats = checks.key(place, key.clone()).map_or(0, |it| it.repeats);
        if repeats > 0 {
            let documents = counted(repeats, "document");
            let verb = if repeats == 1 { "repeats" } else { "repeat" };
            let text = format!("The key is not unique: {documents} {verb} an earlier one.");
            problems.push(Problem::new(last, true, text));
        }
        if let Some(conflict) = draft.schema.collections[place].key_conflict(draft.plan.target) {
            problems.push(Problem::new(last, true, conflict + "."));
        }
    }
    let Some(findings) = checks.findings(draft, place) else {
        return problems;
    };
    let tables = draft.tables(place);
    for ((path, reason), values) in &findings.overflow {
        let is_required = |column: &Column| column.not_null && column.path.as_ref() == Some(path);
        let mut columns = tables.iter().flat_map(|table| &table.columns);
        let fatal = findings.failure.is_some() && columns.any(is_required);
        let (values, overflow) = (counted(*values, "value"), &tables[tables.len() - 1].name);
        let text = match fatal {
            true => format!(
                "{values} would not fit ({reason}), and a key or NOT NULL column cannot overflow."
            ),
            false => format!("{values} would go to {overflow}: {reason}."),
        };
        problems.push(Problem::new(path, fatal, text));
    }
    if let Some(failure) = &findings.failure
        && !problems.iter().any(|problem| problem.fatal)
    {
        problems.push(Problem::new(&Path::default(), true, failure.clone()));
    }
    problems
}

/// The keys and NOT NULL columns that some rows have no value for.
fn nulls(draft: &Draft, place: usize) -> Vec<Problem> {
    let fields = draft.views[place].fields.iter();
    let fields: HashMap<_, _> = fields.map(|field| (&field.path, field)).collect();
    let cells = &draft.plan.collections[place].shredding.cells;
    let mut problems = Vec::new();
    for table in draft.tables(place) {
        let rows = draft.rows(place, table);
        for column in table.own_columns().filter(|column| column.not_null) {
            let (Source::Cell(cell), Some(path)) = (column.source, &column.path) else {
                continue;
            };
            let count = |kinds| fields.get(path).map_or(0, |field| field.count(kinds));
            let values = match count(cells[cell].from) {
                // The halves of a pair take numbers, from a path that has arrays.
                0 => count(Kind::Array.into()),
                values => values,
            };
            if values < rows {
                let what = match column.shape.in_key {
                    true => "in the key",
                    false => "NOT NULL",
                };
                let (nulls, rows) = (HumanCount(rows - values), counted(rows, "row"));
                let name = &column.name;
                let text =
                    format!("{name} cannot be {what}: it has no value in {nulls} of {rows}.");
                problems.push(Problem::new(path, true, text));
            }
        }
    }
    problems
}
