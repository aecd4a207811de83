//! What the user should know of a conversion, worst first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;
use indexmap::IndexMap;
use serde::Serialize;

use crate::mapping::{Path, qualified_name};
use crate::plan::{CollectionSchema, Decision, InferredSchema, Reason, Topic};
use crate::sink::Manifest;
use crate::sink::manifest::{ChangeExtent, CollectionChanges, CollectionEntry, TargetEntry};
use crate::source::InputReport;
use crate::target::Target;
use crate::words::counted;

/// Something that the user should know.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// What kind of note it is, such as `overflow`. Codes stay as they are, where words may change.
    pub code: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// The numbers in it, by what they count, such as `values` or `documents`.
    pub counts: BTreeMap<&'static str, u64>,
    /// The collection, path or file concerned.
    pub about: String,
    /// What happened.
    pub what: String,
    /// How to choose otherwise, if one can.
    pub otherwise: String,
    /// The lines to paste into a mapping to choose otherwise, if that is the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toml: Option<String>,
    /// The targets that it holds for; empty for all.
    pub targets: Vec<Target>,
    #[serde(skip)]
    pub(super) rank: Rank,
    /// What it has in common with like notes, in words that fit each of them.
    #[serde(skip)]
    pub(super) likeness: String,
}

/// How much a [`Note`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Something was decided or left out, as the rules or the options have it.
    Info,
    /// Something may not be as the user thinks.
    Warning,
    /// Data is missing or not in its columns. The exit status is 3.
    Problem,
}

/// Where a note stands in the summary. The worst come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Rank {
    /// What the backup is, and what is wrong with it.
    Input,
    /// Values or documents are not where the user expects them.
    Missing,
    Decided(Topic),
    /// A collection, view or index was left out.
    Skipped,
}

impl Note {
    fn new(
        rank: Rank,
        code: &'static str,
        about: impl Into<String>,
        what: impl Into<String>,
    ) -> Self {
        let what = what.into();
        Self {
            code,
            severity: Severity::Info,
            counts: BTreeMap::new(),
            about: about.into(),
            likeness: what.clone(),
            what,
            otherwise: String::new(),
            toml: None,
            targets: Vec::new(),
            rank,
        }
    }

    /// About values or documents that are not where the user expects them.
    fn missing(
        severity: Severity,
        code: &'static str,
        about: impl Into<String>,
        what: impl Into<String>,
    ) -> Self {
        Self {
            severity,
            ..Self::new(Rank::Missing, code, about, what)
        }
    }

    fn counting(mut self, unit: &'static str, count: u64) -> Self {
        self.counts.insert(unit, count);
        self
    }

    fn or(self, otherwise: &str) -> Self {
        Self {
            otherwise: otherwise.into(),
            ..self
        }
    }

    fn like(self, likeness: impl Into<String>) -> Self {
        Self {
            likeness: likeness.into(),
            ..self
        }
    }
}

/// Gathers notes, each once with all the targets that it holds for.
#[derive(Default)]
struct Notes(IndexMap<Note, Vec<Target>>);

