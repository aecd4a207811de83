//! Proposes which columns could refer to which collections, before pass 2.
//!
//! It goes by types, by names, and by the few values of each column that pass 1 sampled. Only a
//! proposed column is watched in pass 2, which keeps the search cheap.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;

use super::name_heuristics::{FieldName, Kin, Suits};
use super::namesakes::Namesakes;
use super::referents::{Referent, ReferentsByValue, holds_keys};
use super::values::Reader;
use super::{ColumnId, PlacedColumn, field_columns};
use crate::error::{Error, Result};
use crate::mapping::{Mapping, Path, References, Step, qualified_name, suggestion};
use crate::plan::{ColumnDraft, InferredSchema, Plan, ReferenceKind};
use crate::profile::Form;
use crate::target::Type;

/// A key that more collections have, as snapshots or tenants do, does not tell which is meant; the
/// name must.
pub(super) const MANY_OWNERS: usize = 16;

/// The most collections that one column is joined with.
pub(super) const MAX_PARENTS: usize = super::join::Among::BITS as usize;

/// A column whose values pass 2 is to show.
pub struct Candidate {
    pub id: ColumnId,
    pub reader: Reader,
    pub kind: ReferenceKind,
    pub hypothesis: Hypothesis,
    pub name: FieldName,
    /// How much a match means.
    pub form: Form,
    /// A document can have several.
    pub repeated: bool,
    pub kin: Option<Kin>,
}

pub enum Hypothesis {
    /// It may refer to any of these.
    Guess(Vec<Parent>),
    /// The mapping says that it refers to this collection.
    Given(usize),
    /// Each row says what it refers to, in these columns beside it.
    DbRef {
        collection: Reader,
        database: Option<Reader>,
    },
    /// It may be a list of its own collection's keys, with this between them.
    Path(u8),
}

#[derive(Debug, Clone, Copy)]
pub struct Parent {
    /// An index into the referents, which for a key is that of its collection.
    pub collection: usize,
    pub suits: Suits,
}

pub struct Proposer<'a> {
    schema: &'a InferredSchema,
    plan: &'a Plan,
    mapping: &'a Mapping,
    /// The collections' keys.
    referents: &'a [Referent],
    /// Those, and then the unique fields.
    pub(super) all_referents: &'a [Referent],
    namesakes: Namesakes,
}

impl<'a> Proposer<'a> {
    pub fn new(
        schema: &'a InferredSchema,
        plan: &'a Plan,
        mapping: &'a Mapping,
        all_referents: &'a [Referent],
    ) -> Self {
        let referents = &all_referents[..plan.collections.len()];
        Self {
            schema,
            plan,
            mapping,
            referents,
            all_referents,
            namesakes: Namesakes::new(referents),
        }
    }

    pub fn candidates(&self, owners: &ReferentsByValue) -> Result<Vec<Candidate>> {
        let each = (0..self.referents.len())
            .into_par_iter()
            .map(|collection| self.of_collection(collection, owners));
        let mut candidates = Vec::new();
        for own in each.collect::<Vec<_>>() {
            candidates.extend(own?);
        }
        Ok(candidates)
    }

    pub(super) fn collection_count(&self) -> usize {
        self.referents.len()
    }

    pub(super) fn draft(&self, id: ColumnId) -> &ColumnDraft {
        &self.schema.collections[id.collection].columns[id.cell]
    }

