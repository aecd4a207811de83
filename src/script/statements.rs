//! What each database spells in its own way, in the statements that are known at conversion.

use super::patches::Patch;
use super::sql::{Sql, Stage, standard_column, standard_view};
use crate::plan::{Column, Table, Tree};
use crate::target::quote;

/// The name and content of a file in a target's folder.
pub type ScriptFile = (&'static str, String);

/// What a client prints to tell `load.sh` that the next table's turn has come.
pub const NEXT_TABLE: &str = "unbson-next-table";

/// The statements of one database. The defaults are standard SQL. Each statement ends with a line
/// break.
pub trait Statements: Sync {
    fn client(&self) -> Client;

    /// `session.sql`, which starts every connection, and the files that its steps include.
    fn own_files(&self, sql: &Sql) -> Vec<ScriptFile>;

    /// A statement that makes the client print [`NEXT_TABLE`].
    fn announce_table(&self) -> String {
        format!("SELECT '{NEXT_TABLE}';\n")
    }

    /// Statements that fill the table from its files. Not asked of a table without rows.
    fn load(&self, sql: &Sql, table: &Table) -> String;

    /// Statements that fail with the query's one value as their message, unless it is NULL. The
    /// query calls that value `unbson_problem`.
    fn fail_if(&self, query: &str) -> String;

    fn staging(&self) -> StagingTables {
        StagingTables::PLAIN
    }

    /// The statements that patch these collections and check them, once their rows are staged.
    fn apply(&self, sql: &Sql, patches: &[Patch]) -> String {
        sql.apply_in_turn(patches)
    }

    /// Deletes the rows of a patch's keys from one of its tables.
    fn delete(&self, sql: &Sql, patch: &Patch, table: &Table) -> String {
        let has_key = patch.containing(sql, table, &self.identifier(&table.name));
        let name = sql.table(table, Stage::Final);
        format!("DELETE FROM {name} WHERE {has_key};\n")
    }

    /// A query for the rows that a patched table will have, where the steps ask for one.
    fn rows_after(&self, _sql: &Sql, _patch: &Patch, _table: &Table) -> String {
        String::new()
    }

    /// Whether a load of changes also patches the collections that it replaces whole, if their
    /// columns stay. That is slower than filling them anew, but locks no reader out.
    fn refills_in_place(&self) -> bool {
        false
    }

    fn identifier(&self, name: &str) -> String {
        quote::doubling('"', name)
    }

    fn literal(&self, text: &str) -> String {
        quote::doubling('\'', text)
    }

    fn boolean(&self, truth: bool) -> String {
        truth.to_string()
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

    /// A name as the catalog lists it.
    fn listed(&self, name: &str) -> String {
        name.into()
    }

    fn create_schema(&self, schema: &str) -> String {
        format!("CREATE SCHEMA IF NOT EXISTS {};\n", self.identifier(schema))
    }

    /// What follows a column's name in CREATE TABLE.
    fn column_type(&self, _sql: &Sql, column: &Column, required: bool) -> String {
        standard_column(column, required)
    }

    /// A column's usual type as the catalog query of its steps gives it, but for case and spaces.
    fn listed_type(&self, column: &Column) -> String {
        column.sql_type.clone()
    }

    /// The comments that a table's columns can have in all, in bytes.
    fn comment_room(&self, _table: &Table) -> usize {
        usize::MAX
    }

    /// What follows the table's options in CREATE TABLE, where that statement also fills it.
    fn filling_query(&self, _sql: &Sql, _table: &Table) -> String {
        String::new()
    }

    /// What follows the closing parenthesis of CREATE TABLE, unless the mapping has a clause.
    fn table_options(&self, _sql: &Sql, _table: &Table) -> String {
        String::new()
    }

    /// The same with a clause of the mapping, which takes the place of the usual options.
    fn chosen_options(&self, _sql: &Sql, _table: &Table, clause: &str) -> String {
        format!(" {clause}")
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

    /// An expression for the sum of integers, which need be exact only up to 2^53.
    fn sum(&self, integer: &str) -> String {
        format!("SUM({integer})")
    }

    /// An expression for the units from 1970 to a date, as an integer.
    fn since_1970(&self, date: &str, unit: DateUnit) -> String;

    /// An expression for the remainder of an integer, with that integer's sign.
    fn remainder(&self, integer: &str, divisor: i64) -> String {
        format!("{integer} % {divisor}")
    }

    /// Whether a unique index takes two NULLs for equal, unless it leaves them out.
    fn nulls_collide(&self) -> bool {
        false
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
    /// Its options besides those of every target, and what they do. One may have a value.
    pub options: &'static [(&'static str, &'static str)],
    /// Its part of `load.sh`, as the end of `shell/start.sh.in` describes it.
    pub shell: &'static str,
    /// Its part of `steps.sql`.
    pub steps: &'static str,
    /// The name under which its tables are filled and checked.
    pub fills: Stage,
}

/// The tables that hold the rows of a patch until they are applied.
pub struct StagingTables {
    /// What follows CREATE.
    pub kind: &'static str,
    /// The names that loading one of them makes.
    pub stages: &'static [Stage],
    /// Whether to drop first those that an interrupted load may have left.
    pub drops_strays: bool,
}

impl StagingTables {
    pub const PLAIN: Self = Self {
        kind: "TABLE",
        stages: &[Stage::New],
        drops_strays: true,
    };

    pub const WITH_RAW: Self = Self {
        stages: &[Stage::New, Stage::Raw],
        ..Self::PLAIN
    };
}

/// The keys that a database takes.
#[derive(Clone, Copy)]
pub struct Keys {
    pub primary: PrimaryKey,
    /// What follows each key's definition.
    pub suffix: &'static str,
    /// Whether one statement adds all of a table's references, to stay within a rate of changes.
    pub added_together: bool,
}

impl Keys {
    pub const STANDARD: Self = Self {
        primary: PrimaryKey::AfterLoad,
        suffix: "",
        added_together: false,
    };
}

#[derive(Clone, Copy, PartialEq)]
pub enum PrimaryKey {
    AfterLoad,
    InTable,
    None,
}

/// What the values of a type of dates count.
#[derive(Clone, Copy)]
pub enum DateUnit {
    Day,
    Millisecond,
    Microsecond,
}
