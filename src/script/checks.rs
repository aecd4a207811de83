//! The queries that compare what arrived with what the conversion wrote.

use super::statements::{Sql, join};
use crate::document::spell;
use crate::plan::{Column, Table};

/// The most conditions of one query, which keeps it within every database's limits on expressions.
const CONDITIONS: usize = 500;
const DAY: i64 = 86_400_000;

/// An SQL condition, and what is wrong if it holds.
type Fault = (String, String);

impl Sql<'_> {
    /// Fails at the first table that does not hold what its files should.
    pub fn checks(&self) -> String {
        self.for_each(|table| self.check(table))
    }

    pub fn check(&self, table: &Table) -> String {
        let rows = (
            format!("{} <> {}", self.count("*"), table.rows),
            format!("{} should have {} rows", table.name, table.rows),
        );
        let columns = table
            .columns
            .iter()
            .filter(|_| table.rows > 0)
            .flat_map(|column| self.faults(table, column));
        let faults: Vec<Fault> = [rows].into_iter().chain(columns).collect();
        let queries = faults.chunks(CONDITIONS).map(|faults| {
            let cases = faults.iter().map(|(condition, message)| {
                format!("  WHEN {condition} THEN {}", self.literal(message))
            });
            format!(
                "SELECT CASE\n{}\nEND AS unbson_problem FROM {}",
                join(cases, "\n"),
                self.table(table, self.loading())
            )
        });
        queries.map(|query| self.fail_if(&query) + "\n").collect()
    }

    /// The messages hold counts, but no values.
    fn faults(&self, table: &Table, column: &Column) -> Vec<Fault> {
        let (name, totals) = (self.identifier(&column.name), &column.totals);
        let should = |what: String| format!("{}.{} should have {what}", table.name, column.name);
        let values = totals.non_null;
        let mut faults = vec![(
            format!("{} <> {values}", self.count(&name)),
            should(format!("{values} values")),
        )];
        // What a type of the user's choice makes of a text or a date is not known.
        if values == 0 || !column.has_usual_type(self.plan.target) {
            return faults;
        }
        if let Some(bytes) = totals.text_bytes {
            faults.push((
                format!("SUM({}) <> {bytes}", self.text_bytes(&name)),
                should(format!("{bytes} bytes of text")),
            ));
        }
        if let Some((first, last)) = totals.days {
            let instant = |millis| {
                let time = spell::date(millis, b' ');
                format!(
                    "CAST('{}{}' AS {})",
                    time.escape_ascii(),
                    self.utc_suffix(),
                    column.sql_type
                )
            };
            for (extreme, day, which) in [("MIN", first, "first"), ("MAX", last, "last")] {
                let (start, end) = (instant(day * DAY), instant(day * DAY + DAY - 1));
                faults.push((
                    format!("{extreme}({name}) NOT BETWEEN {start} AND {end}"),
                    should(format!("another {which} date")),
                ));
            }
        }
        faults
    }
}