    fn of_collection(
        &self,
        collection: usize,
        owners: &ReferentsByValue,
    ) -> Result<Vec<Candidate>> {
        let own = &self.referents[collection];
        let columns: Vec<_> = field_columns(self.plan, collection)
            .filter(|placed| holds_keys(&placed.column.shape.ty))
            .collect();
        let chosen = self.chosen(collection, &columns)?;
        let mut candidates = Vec::new();
        let mut left_over = Vec::new();
        for placed in &columns {
            let draft = self.draft(placed.id);
            let repeated = placed.is_repeated();
            let name = self.name_of(&draft.path, own, repeated);
            let kind = match draft.path.0.last() {
                _ if own.key == Some(placed.id) => ReferenceKind::SharedKey,
                Some(Step::Elements | Step::Values) => ReferenceKind::Array,
                _ if name.extended => ReferenceKind::Extended,
                _ => ReferenceKind::Field,
            };
            let mut candidate = Candidate {
                id: placed.id,
                reader: Reader::new(placed.table.row_set, placed.column),
                kind,
                hypothesis: Hypothesis::Guess(Vec::new()),
                form: usual_form(draft),
                kin: name.kin(&own.words, repeated),
                name,
                repeated,
            };
            let hypothesis = match (
                chosen.get(&draft.path),
                dbref(&draft.path, *placed, &columns),
            ) {
                (Some(parent), _) => parent.map(Hypothesis::Given),
                (None, Some(hypothesis)) => {
                    candidate.kind = ReferenceKind::DbRef;
                    Some(hypothesis)
                }
                (None, None) => self
                    .path(&candidate, owners)
                    .or_else(|| self.guess(&candidate, owners))
                    .or_else(|| self.guess_unique_field(&candidate, owners)),
            };
            match hypothesis {
                Some(hypothesis) => candidates.push(Candidate {
                    hypothesis,
                    ..candidate
                }),
                None if !chosen.contains_key(&draft.path) => left_over.push(candidate),
                None => {}
            }
        }
        let twins = self.twins(&candidates, left_over, owners);
        candidates.extend(twins);
        let positions: HashMap<_, _> = columns.iter().map(|placed| placed.id).zip(0..).collect();
        candidates.sort_by_key(|candidate| positions[&candidate.id]);
        Ok(candidates)
    }

    fn name_of(&self, path: &Path, own: &Referent, repeated: bool) -> FieldName {
        let name = FieldName::of(path);
        let names_something = |name: &FieldName| {
            name.kin(&own.words, repeated).is_some()
                || name
                    .suitable_endings()
                    .any(|ending| self.namesakes.has_ending(&ending))
        };
        name.unglued().filter(names_something).unwrap_or(name)
    }

    /// What the mapping says that a collection's paths refer to.
    fn chosen(
        &self,
        collection: usize,
        columns: &[PlacedColumn],
    ) -> Result<HashMap<&Path, Option<usize>>> {
        let own = &self.referents[collection];
        let mut chosen = HashMap::default();
        let references = &self.schema.collections[collection].references;
        for (path, field) in references.iter().filter(|_| own.documents > 0) {
            let conflict = |problem: String| {
                Error::Conflict(format!("{}: in {}, {problem}", field.line, own.name))
            };
            let parent = match &field.references {
                None | Some(References::Search(true)) => continue,
                Some(References::Search(false)) => None,
                Some(References::Collection(name)) => self.resolve(name, own).map_err(conflict)?,
            };
            if !columns
                .iter()
                .any(|placed| placed.column.path.as_ref() == Some(path))
            {
                return Err(conflict(format!(
                    "`{path}` has no column of ids, texts or whole numbers; set `references` on \
                     the path that has, such as `{path}[]` or `{path}._id`"
                )));
            }
            chosen.insert(path, parent);
        }
        Ok(chosen)
    }

