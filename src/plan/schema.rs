//! The tables and columns that hold for every target, before any target's limits apply.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::case_style::{finished, generated, join};
use super::decision::Decision;
use super::routes::{Cell, CellId, RowSetId, Shredding};
use super::shared::{PartPool, Shared};
use super::tables::{Role, Source, Table};
use crate::error::Error;
use crate::mapping::{
    Case, CollectionMapping, Drops, Field, Line, Mapping, Path, SchemaOptions, qualified_name,
};
use crate::profile::{CollectionProfile, Extremes, KeySample};
use crate::target::{Gaps, Target};

/// An index into [`CollectionSchema::tables`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DraftId(pub usize);

impl DraftId {
    pub const ROOT: Self = Self(0);
}

/// The usual names of the columns that place a tree's node: its parent, depth and position.
pub const TREE_COLUMNS: [&str; 3] = ["parent_node", "depth", "position"];

/// A collection with its profile.
#[derive(Debug, Clone, Default)]
pub struct Profiled {
    pub database: Option<String>,
    pub name: String,
    /// The `--union` that has joined it.
    pub union: Option<String>,
    pub profile: CollectionProfile,
}

/// The inferred schema of a whole input.
#[derive(Debug, Clone)]
pub struct InferredSchema {
    pub options: SchemaOptions,
    pub collections: Vec<CollectionSchema>,
    /// The entries that are no collection's own: the patterns, and those for collections that this
    /// input lacks and the next may well have.
    pub(super) carried: Mapping,
    /// The names of those that apply to nothing that the input has.
    pub absent: Vec<String>,
    /// The patterns with paths that no document has.
    pub unmatched: Vec<(String, Path)>,
    /// What `--evolve` changed in the mapping, a line each.
    pub mapping_changes: Vec<String>,
    /// Some text may have a line that psql takes for the end of the data.
    pub(super) has_end_marker: bool,
    /// What its collections, and the plans that are fitted from it, have in common.
    pub(super) parts: Arc<PartPool>,
}

#[derive(Debug, Clone, Default)]
pub struct CollectionSchema {
    pub database: Option<String>,
    pub name: String,
    /// The `--union` that has joined it.
    pub union: Option<String>,
    pub decisions: Vec<Decision>,
    /// A full mapping does not list it.
    pub unlisted: bool,
    /// The dropped and masked paths that no document has.
    pub unseen_drops: Vec<Path>,
    /// How the data has outgrown the mapping at some paths, where no overflow shows it.
    pub outgrown: BTreeMap<Path, &'static str>,
    /// The choices of `references`, from its entry and from patterns.
    pub references: Vec<(Path, Field)>,
    /// The settings of patterns that would have had no effect here, and were left out.
    pub(super) idle: Vec<IneffectiveSetting>,
    pub(super) ineffective: Vec<IneffectiveSetting>,
    pub(super) schema: Option<String>,
    /// Its cells have no limits yet, and it has no overflow route.
    pub(super) shredding: Shared<Shredding>,
    pub(super) drops: Drops,
    /// The root first, and each parent before its children.
    pub(super) tables: Vec<TableDraft>,
    /// Those of `tables` that take the few keys that are data, among fields that have columns.
    pub(super) data_key_tables: Vec<DraftId>,
    /// The mapping's clauses for CREATE TABLE, by the path of their table.
    pub(super) sql_clauses: BTreeMap<Path, BTreeMap<Target, String>>,
    /// For each row set, the rows that the profile foresees.
    pub rows: Vec<u64>,
    /// One for each cell.
    pub columns: Vec<ColumnDraft>,
    /// Empty where the key is the row number.
    pub(super) key: Vec<CellId>,
    /// Where the mapping demands the key, which a target must then hold.
    pub(super) key_demand: Option<Line>,
    /// The targets that have the row number all the same.
    pub(super) row_number_for: BTreeSet<Target>,
    /// Some subdocument may have a key twice.
    pub(super) may_repeat_keys: bool,
    /// The mapping chooses types, so any value may turn out to have no place.
    pub(super) has_chosen_types: bool,
    /// The mapping pins its names, types and keys.
    pub pinned: bool,
    /// The user's choices as they came, if the collection has no documents to pin it by.
    pub(super) unsettled: Option<CollectionMapping>,
    /// Every path in order, with the choices that are neither a table's nor a column's.
    pub(super) entries: IndexMap<Path, Shared<Field>>,
}

/// A setting of the mapping that does not show in the tables.
#[derive(Debug, Clone)]
pub struct IneffectiveSetting {
    pub path: Path,
    pub line: Line,
    pub problem: String,
    /// Takes it out of the path's entry.
    pub remove: fn(&mut Field),
}

