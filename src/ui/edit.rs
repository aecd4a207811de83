//! The page's edits, as changes to a mapping. They keep it as sparse as it was.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::draft::Draft;
use super::edit_targets::{EditTarget, EditTargets, Layout, NamedPart};
use crate::document::{Kind, Kinds};
use crate::error::{Error, Result};
use crate::mapping::qualified_name;
use crate::mapping::{
    Case, CollectionMapping, Field, Mapping, Nested, Path, PathRules, Step, TypeName,
};
use crate::plan::{
    Namespace, OnDrift, Profiled, Shredding, Source, TREE_COLUMNS, Table, generated, infer,
};
use crate::target::Type;

/// In each, `None` goes back to what is inferred.
#[derive(Debug, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Edit {
    /// `table` is the name of the table that it is, or is a column of.
    Rename {
        spot: EditTarget,
        table: String,
        name: Option<String>,
    },
    Type {
        spot: EditTarget,
        name: Option<String>,
    },
    /// A type as this target spells it.
    SqlType {
        spot: EditTarget,
        sql: String,
    },
    Length {
        spot: EditTarget,
        /// As typed; empty for none.
        length: String,
    },
    NotNull {
        spot: EditTarget,
        on: bool,
    },
    /// One text column for all the scalar types of a path.
    Merge {
        path: Path,
    },
    /// The better type that the path is offered.
    Adopt {
        path: Path,
    },
    Key {
        path: Path,
        on: bool,
    },
    Keep {
        path: Path,
        on: bool,
    },
    Layout {
        path: Path,
        layout: Layout,
    },
    Nested {
        nested: Nested,
    },
    Case {
        case: Case,
    },
}

/// The draft's mapping with one edit to the collection at `place`.
pub fn apply(edit: Edit, draft: &Draft, place: usize, profiled: &Profiled) -> Result<Mapping> {
    let mut mapping = draft.mapping.clone();
    let (database, collection) = (profiled.database.as_deref(), &profiled.name);
    let name = mapping.entry(database, collection).map_or_else(
        || qualified_name(database, collection),
        |(name, _)| name.clone(),
    );
    let shredding = draft.schema.collections[place].shredding();
    let entry = mapping.collections.entry(name.clone()).or_default();
    let mut editor = Editor {
        entry,
        draft,
        place,
        profiled,
        shredding,
        spots: EditTargets::new(shredding),
    };
    match edit {
        Edit::Rename { spot, table, name } => editor.rename(&spot, &table, name)?,
        Edit::Type { spot, name } => editor.retype(
            &spot,
            name.map(TypeName::try_from)
                .transpose()
                .map_err(Error::Conflict)?,
        )?,
        Edit::SqlType { spot, sql } => {
            _ = editor
                .column(&spot)?
                .sql_type
                .insert(draft.plan.target, sql)
        }
        Edit::Length { spot, length } => editor.column(&spot)?.length = parse_length(&length)?,
        Edit::NotNull { spot, on } => editor.column(&spot)?.not_null = on.then_some(true),
        Edit::Merge { path } => editor.merge(&path)?,
        Edit::Adopt { path } => editor.adopt(&path)?,
        Edit::Key { path, on } => editor.set_key(path, on),
        Edit::Keep { path, on: true } => editor.keep(&path)?,
        Edit::Keep { path, on: false } => editor.drop(path),
        Edit::Layout { path, layout } => editor.set_layout(&path, layout)?,
        Edit::Nested { nested } => {
            mapping.options.nested = Some(nested).filter(|it| *it != Nested::default())
        }
        Edit::Case { case } => {
            mapping.check_case(Some(case))?;
            mapping.options.case = Some(case).filter(|it| *it != Case::default());
        }
    }
    let entry = &mut mapping.collections[&name];
    entry
        .fields
        .retain(|_, field| entry.pinned || *field != Field::default());
    if *entry == CollectionMapping::default() {
        mapping.collections.shift_remove(&name);
    }
    Ok(mapping)
}

struct Editor<'a> {
    entry: &'a mut CollectionMapping,
    draft: &'a Draft,
    place: usize,
    profiled: &'a Profiled,
    shredding: &'a Shredding,
    spots: EditTargets,
}

