//! The pass ahead of the first, which learns what the hashed fields hold.
//!
//! It reads the documents as the backup has them, before any filter or drop, and also those of the
//! collections that the selection leaves out. A copy of a value is as telling as its original.

use std::ops::ControlFlow;

use super::choices::MaskRule;
use super::known::{FoundValues, KnownValues};
use super::tokens::{Tokens, whole};
use crate::document::{Malformed, Value, documents, spell, tag, validate};
use crate::error::Result;
use crate::mapping::{Mask, PathRules, RulesAt};
use crate::source::{Chunk, Collection, Input};

/// `rules_of` gives the rules of each collection that has hashed fields. It is told the number of
/// those that are selected.
pub(super) fn gather<'r>(
    input: &mut Input,
    rules_of: impl Fn(Option<usize>, &Collection) -> Option<&'r PathRules<MaskRule>>,
    tokens: &Tokens,
    memory: usize,
) -> Result<KnownValues> {
    let mut known = KnownValues::default();
    let work = |chunk: Chunk, rules: &&PathRules<MaskRule>| {
        let mut found = FoundValues::default();
        for document in documents(chunk.bytes) {
            let document = document?;
            validate(document.bytes()).map_err(|_| Malformed)?;
            look_at(document, Some(rules.root()), false, tokens, &mut found)?;
        }
        Ok(found)
    };
    input.scan_with_unread(rules_of, work, |found| {
        known.add(found, memory).map(ControlFlow::Continue)
    })?;
    known.finish(memory)?;
    Ok(known)
}

fn look_at(
    value: Value,
    rules: Option<RulesAt<MaskRule>>,
    is_within_hashed: bool,
    tokens: &Tokens,
    found: &mut FoundValues,
) -> Result<(), Malformed> {
    let own = rules.and_then(RulesAt::rule);
    let is_hashed = own.map_or(is_within_hashed, |rule| rule.mask == Mask::Hash);
    match value.tag {
        tag::DOCUMENT | tag::ARRAY if is_hashed || rules.is_some() => {
            for element in value.elements() {
                let (key, inner) = element?;
                let below = match value.tag {
                    tag::ARRAY => rules,
                    _ => rules.and_then(|rules| rules.below(key)),
                };
                look_at(inner, below, is_hashed, tokens, found)?;
            }
        }
        _ if !is_hashed => {}
        tag::STRING | tag::SYMBOL | tag::CODE => found.add_text(value.text()),
        tag::OBJECT_ID => found.add_text(&spell::object_id(value.fixed())),
        tag::BINARY => match tokens.as_uuid(value) {
            Some(id) => found.add_text(&spell::uuid(id)),
            None => found.add_binary(value.binary().1),
        },
        _ => {
            if let Some(integer) = whole(value) {
                found.add_text(itoa::Buffer::new().format(integer).as_bytes());
            }
        }
    }
    Ok(())
}
