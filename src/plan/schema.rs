//! The tables and columns that hold for every target, before any target's limits apply.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::idle::IdleChoice;
use super::names::{finished, generated, join};
use super::routes::{CellId, RowSetId, Shredding};
use super::tables::{Decision, Role, Source, Table};
use crate::mapping::{Case, CollectionMapping, Drops, Entries, Field, Line, Path, SchemaOptions};
use crate::profile::{Extremes, Witnesses};
use crate::target::{Gaps, Target};

/// An index into [`CollectionSchema::tables`].
pub type DraftId = usize;

/// The inferred schema of a whole input.
#[derive(Debug, Clone)]
pub struct Schema {
    pub options: SchemaOptions,
    pub collections: Vec<CollectionSchema>,
    /// The full mapping's entries for collections that this input lacks, and the next may well have.
    pub absent: Entries,
    /// Made under a mapping, so that any value may turn out to have no place.
    pub(super) mapped: bool,
    /// Some text may have a line that psql takes for the end of the data.
    pub(super) has_end_marker: bool,
}

#[derive(Debug, Clone, Default)]
pub struct CollectionSchema {
    pub database: Option<String>,
    pub name: String,
    pub decisions: Vec<Decision>,
    /// A full mapping does not list it.
    pub unlisted: bool,
    /// The dropped paths that no document has.
    pub unseen_drops: Vec<Path>,
    /// The extracted subfields with values that their columns cannot hold, which no overflow row shows.
    pub outgrown_copies: BTreeSet<Path>,
    pub(super) idle: Vec<IdleChoice>,
    pub(super) schema: Option<String>,
    /// Its cells have no limits yet, and it has no overflow route.
    pub(super) shredding: Shredding,
    pub(super) drops: Drops,
    /// The root first, and each parent before its children.
    pub(super) tables: Vec<TableDraft>,
    /// One for each cell.
    pub columns: Vec<ColumnDraft>,
    /// Empty where the key is the row number.
    pub(super) key: Vec<CellId>,
    /// Where the mapping demands the key, which a target must then hold.
    pub(super) key_demand: Option<Line>,
    /// The targets that have the row number all the same.
    pub(super) row_number_for: BTreeSet<Target>,
    /// Some subdocument may have a key twice.
    pub(super) repeats: bool,
    /// The mapping pins its names, types and keys.
    pub(super) pinned: bool,
    /// With too little to go by for a mapping to pin it, the user's choices as they came.
    pub(super) unsettled: Option<CollectionMapping>,
    /// Every path in order, with the choices that are neither a table's nor a column's.
    pub(super) entries: IndexMap<Path, Field>,
}

#[derive(Debug, Clone)]
pub struct TableDraft {
    pub parent: Option<DraftId>,
    pub role: Role,
    pub path: Path,
    /// A child's is what follows its parent's name, until names are settled.
    pub name: Name,
    /// `None` for a wrapper, which only lends its name.
    pub row_set: Option<RowSetId>,
    /// What each enclosing array or map, its own included, is called in the name of its position.
    pub levels: Vec<String>,
    pub renamed_keys: BTreeMap<String, String>,
    /// A pinned mapping lists it, so its generated names were there first.
    pub listed: bool,
}

#[derive(Debug, Clone)]
pub struct ColumnDraft {
    pub table: DraftId,
    pub path: Path,
    pub purpose: Purpose,
    pub name: Name,
    /// Repeats a value that another column holds, so it never overflows.
    pub copy: bool,
    pub extremes: Extremes,
    pub witnesses: Witnesses,
    pub gaps: Gaps,
    /// Rows with a value.
    pub count: u64,
    /// The user's choices.
    pub choice: Field,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Value,
    PairPart,
    Subtype,
    MapKey,
    Count,
    MapCount,
    IsArray,
    Document,
}

/// A name, and how strong its claim is.
#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    pub claim: Claim,
    pub line: Line,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// The mapping gives it.
    Given,
    /// The source is spelled so already.
    Verbatim,
    /// It is the source's name, restyled.
    Styled,
    Generated,
    /// Its text follows the name of this column.
    After(CellId),
}

