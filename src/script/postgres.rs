//! PostgreSQL's statements, for psql.

use super::statements::{Client, Sql, Stage, Statements, Steps};
use crate::plan::Table;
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
";

/// Redshift has the same catalog.
pub const FOREIGN_KEYS: &str =
    "SELECT fs.nspname::VARCHAR AS from_schema, ft.relname::VARCHAR AS from_table,
  ts.nspname::VARCHAR AS to_schema, tt.relname::VARCHAR AS to_table
FROM pg_constraint AS k
JOIN pg_class AS ft ON ft.oid = k.conrelid JOIN pg_namespace AS fs ON fs.oid = ft.relnamespace
JOIN pg_class AS tt ON tt.oid = k.confrelid JOIN pg_namespace AS ts ON ts.oid = tt.relnamespace";

impl Statements for Postgres {
    fn client(&self) -> Client {
        let shell = concat!(
            include_str!("shell/postgres.sh.in"),
            include_str!("shell/transaction.sh.in")
        );
        Client {
            hint: "-- -d DATABASE",
            shell,
            transactional: true,
        }
    }

    fn steps(&self, sql: &Sql) -> Steps {
        // An unqualified DROP would reach into other schemas of the search path, and CASCADE would drop users' views.
        let drop = format!(
            "SELECT 'DROP TABLE ' || string_agg(format('%I.%I', schemaname, tablename), ', ') FROM pg_tables\n\
             WHERE {}\n\\gexec\n",
            sql.among_tables("schemaname", "tablename")
        );
        vec![
            ("session.sql", SESSION.into()),
            ("refuse.sql", sql.refuse_existing()),
            (
                "replace.sql",
                sql.refuse_referenced(FOREIGN_KEYS) + &sql.drop_views() + &drop,
            ),
            ("load.sql", sql.loads()),
            ("check.sql", sql.checks()),
        ]
    }

    /// FREEZE spares the first reader of each page from writing it again.
    fn load(&self, sql: &Sql, table: &Table) -> String {
        let name = sql.table(table, Stage::Final);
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
            "SELECT format('DO %L', format('BEGIN RAISE USING MESSAGE = %L; END', unbson_problem)) FROM (\n{query}\n\
             ) AS found WHERE unbson_problem IS NOT NULL\n\\gexec\n"
        )
    }

    /// The cast rounds. EXTRACT would be exact, but takes several times as long.
    fn epoch_millis(&self, date: &str) -> String {
        format!("CAST(date_part('epoch', {date}) * 1000 AS BIGINT)")
    }

    /// A name must be free in the whole schema. PostgreSQL makes the same one, and numbers it if it is not.
    fn index_name(&self, _: &str) -> String {
        String::new()
    }
}
