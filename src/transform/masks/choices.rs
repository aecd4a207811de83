//! Which paths of which collections are masked. `routes.json` keeps this for `verify`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::key::MaskKey;
use crate::error::{Error, Result};
use crate::mapping::{CollectionMapping, Field, Mapping, Mask, Path, PathRules, Spelling, Step};
use crate::source::{Input, Selection, qualified_name};

/// The mask of one path, which holds for all values below it that have none of their own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MaskRule {
    pub mask: Mask,
    /// The further spellings of its dates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parse: Vec<Spelling>,
    /// Its path has `**`, and so meets flags of the same name, such as `notify.email`.
    #[serde(default)]
    pub is_anywhere: bool,
    /// The mapping says that the keys of its subdocuments are data.
    #[serde(default)]
    pub is_map: bool,
    /// No document need have its path.
    #[serde(skip)]
    pub is_optional: bool,
    /// The number of its path among those of the run. [`super::Masks`] gives it.
    #[serde(skip)]
    pub number: usize,
}

/// The masks of a run. It holds neither the key nor a value.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MaskChoices {
    /// Tells the key from another. `None` if the run had no use for one.
    key_check: Option<String>,
    /// Each distinct list of rules, the most specific rule first.
    pub(super) rules: Vec<Vec<(Path, MaskRule)>>,
    /// For each collection of the output, an index into `rules`.
    pub(super) collections: Vec<usize>,
    /// The same for those with hashed fields that the selection leaves out. Their very names can
    /// be private, so they stand here as tokens.
    unread: BTreeMap<String, usize>,
    /// The paths that the mapping lists within hashed fields. Their names stay, so that a pinned
    /// mapping's columns are filled whatever other keys stand beside them.
    #[serde(default)]
    pub(super) within_hashed: BTreeSet<Path>,
}

impl MaskChoices {
    /// `None` if the mapping masks nothing of the input. `names` are the output's collections.
    pub fn new<'n>(
        mapping: &Mapping,
        names: impl Iterator<Item = (Option<&'n str>, &'n str)>,
        input: &Input,
        key: Option<&MaskKey>,
    ) -> Result<Option<Self>> {
        if !mapping.protects() {
            return Ok(None);
        }
        let mut choices = Self::default();
        for (database, name) in names {
            let chosen = mapping.choices(database, name);
            let rules = rules_of(&chosen);
            if has_hash(&rules) {
                let masks = PathRules::new(&rules);
                let is_hashed = |path: &&Path| mask_along(&masks, path, Mask::Hash).is_some();
                let listed = chosen.fields.keys().filter(is_hashed);
                choices.within_hashed.extend(listed.cloned());
            }
            let index = choices.add(rules);
            choices.collections.push(index);
        }
        let mut unread = Vec::new();
        for (database, name) in input.unread() {
            // What the mapping says of a union holds for its members that are left out too.
            let union = database.and_then(|database| input.union_of(database));
            let mut rules = Vec::new();
            if union.is_some() {
                rules = rules_of(&mapping.choices(union, name));
            }
            rules.extend(rules_of(&mapping.choices(database, name)));
            if has_hash(&rules) {
                unread.push((database, name, choices.add(rules)));
            }
        }
        // Where nothing is hashed, a key that is at hand still keeps the queries secret.
        let key = match MaskKey::given_or_in_environment(key) {
            found if choices.rules.iter().any(|rules| has_hash(rules)) => {
                Some(found?.ok_or_else(MaskKey::missing)?)
            }
            found if input.is_filtered() => found?,
            _ => None,
        };
        if let Some(key) = key {
            choices.key_check = Some(key.check_value());
            for (database, name, index) in unread {
                choices
                    .unread
                    .insert(name_token(&key, database, name), index);
            }
        }
        let masks_any = choices.rules.iter().any(|rules| !rules.is_empty());
        Ok((masks_any || choices.has_key()).then_some(choices))
    }

    fn add(&mut self, rules: Vec<(Path, MaskRule)>) -> usize {
        let known = self.rules.iter().position(|known| *known == rules);
        known.unwrap_or_else(|| {
            self.rules.push(rules);
            self.rules.len() - 1
        })
    }

    pub(super) fn has_key(&self) -> bool {
        self.key_check.is_some()
    }

    /// The paths that have a mask, in any collection.
    pub fn masked_paths(&self) -> impl Iterator<Item = &Path> {
        let rules = self.rules.iter().flatten();
        rules
            .filter(|(_, rule)| rule.mask != Mask::Off)
            .map(|(path, _)| path)
    }

    /// Undoes [`super::Masks::sealed`].
    pub fn unseal(&self, selection: &mut Selection, key: Option<&MaskKey>) -> Result<()> {
        let key = self.key(key)?;
        for query in selection.filters.iter_mut().filter(|_| self.has_key()) {
            let damaged = || Error::Input("routes.json is damaged; convert the input again".into());
            *query = key.unseal(query).ok_or_else(damaged)?;
        }
        Ok(())
    }

    /// The key that these choices were made with.
    pub(super) fn key(&self, given: Option<&MaskKey>) -> Result<MaskKey> {
        let Some(check) = &self.key_check else {
            return Ok(MaskKey::public());
        };
        let key = MaskKey::given_or_in_environment(given)?.ok_or_else(MaskKey::missing)?;
        if key.check_value() != *check {
            return Err(Error::Conflict(
                "the output was masked with another key; give the one that `convert` had".into(),
            ));
        }
        Ok(key)
    }

    /// The index of the rules of a collection that the selection leaves out, if it has any.
    pub(super) fn of_unread(
        &self,
        key: &MaskKey,
        database: Option<&str>,
        name: &str,
    ) -> Option<usize> {
        self.unread.get(&name_token(key, database, name)).copied()
    }
}

