//! Walks one document, and replaces each masked value and each copy of one.
//!
//! Nothing is copied until the first replacement, and then all between two replacements at once.

use std::borrow::Cow;
use std::ops::Range;

use super::Masks;
use super::choices::MaskRule;
use super::copies::{CopyPaths, KeyTrail};
use super::shapes::PersonalShape;
use super::tokens::write_string;
use super::year::{ticks_with_offset, write_year};
use crate::document::{Kind, Value, is_address, looks_like_data, spell, tag};
use crate::error::{Error, Location, Result};
use crate::mapping::{Mask, RulesAt};

pub(super) struct DocumentRewriter<'a> {
    masks: &'a Masks,
    copies: Option<&'a CopyPaths>,
    source: &'a [u8],
    /// How much of `source` has been copied or replaced.
    done: usize,
    out: &'a mut Vec<u8>,
    /// The stretches to mask in the latest text.
    found: Vec<Range<usize>>,
}

/// Where a value stands, and what holds there.
#[derive(Clone, Copy)]
struct MaskedPlace<'p> {
    rules: Option<RulesAt<'p, MaskRule>>,
    /// The place's own rule, or else that of the nearest field above it.
    rule: Option<&'p MaskRule>,
    trail: Option<&'p KeyTrail<'p>>,
}

impl<'a> DocumentRewriter<'a> {
    /// Gives whether anything was masked. If so, the new document is in `out`.
    pub fn run(
        masks: &'a Masks,
        rules: RulesAt<MaskRule>,
        copies: Option<&'a CopyPaths>,
        document: Value<'a>,
        out: &'a mut Vec<u8>,
    ) -> Result<bool> {
        let mut rewriter = Self {
            masks,
            copies,
            source: document.bytes(),
            done: 0,
            out,
            found: Vec::new(),
        };
        let root = MaskedPlace {
            rules: Some(rules),
            rule: rules.rule(),
            trail: None,
        };
        rewriter.container(document, root)?;
        Ok(rewriter.done > 0)
    }

    fn container(&mut self, container: Value, place: MaskedPlace) -> Result<()> {
        self.framed(container.bytes(), |this| {
            for element in container.elements() {
                let (key, value) = element?;
                if container.tag == tag::ARRAY {
                    this.value(value, place)?;
                    continue;
                }
                let is_masked = this.key(key, place);
                let rules = place.rules.and_then(|rules| rules.below(key));
                let trail = KeyTrail {
                    key: (!is_masked).then_some(key),
                    above: place.trail,
                };
                let below = MaskedPlace {
                    rules,
                    rule: rules.and_then(RulesAt::rule).or(place.rule),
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
        let rule = place.rule.filter(|rule| rule.mask != Mask::Off);
        match (value.tag, rule) {
            (tag::NULL | tag::UNDEFINED, _) => Ok(()),
            (tag::ARRAY, Some(rule)) if ticks_with_offset(value, &rule.parse).is_some() => {
                self.mask(value, rule, place)
            }
            (tag::DOCUMENT | tag::ARRAY, _) => self.container(value, place),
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
        written.ok_or_else(|| refusal(value, rule.mask, place))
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
        // A pattern that searches for a value has backslashes before its dots.
        let pattern = value
            .bytes()
            .split(|byte| *byte == 0)
            .next()
            .unwrap_or_default();
        let plain: Vec<u8> = pattern.iter().copied().filter(|it| *it != b'\\').collect();
        self.masks.known.find(&plain, &mut self.found);
        if !self.found.is_empty() {
            self.replacing_copy(pattern, place.trail);
            self.masks.write_words(&plain, &self.found, self.out);
        }
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, value: Value, place: MaskedPlace) {
        self.masks.known.find(value.text(), &mut self.found);
        if !self.found.is_empty() {
            self.replacing_copy(value.bytes(), place.trail);
            write_string(self.out, |out| {
                self.masks.write_words(value.text(), &self.found, out);
            });
        }
    }

    /// Gives whether the key was masked.
    #[inline(always)]
    fn key(&mut self, key: &[u8], place: MaskedPlace) -> bool {
        let known = &self.masks.known;
        if known.is_empty() {
            return false;
        }
        known.find(key, &mut self.found);
        let is_escaped_address = self.found.is_empty()
            && known.has_shape(PersonalShape::Address)
            && key.iter().any(|byte| b"@%_[(".contains(byte))
            && is_address(key);
        if self.found.is_empty() && !is_escaped_address {
            return false;
        }
        // Somebody's password is "password", and that must not rename the field.
        let is_name = place.trail.is_none() && key.iter().all(u8::is_ascii_alphabetic);
        if (is_name && !looks_like_data(key)) || self.masks.field_names.contains(key) {
            return false;
        }
        let trail = KeyTrail {
            key: None,
            above: place.trail,
        };
        self.replacing_copy(key, Some(&trail));
        if is_escaped_address {
            self.masks.tokens.write_text(&plain_address(key), self.out);
        } else {
            self.masks.write_words(key, &self.found, self.out);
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

impl Masks {
    /// Appends the text with a token for each of the stretches.
    pub(super) fn write_words(&self, text: &[u8], found: &[Range<usize>], out: &mut Vec<u8>) {
        let mut done = 0;
        for range in found {
            out.extend_from_slice(&text[done..range.start]);
            self.tokens
                .write_text(&unescaped(&text[range.clone()]), out);
            done = range.end;
        }
        out.extend_from_slice(&text[done..]);
    }
}

/// A value that stands in a URL or in JSON must get the token of the value itself.
fn unescaped(word: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr2(b'\\', b'%', word).is_none() {
        return word.into();
    }
    let decoded: Cow<[u8]> = percent_encoding::percent_decode(word).into();
    if PersonalShape::of(&decoded) == Some(PersonalShape::Address) {
        return decoded;
    }
    match serde_json::from_slice::<String>(&[b"\"", word, b"\""].concat()) {
        Ok(text) => text.into_bytes().into(),
        Err(_) => word.into(),
    }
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
fn refusal(value: Value, mask: Mask, place: MaskedPlace) -> Error {
    let path = KeyTrail::path(place.trail);
    let kind = Kind::of(value, None);
    let (name, remedy) = match (mask, kind) {
        (Mask::Year, Kind::String | Kind::Int | Kind::Double) => {
            ("year", "say with `parse` how its dates are spelled")
        }
        (Mask::Year, _) => ("year", "give it mask = \"hash\" or false"),
        (_, Kind::Date) => ("hash", "give it mask = \"year\""),
        _ => ("hash", "give it mask = false"),
    };
    Error::Violation {
        message: format!(
            "`{path}` has a value of type {kind} that mask = \"{name}\" cannot take; {remedy}, or \
             drop it"
        ),
        location: Box::new(Location {
            field: Some(path.to_string()),
            ..Location::default()
        }),
    }
}
