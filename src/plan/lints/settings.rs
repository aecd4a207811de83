//! The choices for a path that do not show in its tables and columns.

use foldhash::{HashMap, HashSet};

use crate::document::{Kind, Kinds};
use crate::mapping::{CollectionMapping, Field, Path, Spelling, Step, TypeName};
use crate::plan::routes::Cell;
use crate::plan::schema::{CollectionSchema, IneffectiveSetting, Purpose};
use crate::target::Type;

/// What became of one path.
struct Fate<'a> {
    /// Its entry in the full mapping, which has the name and type of a list's or struct's part.
    /// `None` inside JSON.
    entry: Option<&'a Field>,
    cells: &'a [&'a Cell],
    has_table: bool,
    has_elements: bool,
}

/// A key of the mapping, whether it is set to no effect, and how to unset it.
type Check = (&'static str, bool, fn(&mut Field));

impl CollectionSchema {
    pub(in crate::plan) fn ineffective_choices(
        &self,
        mapping: &CollectionMapping,
    ) -> Vec<IneffectiveSetting> {
        if mapping.fields.is_empty() {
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
                .is_some_and(|above| {
                    let mut columns = [above].into_iter().chain(&above.also);
                    columns.any(|column| column.ty == Some(TypeName::Native))
                })
        };
        let mut ineffective = Vec::new();
        for (path, choice) in mapping
            .fields
            .iter()
            .filter(|(path, _)| !self.drops.covers(path) && !path.is_pattern())
        {
            let fate = Fate {
                entry: self.entries.get(path).map(|entry| &**entry),
                cells: cells.get(path).map_or(&[], Vec::as_slice),
                has_table: tables.contains(path),
                has_elements: self.entries.contains_key(&path.then(Step::Elements)),
            };
            // What `plan` wrote may stay behind when a layout is edited.
            let is_listed = self.pinned
                && (choice.from.is_some()
                    || (1..path.0.len()).any(|end| is_native(&path.0[..end])));
            let mut checks = Vec::from(fate.constraints(choice));
            if !is_listed {
                checks.extend(fate.column(choice));
            }
            if !self.pinned {
                checks.extend(fate.structure(choice));
            }
            for (key, is_ineffective, remove) in checks {
                if is_ineffective {
                    let reason = fate.reason(key, path, self.pinned);
                    let problem = format!("`{key}` does not apply to `{path}`, {reason}");
                    ineffective.push(IneffectiveSetting {
                        path: path.clone(),
                        line: choice.line,
                        problem,
                        remove,
                    });
                }
            }
        }
        ineffective
    }
}

impl Fate<'_> {
    fn constraints(&self, choice: &Field) -> [Check; 6] {
        let is_read = |spelling: &Spelling| self.cells.iter().any(|cell| reads(&cell.ty, spelling));
        let has_places = |cell: &&Cell| {
            matches!(
                cell.ty,
                Type::Int { .. } | Type::Decimal { .. } | Type::Date | Type::MicroDate
            )
        };
        let has_text = self.cells.iter().any(|cell| cell.ty == Type::String);
        [
            (
                "not_null",
                choice.is_required() && self.cells.is_empty(),
                |field| field.not_null = None,
            ),
            (
                "sql_type",
                !choice.sql_type.is_empty() && self.cells.is_empty(),
                |field| field.sql_type.clear(),
            ),
            (
                "sql_clause",
                !choice.sql_clause.is_empty() && !self.has_table,
                |field| field.sql_clause.clear(),
            ),
            ("length", choice.length.is_some() && !has_text, |field| {
                field.length = None
            }),
            ("parse", !choice.spellings().iter().all(is_read), |field| {
                field.parse = None
            }),
            (
                "round",
                choice.rounds() && !self.cells.iter().any(has_places),
                |field| field.round = None,
            ),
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

    fn structure(&self, choice: &Field) -> [Check; 7] {
        [
            (
                "tree",
                choice.tree && !self.entry.is_some_and(|it| it.tree),
                |field| field.tree = false,
            ),
            (
                "lone",
                choice.lone.is_some_and(|lone| !lone.is_empty()) && !self.has_elements,
                |field| field.lone = None,
            ),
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
            return "which lies inside a column or map; `extract` or another layout above it \
                    gives it a place"
                .into();
        };
        let elements = path.then(Step::Elements);
        match (key, self.cells.first()) {
            ("table" | "object_table" | "keys" | "sql_clause", _) => "which has no table".into(),
            ("tree" | "lone", _) => "which has no table of elements".into(),
            ("extract", _) => "which is no column of subdocuments".into(),
            ("type", _) if self.has_lone() => {
                format!(
                    "whose lone values are rows of `{elements}`; set it there, or list their \
                     types in `from`"
                )
            }
            (_, Some(cell)) => format!("whose column is of type {}", cell.ty.name()),
            _ if entry.column.is_some() || entry.ty.is_some() => {
                "which is a part of a list or struct".into()
            }
            _ if self.has_elements => {
                format!(
                    "which has no column of its own; set it on `{elements}`, or choose \
                     layout = \"json\""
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
        TypeName::Exactly(Type::Date) => matches!(cell.ty, Type::Date | Type::MicroDate),
        TypeName::Exactly(ty) => ty.name() == cell.ty.name(),
    }
}

fn reads(ty: &Type, spelling: &Spelling) -> bool {
    match spelling {
        Spelling::Money => matches!(ty, Type::Int { .. } | Type::Double | Type::Decimal { .. }),
        Spelling::Json => *ty == Type::Json,
        _ => ty.micros_a_unit().is_some(),
    }
}
