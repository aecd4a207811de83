//! What a conversion did, for people and for programs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use indicatif::{DecimalBytes, HumanCount};
use serde::Serialize;

use super::references::{ReferenceSummary, write_references};
use crate::mapping::{self, qualified_name};
use crate::plan::{Decision, Reason, Schema, Tree};
use crate::script;
use crate::sink::Manifest;
use crate::sink::manifest::FitEntry;
use crate::target::Target;
use crate::words::{counted, printable, shell_word};

/// Notes past this many are left to the manifest.
const SHOWN_NOTES: usize = 40;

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
    /// Damaged input was skipped.
    pub salvaged: bool,
    /// The data has fields, types or collections that the mapping lacks.
    pub outgrown: bool,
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
    /// Its rows.
    pub rows: u64,
    /// The size of its files, in the first target that has it.
    pub bytes: u64,
    /// The targets that have it; empty for all.
    pub targets: Vec<Target>,
}

/// Something that the user should know.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The collection, path or file concerned.
    pub about: String,
    /// What happened.
    pub what: String,
    /// How to choose otherwise, if one can.
    pub otherwise: String,
    /// The targets that it holds for; empty for all.
    pub targets: Vec<Target>,
}

impl Summary {
    pub(crate) fn new(
        manifest: &Manifest,
        schema: &Schema,
        out: &Path,
        input_bytes: u64,
        time: Duration,
    ) -> Self {
        let is_outgrown = |fitted: &FitEntry| {
            let mut reasons = fitted.overflow.iter().map(|count| count.reason);
            !fitted.retyped.is_empty()
                || reasons.any(|reason| {
                    matches!(
                        reason,
                        Reason::Unmapped | Reason::Outgrown | Reason::Inexact
                    )
                })
        };
        let mut fitted = manifest.targets.values().flat_map(|plan| &plan.collections);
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
            notes: notes(manifest, schema),
            salvaged: manifest.input.is_damaged(),
            outgrown: schema
                .collections
                .iter()
                .any(|it| it.unlisted || !it.outgrown_copies.is_empty())
                || fitted.any(is_outgrown),
            next: manifest.targets.keys().map(command).collect(),
        }
    }
}

fn tables(manifest: &Manifest) -> Vec<TableSummary> {
    let mut tables = IndexMap::new();
    for (target, plan) in &manifest.targets {
        for table in &plan.tables {
            let new = || TableSummary {
                schema: table.schema.clone(),
                name: table.name.clone(),
                rows: table.rows,
                bytes: manifest.bytes_of(table),
                targets: Vec::new(),
            };
            tables
                .entry((&table.schema, &table.name, table.rows))
                .or_insert_with(new)
                .targets
                .push(*target);
        }
    }
    tables
        .values_mut()
        .filter(|table| table.targets.len() == manifest.targets.len())
        .for_each(|table| table.targets.clear());
    tables.into_values().collect()
}

