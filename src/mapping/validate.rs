//! Refuses the values of a mapping that cannot work, whatever the data.

use super::model::{CollectionMapping, Field, Line, Mapping};
use super::options::Case;
use crate::error::{Error, Result};

/// PostgreSQL's longest VARCHAR.
const MAX_LENGTH: usize = 10 << 20;

impl Mapping {
    /// Refuses a style that only the generated names would take.
    pub fn check_case(&self, case: Option<Case>) -> Result<()> {
        if self.is_pinned() && case.unwrap_or_default() != self.options.case.unwrap_or_default() {
            let problem = "a full mapping pins its names, so their case cannot change; pass --case to the \
                           `unbson plan` that makes it";
            return Err(Error::Conflict(problem.into()));
        }
        Ok(())
    }
}

impl CollectionMapping {
    pub fn validate(&self) -> Result<()> {
        check_names(
            [&self.schema, &self.table]
                .into_iter()
                .flatten()
                .chain(self.keys.values()),
            self.line,
        )?;
        let key = self.primary_key.as_deref().unwrap_or_default();
        if let Some((_, path)) = key
            .iter()
            .enumerate()
            .find(|(index, path)| key[..*index].contains(path))
        {
            return Err(Error::Conflict(format!(
                "{}: primary_key has `{path}` twice",
                self.line
            )));
        }
        self.fields
            .values()
            .try_for_each(|field| field.validate(field.line))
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
                return Err(Error::Conflict(format!(
                    "{line}: `copy` or `placeholders` goes with `from`, in a column of `also`"
                )));
            }
        }
        if self.optional && !self.protects() {
            return Err(Error::Conflict(format!(
                "{line}: `optional` goes only with drop = true, or a mask"
            )));
        }
        if self
            .length
            .is_some_and(|length| !(1..=MAX_LENGTH).contains(&length))
        {
            return Err(Error::Conflict(format!(
                "{line}: a length is from 1 to {MAX_LENGTH}"
            )));
        }
        if self.sql_type.values().any(|sql| sql.trim().is_empty()) {
            return Err(Error::Conflict(format!(
                "{line}: an SQL type cannot be empty"
            )));
        }
        self.also
            .iter()
            .chain(&self.pair)
            .try_for_each(|column| column.validate(line))
    }
}

fn check_names<'a>(mut names: impl Iterator<Item = &'a String>, line: Line) -> Result<()> {
    match names.any(|name| name.is_empty() || name.contains(char::is_control)) {
        true => Err(Error::Conflict(format!(
            "{line}: a name cannot be empty or hold control characters"
        ))),
        false => Ok(()),
    }
}