    /// The collection that a mapping means. A full mapping may name one that this input lacks.
    fn resolve(&self, name: &str, own: &Referent) -> Result<Option<usize>, String> {
        let qualified = |other: &Referent| qualified_name(other.database.as_deref(), &other.name);
        let find = |test: &dyn Fn(&Referent) -> bool| self.referents.iter().position(test);
        let layers = self.mapping.layers(own.database.as_deref(), &own.name);
        let is_shared = !layers.patterns.is_empty();
        let unqualified = name.split_once('.').map(|(_, rest)| rest);
        // The collections are sorted by database and name.
        let order = |other: &Referent| (&other.database, &*other.name).cmp(&(&own.database, name));
        let found = (self.referents.binary_search_by(order).ok())
            .or_else(|| find(&|other| qualified(other) == name))
            .or_else(|| {
                find(&|other| other.database.is_none() && Some(other.name.as_str()) == unqualified)
            });
        let is_out_of_scope = |other: &Referent| other.is_scoped && other.database != own.database;
        match found {
            Some(parent) if is_out_of_scope(&self.referents[parent]) => Err(format!(
                "nothing outside its union can refer to `{name}`, as its keys repeat between \
                 databases"
            )),
            Some(parent) if self.referents[parent].key.is_some() => Ok(Some(parent)),
            Some(parent) if self.referents[parent].documents == 0 => Ok(None),
            Some(_) => Err(format!(
                "nothing can refer to `{name}`, as no one column holds a key of all its documents"
            )),
            None if self.mapping.entry(own.database.as_deref(), name).is_some() => Ok(None),
            // A pattern can name a collection that only other databases have.
            None if self.referents.iter().any(|other| other.name == name) && is_shared => Ok(None),
            None => {
                let known: Vec<_> = self
                    .referents
                    .iter()
                    .flat_map(|other| [other.name.clone(), qualified(other)])
                    .collect();
                let hint = suggestion(name, known.iter().map(String::as_str));
                Err(format!(
                    "the input has no collection `{name}` to refer to{hint}"
                ))
            }
        }
    }

    fn path(&self, candidate: &Candidate, owners: &ReferentsByValue) -> Option<Hypothesis> {
        let ColumnId { collection, .. } = candidate.id;
        let heads = &self.draft(candidate.id).key_sample.heads;
        let is_own = |head: &&(u128, u8)| {
            owners
                .get(&head.0)
                .is_some_and(|owners| owners.binary_search(&collection).is_ok())
        };
        let separator = self.referents[collection]
            .key
            .and(heads.iter().find(is_own))?
            .1;
        (candidate.name.could_be_path() && !candidate.repeated)
            .then_some(Hypothesis::Path(separator))
    }

    pub(super) fn guess(
        &self,
        candidate: &Candidate,
        owners: &ReferentsByValue,
    ) -> Option<Hypothesis> {
        let own = &self.referents[candidate.id.collection];
        let key_sample = &self.draft(candidate.id).key_sample.values;
        let found: Vec<_> = key_sample
            .iter()
            .filter_map(|sampled| owners.get(&{ sampled.fingerprint }))
            .map(|owners| &owners[..owners.partition_point(|it| *it < self.referents.len())])
            .filter(|owners| !owners.is_empty())
            .collect();
        let hits = |collection: &usize| {
            found
                .iter()
                .filter(|owners| owners.binary_search(collection).is_ok())
                .count()
        };
        // Thousands of collections can have the key 1, so where the name must suit, that is looked
        // up first.
        let must_suit = candidate.form == Form::Small
            || (candidate.form == Form::Plain && !candidate.name.is_id())
            || found.iter().any(|owners| owners.len() > MANY_OWNERS);
        let mut pool: Vec<_> = match must_suit {
            _ if found.is_empty() => return None,
            true => {
                let named = self
                    .namesakes
                    .suited(&candidate.name, self.referents, own, &found);
                let is_in_reach = |other: &usize| {
                    candidate.form != Form::Small || self.referents[*other].database == own.database
                };
                named
                    .into_iter()
                    .chain([candidate.id.collection])
                    .filter(is_in_reach)
                    .collect()
            }
            false => found.iter().copied().flatten().copied().collect(),
        };
        pool.sort_unstable();
        pool.dedup();
        let parent = |collection| {
            Some(Parent {
                collection,
                suits: self.suits(candidate, collection)?,
            })
        };
        let mut parents: Vec<_> = pool
            .into_iter()
            .filter(|other| hits(other) > 0)
            .filter_map(parent)
            .collect();
        // A field that copies each document's own key was sampled at the same documents.
        let fingerprints = |id| {
            self.draft(id)
                .key_sample
                .values
                .iter()
                .map(|sampled| sampled.fingerprint)
        };
        if own.key.is_some_and(|key| {
            candidate.kin.is_none() && fingerprints(key).eq(fingerprints(candidate.id))
        }) {
            parents.retain(|parent| {
                parent.collection != candidate.id.collection || candidate.name.has_subject()
            });
        }
        parents.sort_by_cached_key(|Parent { collection, suits }| {
            let other = &self.referents[*collection];
            (
                other.database != own.database,
                Reverse((*suits, hits(collection), other.documents)),
                *collection,
            )
        });
        // Small numbers cannot choose between two collections that the name suits equally.
        if let ([best, next, ..], Form::Small) = (parents.as_slice(), candidate.form)
            && (best.suits, hits(&best.collection)) == (next.suits, hits(&next.collection))
        {
            return None;
        }
        parents.truncate(MAX_PARENTS);
        (!parents.is_empty()).then_some(Hypothesis::Guess(parents))
    }

