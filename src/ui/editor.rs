//! Changes the entry of one collection, and keeps it as sparse as it was.
//!
//! Only [`Editor::keep`] and [`Editor::mask`] take a drop or a mask away.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::edit_targets::{EditTarget, EditTargets, NamedPart, PathLayout};
use super::patterns::AppliedPatterns;
use crate::document::{Kind, Kinds};
use crate::error::{Error, Result};
use crate::mapping::{
    CollectionMapping, Field, Mapping, Mask, Nested, Path, PathRules, Spelling, Step, TypeName,
};
use crate::plan::{
    Namespace, OnDrift, Profiled, Shredding, Source, TREE_COLUMNS, Table, generated, infer,
};
use crate::target::Type;

pub struct Editor<'a> {
    name: String,
    entry: CollectionMapping,
    draft: &'a Draft,
    place: usize,
    profiled: &'a Profiled,
    shredding: &'a Shredding,
    spots: EditTargets,
}

impl<'a> Editor<'a> {
    pub fn new(draft: &'a Draft, place: usize, profiled: &'a Profiled) -> Self {
        let shredding = draft.schema.collections[place].shredding();
        Self {
            name: draft.entry_name(place),
            entry: draft.edited_entry(place).cloned().unwrap_or_default(),
            draft,
            place,
            profiled,
            shredding,
            spots: EditTargets::new(shredding),
        }
    }

    /// The draft's mapping, with the entry as it is now.
    pub fn mapping(&self) -> Mapping {
        let (mut mapping, mut entry) = (self.draft.mapping.clone(), self.entry.clone());
        if !entry.pinned {
            entry.fields.retain(|_, field| *field != Field::default());
        }
        let own = self.draft.layers(self.place).own;
        if own.is_some_and(|(_, own)| *own == entry) {
            return mapping;
        }
        // An entry of the file stays even when empty, so that the next edit goes there too.
        if entry == CollectionMapping::default() && entry.line.0.is_none() {
            mapping.collections.shift_remove(&self.name);
        } else {
            mapping.collections.insert(self.name.clone(), entry);
        }
        mapping
    }

    /// The value for a switch of a path. One that a pattern turns on takes `false` to turn off.
    pub fn switch(&self, path: &Path, on: bool, is_on: fn(&Field) -> bool) -> Option<bool> {
        let is_inherited = AppliedPatterns::new(self.draft, self.place).choose(path, is_on);
        (on != is_inherited).then_some(on)
    }

    fn field(&mut self, path: &Path) -> &mut Field {
        self.entry.fields.entry(path.clone()).or_default()
    }

