//! The statements of MySQL and MariaDB.

use super::patches::Patch;
use super::sql::{Sql, Stage, file_line, literal_with_backslashes};
use super::statements::{Client, DateUnit, Keys, PrimaryKey, ScriptFile, Statements};
use crate::plan::{Column, Table};
use crate::target::{Type, quote};

pub struct MySql {
    shell: &'static str,
    /// The one that tells all texts apart, trailing spaces included.
    collation: &'static str,
}

macro_rules! shell {
    ($program:literal) => {
        concat!(
            "\nprogram=",
            $program,
            "\n",
            include_str!("shell/mysql.sh.in"),
            include_str!("shell/local.sh.in")
        )
    };
}

pub const MYSQL: MySql = MySql {
    shell: shell!("mysql"),
    collation: "utf8mb4_0900_bin",
};
pub const MARIADB: MySql = MySql {
    shell: shell!("mariadb"),
    collation: "utf8mb4_nopad_bin",
};

/// The conversion has proved unbson's foreign keys, so they are declared without a scan.
const SESSION: &str = "SET NAMES utf8mb4;
SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', time_zone = '+00:00',
  autocommit = 1, foreign_key_checks = 0, sql_notes = 0, sql_safe_updates = 0,
  group_concat_max_len = 100000;
";

/// A literal, since a function such as `FROM_UNIXTIME` would be called for each row.
const EPOCH: &str = "TIMESTAMP '1970-01-01 00:00:00'";

impl Statements for MySql {
    fn client(&self) -> Client {
        Client {
            hint: "-- -u USER DATABASE",
            options: &[],
            shell: self.shell,
            steps: include_str!("steps/mysql.sql"),
            fills: Stage::New,
        }
    }

    fn own_files(&self, sql: &Sql) -> Vec<ScriptFile> {
        vec![("session.sql", SESSION.into()), ("load.sql", sql.loads())]
    }

    fn load(&self, sql: &Sql, table: &Table) -> String {
        let (mut fields, mut conversions) = (Vec::new(), Vec::new());
        for (index, column) in table.columns.iter().enumerate() {
            let name = self.identifier(&column.name);
            if column.shape.ty == Type::Binary {
                conversions.push(format!("{name} = UNHEX(SUBSTRING(@field{index}, 3))"));
                fields.push(format!("@field{index}"));
            } else {
                fields.push(name);
            }
        }
        let set = if conversions.is_empty() {
            String::new()
        } else {
            format!("\nSET {}", conversions.join(", "))
        };
        let load = |file: &String| {
            // LOAD DATA LOCAL turns errors into warnings, and goes on with a zero or without the
            // row.
            let warned = self.literal(&format!("{file} did not load cleanly"));
            format!(
                "LOAD DATA LOCAL INFILE{}\nINTO TABLE {} CHARACTER SET utf8mb4\n\
                 FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' ESCAPED BY '' \
                 LINES TERMINATED BY '\\n' IGNORE 1 LINES\n({}){set};\nSHOW WARNINGS LIMIT 5;\n\
                 SET sql_mode = IF(@@warning_count = 0, @@sql_mode, {warned});\n\n",
                file_line("", file),
                sql.table(table, Stage::New),
                fields.join(", "),
            )
        };
        sql.files(table).map(load).collect()
    }

    fn apply(&self, sql: &Sql, patches: &[Patch]) -> String {
        format!(
            "START TRANSACTION;\n{}COMMIT;\n",
            sql.apply_in_turn(patches)
        )
    }

    /// With a subquery, MariaDB would read the whole table.
    fn delete(&self, sql: &Sql, patch: &Patch, table: &Table) -> String {
        let name = sql.table(table, Stage::Final);
        format!(
            "DELETE {name} FROM {} STRAIGHT_JOIN {name} ON {};\n",
            patch.keys(),
            patch.matching(sql, table, &name)
        )
    }

    fn rows_after(&self, sql: &Sql, patch: &Patch, table: &Table) -> String {
        let columns = patch.earlier_columns(sql, table);
        let mut query = format!(
            "SELECT {columns} FROM {} AS was WHERE NOT {}",
            sql.table(table, Stage::Final),
            patch.containing(sql, table, "was")
        );
        if sql.rows(table) > 0 {
            let staged = sql.table(table, Stage::New);
            query += &format!(" UNION ALL SELECT {columns} FROM {staged}");
        }
        format!("({query})")
    }

    /// Outside a stored program, only an invalid setting raises an error that has a message. In
    /// `SET @problem = (...)` the query would lock each row that it reads.
    fn fail_if(&self, query: &str) -> String {
        format!(
            "SELECT (\n{query}\n) INTO @problem;\nSET sql_mode = COALESCE(@problem, @@sql_mode);\n"
        )
    }

    fn identifier(&self, name: &str) -> String {
        quote::doubling('`', name)
    }

    /// Integers would be added as decimals, which takes longer than doubles.
    fn sum(&self, integer: &str) -> String {
        format!("SUM({integer} + 0e0)")
    }

    fn since_1970(&self, date: &str, unit: DateUnit) -> String {
        match unit {
            DateUnit::Day => format!("DATEDIFF({date}, {EPOCH})"),
            DateUnit::Millisecond => {
                format!("TIMESTAMPDIFF(MICROSECOND, {EPOCH}, {date}) DIV 1000")
            }
            DateUnit::Microsecond => {
                format!("TIMESTAMPDIFF(MICROSECOND, {EPOCH}, {date})")
            }
        }
    }

    fn literal(&self, text: &str) -> String {
        literal_with_backslashes(text)
    }

    fn listed_type(&self, column: &Column) -> String {
        let without_charset = column.sql_type.split(" CHARACTER SET").next();
        without_charset.unwrap_or_default().into()
    }

    /// MariaDB keeps a table's names and comments in 64 KiB, with up to 20 bytes more for a column.
    fn comment_room(&self, table: &Table) -> usize {
        let names = table.columns.iter().map(|column| column.name.len() + 20);
        60_000_usize.saturating_sub(names.sum())
    }

    fn table_options(&self, _: &Sql, _: &Table) -> String {
        format!(
            " ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = {}",
            self.collation
        )
    }

    /// Of an option that is given twice the later holds, so the collation stays unless it is named.
    fn chosen_options(&self, sql: &Sql, table: &Table, clause: &str) -> String {
        format!("{} {clause}", self.table_options(sql, table))
    }

    /// InnoDB stores rows by their key, and would copy the table to add one.
    fn keys(&self) -> Keys {
        Keys {
            primary: PrimaryKey::InTable,
            ..Keys::STANDARD
        }
    }

    fn text_cast(&self) -> &'static str {
        "CHAR(16000)"
    }

    fn integer_cast(&self) -> &'static str {
        "SIGNED"
    }

    fn bigint_cast(&self) -> &'static str {
        "SIGNED"
    }
}
