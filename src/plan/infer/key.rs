//! Chooses the root's key: the mapping's fields, `_id` or `id` where the data allows, and else the
//! row number.

use super::collection::{Inference, InferenceInput};
use crate::document::Kinds;
use crate::error::Result;
use crate::mapping::{DropRule, Duplicates, MappingNode, Path};
use crate::plan::decision::{Decision, Topic};
use crate::plan::lints::seen_paths;
use crate::plan::rules::key::{TEXT_KEY, is_key_type, node_at, usual_key};
use crate::plan::schema::{DraftId, Purpose};
use crate::source::DATABASE_FIELD;
use crate::target::Type;

impl Inference<'_> {
    pub(super) fn choose_key(&mut self, listed: &MappingNode) -> Result<()> {
        let InferenceInput { mapping, root, .. } = self.subject;
        let database = self.database_path();
        if let Some(path) = database.as_ref().filter(|it| self.schema.drops.covers(it)) {
            let problem = format!("`{path}` cannot be dropped, as it tells the databases apart");
            return Err(self.schema.conflict(mapping.line, &problem));
        }
        let usual = vec![usual_key(root)];
        let paths = mapping.primary_key.clone().unwrap_or(usual);
        if paths.is_empty() {
            return Ok(());
        }
        // Only a key that the mapping does not demand gives way to the row number.
        let is_demanded = mapping.primary_key.is_some();
        match self.key_problem(&paths, listed) {
            Some((problem, _)) if is_demanded => {
                let remedy = "choose another primary_key, or [] for the row number";
                return Err(self
                    .schema
                    .conflict(mapping.line, &format!("{problem}; {remedy}")));
            }
            Some((problem, otherwise)) => {
                let what = format!("is keyed by row number, because {problem}");
                self.decide(Decision::new(Topic::RowNumber, &Path::default(), what).or(otherwise));
            }
            None => {
                self.schema.key_demand = Some(mapping.line).filter(|_| is_demanded);
                if paths == [Path::field("_id")] || paths == [Path::field("id")] {
                    self.schema
                        .row_number_for
                        .clone_from(&mapping.row_number_for);
                }
                let own = paths.into_iter().filter(|it| Some(it) != database.as_ref());
                self.key_paths = database.iter().cloned().chain(own).collect();
            }
        }
        Ok(())
    }

    /// The field that `--union` has given each document.
    fn database_path(&self) -> Option<Path> {
        let union = self.subject.found.union.as_ref();
        union.map(|_| Path::field(DATABASE_FIELD))
    }

    /// Why these paths make no key, and what the user can do about it.
    fn key_problem(&self, paths: &[Path], listed: &MappingNode) -> Option<(String, &'static str)> {
        const OTHER_KEY: &str = "primary_key in a mapping chooses another key";
        let InferenceInput {
            found,
            root,
            options,
            ..
        } = self.subject;
        let facts = &found.profile.key;
        let quoted: Vec<_> = paths.iter().map(|path| format!("`{path}`")).collect();
        let names = quoted.join(", ");
        for path in paths {
            if self.schema.drops.covers(path) {
                return Some((format!("`{path}` is dropped"), OTHER_KEY));
            }
            if let Some(part) = self.dropped_part(path) {
                let problem = format!("`{part}` is dropped, without which `{path}` may repeat");
                return Some((problem, OTHER_KEY));
            }
        }
        let is_id = paths == [Path::field("_id")];
        if let Some(ordinal) = facts.first_lacking(paths) {
            return Some((
                format!("document {} has no {names}", ordinal + 1),
                OTHER_KEY,
            ));
        }
        if let Some(ordinal) = facts.first_repeat {
            let (number, all) = (ordinal + 1, facts.repeats);
            let problem = format!("document {number} repeats an earlier {names} ({all} in all)");
            // What still repeats under `first` is only spelled alike, as 1 and "1" are.
            if is_id && options.duplicates != Some(Duplicates::First) {
                return Some((problem, "--duplicates first keeps only the first of each"));
            }
            return Some((problem, OTHER_KEY));
        }
        for path in paths {
            let entry = path.0.iter().fold(listed, |entry, step| entry.child(step));
            if entry.held().is_empty() && !is_key_type(node_at(root, path)) {
                return Some((format!("{names} has types that make no key"), OTHER_KEY));
            }
        }
        None
    }

    /// A dropped path within the values of this one.
    fn dropped_part(&self, path: &Path) -> Option<Path> {
        let (drops, whole) = (&self.schema.drops, &self.subject.found.profile.root);
        let rules = self.schema.shredding.dropped.iter();
        let mut parts: Vec<_> = rules.filter_map(DropRule::dropped).cloned().collect();
        if parts.iter().any(Path::is_pattern) && node_at(whole, path).object.is_some() {
            parts.extend(seen_paths(whole));
        }
        parts.retain(|part| part.0.starts_with(&path.0) && drops.covers(part));
        parts.into_iter().next()
    }

    /// Notes the key's cells, once all columns are there.
    pub(super) fn find_key_cells(&mut self) -> Result<()> {
        if let Some(path) = self.database_path() {
            let mut columns = self.schema.columns.iter();
            let cell = columns.position(|it| it.path == path && it.purpose == Purpose::Value);
            let cells = &self.schema.shredding.cells;
            self.schema.shredding.database = cell.filter(|cell| cells[*cell].ty == Type::String);
        }
        for path in &self.key_paths {
            let columns = self.schema.columns.iter().enumerate();
            let mut cells =
                columns.filter(|(_, it)| it.path == *path && it.purpose == Purpose::Value);
            let (Some((cell, column)), None) = (cells.next(), cells.next()) else {
                let problem = format!("the key `{path}` must be one column of the root table");
                return Err(self.schema.conflict(self.subject.mapping.line, &problem));
            };
            // Keys were compared before conversion, which must keep different ones different.
            let spec = &self.schema.shredding.cells[cell];
            let (ty, from) = (&spec.ty, spec.from);
            let stays_unique = match ty {
                _ if spec.round || !spec.parse.is_empty() => false,
                Type::String => from.is_within(TEXT_KEY) || from.iter().count() == 1,
                Type::Int { .. } | Type::ObjectId | Type::Uuid => {
                    from.is_within(TEXT_KEY | Kinds::NUMBERS)
                }
                _ => from.is_within(ty.own_kinds()) && *ty != Type::Json && !ty.is_native(),
            };
            if !stays_unique || column.table != DraftId::ROOT || column.copy {
                let problem = format!(
                    "`{path}` as {} cannot be the key; set primary_key = [] to key by row number",
                    ty.name()
                );
                return Err(self.schema.conflict(column.choice.line, &problem));
            }
            self.schema.key.push(cell);
        }
        Ok(())
    }

    /// Whether a part of the key lies below this path, which must then be flattened.
    pub(super) fn leads_to_key(&self, path: &Path) -> bool {
        let is_below = |key: &Path| key.0.starts_with(&path.0) && key != path;
        self.key_paths.iter().any(is_below)
    }
}