    /// The choices for a column that holds values. Where a path has more than that column, its
    /// columns are first listed with their kinds, so that a choice for one leaves the others as
    /// they are.
    pub fn column(&mut self, spot: &EditTarget) -> Result<&mut Field> {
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

    pub fn rename(&mut self, spot: &EditTarget, table: &str, name: Option<String>) -> Result<()> {
        let mut tables = self.draft.tables(self.place).iter();
        let table = tables.find(|it| it.name == table).ok_or_else(gone)?;
        if let Some(name) = &name {
            self.refuse_taken(spot, table, name)?;
        }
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
        let is_table = matches!(
            spot.slot,
            NamedPart::Table | NamedPart::ObjectTable | NamedPart::FieldsTable
        );
        let mut others = Vec::new();
        let what = if is_table {
            let tables = self.draft.plan.tables.iter();
            let tables = tables.filter(|it| it.schema == table.schema && it.id != table.id);
            others.extend(tables.map(|it| &it.name));
            "a table".into()
        } else {
            let cell = self.spots.cell(spot).map(Source::Cell);
            let usual = self.draft.schema.usual_key_names(self.place, table);
            for (index, column) in table.columns.iter().enumerate() {
                let is_own = match &spot.slot {
                    NamedPart::Key(own) => usual.get(index) == Some(own),
                    _ => cell == Some(column.source),
                };
                others.extend((!is_own).then_some(&column.name));
            }
            format!("a column of {}", table.name)
        };
        if others.iter().any(|other| Namespace::clash(other, name)) {
            let problem = format!("`{name}` is already {what}; choose another name");
            return Err(Error::Conflict(problem));
        }
        Ok(())
    }

    pub fn retype(&mut self, spot: &EditTarget, name: Option<TypeName>) -> Result<()> {
        let target = self.draft.plan.target;
        let column = self.column(spot)?;
        column.sql_type.remove(&target);
        column.length.take_if(|_| {
            name.as_ref()
                .is_some_and(|name| *name != TypeName::Exactly(Type::String))
        });
        // Spellings and rounding belong to the type that they were chosen for.
        let is_decimal = |name: &Option<TypeName>| name.as_ref().is_some_and(TypeName::is_decimal);
        if !is_decimal(&column.ty) || !is_decimal(&name) {
            (column.parse, column.round) = (None, None);
        }
        column.ty = name;
        Ok(())
    }

    pub fn set_spellings(&mut self, spot: &EditTarget, spellings: Vec<Spelling>) -> Result<()> {
        let ty = &self.shredding.cells[self.spots.cell(spot).ok_or_else(gone)?].ty;
        let column = self.column(spot)?;
        // The type may have been inferred from the spellings that now give way.
        column.ty.get_or_insert_with(|| ty.into());
        column.parse = Some(spellings).filter(|all| !all.is_empty());
        Ok(())
    }

    pub fn merge(&mut self, path: &Path) -> Result<()> {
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

    pub fn adopt(&mut self, path: &Path) -> Result<()> {
        let fields = &self.draft.views[self.place].fields;
        let view = fields
            .iter()
            .find(|field| field.path == *path)
            .ok_or_else(gone)?;
        let better = view.could_be.as_ref().ok_or_else(gone)?;
        let kinds = view.types.iter().map(|share| share.kind).collect();
        let is_pinned = self.entry.pinned;
        let field = self.field(path);
        let old = std::mem::take(field);
        *field = Field {
            column: old.column.clone().filter(|_| old.also.is_empty()),
            from: Some(kinds).filter(|_| is_pinned),
            not_null: old.not_null,
            ..better.clone()
        };
        field.protect_as(&old);
        self.repin(path)
    }

    pub fn set_key(&mut self, path: Path, on: bool) {
        let mut key = self.draft.key(self.place);
        key.retain(|part| *part != path);
        key.extend(on.then_some(path));
        self.entry.primary_key = Some(key);
    }

    /// Drops a path, takes that back, or gives a place to what a pinned collection has none for.
    pub fn keep(&mut self, path: &Path, on: bool) -> Result<()> {
        self.clear_protection(path, |field| field.drop = None);
        // A pattern's drop gives way only to an explicit `false`.
        if self.inherited(path, |field| field.drop).unwrap_or(false) == on {
            self.field(path).drop = Some(!on);
        }
        if on {
            return self.repin(path);
        }
        if let Some(key) = &mut self.entry.primary_key {
            key.retain(|part| !part.0.starts_with(&path.0));
        }
        Ok(())
    }

    pub fn mask(&mut self, path: &Path, mask: Option<Mask>) {
        self.clear_protection(path, |field| field.mask = None);
        let inherited = self.inherited(path, |field| field.mask);
        let wanted = mask.unwrap_or(Mask::Off);
        if inherited.unwrap_or(Mask::Off) != wanted {
            self.field(path).mask = Some(wanted);
        }
    }

    /// Clears a key in each of the entry's lines for a path, however it spells the arrays.
    fn clear_protection(&mut self, path: &Path, clear: fn(&mut Field)) {
        for (other, field) in &mut self.entry.fields {
            if other.through_arrays().eq(path.through_arrays()) {
                clear(field);
                field.optional &= field.protects();
            }
        }
    }

    /// The innermost choice on the way to a path, under the entry as it is now.
    fn inherited<T: Copy>(&self, path: &Path, choice: fn(&Field) -> Option<T>) -> Option<T> {
        let (mapping, Profiled { database, name, .. }) = (self.mapping(), self.profiled);
        let rules = PathRules::new(&mapping.choices(database.as_deref(), name).rules(choice));
        rules.along(path).last().copied().copied()
    }

    pub fn set_layout(&mut self, path: &Path, layout: Option<PathLayout>) -> Result<()> {
        let routed = self.spots.paths.get(path).ok_or_else(gone)?;
        let fields = &self.draft.views[self.place].fields;
        let has_documents = fields
            .iter()
            .any(|field| field.path == *path && field.count(Kind::Document.into()) > 0);
        let was_map = fields
            .iter()
            .any(|field| field.path == path.then(Step::Values));
        let no_map = (was_map && has_documents).then_some(false);
        let (nested, map) = match layout {
            Some(PathLayout::Table) => (Some(Nested::Tables), no_map),
            Some(PathLayout::Flatten) => (Some(Nested::Flatten), no_map),
            Some(PathLayout::Map) => (Some(Nested::Tables), Some(true)),
            Some(PathLayout::Json) => (Some(Nested::Json), None),
            Some(PathLayout::Native) => (Some(Nested::Native), None),
            None => (None, None),
        };
        let may_have_table = matches!(nested, None | Some(Nested::Tables));
        let was_whole = matches!(routed.layout, Some(PathLayout::Json | PathLayout::Native));
        let at = self
            .entry
            .fields
            .keys()
            .position(|other| other.0.starts_with(&path.0));
        let old = self.entry.fields.shift_remove(path).unwrap_or_default();
        let map = map.or(old.map.filter(|map| !map && layout.is_some()));
        let mut field = Field {
            layout: nested,
            map,
            keys: old.keys.clone(),
            ..Field::default()
        };
        if !was_whole && old.from.is_some() {
            // Its scalars keep their columns.
            field = Field {
                layout: nested,
                map,
                pair: Vec::new(),
                lone: None,
                ..old.clone()
            };
        } else if !was_whole && routed.layout != Some(PathLayout::Flatten) && may_have_table {
            field.table = old.table.clone();
        }
        field.protect_as(&old);
        // What was chosen below a map does not apply to a subdocument's fields, nor the other way
        // round.
        let pinned = self.entry.pinned;
        let is_void = |below: &[Step]| match below.first() {
            _ if pinned => true,
            Some(Step::Field(_)) => layout == Some(PathLayout::Map),
            Some(Step::Values) => matches!(layout, Some(PathLayout::Table | PathLayout::Flatten)),
            _ => false,
        };
        self.entry.fields.retain(|other, choice| {
            if other.is_pattern() || !other.0.strip_prefix(&path.0[..]).is_some_and(is_void) {
                return true;
            }
            let old = std::mem::take(choice);
            choice.protect_as(&old);
            choice.speaks_of_protection()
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
        let (mut alone, layers) = (self.mapping(), self.draft.layers(self.place));
        let applies = |name: &String| layers.patterns.iter().any(|(other, _)| *other == name);
        (alone.collections).retain(|name, _| *name == self.name || applies(name));
        let schema = infer(
            std::slice::from_ref(self.profiled),
            Some(&alone),
            &alone.options,
            OnDrift::Extend,
        )?;
        let is_below = |other: &Path| other.0.starts_with(&path.0);
        let name = self.profiled.full_name();
        let fresh = schema.to_mapping().collections.shift_remove(&name);
        let fresh = fresh.into_iter().flat_map(|entry| entry.fields);
        let fields = &mut self.entry.fields;
        let later = fields.split_off(fields.keys().position(is_below).unwrap_or(fields.len()));
        fields.extend(fresh.filter(|(other, _)| is_below(other)));
        fields.extend(later.into_iter().filter(|(other, _)| !is_below(other)));
        Ok(())
    }
}

fn gone() -> Error {
    Error::Conflict("an earlier edit has removed this".into())
}
