//! Every path of a collection with what was seen there and what it becomes, for people to look at.

use foldhash::HashMap;
use serde::Serialize;

use super::case_style::source_word;
use super::decision::Decision;
use super::rules::maps::map_evidence;
use super::rules::mixed::is_code;
use super::rules::nesting::array_rows;
use super::rules::retyping::{better_type, one_column};
use super::schema::{CollectionSchema, InferredSchema, Profiled};
use super::tables::{Plan, Role, Table};
use crate::document::{Key, Kind, Kinds};
use crate::mapping::{Field, Path, Step, TypeName};
use crate::profile::{Node, Object};

#[derive(Debug, Clone, Serialize)]
pub struct CollectionView {
    pub database: Option<String>,
    pub name: String,
    pub documents: u64,
    /// The root table, and its key.
    pub table: String,
    pub key: Vec<String>,
    /// Each path before those below it.
    pub fields: Vec<FieldView>,
    pub decisions: Vec<Decision>,
}

#[derive(Debug, Clone, Serialize)]
pub struct FieldView {
    pub path: Path,
    /// The most frequent first.
    pub types: Vec<TypeShare>,
    /// The share of the enclosing subdocuments, elements or entries where it is null or missing.
    pub null_fraction: f64,
    /// As JSON, shortened. Empty unless the profile was made with samples.
    pub samples: Vec<String>,
    pub dropped: bool,
    /// The tables that its subdocuments, arrays or maps become.
    pub tables: Vec<String>,
    pub columns: Vec<ColumnView>,
    /// The entry in a mapping that would give it a better type, such as a date for epoch seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "only_set_keys")]
    pub could_be: Option<Field>,
}

/// Gives an entry as a mapping has it, without a null for each key that it leaves open.
fn only_set_keys<S: serde::Serializer>(entry: &Option<Field>, to: S) -> Result<S::Ok, S::Error> {
    entry.as_ref().map(Field::to_table).serialize(to)
}

#[derive(Debug, Clone, Serialize)]
pub struct TypeShare {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub count: u64,
    /// Of the values that are not null.
    pub share: f64,
}

#[derive(Debug, Clone, Serialize)]
pub struct ColumnView {
    pub table: String,
    pub column: String,
    #[serde(rename = "type")]
    pub ty: &'static str,
    pub sql_type: String,
}

impl FieldView {
    pub fn count(&self, kinds: Kinds) -> u64 {
        self.types
            .iter()
            .filter(|share| kinds.has(share.kind))
            .map(|share| share.count)
            .sum()
    }
}

impl InferredSchema {
    /// `profiles` are those that the schema was inferred from, and `plan` is fitted from it.
    pub fn describe(&self, profiles: &[Profiled], plan: &Plan) -> Vec<CollectionView> {
        let mut views = Vec::new();
        for (place, (schema, found)) in self.collections.iter().zip(profiles).enumerate() {
            let tables = plan.tables_of(place);
            let mut describer = Describer::new(schema, tables);
            describer.object(&found.profile.root, &Path::default());
            views.push(CollectionView {
                database: schema.database.clone(),
                name: schema.name.clone(),
                documents: found.profile.root.instances,
                table: tables[0].name.clone(),
                key: tables[0].key.clone(),
                fields: describer.fields,
                decisions: [&schema.decisions[..], &plan.collections[place].decisions].concat(),
            });
        }
        views
    }
}

struct Describer<'a> {
    schema: &'a CollectionSchema,
    tables: HashMap<&'a Path, Vec<&'a Table>>,
    columns: HashMap<&'a Path, Vec<ColumnView>>,
    fields: Vec<FieldView>,
}

