//! Finds the values that a query's dotted path leads to, as a server does.
//!
//! A path looks through an array into its subdocuments, but not into arrays within it. A number in
//! the path is both a position and a field's name. Damage ends a walk quietly, since every document
//! is checked elsewhere.

use crate::document::{Value, tag};

/// What an array at the end of a path stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum LastArray {
    Itself,
    ItselfAndElements,
}

/// Whether `accepts` holds for any value at `path` below `holder`. It gets `None` where the field
/// is missing.
pub fn any_at<E>(
    holder: Value,
    path: &[Vec<u8>],
    last: LastArray,
    accepts: &mut impl FnMut(Option<Value>) -> Result<bool, E>,
) -> Result<bool, E> {
    let Some((name, rest)) = path.split_first() else {
        return accepts(Some(holder));
    };
    let Ok(Some(value)) = holder.get(name) else {
        return accepts(None);
    };
    match value.tag {
        tag::ARRAY if !rest.is_empty() => any_in_array(value, rest, last, accepts),
        tag::ARRAY if last == LastArray::ItselfAndElements => {
            for (_, element) in value.elements().flatten() {
                if accepts(Some(element))? {
                    return Ok(true);
                }
            }
            accepts(Some(value))
        }
        _ if rest.is_empty() => accepts(Some(value)),
        tag::DOCUMENT => any_at(value, rest, last, accepts),
        _ => accepts(None),
    }
}

/// `path` is not empty.
fn any_in_array<E>(
    array: Value,
    path: &[Vec<u8>],
    last: LastArray,
    accepts: &mut impl FnMut(Option<Value>) -> Result<bool, E>,
) -> Result<bool, E> {
    for (position, element) in array.elements().flatten() {
        if element.tag == tag::DOCUMENT && any_at(element, path, last, accepts)? {
            return Ok(true);
        }
        if position != path[0] {
            continue;
        }
        let rest = &path[1..];
        let is_found = match element.tag {
            _ if rest.is_empty() => accepts(Some(element))?,
            tag::DOCUMENT => any_at(element, rest, last, accepts)?,
            tag::ARRAY => any_in_array(element, rest, last, accepts)?,
            _ => false,
        };
        if is_found {
            return Ok(true);
        }
    }
    Ok(false)
}
