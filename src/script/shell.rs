//! `load.sh` and the files that it needs. The script itself holds nothing from the input.

use std::fmt::Write;

use super::sql::Sql;
use super::statements::ScriptFile;
use crate::mapping::qualified_name;
use crate::plan::Table;
use crate::words::counted;

const AWK: &str = concat!(
    include_str!("awk/read.awk"),
    "\n",
    include_str!("awk/compare.awk"),
    "\n",
    include_str!("awk/changes.awk"),
    "\n",
    include_str!("awk/render.awk")
);

pub fn files(sql: &Sql) -> [ScriptFile; 5] {
    let steps = [sql.client().steps, include_str!("steps/standard.sql")];
    [
        ("load.sh", load_script(sql)),
        ("steps.awk", AWK.into()),
        ("steps.sql", steps.concat()),
        ("files.tsv", data_files(sql)),
        ("progress.txt", progress(sql)),
    ]
}

fn load_script(sql: &Sql) -> String {
    let client = sql.client();
    let (mut help, mut flags) = (String::new(), String::new());
    let mut with_value = String::new();
    for (option, meaning) in client.options {
        _ = writeln!(help, "  {option:<14}  {meaning}");
        match option.split_once(' ') {
            Some((name, _)) => {
                with_value = include_str!("shell/from.sh.in").replace("@NAME@", name)
            }
            None => flags += &format!(" | {option}"),
        }
    }
    let start = include_str!("shell/start.sh.in")
        .replace("@TARGET@", &sql.plan.target.to_string())
        .replace("@OPTIONS@", &help)
        .replace("@FLAGS@", &flags)
        .replace("@FROM@", &with_value)
        .replace("@HINT@", client.hint);
    [&start, client.shell, include_str!("shell/run.sh.in")].concat()
}

/// A line for each data file: its bytes, its hash and its path.
fn data_files(sql: &Sql) -> String {
    let mut lines = String::new();
    let deleted = sql.deleted.iter().flat_map(|keys| keys.outcome.files());
    for file in sql.outcome.files().chain(deleted) {
        _ = writeln!(lines, "{}\t{}\t{}", file.bytes, file.xxh128, file.name);
    }
    lines
}

/// The line that `load.sh` prints as each table's turn comes.
fn progress(sql: &Sql) -> String {
    let mut lines = String::new();
    for table in &sql.plan.tables {
        if sql.rows(table) > 0 && !sql.is_patched(table) {
            _ = writeln!(lines, "{}", progress_line(sql, table));
        }
    }
    for patch in sql.patches() {
        for (sql, table) in sql.staged(&patch) {
            _ = writeln!(lines, "{}", progress_line(sql, table));
        }
    }
    lines
}

pub fn progress_line(sql: &Sql, table: &Table) -> String {
    let name = qualified_name(table.schema.as_deref(), &table.name);
    format!("loading {name}, {}", counted(sql.rows(table), "row"))
}
