//! The columns for the values that the mapping lists none for, as `--mixed` has them.

use super::collection::Inference;
use super::columns::{Naming, Proposal, Wanted};
use super::site::Site;
use crate::document::{Kind, Kinds};
use crate::mapping::{Field, Mixed, TypeName};
use crate::plan::case_style::source_word;
use crate::plan::decision::{Decision, Topic};
use crate::plan::rules::mixed::{
    TypeReading, are_mostly_measures, each_type, one_type, placeholder_column, typed_copies,
};
use crate::plan::rules::retyping::one_column;
use crate::plan::rules::types::groups;
use crate::profile::Node;
use crate::target::Type;

impl Inference<'_> {
    /// Adds columns for `wanted.kinds` to the listed ones. `entry` is the path's own in the
    /// mapping.
    pub(super) fn add_fresh_columns(
        &mut self,
        columns: &mut Vec<Proposal>,
        node: &Node,
        entry: &Field,
        site: &Site,
        wanted: Wanted,
    ) {
        let kinds = wanted.kinds;
        let is_alone = columns.is_empty() && !wanted.has_structure;
        // An entry that lists no kinds is about the field's first column.
        let is_about_first = entry.from.is_none();
        let chosen = entry.chosen_type().filter(|_| is_about_first);
        let is_key = self.key_paths.contains(&site.path);
        let mut fresh = match (&chosen, self.mixed) {
            _ if kinds.is_empty() && is_alone => vec![for_nulls(chosen.as_ref())],
            _ if kinds.is_empty() => return,
            (Some(name), _) if *name != TypeName::Native => vec![untyped(kinds)],
            (None, _) if is_key && columns.is_empty() => as_one(node, kinds),
            (None, Mixed::Text) if columns.is_empty() => as_one(node, kinds),
            (_, Mixed::Auto) if is_alone => self.holding_all(node, site, wanted),
            (_, Mixed::Auto) => self.holding_parts(node, site, kinds),
            _ => self.split(node, site, kinds, columns.len()),
        };
        if self.mixed == Mixed::Auto && wanted.has_structure {
            for column in &mut fresh {
                column.naming = Naming::WithType;
            }
        }
        if is_about_first {
            let mut first = fresh.remove(0);
            first.choice = Field {
                ty: first.choice.ty.or(entry.ty.clone()),
                from: first.choice.from,
                parse: first.choice.parse.or(entry.parse.clone()),
                ..entry.clone()
            };
            columns.insert(0, first);
        }
        columns.append(&mut fresh);
    }

    /// The columns of a field that has no others. The first of them holds every value.
    fn holding_all(&mut self, node: &Node, site: &Site, wanted: Wanted) -> Vec<Proposal> {
        let kinds = wanted.kinds;
        if kinds.is_within(Type::Json.own_kinds()) {
            return vec![untyped(kinds)];
        }
        if kinds.overlaps(Kinds::NESTED) && !wanted.has_strays {
            return with_copies(node, TypeReading::of(Type::Json, kinds));
        }
        let name = source_word(&site.path);
        if let Some(reading) = one_type(node, kinds, &name) {
            let mut columns = vec![proven(&reading)];
            if !reading.placeholders.is_empty() {
                let choice = placeholder_column(reading.placeholders);
                columns.push(Proposal::new(choice, reading.placeholders));
                let what =
                    "has placeholders such as \"\" or \"n/a\", which stand in a column beside it";
                self.decide(Decision::new(Topic::Placeholders, &site.path, what));
            }
            return columns;
        }
        let mut columns = with_copies(node, TypeReading::of(Type::String, kinds));
        let mut what =
            "has values that no one type holds, so it is text, with a copy for each other type";
        let mut topic = Topic::Type;
        if are_mostly_measures(node, kinds) {
            columns[0].naming = Naming::AsText;
            what = "is mostly numbers or dates, but no one type holds all, so no column has its \
                    plain name";
            topic = Topic::NoPlainColumn;
        } else if columns.len() == 1 {
            what = "has a few subdocuments or arrays, which stand in its text column as JSON";
            topic = Topic::Json;
        }
        let mut decision = Decision::new(topic, &site.path, what);
        if let Some(entry) = one_column(node, kinds, &name) {
            decision = decision.or_map(entry);
        }
        self.decide(decision);
        columns
    }

    /// The columns of the values that stand beside a field's tables or listed columns.
    fn holding_parts(&mut self, node: &Node, site: &Site, kinds: Kinds) -> Vec<Proposal> {
        let what =
            "has values of different shapes, so its scalars stand in columns named by their type";
        self.decide(Decision::new(Topic::Shapes, &site.path, what));
        let mut columns: Vec<_> = each_type(node, kinds).iter().map(proven).collect();
        if kinds.overlaps(Kinds::NESTED) {
            columns.push(untyped(kinds & Kinds::NESTED));
        }
        columns
    }

    /// A column for each type, of which the most frequent has the plain name.
    fn split(&mut self, node: &Node, site: &Site, kinds: Kinds, listed: usize) -> Vec<Proposal> {
        let columns: Vec<_> = groups(node, kinds).into_iter().map(untyped).collect();
        if listed + columns.len() > 1 {
            let what = "has several types, so it has a column for each";
            let otherwise = "--mixed auto gives one column that holds them all";
            self.decide(Decision::new(Topic::Shapes, &site.path, what).or(otherwise));
        }
        columns
    }
}

/// A column whose type follows from its kinds, unless the mapping names one.
fn untyped(kinds: Kinds) -> Proposal {
    Proposal::new(Field::default(), kinds)
}

fn proven(reading: &TypeReading) -> Proposal {
    Proposal {
        proven: Some(reading.dates),
        ..Proposal::new(reading.to_field(), reading.from)
    }
}

/// The column of a field that is always null: text, unless the mapping names a type.
fn for_nulls(chosen: Option<&TypeName>) -> Proposal {
    let own = match chosen {
        Some(TypeName::Exactly(ty)) => ty.own_kinds().iter().last(),
        _ => None,
    };
    untyped(own.unwrap_or(Kind::String).into())
}

/// One column for all scalars, and one for all subdocuments and arrays.
fn as_one(node: &Node, kinds: Kinds) -> Vec<Proposal> {
    if groups(node, kinds).len() == 1 {
        return vec![untyped(kinds)];
    }
    let parts = [kinds & Kinds::SCALARS, kinds & Kinds::NESTED].into_iter();
    parts.filter(|part| !part.is_empty()).map(untyped).collect()
}

/// A text or JSON column, and a typed copy for each other type in it.
fn with_copies(node: &Node, holder: TypeReading) -> Vec<Proposal> {
    let mut columns = vec![proven(&holder)];
    for copy in typed_copies(node, holder.from, &holder.ty) {
        let mut column = proven(&copy);
        column.choice.copy = true;
        columns.push(column);
    }
    columns
}
