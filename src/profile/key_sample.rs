//! A few fingerprints of each path's values, which tell before pass 2 what the path could refer to.

use serde::{Deserialize, Serialize};

use super::fingerprint;
use super::fingerprint_store::spread;
use crate::document::{Kind, Kinds, LegacyUuid, Value, is_random_id, spell};

/// How many a path keeps of each sort.
const KEPT: usize = 32;
/// A random text of this length equals another by chance no sooner than an ObjectId does.
const SHORTEST_RANDOM_ID: usize = 12;
const LONGEST_TEXT: usize = 1024;
/// What may stand between the keys of a materialized path. The first that a text has is its own.
const SEPARATORS: &[u8] = b",/|>;#:.";

/// Every path has many, and padding would nearly double their size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C, packed)]
pub struct SampledKey {
    pub fingerprint: u128,
    pub kind: Kind,
    pub form: Form,
}

/// How much it means that a value equals some key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Form {
    /// A number that any counter reaches.
    Small,
    /// A text, or a large number.
    Plain,
    /// An ObjectId or a UUID, in any spelling, or a long random id.
    Unique,
}

/// Those kept are the lowest in an arbitrary order, so they are a fair draw from the distinct
/// values offered.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KeySample {
    pub values: Vec<SampledKey>,
    /// The first parts of texts that could be materialized paths, each with its separator.
    pub heads: Vec<(u128, u8)>,
}

impl KeySample {
    pub(super) fn offer(&mut self, value: Value, kind: Kind, legacy_uuid: Option<LegacyUuid>) {
        let of_number = |number: i64| {
            if number.unsigned_abs() >> 32 == 0 {
                Form::Small
            } else {
                Form::Plain
            }
        };
        let form = match kind {
            Kind::ObjectId | Kind::Uuid => Form::Unique,
            Kind::Binary if matches!(value.binary().1.len(), 12..=64) => Form::Unique,
            Kind::Int => of_number(value.int()),
            Kind::Double if value.double().fract() == 0.0 => of_number(value.double() as i64),
            Kind::String if value.text().len() <= LONGEST_TEXT => {
                let text = value.text();
                self.offer_head(text);
                if is_unique_id(text) {
                    Form::Unique
                } else {
                    spell::parse_int(text).map_or(Form::Plain, of_number)
                }
            }
            _ => return,
        };
        if let Ok(fingerprint) = fingerprint::of_value(value, legacy_uuid, &mut Vec::new()) {
            keep(
                &mut self.values,
                SampledKey {
                    fingerprint,
                    kind,
                    form,
                },
                |sampled| sampled.fingerprint,
            );
        }
    }

    fn offer_head(&mut self, text: &[u8]) {
        let Some(separator) = SEPARATORS.iter().find(|separator| text.contains(separator)) else {
            return;
        };
        if let Some(head) = text
            .split(|byte| byte == separator)
            .find(|part| !part.is_empty())
        {
            keep(
                &mut self.heads,
                (fingerprint::of_text(head), *separator),
                |head| head.0,
            );
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        other
            .values
            .into_iter()
            .for_each(|sampled| keep(&mut self.values, sampled, |sampled| sampled.fingerprint));
        other
            .heads
            .into_iter()
            .for_each(|head| keep(&mut self.heads, head, |head| head.0));
    }

    /// Gives each value another fingerprint.
    pub(super) fn change(&mut self, changed: impl Fn(u128) -> u128) {
        let mut all = std::mem::take(self);
        for sampled in &mut all.values {
            sampled.fingerprint = changed(sampled.fingerprint);
        }
        for head in &mut all.heads {
            head.0 = changed(head.0);
        }
        self.merge(all);
    }

    /// Those of values of these kinds.
    pub fn only(&self, kinds: Kinds) -> Self {
        let mut values = self.values.clone();
        values.retain(|sampled| kinds.has(sampled.kind));
        Self {
            values,
            heads: if kinds.has(Kind::String) {
                self.heads.clone()
            } else {
                Vec::new()
            },
        }
    }
}

fn is_unique_id(text: &[u8]) -> bool {
    spell::parse_object_id(text).is_some()
        || spell::parse_uuid(text).is_some()
        || (text.len() >= SHORTEST_RANDOM_ID && is_random_id(text))
}

fn keep<T>(kept: &mut Vec<T>, new: T, fingerprint: impl Fn(&T) -> u128) {
    let rank = |one: &T| (spread(fingerprint(one)), fingerprint(one));
    if let Err(at @ ..KEPT) = kept.binary_search_by_key(&rank(&new), rank) {
        kept.truncate(KEPT - 1);
        kept.insert(at, new);
    }
}
