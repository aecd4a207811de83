//! Where subdocuments and arrays go: to tables, to the enclosing row, or whole into a column.

use std::borrow::Cow;

use super::columns::Wanted;
use super::shapes::{family, fixed_length, is_embedding, is_geometry, is_pair, map_evidence};
use super::types::grown_column;
use super::{At, Inference, UNSEEN};
use crate::document::{Key, Kind, Kinds};
use crate::error::Result;
use crate::mapping::{Field, Nested, Path, Step};
use crate::plan::hints::Hint;
use crate::plan::names::{generated, join};
use crate::plan::routes::{ArrayRoute, Empty, MapRoute, ObjectRoute, Place, Route};
use crate::plan::schema::{Claim, Name, Purpose};
use crate::plan::tables::Role;
use crate::profile::{Node, Object};
use crate::target::Type;

/// The most levels of tables below a root. What is deeper stays JSON.
const MAX_TABLE_LEVELS: usize = 8;

impl Inference<'_> {
    pub(super) fn root(&mut self, root: &Object, hint: &Hint, at: &At) -> Result<ObjectRoute> {
        let is_map = hint.has(&Step::Values)
            || (root.collapsed.is_some() && !(self.pinned && hint.has_fields()));
        let mut keys = self.keys_in_order(Some(root), hint, at.closed || hint.has(&Step::Values));
        // Even with no document to show it, a collection has its key.
        for path in &self.key_paths {
            if let Some(Step::Field(key)) = path
                .0
                .first()
                .filter(|step| !keys.iter().any(|key| Step::Field(key.clone()) == **step))
            {
                keys.insert(0, key.clone());
            }
        }
        let mut route = self.fields(Some(root), keys, hint, at, false)?;
        if is_map {
            let name = Name::new(
                &hint.choice.table,
                hint.choice.line,
                at.suffix.clone(),
                Claim::Generated,
            );
            route.map = Some(MapRoute {
                empty: Empty::Implied,
                ..self.map(Some(root), hint, at, name)?
            });
        }
        Ok(route)
    }

    /// The keys that get routes: those that a pinned mapping lists, then those of the data in order of appearance.
    pub(super) fn keys_in_order(
        &self,
        object: Option<&Object>,
        hint: &Hint,
        closed: bool,
    ) -> Vec<Key> {
        let hinted = hint.children.keys().filter_map(|step| {
            if let Step::Field(key) = step {
                Some(key)
            } else {
                None
            }
        });
        let seen = object
            .filter(|_| !closed)
            .map_or(&[][..], |object| object.keys.keys());
        let keys: indexmap::IndexSet<_> = hinted
            .clone()
            .filter(|_| self.pinned)
            .chain(seen)
            .chain(hinted)
            .collect();
        keys.into_iter().cloned().collect()
    }

    fn fields(
        &mut self,
        object: Option<&Object>,
        keys: Vec<Key>,
        hint: &Hint,
        at: &At,
        flattened: bool,
    ) -> Result<ObjectRoute> {
        let mut route = ObjectRoute {
            repeats: object.is_some_and(Object::may_repeat_keys),
            ..ObjectRoute::default()
        };
        self.schema.repeats |= route.repeats && !keys.is_empty();
        for key in keys {
            let mut at = at.field(&key, flattened, self.case);
            if self.schema.drops.covers(&at.path) {
                continue;
            }
            if object.is_some_and(|object| {
                object.collapsed.is_some() && object.keys.find(&key.0).is_none()
            }) {
                at.rows = u64::MAX;
            }
            route.keys.insert(&key.0);
            let node = object
                .and_then(|object| object.field(&key.0))
                .unwrap_or(&UNSEEN);
            route
                .fields
                .push(self.route(node, hint.child(&Step::Field(key)), at)?);
        }
        Ok(route)
    }

    /// Where the values at one path go.
    fn route(&mut self, node: &Node, hint: &Hint, mut at: At) -> Result<Route> {
        self.entry(&at.path);
        at.closed &= !hint.is_reshaped();
        at.layout = hint.layout().unwrap_or(at.layout);
        let whole = self.whole_kinds(node, hint, &at);
        let seen = if at.closed { Kinds::NONE } else { node.kinds() };
        let lone = if whole.has(Kind::Array) {
            Kinds::NONE
        } else {
            lone_kinds(node, hint, &at, self.pinned)
        };
        let listed = if self.pinned && !hint.is_reshaped() {
            hint.structure()
        } else {
            Kinds::NONE
        };
        let structured = ((seen & Kinds::NESTED) | listed).minus(whole).minus(lone);

        let wanted = Wanted {
            kinds: node.kinds().minus(Kinds::NESTED.minus(whole)).minus(lone),
            whole: whole.minus(lone),
            native: at.layout == Nested::Native
                || (at.layout != Nested::Json && is_embedding(node)),
            has_tables: !structured.is_empty(),
        };
        let mut route = Route {
            cells: self.columns(node, hint, &at, wanted),
            ..Route::default()
        };
        if structured.has(Kind::Array) {
            route.array = Some(self.array(node, lone, hint, &at)?.into());
        }
        if structured.has(Kind::Document) {
            let beside_table = matches!(route.array.as_deref(), Some(ArrayRoute::Rows { .. }));
            route.object = Some(
                self.object(node.object.as_deref(), hint, &at, beside_table)?
                    .into(),
            );
        } else if route
            .cells
            .iter()
            .any(|cell| self.schema.shredding.cells[*cell].from.has(Kind::Document))
        {
            route.object = self.extracted(node, hint, &at)?.map(Box::new);
        }
        Ok(route)
    }

    /// The nested kinds that a column takes whole.
    fn whole_kinds(&mut self, node: &Node, hint: &Hint, at: &At) -> Kinds {
        if at.copy || self.key_paths.contains(&at.path) {
            return Kinds::NESTED;
        }
        if self.leads_to_key(&at.path) {
            return Kinds::NONE;
        }
        let mut whole = match hint.layout() {
            Some(Nested::Json | Nested::Native) => return Kinds::NESTED,
            Some(Nested::Tables | Nested::Flatten) => Kinds::NONE,
            None => {
                let special = [
                    (is_geometry(node), Kind::Document),
                    (is_embedding(node), Kind::Array),
                ];
                let inferred = match at.layout {
                    Nested::Json | Nested::Native => Kinds::NESTED,
                    _ => special
                        .into_iter()
                        .filter(|(is, _)| *is)
                        .map(|(_, kind)| kind)
                        .collect(),
                };
                let chosen =
                    if self.pinned || hint.choice.table.is_some() || hint.choice.map.is_some() {
                        hint.structure()
                    } else {
                        Kinds::NONE
                    };
                (hint.held() & Kinds::NESTED) | inferred.minus(chosen)
            }
        };
        if at.depth >= MAX_TABLE_LEVELS {
            let needs_no_table = at.owns_row && !self.is_map(node.object.as_deref(), hint);
            let too_deep = if needs_no_table {
                Kind::Array.into()
            } else {
                Kinds::NESTED
            };
            if node.kinds().overlaps(too_deep.minus(whole)) {
                let what =
                    format!("is below {MAX_TABLE_LEVELS} levels of tables, so it stays JSON");
                self.decide(
                    &at.path,
                    what,
                    "`extract` in a mapping gives its fields columns",
                );
            }
            whole = whole | too_deep;
        }
        whole
    }

    fn is_map(&self, object: Option<&Object>, hint: &Hint) -> bool {
        let listed =
            (hint.has(&Step::Values) || hint.has_fields()).then(|| hint.has(&Step::Values));
        let collapsed = !self.pinned && object.is_some_and(|object| object.collapsed.is_some());
        hint.choice
            .map
            .or(listed.filter(|_| !collapsed))
            .unwrap_or_else(|| object.and_then(map_evidence).is_some())
    }

    fn object(
        &mut self,
        object: Option<&Object>,
        hint: &Hint,
        at: &At,
        beside_table: bool,
    ) -> Result<ObjectRoute> {
        let choice = hint.choice;
        let (given, name) = match beside_table {
            true => (
                &choice.object_table,
                join(&at.suffix, &generated("object", self.case)),
            ),
            false => (
                if choice.table.is_some() {
                    &choice.table
                } else {
                    &choice.object_table
                },
                at.suffix.clone(),
            ),
        };
        let name = Name::new(
            given,
            choice.line,
            name,
            if beside_table {
                Claim::Generated
            } else {
                at.claim
            },
        );
        if self.is_map(object, hint) && !self.leads_to_key(&at.path) {
            return Ok(ObjectRoute {
                map: Some(self.map(object, hint, at, name)?),
                ..ObjectRoute::default()
            });
        }
        if !at.closed
            && choice.map == Some(false)
            && object.is_some_and(|object| object.collapsed.is_some())
        {
            let problem = format!(
                "`{}` has too many distinct keys for columns; remove `map = false`, or choose layout = \"json\"",
                at.path
            );
            return Err(self.conflict(choice.line, problem));
        }
        let keys = self.keys_in_order(object, hint, at.closed);
        // Without fields or a table, only this shows in a mapping that there is a subdocument.
        self.entry(&at.path).map = choice.map.or(keys.is_empty().then_some(false));
        if at.owns_row {
            return self.fields(object, keys, hint, at, false);
        }
        let below = At {
            depth: at.depth + 1,
            ..at.clone()
        };
        let is_listed_table = given.is_some() || (self.pinned && hint.has_fields());
        if self.leads_to_key(&at.path)
            || choice.layout == Some(Nested::Flatten)
            || (at.layout == Nested::Flatten && !is_listed_table)
        {
            self.entry(&at.path).layout = Some(Nested::Flatten);
            return self.fields(object, keys, hint, &below, true);
        }

        let (table, first_cell) = (
            self.add_table(at, Role::Subdocument, name, choice),
            self.schema.columns.len(),
        );
        let instances = object.map_or(0, |object| object.instances);
        let rows = if at.rows == u64::MAX {
            u64::MAX
        } else {
            instances
        };
        let mut route = self.fields(
            object,
            keys,
            hint,
            &At {
                table,
                rows,
                ..below
            },
            false,
        )?;
        let has_columns = self.schema.columns[first_cell..]
            .iter()
            .any(|column| column.table == table);
        let always_a_row = |(key, field): (&Key, &Route)| {
            field
                .object
                .as_ref()
                .is_some_and(|inner| inner.place != Place::Enclosing)
                && object
                    .and_then(|object| object.field(&key.0))
                    .is_some_and(|node| node.count(Kind::Document) == rows)
        };
        let only_wraps = at.closed
            || object.is_some_and(|object| object.barren == 0)
            || route
                .keys
                .keys()
                .iter()
                .zip(&route.fields)
                .any(always_a_row);
        let is_wrapper = only_wraps && !has_columns && given.is_none() && !route.fields.is_empty();
        route.place = if is_wrapper {
            Place::Wrapper
        } else {
            Place::Rows(self.give_rows(table))
        };
        Ok(route)
    }

    fn map(
        &mut self,
        object: Option<&Object>,
        hint: &Hint,
        at: &At,
        name: Name,
    ) -> Result<MapRoute> {
        let choice = hint.choice;
        if let Some(evidence) = object
            .and_then(map_evidence)
            .filter(|_| choice.map.is_none() && !hint.has(&Step::Values))
        {
            let otherwise = match object.is_some_and(|object| object.collapsed.is_some()) {
                true => "layout = \"json\" in a mapping keeps a subdocument whole",
                false => "map = false in a mapping gives columns",
            };
            self.decide(
                &at.path,
                format!("is a map, with a row for each key: {evidence}"),
                otherwise,
            );
        }
        self.entry(&at.path).map = choice.map;
        let (present, empties) = object.map_or((0, 0), |object| (object.instances, object.empties));
        let empty = self.empty(at, present, empties, Purpose::MapCount, choice);
        let table = self.add_table(at, Role::Map, name, choice);
        let rows = self.give_rows(table);
        let values = object.map_or(Cow::Borrowed(&*UNSEEN), Object::values);
        let inside = at.rows_of(Step::Values, table, values.total(), self.case);
        let name = Name::new(
            &choice.key_column,
            choice.line,
            generated("key", self.case),
            Claim::Generated,
        );
        let key = self.add_cell(
            &At {
                path: at.path.clone(),
                ..inside.clone()
            },
            Purpose::MapKey,
            name,
            Type::String,
        );
        self.schema.columns[key].extremes = object.map(Object::key_extremes).unwrap_or_default();
        Ok(MapRoute {
            rows,
            key,
            empty,
            value: self.route(&values, hint.child(&Step::Values), inside)?,
        })
    }

    fn array(&mut self, node: &Node, lone: Kinds, hint: &Hint, at: &At) -> Result<ArrayRoute> {
        let choice = hint.choice;
        let mut element =
            Cow::Borrowed(node.array.as_ref().map_or(&*UNSEEN, |array| &array.element));
        let is_unchosen = !hint.structure().has(Kind::Array) && choice.table.is_none();
        let mut outgrown_pair = None;
        if choice.layout != Some(Nested::Tables)
            && (choice.pair.len() == 2 || (is_unchosen && is_pair(node)))
        {
            match self.pair_columns(node, choice) {
                Some(parts) => return Ok(self.pair(&element, &parts, choice, at)),
                // The table must take the earlier pairs too.
                None => {
                    outgrown_pair = choice.pair.first().map(|part| Field {
                        ty: part.ty.clone(),
                        from: part.from,
                        ..Field::default()
                    })
                }
            }
        }
        let carried = outgrown_pair.as_ref().map(|choice| Hint {
            choice,
            ..Hint::default()
        });
        if !hint.has(&Step::Elements) && carried.is_none() && (at.closed || element.total() == 0) {
            let name = self.beside(at, "count", &choice.count_column, choice.line);
            return Ok(ArrayRoute::Count(self.add_cell(
                at,
                Purpose::Count,
                name,
                Type::INT32,
            )));
        }
        let is_array = (!lone.is_empty()).then(|| {
            element.to_mut().merge(node.only(lone));
            self.entry(&at.path).lone = Some(lone);
            let name = self.beside(at, "is_array", &choice.is_array_column, choice.line);
            self.add_cell(at, Purpose::IsArray, name, Type::Bool)
        });
        let empties = node.array.as_ref().map_or(0, |array| array.empties);
        let empty = self.empty(
            at,
            node.count(lone | Kind::Array.into()),
            empties,
            Purpose::Count,
            choice,
        );
        let table = self.add_table(
            at,
            Role::Array,
            Name::new(&choice.table, choice.line, at.suffix.clone(), at.claim),
            choice,
        );
        let rows = self.give_rows(table);
        let inside = at.rows_of(Step::Elements, table, element.total(), self.case);
        Ok(ArrayRoute::Rows {
            rows,
            element: self.route(
                &element,
                carried.as_ref().unwrap_or(hint.child(&Step::Elements)),
                inside,
            )?,
            empty,
            lone,
            is_array,
        })
    }

    /// The mapping's columns for a pair, or `None` where `plan` finds that the arrays have outgrown them.
    fn pair_columns(&self, node: &Node, choice: &Field) -> Option<Vec<Field>> {
        let Some(array) = node.array.as_ref().filter(|_| self.is_updating()) else {
            return Some(choice.pair.clone());
        };
        fixed_length(node).filter(|length| *length == 2)?;
        choice
            .pair
            .iter()
            .map(|part| grown_column(part, &array.element, array.element.kinds()))
            .collect()
    }

    fn pair(&mut self, element: &Node, parts: &[Field], choice: &Field, at: &At) -> ArrayRoute {
        let no_choice = Field::default();
        ArrayRoute::Pair([0, 1].map(|index| {
            let part = parts.get(index).unwrap_or(&no_choice);
            let kinds = part.from.unwrap_or(element.kinds()) & Kinds::NUMBERS;
            let name = self.beside(at, &index.to_string(), &part.column, choice.line);
            self.value_cell(
                element,
                part,
                at,
                Purpose::PairPart,
                name,
                (self.scalar_type(element, part, kinds), kinds),
            )
        }))
    }

    /// How an empty array or map is told from none, where `present` rows have one and `empties` of those are empty.
    fn empty(
        &mut self,
        at: &At,
        present: u64,
        empties: u64,
        purpose: Purpose,
        choice: &Field,
    ) -> Empty {
        let given = if purpose == Purpose::Count {
            &choice.count_column
        } else {
            &choice.map_count_column
        };
        let is_ambiguous = empties > 0 && present < at.rows;
        if given.is_some() || (is_ambiguous && !at.closed) {
            let name = self.beside(at, "count", given, choice.line);
            return Empty::Count(self.add_cell(at, purpose, name, Type::INT32));
        }
        if empties > 0 && !is_ambiguous {
            Empty::Implied
        } else {
            Empty::Never
        }
    }

    /// The fields that get columns beside a column that holds the whole subdocument.
    fn extracted(&mut self, node: &Node, hint: &Hint, at: &At) -> Result<Option<ObjectRoute>> {
        let mut paths = if at.copy {
            Vec::new()
        } else {
            hint.choice.extract.clone()
        };
        if paths.is_empty() && !at.closed && self.key_paths.contains(&at.path) {
            node.object
                .iter()
                .for_each(|object| leaf_paths(object, &Path::default(), &mut paths));
        }
        if paths
            .iter()
            .any(|path| path.is_root() || path.0.iter().any(|step| !matches!(step, Step::Field(_))))
        {
            return Err(self.conflict(
                hint.choice.line,
                format!("`extract` of `{}` takes field names and dots only", at.path),
            ));
        }
        if paths.is_empty() {
            return Ok(None);
        }
        let steps: Vec<_> = paths.iter().map(|path| path.0.as_slice()).collect();
        let copies = self.copies(
            node,
            &steps,
            hint,
            &At {
                copy: true,
                layout: Nested::Json,
                ..at.clone()
            },
        )?;
        self.entry(&at.path).extract = paths;
        Ok(Some(copies))
    }

    fn copies(
        &mut self,
        node: &Node,
        paths: &[&[Step]],
        hint: &Hint,
        at: &At,
    ) -> Result<ObjectRoute> {
        let object = node.object.as_deref();
        let mut route = ObjectRoute {
            repeats: object.is_some_and(Object::may_repeat_keys),
            ..ObjectRoute::default()
        };
        for step in paths
            .iter()
            .map(|path| &path[0])
            .collect::<indexmap::IndexSet<_>>()
        {
            let Step::Field(key) = step else { continue };
            let (hint, inner) = (
                hint.child(step),
                object
                    .and_then(|object| object.field(&key.0))
                    .unwrap_or(&UNSEEN),
            );
            let at = At {
                closed: at.closed && !hint.held().is_empty(),
                ..at.field(key, true, self.case)
            };
            let below: Vec<_> = paths
                .iter()
                .filter(|path| path[0] == *step)
                .map(|path| &path[1..])
                .collect();
            route.keys.insert(&key.0);
            route
                .fields
                .push(match below.iter().any(|rest| rest.is_empty()) {
                    true => self.route(inner, hint, at)?,
                    false => {
                        let closed = self.pinned && self.pins == super::Pins::Hold;
                        Route {
                            object: Some(
                                self.copies(inner, &below, hint, &At { closed, ..at })?
                                    .into(),
                            ),
                            ..Route::default()
                        }
                    }
                });
        }
        Ok(route)
    }
}

