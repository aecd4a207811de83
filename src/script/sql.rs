//! A plan with its target's spelling, and the helpers that all statements are written with.

use std::collections::BTreeSet;
use std::ops::Deref;

use xxhash_rust::xxh3::xxh3_64;

use super::patches::TrackedLoad;
use super::statements::Statements;
use crate::plan::{Column, Table, TargetPlan};
use crate::sink::Outcome;
use crate::target::{Type, quote};

/// Which of a table's names is meant.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Final,
    /// While it is being filled.
    New,
    /// The table that takes its files as they are.
    Raw,
}

/// A plan, with the statements of its target.
pub struct Sql<'a> {
    pub plan: &'a TargetPlan,
    /// It is empty where only `schema` is asked for.
    pub outcome: &'a Outcome,
    pub tracked: Option<&'a TrackedLoad<'a>>,
    /// The tables of the deleted keys, in an output of changes.
    pub deleted: Option<&'a Sql<'a>>,
    /// For each table, whether its rows are staged, to change those that it has.
    patched: Vec<bool>,
    statements: &'static dyn Statements,
}

impl Deref for Sql<'_> {
    type Target = dyn Statements;

    fn deref(&self) -> &Self::Target {
        self.statements
    }
}

impl<'a> Sql<'a> {
    pub fn new(plan: &'a TargetPlan, outcome: &'a Outcome) -> Self {
        Self {
            plan,
            outcome,
            tracked: None,
            deleted: None,
            patched: vec![false; plan.tables.len()],
            statements: super::statements(plan.target),
        }
    }

    /// For tables that exist only while a load runs.
    pub fn all_staged(plan: &'a TargetPlan, outcome: &'a Outcome) -> Self {
        Self {
            patched: vec![true; plan.tables.len()],
            ..Self::new(plan, outcome)
        }
    }

    pub fn tracked(mut self, load: Option<&'a TrackedLoad>, deleted: Option<&'a Sql>) -> Self {
        if let Some(load) = load {
            self.patched = load.patched_tables(self.plan, self.refills_in_place());
        }
        Self {
            tracked: load,
            deleted,
            ..self
        }
    }

    pub fn has_only_changes(&self) -> bool {
        self.deleted.is_some()
    }

    pub fn is_patched(&self, table: &Table) -> bool {
        self.patched[table.id.0]
    }

    /// The name under which the table's files are loaded and checked, quoted and qualified.
    pub fn filled(&self, table: &Table) -> String {
        if self.is_patched(table) {
            self.table(table, Stage::New)
        } else {
            self.table(table, self.client().fills)
        }
    }

    /// The names of a table's data files, relative to the output folder.
    pub fn files(&self, table: &Table) -> impl Iterator<Item = &'a String> + use<'a> {
        self.outcome
            .table(table)
            .files
            .iter()
            .map(|file| &file.name)
    }

    pub fn rows(&self, table: &Table) -> u64 {
        self.outcome.table(table).rows
    }

    /// The folder of a table's data files, relative to the output folder.
    pub fn folder(&self, table: &Table) -> &'a str {
        let first = self.files(table).next().map_or("", String::as_str);
        first.rsplit_once('/').unwrap_or_default().0
    }

    /// The table whose key starts this table's key.
    pub fn parent(&self, table: &Table) -> Option<&'a Table> {
        let name = table.parent.as_ref()?;
        // A parent stands shortly before its children.
        let mut earlier = self.plan.tables[..table.id.0].iter().rev();
        earlier.find(|other| other.name == *name && other.schema == table.schema)
    }

    /// The table's name, quoted and qualified.
    pub fn table(&self, table: &Table, stage: Stage) -> String {
        self.qualified(table.schema.as_deref(), &staged_name(&table.name, stage))
    }

    /// The names, quoted, with commas between.
    pub fn identifiers<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> String {
        join(names.into_iter().map(|name| self.identifier(name)), ", ")
    }

    pub fn schemas(&self) -> BTreeSet<Option<&'a str>> {
        self.plan
            .tables
            .iter()
            .map(|table| table.schema.as_deref())
            .collect()
    }

    /// The statements for each table, parents first.
    pub fn for_each(&self, statements: impl Fn(&Table) -> String) -> String {
        let (mut text, mut entered) = (String::new(), None);
        for table in &self.plan.tables {
            if entered != table.schema.as_deref() {
                entered = table.schema.as_deref();
                text += &self.enter(entered);
            }
            text += &statements(table);
        }
        // What follows takes the default schema to be the current one.
        if entered.is_some() && self.schemas().contains(&None) {
            text += &self.enter(None);
        }
        text
    }

    /// The statements for each table that has rows.
    pub fn for_each_filled(&self, statements: impl Fn(&Table) -> String) -> String {
        self.for_each(|table| match self.rows(table) {
            0 => String::new(),
            _ => statements(table),
        })
    }

    /// The statements that fill every table that is not patched.
    pub fn loads(&self) -> String {
        self.for_each_filled(|table| {
            if self.is_patched(table) {
                return String::new();
            }
            self.announce_table() + &self.load(self, table)
        })
    }

    /// The names of a table's columns. A table that was loaded before may have them in any order.
    pub fn column_names(&self, table: &Table) -> String {
        self.identifiers(table.columns.iter().map(|column| &column.name))
    }

    pub fn usual_type(&self, column: &Column) -> String {
        column.usual_type(self.plan.target)
    }
}

/// A table's name at this stage. `awk/render.awk` spells staging names alike.
pub fn staged_name(name: &str, stage: Stage) -> String {
    match stage {
        Stage::Final => name.into(),
        Stage::New => format!("unbson_new_{}", name_hash(name)),
        Stage::Raw => format!("unbson_raw_{}", name_hash(name)),
    }
}

/// Short and plain, and different for different names.
pub fn name_hash(name: &str) -> String {
    format!("{:016x}", xxh3_64(name.as_bytes()))
}

pub fn column_named<'t>(table: &'t Table, name: &str) -> Option<&'t Column> {
    table.columns.iter().find(|column| column.name == name)
}

pub fn standard_column(column: &Column, required: bool) -> String {
    let not_null = if required { " NOT NULL" } else { "" };
    format!("{}{not_null}", column.sql_type)
}

pub fn standard_view(name: &str, query: &str) -> String {
    format!("CREATE OR REPLACE VIEW {name} AS\n{query};\n\n")
}

/// Whether the column has JSON text in its file, and one of these types, which must parse it.
pub fn parses_json(column: &Column, types: &[&str]) -> bool {
    column.shape.ty == Type::Json
        && types
            .iter()
            .any(|ty| ty.eq_ignore_ascii_case(&column.sql_type))
}

/// A data file's path, on a line of its own, where `load.sh` puts the place of OUT for the dot.
pub fn file_line(scheme: &str, file: &str) -> String {
    format!("\n  '{scheme}./{file}'")
}

/// A literal where both a quote and a backslash are escaped by doubling.
pub fn literal_with_backslashes(text: &str) -> String {
    quote::doubling('\'', &text.replace('\\', r"\\"))
}

pub fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    parts.into_iter().collect::<Vec<_>>().join(separator)
}

/// Something of each column, one to a line.
pub fn column_lines(table: &Table, line: impl Fn(&Column) -> String) -> String {
    join(
        table
            .columns
            .iter()
            .map(|column| format!("  {}", line(column))),
        ",\n",
    )
}
