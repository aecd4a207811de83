//! The choices for a path that do not show in its tables and columns.

use foldhash::{HashMap, HashSet};

use super::routes::Cell;
use super::schema::{CollectionSchema, Purpose};
use crate::document::{Kind, Kinds};
use crate::mapping::{CollectionMapping, Field, Line, Path, Step, TypeName};
use crate::target::Type;

#[derive(Debug, Clone)]
pub struct IdleChoice {
    pub path: Path,
    pub line: Line,
    pub problem: String,
    /// Takes it out of the path's entry.
    pub remove: fn(&mut Field),
}

/// What became of one path.
struct Outcome<'a> {
    /// Its entry in the full mapping, which has the name and type of a list's or struct's part. `None` inside JSON.
    entry: Option<&'a Field>,
    cells: &'a [&'a Cell],
    has_table: bool,
    has_elements: bool,
}

/// A key of the mapping, whether it is set to no effect, and how to unset it.
type Check = (&'static str, bool, fn(&mut Field));

impl CollectionSchema {
    pub(super) fn idle_choices(&self, mapping: &CollectionMapping) -> Vec<IdleChoice> {
        if mapping.fields.is_empty() || self.unsettled.is_some() {
            return Vec::new();
        }
        let mut cells = HashMap::<_, Vec<_>>::default();
        let mut tables: HashSet<_> = self.tables.iter().map(|table| &table.path).collect();
        for (column, cell) in self.columns.iter().zip(&self.shredding.cells) {
            match column.purpose {
                Purpose::Value => cells.entry(&column.path).or_default().push(cell),
                // Arrays that are all empty get their table once they have elements.
                Purpose::Count => _ = tables.insert(&column.path),
                _ => {}
            }
        }
        let is_native = |steps: &[Step]| {
            mapping
                .fields
                .get(&Path(steps.to_vec()))
                .is_some_and(|above| above.ty == Some(TypeName::Native))
        };
        let mut idle = Vec::new();
        for (path, choice) in mapping
            .fields
            .iter()
            .filter(|(path, _)| !self.drops.covers(path))
        {
            let outcome = Outcome {
                entry: self.entries.get(path),
                cells: cells.get(path).map_or(&[], Vec::as_slice),
                has_table: tables.contains(path),
                has_elements: self.entries.contains_key(&path.then(Step::Elements)),
            };
            // What `plan` wrote may stay behind when a layout is edited.
            let is_listed = self.pinned
                && (choice.from.is_some()
                    || (1..path.0.len()).any(|end| is_native(&path.0[..end])));
            let checks = (outcome.constraints(choice).into_iter())
                .chain(outcome.column(choice).into_iter().filter(|_| !is_listed))
                .chain(
                    outcome
                        .structure(choice)
                        .into_iter()
                        .filter(|_| !self.pinned),
                );
            idle.extend(
                checks
                    .filter(|(_, is_idle, _)| *is_idle)
                    .map(|(key, _, remove)| IdleChoice {
                        path: path.clone(),
                        line: choice.line,
                        problem: format!(
                            "`{key}` does not apply to `{path}`, {}",
                            outcome.reason(key, path, self.pinned)
                        ),
                        remove,
                    }),
            );
        }
        idle
    }
}

impl Outcome<'_> {
    fn constraints(&self, choice: &Field) -> [Check; 3] {
        let has_text = self.cells.iter().any(|cell| cell.ty == Type::String);
        [
            (
                "not_null",
                choice.not_null && self.cells.is_empty(),
                |field| field.not_null = false,
            ),
            (
                "sql_type",
                !choice.sql_type.is_empty() && self.cells.is_empty(),
                |field| field.sql_type.clear(),
            ),
            ("length", choice.length.is_some() && !has_text, |field| {
                field.length = None
            }),
        ]
    }

    fn column(&self, choice: &Field) -> [Check; 2] {
        let is_named =
            !self.cells.is_empty() || self.entry.is_some_and(|part| part.column.is_some());
        let is_typed = |name: &TypeName| {
            let as_part = self
                .entry
                .is_some_and(|part| part.ty.as_ref() == Some(name));
            as_part
                || (self.cells.iter().any(|cell| has_type(cell, name))
                    && (choice.from.is_some() || !self.has_lone()))
        };
        [
            ("column", choice.column.is_some() && !is_named, |field| {
                field.column = None
            }),
            ("type", !choice.ty.as_ref().is_none_or(is_typed), |field| {
                field.ty = None
            }),
        ]
    }

    fn structure(&self, choice: &Field) -> [Check; 5] {
        [
            (
                "table",
                choice.table.is_some() && !self.has_table,
                |field| field.table = None,
            ),
            (
                "object_table",
                choice.object_table.is_some() && !self.has_table,
                |field| field.object_table = None,
            ),
            (
                "keys",
                !choice.keys.is_empty() && !self.has_table,
                |field| field.keys.clear(),
            ),
            (
                "layout",
                choice.layout.is_some() && self.entry.is_none(),
                |field| field.layout = None,
            ),
            (
                "extract",
                !choice.extract.is_empty() && self.entry.is_none_or(|it| it.extract.is_empty()),
                |field| field.extract.clear(),
            ),
        ]
    }

    fn has_lone(&self) -> bool {
        self.entry
            .and_then(|entry| entry.lone)
            .is_some_and(|lone| lone.overlaps(Kinds::SCALARS))
    }

    fn reason(&self, key: &str, path: &Path, pinned: bool) -> String {
        let Some(entry) = self.entry else {
            return "which lies inside a column or map; `extract` or another layout above it gives it a place".into();
        };
        let elements = path.then(Step::Elements);
        match (key, self.cells.first()) {
            ("table" | "object_table" | "keys", _) => "which has no table".into(),
            ("extract", _) => "which is no column of subdocuments".into(),
            ("type", _) if self.has_lone() => {
                format!(
                    "whose lone values are rows of `{elements}`; set it there, or list their types in `from`"
                )
            }
            (_, Some(cell)) => format!("whose column is of type {}", cell.ty.name()),
            _ if entry.column.is_some() || entry.ty.is_some() => {
                "which is a part of a list or struct".into()
            }
            _ if self.has_elements => {
                format!(
                    "which has no column of its own; set it on `{elements}`, or choose layout = \"json\""
                )
            }
            _ if pinned && !self.has_table => {
                "which has no column; a pinned one needs `from`".into()
            }
            _ => "which has no column of its own; set it on its parts, or choose layout = \"json\""
                .into(),
        }
    }
}

fn has_type(cell: &Cell, name: &TypeName) -> bool {
    match name {
        TypeName::AnyInt => matches!(cell.ty, Type::Int { .. }),
        TypeName::AnyDecimal => matches!(cell.ty, Type::Decimal { .. }),
        // What is too irregular for it becomes JSON, with a note.
        TypeName::Native => cell.from.overlaps(Kinds::NESTED | Kind::Vector.into()),
        TypeName::Exactly(ty) => ty.name() == cell.ty.name(),
    }
}
