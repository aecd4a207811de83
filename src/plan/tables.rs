//! The tables that a conversion will fill. A plan is made before pass 2, and nothing changes it.
//!
//! A [`Plan`] names no database. A [`TargetPlan`] is one that was fitted to a target's limits. The
//! rows, files and counts that a run produces are in `sink::Outcome`.

use std::ops::{Deref, Range};

use serde::{Deserialize, Serialize};

use super::decision::Decision;
use super::routes::{CellId, RowSetId, Shredding};
use super::shared::{PartPool, Shared};
use crate::mapping::Path;
use crate::target::{Compression, CsvStyle, Format, Shape, Target};

/// The tables of all collections, and how documents fill them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    /// Collection by collection, each parent before its children.
    pub tables: Vec<Table>,
    /// One for each of the schema's collections.
    pub collections: Vec<CollectionPlan>,
}

/// A plan within one target's limits, and the kind of file that the target loads.
#[derive(Debug, Clone, PartialEq)]
pub struct TargetPlan {
    pub target: Target,
    pub format: Format,
    pub compression: Compression,
    /// `None` for Parquet.
    pub csv: Option<CsvStyle>,
    pub plan: Plan,
}

impl Deref for TargetPlan {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        &self.plan
    }
}

/// An index into [`Plan::tables`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TableId(pub usize);

/// How one collection fills its tables.
#[derive(Debug, Clone, PartialEq)]
pub struct CollectionPlan {
    /// Its part of [`Plan::tables`]. The first is the root table.
    pub tables: Range<usize>,
    pub shredding: Shared<Shredding>,
    /// What the user should know of this target's tables, beyond what holds for every target.
    pub decisions: Vec<Decision>,
    /// The pinned columns that have a plainer type than the mapping says, to hold the values.
    pub retyped: Vec<Path>,
}

/// One table. Its first columns are its key.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub id: TableId,
    pub database: Option<String>,
    pub collection: String,
    /// The schema to load into. It is `None`, the connection's default, unless the input has
    /// several databases.
    pub schema: Option<String>,
    pub name: String,
    /// A table of the same schema, whose key is the start of this table's key. A root has none.
    pub parent: Option<String>,
    pub role: Role,
    /// The subdocument, array or map that the rows come from.
    pub path: Path,
    /// The names of the first columns, which are the primary key.
    pub key: Vec<String>,
    pub columns: Shared<Vec<Column>>,
    pub row_set: RowSetId,
    /// What the mapping puts after its columns in CREATE TABLE.
    pub sql_clause: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Root,
    Subdocument,
    Array,
    Map,
    /// Columns that did not fit its parent, whose row set it shares.
    More,
    Overflow,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub name: String,
    pub shape: Shape,
    pub sql_type: String,
    pub not_null: bool,
    /// The field that it holds or describes. A generated key has none, nor has the overflow table.
    pub path: Option<Path>,
    pub source: Source,
}

/// Where a column's values come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The ordinal, from 0, of the row's document among all that the collection holds.
    Ordinal,
    /// A cell of the root table's key, repeated in a child's row.
    RootKey(CellId),
    /// The row's position in an enclosing array or map; 0 is the outermost.
    Position(usize),
    Cell(CellId),
}

impl Plan {
    /// Takes out each collection's overflow table that is needless, and gives the ids that they
    /// had.
    pub fn remove_overflow_tables(
        &mut self,
        is_needless: impl Fn(usize, &Table) -> bool,
    ) -> Vec<TableId> {
        let (mut removed, parts) = (Vec::new(), PartPool::default());
        let mut earlier = std::mem::take(&mut self.tables).into_iter();
        for (index, collection) in self.collections.iter_mut().enumerate() {
            let first = self.tables.len();
            for mut table in earlier.by_ref().take(collection.tables.len()) {
                if is_needless(index, &table) {
                    removed.push(table.id);
                    collection.shredding.overflow = None;
                    parts.share_shredding(&mut collection.shredding);
                } else {
                    table.id = TableId(self.tables.len());
                    self.tables.push(table);
                }
            }
            collection.tables = first..self.tables.len();
        }
        removed
    }

    /// The tables of one collection, its root first.
    pub fn tables_of(&self, collection: usize) -> &[Table] {
        &self.tables[self.collections[collection].tables.clone()]
    }
}

impl Table {
    /// Its columns, without the key that it repeats if it only continues another table.
    pub fn own_columns(&self) -> impl Iterator<Item = &Column> {
        let is_own = |column: &&Column| self.role != Role::More || !column.shape.in_key;
        self.columns.iter().filter(is_own)
    }

    /// Whether its `sql_clause` has these keywords, in any case.
    pub fn clause_mentions(&self, keywords: &str) -> bool {
        let clause = self.sql_clause.as_deref().unwrap_or_default();
        let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
        let words = Vec::from_iter(clause.split(is_gap).filter(|word| !word.is_empty()));
        let spaced = format!(" {} ", words.join(" ").to_ascii_uppercase());
        spaced.contains(&format!(" {keywords} "))
    }

    /// Whether it can have a foreign key, or be referred to, with the clause that it has.
    pub fn takes_foreign_keys(&self, target: Target) -> bool {
        let is_in_clause = |keywords: &&str| self.clause_mentions(keywords);
        let rules = target.dialect().foreign_keys();
        rules.is_some_and(|rules| !rules.barring_keywords.iter().any(is_in_clause))
    }
}

impl Column {
    /// The SQL type that the target gives it unless the mapping names another.
    pub fn usual_type(&self, target: Target) -> String {
        target.dialect().sql_type(&self.shape)
    }

    pub fn has_usual_type(&self, target: Target) -> bool {
        self.sql_type == self.usual_type(target)
    }
}
