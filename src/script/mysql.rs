//! The statements of MySQL and MariaDB.

use super::statements::{
    Client, Keys, PrimaryKey, Sql, Stage, Statements, Steps, file_line, join,
    literal_with_backslashes,
};
use crate::plan::Table;
use crate::target::{Type, quote};

pub struct MySql {
    shell: &'static str,
    /// The one that tells all texts apart, trailing spaces included.
    collation: &'static str,
}

macro_rules! shell {
    ($program:literal) => {
        concat!(
            "program=",
            $program,
            "\n",
            include_str!("shell/mysql.sh.in"),
            include_str!("shell/staging.sh.in")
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

/// A child's rows have their parent by construction, so its foreign key is declared without a scan.
const SESSION: &str = "SET NAMES utf8mb4;
SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', time_zone = '+00:00', autocommit = 1,
  foreign_key_checks = 0, sql_notes = 0;
";

const FOREIGN_KEYS: &str = "SELECT CONSTRAINT_SCHEMA AS from_schema, TABLE_NAME AS from_table,
  UNIQUE_CONSTRAINT_SCHEMA AS to_schema, REFERENCED_TABLE_NAME AS to_table
FROM INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS";

impl Statements for MySql {
    fn client(&self) -> Client {
        Client {
            hint: "-- -u USER DATABASE",
            shell: self.shell,
            transactional: false,
        }
    }

    fn steps(&self, sql: &Sql) -> Steps {
        let enabled = "SELECT IF(@@local_infile, NULL, 'the server refuses LOAD DATA LOCAL: SET GLOBAL local_infile = 1')";
        // Rounding is reported only as a note.
        let loads = format!("SET sql_notes = 1;\n{}SET sql_notes = 0;\n", sql.loads());
        vec![
            ("session.sql", SESSION.into()),
            ("refuse.sql", sql.refuse_existing()),
            // Another table's foreign key would follow the replaced table to its grave.
            ("replace.sql", sql.refuse_referenced(FOREIGN_KEYS)),
            (
                "load.sql",
                self.fail_if(enabled)
                    + &sql.create_staging()
                    + &loads
                    + &sql.constraints(Stage::New),
            ),
            ("check.sql", sql.checks()),
            ("swap.sql", self.swap(sql)),
            ("cleanup.sql", sql.drops(Stage::New)),
        ]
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
            // LOAD DATA LOCAL turns errors into warnings, and goes on with a zero or without the row.
            let warned = self.literal(&format!("{file} did not load cleanly"));
            format!(
                "LOAD DATA LOCAL INFILE{}\nINTO TABLE {} CHARACTER SET utf8mb4\n\
                 FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' ESCAPED BY '' LINES TERMINATED BY '\\n' \
                 IGNORE 1 LINES\n({}){set};\nSET sql_mode = IF(@@warning_count = 0, @@sql_mode, {warned});\n\n",
                file_line("", file),
                sql.table(table, Stage::New),
                fields.join(", "),
            )
        };
        sql.files(table).map(load).collect()
    }

    /// Outside a stored program, only an invalid setting raises an error that has a message.
    fn fail_if(&self, query: &str) -> String {
        format!("SET @problem = (\n{query}\n);\nSET sql_mode = COALESCE(@problem, @@sql_mode);\n")
    }

    fn identifier(&self, name: &str) -> String {
        quote::doubling('`', name)
    }

    fn epoch_millis(&self, date: &str) -> String {
        format!("TIMESTAMPDIFF(MICROSECOND, FROM_UNIXTIME(0), {date}) DIV 1000")
    }

    fn literal(&self, text: &str) -> String {
        literal_with_backslashes(text)
    }

    fn current_schema(&self) -> &'static str {
        "DATABASE()"
    }

    fn table_options(&self, _: &Sql, _: &Table) -> String {
        format!(
            " ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = {}",
            self.collation
        )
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

impl MySql {
    /// One RENAME TABLE swaps all tables at once, but must leave out those that do not exist yet.
    fn swap(&self, sql: &Sql) -> String {
        if sql.plan.tables.is_empty() {
            return String::new();
        }
        let renames = sql.plan.tables.iter().map(|table| {
            let rename = |from, to| self.literal(&format!("{} TO {}", sql.table(table, from), sql.table(table, to)));
            format!(
                "  (SELECT {} FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}),\n  {}",
                rename(Stage::Final, Stage::Old),
                sql.listed_schema(table.schema.as_deref()),
                self.listed(&table.name),
                rename(Stage::New, Stage::Final)
            )
        });
        let old = sql.drops(Stage::Old);
        format!(
            "{old}SET @swap = CONCAT('RENAME TABLE ', CONCAT_WS(', ',\n{}\n));\n\
             PREPARE swap FROM @swap;\nEXECUTE swap;\n{old}",
            join(renames, ",\n")
        )
    }
}
