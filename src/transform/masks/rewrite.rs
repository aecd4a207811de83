//! Walks one document, and replaces each masked value and each copy of one.
//!
//! Nothing is copied until the first replacement, and then all between two replacements at once.

use super::byte_classes::is_short_word;
use super::choices::MaskRule;
use super::copies::{CopyPaths, KeyTrail};
use super::shapes::{PersonalShape, SHORTEST_SHAPE};
use super::tokens::write_string;
use super::word_maps::{HashedFields, KeyCounts};
use super::words::MaskedWords;
use super::year::{ticks_with_offset, write_year};
use super::{CollectionMasks, Masks};
use crate::document::{Kind, Value, is_address, looks_like_data, spell, tag};
use crate::error::{Error, Location, Result};
use crate::mapping::{Mask, RulesAt};

pub(super) struct DocumentRewriter<'a> {
    masks: &'a Masks,
    root: RulesAt<'a, MaskRule>,
    copies: Option<&'a CopyPaths>,
    hashed_fields: Option<&'a HashedFields>,
    source: &'a [u8],
    /// How much of `source` has been copied or replaced.
    done: usize,
    out: &'a mut Vec<u8>,
    words: MaskedWords,
}

/// Where a value stands, and what holds there.
#[derive(Clone, Copy)]
struct MaskedPlace<'p> {
    rules: Option<RulesAt<'p, MaskRule>>,
    /// The place's own rule, or else that of the nearest field above it.
    rule: Option<&'p MaskRule>,
    trail: Option<&'p KeyTrail<'p>>,
    /// Set for the subdocuments and arrays within a hashed field.
    counts: Option<&'p KeyCounts>,
}

impl<'a> DocumentRewriter<'a> {
    /// Gives whether anything was masked. If so, the new document is in `out`.
    pub fn run(
        collection: &CollectionMasks<'a>,
        document: Value<'a>,
        out: &'a mut Vec<u8>,
    ) -> Result<bool> {
        let rules = collection.rules.root();
        let mut rewriter = Self {
            masks: collection.masks,
            root: rules,
            copies: collection.copies,
            hashed_fields: collection.hashed_fields,
            source: document.bytes(),
            done: 0,
            out,
            words: MaskedWords::default(),
        };
        let root = MaskedPlace {
            rules: Some(rules),
            rule: rules.rule(),
            trail: None,
            counts: None,
        };
        rewriter.container(document, root)?;
        Ok(rewriter.done > 0)
    }

    fn container(&mut self, container: Value, place: MaskedPlace) -> Result<()> {
        let is_map = place.counts.is_some_and(KeyCounts::is_map);
        self.framed(container.bytes(), |this| {
            for element in container.elements() {
                let (key, value) = element?;
                if container.tag == tag::ARRAY {
                    this.value(value, place)?;
                    continue;
                }
                let is_masked = this.key(key, is_map, place);
                let rules = place.rules.and_then(|rules| rules.below(key));
                let trail = KeyTrail {
                    key: (!is_masked).then_some(key),
                    above: place.trail,
                };
                let own = rules.and_then(RulesAt::rule);
                let mut counts = None;
                if value.is_nested() {
                    let of_rule = || this.hashed_fields?.get(&own?.number);
                    counts = place.counts.or_else(of_rule).and_then(|it| it.below(key));
                }
                let below = MaskedPlace {
                    rules,
                    counts,
                    rule: own.or(place.rule),
                    trail: Some(&trail),
                };
                this.value(value, below)?;
            }
            Ok(())
        })
    }

    /// Works within bytes that start with their own length, and mends that if they change.
    #[inline(always)]
    fn framed(&mut self, bytes: &[u8], work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (start, done) = (self.offset_of(bytes), self.done);
        let start_in_out = self.out.len() + start - done;
        work(self)?;
        if self.done != done {
            self.skip(&bytes[bytes.len()..]);
            let length = (self.out.len() - start_in_out) as u32;
            self.out[start_in_out..][..4].copy_from_slice(&length.to_le_bytes());
        }
        Ok(())
    }

