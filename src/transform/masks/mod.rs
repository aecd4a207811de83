//! Replaces the values of masked fields, and their copies wherever else they stand.
//!
//! A pass ahead of the first gathers what the hashed fields hold. From then on a document's masks
//! depend on nothing but the document, so both passes and `verify` see the same. No type here can
//! show the key or a value.

mod byte_classes;
mod choices;
mod copies;
mod gather;
mod indexes;
mod key;
mod known;
mod rewrite;
mod shapes;
mod tokens;
mod word_maps;
mod words;
mod year;

pub use choices::MaskChoices;
pub use copies::CopyPaths;
pub use key::MaskKey;
pub use shapes::PersonalShape;
pub use tokens::is_text_token;

use super::{Change, ForPass, Transform};
use crate::document::{LegacyUuid, Value};
use crate::error::{Error, Result};
use crate::mapping::{CollectionMapping, Mask, Path, PathRules, Step};
use crate::source::{Collection, Input, Resources, Selection};
use choices::{MaskRule, has_hash, rules_of};
use gather::{RuleSet, Sightings, WordMaps};
use known::KnownValues;
use rewrite::DocumentRewriter;
use tokens::Tokens;
use word_maps::HashedFields;
use words::MaskedWords;

/// The gathered values may take one part in this many of the memory.
const MEMORY_SHARE: usize = 3;

/// The masks of a run, ready to apply. The default masks nothing.
#[derive(Default)]
pub struct Masks {
    choices: MaskChoices,
    /// One for each of the choices' lists of rules.
    rules: Vec<PathRules<MaskRule>>,
    /// The names in the masked paths that the mapping lists. They are never taken for data.
    field_names: foldhash::HashSet<Vec<u8>>,
    tokens: Tokens,
    known: KnownValues,
    sightings: Sightings,
    word_maps: WordMaps,
    /// One for each collection of the output.
    copies: Vec<CopyPaths>,
}

/// The transform of one collection.
#[derive(Clone, Copy)]
pub struct CollectionMasks<'m> {
    masks: &'m Masks,
    rules: &'m PathRules<MaskRule>,
    copies: Option<&'m CopyPaths>,
    hashed_fields: Option<&'m HashedFields>,
}

impl Masks {
    /// Reads the collections that have hashed fields. `collection_of` gives the number in the
    /// output of each of the input's collections.
    pub fn gather(
        choices: MaskChoices,
        key: Option<&MaskKey>,
        legacy_uuid: Option<LegacyUuid>,
        input: &mut Input,
        collection_of: impl Fn(usize) -> Option<usize>,
        resources: &Resources,
    ) -> Result<Self> {
        let key = choices.key(key)?;
        let mut masks = Self::new(choices, Tokens::new(key, legacy_uuid));
        let hashing = |selected: Option<usize>, named: &Collection| {
            let (choices, database) = (&masks.choices, named.database.as_deref());
            let collection = selected.and_then(&collection_of);
            let index = match selected {
                Some(_) => *choices.collections.get(collection?)?,
                None => choices.of_unread(&masks.tokens.key, database, &named.name)?,
            };
            let listed = choices.rules.get(index)?;
            has_hash(listed).then(|| RuleSet {
                listed,
                rules: &masks.rules[index],
                collection,
            })
        };
        let memory = resources.memory / MEMORY_SHARE;
        (masks.known, masks.sightings, masks.word_maps) =
            gather::gather(input, hashing, &masks.tokens, memory)?;
        Ok(masks)
    }

    /// For a look at one collection, which has the number 0. Its tokens are not those of any real
    /// key, and no copies are looked for.
    pub fn for_preview(choices: &CollectionMapping, legacy_uuid: Option<LegacyUuid>) -> Self {
        let mut own = MaskChoices::default();
        own.rules.push(rules_of(choices));
        own.collections.push(0);
        Self::new(own, Tokens::for_preview(legacy_uuid))
    }

    fn new(mut choices: MaskChoices, tokens: Tokens) -> Self {
        let mut field_names = foldhash::HashSet::default();
        let mut paths = indexmap::IndexSet::new();
        for (path, rule) in choices.rules.iter_mut().flatten() {
            rule.number = paths.insert_full(path.without_arrays()).0;
        }
        for path in paths.iter().chain(&choices.within_hashed) {
            for step in &path.0 {
                if let Step::Field(name) = step {
                    field_names.insert(name.0.clone());
                }
            }
        }
        Self {
            rules: choices.rules.iter().map(|it| PathRules::new(it)).collect(),
            field_names,
            tokens,
            known: KnownValues::default(),
            sightings: Sightings::default(),
            word_maps: WordMaps::default(),
            copies: choices
                .collections
                .iter()
                .map(|_| CopyPaths::default())
                .collect(),
            choices,
        }
    }

