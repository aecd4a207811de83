//! Where the fields of documents and subdocuments go: to the enclosing row, to a table, or to a
//! map.

use std::borrow::Cow;

use indexmap::IndexSet;

use super::collection::Inference;
use super::site::{InTree, Site};
use crate::document::{Key, Kind};
use crate::error::Result;
use crate::mapping::{Field, MappingNode, Nested, Step};
use crate::plan::case_style::{generated, join, sibling_words};
use crate::plan::decision::{Decision, Topic};
use crate::plan::routes::{Empty, MapRoute, ObjectRoute, Place, Route};
use crate::plan::rules::maps::{map_evidence, root_map_keys};
use crate::plan::rules::nesting::is_wide;
use crate::plan::schema::{DraftId, Name, NameClaim, Purpose};
use crate::plan::tables::Role;
use crate::profile::{Node, Object};
use crate::target::Type;

impl Inference<'_> {
    pub(super) fn root(&mut self, listed: &MappingNode, site: &Site) -> Result<ObjectRoute> {
        let root = self.subject.root;
        let is_listed_map = listed.has(&Step::Values) && listed.choice.fields_table.is_none();
        let mut keys = keys_in_order(Some(root), listed, site.is_closed || is_listed_map);
        let mut is_map = is_listed_map;
        let has_pinned_fields = listed.is_pinned && listed.has_fields();
        if !has_pinned_fields && !site.is_closed && listed.choice.map != Some(false) {
            let count = keys.len();
            let are_data = root_map_keys(root);
            let is_data = |key: &Key| root.keys.find(&key.0).is_some_and(|it| are_data[it]);
            keys.retain(|key| !is_data(key) || !listed.field(key).is_blank());
            is_map |= keys.len() < count || root.collapsed.is_some();
        }
        // Even with no document to show it, a collection has its key.
        for path in &self.key_paths {
            if let Some(Step::Field(key)) = path.0.first()
                && !keys.contains(key)
            {
                keys.shift_insert(0, key.clone());
            }
        }
        let mut route = self.fields(Some(root), &keys, listed, site, false)?;
        if !is_map {
            route.map = self.data_keys(Some(root), listed, site)?;
            return Ok(route);
        }
        if !is_listed_map {
            let what = "has keys that are data, which are rows of a table of their own";
            self.decide(Decision::new(Topic::Map, &site.path, what));
        }
        let choice = listed.choice;
        let name = Name::new(
            &choice.table,
            choice.line,
            site.table_suffix.clone(),
            NameClaim::Generated,
        );
        let values = root.values_without(|key| keys.contains(key));
        route.map = Some(self.map_rows(Some(root), &values, listed, site, name, Empty::Implied)?);
        Ok(route)
    }

    pub(super) fn is_map(&self, node: &Node, listed: &MappingNode, site: &Site) -> bool {
        let object = node.object.as_deref();
        if self.leads_to_key(&site.path) || matches!(site.in_tree, InTree::Node(_)) {
            return false;
        }
        if let Some(is_map) = listed.choice.map {
            return is_map;
        }
        // Only a full mapping can keep columns for a subdocument of countless keys.
        let is_countless = !listed.is_pinned && object.is_some_and(|it| it.collapsed.is_some());
        if !is_countless && (listed.has(&Step::Values) || listed.has_fields()) {
            return listed.has(&Step::Values) && listed.choice.fields_table.is_none();
        }
        object.and_then(map_evidence).is_some()
    }

    pub(super) fn object(
        &mut self,
        node: &Node,
        listed: &MappingNode,
        site: &Site,
        is_beside_table: bool,
    ) -> Result<ObjectRoute> {
        let (object, choice) = (node.object.as_deref(), listed.choice);
        let name = if is_beside_table {
            let text = join(&site.table_suffix, &generated("object", self.case));
            Name::new(
                &choice.object_table,
                choice.line,
                text,
                NameClaim::Generated,
            )
        } else {
            let given = choice.table.clone().or(choice.object_table.clone());
            Name::new(&given, choice.line, site.table_suffix.clone(), site.claim)
        };
        if self.is_map(node, listed, site) {
            return Ok(ObjectRoute {
                map: Some(self.map(object, listed, site, name)?),
                ..ObjectRoute::default()
            });
        }
        let is_countless = object.is_some_and(|object| object.collapsed.is_some());
        if !site.is_closed && choice.map == Some(false) && is_countless {
            let problem = format!(
                "`{}` has too many distinct keys for columns; remove `map = false`, or choose \
                 layout = \"json\"",
                site.path
            );
            return Err(self.schema.conflict(choice.line, &problem));
        }
        let mut keys = keys_in_order(object, listed, site.is_closed);
        keys.retain(|key| !self.is_dropped(&site.path, key));
        if let InTree::Node(children) = &site.in_tree {
            keys.insert(children.clone());
        }
        // Without fields or a table, only this shows in a mapping that there is a subdocument.
        self.entry(&site.path).map = if keys.is_empty() {
            Some(false)
        } else {
            choice.map
        };

        let mut inside = site.clone();
        if site.owns_row {
            inside.table_suffix = generated("fields", self.case);
            let mut route = self.fields(object, &keys, listed, site, false)?;
            route.map = self.data_keys(object, listed, &inside)?;
            return Ok(route);
        }
        inside.depth += 1;
        if !self.is_flattened(object, listed, site, &name) {
            return self.subdocument_table(object, &keys, listed, inside, name);
        }
        self.entry(&site.path).layout = Some(Nested::Flatten);
        let mut route = self.fields(object, &keys, listed, &inside, true)?;
        inside.table_suffix = join(&site.table_suffix, &generated("fields", self.case));
        route.map = self.data_keys(object, listed, &inside)?;
        Ok(route)
    }

    fn is_flattened(
        &self,
        object: Option<&Object>,
        listed: &MappingNode,
        site: &Site,
        name: &Name,
    ) -> bool {
        if self.leads_to_key(&site.path) || listed.choice.layout == Some(Nested::Flatten) {
            return true;
        }
        // A full mapping marks each flattened subdocument, so one without the mark is a table.
        if name.claim == NameClaim::Given || (listed.is_pinned && listed.has_fields()) {
            return false;
        }
        match site.layout {
            // Names for key columns ask for a table as its own name does.
            Nested::Auto => listed.choice.keys.is_empty() && !object.is_some_and(is_wide),
            layout => layout == Nested::Flatten,
        }
    }

    /// A one-to-one table, or none where the subdocument only wraps other tables.
    fn subdocument_table(
        &mut self,
        object: Option<&Object>,
        keys: &IndexSet<Key>,
        listed: &MappingNode,
        mut site: Site,
        name: Name,
    ) -> Result<ObjectRoute> {
        let is_named = name.claim == NameClaim::Given;
        let first_cell = self.schema.columns.len();
        let instances = object.map_or(0, |object| object.instances);
        let table = self.add_table(&site, Role::Subdocument, name, listed);
        site.table = table;
        site.rows = site.rows.and(Some(instances));
        let mut route = self.fields(object, keys, listed, &site, false)?;
        site.table_suffix = generated("fields", self.case);
        route.map = self.data_keys(object, listed, &site)?;

        let columns = &self.schema.columns[first_cell..];
        let has_columns = columns.iter().any(|column| column.table == table);
        let always_gives_a_row = |(key, field): (&Key, &Route)| {
            let has_rows = field
                .object
                .as_ref()
                .is_some_and(|it| it.place != Place::Enclosing);
            let inner = object.and_then(|object| object.field(&key.0));
            has_rows && inner.is_some_and(|it| Some(it.count(Kind::Document)) == site.rows)
        };
        let only_wraps = site.is_closed
            || object.is_some_and(|object| object.without_children == 0)
            || route
                .keys
                .keys()
                .iter()
                .zip(&route.fields)
                .any(always_gives_a_row);
        route.place = if only_wraps && !has_columns && !is_named && !route.fields.is_empty() {
            Place::Wrapper
        } else {
            Place::Rows(self.give_rows(table, instances))
        };
        Ok(route)
    }

    fn fields(
        &mut self,
        object: Option<&Object>,
        keys: &IndexSet<Key>,
        listed: &MappingNode,
        site: &Site,
        is_flattened: bool,
    ) -> Result<ObjectRoute> {
        let mut route = ObjectRoute {
            repeats: object.is_some_and(Object::may_repeat_keys),
            ..ObjectRoute::default()
        };
        self.schema.may_repeat_keys |= route.repeats && !keys.is_empty();
        let names = sibling_words(keys.iter().map(Key::lossy), self.case);
        for (key, name) in keys.iter().zip(names) {
            let mut inner = site.field(key, name, is_flattened, self.case);
            if self.schema.drops.covers(&inner.path) {
                continue;
            }
            let node = object.and_then(|object| object.field(&key.0));
            if node.is_some() && object.is_some_and(|it| it.keys.find(&key.0).is_none()) {
                inner.rows = None;
            }
            route.keys.insert(&key.0);
            let node = node.unwrap_or(Node::unseen());
            route
                .fields
                .push(self.route(node, listed.field(key), inner)?);
        }
        Ok(route)
    }

    /// The rows of the few keys that are data, among fields that have columns.
    fn data_keys(
        &mut self,
        object: Option<&Object>,
        listed: &MappingNode,
        site: &Site,
    ) -> Result<Option<MapRoute>> {
        let choice = listed.choice;
        let seen = object.and_then(|object| object.data.as_ref().or(object.collapsed.as_ref()));
        let is_new = !site.is_closed && object.is_some_and(|object| object.data.is_some());
        if choice.fields_table.is_none() {
            if !is_new {
                return Ok(None);
            }
            let what = "has some addresses or ids as keys, which are rows of a table of their own";
            self.decide(Decision::new(Topic::Map, &site.path, what));
        }
        let text = site.table_suffix.clone();
        let name = Name::new(
            &choice.fields_table,
            choice.line,
            text,
            NameClaim::Generated,
        );
        let mut site = site.clone();
        if object.is_some_and(|object| object.collapsed.is_some()) {
            site.rows = None;
        }
        let table = DraftId(self.schema.tables.len());
        let values = seen.unwrap_or(Node::unseen());
        let route = self.map_rows(object, values, listed, &site, name, Empty::Implied)?;
        self.weight(table).is_optional = false;
        self.schema.data_key_tables.push(table);
        Ok(Some(MapRoute {
            only_data_keys: true,
            ..route
        }))
    }

    fn map(
        &mut self,
        object: Option<&Object>,
        listed: &MappingNode,
        site: &Site,
        name: Name,
    ) -> Result<MapRoute> {
        let choice = listed.choice;
        if let Some(object) = object
            && let Some(evidence) = map_evidence(object)
            && choice.map.is_none()
            && !listed.has(&Step::Values)
        {
            let otherwise = if object.collapsed.is_some() || object.data.is_some() {
                Field::with_layout(Nested::Json)
            } else {
                Field {
                    map: Some(false),
                    ..Field::default()
                }
            };
            let what = format!("is a map, with a row for each key: {evidence}");
            self.decide(Decision::new(Topic::Map, &site.path, what).or_map(otherwise));
        }
        self.entry(&site.path).map = choice.map;
        let (present, empties) = object.map_or((0, 0), |it| (it.instances, it.empties));
        let empty = self.empty(site, present, empties, Purpose::MapCount, choice);
        let values = object.map_or(Cow::Borrowed(Node::unseen()), Object::values);
        self.map_rows(object, &values, listed, site, name, empty)
    }

    fn map_rows(
        &mut self,
        object: Option<&Object>,
        values: &Node,
        listed: &MappingNode,
        site: &Site,
        name: Name,
        empty: Empty,
    ) -> Result<MapRoute> {
        let choice = listed.choice;
        let table = self.add_table(site, Role::Map, name, listed);
        let rows = self.give_rows(table, values.total());
        let text = generated("key", self.case);
        let name = Name::new(&choice.key_column, choice.line, text, NameClaim::Generated);
        let key = self.add_cell(
            &Site {
                table,
                ..site.clone()
            },
            Purpose::MapKey,
            name,
            Type::String,
        );
        self.schema.columns[key].extremes = object.map(Object::key_extremes).unwrap_or_default();
        let inside = site.row(Step::Values, table, values.total(), self.case);
        Ok(MapRoute {
            rows,
            key,
            empty,
            only_data_keys: false,
            value: self.route(values, listed.child(&Step::Values), inside)?,
        })
    }
}

/// The keys that get routes: those of a full mapping first, then those of the data as they appear.
pub(super) fn keys_in_order(
    object: Option<&Object>,
    listed: &MappingNode,
    is_closed: bool,
) -> IndexSet<Key> {
    let mut keys = IndexSet::new();
    if listed.is_pinned {
        keys.extend(listed.keys().cloned());
    }
    if let Some(object) = object
        && !is_closed
    {
        keys.extend(object.keys.keys().iter().cloned());
    }
    keys.extend(listed.keys().cloned());
    keys
}