impl<'a> Describer<'a> {
    fn new(schema: &'a CollectionSchema, tables: &'a [Table]) -> Self {
        let mut describer = Self {
            schema,
            tables: HashMap::default(),
            columns: HashMap::default(),
            fields: Vec::new(),
        };
        for table in tables {
            if !matches!(table.role, Role::Root | Role::Overflow) {
                describer.tables.entry(&table.path).or_default().push(table);
            }
            for column in table.own_columns() {
                let (ty, sql_type) = (column.shape.ty.name(), column.sql_type.clone());
                let place = ColumnView {
                    table: table.name.clone(),
                    column: column.name.clone(),
                    ty,
                    sql_type,
                };
                if let Some(path) = &column.path {
                    describer.columns.entry(path).or_default().push(place);
                }
            }
        }
        describer
    }

    fn object(&mut self, object: &Object, path: &Path) {
        let (entries, drops) = (&self.schema.entries, &self.schema.drops);
        let path_of = |key: &Key| path.then(Step::Field(key.clone()));
        let has_entry = |key: &Key| entries.contains_key(&path_of(key));
        let has_map_table = self
            .tables
            .get(path)
            .is_some_and(|tables| tables.iter().any(|it| it.role == Role::Map));
        // Inside a JSON column too, keys that are data are not names to list.
        let looks_like_map = !path.is_root()
            && map_evidence(object).is_some()
            && !object.keys.keys().iter().any(has_entry);
        let is_map = has_map_table || looks_like_map || object.collapsed.is_some();
        let is_listed = |key: &Key| {
            !is_map
                || has_entry(key)
                || (drops.covers(&path_of(key)) && !drops.covers(&path.then(Step::Values)))
        };
        for (key, field) in object.named_fields().filter(|(key, _)| is_listed(key)) {
            self.node(field, path_of(key), object.instances);
        }
        if is_map || object.data.is_some() {
            let values = object.values_without(is_listed);
            self.node(&values, path.then(Step::Values), values.total());
        }
    }

    fn node(&mut self, node: &Node, path: Path, instances: u64) {
        let (values, dropped) = (node.count(Kinds::VALUES), self.schema.drops.covers(&path));
        let share = |kind| TypeShare {
            kind,
            count: node.count(kind),
            share: node.count(kind) as f64 / values as f64,
        };
        let mut types: Vec<_> = node.kinds().iter().map(share).collect();
        types.sort_by_key(|share| std::cmp::Reverse(share.count));
        let columns = self.columns.remove(&path).unwrap_or_default();
        let is_news = |better: &Field| match &better.ty {
            Some(TypeName::Exactly(ty)) => {
                let is_date = |name: &str| name.starts_with("date") || name == "day";
                let has_type = |it: &ColumnView| it.ty == ty.name() || is_date(it.ty);
                !columns.is_empty() && !columns.iter().any(has_type)
            }
            _ => false,
        };
        let is_mixed_text = columns.len() > 1 && columns[0].ty == "string";
        let entry = self.schema.entries.get(&path);
        let lone = entry.and_then(|entry| entry.lone).unwrap_or_default();
        let better = if !lone.is_empty() {
            // Lone values have their type from the array's elements.
            None
        } else if is_mixed_text {
            one_column(node, node.kinds(), &source_word(&path))
        } else if is_code(&source_word(&path)) {
            None
        } else {
            better_type(node).filter(is_news)
        };
        let tables = self.tables.get(&path).into_iter().flatten();
        self.fields.push(FieldView {
            path: path.clone(),
            types,
            null_fraction: instances.saturating_sub(values) as f64 / instances.max(1) as f64,
            samples: if dropped {
                Vec::new()
            } else {
                node.samples.clone()
            },
            dropped,
            tables: tables.map(|table| table.name.clone()).collect(),
            columns,
            could_be: better,
        });
        if dropped {
            return;
        }
        let tree_key = match path.0.last() {
            Some(Step::Field(key)) if entry.is_some_and(|entry| entry.tree) => Some(key),
            _ => None,
        };
        let elements = array_rows(node, lone, tree_key);
        if elements.total() > 0 {
            self.node(&elements, path.then(Step::Elements), elements.total());
        }
        if let Some(object) = &node.object
            && !lone.has(Kind::Document)
        {
            self.object(object, &path);
        }
    }
}
