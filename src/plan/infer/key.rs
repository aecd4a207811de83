//! Choosing the root's key: `_id` or the mapping's fields where the data allows, and else the row number.

use super::Inference;
use super::types::{groups, grown_column};
use crate::document::{Kind, Kinds};
use crate::error::Result;
use crate::mapping::{CollectionMapping, Duplicates, Field, Path, Step};
use crate::plan::hints::Hint;
use crate::plan::schema::Purpose;
use crate::profile::{KeyFacts, Node, Object};
use crate::target::Type;

/// The kinds whose text tells them apart, so that a mix of them is one text key.
const TEXT_KEY: Kinds = Kinds::of(&[Kind::Int, Kind::String, Kind::ObjectId, Kind::Uuid]);

impl Inference<'_> {
    pub(super) fn choose_key(
        &mut self,
        mapping: &CollectionMapping,
        root: &Object,
        facts: &KeyFacts,
        hint: &Hint,
    ) -> Result<()> {
        let paths = mapping
            .primary_key
            .clone()
            .unwrap_or_else(|| vec![Path::field("_id")]);
        if paths.is_empty() {
            return Ok(());
        }
        let names = paths
            .iter()
            .map(|path| format!("`{path}`"))
            .collect::<Vec<_>>()
            .join(", ");
        let has_key_type = |path: &Path| {
            let hint = path.0.iter().fold(hint, |hint, step| hint.child(step));
            find(root, path).is_none_or(|node| match hint.held().is_empty() {
                true => is_key_type(node),
                false => !self.is_updating() || grown_key(hint.choice, node).is_some(),
            })
        };
        let cut = |path: &Path| match self.schema.drops.covers(path) {
            true => Some(format!("`{path}` is dropped")),
            false => (self
                .schema
                .shredding
                .dropped
                .iter()
                .find(|part| part.0.starts_with(&path.0)))
            .map(|part| format!("`{part}` is dropped, without which `{path}` may repeat")),
        };
        // Only `_id` gives way to the row number: unasked, where the mapping says so, or as `plan` updates it.
        let is_id = paths == [Path::field("_id")];
        let may_give_way = mapping.primary_key.is_none() || (is_id && self.is_updating());
        let mut otherwise = "primary_key in a mapping chooses another key";
        let problem = if let Some(problem) = paths.iter().find_map(cut) {
            problem
        } else if let Some(ordinal) = facts.first_missing {
            format!("document {} has no {names}", ordinal + 1)
        } else if let Some(ordinal) = facts.first_repeat {
            // What still repeats under it is only spelled alike, as 1 and "1" are.
            if self.options.duplicates != Some(Duplicates::First) {
                otherwise = "--duplicates first keeps only the first of each";
            }
            format!(
                "document {} repeats an earlier {names} ({} in all)",
                ordinal + 1,
                facts.repeats
            )
        } else if !paths.iter().all(has_key_type) {
            format!("{names} has types that make no key")
        } else {
            self.schema.key_demand = (!may_give_way).then_some(mapping.line);
            self.schema
                .row_number_for
                .extend(mapping.row_number_for.iter().filter(|_| is_id));
            self.key_paths = paths;
            return Ok(());
        };
        if !may_give_way {
            return Err(self.conflict(
                mapping.line,
                format!("{problem}; choose another primary_key, or [] for the row number"),
            ));
        }
        self.decide(
            &Path::default(),
            format!("is keyed by row number, because {problem}"),
            otherwise,
        );
        Ok(())
    }

    /// Notes the key's cells, once all columns are there.
    pub(super) fn find_key_cells(&mut self, mapping: &CollectionMapping) -> Result<()> {
        for path in &self.key_paths {
            let columns = self.schema.columns.iter().enumerate();
            let mut cells = columns
                .filter(|(_, column)| column.path == *path && column.purpose == Purpose::Value);
            let (Some((cell, column)), None) = (cells.next(), cells.next()) else {
                return Err(self.conflict(
                    mapping.line,
                    format!("the key `{path}` must be one column of the root table"),
                ));
            };
            // Keys were compared before conversion, which must therefore keep different ones different.
            let (ty, from) = (
                &self.schema.shredding.cells[cell].ty,
                self.schema.shredding.cells[cell].from,
            );
            let stays_unique = match ty {
                Type::String => from.is_within(TEXT_KEY) || from.iter().count() == 1,
                Type::Int { .. } | Type::ObjectId | Type::Uuid => {
                    from.is_within(TEXT_KEY | Kinds::NUMBERS)
                }
                _ => from.is_within(ty.own_kinds()) && *ty != Type::Json && !ty.is_native(),
            };
            if !stays_unique || column.table != 0 || column.copy {
                let problem = format!(
                    "`{path}` as {} cannot be the key; set primary_key = [] to key by row number",
                    ty.name()
                );
                return Err(self.conflict(column.choice.line, problem));
            }
            self.schema.key.push(cell);
        }
        Ok(())
    }

    /// Whether a part of the key lies below this path, which must then be flattened.
    pub(super) fn leads_to_key(&self, path: &Path) -> bool {
        self.key_paths
            .iter()
            .any(|key| key.0.starts_with(&path.0) && key != path)
    }
}

fn find<'a>(root: &'a Object, path: &Path) -> Option<&'a Node> {
    let (mut object, mut node) = (Some(root), None);
    for step in &path.0 {
        let Step::Field(key) = step else { return None };
        node = object?.field(&key.0);
        object = node?.object.as_deref();
    }
    node
}

/// The listed column of a key, made to take all kinds here, if one column can.
pub(super) fn grown_key(column: &Field, node: &Node) -> Option<Field> {
    let kinds = column.from? | node.kinds();
    grown_column(column, node, node.kinds()).or_else(|| {
        kinds
            .is_within(TEXT_KEY)
            .then(|| column.retyped(Type::String, kinds))
    })
}

fn is_key_type(node: &Node) -> bool {
    let kinds = node.kinds();
    let keyless = Kinds::of(&[Kind::Special, Kind::Vector, Kind::Array]);
    kinds.is_within(TEXT_KEY) || (groups(node, kinds).len() == 1 && !kinds.overlaps(keyless))
}