/// An array or map that encloses a table's rows, and so adds a position to its key.
#[derive(Debug, Clone, Default)]
pub struct KeyLevel {
    /// What it is called in the name of that position.
    pub name: String,
    /// It is a tree, so the position is the number of a node.
    pub is_tree: bool,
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
    /// Each enclosing array or map, its own included.
    pub levels: Vec<KeyLevel>,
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
    pub key_sample: KeySample,
    pub gaps: Gaps,
    /// Rows with a value.
    pub count: u64,
    /// The bytes of those that are texts.
    pub text_bytes: u64,
    /// The profile proves that each value of another kind than the type's own converts.
    pub all_convert: bool,
    /// Every row of its table has a value for it.
    pub is_in_every_row: bool,
    /// The user's choices.
    pub choice: Shared<Field>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Value,
    PairPart,
    Subtype,
    Offset,
    /// One of [`TREE_COLUMNS`].
    OfTree(&'static str),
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
    pub claim: NameClaim,
    pub line: Line,
    /// It gains an underscore in a target that would evaluate it. A name that the user chose does
    /// not.
    pub avoids_keywords: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameClaim {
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

impl Profiled {
    pub fn full_name(&self) -> String {
        qualified_name(self.database.as_deref(), &self.name)
    }
}

impl ColumnDraft {
    /// The entry by which a mapping lists this column, as it has been inferred, among its path's.
    pub fn as_listed(&self, cell: &Cell) -> Field {
        // An unnamed first column would get the field's plain name.
        let keeps_name = self.name.claim == NameClaim::Generated && !self.choice.copy;
        Field {
            column: Some(self.name.text.clone()).filter(|_| keeps_name),
            ty: self.choice.ty.clone(),
            from: Some(cell.from),
            parse: self.choice.parse.clone(),
            copy: self.choice.copy,
            placeholders: self.choice.placeholders,
            ..Field::default()
        }
    }
}

impl Name {
    pub fn new(given: &Option<String>, line: Line, text: String, claim: NameClaim) -> Self {
        Self {
            claim: if given.is_some() {
                NameClaim::Given
            } else {
                claim
            },
            text: given.clone().unwrap_or(text),
            line,
            avoids_keywords: given.is_none(),
        }
    }

    /// For a given name that `plan` wrote, and the user did not choose.
    pub fn avoiding_keywords(mut self, avoids: bool) -> Self {
        self.avoids_keywords |= avoids;
        self
    }

    /// Its text in a target or, for `None`, in no database.
    pub fn in_target(&self, target: Option<Target>) -> String {
        if self.avoids_keywords && target.is_some_and(|target| target.evaluates(&self.text)) {
            return format!("{}_", self.text);
        }
        self.text.clone()
    }

    /// Whether it differs in some target, so that a full mapping must say so.
    pub fn is_avoided_somewhere(&self) -> bool {
        self.avoids_keywords
            && Target::all()
                .iter()
                .any(|target| target.evaluates(&self.text))
    }
}

impl InferredSchema {
    pub(super) fn case(&self) -> Case {
        self.options.case.unwrap_or_default()
    }

    /// The names by which a mapping renames the generated key columns of a table of the collection
    /// at `place`.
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
    pub fn full_name(&self) -> String {
        qualified_name(self.database.as_deref(), &self.name)
    }

    /// The error for what this line of the mapping asks of the collection.
    pub(super) fn conflict(&self, line: Line, problem: &str) -> Error {
        Error::Conflict(format!("{line}: in {}, {problem}", self.full_name()))
    }

    /// Before any target's limits apply.
    pub fn shredding(&self) -> &Shredding {
        &self.shredding
    }

    /// Whether one of its tables is left out if it gets no rows. A pinned collection keeps its
    /// overflow table, so that its tables are the same every night.
    pub fn omits_if_empty(&self, table: &Table) -> bool {
        table.role == Role::Overflow && !self.pinned
    }

    /// Lets go of what another collection has too, once nothing more is inferred.
    pub(super) fn compact(&mut self, parts: &PartPool) {
        parts.share_shredding(&mut self.shredding);
        let choices = self.columns.iter_mut().map(|column| &mut column.choice);
        for field in choices.chain(self.entries.values_mut()) {
            parts.share_field(field);
        }
        self.columns.shrink_to_fit();
        self.tables.shrink_to_fit();
    }

    /// The usual name of the column with each whole document.
    pub(super) fn document_name(case: Case) -> String {
        generated("_document", case)
    }

    pub(super) fn overflow_draft(&self, case: Case) -> TableDraft {
        let text = join(&self.tables[0].name.text, &generated("overflow", case));
        TableDraft {
            parent: Some(DraftId::ROOT),
            role: Role::Overflow,
            name: Name::new(&None, Line::default(), text, NameClaim::Generated),
            row_set: Some(self.shredding.row_sets.len()),
            levels: vec![KeyLevel::default()],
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

    /// The usual names of a table's generated key columns: first for the root's key, then for the
    /// positions. A root that is keyed by its own fields has none.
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
                .map(|cell| match &self.columns[*cell].name.text {
                    // It has one name in all tables, so that one filter or policy fits them all.
                    name if self.shredding.database == Some(*cell) => name.clone(),
                    name => join(root, name),
                })
                .collect(),
        };
        for (index, level) in table.levels.iter().enumerate() {
            let position = generated(if level.is_tree { "node" } else { "position" }, case);
            let is_own = index + 1 == table.levels.len() && table.role != Role::Subdocument;
            names.push(if is_own {
                position
            } else {
                finished(&join(&level.name, &position))
            });
        }
        names
    }

    /// The cells of each table, in order.
    pub(super) fn cells_by_table(&self) -> Vec<Vec<CellId>> {
        let mut cells = vec![Vec::new(); self.tables.len()];
        for (cell, column) in self.columns.iter().enumerate() {
            cells[column.table.0].push(cell);
        }
        cells
    }

    /// The cells in the order in which they keep their place in a table that is too wide: rarest
    /// last.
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
