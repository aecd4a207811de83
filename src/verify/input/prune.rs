//! Takes the fields that the mapping drops out of a document.

use bson::spec::ElementType;

use super::{InputValue, Refused};
use crate::mapping::{Path, Step};

/// The steps of a dropped path that are still to come, and the key of the array that it has just
/// named with `[]`, if any. The same steps apply again under that key, as all depths of a tree have
/// one table.
type Ahead<'m> = (&'m [Step], Option<&'m [u8]>);

pub struct Pruner<'m> {
    dropped: Vec<Ahead<'m>>,
    kept: Vec<u8>,
}

impl<'m> Pruner<'m> {
    pub fn new(dropped: &'m [Path]) -> Self {
        Self {
            dropped: dropped.iter().map(|path| (&path.0[..], None)).collect(),
            kept: Vec::new(),
        }
    }

    #[inline]
    pub fn prune<'a>(&'a mut self, document: InputValue<'a>) -> Result<InputValue<'a>, Refused> {
        if self.dropped.is_empty() {
            return Ok(document);
        }
        self.kept.clear();
        copy_without(&mut self.kept, document, &self.dropped)?;
        Ok(InputValue {
            bytes: &self.kept,
            ..document
        })
    }
}

fn copy_without(out: &mut Vec<u8>, value: InputValue, dropped: &[Ahead]) -> Result<(), Refused> {
    if dropped.is_empty() || !matches!(value.ty, ElementType::EmbeddedDocument | ElementType::Array)
    {
        out.extend_from_slice(value.bytes);
        return Ok(());
    }
    let (start, mut below) = (out.len(), Vec::new());
    out.extend([0; 4]);
    for field in value.fields() {
        let (key, inner) = field?;
        below.clear();
        for ahead @ (steps, tree) in dropped.iter().copied() {
            if !value.is_document() || tree == Some(key) {
                below.push(ahead);
            }
            let mut rest = match steps {
                _ if !value.is_document() => continue,
                [Step::Field(name), rest @ ..] if name.0 == key => rest,
                [Step::Values, rest @ ..] => rest,
                _ => continue,
            };
            let mut tree = None;
            while let [Step::Elements, after @ ..] = rest {
                rest = after;
                if let Step::Field(name) = &steps[0] {
                    tree = Some(&name.0[..]);
                }
            }
            below.push((rest, tree));
        }
        if below.iter().all(|(rest, _)| !rest.is_empty()) {
            out.push(inner.ty as u8);
            out.extend_from_slice(key);
            out.push(0);
            copy_without(out, inner, &below)?;
        }
    }
    out.push(0);
    let length = (out.len() - start) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
    Ok(())
}
