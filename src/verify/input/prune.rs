//! Takes the fields that the mapping drops out of a document, and masks the rest.
//!
//! A token is whatever the conversion's own code makes of a value, so that code is used here too.

use super::{InputValue, Refused, ValueType};
use crate::document::{Value, tag};
use crate::error::Result;
use crate::mapping::{DropRule, Step};
use crate::transform::{Change, CollectionMasks, Transform};

/// A rule of the mapping, part of the way down.
#[derive(Clone, Copy, PartialEq)]
struct Ahead<'m> {
    /// The steps that are still to come.
    steps: &'m [Step],
    /// The key of the array that it has just named with `[]`, if any. The same steps apply again
    /// under that key, as all depths of a tree have one table.
    tree: Option<&'m [u8]>,
    drops: bool,
}

impl Ahead<'_> {
    /// Adds what is left of it below a subdocument's key.
    fn go_below(self, key: &[u8], below: &mut Vec<Self>) {
        let mut add = |ahead| {
            if !below.contains(&ahead) {
                below.push(ahead);
            }
        };
        if self.tree == Some(key) && !self.steps.is_empty() {
            add(self);
        }
        let (name, mut steps) = match self.steps {
            [Step::Field(name), rest @ ..] if name.0 == key => (Some(&name.0[..]), rest),
            [Step::Values, rest @ ..] => (None, rest),
            [Step::Anywhere, steps @ ..] => {
                add(self);
                return Self { steps, ..self }.go_below(key, below);
            }
            _ => return,
        };
        let mut tree = None;
        while let [Step::Elements, rest @ ..] = steps {
            (steps, tree) = (rest, name);
        }
        add(Self {
            steps,
            tree,
            ..self
        });
    }
}

pub struct Pruner<'m> {
    dropped: Vec<Ahead<'m>>,
    kept: Vec<u8>,
    masks: Option<CollectionMasks<'m>>,
    masked: Vec<u8>,
}

impl<'m> Pruner<'m> {
    pub fn new(rules: &'m [DropRule], masks: Option<CollectionMasks<'m>>) -> Self {
        let whole = |rule: &'m DropRule| Ahead {
            steps: &rule.path().0,
            tree: None,
            drops: rule.dropped().is_some(),
        };
        Self {
            dropped: rules.iter().map(whole).collect(),
            kept: Vec::new(),
            masks,
            masked: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn prune<'a>(&'a mut self, document: InputValue<'a>) -> Result<InputValue<'a>> {
        if self.dropped.is_empty() && self.masks.is_none() {
            return Ok(document);
        }
        self.rewrite(document.bytes).map(InputValue::document)
    }

    fn rewrite<'a>(&'a mut self, mut document: &'a [u8]) -> Result<&'a [u8]> {
        if !self.dropped.is_empty() {
            self.kept.clear();
            copy_without(
                &mut self.kept,
                InputValue::document(document),
                &self.dropped,
            )?;
            document = &self.kept;
        }
        if let Some(masks) = &self.masks {
            self.masked.clear();
            let whole = Value::read(tag::DOCUMENT, document)?;
            if let Change::Rewritten = masks.apply(0, whole, &mut self.masked)? {
                document = &self.masked;
            }
        }
        Ok(document)
    }
}

fn copy_without(out: &mut Vec<u8>, value: InputValue, dropped: &[Ahead]) -> Result<(), Refused> {
    if dropped.is_empty() || !matches!(value.ty, ValueType::EmbeddedDocument | ValueType::Array) {
        out.extend_from_slice(value.bytes);
        return Ok(());
    }
    let (start, mut below) = (out.len(), Vec::new());
    out.extend([0; 4]);
    for field in value.fields() {
        let (key, inner) = field?;
        below.clear();
        for ahead in dropped {
            if value.is_document() {
                ahead.go_below(key, &mut below);
            } else {
                below.push(*ahead);
            }
        }
        let first_ended = below.iter().find(|ahead| ahead.steps.is_empty());
        if !first_ended.is_some_and(|ahead| ahead.drops) {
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
