//! `routes.json`: what `verify` needs, beyond the manifest, to read tables back as documents.
//!
//! It is private to unbson, and has the manifest's version. Targets and collections that are
//! shredded alike share one entry.

use std::collections::BTreeMap;
use std::io::{self, Write};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::plan::{RowSetId, Shredding, Source, Table, TargetPlan};
use crate::sink::outcome::{Group, Outcome};
use crate::source::Selection;
use crate::target::Target;
use crate::transform::MaskChoices;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RoutesFile {
    /// How the input was read. Reading it so again gives the same documents.
    pub selection: Selection,
    /// With a key among them, the selection's queries are encrypted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub masks: Option<MaskChoices>,
    pub routes: Vec<CollectionRoutes>,
    /// For each target and collection, an index into `routes`.
    pub targets: BTreeMap<Target, Vec<usize>>,
    /// By the name of the data file.
    pub groups: BTreeMap<String, Vec<Group>>,
    /// By the name of a table's first file: how many values each of its columns has.
    pub non_null: BTreeMap<String, Vec<u64>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CollectionRoutes {
    pub shredding: Shredding,
    /// One for each of the collection's tables in the manifest.
    pub tables: Vec<TableRoutes>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TableRoutes {
    pub row_set: RowSetId,
    /// One for each column.
    pub sources: Vec<Source>,
}

impl RoutesFile {
    pub const FILE: &str = "routes.json";

    pub fn new(selection: &Selection, plans: &[TargetPlan], outcomes: &[Outcome]) -> Self {
        let mut file = Self {
            selection: selection.clone(),
            ..Self::default()
        };
        let mut known = HashMap::default();
        for plan in plans {
            let mut indices = Vec::new();
            for (collection, own) in plan.collections.iter().enumerate() {
                let routes = CollectionRoutes {
                    shredding: Shredding::clone(&own.shredding),
                    tables: plan
                        .tables_of(collection)
                        .iter()
                        .map(TableRoutes::new)
                        .collect(),
                };
                let index = *known
                    .entry(super::to_json(&routes))
                    .or_insert(file.routes.len());
                if index == file.routes.len() {
                    file.routes.push(routes);
                }
                indices.push(index);
            }
            file.targets.insert(plan.target, indices);
        }
        for table in outcomes.iter().flat_map(|outcome| &outcome.tables) {
            for data in &table.files {
                file.groups.insert(data.name.clone(), data.groups.clone());
            }
            if let Some(first) = table.files.first() {
                let counts = table.totals.iter().map(|totals| totals.non_null);
                file.non_null.insert(first.name.clone(), counts.collect());
            }
        }
        file
    }

    pub fn write(&self, file: &mut impl Write) -> io::Result<()> {
        super::write_json(self, file)
    }
}

impl TableRoutes {
    fn new(table: &Table) -> Self {
        Self {
            row_set: table.row_set,
            sources: table.columns.iter().map(|column| column.source).collect(),
        }
    }
}
