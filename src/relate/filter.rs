//! The filter of a partial unique index, as conditions on the columns of its table.
//!
//! Pass 2 checks the rows that pass these conditions as SQL would test them. So the index that a
//! load builds holds, even where a column lacks a value that its field had.

use std::cmp::Ordering;

use serde_json::{Map, Value};

use super::metadata::is_set;
use super::values::Reader;
use super::{ColumnId, PlacedColumn};
use crate::plan::{Comparison, Test};
use crate::shred::Batch;
use crate::target::Type;

pub struct FilterPart {
    pub column: ColumnId,
    pub test: Test,
    reader: Reader,
}

/// `None` if SQL cannot say the filter. `find` gives a field's column in the index's table.
pub fn read<'p>(
    filter: &Map<String, Value>,
    find: &dyn Fn(&str) -> Option<PlacedColumn<'p>>,
) -> Option<Vec<FilterPart>> {
    let mut parts = Vec::new();
    for (field, wanted) in filter {
        if field == "$and" {
            for inner in wanted.as_array()? {
                parts.extend(read(inner.as_object()?, find)?);
            }
            continue;
        }
        let placed = find(field)?;
        let equality = Map::from_iter([("$eq".into(), wanted.clone())]);
        for (operator, operand) in wanted.as_object().unwrap_or(&equality) {
            parts.push(FilterPart {
                column: placed.id,
                test: test(operator, operand, &placed.column.shape.ty)?,
                reader: Reader::new(placed.table.row_set, placed.column),
            });
        }
    }
    Some(parts)
}

fn test(operator: &str, operand: &Value, ty: &Type) -> Option<Test> {
    let is_of_type = |value: &Value| match ty {
        Type::Bool => value.is_boolean(),
        Type::Int { bits: 32 } => value.as_i64().is_some_and(|int| i32::try_from(int).is_ok()),
        Type::Int { .. } => value.is_i64(),
        Type::Double => value.is_number(),
        // A script's texts have no line breaks or variables, and some targets ignore a last space.
        Type::String => value.as_str().is_some_and(|text| {
            !text.contains(char::is_control) && !text.contains("$(") && !text.ends_with(' ')
        }),
        _ => false,
    };
    let comparison = match operator {
        "$exists" if is_set(operand) => return Some(Test::HasValue),
        "$eq" if operand.is_null() => return Some(Test::IsNull),
        "$type" if *operand == "null" || *operand == 10 => return Some(Test::IsNull),
        "$type" => return Some(Test::HasValue),
        "$eq" if is_of_type(operand) => return Some(Test::IsAmong(vec![operand.clone()])),
        "$in" => {
            let values = operand.as_array()?;
            let is_usable = !values.is_empty() && values.iter().all(is_of_type);
            return is_usable.then(|| Test::IsAmong(values.clone()));
        }
        "$gt" => Comparison::Greater,
        "$gte" => Comparison::AtLeast,
        "$lt" => Comparison::Less,
        "$lte" => Comparison::AtMost,
        _ => return None,
    };
    // Collations order texts in their own ways, but all put the empty one first.
    let is_ordered = operand.is_number() || *operand == "";
    (is_ordered && is_of_type(operand)).then(|| Test::Compares(comparison, operand.clone()))
}

impl FilterPart {
    /// Whether each row of the table passes.
    pub fn passes(&self, batch: &Batch) -> Vec<bool> {
        let ty = &self.reader.ty;
        let verdicts = self.reader.by_row(batch, |bytes| match &self.test {
            Test::HasValue => true,
            Test::IsNull => false,
            Test::IsAmong(values) => values
                .iter()
                .any(|value| order(ty, bytes, value) == Some(Ordering::Equal)),
            Test::Compares(comparison, value) => {
                order(ty, bytes, value).is_some_and(|order| comparison.holds(order))
            }
        });
        let when_null = self.test == Test::IsNull;
        verdicts
            .into_iter()
            .map(|verdict| verdict.unwrap_or(when_null))
            .collect()
    }
}

/// How a column's value compares with a constant of its type.
fn order(ty: &Type, bytes: &[u8], constant: &Value) -> Option<Ordering> {
    Some(match ty {
        Type::Bool => (bytes[0] != 0).cmp(&constant.as_bool()?),
        Type::Int { bits: 32 } => {
            i64::from(i32::from_le_bytes(bytes.try_into().ok()?)).cmp(&constant.as_i64()?)
        }
        Type::Int { .. } => i64::from_le_bytes(bytes.try_into().ok()?).cmp(&constant.as_i64()?),
        Type::Double => {
            f64::from_le_bytes(bytes.try_into().ok()?).partial_cmp(&constant.as_f64()?)?
        }
        _ => bytes.cmp(constant.as_str()?.as_bytes()),
    })
}
