//! What each target's indexes can hold.

use crate::plan::Column;
use crate::target::{Shape, Target, Type};

const MAX_COLUMNS: usize = 16;
/// No value of a type without a length takes more bytes in an index.
const FIXED_BYTES: usize = 40;

/// A column to index, and the most bytes of its values if they vary.
pub type Part<'p> = (&'p Column, Option<usize>);

/// For each column, how much of it is indexed if not all; or why the target can have no such index.
pub fn prefixes(target: Target, parts: &[Part]) -> Result<Vec<Option<usize>>, String> {
    for (Column { name, shape, sql_type, .. }, _) in parts {
        if shape.ty == Type::Json || shape.ty.is_native() || shape.ty.is_wide_decimal() {
            return Err(format!("{name} is {sql_type}"));
        }
        if *sql_type != target.dialect().sql_type(shape) {
            return Err(format!("the mapping sets the SQL type of {name}"));
        }
    }
    if parts.len() > MAX_COLUMNS {
        return Err(format!("it has over {MAX_COLUMNS} columns"));
    }
    let total = |bytes: &dyn Fn(&Shape, usize) -> usize| -> usize {
        parts.iter().map(|(column, longest)| longest.map_or(FIXED_BYTES, |longest| bytes(&column.shape, longest))).sum()
    };
    let fits = match target {
        Target::MySql | Target::MariaDb => return Ok(mysql_prefixes(parts, total(&|_, _| 0))),
        // Declared lengths count, in UTF-16.
        Target::SqlServer => total(&|shape, _| 2 * shape.length.map(|n| 2 * n).or(shape.size).unwrap_or(0)) <= 1700,
        // An entry of PostgreSQL's B-tree has 2,704 bytes. DuckDB takes more, but escapes some bytes.
        _ => total(&|_, longest| longest + 8) <= 2680,
    };
    if fits { Ok(vec![None; parts.len()]) } else { Err("its values are too long for an index here".into()) }
}

/// InnoDB takes 3,072 bytes, and counts four for each character. The texts share what the others leave.
fn mysql_prefixes(parts: &[Part], fixed_bytes: usize) -> Vec<Option<usize>> {
    let texts = parts.iter().filter(|(_, longest)| longest.is_some()).count();
    let room = (3072 - fixed_bytes) / 4 / texts.max(1);
    let prefix = |(Column { shape, sql_type, .. }, longest): &Part| {
        let declared = shape.length.or(shape.size).filter(|_| longest.is_some())?;
        (sql_type.starts_with("LONG") || declared > room).then_some(declared.min(room))
    };
    parts.iter().map(prefix).collect()
}
