//! Documents in, documents out: the changes that are made before either pass sees a document.
//!
//! Each transform is one file, and implements [`Transform`]. Both passes run the same list over
//! each chunk, so no value that a transform removes can reach the profile or a table. A document
//! keeps its ordinal, its number in the input, whatever is removed before it. With no transforms, a
//! chunk is neither copied nor walked.

mod document_set;
mod drops;
mod duplicates;
mod masks;
mod within_text;

use std::borrow::Cow;

pub use document_set::DocumentSet;
use drops::DropFields;
pub use duplicates::SkipDuplicates;
pub use masks::{
    CollectionMasks, CopyPaths, MaskChoices, MaskKey, Masks, PersonalShape, is_text_token,
};
pub use within_text::RefuseWithinText;

use crate::document::{Malformed, Value, documents, tag, validate};
use crate::error::Result;
use crate::mapping::DropRule;

/// The pass that the documents are for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ForPass {
    /// Pass 1. It must prove that all of the input is BSON, even what a transform removes.
    Profile,
    /// Pass 2, whose input is known to be valid.
    Shred,
    /// The only pass of `cat`. It must prove as much as pass 1, and keeps what pass 2 does.
    Print,
}

/// What a transform did with a document.
pub enum Change {
    Unchanged,
    /// The new document is in the buffer that was passed.
    Rewritten,
    Removed,
}

/// A change to single documents. It runs on any worker, and must give the same result each time.
pub trait Transform: Send + Sync {
    /// `document` is valid BSON, and `rewritten` is empty.
    fn apply(&self, ordinal: u64, document: Value, rewritten: &mut Vec<u8>) -> Result<Change>;
}

/// The transforms of one collection, in the order in which they apply.
pub struct Transforms<'a> {
    pass: ForPass,
    steps: Vec<Box<dyn Transform + 'a>>,
}

/// The documents of one chunk, after the transforms.
pub struct Transformed<'c> {
    bytes: Cow<'c, [u8]>,
    /// The ordinal of the chunk's first document, even if that was removed.
    pub first: u64,
    /// The ordinal of each document in `bytes`. It is empty if no transform ran.
    ordinals: Vec<u64>,
    /// The removed documents, counted from the chunk's first.
    pub removed: Vec<u64>,
}

impl<'a> Transforms<'a> {
    pub fn new(pass: ForPass) -> Self {
        Self {
            pass,
            steps: Vec::new(),
        }
    }

    /// Starts with the removal of these paths, if there are any.
    pub fn dropping(dropped: &[DropRule], pass: ForPass) -> Self {
        let mut transforms = Self::new(pass);
        if !dropped.is_empty() {
            transforms.push(DropFields::new(dropped, pass));
        }
        transforms
    }

    pub fn push(&mut self, step: impl Transform + 'a) {
        self.steps.push(Box::new(step));
    }

    /// Transforms a chunk whose first document has the ordinal `first`.
    pub fn apply<'c>(&self, first: u64, chunk: &'c [u8]) -> Result<Transformed<'c>> {
        let mut transformed = Transformed::whole(first, chunk);
        if self.steps.is_empty() {
            return Ok(transformed);
        }
        let mut kept = Vec::with_capacity(chunk.len());
        let mut buffers = [Vec::new(), Vec::new()];
        for (ordinal, document) in (first..).zip(documents(chunk)) {
            let document = document?;
            if self.pass != ForPass::Shred {
                validate(document.bytes()).map_err(|_| Malformed)?;
            }
            match self.apply_to_one(ordinal, document, &mut buffers)? {
                Some(bytes) => {
                    kept.extend_from_slice(bytes);
                    transformed.ordinals.push(ordinal);
                }
                None => transformed.removed.push(ordinal - first),
            }
        }
        transformed.bytes = Cow::Owned(kept);
        Ok(transformed)
    }

    /// The document after all steps, unless one of them removes it.
    fn apply_to_one<'d>(
        &self,
        ordinal: u64,
        document: Value<'d>,
        [latest, next]: &'d mut [Vec<u8>; 2],
    ) -> Result<Option<&'d [u8]>> {
        let mut is_rewritten = false;
        for step in &self.steps {
            let current = if is_rewritten {
                Value::read(tag::DOCUMENT, latest)?
            } else {
                document
            };
            next.clear();
            match step.apply(ordinal, current, next)? {
                Change::Unchanged => {}
                Change::Rewritten => {
                    std::mem::swap(latest, next);
                    is_rewritten = true;
                }
                Change::Removed => return Ok(None),
            }
        }
        Ok(Some(if is_rewritten {
            latest
        } else {
            document.bytes()
        }))
    }
}