/// All notes of a run, by rank, and within one rank for the largest collections first.
pub(super) fn notes(manifest: &Manifest, schema: &InferredSchema) -> Vec<Note> {
    let mut notes = Notes::default();
    notes.of_input(&manifest.input);
    let mut by_size: Vec<_> = manifest.collections.iter().enumerate().collect();
    by_size.sort_by_key(|(_, collection)| Reverse(collection.documents));
    for (index, collection) in by_size {
        let name = qualified_name(collection.database.as_deref(), &collection.name);
        notes.of_collection(&name, collection, &schema.collections[index]);
        for (target, entry) in &manifest.targets {
            notes.of_fitting(&name, index, *target, entry);
        }
    }
    let mut told_absent = HashSet::default();
    for changes in manifest.changes() {
        let name = qualified_name(changes.database.as_deref(), &changes.name);
        notes.of_changes(&name, changes);
        told_absent.insert(name);
    }
    for name in schema.absent.iter().filter(|it| !told_absent.contains(*it)) {
        notes.add(
            Note::missing(
                Severity::Warning,
                "absent_collection",
                name,
                "is in the mapping, but was not read",
            ),
            None,
        );
    }
    for (pattern, path) in &schema.unmatched {
        let what = "is in the mapping, but no document has it";
        let note = Note::missing(Severity::Warning, "absent_path", about(pattern, path), what);
        notes.add(
            note.or("`unbson inspect` shows how each path is spelled"),
            None,
        );
    }
    for skipped in &manifest.input.skipped {
        let what = format!("was skipped: {}", skipped.reason);
        notes.add(
            Note::new(Rank::Skipped, "skipped", &skipped.name, what),
            None,
        );
    }
    for (target, entry) in &manifest.targets {
        notes.of_relations(*target, entry);
    }

    let mut ranked = Vec::new();
    for (mut note, targets) in notes.0 {
        if targets.len() < manifest.targets.len() {
            note.targets = targets;
        }
        ranked.push(note);
    }
    ranked.sort_by_key(|note| note.rank);
    ranked
}

fn code_of(topic: Topic) -> &'static str {
    match topic {
        Topic::NoPlainColumn => "no_plain_column",
        Topic::Ciphertext => "ciphertext",
        Topic::Mask => "mask",
        Topic::NameClash => "name_clash",
        Topic::RowNumber => "row_number",
        Topic::Type => "type",
        Topic::Shapes => "shapes",
        Topic::Placeholders => "placeholders",
        Topic::Budget => "budget",
        Topic::Json => "json",
        Topic::Map => "map",
        Topic::Tree => "tree",
        Topic::Target => "target",
        Topic::Other => "other",
    }
}

fn about(collection: &str, path: &Path) -> String {
    if path.is_root() {
        collection.into()
    } else {
        format!("{collection}: {path}")
    }
}

impl Notes {
    /// `target` is `None` for a note that holds in every target.
    fn add(&mut self, note: Note, target: Option<Target>) {
        self.0.entry(note).or_default().extend(target);
    }

    fn of_input(&mut self, input: &InputReport) {
        for text in &input.notes {
            let mut note = Note::new(Rank::Input, "input", "", text);
            if let Some(damage) = input.damaged.iter().find(|it| it.to_string() == *text) {
                note = note.counting("places", damage.places);
                note = note.counting("bytes", damage.bytes);
                (note.code, note.severity) = ("damaged", Severity::Problem);
            } else if input.doubts.contains(text) {
                (note.code, note.severity) = ("doubtful_input", Severity::Warning);
            }
            self.add(note, None);
        }
    }

    fn of_changes(&mut self, name: &str, changes: &CollectionChanges) {
        let mut absent = Vec::new();
        for database in &changes.absent_databases {
            absent.push(qualified_name(Some(database), &changes.name));
        }
        if changes.extent == ChangeExtent::Absent {
            absent.push(name.into());
        }
        for name in absent {
            let what = "is not in the backup, so its rows stay as they are";
            let mut note = Note::new(Rank::Input, "rows_kept", name, what);
            note.severity = Severity::Problem;
            self.add(note.or("to let it go, start anew with --track"), None);
        }
        if let Some(reason) = &changes.reason {
            let what = format!("is replaced whole, because {reason}");
            let note = Note::new(Rank::Input, "replaced_whole", name, what);
            self.add(note.counting("documents", changes.new), None);
        }
    }

