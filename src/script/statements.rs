//! What each database spells in its own way, and the helpers that all statements are written with.

use std::collections::BTreeSet;
use std::ops::Deref;

use xxhash_rust::xxh3::xxh3_64;

use crate::plan::{Column, Table, TargetPlan, Tree};
use crate::sink::Outcome;
use crate::target::{Type, quote};

/// The name and content of each SQL file that `load.sh` runs, besides `schema.sql` and `constraints.sql`.
pub type Steps = Vec<(&'static str, String)>;

/// The statements of one database. The defaults are standard SQL. Each statement ends with a line break.
pub trait Statements: Sync {
    fn client(&self) -> Client;

    fn steps(&self, sql: &Sql) -> Steps;

    /// Statements that fill the table from its files. Not asked of a table without rows.
    fn load(&self, sql: &Sql, table: &Table) -> String;

    /// Statements that fail with the query's one value as their message, unless it is NULL. The query calls that
    /// value `unbson_problem`.
    fn fail_if(&self, query: &str) -> String;

    fn identifier(&self, name: &str) -> String {
        quote::doubling('"', name)
    }

    fn literal(&self, text: &str) -> String {
        quote::doubling('\'', text)
    }

    /// A name in a schema, as the statements after [`Self::enter`] refer to it.
    fn qualified(&self, schema: Option<&str>, name: &str) -> String {
        let name = self.identifier(name);
        schema.map_or(name.clone(), |schema| {
            format!("{}.{name}", self.identifier(schema))
        })
    }

    /// What must come before statements on a table of this schema, or of the default one.
    fn enter(&self, _schema: Option<&str>) -> String {
        String::new()
    }

    /// A name as INFORMATION_SCHEMA lists it.
    fn listed(&self, name: &str) -> String {
        self.literal(name)
    }

    fn current_schema(&self) -> &'static str {
        "CURRENT_SCHEMA()"
    }

    fn create_schema(&self, schema: &str) -> String {
        format!("CREATE SCHEMA IF NOT EXISTS {};\n", self.identifier(schema))
    }

    /// What follows a column's name in CREATE TABLE.
    fn column_type(&self, _sql: &Sql, column: &Column, required: bool) -> String {
        format!(
            "{}{}",
            column.sql_type,
            if required { " NOT NULL" } else { "" }
        )
    }

    /// What follows the closing parenthesis of CREATE TABLE.
    fn table_options(&self, _sql: &Sql, _table: &Table) -> String {
        String::new()
    }

    fn keys(&self) -> Keys {
        Keys::STANDARD
    }

    /// An expression for the UTF-8 bytes of a text.
    fn text_bytes(&self, text: &str) -> String {
        format!("OCTET_LENGTH({text})")
    }

    /// An expression that counts in 64 bits.
    fn count(&self, what: &str) -> String {
        format!("COUNT({what})")
    }

    /// An expression for a date's milliseconds since 1970, as an integer.
    fn epoch_millis(&self, date: &str) -> String;

    /// An expression for the remainder of an integer, with that integer's sign.
    fn remainder(&self, integer: &str, divisor: i64) -> String {
        format!("{integer} % {divisor}")
    }

    /// What stands between INDEX and ON.
    fn index_name(&self, name: &str) -> String {
        format!("{} ", self.identifier(name))
    }

    /// What follows the columns of a unique index, so that NULLs may repeat.
    fn unique_filter(&self, _columns: &[String]) -> String {
        String::new()
    }

    fn create_view(&self, _tree: &Tree, name: &str, query: &str) -> String {
        standard_view(name, query)
    }

    /// A table's name in a view's query.
    fn viewed(&self, table: &Table) -> String {
        self.qualified(table.schema.as_deref(), &table.name)
    }

    /// What stands before the AS of a recursive query with these columns.
    fn with_recursive(&self, name: &str, columns: &str) -> String {
        format!("WITH RECURSIVE {name} ({columns})")
    }

    /// The type that casts a value to a text of any length.
    fn text_cast(&self) -> &'static str {
        "TEXT"
    }

    fn integer_cast(&self) -> &'static str {
        "INTEGER"
    }

    fn bigint_cast(&self) -> &'static str {
        "BIGINT"
    }

    /// An expression for where `part` first stands in `text`, from 1; or else 0.
    fn position(&self, part: &str, text: &str) -> String {
        format!("POSITION({part} IN {text})")
    }
}

/// How `load.sh` reaches a database.
pub struct Client {
    /// Example arguments for `load.sh`.
    pub hint: &'static str,
    /// Shell text that checks for what it needs, and defines the function `client`, which runs the file `$script`.
    pub shell: &'static str,
    /// Whether the load is one transaction. If not, it goes by staging names.
    pub transactional: bool,
}

/// The keys that a database takes.
#[derive(Clone, Copy)]
pub struct Keys {
    pub primary: PrimaryKey,
    /// What follows each key's definition.
    pub suffix: &'static str,
}

impl Keys {
    pub const STANDARD: Self = Self {
        primary: PrimaryKey::AfterLoad,
        suffix: "",
    };
}

#[derive(Clone, Copy, PartialEq)]
pub enum PrimaryKey {
    AfterLoad,
    InTable,
    None,
}

/// Which of a table's names is meant.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Final,
    /// While it is being filled.
    New,
    /// The table that it replaces, during the swap.
    Old,
    /// The table that takes its files as they are.
    Raw,
}

/// A plan, with the statements of its target.
pub struct Sql<'a> {
    pub plan: &'a TargetPlan,
    /// It is empty where only `schema` is asked for.
    pub outcome: &'a Outcome,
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
            statements: super::statements(plan.target),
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

    /// The name under which a load fills its tables.
    pub fn loading(&self) -> Stage {
        if self.client().transactional {
            Stage::Final
        } else {
            Stage::New
        }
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

    pub fn tables_in(&self, schema: Option<&'a str>) -> impl Iterator<Item = &'a Table> {
        self.plan
            .tables
            .iter()
            .filter(move |table| table.schema.as_deref() == schema)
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

    /// The statements that fill every table.
    pub fn loads(&self) -> String {
        self.for_each(|table| {
            if self.outcome.table(table).rows == 0 {
                String::new()
            } else {
                self.load(self, table)
            }
        })
    }

    pub fn usual_type(&self, column: &Column) -> String {
        column.usual_type(self.plan.target)
    }
}

/// A table's name at this stage. Staging names are short and plain, and differ for tables of different names.
pub fn staged_name(name: &str, stage: Stage) -> String {
    let prefix = match stage {
        Stage::Final => return name.into(),
        Stage::New => "new",
        Stage::Old => "old",
        Stage::Raw => "raw",
    };
    format!("unbson_{prefix}_{:016x}", xxh3_64(name.as_bytes()))
}

pub fn standard_view(name: &str, query: &str) -> String {
    format!("CREATE OR REPLACE VIEW {name} AS\n{query};\n\n")
}

/// Whether the column holds JSON text in its file, and has one of these types, which must parse it.
pub fn parses_json(column: &Column, types: &[&str]) -> bool {
    column.shape.ty == Type::Json
        && types
            .iter()
            .any(|ty| ty.eq_ignore_ascii_case(&column.sql_type))
}

/// A data file's path, on a line of its own. `load.sh` puts the place of OUT for the dot of each such line.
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