    /// How well the names agree, unless they agree too little for values of this form.
    fn suits(&self, candidate: &Candidate, collection: usize) -> Option<Suits> {
        let Candidate {
            id,
            name,
            form,
            kin,
            repeated,
            ..
        } = candidate;
        let own = &self.referents[id.collection];
        let other = &self.referents[collection];
        other.key?;
        let is_own = collection == id.collection;
        let is_near = own.database == other.database;
        if candidate.kind == ReferenceKind::SharedKey {
            let rank = |index: usize| (self.referents[index].documents, Reverse(index));
            let outranks =
                other.words.extends(&own.words).is_none() && rank(collection) > rank(id.collection);
            if !is_near {
                return None;
            }
            return match (own.words.extends(&other.words), form) {
                (Some(true), _) | (Some(_), Form::Plain | Form::Unique) => Some(Suits::Partly),
                (None, Form::Unique) if outranks => Some(Suits::No),
                _ => None,
            };
        }
        let suits = match name.suits(&other.words) {
            _ if is_own && kin.is_some() => Suits::Fully,
            // `orderId` in `orders` is a second name of the same order.
            Suits::Fully if is_own && *form != Form::Unique && !repeated => return None,
            // `typeId` in `products`, and `product_types`.
            Suits::Partly if other.words.extends(&own.words).is_some() => Suits::Fully,
            suits => suits,
        };
        let is_allowed = match form {
            Form::Unique => true,
            Form::Plain if is_near => suits > Suits::No || name.is_id(),
            Form::Plain => suits == Suits::Fully,
            // `sortOrder: 3` is no order, and `batteryLevel: 3` no level.
            Form::Small if suits == Suits::Partly && !name.marked => false,
            // `comments: 12` is a count.
            Form::Small => {
                is_near
                    && suits > Suits::No
                    && (name.marked || *repeated || !name.plural || kin.is_some())
            }
        };
        is_allowed.then_some(suits)
    }
}

/// The form that most sampled keys have.
fn usual_form(column: &ColumnDraft) -> Form {
    let mut forms: Vec<_> = column
        .key_sample
        .values
        .iter()
        .map(|sampled| sampled.form)
        .collect();
    forms.sort_unstable();
    forms.get(forms.len() / 2).copied().unwrap_or(Form::Small)
}

/// The claim of a `$id` that has a `$ref` beside it.
fn dbref(path: &Path, id: PlacedColumn, columns: &[PlacedColumn]) -> Option<Hypothesis> {
    let (_, outer) = path
        .0
        .split_last()
        .filter(|(last, _)| **last == Step::Field("$id".into()))?;
    let beside = |name: &str| {
        let path = Path(outer.to_vec()).then(Step::Field(name.into()));
        let is_it = |placed: &&PlacedColumn| {
            placed.column.path.as_ref() == Some(&path) && placed.column.shape.ty == Type::String
        };
        columns
            .iter()
            .find(is_it)
            .map(|placed| Reader::new(id.table.row_set, placed.column))
    };
    Some(Hypothesis::DbRef {
        collection: beside("$ref")?,
        database: beside("$db"),
    })
}
