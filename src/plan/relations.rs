//! How the tables of one target relate, beyond parent and child: references, indexes and trees.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::mapping::{Path, qualified_name};

/// What a conversion finds once it has seen the values.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Relations {
    pub references: Vec<Reference>,
    /// In the order in which they are built.
    pub indexes: Vec<Index>,
    pub skipped_indexes: Vec<SkippedIndex>,
    pub trees: Vec<Tree>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped_trees: Vec<SkippedTree>,
}

/// Some columns of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Columns {
    /// The table's place in the plan's tables.
    pub place: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    pub table: String,
    pub columns: Vec<String>,
}

/// A column whose values are the keys of a collection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    pub from: Columns,
    pub to: Columns,
    /// Under `--union`, the columns of `from`'s table and of `to`'s that must be equal too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<[String; 2]>,
    /// The field that holds the values.
    pub path: Path,
    pub kind: ReferenceKind,
    pub cardinality: Cardinality,
    /// The rows that refer to something.
    pub values: u64,
    /// Those among them whose value is no key.
    pub orphans: u64,
    /// Why it cannot be a foreign key in this target, if so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_foreign_key: Option<String>,
    /// The SQL type that the column must get before it can be a foreign key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retype: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReferenceKind {
    /// `customerId`
    Field,
    /// `supplierIds: [...]`
    Array,
    /// `author: {_id, name}`
    Extended,
    /// `{$ref, $id}`
    #[serde(rename = "dbref")]
    DbRef,
    /// The collection's own key is also the other's.
    SharedKey,
}

/// From the documents that refer to those referred to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cardinality {
    OneToOne,
    ManyToOne,
    OneToMany,
    ManyToMany,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub name: String,
    #[serde(flatten)]
    pub on: Columns,
    /// One for each column.
    pub descending: Vec<bool>,
    /// One for each column: how much of a long text is indexed, where the target wants that said.
    pub prefixes: Vec<Option<usize>>,
    pub unique: bool,
    /// What a row must meet to be in the index. Only the scripts get its constants.
    #[serde(skip)]
    pub filter: Vec<Condition>,
    /// Its name in the dump's metadata. `None` for an index on a likely join column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// How it differs from the dump's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Condition {
    pub column: String,
    pub test: Test,
}

/// What a column's value must be. Each constant is a boolean, number or text, as the column is.
#[derive(Debug, Clone, PartialEq)]
pub enum Test {
    HasValue,
    IsNull,
    IsAmong(Vec<Value>),
    Compares(Comparison, Value),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Comparison {
    Less,
    AtMost,
    AtLeast,
    Greater,
}

impl Comparison {
    /// Whether it holds for a value that is so ordered against the constant.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::AtLeast => order.is_ge(),
            Self::Greater => order.is_gt(),
        }
    }

    pub fn sql(self) -> &'static str {
        match self {
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::AtLeast => ">=",
            Self::Greater => ">",
        }
    }
}

/// An index of the dump's metadata that the target does not get.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SkippedIndex {
    pub database: Option<String>,
    pub collection: String,
    pub name: String,
    pub reason: String,
}

/// A hierarchy that the target gets no view of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SkippedTree {
    pub database: Option<String>,
    pub collection: String,
    pub reason: String,
}

/// A collection whose documents form a hierarchy, and its view `(ancestor, descendant, depth)`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// In the schema of `nodes`.
    pub view: String,
    pub shape: TreeShape,
    /// The root table, and the column that names a node.
    pub nodes: Columns,
    /// The table that holds the links: the column that names the row's own node, and then the
    /// link's, one for each of its types.
    pub links: Columns,
    /// Under `--union`, the column of the database in `nodes` and in `links`. The view has it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<[String; 2]>,
    /// An array of ancestors starts with the parent, not with the root.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub nearest_first: bool,
    /// A node stands among the children of several.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared_children: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TreeShape {
    Parent,
    Children,
    Ancestors,
    /// A text of the ancestors' keys, with this between them.
    Path(char),
}

impl Reference {
    /// All columns that must be equal: those of `from`'s table, and those of `to`'s.
    pub fn joined_columns(&self) -> [Vec<String>; 2] {
        let ends = [&self.from, &self.to];
        [0, 1].map(|end| {
            let database = self.within.iter().map(|names| &names[end]);
            database.chain(&ends[end].columns).cloned().collect()
        })
    }
}

impl Tree {
    pub fn qualified_view(&self) -> String {
        qualified_name(self.nodes.schema.as_deref(), &self.view)
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}.{}",
            qualified_name(self.schema.as_deref(), &self.table),
            self.columns.join(",")
        )
    }
}

impl fmt::Display for Cardinality {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for TreeShape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Parent => "parent references",
            Self::Children => "child references",
            Self::Ancestors => "arrays of ancestors",
            Self::Path(_) => "materialized paths",
        })
    }
}
