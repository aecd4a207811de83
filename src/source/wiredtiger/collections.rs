//! MongoDB's catalog: which collections there are, their options and indexes, and their files.

use serde_json::{Map, Value as Json, json};

use super::changes::KeyRange;
use super::engine::Engine;
use super::recovered_tree::RecoveredTree;
use super::scan::{ALL_KEYS, TreeScan};
use crate::document::{Value, tag, validate};
use crate::error::Result;
use crate::source::metadata::Metadata;
use crate::source::part::{BUCKETS, CollectionPart};

pub const CATALOG: &str = "_mdb_catalog.wt";

/// One collection of the catalog.
pub struct CatalogEntry {
    pub part: CollectionPart,
    /// Its path in the folder.
    pub file: String,
}

/// The collections, in the order of their names.
pub fn read_catalog(engine: &Engine) -> Result<Vec<CatalogEntry>> {
    let Some(catalog) = engine.tree(CATALOG)? else {
        return Err(engine.refusal(&format!(
            "has no {CATALOG} in its metadata, so it is damaged or no MongoDB server's; get a good \
             copy"
        )));
    };
    let mut entries = Vec::new();
    for_each_document(engine, &catalog, |document| {
        entries.extend(catalog_entry(document));
    })?;
    entries.sort_by_cached_key(|entry| (entry.part.database.clone(), entry.part.name.clone()));
    Ok(entries)
}

/// The views that a database's `system.views` defines, but for those that are a time series.
pub fn read_views(engine: &Engine, tree: &RecoveredTree) -> Result<Vec<CollectionPart>> {
    let mut views = Vec::new();
    for_each_document(engine, tree, |view| {
        let (Some(namespace), Some(base)) = (view.text_field("_id"), view.text_field("viewOn"))
        else {
            return;
        };
        if let Some((database, name)) = namespace.split_once('.')
            && base.strip_prefix(BUCKETS) != Some(name)
        {
            let metadata = Metadata(json!({"options": {"viewOn": base}}));
            views.push(CollectionPart::new(
                Some(database.into()),
                name.into(),
                metadata,
            ));
        }
    })?;
    Ok(views)
}

/// Visits all the documents of a tree.
pub fn for_each_document(
    engine: &Engine,
    tree: &RecoveredTree,
    mut visit: impl FnMut(Value),
) -> Result<()> {
    for_each_within(engine, tree, ALL_KEYS, |document| {
        visit(document);
        Ok(())
    })
}

/// Visits the documents that have these keys. Each is valid BSON.
pub fn for_each_within(
    engine: &Engine,
    tree: &RecoveredTree,
    range: KeyRange,
    mut visit: impl FnMut(Value) -> Result<()>,
) -> Result<()> {
    let mut scan = TreeScan::new(tree, range, engine.losses)?;
    while let Some(row) = scan.next_row()? {
        engine.resources.check_cancel()?;
        if validate(&row.value) == Ok(row.value.len()) {
            visit(Value::read(tag::DOCUMENT, &row.value)?)?;
        } else {
            let what = "it has a row that is not valid BSON";
            tree.tree
                .file
                .tolerate(0, &row.value, what, engine.losses)?;
        }
    }
    Ok(())
}

/// Gives the metadata the form that it has in a dump. An entry without a name is no collection.
fn catalog_entry(entry: Value) -> Option<CatalogEntry> {
    let (database, name) = entry.text_field("ns")?.split_once('.')?;
    let described = entry.field("md", tag::DOCUMENT)?;
    let plain = |value: Option<Value>| {
        value
            .and_then(|value| Metadata::of(value).ok())
            .unwrap_or_default()
            .0
    };
    let stored_options = described.field("options", tag::DOCUMENT);
    let uuid = stored_options.and_then(|options| options.uuid_field("uuid"));
    let options = plain(stored_options);
    let series = options.get("timeseries");

    let mut indexes = Vec::new();
    if options["clusteredIndex"].is_object() && series.is_none() {
        indexes.push(options["clusteredIndex"].clone());
    }
    let listed = described.field("indexes", tag::ARRAY);
    for (_, index) in listed.into_iter().flat_map(Value::elements).flatten() {
        if index.is_set("ready") {
            let spec = plain(index.field("spec", tag::DOCUMENT));
            indexes.push(match series {
                Some(series) => on_measurements(spec, series),
                None => spec,
            });
        }
    }
    let own_name = name.strip_prefix(BUCKETS).filter(|_| series.is_some());
    let metadata =
        json!({"options": options, "indexes": indexes, "uuid": uuid.map(const_hex::encode)});
    Some(CatalogEntry {
        part: CollectionPart::new(
            Some(database.into()),
            own_name.unwrap_or(name).into(),
            Metadata(metadata),
        ),
        file: format!("{}.wt", entry.text_field("ident")?),
    })
}

/// The index of a time series as it was asked for, given that on its buckets.
fn on_measurements(mut spec: Json, series: &Json) -> Json {
    if let Some(original) = spec.get("originalSpec") {
        return original.clone();
    }
    let Some(key) = spec.get_mut("key").and_then(Json::as_object_mut) else {
        return spec;
    };
    let meta = series["metaField"].as_str().unwrap_or_default();
    let mut own = Map::new();
    for (path, direction) in key.iter() {
        let prefixes = ["control.min.", "control.max.", "data."];
        let field = prefixes.iter().find_map(|prefix| path.strip_prefix(prefix));
        let path = match (field, path.strip_prefix("meta")) {
            (Some(field), _) => field.into(),
            (None, Some(rest)) => format!("{meta}{rest}"),
            (None, None) => path.clone(),
        };
        own.entry(path).or_insert_with(|| direction.clone());
    }
    *key = own;
    spec
}