    /// `None` if nothing of this collection of the output can be masked.
    pub fn of(&self, collection: usize, pass: ForPass) -> Option<CollectionMasks<'_>> {
        let index = *self.choices.collections.get(collection)?;
        if self.choices.rules.get(index)?.is_empty() && self.known.is_empty() {
            return None;
        }
        Some(CollectionMasks {
            masks: self,
            rules: &self.rules[index],
            // Pass 1 can be given bytes that prove to be no documents of the collection, so only
            // pass 2 adds to these.
            copies: (pass == ForPass::Shred).then(|| &self.copies[collection]),
            hashed_fields: self.word_maps.get(&collection),
        })
    }

    /// Refuses a hashed path that no document has, in any collection that hashes it. Its values
    /// are then likely to stand in clear under another path, and so are their copies.
    pub fn refuse_unseen(&self) -> Result<()> {
        let rules = || self.choices.rules.iter().flatten();
        let is_seen = |rule: &MaskRule| self.sightings.get(&rule.number).map(|it| it.is_seen);
        for (path, rule) in rules() {
            if rule.mask != Mask::Hash || rule.is_optional || is_seen(rule) != Some(false) {
                continue;
            }
            // A more specific rule can have taken all that a pattern matches.
            let pattern = PathRules::new(&[(path.clone(), ())]);
            let is_match = |(other, rule): &(Path, MaskRule)| {
                is_seen(rule) == Some(true) && !pattern.along(other).is_empty()
            };
            if !rules().any(is_match) {
                return Err(Error::Conflict(format!(
                    "the mapping masks `{path}`, but no document has it; correct the path, or give \
                     it optional = true"
                )));
            }
        }
        Ok(())
    }

    /// `None` if it masks nothing.
    pub fn choices(&self) -> Option<&MaskChoices> {
        Some(&self.choices).filter(|choices| !choices.rules.is_empty())
    }

    /// The selection as an output may record it. A query can hold the very values that are masked.
    pub fn sealed(&self, selection: &Selection) -> Selection {
        let mut sealed = selection.clone();
        if self.choices.has_key() {
            for query in &mut sealed.filters {
                *query = self.tokens.key.seal(query);
            }
        }
        sealed
    }

    /// The paths, without arrays, at which pass 2 has masked copies in this collection.
    pub fn paths_of_copies(&self, collection: usize) -> Vec<Path> {
        (self.copies.get(collection)).map_or_else(Vec::new, CopyPaths::paths)
    }

    /// Adds to those the paths of a chunk that pass 1 has masked for pass 2.
    pub fn add_paths_of_copies(&self, collection: usize, paths: &[Path]) {
        for path in paths {
            self.copies[collection].add_path(path.clone());
        }
    }

    /// A text with tokens for the masked values in it.
    fn hide_in_text(&self, text: &str) -> String {
        let (mut words, mut hidden) = (MaskedWords::default(), Vec::new());
        words.find(&self.known, text.as_bytes());
        words.spare(text.as_bytes(), |word| self.field_names.contains(word));
        words.write(&self.tokens, text.as_bytes(), &mut hidden);
        String::from_utf8_lossy(&hidden).into()
    }
}

impl<'m> CollectionMasks<'m> {
    /// The same masks, which note in `copies` where they find copies of masked values.
    pub fn noting(self, copies: &'m CopyPaths) -> Self {
        Self {
            copies: Some(copies),
            ..self
        }
    }

    /// Whether the path is hashed, and has values whose copies are not looked for.
    pub fn has_unsought_values(&self, path: &Path) -> bool {
        let rule = self.rules.along(path).pop();
        let sighting = rule.and_then(|rule| self.masks.sightings.get(&rule.number));
        sighting.is_some_and(|it| it.has_unsought)
    }

    /// Whether the path has a mask, of its own or from a field above it.
    pub fn is_masked(&self, path: &Path) -> bool {
        let rules = self.rules.along(path);
        rules.last().is_some_and(|rule| rule.mask != Mask::Off)
    }
}

impl Transform for CollectionMasks<'_> {
    fn apply(&self, _: u64, document: Value, rewritten: &mut Vec<u8>) -> Result<Change> {
        if DocumentRewriter::run(self, document, rewritten)? {
            Ok(Change::Rewritten)
        } else {
            Ok(Change::Unchanged)
        }
    }
}