    #[inline(always)]
    fn offset_of(&self, part: &[u8]) -> usize {
        part.as_ptr().addr() - self.source.as_ptr().addr()
    }

    /// Copies the source up to this part of it, and goes on behind it.
    fn skip(&mut self, part: &[u8]) {
        let start = self.offset_of(part);
        self.out.extend_from_slice(&self.source[self.done..start]);
        self.done = start + part.len();
    }

    #[inline(always)]
    fn value(&mut self, value: Value, place: MaskedPlace) -> Result<()> {
        match (value.tag, place.rule) {
            (tag::NULL | tag::UNDEFINED, _) => Ok(()),
            (tag::ARRAY, Some(rule)) if ticks_with_offset(value, &rule.parse).is_some() => {
                self.mask(value, rule, place)
            }
            (tag::DOCUMENT | tag::ARRAY, _) => self.container(value, place),
            (_, Some(rule)) if rule.mask == Mask::Off => Ok(()),
            (tag::BOOL, Some(rule)) if rule.is_anywhere => Ok(()),
            (_, Some(rule)) => self.mask(value, rule, place),
            (_, None) if self.masks.known.is_empty() => Ok(()),
            (_, None) => self.mask_if_copy(value, place),
        }
    }

    fn mask(&mut self, value: Value, rule: &MaskRule, place: MaskedPlace) -> Result<()> {
        self.skip(value.bytes());
        let written = match rule.mask {
            Mask::Year => write_year(value, &rule.parse, self.out),
            _ => self.masks.tokens.write_value(value, self.out),
        };
        written.ok_or_else(|| refusal(value, rule.mask, place, self.shown_id()))
    }

    /// The document's `_id` for a message, if it is of a sort that says nothing and is not masked.
    fn shown_id(&self) -> Option<String> {
        let id = Value::read(tag::DOCUMENT, self.source).ok()?.leading_id()?;
        match id.tag {
            _ if self.root.below(b"_id").and_then(RulesAt::rule).is_some() => None,
            tag::INT32 => Some(id.int().to_string()),
            tag::OBJECT_ID if !self.is_known_id(id.fixed()) => Some(const_hex::encode(id.bytes())),
            _ => None,
        }
    }

    #[inline(always)]
    fn mask_if_copy(&mut self, value: Value, place: MaskedPlace) -> Result<()> {
        let Masks { known, tokens, .. } = self.masks;
        let is_copy = match value.tag {
            tag::STRING | tag::SYMBOL | tag::CODE => {
                self.string(value, place);
                false
            }
            tag::OBJECT_ID => self.is_known_id(value.fixed()),
            tag::BINARY if known.sorts.binaries => match tokens.as_uuid(value) {
                Some(id) => known.contains(&spell::uuid(id)),
                None => known.contains(value.binary().1),
            },
            tag::REGEX | tag::CODE_WITH_SCOPE | tag::DB_POINTER => {
                return self.rare_value(value, place);
            }
            _ => false,
        };
        if is_copy {
            self.replacing_copy(value.bytes(), place.trail);
            tokens.write_value(value, self.out);
        }
        Ok(())
    }

    #[inline(always)]
    fn is_known_id(&self, id: [u8; 12]) -> bool {
        let known = &self.masks.known;
        known.sorts.object_ids && known.contains(&spell::object_id(id))
    }

    #[cold]
    fn rare_value(&mut self, value: Value, place: MaskedPlace) -> Result<()> {
        if value.tag == tag::CODE_WITH_SCOPE {
            let (code, scope) = value.code_and_scope()?;
            return self.framed(value.bytes(), |this| {
                this.string(code, place);
                this.container(scope, place)
            });
        }
        if value.tag == tag::DB_POINTER {
            let id = Value::read(tag::OBJECT_ID, &value.bytes()[value.size() - 12..])?;
            return self.mask_if_copy(id, place);
        }
        let pattern = value
            .bytes()
            .split(|byte| *byte == 0)
            .next()
            .unwrap_or_default();
        if self.words.find(&self.masks.known, pattern) {
            self.replacing_copy(pattern, place.trail);
            self.words.write(&self.masks.tokens, pattern, self.out);
        }
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, value: Value, place: MaskedPlace) {
        if self.words.find(&self.masks.known, value.text()) {
            self.replacing_copy(value.bytes(), place.trail);
            write_string(self.out, |out| {
                self.words.write(&self.masks.tokens, value.text(), out)
            });
        }
    }

