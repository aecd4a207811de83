//! PostgreSQL's statements, for psql.

use super::patches::Patch;
use super::sql::{Sql, Stage, join};
use super::statements::{Client, DateUnit, ScriptFile, StagingTables, Statements};
use crate::plan::{Column, Table};
use crate::target::Compression;

pub struct Postgres;

const SESSION: &str = r"\set ON_ERROR_STOP on
\cd :out
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
SET statement_timeout = 0;
-- Compiling a check of many columns takes longer than running it.
SET jit = off;
-- Room to sort an index, and to join a child with its parent.
SET maintenance_work_mem = '256MB';
SET work_mem = '64MB';
-- The transaction waits while load.sh compares the tables.
SET idle_in_transaction_session_timeout = 0;
";

impl Statements for Postgres {
    fn client(&self) -> Client {
        Client {
            hint: "-- -d DATABASE",
            options: &[],
            shell: concat!(
                include_str!("shell/postgres.sh.in"),
                include_str!("shell/local.sh.in")
            ),
            steps: include_str!("steps/postgres.sql"),
            fills: Stage::Final,
        }
    }

    fn own_files(&self, sql: &Sql) -> Vec<ScriptFile> {
        vec![("session.sql", SESSION.into()), ("load.sql", sql.loads())]
    }

    /// FREEZE spares the first reader of each page from writing it again.
    fn load(&self, sql: &Sql, table: &Table) -> String {
        let name = format!("{} ({})", sql.filled(table), sql.column_names(table));
        let source = if sql.plan.compression == Compression::Gzip {
            "PROGRAM 'gzip -dc "
        } else {
            "'"
        };
        let options = "FORMAT csv, HEADER true, NULL 'NULL', ENCODING 'UTF8', FREEZE";
        sql.files(table)
            .map(|file| format!("\\copy {name} FROM {source}{file}' WITH ({options})\n"))
            .collect()
    }

    fn staging(&self) -> StagingTables {
        StagingTables {
            kind: "UNLOGGED TABLE",
            ..StagingTables::PLAIN
        }
    }

    /// All is one statement, at whose end the foreign keys are checked. So they can stay, as
    /// dropping one would lock out the readers of both its tables.
    fn apply(&self, sql: &Sql, patches: &[Patch]) -> String {
        if patches.is_empty() {
            return String::new();
        }
        // At the default cost, a table is read whole to find a hundredth of its rows.
        let mut text = String::from("SET LOCAL random_page_cost = 1;\n");
        let mut changes = Vec::new();
        for patch in patches {
            for (_, table) in sql.staged(patch) {
                let key = sql.identifiers(&table.key);
                text += &format!("ANALYZE {} ({key});\n", sql.table(table, Stage::New));
            }
            changes.extend(patch.tables.iter().map(|table| change(sql, patch, table)));
        }
        text += &format!("WITH {}\nSELECT WHERE false;\n", changes.join(",\n"));
        text + &sql.for_each_patch(patches, |patch| sql.check_patched(patch))
    }

    fn refills_in_place(&self) -> bool {
        true
    }

    fn fail_if(&self, query: &str) -> String {
        format!(
            "SELECT format('DO %L', format('BEGIN RAISE USING MESSAGE = %L; END', unbson_problem)) \
             FROM (\n{query}\n\
             ) AS found WHERE unbson_problem IS NOT NULL\n\\gexec\n"
        )
    }

    /// A double holds milliseconds, and the cast rounds. EXTRACT takes several times as long.
    fn since_1970(&self, date: &str, unit: DateUnit) -> String {
        match unit {
            DateUnit::Day => format!("({date} - DATE 'epoch')"),
            DateUnit::Millisecond => format!("CAST(date_part('epoch', {date}) * 1000 AS BIGINT)"),
            DateUnit::Microsecond => {
                format!("CAST(EXTRACT(EPOCH FROM {date}) * 1000000 AS BIGINT)")
            }
        }
    }

    fn listed_type(&self, column: &Column) -> String {
        listed_type(column).replace("TIMESTAMPTZ", "timestamp with time zone")
    }
}

/// The parts of a WITH that patch one table. A row that would come back as it is stays, since a
/// changed document mostly has the same children, and writing a row costs far more than reading it.
fn change(sql: &Sql, patch: &Patch, table: &Table) -> String {
    let [name, staged] = [Stage::Final, Stage::New].map(|stage| sql.table(table, stage));
    let row = |alias: &str| {
        let names = table.columns.iter().map(|it| sql.identifier(&it.name));
        join(names.map(|name| format!("{alias}.{name}")), ", ")
    };
    let mut is_same = String::new();
    for column in table.key.iter().map(|name| sql.identifier(name)) {
        is_same += &format!("was.{column} = now.{column} AND ");
    }
    is_same += &format!("record_image_eq(ROW({}), ROW({}))", row("was"), row("now"));

    let mut leaves = "true".to_owned();
    if !patch.is_whole() {
        leaves = patch.containing(sql, table, "was");
    }
    let number = table.id.0;
    let delete = format!("unbson_delete_{number} AS (DELETE FROM {name} AS was WHERE {leaves}");
    if sql.rows(table) == 0 {
        return delete + ")";
    }
    // Counting the deleted rows makes them go first, which frees their unique values.
    format!(
        "{delete}\n  AND NOT EXISTS (SELECT FROM {staged} AS now WHERE {is_same}) RETURNING 1),\n\
         unbson_insert_{number} AS (INSERT INTO {name} ({}) SELECT * FROM {staged} AS now\n  \
         WHERE (SELECT COUNT(*) FROM unbson_delete_{number}) >= 0\n  \
         AND NOT EXISTS (SELECT FROM {name} AS was WHERE {is_same}))",
        sql.column_names(table)
    )
}

/// As `format_type` spells it, here and in Redshift.
pub fn listed_type(column: &Column) -> String {
    column
        .sql_type
        .replace("VARCHAR", "character varying")
        .replace("DECIMAL", "numeric")
}
