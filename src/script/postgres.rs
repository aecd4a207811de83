//! PostgreSQL's statements, for psql.

use super::sql::{Sql, Stage};
use super::statements::{Client, DateUnit, ScriptFile, Statements};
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
        let name = format!(
            "{} ({})",
            sql.table(table, Stage::Final),
            sql.column_names(table)
        );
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

/// As `format_type` spells it, here and in Redshift.
pub fn listed_type(column: &Column) -> String {
    column
        .sql_type
        .replace("VARCHAR", "character varying")
        .replace("DECIMAL", "numeric")
}
