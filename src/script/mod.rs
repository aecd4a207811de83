//! Plan -> DDL and load scripts, with a file of statements per database.
//!
//! `load.sh` joins the SQL files into one script for the database's own client. Where DDL can be rolled back, that
//! script is one transaction. Elsewhere it fills and checks tables under staging names, and then renames them.

mod bigquery;
mod checks;
mod clickhouse;
mod ddl;
mod duckdb;
mod mysql;
mod postgres;
mod redshift;
mod relations;
mod shell;
mod snowflake;
mod sqlserver;
mod statements;
mod trees;

use statements::{Sql, Stage, Statements};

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

/// The files of `OUT/TARGET/`: each one's name and content.
pub fn files(plan: &TargetPlan, outcome: &Outcome) -> Vec<(String, String)> {
    let sql = Sql::new(plan, outcome);
    let mut files = vec![
        ("schema.sql", sql.schema(Stage::Final)),
        ("constraints.sql", sql.constraints(Stage::Final)),
        ("files.tsv", shell::file_list(outcome)),
        ("load.sh", shell::load_script(&sql)),
    ];
    files.extend(sql.steps(&sql));
    let optional = [
        ("foreign_keys.sql", sql.foreign_keys()),
        ("views.sql", sql.views()),
    ];
    files.extend(
        optional
            .into_iter()
            .filter(|(_, content)| !content.is_empty()),
    );
    files
        .into_iter()
        .map(|(name, content)| (name.into(), content))
        .collect()
}

/// The CREATE TABLE statements.
pub fn schema(plan: &TargetPlan) -> String {
    Sql::new(plan, &Outcome::default()).schema(Stage::Final)
}

/// Example arguments for the target's `load.sh`.
pub fn load_hint(target: Target) -> &'static str {
    statements(target).client().hint
}