    /// Gives whether the key was masked.
    #[inline(always)]
    fn key(&mut self, key: &[u8], is_of_map: bool, place: MaskedPlace) -> bool {
        let Masks {
            known,
            tokens,
            field_names,
            ..
        } = self.masks;
        let mask = place.rule.map(|rule| rule.mask);
        if mask == Some(Mask::Hash)
            && (is_of_map || is_personal_key(key))
            && !field_names.contains(key)
        {
            self.skip(key);
            tokens.write_text(key, self.out);
            return true;
        }
        if known.is_empty() || mask == Some(Mask::Off) {
            return false;
        }
        let has_words = self.words.find(known, key);
        let is_escaped_address = !has_words
            && known.has_shape(PersonalShape::Address)
            && may_be_escaped_address(key)
            && is_address(key);
        if !has_words && !is_escaped_address {
            return false;
        }
        // Somebody's password is "password", and that must not rename the field.
        let is_name = place.trail.is_none() && key.iter().all(u8::is_ascii_alphabetic);
        if (is_name && !looks_like_data(key)) || field_names.contains(key) {
            return false;
        }
        let trail = KeyTrail {
            key: None,
            above: place.trail,
        };
        self.replacing_copy(key, Some(&trail));
        if is_escaped_address {
            tokens.write_text(&plain_address(key), self.out);
        } else {
            self.words.write(tokens, key, self.out);
        }
        true
    }

    fn replacing_copy(&mut self, part: &[u8], trail: Option<&KeyTrail>) {
        self.skip(part);
        if let Some(copies) = self.copies {
            copies.add(trail);
        }
    }
}

/// Whether a key within a hashed subdocument is hashed too, as it is no programmer's name.
pub(super) fn is_personal_key(key: &[u8]) -> bool {
    key.contains(&b' ') || looks_like_data(key)
}

/// A quick test that nearly all names fail.
#[inline(always)]
fn may_be_escaped_address(key: &[u8]) -> bool {
    let is_sign = |byte: &u8| matches!(byte, b'@' | b'%' | b'_' | b'[' | b'(');
    key.len() >= SHORTEST_SHAPE && !is_short_word(key) && key.iter().any(is_sign)
}

/// An address that is a key, with the dots back that an application has replaced.
fn plain_address(key: &[u8]) -> Vec<u8> {
    let decoded = percent_encoding::percent_decode(key).decode_utf8_lossy();
    let address = decoded.replace([',', '\u{FF0E}'], ".");
    match address.split_once('@') {
        Some((local, domain)) => format!("{local}@{}", domain.replace('_', ".")).into_bytes(),
        None => address.into_bytes(),
    }
}

/// It names the value's type, and never the value.
#[cold]
fn refusal(value: Value, mask: Mask, place: MaskedPlace, id: Option<String>) -> Error {
    let path = KeyTrail::path(place.trail);
    let kind = Kind::of(value, None);
    let (name, remedy) = match (mask, kind) {
        (Mask::Year, Kind::String | Kind::Int | Kind::Double) => {
            ("year", "say with `parse` how its dates are spelled")
        }
        (Mask::Year, Kind::ObjectId | Kind::Uuid) => ("year", "give it mask = \"hash\""),
        (Mask::Year, _) => ("year", "give it mask = false"),
        (_, Kind::Date) => ("hash", "give it mask = \"year\""),
        _ => ("hash", "give it mask = false"),
    };
    let document = id.map_or_else(String::new, |id| format!(", in the document with _id {id}"));
    Error::Violation {
        message: format!(
            "`{path}` has a value of type {kind} that mask = \"{name}\" cannot take{document}; \
             {remedy}, or drop it"
        ),
        location: Box::new(Location {
            field: Some(path.to_string()),
            ..Location::default()
        }),
    }
}
