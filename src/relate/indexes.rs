//! Chooses the indexes of one target: first those of the dump, then those of likely join columns.
//!
//! An index is unique only if pass 2 saw no repeat, and the target cannot make two values equal. So
//! building it never fails a load.

use foldhash::HashMap;

use super::confirm::Link;
use super::index_limits::{IndexColumn, prefixes};
use super::metadata::{COVERS_ALL_ROWS, DumpedIndex};
use super::name_heuristics::FieldName;
use super::{ColumnsById, PlacedColumn, field_columns};
use crate::plan::{ColumnDraft, Condition, Index, InferredSchema, SkippedIndex, TargetPlan};
use crate::profile::Flags;
use crate::target::Type;

const MAX_INDEXES: usize = 10;

struct Indexer<'a> {
    schema: &'a InferredSchema,
    plan: &'a TargetPlan,
    /// By the place of their table.
    indexes: HashMap<usize, Vec<Index>>,
}

/// The indexes have no names yet.
pub fn fit(
    dumped: &[Vec<DumpedIndex>],
    links: &[Link],
    schema: &InferredSchema,
    plan: &TargetPlan,
    columns_by_id: &ColumnsById,
) -> (Vec<Index>, Vec<SkippedIndex>) {
    let mut indexer = Indexer {
        schema,
        plan,
        indexes: HashMap::default(),
    };
    let mut skipped = Vec::new();
    for (collection, indexes) in schema.collections.iter().zip(dumped) {
        // Of two on the same columns the first is built, so that should be the stricter.
        let (unique, plain): (Vec<_>, Vec<_>) =
            indexes.iter().partition(|index| index.unique.is_some());
        for index in unique.into_iter().chain(plain) {
            // Every collection has `_id_`, and the primary key stands for it.
            if let Err(reason) = indexer.add_dumped(index, columns_by_id)
                && index.name != "_id_"
            {
                let database = collection.database.clone();
                let collection = collection.name.clone();
                skipped.push(SkippedIndex {
                    database,
                    collection,
                    name: index.name.clone(),
                    reason,
                });
            }
        }
    }
    let confirmed = links.iter().map(|link| columns_by_id.of(link.from));
    let likely = (0..plan.collections.len())
        .flat_map(|collection| field_columns(plan, collection))
        .filter(is_likely);
    for placed in confirmed.chain(likely) {
        let leads = |columns: &[String]| {
            placed.after_database(columns).first() == Some(&placed.column.name)
        };
        let others = indexer
            .indexes
            .get(&placed.table_index)
            .into_iter()
            .flatten();
        if !others
            .filter(|index| index.filter.is_empty())
            .map(|index| &index.on.columns)
            .chain([&placed.table.key])
            .any(|columns| leads(columns))
        {
            // No one asked for it, so no one is told if it cannot be.
            let columns = placed.database_column().into_iter().chain([placed]);
            _ = indexer.add(&Vec::from_iter(columns.map(|it| (it, false))), Vec::new());
        }
    }
    let mut indexes: Vec<_> = indexer.indexes.into_values().flatten().collect();
    indexes.sort_by_key(|index| index.on.place);
    (indexes, skipped)
}

fn is_likely(placed: &PlacedColumn) -> bool {
    match (&placed.column.shape.ty, &placed.column.path) {
        (Type::ObjectId, _) => true,
        (Type::String | Type::Uuid, Some(path)) => FieldName::of(path).is_id(),
        _ => false,
    }
}

