//! `load.sql`: the whole load for those who have sqlcmd but no shell, as on Windows.
//!
//! It cannot compare tables as `load.sh` does. So it replaces a table by dropping it, and refuses
//! to where that would take anything of the user's along.

use crate::script::shell::progress_line;
use crate::script::sql::{Sql, join};

pub const USAGE: &str = "-- Run with: sqlcmd -b -i load.sql -v UNBSON_SERVER_OUT=\"C:\\out\" \
                         UNBSON_REPLACE=0\n";

/// Refuses or drops the tables in `#existing`.
const REPLACING: &str = include_str!("replacing.sql");

pub fn statements(sql: &Sql) -> String {
    if sql.has_only_changes() {
        return "THROW 50001, N'this output has only changes: load it with load.sh', 1;\nGO\n"
            .into();
    }
    let mut names = Vec::new();
    for table in &sql.plan.tables {
        let name = sql.qualified(table.schema.as_deref(), &table.name);
        names.push(format!("  (OBJECT_ID({}, 'U'))", sql.literal(&name)));
    }
    names.push("  (NULL)".into());
    let loads = sql.for_each_filled(|table| {
        let line = sql.literal(&progress_line(sql, table));
        format!("PRINT {line};\nGO\n{}", sql.load(sql, table))
    });
    [
        "BEGIN TRANSACTION;\nSELECT id INTO #existing FROM (VALUES\n",
        &join(names, ",\n"),
        "\n) AS tables (id) WHERE id IS NOT NULL;\nGO\n",
        REPLACING,
        &sql.schema(),
        "GO\n",
        &loads,
        &sql.checks(),
        &sql.constraints(),
        "GO\nCOMMIT TRANSACTION;\nGO\n",
    ]
    .concat()
}
