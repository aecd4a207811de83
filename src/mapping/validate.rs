//! Refuses the values of a mapping that cannot work, whatever the data.

use super::model::{CollectionMapping, Field, Line, Mapping};
use super::options::Case;
use crate::error::{Error, Result};

/// PostgreSQL's longest VARCHAR.
const MAX_LENGTH: usize = 10 << 20;

impl Mapping {
    pub fn validate(&self) -> Result<()> {
        let mut entries = self.collections.values();
        entries.try_for_each(CollectionMapping::validate)
    }

    /// Refuses a style that only the generated names would take.
    pub fn check_case(&self, case: Option<Case>) -> Result<()> {
        if self.is_pinned() && case.unwrap_or_default() != self.options.case.unwrap_or_default() {
            let problem = "a full mapping pins its names, so their case cannot change; pass \
                           --case to the `unbson plan` that makes it";
            return Err(Error::Conflict(problem.into()));
        }
        Ok(())
    }
}

impl CollectionMapping {
    fn validate(&self) -> Result<()> {
        let names = [&self.schema, &self.table].into_iter().flatten();
        check_names(names.chain(self.keys.values()), self.line)?;
        let key = self.primary_key.as_deref().unwrap_or_default();
        for (index, path) in key.iter().enumerate() {
            if key[..index].contains(path) {
                return refuse(self.line, &format!("primary_key has `{path}` twice"));
            }
        }
        let mut fields = self.fields.values();
        fields.try_for_each(|field| field.validate(field.line))
    }
}

impl Field {
    fn validate(&self, line: Line) -> Result<()> {
        let names = [
            &self.column,
            &self.subtype_column,
            &self.table,
            &self.offset_column,
            &self.object_table,
            &self.fields_table,
            &self.key_column,
            &self.count_column,
            &self.map_count_column,
            &self.is_array_column,
        ];
        check_names(names.into_iter().flatten().chain(self.keys.values()), line)?;
        if self.copy || self.placeholders {
            let is_whole = self.from.is_some() && !(self.copy && self.placeholders);
            if !is_whole || self.line.0.is_some() {
                let problem = "`copy` or `placeholders` goes with `from`, in a column of `also`";
                return refuse(line, problem);
            }
        }
        if self.optional && !self.protects() {
            return refuse(line, "`optional` goes only with drop = true, or a mask");
        }
        if self.length.is_some_and(|it| it == 0 || it > MAX_LENGTH) {
            return refuse(line, &format!("a length is from 1 to {MAX_LENGTH}"));
        }
        if self.sql_type.values().any(|sql| sql.trim().is_empty()) {
            return refuse(line, "an SQL type cannot be empty");
        }
        for column in self.also.iter().chain(&self.pair) {
            if column.protects() {
                let problem = "a drop or mask is for all of a path's values, so it cannot stand \
                               within `also` or `pair`; move it out";
                return refuse(line, problem);
            }
            column.validate(line)?;
        }
        Ok(())
    }
}

fn check_names<'a>(mut names: impl Iterator<Item = &'a String>, line: Line) -> Result<()> {
    if names.any(|name| name.is_empty() || name.contains(char::is_control)) {
        return refuse(line, "a name cannot be empty or hold control characters");
    }
    Ok(())
}

fn refuse(line: Line, problem: &str) -> Result<()> {
    Err(Error::Conflict(format!("{line}: {problem}")))
}
