//! `load.sh`, and the list of data files that it checks. Neither holds a name or a value from the input.

use super::statements::Sql;
use crate::sink::Outcome;

pub fn load_script(sql: &Sql) -> String {
    let client = sql.client();
    let start = include_str!("shell/start.sh.in")
        .replace("@TARGET@", &sql.plan.target.to_string())
        .replace("@HINT@", client.hint);
    format!("{start}\n{}", client.shell)
}

/// A line for each data file: its bytes, its hash and its path.
pub fn file_list(outcome: &Outcome) -> String {
    outcome
        .files()
        .map(|file| format!("{}\t{}\t{}\n", file.bytes, file.xxh128, file.name))
        .collect()
}