impl Editor<'_> {
    fn field(&mut self, path: &Path) -> &mut Field {
        self.entry.fields.entry(path.clone()).or_default()
    }

    /// The choices for a column that holds values. Where a path has more than that column, its
    /// columns are first listed with their kinds, so that a choice for one leaves the others as
    /// they are.
    fn column(&mut self, spot: &EditTarget) -> Result<&mut Field> {
        let routed = self.spots.paths.get(&spot.path).ok_or_else(gone)?;
        let field = self.entry.fields.entry(spot.path.clone()).or_default();
        let own = match spot.slot {
            NamedPart::Value(index) | NamedPart::Subtype(index) | NamedPart::Offset(index) => {
                *routed.values.get(index).ok_or_else(gone)?
            }
            NamedPart::Pair(index @ ..2) => {
                field.pair.resize_with(2, Field::default);
                return Ok(&mut field.pair[index]);
            }
            _ => return Err(gone()),
        };
        let is_alone = !routed.branches || self.shredding.cells[own].from.overlaps(Kinds::NESTED);
        if field.from.is_none() && routed.values.len() == 1 && is_alone {
            return Ok(field);
        }
        let drafts = &self.draft.schema.collections[self.place].columns;
        let listed = |cell: usize| drafts[cell].as_listed(&self.shredding.cells[cell]);
        if field.from.is_none() {
            let first = listed(routed.values[0]);
            field.column = field.column.take().or(first.column);
            (field.ty, field.from, field.parse) = (first.ty, first.from, first.parse);
        }
        for other in routed.values[1..].iter().map(|cell| listed(*cell)) {
            if !field.also.iter().any(|choice| choice.is_column_of(&other)) {
                field.also.push(other);
            }
        }
        if own == routed.values[0] {
            return Ok(field);
        }
        let own = listed(own);
        field
            .also
            .iter_mut()
            .find(|choice| choice.is_column_of(&own))
            .ok_or_else(gone)
    }

    fn rename(&mut self, spot: &EditTarget, table: &str, name: Option<String>) -> Result<()> {
        let table = self
            .draft
            .tables(self.place)
            .iter()
            .find(|found| found.name == table)
            .ok_or_else(gone)?;
        name.iter()
            .try_for_each(|name| self.refuse_taken(spot, table, name))?;
        let rename_key = |keys: &mut BTreeMap<String, String>, usual: &String| match name.clone() {
            Some(name) if name != *usual => _ = keys.insert(usual.clone(), name),
            _ => _ = keys.remove(usual),
        };
        let path = &spot.path;
        match &spot.slot {
            NamedPart::Key(usual) if path.is_root() => rename_key(&mut self.entry.keys, usual),
            NamedPart::Key(usual) => rename_key(&mut self.field(path).keys, usual),
            NamedPart::Value(_) | NamedPart::Pair(_) => self.column(spot)?.column = name,
            NamedPart::Subtype(_) => self.column(spot)?.subtype_column = name,
            NamedPart::Offset(_) => self.column(spot)?.offset_column = name,
            NamedPart::OfTree(index) => {
                let usual = TREE_COLUMNS.get(*index).ok_or_else(gone)?;
                let usual = generated(usual, self.draft.mapping.options.case.unwrap_or_default());
                rename_key(&mut self.field(path).keys, &usual);
            }
            NamedPart::MapKey => self.field(path).key_column = name,
            // In a pinned collection, these are there because they are named.
            _ if name.is_none() && self.entry.pinned => {
                return Err(Error::Conflict("this needs a name".into()));
            }
            NamedPart::Table if path.is_root() => self.entry.table = name,
            NamedPart::Table => self.field(path).table = name,
            NamedPart::ObjectTable => self.field(path).object_table = name,
            NamedPart::FieldsTable => self.field(path).fields_table = name,
            NamedPart::Count => self.field(path).count_column = name,
            NamedPart::MapCount => self.field(path).map_count_column = name,
            NamedPart::IsArray => self.field(path).is_array_column = name,
        }
        Ok(())
    }

    /// The planner would let an inferred name give way, which is not what someone who renames
    /// expects.
    fn refuse_taken(&self, spot: &EditTarget, table: &Table, name: &str) -> Result<()> {
        let cell = self.spots.cell(spot);
        let (what, taken) =
            if let NamedPart::Table | NamedPart::ObjectTable | NamedPart::FieldsTable = spot.slot {
                let mut others = self
                    .draft
                    .plan
                    .tables
                    .iter()
                    .filter(|it| it.schema == table.schema && it.name != table.name);
                (
                    "a table".into(),
                    others.any(|other| Namespace::clash(&other.name, name)),
                )
            } else {
                let usual = self.draft.schema.usual_key_names(self.place, table);
                let is_own = |index: usize, source| match &spot.slot {
                    NamedPart::Key(own) => usual.get(index) == Some(own),
                    _ => cell.map(Source::Cell) == Some(source),
                };
                let mut others = table
                    .columns
                    .iter()
                    .enumerate()
                    .filter(|(index, it)| !is_own(*index, it.source));
                (
                    format!("a column of {}", table.name),
                    others.any(|(_, other)| Namespace::clash(&other.name, name)),
                )
            };
        if taken {
            Err(Error::Conflict(format!(
                "`{name}` is already {what}; choose another name"
            )))
        } else {
            Ok(())
        }
    }

    fn retype(&mut self, spot: &EditTarget, name: Option<TypeName>) -> Result<()> {
        let target = self.draft.plan.target;
        let column = self.column(spot)?;
        column.sql_type.remove(&target);
        column.length.take_if(|_| {
            name.as_ref()
                .is_some_and(|name| *name != TypeName::Exactly(Type::String))
        });
        // Spellings and rounding belong to the type that they were chosen for.
        let is_same_sort = matches!((&column.ty, &name), (Some(old), Some(new)) if old.is_decimal() && new.is_decimal());
        if !is_same_sort {
            (column.parse, column.round) = (None, None);
        }
        column.ty = name;
        Ok(())
    }

    fn merge(&mut self, path: &Path) -> Result<()> {
        let cells = &self.spots.paths.get(path).ok_or_else(gone)?.values;
        let kinds = cells.iter().fold(Kinds::NONE, |kinds, cell| {
            kinds | self.shredding.cells[*cell].from
        });
        let field = self.field(path);
        (field.from, field.ty) = (
            Some(kinds & Kinds::SCALARS),
            Some(TypeName::Exactly(Type::String)),
        );
        (field.parse, field.round) = (None, None);
        field.sql_type.clear();
        field.also.clear();
        self.repin(path)
    }

    fn adopt(&mut self, path: &Path) -> Result<()> {
        let fields = &self.draft.views[self.place].fields;
        let view = fields
            .iter()
            .find(|field| field.path == *path)
            .ok_or_else(gone)?;
        let better = view.could_be.as_ref().ok_or_else(gone)?;
        let kinds = view.types.iter().map(|share| share.kind).collect();
        let is_pinned = self.entry.pinned;
        let field = self.field(path);
        *field = Field {
            column: field.column.take().filter(|_| field.also.is_empty()),
            from: Some(kinds).filter(|_| is_pinned),
            not_null: field.not_null,
            ..better.clone()
        };
        self.repin(path)
    }

    fn set_key(&mut self, path: Path, on: bool) {
        let mut key = self.draft.key(self.place);
        key.retain(|part| *part != path);
        key.extend(on.then_some(path));
        self.entry.primary_key = Some(key);
    }

    fn drop(&mut self, path: Path) {
        self.entry
            .primary_key
            .iter_mut()
            .for_each(|key| key.retain(|part| !part.0.starts_with(&path.0)));
        self.field(&path).drop = Some(true);
    }

    /// Takes a drop back, or gives a place to what a pinned collection has none for.
    fn keep(&mut self, path: &Path) -> Result<()> {
        let is_same = |other: &Path| other.through_arrays().eq(path.through_arrays());
        self.entry
            .fields
            .iter_mut()
            .filter(|(other, _)| is_same(other))
            .for_each(|(_, field)| (field.drop, field.optional) = (None, false));
        let Profiled { database, name, .. } = self.profiled;
        let choices = self.draft.mapping.choices(database.as_deref(), name);
        let mut rules = choices.rules(|field| field.drop);
        rules.retain(|(other, _)| !is_same(other) || !self.entry.fields.contains_key(other));
        // A pattern's drop gives way only to an explicit `false`.
        if PathRules::new(&rules).along(path).last() == Some(&&true) {
            self.field(path).drop = Some(false);
        }
        self.repin(path)
    }

    fn set_layout(&mut self, path: &Path, layout: Layout) -> Result<()> {
        let routed = self.spots.paths.get(path).ok_or_else(gone)?;
        let fields = &self.draft.views[self.place].fields;
        let has_documents = fields
            .iter()
            .any(|field| field.path == *path && field.count(Kind::Document.into()) > 0);
        let was_map = fields
            .iter()
            .any(|field| field.path == path.then(Step::Values));
        let (nested, map) = match layout {
            Layout::Table => (Nested::Tables, (was_map && has_documents).then_some(false)),
            Layout::Flatten => (Nested::Flatten, (was_map && has_documents).then_some(false)),
            Layout::Map => (Nested::Tables, Some(true)),
            Layout::Json => (Nested::Json, None),
            Layout::Native => (Nested::Native, None),
        };
        let was_whole = matches!(routed.layout, Some(Layout::Json | Layout::Native));
        let at = self
            .entry
            .fields
            .keys()
            .position(|other| other.0.starts_with(&path.0));
        let old = self.entry.fields.shift_remove(path).unwrap_or_default();
        let map = map.or(old.map.filter(|map| !map));
        let mut field = Field {
            layout: Some(nested),
            map,
            keys: old.keys.clone(),
            ..Field::default()
        };
        if !was_whole && old.from.is_some() {
            // Its scalars keep their columns.
            field = Field {
                layout: Some(nested),
                map,
                pair: Vec::new(),
                lone: None,
                ..old
            };
        } else if !was_whole && routed.layout != Some(Layout::Flatten) && nested == Nested::Tables {
            field.table = old.table;
        }
        // What was chosen below a map does not apply to a subdocument's fields, nor the other way
        // round.
        let pinned = self.entry.pinned;
        let is_void = |below: &[Step]| match below.first() {
            _ if pinned => true,
            Some(Step::Field(_)) => layout == Layout::Map,
            Some(Step::Values) => matches!(layout, Layout::Table | Layout::Flatten),
            _ => false,
        };
        self.entry.fields.retain(|other, choice| {
            choice.is_dropped() || !other.0.strip_prefix(&path.0[..]).is_some_and(is_void)
        });
        let end = self.entry.fields.len();
        self.entry
            .fields
            .shift_insert(at.map_or(end, |at| at.min(end)), path.clone(), field);
        self.repin(path)
    }

    /// A pinned collection must list all that has a place, so this lists what the planner now
    /// infers for a path.
    fn repin(&mut self, path: &Path) -> Result<()> {
        if !self.entry.pinned {
            return Ok(());
        }
        let options = self.draft.mapping.options.clone();
        let name = qualified_name(self.profiled.database.as_deref(), &self.profiled.name);
        let alone = Mapping {
            options,
            collections: [(name, self.entry.clone())].into(),
            ..Mapping::default()
        };
        let schema = infer(
            std::slice::from_ref(self.profiled),
            Some(&alone),
            &alone.options,
            OnDrift::Extend,
        )?;
        let is_below = |other: &Path| other.0.starts_with(&path.0);
        let fresh = schema
            .to_mapping()
            .collections
            .into_values()
            .flat_map(|entry| entry.fields);
        let fields = &mut self.entry.fields;
        let later = fields.split_off(fields.keys().position(is_below).unwrap_or(fields.len()));
        fields.extend(fresh.filter(|(other, _)| is_below(other)));
        fields.extend(later.into_iter().filter(|(other, _)| !is_below(other)));
        Ok(())
    }
}

fn parse_length(text: &str) -> Result<Option<usize>> {
    let length = (!text.is_empty())
        .then(|| text.parse::<std::num::NonZeroUsize>())
        .transpose();
    length
        .map(|length| length.map(Into::into))
        .map_err(|_| Error::Conflict(format!("`{text}` is no length; give a number from 1")))
}

fn gone() -> Error {
    Error::Conflict("an earlier edit has removed this".into())
}
