//! What a conversion did, for people and for programs.

mod changes;
mod display;
mod notes;

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;

use super::references::ReferenceSummary;
use crate::mapping::qualified_name;
use crate::plan::{InferredSchema, Tree};
use crate::script;
use crate::sink::Manifest;
use crate::sink::manifest::CollectionChanges;
use crate::target::Target;
use crate::words::shell_word;

use notes::Rank;
pub use notes::{Note, Severity};

/// What a conversion did. Its `Display` is the summary that the command line prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The output folder.
    pub out: PathBuf,
    /// Documents converted.
    pub documents: u64,
    /// The size of the input files.
    pub input_bytes: u64,
    /// The size of all data files.
    pub output_bytes: u64,
    /// The time from start to end.
    pub seconds: f64,
    /// Megabytes of input a second.
    pub mb_per_second: f64,
    /// The tables of all targets. One whose rows differ between targets stands once for each count.
    pub tables: Vec<TableSummary>,
    /// The references between collections, in the first target.
    pub references: Vec<ReferenceSummary>,
    /// The views of collections that are trees, in the first target.
    pub trees: Vec<String>,
    /// What was decided for the user, overflowed or left out.
    pub notes: Vec<Note>,
    /// What `--evolve` changed in the mapping, a line each.
    pub mapping_changes: Vec<String>,
    /// Damaged input was skipped.
    pub salvaged: bool,
    /// The data has fields, types or collections that the mapping lacks.
    pub outgrown: bool,
    /// Under `--since`, what changed in each collection.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<CollectionChanges>,
    /// For each target, the command that loads it.
    pub next: IndexMap<Target, String>,
}

/// One table of the output.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TableSummary {
    /// Its schema, where the input has several databases.
    pub schema: Option<String>,
    /// Its name.
    pub name: String,
    /// The collection that it comes from, with its database.
    pub collection: String,
    /// Its rows.
    pub rows: u64,
    /// The size of its files for all targets. A file that several share counts once.
    pub bytes: u64,
    /// The targets that have it; empty for all.
    pub targets: Vec<Target>,
}

/// The warnings and problems among a run's notes, which the report repeats.
pub(super) fn pressing_notes(manifest: &Manifest, schema: &InferredSchema) -> Vec<Note> {
    let mut notes = notes::notes(manifest, schema);
    notes.retain(|note| note.severity > Severity::Info);
    notes
}

impl Summary {
    /// Whether the backup lacks a collection of the earlier output, or a database's part of one.
    pub fn lacks_collections(&self) -> bool {
        self.changes.iter().any(CollectionChanges::is_incomplete)
    }

    pub(crate) fn new(
        manifest: &Manifest,
        schema: &InferredSchema,
        out: &Path,
        input_bytes: u64,
        time: Duration,
    ) -> Self {
        let notes = notes::notes(manifest, schema);
        let is_outgrown =
            |note: &Note| note.severity == Severity::Problem && note.rank == Rank::Missing;
        let first = || {
            manifest
                .targets
                .values()
                .take(1)
                .map(|plan| &plan.relations)
        };
        let command = |target: &Target| {
            let script = out.join(target.to_string()).join("load.sh");
            (
                *target,
                format!(
                    "{} {}",
                    shell_word(&script.to_string_lossy()),
                    script::load_hint(*target)
                ),
            )
        };
        Self {
            out: out.into(),
            documents: manifest
                .collections
                .iter()
                .map(|collection| collection.documents - collection.duplicates)
                .sum(),
            input_bytes,
            output_bytes: manifest.files.values().map(|file| file.bytes).sum(),
            seconds: time.as_secs_f64(),
            mb_per_second: input_bytes as f64 / 1e6 / time.as_secs_f64(),
            tables: tables(manifest),
            references: first()
                .flat_map(|found| &found.references)
                .map(ReferenceSummary::of)
                .collect(),
            trees: first()
                .flat_map(|found| &found.trees)
                .map(Tree::qualified_view)
                .collect(),
            mapping_changes: schema.mapping_changes.clone(),
            salvaged: manifest.input.is_damaged(),
            outgrown: notes.iter().any(is_outgrown),
            notes,
            changes: manifest.changes().into(),
            next: manifest.targets.keys().map(command).collect(),
        }
    }
}

fn tables(manifest: &Manifest) -> Vec<TableSummary> {
    let mut tables = IndexMap::new();
    let mut counted_files = foldhash::HashSet::default();
    for (target, entry) in &manifest.targets {
        for (collection, fitted) in manifest.collections.iter().zip(&entry.collections) {
            for table in &entry.tables[fitted.tables.clone()] {
                let identity = (&table.schema, &table.name, table.rows);
                let summary = tables.entry(identity).or_insert_with(|| TableSummary {
                    schema: table.schema.clone(),
                    name: table.name.clone(),
                    collection: qualified_name(collection.database.as_deref(), &collection.name),
                    rows: table.rows,
                    bytes: 0,
                    targets: Vec::new(),
                });
                summary.targets.push(*target);
                if counted_files.insert(&table.files) {
                    summary.bytes += manifest.bytes_of(table);
                }
            }
        }
    }
    tables
        .values_mut()
        .filter(|table| table.targets.len() == manifest.targets.len())
        .for_each(|table| table.targets.clear());
    tables.into_values().collect()
}