impl Name {
    pub fn new(given: &Option<String>, line: Line, text: String, claim: Claim) -> Self {
        match given {
            Some(text) => Self {
                text: text.clone(),
                claim: Claim::Given,
                line,
            },
            None => Self { text, claim, line },
        }
    }
}

impl Schema {
    pub(super) fn case(&self) -> Case {
        self.options.case.unwrap_or_default()
    }

    /// The names by which a mapping renames the generated key columns of a table of the collection at `place`.
    pub fn usual_key_names(&self, place: usize, table: &Table) -> Vec<String> {
        let collection = &self.collections[place];
        let key = if table.columns[0].source == Source::Ordinal {
            &[]
        } else {
            &collection.key[..]
        };
        let usual = |draft: &TableDraft| collection.usual_key_names(draft, key, self.case());
        collection
            .tables
            .iter()
            .find(|draft| draft.row_set == Some(table.row_set))
            .map(usual)
            .unwrap_or_default()
    }
}

impl CollectionSchema {
    /// Before any target's limits apply.
    pub fn shredding(&self) -> &Shredding {
        &self.shredding
    }

    /// The usual name of the column with each whole document.
    pub(super) fn document_name(case: Case) -> String {
        generated("_document", case)
    }

    pub(super) fn overflow_draft(&self, case: Case) -> TableDraft {
        let text = join(&self.tables[0].name.text, &generated("overflow", case));
        TableDraft {
            parent: Some(0),
            role: Role::Overflow,
            name: Name {
                text,
                claim: Claim::Generated,
                line: Line::default(),
            },
            row_set: Some(self.shredding.row_sets.len()),
            levels: vec![String::new()],
            ..self.tables[0].clone()
        }
    }

    /// The names that a table's generated key columns would like.
    pub(super) fn key_names(&self, table: &TableDraft, key: &[CellId], case: Case) -> Vec<String> {
        let usual = self.usual_key_names(table, key, case).into_iter();
        usual
            .map(|name| table.renamed_keys.get(&name).cloned().unwrap_or(name))
            .collect()
    }

    /// Those for the root's key, then the positions. A root keyed by its own fields has none.
    pub(super) fn usual_key_names(
        &self,
        table: &TableDraft,
        key: &[CellId],
        case: Case,
    ) -> Vec<String> {
        let root = &self.tables[0].name.text;
        let mut names: Vec<_> = match (table.role, key) {
            (Role::Root, []) => vec![generated("_row", case)],
            (Role::Root, _) => Vec::new(),
            (_, []) => vec![join(root, &generated("row", case))],
            _ => key
                .iter()
                .map(|cell| join(root, &self.columns[*cell].name.text))
                .collect(),
        };
        let position = generated("position", case);
        let outer = table.levels.len()
            - usize::from(matches!(
                table.role,
                Role::Array | Role::Map | Role::Overflow
            ));
        names.extend(
            table.levels[..outer]
                .iter()
                .map(|level| finished(&join(level, &position))),
        );
        names.extend((outer < table.levels.len()).then_some(position));
        names
    }

    /// The cells of each table, in order.
    pub(super) fn cells_by_table(&self) -> Vec<Vec<CellId>> {
        let mut cells = vec![Vec::new(); self.tables.len()];
        self.columns
            .iter()
            .enumerate()
            .for_each(|(cell, column)| cells[column.table].push(cell));
        cells
    }

    /// The cells in the order in which they keep their place in a table that is too wide: rarest last.
    pub(super) fn by_rank(&self, cells: &[CellId]) -> Vec<CellId> {
        let mut ranked = cells.to_vec();
        ranked.sort_by_key(|cell| {
            let column = &self.columns[*cell];
            let own = column.purpose == Purpose::Value;
            let by_data = own.then_some((
                column.choice.rank.unwrap_or(usize::MAX),
                std::cmp::Reverse(column.count),
            ));
            (by_data, &column.name.text)
        });
        ranked
    }
}