impl<'c> Transformed<'c> {
    /// Documents that need no transform, of which the first has the ordinal `first`.
    pub fn whole(first: u64, documents: &'c [u8]) -> Self {
        Self {
            bytes: Cow::Borrowed(documents),
            first,
            ordinals: Vec::new(),
            removed: Vec::new(),
        }
    }

    /// Whole documents, back to back.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The ordinal of the document that has this number among those left.
    #[inline]
    pub fn ordinal(&self, number: usize) -> u64 {
        let listed = self.ordinals.get(number).copied();
        listed.unwrap_or(self.first + number as u64)
    }

    /// Each document with its ordinal.
    pub fn documents(&self) -> impl Iterator<Item = (u64, Result<Value<'_>, Malformed>)> {
        let numbered = documents(&self.bytes).enumerate();
        numbered.map(|(number, document)| (self.ordinal(number), document))
    }
}

#[cfg(test)]
mod tests {
    use bson::{Document, doc};

    use super::*;

    fn encoded(documents: &[Document]) -> Vec<u8> {
        documents
            .iter()
            .flat_map(|it| it.to_vec().unwrap())
            .collect()
    }

    fn dropping(pass: ForPass) -> Transforms<'static> {
        Transforms::dropping(&[DropRule::Drop("secret".parse().unwrap())], pass)
    }

    #[test]
    fn without_transforms_a_chunk_is_not_copied() {
        let chunk = encoded(&[doc! { "a": 1 }]);
        let result = Transforms::new(ForPass::Shred).apply(7, &chunk).unwrap();
        assert!(matches!(result.bytes, Cow::Borrowed(_)));
        assert_eq!(result.documents().next().unwrap().0, 7);
    }

    #[test]
    fn documents_keep_their_ordinals() {
        let chunk = encoded(&[
            doc! { "a": 0, "secret": 1 },
            doc! { "a": 1 },
            doc! { "a": 2 },
        ]);
        let mut duplicates = DocumentSet::default();
        duplicates.insert(11);
        let mut transforms = dropping(ForPass::Shred);
        transforms.push(SkipDuplicates(&duplicates));
        let result = transforms.apply(10, &chunk).unwrap();
        assert_eq!(result.bytes, encoded(&[doc! { "a": 0 }, doc! { "a": 2 }]));
        assert_eq!((result.ordinals, result.removed), (vec![10, 12], vec![1]));
    }

    #[test]
    fn the_profile_sees_only_the_name_of_a_dropped_field() {
        let chunk = encoded(&[doc! { "secret": { "pin": 1234 } }]);
        let result = dropping(ForPass::Profile).apply(0, &chunk).unwrap();
        assert_eq!(result.bytes, encoded(&[doc! { "secret": null }]));
    }

    #[test]
    fn damage_within_a_dropped_field_is_found() {
        let mut chunk = encoded(&[doc! { "secret": { "pin": 1234 } }]);
        let inner_tag = chunk.iter().position(|byte| *byte == tag::INT32).unwrap();
        chunk[inner_tag] = 0x77;
        assert!(dropping(ForPass::Profile).apply(0, &chunk).is_err());
    }
}
