//! The names that a database evaluates when they are not quoted.
//!
//! Most keywords give a syntax error, which the user sees. These give a wrong answer instead:
//! in PostgreSQL, `SELECT user FROM orders` returns the login's name for every row.

use super::Target;

const EVERYWHERE: [&str; 3] = ["null", "true", "false"];
const STANDARD: [&str; 6] = [
    "current_date",
    "current_time",
    "current_timestamp",
    "current_user",
    "localtime",
    "localtimestamp",
];

impl Target {
    pub(crate) fn evaluates(self, name: &str) -> bool {
        let (standard, own): (&[&str], &[&str]) = match self {
            // These look for a column of that name first.
            Self::DuckDb | Self::BigQuery => (&[], &[]),
            Self::ClickHouse => (&[], &["inf", "infinity", "nan"]),
            Self::Snowflake => (&STANDARD, &[]),
            Self::SqlServer => (&STANDARD[..4], &["user", "session_user", "system_user"]),
            Self::MySql | Self::MariaDb => (
                &STANDARD,
                &["current_role", "utc_date", "utc_time", "utc_timestamp"],
            ),
            Self::Postgres => (
                &STANDARD,
                &[
                    "user",
                    "session_user",
                    "system_user",
                    "current_role",
                    "current_schema",
                    "current_catalog",
                ],
            ),
            Self::Redshift => (
                &STANDARD,
                &[
                    "user",
                    "session_user",
                    "current_user_id",
                    "current_schema",
                    "sysdate",
                ],
            ),
        };
        let mut words = EVERYWHERE.iter().chain(standard).chain(own);
        words.any(|word| word.eq_ignore_ascii_case(name))
    }
}