    fn add_decisions(&mut self, collection: &str, decisions: &[Decision], target: Option<Target>) {
        // A field near the root is the likelier one to be queried.
        let mut decisions: Vec<_> = decisions.iter().collect();
        decisions.sort_by_key(|decision| decision.path.0.len());
        for decision in decisions {
            let about = about(collection, &decision.path);
            let mut note = Note::new(
                Rank::Decided(decision.topic),
                code_of(decision.topic),
                about,
                &decision.what,
            );
            note.otherwise = decision.remedy();
            if let Some(entry) = &decision.entry {
                let key = toml_edit::Key::new(collection);
                note.toml = Some(format!("[collections.{key}.fields]\n{entry}"));
            }
            note = match decision.topic {
                Topic::NameClash => {
                    note.like("has a number after its name, which another has taken")
                }
                Topic::RowNumber => note.like("is keyed by row number, as it has no usable _id"),
                Topic::Map => note.like("has keys that are data, so it has a row for each"),
                _ => note,
            };
            self.add(note, target);
        }
    }

    fn of_collection(&mut self, name: &str, entry: &CollectionEntry, inferred: &CollectionSchema) {
        let mut add = |note| self.add(note, None);
        if entry.duplicates > 0 {
            let documents = counted(entry.duplicates, "document");
            let what = format!("has {documents} left out for repeating an earlier _id");
            let note = Note::new(Rank::Missing, "duplicates", name, what)
                .counting("documents", entry.duplicates)
                .or("--duplicates keep keeps them");
            add(note.like("has documents left out for repeating an earlier _id"));
        }
        if inferred.unlisted {
            add(Note::missing(
                Severity::Problem,
                "new_collection",
                name,
                "is not in the mapping, so its tables were inferred",
            ));
        }
        for (path, what) in &inferred.outgrown {
            add(Note::missing(
                Severity::Problem,
                "outgrown",
                about(name, path),
                *what,
            ));
        }
        for path in &inferred.unseen_drops {
            let note = Note::missing(
                Severity::Warning,
                "absent_path",
                about(name, path),
                "is dropped or masked, but no document has it",
            );
            add(note.or("`unbson inspect` shows how each path is spelled"));
        }
        self.add_decisions(name, &entry.decisions, None);
    }

    /// What one target made of the collection at `index`.
    fn of_fitting(&mut self, name: &str, index: usize, target: Target, entry: &TargetEntry) {
        let fitted = &entry.collections[index];
        self.add_decisions(name, &fitted.decisions, Some(target));
        for path in &fitted.retyped {
            let what = "has another type than the mapping pins, which would alter its values";
            self.add(
                Note::missing(Severity::Problem, "retyped", about(name, path), what),
                Some(target),
            );
        }
        for count in &fitted.overflow {
            let table = &entry.tables[fitted.tables.end - 1].name;
            let (values, reason) = (counted(count.values, "value"), count.reason);
            let note = Note::missing(
                match reason {
                    Reason::Unmapped | Reason::Outgrown | Reason::Inexact => Severity::Problem,
                    _ => Severity::Warning,
                },
                "overflow",
                about(name, &count.path),
                format!("has {values} in {table}: {reason}"),
            );
            let note = note.counting("values", count.values);
            let note = note.like(format!("has values in its overflow table: {reason}"));
            self.add(note.or("--strict fails instead"), Some(target));
        }
    }

    fn of_relations(&mut self, target: Target, entry: &TargetEntry) {
        for tree in &entry.relations.skipped_trees {
            let name = qualified_name(tree.database.as_deref(), &tree.collection);
            let what = format!("is a tree, but gets no view: {}", tree.reason);
            self.add(
                Note::new(Rank::Skipped, "no_view", name, what),
                Some(target),
            );
        }
        // That a database has no indexes at all is not worth a note.
        if target.dialect().indexes().is_none() {
            return;
        }
        for index in &entry.relations.skipped_indexes {
            let name = qualified_name(index.database.as_deref(), &index.collection);
            let what = format!("does not get its index {}: {}", index.name, index.reason);
            let note = Note::new(Rank::Skipped, "no_index", name, what);
            let note = note.like("does not get all of its indexes; report.html has the reasons");
            self.add(note, Some(target));
        }
    }
}