/// The kinds that stand alone where other documents have an array of them.
fn lone_kinds(node: &Node, hint: &Hint, at: &At, pinned: bool) -> Kinds {
    let listed = hint
        .choice
        .lone
        .filter(|_| hint.has(&Step::Elements))
        .unwrap_or_default();
    let Some(array) = node
        .array
        .as_ref()
        .filter(|_| !at.closed && hint.choice.pair.is_empty())
    else {
        return listed;
    };
    // Written by hand, `table` alone names the array's table.
    let structure = if pinned || hint.lists_object() {
        hint.structure()
    } else {
        Kinds::NONE
    };
    let placed = hint.held() | structure | Kind::Array.into();
    listed
        | node
            .kinds()
            .minus(placed)
            .iter()
            .filter(|kind| family(*kind).overlaps(array.element.kinds()))
            .collect()
}

/// The paths to the parts of a key that is a subdocument.
fn leaf_paths(object: &Object, above: &Path, paths: &mut Vec<Path>) {
    for (key, field) in object
        .keys
        .keys()
        .iter()
        .zip(&object.fields)
        .filter(|_| map_evidence(object).is_none())
    {
        let path = above.then(Step::Field(key.clone()));
        match &field.object {
            Some(inner)
                if field.kinds() == Kind::Document.into() && path.0.len() < MAX_TABLE_LEVELS =>
            {
                leaf_paths(inner, &path, paths)
            }
            _ => paths.push(path),
        }
    }
}
