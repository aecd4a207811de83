//! The pass ahead of the first, which learns what the hashed fields hold.
//!
//! It reads the documents as the backup has them, before any filter or drop, and also those of the
//! collections that the selection leaves out. A copy of a value is as telling as its original.

use std::ops::ControlFlow;

use super::choices::MaskRule;
use super::known::{FoundValues, KnownValues};
use super::rewrite::is_personal_key;
use super::tokens::{Tokens, whole};
use super::word_maps::{HashedFields, KeyCounts};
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
pub(super) struct RuleSet<'r> {
    pub listed: &'r [(Path, MaskRule)],
    pub rules: &'r PathRules<MaskRule>,
    /// Its number in the output, unless the selection leaves it out.
    pub collection: Option<usize>,
}

/// Looks at one chunk.
struct Gatherer<'c> {
    tokens: &'c Tokens,
    found: FoundValues,
    sightings: Sightings,
    hashed_fields: HashedFields,
}

/// By the number of the collection in the output.
pub(super) type WordMaps = foldhash::HashMap<usize, HashedFields>;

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
    let work = |chunk: Chunk, set: &RuleSet| {
        let listed = set.listed.iter().filter(|_| !chunk.bytes.is_empty());
        let mut gatherer = Gatherer {
            tokens,
            found: FoundValues::default(),
            sightings: listed
                .map(|(_, rule)| (rule.number, PathSighting::default()))
                .collect(),
            hashed_fields: HashedFields::default(),
        };
        for document in valid_documents(chunk.bytes) {
            gatherer.look_at(document?, Some(set.rules.root()), None, None)?;
        }
        for counts in gatherer.hashed_fields.values_mut() {
            counts.judge_chunk();
        }
        Ok((set.collection, gatherer))
    };
    let mut known = KnownValues::default();
    let mut all = Sightings::default();
    let mut word_maps = WordMaps::default();
    input.scan_with_unread(rules_of, work, |(collection, gatherer)| {
        for (number, more) in gatherer.sightings {
            let sighting = all.entry(number).or_default();
            sighting.is_seen |= more.is_seen;
            sighting.has_unsought |= more.has_unsought;
        }
        if let Some(collection) = collection {
            let fields = word_maps.entry(collection).or_default();
            for (number, counts) in gatherer.hashed_fields {
                fields.entry(number).or_default().add(counts);
            }
        }
        known.add(gatherer.found, memory).map(ControlFlow::Continue)
    })?;
    for counts in word_maps.values_mut().flat_map(HashedFields::values_mut) {
        counts.judge_all();
    }
    known.finish(memory)?;
    Ok((known, all, word_maps))
}

impl Gatherer<'_> {
    /// `counts` are those of the value's place, if that is within a hashed field.
    fn look_at(
        &mut self,
        value: Value,
        rules: Option<RulesAt<MaskRule>>,
        above: Option<&MaskRule>,
        mut counts: Option<&mut KeyCounts>,
    ) -> Result<(), Malformed> {
        let own = rules.and_then(RulesAt::rule);
        if let Some(rule) = own {
            self.sightings.entry(rule.number).or_default().is_seen = true;
        }
        let rule = own.or(above);
        let hashed = rule.filter(|rule| rule.mask == Mask::Hash);
        if !value.is_nested() {
            if let Some(rule) = hashed
                && !self.add(value)
            {
                self.sightings.entry(rule.number).or_default().has_unsought = true;
            }
            return Ok(());
        }
        if hashed.is_none() && rules.is_none() {
            return Ok(());
        }
        if value.tag == tag::ARRAY {
            for element in value.elements() {
                self.look_at(element?.1, rules, rule, counts.as_deref_mut())?;
            }
            return Ok(());
        }
        if let Some(counts) = counts.as_deref_mut().filter(|_| !value.is_empty()) {
            counts.count_subdocument();
            if own.is_some_and(|rule| rule.is_map) {
                counts.make_map();
            }
        }
        for element in value.elements() {
            let (key, inner) = element?;
            if hashed.is_some() && is_personal_key(key) {
                self.found.add_text(key);
            }
            let below = rules.and_then(|rules| rules.below(key));
            if let Some(counts) = counts.as_deref_mut() {
                self.look_at(inner, below, rule, Some(counts.count_key(key)))?;
            } else if let Some(own) = below.and_then(RulesAt::rule)
                && own.mask == Mask::Hash
                && inner.is_nested()
            {
                let mut fields = self.hashed_fields.remove(&own.number).unwrap_or_default();
                self.look_at(inner, below, rule, Some(fields.count_key(key)))?;
                self.hashed_fields.insert(own.number, fields);
            } else {
                self.look_at(inner, below, rule, None)?;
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
