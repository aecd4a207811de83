//! Plan -> DDL and load scripts, with a file of statements per database.

use crate::plan::Plan;
use crate::target::{Target, quote};

/// The files of `OUT/TARGET/`: each one's name and content.
pub fn files(plan: &Plan) -> Vec<(String, String)> {
    vec![("schema.sql".into(), schema(plan))]
}

/// The CREATE TABLE statements.
pub fn schema(plan: &Plan) -> String {
    let tables = plan.tables.iter().map(|table| {
        let columns = table.columns.iter().map(|c| format!("  {} {}", quote::doubling('"', &c.name), c.sql_type));
        let columns = columns.collect::<Vec<_>>().join(",\n");
        format!("CREATE TABLE {} (\n{columns}\n);\n", quote::doubling('"', &table.name))
    });
    tables.collect()
}

/// Example arguments for the target's `load.sh`.
pub fn load_hint(target: Target) -> &'static str {
    match target {
        Target::DuckDb => "-- data.duckdb",
        Target::Postgres => "-- -d DATABASE",
        Target::MySql | Target::MariaDb => "-- -u USER DATABASE",
        Target::SqlServer => "-- -S HOST -U USER -d DATABASE",
        Target::BigQuery => "-- --dataset_id=DATASET",
        Target::Snowflake => "-- -c CONNECTION",
        Target::Redshift => "-- -h HOST -p 5439 -U USER -d DATABASE",
        Target::ClickHouse => "-- --host HOST --database DATABASE",
    }
}
