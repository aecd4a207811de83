//! The queries that compare what arrived with what the conversion wrote.

use super::ddl::is_required;
use super::sql::{Sql, join};
use super::statements::DateUnit;
use crate::plan::{Column, Table};
use crate::sink::Totals;
use crate::target::Type;

/// The most conditions of one query, which keeps it within every database's limits on expressions.
const CONDITIONS: usize = 500;

/// An SQL condition, and what is wrong if it holds.
type Fault = (String, String);

impl Sql<'_> {
    /// Fails at the first table that does not hold what its files should.
    pub fn checks(&self) -> String {
        self.for_each(|table| {
            if self.is_patched(table) {
                return String::new();
            }
            self.check(table)
        })
    }

    pub(super) fn check(&self, table: &Table) -> String {
        let written = self.outcome.table(table);
        let rows = (
            format!("{} <> {}", self.count("*"), written.rows),
            format!("{} should have {} rows", table.name, written.rows),
        );
        let columns = table
            .columns
            .iter()
            .zip(&written.totals)
            .filter(|_| written.rows > 0)
            .flat_map(|(column, totals)| self.faults(table, column, totals));
        let faults: Vec<Fault> = [rows].into_iter().chain(columns).collect();
        let queries = faults.chunks(CONDITIONS).map(|faults| {
            let cases = faults.iter().map(|(condition, message)| {
                format!("  WHEN {condition} THEN {}", self.literal(message))
            });
            format!(
                "SELECT CASE\n{}\nEND AS unbson_problem FROM {}",
                join(cases, "\n"),
                self.filled(table)
            )
        });
        queries.map(|query| self.fail_if(&query) + "\n").collect()
    }

    /// The messages hold counts, but no values.
    fn faults(&self, table: &Table, column: &Column, totals: &Totals) -> Vec<Fault> {
        let name = self.identifier(&column.name);
        let should = |what: String| format!("{}.{} should have {what}", table.name, column.name);
        let values = totals.non_null;
        let mut faults = Vec::new();
        // A column that is NOT NULL has a value in each row, and the rows are counted.
        if !is_required(table, column) {
            faults.push((
                format!("{} <> {values}", self.count(&name)),
                should(format!("{values} values")),
            ));
        }
        // What a type of the user's choice makes of a text or a date is not known.
        if values == 0 || !column.has_usual_type(self.plan.target) {
            return faults;
        }
        if let Some(bytes) = totals.text_bytes {
            faults.push((
                format!("{} <> {bytes}", self.sum(&self.text_bytes(&name))),
                should(format!("{bytes} bytes of text")),
            ));
        }
        if let Some(sum) = totals.date_sum {
            let unit = match column.shape.ty {
                Type::Day => DateUnit::Day,
                Type::MicroDate => DateUnit::Microsecond,
                _ => DateUnit::Millisecond,
            };
            let remainder = self.remainder(&self.since_1970(&name, unit), Totals::DATE_MODULUS);
            faults.push((
                format!("{} <> {sum}", self.sum(&remainder)),
                should("other dates".into()),
            ));
        }
        faults
    }
}
