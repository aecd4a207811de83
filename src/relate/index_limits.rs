//! Decides whether a target can index some columns, and how much of a long value it takes.

use crate::plan::Column;
use crate::target::{IndexFit, Target, Type};

const MAX_COLUMNS: usize = 16;

/// A column to index, and the most bytes of its values if they vary.
pub type IndexColumn<'p> = (&'p Column, Option<usize>);

/// For each column, how much of it is indexed if not all; or why the target can have no such index.
pub fn prefixes(
    target: Target,
    fit: IndexFit,
    parts: &[IndexColumn],
) -> Result<Vec<Option<usize>>, String> {
    for (column, _) in parts {
        let Column {
            name,
            shape,
            sql_type,
            ..
        } = column;
        if shape.ty == Type::Json || shape.ty.is_native() || shape.ty.is_wide_decimal() {
            return Err(format!("{name} is {sql_type}"));
        }
        if !column.has_usual_type(target) {
            return Err(format!("the mapping sets the SQL type of {name}"));
        }
    }
    if parts.len() > MAX_COLUMNS {
        return Err(format!("it has over {MAX_COLUMNS} columns"));
    }
    let shapes: Vec<_> = parts
        .iter()
        .map(|(column, longest)| (&column.shape, *longest))
        .collect();
    fit(&shapes).ok_or_else(|| "its values are too long for an index here".into())
}
