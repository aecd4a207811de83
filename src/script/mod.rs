//! Writes each target's folder: its DDL, and the script that loads it.
//!
//! What is known at conversion is written here: `schema.sql`, the bulk statements, the checks, and
//! `tables.tsv`, an inventory of what the load makes. What depends on the database's present
//! tables is decided when `load.sh` runs, by three parts that are the same for every output:
//!
//! - `shell/` talks to the database's own client, and turns failures and signals into a status.
//! - `awk/` compares the inventory with the database's catalog. It holds the rules of `--replace`,
//!   once for all targets, and refuses a load that would harm what the user built.
//! - `steps/` has each target's SQL for asking its catalog, and for each change that awk calls for.

mod bigquery;
mod checks;
mod clickhouse;
mod comments;
mod dbt;
mod ddl;
mod duckdb;
mod inventory;
mod mysql;
mod patches;
mod postgres;
mod redshift;
mod relations;
mod shell;
mod snowflake;
mod sql;
mod sqlserver;
mod statements;
mod trees;

pub use patches::{CollectionLoad, EarlierLoad, TrackedLoad};
use sql::Sql;
use statements::{ScriptFile, Statements};

use crate::error::Result;
use crate::plan::TargetPlan;
use crate::sink::Outcome;
use crate::target::Target;

fn statements(target: Target) -> &'static dyn Statements {
    match target {
        Target::DuckDb => &duckdb::DuckDb,
        Target::Postgres => &postgres::Postgres,
        Target::MySql => &mysql::MYSQL,
        Target::MariaDb => &mysql::MARIADB,
        Target::SqlServer => &sqlserver::SqlServer,
        Target::BigQuery => &bigquery::BigQuery,
        Target::Snowflake => &snowflake::Snowflake,
        Target::Redshift => &redshift::Redshift,
        Target::ClickHouse => &clickhouse::ClickHouse,
    }
}

/// Makes the files of `OUT/TARGET/` one after another, and gives `write` each name and content.
pub fn write_files(
    plan: &TargetPlan,
    outcome: &Outcome,
    tracked: Option<&TrackedLoad>,
    write: impl Fn(&str, &str) -> Result<()>,
) -> Result<()> {
    let key_plan = tracked.and_then(TrackedLoad::key_plan);
    let keys = key_plan.as_ref().zip(tracked.and_then(|it| it.deleted));
    let deleted = keys.map(|(plan, keys)| Sql::all_staged(plan, &keys.outcome));
    let sql = Sql::new(plan, outcome).tracked(tracked, deleted.as_ref());
    let write_all = |files: Vec<ScriptFile>| {
        let mut files = files.iter();
        files.try_for_each(|(name, content)| write(name, content))
    };
    write("schema.sql", &sql.schema())?;
    write("constraints.sql", &sql.constraints())?;
    write("check.sql", &sql.checks())?;
    write("tables.tsv", &sql.inventory())?;
    write("sources.yml", &sql.dbt_sources())?;
    write_all(shell::files(&sql).into())?;
    write_all(sql.own_files(&sql))?;
    write_all(sql.patch_files())?;
    let mut optional = vec![
        ("foreign_keys.sql", sql.foreign_keys()),
        ("views.sql", sql.views()),
    ];
    optional.retain(|(_, content)| !content.is_empty());
    write_all(optional)
}

/// The CREATE TABLE statements.
pub fn schema(plan: &TargetPlan) -> String {
    Sql::new(plan, &Outcome::default()).schema()
}

/// A name as the target's SQL spells it.
pub fn identifier(target: Target, name: &str) -> String {
    statements(target).identifier(name)
}

/// Example arguments for the target's `load.sh`.
pub fn load_hint(target: Target) -> &'static str {
    statements(target).client().hint
}
