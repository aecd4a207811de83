//! Where the data contradicts a choice, with counts: nulls from the profile, and the rest from dry
//! runs.

use foldhash::HashMap;
use indicatif::HumanCount;
use serde::Serialize;

use super::checks::Checks;
use super::draft::Draft;
use crate::document::Kind;
use crate::mapping::Path;
use crate::plan::{Column, Role, Source, Table};
use crate::words::counted;

#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    /// The root, for the collection as a whole.
    pub path: Path,
    /// A conversion would fail. Otherwise it would put values in the overflow table.
    pub fatal: bool,
    pub text: String,
}

pub fn problems(draft: &Draft, checks: &Checks, place: usize) -> Vec<Problem> {
    let mut problems = if draft.has_choices(place) {
        nulls(draft, place)
    } else {
        Vec::new()
    };
    let key = draft.chosen_key(place).unwrap_or_default();
    if let Some(facts) = checks
        .key(place, key.clone())
        .filter(|facts| facts.repeats > 0)
    {
        let verb = if facts.repeats == 1 {
            "repeats"
        } else {
            "repeat"
        };
        let text = format!(
            "The key is not unique: {} {verb} an earlier one.",
            counted(facts.repeats, "document")
        );
        problems.extend(key.last().map(|path| Problem {
            path: path.clone(),
            fatal: true,
            text,
        }));
    }
    let conflict = draft.schema.collections[place].key_conflict(draft.plan.target);
    problems.extend(key.last().zip(conflict).map(|(path, text)| Problem {
        path: path.clone(),
        fatal: true,
        text: text + ".",
    }));
    let Some(findings) = checks.findings(draft, place) else {
        return problems;
    };
    let tables = draft.tables(place);
    for ((path, reason), values) in &findings.overflow {
        let is_required = |column: &Column| column.not_null && column.path.as_ref() == Some(path);
        let fatal = findings.failure.is_some()
            && tables
                .iter()
                .flat_map(|table| &table.columns)
                .any(is_required);
        let values = counted(*values, "value");
        let text = match fatal {
            true => format!(
                "{values} would not fit ({reason}), and a key or NOT NULL column cannot overflow."
            ),
            false => format!(
                "{values} would go to {}: {reason}.",
                tables[tables.len() - 1].name
            ),
        };
        problems.push(Problem {
            path: path.clone(),
            fatal,
            text,
        });
    }
    if !problems.iter().any(|problem| problem.fatal) {
        problems.extend(findings.failure.clone().map(|text| Problem {
            path: Path::default(),
            fatal: true,
            text,
        }));
    }
    problems
}

fn nulls(draft: &Draft, place: usize) -> Vec<Problem> {
    let fields: HashMap<_, _> = draft.views[place]
        .fields
        .iter()
        .map(|field| (&field.path, field))
        .collect();
    let cells = &draft.plan.collections[place].shredding.cells;
    let problem = |table: &Table, column: &Column| {
        let (Source::Cell(cell), Some(path), true) = (column.source, &column.path, column.not_null)
        else {
            return None;
        };
        // The halves of a pair take numbers, from a path that has arrays.
        let counts = fields.get(path).map(|field| {
            (
                field.count(cells[cell].from),
                field.count(Kind::Array.into()),
            )
        });
        let values = counts.map_or(0, |(own, arrays)| if own == 0 { arrays } else { own });
        let nulls = draft
            .rows(table)
            .checked_sub(values)
            .filter(|nulls| *nulls > 0)?;
        let text = format!(
            "{} cannot be {}: it has no value in {} of {}.",
            column.name,
            if column.shape.in_key {
                "in the key"
            } else {
                "NOT NULL"
            },
            HumanCount(nulls),
            counted(draft.rows(table), "row")
        );
        (table.role != Role::More || !column.shape.in_key).then(|| Problem {
            path: path.clone(),
            fatal: true,
            text,
        })
    };
    let tables = draft.tables(place).iter();
    tables
        .flat_map(|table| {
            table
                .columns
                .iter()
                .filter_map(|column| problem(table, column))
        })
        .collect()
}