impl Indexer<'_> {
    fn draft(&self, placed: PlacedColumn) -> &ColumnDraft {
        &self.schema.collections[placed.id.collection].columns[placed.id.cell]
    }

    /// The most bytes of a column's values, if they vary.
    fn longest(&self, placed: PlacedColumn) -> Option<usize> {
        self.draft(placed).longest(&placed.column.shape.ty)
    }

    fn add(
        &mut self,
        columns: &[(PlacedColumn, bool)],
        filter: Vec<Condition>,
    ) -> Result<&mut Index, String> {
        let target = self.plan.target;
        let first = columns[0].0;
        let fit = target
            .dialect()
            .indexes()
            .ok_or_else(|| format!("{target} has no such indexes"))?;
        if columns
            .iter()
            .any(|(placed, _)| placed.table_index != first.table_index)
        {
            return Err("its columns lie in different parts of a table that is too wide".into());
        }
        let parts: Vec<IndexColumn> = columns
            .iter()
            .map(|(placed, _)| (placed.column, self.longest(*placed)))
            .collect();
        let on = first.beside(columns.iter().map(|(placed, _)| &placed.column.name));
        let others = self.indexes.entry(first.table_index).or_default();
        if first.table.key.starts_with(&on.columns) {
            return Err("the primary key has the same columns".into());
        }
        if let Some(twin) = others
            .iter()
            .find(|other| other.on == on && other.filter == filter)
        {
            return Err(format!(
                "{} has the same columns",
                twin.source.as_deref().unwrap_or_default()
            ));
        }
        if others.len() == MAX_INDEXES {
            return Err(format!("its table has {MAX_INDEXES} indexes already"));
        }
        others.push(Index {
            name: String::new(),
            on,
            descending: columns.iter().map(|(_, descends)| *descends).collect(),
            prefixes: prefixes(target, fit, &parts)?,
            unique: false,
            filter,
            source: None,
            note: None,
        });
        Ok(others.last_mut().expect("one was just added"))
    }

    fn add_dumped(
        &mut self,
        dumped: &DumpedIndex,
        columns_by_id: &ColumnsById,
    ) -> Result<(), String> {
        let mut columns: Vec<_> = dumped
            .columns
            .clone()?
            .into_iter()
            .map(|(id, down)| (columns_by_id.of(id), down))
            .collect();
        if let Some(database) = columns[0].0.database_column() {
            columns.insert(0, (database, false));
        }
        let longest: Vec<_> = columns
            .iter()
            .map(|(placed, _)| self.longest(*placed))
            .collect();
        let is_altered = columns
            .iter()
            .any(|(placed, _)| self.may_merge_values(*placed));
        let filter = self.conditions(dumped, columns[0].0, columns_by_id);
        let lost_filter = filter.is_none();
        let index = self.add(&columns, filter.unwrap_or_default())?;
        let is_cut = index
            .prefixes
            .iter()
            .zip(longest)
            .any(|(prefix, longest)| prefix.is_some() && *prefix < longest);
        let doubt = match dumped.unique {
            None => None,
            Some(_) if lost_filter => Some(COVERS_ALL_ROWS),
            Some(_) if dumped.has_repeats => Some("it is not unique, as the rows are not"),
            Some(_) if is_cut => {
                Some("it is not unique, as only the start of long values is indexed")
            }
            Some(_) if is_altered => {
                Some("it is not unique, as different values can be equal here")
            }
            Some(_) => None,
        };
        index.unique = dumped.unique.is_some() && doubt.is_none();
        index.source = Some(dumped.name.clone());
        let notes: Vec<_> = dumped
            .notes
            .iter()
            .map(String::as_str)
            .chain(doubt)
            .collect();
        if !notes.is_empty() {
            index.note = Some(notes.join("; "));
        }
        Ok(())
    }

    /// The index's filter, unless this target cannot test the rows as pass 2 did.
    fn conditions(
        &self,
        dumped: &DumpedIndex,
        first: PlacedColumn,
        columns_by_id: &ColumnsById,
    ) -> Option<Vec<Condition>> {
        let target = self.plan.target;
        let mut conditions = Vec::new();
        for part in &dumped.filter {
            let placed = columns_by_id.of(part.column);
            let is_testable = target.dialect().filters_indexes()
                && placed.table_index == first.table_index
                && placed.column.has_usual_type(target)
                && !self.may_merge_values(placed);
            if !is_testable {
                return None;
            }
            conditions.push(Condition {
                column: placed.column.name.clone(),
                test: part.test.clone(),
            });
        }
        Some(conditions)
    }

    /// Whether values that pass 2 found to differ may be equal in this target, or may not have been
    /// shown to it.
    fn may_merge_values(&self, placed: PlacedColumn) -> bool {
        let flags = self.draft(placed).extremes.flags;
        let cell = &self.plan.collections[placed.id.collection].shredding.cells[placed.id.cell];
        match placed.column.shape.ty {
            Type::String => {
                cell.limits.is_some()
                    || flags.has(Flags::NUL)
                    || (flags.has(Flags::TRAILING_SPACE) && self.plan.target.dialect().pads_keys())
            }
            Type::Binary => {
                cell.limits.is_some()
                    || (flags.may_differ_in_trailing_zeros()
                        && self.plan.target.dialect().pads_binary())
            }
            Type::Double => [Flags::NON_FINITE, Flags::NEGATIVE_ZERO, Flags::SUBNORMAL]
                .iter()
                .any(|f| flags.has(*f)),
            _ => cell.limits.is_some(),
        }
    }
}
