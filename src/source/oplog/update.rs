//! Applies one update: a version 2 diff, or the `$set` and `$unset` of servers before 5.0.
//!
//! The dump can hold a document as it was after the update, or after later ones. Replaying them all
//! still ends at the right document, since whatever an update no longer fits is replaced by a later
//! one.

use bytes::Bytes;

use super::refusal::Refusal;
use super::tree::{EditedElements, EditedFields, EditedValue};
use crate::document::{Cursor, MAX_DEPTH, Value, tag};

const UNKNOWN_FORM: Refusal = Refusal("it is an update of an unknown form");

/// `update` is the `o` of an entry, and is no replacement.
pub fn apply(document: &mut EditedValue, update: &Bytes) -> Result<(), Refusal> {
    let owner = Update(update);
    for element in Value::read(tag::DOCUMENT, update)?.elements() {
        match element? {
            (b"$v", version) if matches!(whole_number(version), Ok(0..=2)) => {}
            (b"diff", diff) => owner.diff(document, diff)?,
            (operator @ (b"$set" | b"$unset"), paths) => {
                for element in elements(paths)? {
                    let (path, value) = element?;
                    let path: Vec<_> = path
                        .split(|byte| *byte == b'.')
                        .take(MAX_DEPTH + 1)
                        .collect();
                    match operator {
                        _ if path.len() > MAX_DEPTH => return Err(UNKNOWN_FORM),
                        b"$set" => set(document, &path, EditedValue::within(update, value))?,
                        _ => unset(document, &path)?,
                    }
                }
            }
            _ => return Err(UNKNOWN_FORM),
        }
    }
    Ok(())
}

/// The bytes that an update's values lie in.
struct Update<'a>(&'a Bytes);

impl Update<'_> {
    fn diff(&self, node: &mut EditedValue, diff: Value) -> Result<(), Refusal> {
        let for_array = matches!(elements(diff)?.next().transpose()?, Some((b"a", _)));
        match node.open()? {
            EditedValue::Document(fields) if !for_array => self.document_diff(fields, diff),
            EditedValue::Array(elements) if for_array => self.array_diff(elements, diff),
            other => {
                *other = EditedValue::Unknown;
                Ok(())
            }
        }
    }

    fn document_diff(&self, fields: &mut EditedFields, diff: Value) -> Result<(), Refusal> {
        for section in diff.elements() {
            let (name, section) = section?;
            if let [b's', key @ ..] = name {
                self.diff(fields.entry(key, EditedValue::default), section)?;
                continue;
            }
            for element in elements(section)? {
                let (key, value) = element?;
                // An inserted field goes last even if it is there already.
                if matches!(name, b"d" | b"i") {
                    fields.remove(key);
                }
                match name {
                    b"d" => {}
                    b"u" | b"i" => {
                        *fields.entry(key, EditedValue::default) =
                            EditedValue::within(self.0, value)
                    }
                    b"b" => binary_diff(fields.entry(key, EditedValue::default), value)?,
                    _ => return Err(UNKNOWN_FORM),
                }
            }
        }
        Ok(())
    }

    fn array_diff(&self, elements: &mut EditedElements, diff: Value) -> Result<(), Refusal> {
        for element in diff.elements().skip(1) {
            let (name, value) = element?;
            let at = || position(&name[1..]).ok_or(UNKNOWN_FORM);
            match name {
                b"l" => elements.resize(whole_number(value)?),
                [b'u', ..] => {
                    *elements.entry(at()?, EditedValue::default) =
                        EditedValue::within(self.0, value)
                }
                [b's', ..] => self.diff(elements.entry(at()?, EditedValue::default), value)?,
                _ => return Err(UNKNOWN_FORM),
            }
        }
        Ok(())
    }
}

/// Replaces a binary from the offset `o` on with the bytes `d`. This is how a compressed column of
/// a bucket grows.
fn binary_diff(node: &mut EditedValue, diff: Value) -> Result<(), Refusal> {
    elements(diff)?;
    let offset = whole_number(diff.get(b"o")?.ok_or(UNKNOWN_FORM)?)?;
    let ending = &diff.field("d", tag::BINARY).ok_or(UNKNOWN_FORM)?.bytes()[5..];
    match node.open()? {
        EditedValue::Binary {
            content, complete, ..
        } => {
            *complete = offset <= content.len();
            if *complete {
                content.truncate(offset);
                content.extend_from_slice(ending);
            }
        }
        other => *other = EditedValue::Unknown,
    }
    Ok(())
}

fn set(mut node: &mut EditedValue, path: &[&[u8]], value: EditedValue) -> Result<(), Refusal> {
    let new = || EditedValue::Document(EditedFields::default());
    for key in path {
        node = match (node.open()?, position(key)) {
            (EditedValue::Document(fields), _) => fields.entry(key, new),
            (EditedValue::Array(elements), Some(position)) => elements.entry(position, new),
            (other, _) => {
                *other = EditedValue::Unknown;
                return Ok(());
            }
        };
    }
    *node = value;
    Ok(())
}

fn unset(node: &mut EditedValue, path: &[&[u8]]) -> Result<(), Refusal> {
    let [key, rest @ ..] = path else {
        // An array keeps its positions.
        *node = EditedValue::NULL;
        return Ok(());
    };
    let inner = match (node.open()?, position(key)) {
        (EditedValue::Document(fields), _) if rest.is_empty() => {
            fields.remove(key);
            None
        }
        (EditedValue::Document(fields), _) => fields.get(key),
        (EditedValue::Array(elements), Some(position)) => elements.get(position),
        _ => None,
    };
    inner.map_or(Ok(()), |inner| unset(inner, rest))
}

fn elements(value: Value) -> Result<Cursor, Refusal> {
    if value.tag == tag::DOCUMENT {
        Ok(value.elements())
    } else {
        Err(UNKNOWN_FORM)
    }
}

fn position(key: &[u8]) -> Option<usize> {
    let position: u32 = str::from_utf8(key)
        .ok()
        .filter(|key| !key.starts_with('+'))?
        .parse()
        .ok()?;
    (position <= i32::MAX as u32).then_some(position as usize)
}

fn whole_number(value: Value) -> Result<usize, Refusal> {
    match value.tag {
        tag::INT32 | tag::INT64 => value.int().try_into().or(Err(UNKNOWN_FORM)),
        _ => Err(UNKNOWN_FORM),
    }
}