fn notes(manifest: &Manifest, schema: &Schema) -> Vec<Note> {
    let note = |about: &str, what: String, otherwise: &str| Note {
        about: about.into(),
        what,
        otherwise: otherwise.into(),
        targets: Vec::new(),
    };
    let (mut first, mut rest) = (
        IndexMap::<Note, Vec<Target>>::new(),
        IndexMap::<Note, Vec<Target>>::new(),
    );
    first.extend(
        manifest
            .input
            .notes
            .iter()
            .map(|text| (note("", text.clone(), ""), Vec::new())),
    );
    for (place, (collection, inferred)) in manifest
        .collections
        .iter()
        .zip(&schema.collections)
        .enumerate()
    {
        let name = qualified_name(collection.database.as_deref(), &collection.name);
        let about = |path: &mapping::Path| {
            if path.is_root() {
                name.clone()
            } else {
                format!("{name}: {path}")
            }
        };
        let decided = |decision: &Decision| {
            note(
                &about(&decision.path),
                decision.what.clone(),
                &decision.remedy(),
            )
        };
        if collection.duplicates > 0 {
            let what = format!(
                "has {} left out for repeating an earlier _id",
                counted(collection.duplicates, "document")
            );
            first.insert(
                note(&name, what, "--duplicates keep keeps them"),
                Vec::new(),
            );
        }
        if inferred.unlisted {
            first.insert(
                note(
                    &name,
                    "is not in the mapping, so its tables were inferred".into(),
                    "",
                ),
                Vec::new(),
            );
        }
        for path in &inferred.outgrown_copies {
            let what =
                "has values that its extracted column cannot hold, which stay in the JSON alone"
                    .into();
            first.insert(note(&about(path), what, ""), Vec::new());
        }
        for path in &inferred.unseen_drops {
            let what = "is dropped, but no document has it".into();
            first.insert(
                note(
                    &about(path),
                    what,
                    "`unbson inspect` shows how each path is spelled",
                ),
                Vec::new(),
            );
        }
        rest.extend(
            collection
                .decisions
                .iter()
                .map(|decision| (decided(decision), Vec::new())),
        );
        for (target, plan) in &manifest.targets {
            let fitted = &plan.collections[place];
            fitted
                .decisions
                .iter()
                .for_each(|decision| rest.entry(decided(decision)).or_default().push(*target));
            for path in &fitted.retyped {
                let what =
                    "has another type than the mapping pins, which would alter its values".into();
                first
                    .entry(note(&about(path), what, ""))
                    .or_default()
                    .push(*target);
            }
            for count in &fitted.overflow {
                let table = &plan.tables[fitted.tables.end - 1].name;
                let what = format!(
                    "has {} in {table}: {}",
                    counted(count.values, "value"),
                    count.reason
                );
                first
                    .entry(note(&about(&count.path), what, "--strict fails instead"))
                    .or_default()
                    .push(*target);
            }
        }
    }
    for (target, plan) in &manifest.targets {
        for tree in &plan.relations.skipped_trees {
            let name = qualified_name(tree.database.as_deref(), &tree.collection);
            rest.entry(note(
                &name,
                format!("is a tree, but gets no view: {}", tree.reason),
                "",
            ))
            .or_default()
            .push(*target);
        }
        // A database with no indexes at all is not worth a line for each.
        for index in plan
            .relations
            .skipped_indexes
            .iter()
            .filter(|_| target.dialect().indexes().is_some())
        {
            let name = qualified_name(index.database.as_deref(), &index.collection);
            let what = format!("does not get its index {}: {}", index.name, index.reason);
            rest.entry(note(&name, what, "")).or_default().push(*target);
        }
    }
    let absent = schema
        .absent
        .keys()
        .map(|name| note(name, "is in the mapping, but was not read".into(), ""));
    let skipped = manifest.input.skipped.iter().map(|skipped| {
        note(
            &skipped.name,
            format!("was skipped: {}", skipped.reason),
            "",
        )
    });
    let for_some = |(note, targets): (Note, Vec<Target>)| {
        if targets.len() < manifest.targets.len() {
            Note { targets, ..note }
        } else {
            note
        }
    };
    first
        .into_iter()
        .map(for_some)
        .chain(absent)
        .chain(skipped)
        .chain(rest.into_iter().map(for_some))
        .collect()
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<_> = self
            .tables
            .iter()
            .map(|table| printable(&qualified_name(table.schema.as_deref(), &table.name)))
            .collect();
        let width = names
            .iter()
            .map(|name| name.chars().count())
            .filter(|len| *len <= 60)
            .fold(5, usize::max);
        writeln!(f, "{:width$}  {:>13}  {:>10}", "table", "rows", "size")?;
        for (name, table) in names.iter().zip(&self.tables) {
            let only = if table.targets.is_empty() {
                String::new()
            } else {
                format!("  {}", listed(&table.targets))
            };
            writeln!(
                f,
                "{name:width$}  {:>13}  {:>10}{only}",
                HumanCount(table.rows).to_string(),
                DecimalBytes(table.bytes).to_string()
            )?;
        }
        writeln!(
            f,
            "\n{} ({}) became {} ({}) in {:.2} s, {:.1} MB/s.",
            counted(self.documents, "document"),
            DecimalBytes(self.input_bytes),
            counted(
                names.iter().collect::<foldhash::HashSet<_>>().len() as u64,
                "table"
            ),
            DecimalBytes(self.output_bytes),
            self.seconds,
            self.mb_per_second
        )?;
        write_references(f, &self.references, &self.trees, SHOWN_NOTES)?;
        if !self.notes.is_empty() {
            writeln!(f, "\nWorth knowing:")?;
            let mut told = foldhash::HashSet::default();
            for note in self.notes.iter().take(SHOWN_NOTES) {
                // The way to choose otherwise is told once.
                let otherwise = if told.insert(&note.otherwise) {
                    note.otherwise.clone()
                } else {
                    String::new()
                };
                writeln!(
                    f,
                    "- {}",
                    Note {
                        otherwise,
                        ..note.clone()
                    }
                )?;
            }
            if self.notes.len() > SHOWN_NOTES {
                writeln!(
                    f,
                    "- and {} more, in manifest.json and under --json.",
                    self.notes.len() - SHOWN_NOTES
                )?;
            }
        }
        if self.outgrown {
            writeln!(
                f,
                "\nThe data has outgrown the mapping. Widen the types that you chose; `unbson plan INPUT --mapping FILE` \
                 updates a full mapping."
            )?;
        }
        writeln!(f, "\nNext:")?;
        self.next
            .values()
            .try_for_each(|command| writeln!(f, "  {command}"))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.targets.is_empty() {
            write!(f, "{} ", listed(&self.targets))?;
        }
        f.write_str(
            printable(&format!("{} {}", self.about, self.what))
                .trim_start()
                .trim_end_matches('.'),
        )?;
        if self.otherwise.is_empty() {
            f.write_str(".")
        } else {
            write!(f, " ({}).", self.otherwise)
        }
    }
}

fn listed(targets: &[Target]) -> String {
    format!(
        "({})",
        targets
            .iter()
            .map(Target::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    )
}
