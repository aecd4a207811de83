//! The pass ahead of the first, which learns what the hashed fields hold.
//!
//! It reads the documents as the backup has them, before any filter or drop, and also those of the
//! collections that the selection leaves out. A copy of a value is as telling as its original.

use std::ops::ControlFlow;

use super::choices::MaskRule;
use super::known::{FoundValues, KnownValues};
use super::rewrite::is_personal_key;
use super::tokens::{Tokens, whole};
use super::word_maps::{PlaceId, WordMaps};
use crate::document::{Malformed, Value, spell, tag, valid_documents};
use crate::error::Result;
use crate::mapping::{Mask, Path, PathRules, RulesAt};
use crate::source::{Chunk, Collection, Input};

/// What the pass has seen at the path of one rule.
#[derive(Clone, Copy, Default)]
pub(super) struct PathSighting {
    pub is_seen: bool,
    /// It holds integers or short texts, whose copies are not looked for.
    pub has_unsought: bool,
}

/// The rules of one collection, as a list and ready to walk.
pub(super) type RuleSet<'r> = (&'r [(Path, MaskRule)], &'r PathRules<MaskRule>);

/// Looks at one chunk.
struct Gatherer<'c> {
    tokens: &'c Tokens,
    found: FoundValues,
    sightings: Sightings,
    /// The subdocuments and arrays that have a hash of their own.
    nested: foldhash::HashMap<PlaceId, Vec<Value<'c>>>,
}

/// By the number of the path, for the rules of collections that have documents.
pub(super) type Sightings = foldhash::HashMap<usize, PathSighting>;

/// `rules_of` gives the rules of each collection that has hashed fields. It is told the number of
/// those that are selected.
pub(super) fn gather<'r>(
    input: &mut Input,
    rules_of: impl Fn(Option<usize>, &Collection) -> Option<RuleSet<'r>>,
    tokens: &Tokens,
    memory: usize,
) -> Result<(KnownValues, Sightings, WordMaps)> {
    let work = |chunk: Chunk, (listed, rules): &RuleSet| {
        let listed = listed.iter().filter(|_| !chunk.bytes.is_empty());
        let mut gatherer = Gatherer {
            tokens,
            found: FoundValues::default(),
            sightings: listed
                .map(|(_, rule)| (rule.number, PathSighting::default()))
                .collect(),
            nested: Default::default(),
        };
        for document in valid_documents(chunk.bytes) {
            gatherer.look_at(document?, Some(rules.root()), None)?;
        }
        let mut word_maps = WordMaps::default();
        for (place, values) in gatherer.nested {
            word_maps.weigh(place, values);
        }
        Ok((gatherer.found, gatherer.sightings, word_maps))
    };
    let mut known = KnownValues::default();
    let mut all = Sightings::default();
    let mut all_maps = WordMaps::default();
    input.scan_with_unread(rules_of, work, |(found, sightings, word_maps)| {
        for (number, more) in sightings {
            let sighting = all.entry(number).or_default();
            sighting.is_seen |= more.is_seen;
            sighting.has_unsought |= more.has_unsought;
        }
        all_maps.add(word_maps);
        known.add(found, memory).map(ControlFlow::Continue)
    })?;
    all_maps.finish();
    known.finish(memory)?;
    Ok((known, all, all_maps))
}

impl<'c> Gatherer<'c> {
    fn look_at(
        &mut self,
        value: Value<'c>,
        rules: Option<RulesAt<MaskRule>>,
        above: Option<&MaskRule>,
    ) -> Result<(), Malformed> {
        let own = rules.and_then(RulesAt::rule);
        if let Some(rule) = own {
            self.sightings.entry(rule.number).or_default().is_seen = true;
        }
        let rule = own.or(above);
        let hashed = rule.filter(|rule| rule.mask == Mask::Hash);
        if !matches!(value.tag, tag::DOCUMENT | tag::ARRAY) {
            if let Some(rule) = hashed
                && !self.add(value)
            {
                self.sightings.entry(rule.number).or_default().has_unsought = true;
            }
        } else if hashed.is_some() || rules.is_some() {
            for element in value.elements() {
                let (key, inner) = element?;
                if value.tag == tag::ARRAY {
                    self.look_at(inner, rules, rule)?;
                    continue;
                }
                if hashed.is_some() && is_personal_key(key) {
                    self.found.add_text(key);
                }
                let below = rules.and_then(|rules| rules.below(key));
                if let Some(own) = below.and_then(RulesAt::rule)
                    && own.mask == Mask::Hash
                    && matches!(inner.tag, tag::DOCUMENT | tag::ARRAY)
                {
                    let place = PlaceId::of_field(own.number, key);
                    self.nested.entry(place).or_default().push(inner);
                }
                self.look_at(inner, below, rule)?;
            }
        }
        Ok(())
    }

    /// Tells whether all copies of the value can be found.
    fn add(&mut self, value: Value) -> bool {
        let found = &mut self.found;
        match value.tag {
            tag::STRING | tag::SYMBOL | tag::CODE => found.add_text(value.text()),
            tag::OBJECT_ID => found.add_text(&spell::object_id(value.fixed())),
            tag::BINARY => match self.tokens.as_uuid(value) {
                Some(id) => found.add_text(&spell::uuid(id)),
                None => found.add_binary(value.binary().1),
            },
            _ => {
                let Some(integer) = whole(value) else {
                    return true;
                };
                found.add_text(itoa::Buffer::new().format(integer).as_bytes());
                false
            }
        }
    }
}
