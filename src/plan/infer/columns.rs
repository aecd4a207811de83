//! The columns that take a path's values whole.

use super::key::grown_key;
use super::types::{decimal_type, groups, has_known_digits, int_type, natural_type, widened};
use super::{At, Inference, Pins};
use crate::document::{Kind, Kinds};
use crate::mapping::{Field, Mixed, Nested, TypeName};
use crate::plan::hints::Hint;
use crate::plan::names::generated;
use crate::plan::routes::{CellId, Subtype};
use crate::plan::schema::{Claim, Name, Purpose};
use crate::profile::{Flags, Node};
use crate::target::Type;

/// What one path needs columns for.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    /// The kinds seen that go to no table.
    pub kinds: Kinds,
    /// The nested kinds that columns hold whole.
    pub whole: Kinds,
    /// Whether a new column for those should be a list or struct.
    pub native: bool,
    /// The path has tables, so it needs no column just to be there.
    pub has_tables: bool,
}

impl Inference<'_> {
    pub(super) fn columns(
        &mut self,
        node: &Node,
        hint: &Hint,
        at: &At,
        wanted: Wanted,
    ) -> Vec<CellId> {
        let no_choice = Field::default();
        let is_listed_key = self.is_updating() && self.key_paths.contains(&at.path);
        let key = is_listed_key
            .then(|| grown_key(hint.choice, node))
            .flatten();
        let mut planned = match &key {
            Some(key) => vec![(key, key.from.unwrap_or_default())],
            None => self.listed_columns(node, hint, wanted),
        };
        let left = planned
            .iter()
            .fold(wanted.kinds, |left, (_, kinds)| left.minus(*kinds));
        let is_closed = at.closed && hint.layout().is_none();
        if is_closed && at.copy && !left.is_empty() {
            self.schema.outgrown_copies.insert(at.path.clone());
        }
        let left = if is_closed { Kinds::NONE } else { left };
        let choice = hint.choice;
        let as_one = self.options.mixed == Some(Mixed::Text) || self.key_paths.contains(&at.path);
        let mut fresh = match (&choice.ty, choice.from) {
            _ if left.is_empty() => Vec::new(),
            (Some(TypeName::Native), None) => groups(node, left),
            (Some(_), None) => vec![left],
            _ if as_one && (planned.is_empty() && groups(node, left).len() > 1) => {
                [left & Kinds::SCALARS, left & Kinds::NESTED]
                    .into_iter()
                    .filter(|kinds| !kinds.is_empty())
                    .collect()
            }
            _ => groups(node, left),
        };
        if planned.is_empty() && fresh.is_empty() && !wanted.has_tables && !at.closed {
            let ty = if let Some(TypeName::Exactly(ty)) = &choice.ty {
                ty
            } else {
                &Type::String
            };
            fresh.push(ty.own_kinds().iter().last().unwrap_or(Kind::String).into());
        }
        if choice.from.is_none() && !fresh.is_empty() {
            planned.insert(0, (choice, fresh.remove(0)));
        }
        let is_split = !fresh.is_empty();
        planned.extend(fresh.into_iter().map(|kinds| (&no_choice, kinds)));

        let mut cells = Vec::new();
        for (choice, kinds) in planned {
            let ty = self.column_type(node, hint, choice, kinds, at, wanted.native);
            let name = match cells.first() {
                None => Name::new(&choice.column, hint.choice.line, at.label.clone(), at.claim),
                Some(first) => Name::new(
                    &choice.column,
                    hint.choice.line,
                    generated(ty.name(), self.case),
                    Claim::After(*first),
                ),
            };
            cells.push(self.value_cell(node, choice, at, Purpose::Value, name, (ty, kinds)));
        }
        if is_split {
            let types: Vec<_> = cells
                .iter()
                .map(|cell| self.schema.shredding.cells[*cell].ty.name())
                .collect();
            let what = format!(
                "has several types, so it has a column for each: {}",
                types.join(", ")
            );
            self.decide(&at.path, what, "--mixed text gives one text column");
        }
        cells
    }

    /// The mapping's columns that name their kinds, with the kinds that they take now.
    fn listed_columns<'m>(
        &self,
        node: &Node,
        hint: &Hint<'m>,
        wanted: Wanted,
    ) -> Vec<(&'m Field, Kinds)> {
        let (mut free, mut listed) = (
            Kinds::VALUES.minus(Kinds::NESTED.minus(wanted.whole)),
            Vec::new(),
        );
        let unlisted = wanted.kinds.minus(hint.held());
        for (choice, from) in hint.listed_columns() {
            let mut kinds = from & free;
            // A new kind joins the column that it would have shared from the start.
            if self.pins == Pins::Extend && !kinds.is_empty() {
                let joined = kinds
                    | groups(node, kinds | (unlisted & free))
                        .into_iter()
                        .find(|group| kinds.is_within(*group))
                        .unwrap_or(kinds);
                let own = |name: &TypeName| matches!(name, TypeName::Exactly(ty) if joined.is_within(ty.own_kinds()));
                kinds = if choice.ty.as_ref().is_some_and(own) {
                    joined
                } else {
                    kinds
                };
            }
            free = free.minus(kinds);
            listed.extend((!kinds.is_empty()).then_some((choice, kinds)));
        }
        listed
    }

    fn column_type(
        &mut self,
        node: &Node,
        hint: &Hint,
        choice: &Field,
        kinds: Kinds,
        at: &At,
        native: bool,
    ) -> Type {
        let nested = kinds.overlaps(Kinds::NESTED);
        let listed_native = choice.ty == Some(TypeName::Native) && choice.from.is_some();
        match (&choice.ty, hint.named_layout().filter(|_| nested)) {
            (None, _) if nested && self.key_paths.contains(&at.path) => Type::String,
            (_, Some(Nested::Json)) => Type::Json,
            (_, Some(Nested::Native)) | (Some(TypeName::Native), _) if nested => self
                .native_type(node, kinds, hint, at, listed_native)
                .unwrap_or(Type::Json),
            (None, _) if nested && native => self
                .native_type(node, kinds, hint, at, false)
                .unwrap_or(Type::Json),
            _ => self.scalar_type(node, choice, kinds),
        }
    }

    pub(super) fn scalar_type(&self, node: &Node, choice: &Field, kinds: Kinds) -> Type {
        match &choice.ty {
            Some(TypeName::Exactly(ty)) if self.is_updating() => widened(ty.clone(), node, kinds),
            Some(TypeName::Exactly(ty)) => ty.clone(),
            Some(TypeName::AnyInt) => int_type(node, kinds),
            Some(TypeName::AnyDecimal) => decimal_type(node, kinds),
            Some(TypeName::Native) | None => natural_type(node, kinds),
        }
    }

    /// Adds a column that takes values of the given kinds as the given type.
    pub(super) fn value_cell(
        &mut self,
        node: &Node,
        choice: &Field,
        at: &At,
        purpose: Purpose,
        name: Name,
        (ty, kinds): (Type, Kinds),
    ) -> CellId {
        if choice.ty == Some(TypeName::AnyDecimal) && !has_known_digits(node, kinds) {
            let what = format!(
                "is {}, as only decimals and integers show their digits",
                TypeName::from(&ty)
            );
            self.decide(
                &at.path,
                what,
                "type = \"decimal(P,S)\" in a mapping sets them",
            );
        }
        if at.copy && widened(ty.clone(), node, kinds) != ty {
            self.schema.outgrown_copies.insert(at.path.clone());
        }
        let cell = self.add_cell(at, purpose, name, ty.clone());
        let column = &mut self.schema.columns[cell];
        column.extremes = node.extremes(kinds);
        column.witnesses = node.witnesses.only(kinds);
        column.count = node.count(kinds);
        column.choice = Field {
            also: Vec::new(),
            pair: Vec::new(),
            ..choice.clone()
        };
        if ty.is_native() {
            column.gaps = super::native::gaps(node, kinds, at.rows);
        }
        if kinds.has(Kind::Document) && self.key_paths.contains(&at.path) {
            column.extremes.longest_json = self.longest_json_key;
        }
        let subtype = (ty == Type::Binary).then(|| self.subtype(node, choice, kinds, at, cell));
        let spec = &mut self.schema.shredding.cells[cell];
        spec.from = kinds;
        spec.subtype = subtype;
        spec.length = choice.length.filter(|_| ty == Type::String);
        spec.required = choice.not_null;
        if kinds.has(Kind::Binary) && node.flags.has(Flags::LEGACY_UUID) {
            let what =
                "has UUIDs of subtype 3, which stay binary, as nothing records their byte order"
                    .into();
            self.decide(
                &at.path,
                what,
                "--legacy-uuid python|java|csharp reads them as UUIDs",
            );
        }
        cell
    }

    fn subtype(
        &mut self,
        node: &Node,
        choice: &Field,
        kinds: Kinds,
        at: &At,
        cell: CellId,
    ) -> Subtype {
        let varies = node.flags.has(Flags::VARIED_SUBTYPE)
            || (kinds & node.kinds()).overlaps(Kinds::of(&[Kind::Uuid, Kind::Vector]))
            || choice
                .subtype
                .zip(node.subtype)
                .is_some_and(|(listed, seen)| listed != seen);
        match choice.subtype.filter(|_| at.closed) {
            Some(listed) => Subtype::Always(listed),
            None if !varies && choice.subtype_column.is_none() => {
                Subtype::Always(choice.subtype.or(node.subtype).unwrap_or(0))
            }
            None => {
                let name = Name::new(
                    &choice.subtype_column,
                    choice.line,
                    generated("subtype", self.case),
                    Claim::After(cell),
                );
                Subtype::Cell(self.add_cell(at, Purpose::Subtype, name, Type::INT32))
            }
        }
    }
}
