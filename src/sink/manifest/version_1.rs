//! Opens a manifest of version 1, which had the routes and the files' digests within each target.
//!
//! All else in it is as in version 2, so these types name only the fields that have moved.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;

use super::routes::{CollectionRoutes, RoutesFile, TableRoutes};
use super::{FileEntry, Manifest};
use crate::plan::{RowSetId, Shredding, Source};
use crate::sink::outcome::Group;
use crate::source::Selection;
use crate::target::Target;

#[derive(Deserialize)]
pub struct OldManifest {
    selection: Selection,
    targets: BTreeMap<Target, OldTarget>,
}

#[derive(Deserialize)]
struct OldTarget {
    tables: Vec<OldTable>,
    collections: Vec<OldCollection>,
}

#[derive(Deserialize)]
struct OldCollection {
    tables: Range<usize>,
    shredding: Shredding,
}

#[derive(Deserialize)]
struct OldTable {
    row_set: RowSetId,
    files: Vec<String>,
    /// One for each of `files`.
    parts: Vec<OldPart>,
    columns: Vec<OldColumn>,
}

#[derive(Deserialize)]
struct OldPart {
    #[serde(flatten)]
    file: FileEntry,
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct OldColumn {
    source: Source,
    non_null: u64,
}

/// Fills in the manifest's `files`, and gives the routes.
pub fn migrate(manifest: &mut Manifest, old: OldManifest) -> RoutesFile {
    let mut file = RoutesFile {
        selection: old.selection,
        ..RoutesFile::default()
    };
    for (target, old) in old.targets {
        let tables = old.tables;
        let first = file.routes.len();
        for collection in old.collections {
            let own = tables.get(collection.tables).unwrap_or_default();
            file.routes.push(CollectionRoutes {
                shredding: collection.shredding,
                tables: own.iter().map(routes_of).collect(),
            });
        }
        file.targets
            .insert(target, (first..file.routes.len()).collect());
        for table in tables {
            if let Some(name) = table.files.first() {
                let counts = table.columns.iter().map(|column| column.non_null);
                file.non_null.insert(name.clone(), counts.collect());
            }
            for (name, part) in table.files.into_iter().zip(table.parts) {
                manifest.files.insert(name.clone(), part.file);
                file.groups.insert(name, part.groups);
            }
        }
    }
    file
}

fn routes_of(table: &OldTable) -> TableRoutes {
    TableRoutes {
        row_set: table.row_set,
        sources: table.columns.iter().map(|column| column.source).collect(),
    }
}
