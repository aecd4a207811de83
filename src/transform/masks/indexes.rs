//! Takes masked values out of the definitions of indexes, which reach the DDL and the manifest.

use serde_json::{Map, Value};

use super::CollectionMasks;
use crate::mapping::{Path, Step};

impl CollectionMasks<'_> {
    /// One of the `indexes` of a dump's metadata, as it may be shown.
    pub fn hide_in_index(&self, index: &Value) -> Value {
        let mut index = self.hide_copies(index);
        if let Some(filter) = index.get_mut("partialFilterExpression")
            && self.compares_masked_field(filter)
        {
            // SQL cannot say this filter, so the index covers all rows, and the report says so.
            *filter = Map::from_iter([("$masked".into(), Value::Null)]).into();
        }
        index
    }

    fn hide_copies(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.masks.hide_in_text(text).into(),
            Value::Array(elements) => elements.iter().map(|it| self.hide_copies(it)).collect(),
            Value::Object(fields) => {
                let mut hidden = Map::new();
                for (key, inner) in fields {
                    hidden.insert(self.masks.hide_in_text(key), self.hide_copies(inner));
                }
                hidden.into()
            }
            _ => value.clone(),
        }
    }

    fn compares_masked_field(&self, filter: &Value) -> bool {
        let compares = |(field, test): (&String, &Value)| {
            if field.starts_with('$') {
                let mut parts = test.as_array().into_iter().flatten();
                return parts.any(|part| self.compares_masked_field(part));
            }
            let steps = field.split('.').map(|name| Step::Field(name.into()));
            self.is_masked(&Path(steps.collect())) && has_value(test)
        };
        filter.as_object().into_iter().flatten().any(compares)
    }
}

/// Whether a test asks for more than a type, or than text that is not empty.
fn has_value(test: &Value) -> bool {
    match test {
        Value::Object(operators) => operators.iter().any(|(operator, operand)| {
            !["$exists", "$type"].contains(&operator.as_str()) && has_value(operand)
        }),
        _ => !test.is_null() && *test != "",
    }
}