fn name_token(key: &MaskKey, database: Option<&str>, name: &str) -> String {
    const_hex::encode(&key.hash(qualified_name(database, name).as_bytes())[16..])
}

pub(super) fn has_hash(rules: &[(Path, MaskRule)]) -> bool {
    rules.iter().any(|(_, rule)| rule.mask == Mask::Hash)
}

pub(super) fn rules_of(choices: &CollectionMapping) -> Vec<(Path, MaskRule)> {
    let rule = |mask, field: &Field| {
        let columns = [field].into_iter().chain(&field.also);
        let spellings = columns.flat_map(Field::spellings).cloned();
        let parse = spellings.filter(|_| mask == Mask::Year).collect();
        MaskRule {
            mask,
            parse,
            is_anywhere: false,
            is_map: mask == Mask::Hash && field.map == Some(true),
            is_optional: field.optional,
            number: 0,
        }
    };
    let mut rules = choices.rules(|field| Some(rule(field.mask?, field)));
    for (path, rule) in &mut rules {
        rule.is_anywhere = path.0.contains(&Step::Anywhere);
    }
    // A field can say how its dates are spelled, or that it is a map, and leave its mask to a
    // pattern or its parent.
    let masks = PathRules::new(&rules);
    for (path, field) in &choices.fields {
        let own = rule(Mask::Year, field);
        let is_cut = mask_along(&masks, path, Mask::Year).is_some();
        if is_cut && field.mask.is_none() && !own.parse.is_empty() {
            rules.insert(0, (path.clone(), own));
        }
    }
    for (path, is_map) in choices.rules(|field| field.map.filter(|_| field.mask.is_none())) {
        if is_map && let Some(hash) = mask_along(&masks, &path, Mask::Hash) {
            let of_map = MaskRule {
                is_map: true,
                is_optional: true,
                ..hash.clone()
            };
            rules.insert(0, (path, of_map));
        }
    }
    rules
}

/// The rule that holds at the path, if it has this mask.
fn mask_along<'r>(rules: &'r PathRules<MaskRule>, path: &Path, mask: Mask) -> Option<&'r MaskRule> {
    rules.along(path).pop().filter(|rule| rule.mask == mask)
}
