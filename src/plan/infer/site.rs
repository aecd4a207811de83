//! Where the walk of inference is: in the documents, in the tables and in the names.

use crate::document::Key;
use crate::mapping::{Case, Nested, Path, Step};
use crate::plan::case_style::{generated, join, word};
use crate::plan::schema::{DraftId, NameClaim};

#[derive(Debug, Clone)]
pub(super) struct Site {
    pub path: Path,
    /// The table that a column here would stand in.
    pub table: DraftId,
    /// The rows of that table. `None` where the counts of this path are shared with other paths.
    pub rows: Option<u64>,
    /// The name for a column here, with the prefix of any flattened subdocuments.
    pub column_name: String,
    pub claim: NameClaim,
    /// The innermost field's name alone.
    pub field_name: String,
    /// What a table here adds to its parent's name.
    pub table_suffix: String,
    /// What an array or map here is called in the name of its position.
    pub level_name: String,
    /// The value is its row's whole content: an element, a map's value, or the root.
    pub owns_row: bool,
    /// The tables and flattened subdocuments above.
    pub depth: usize,
    /// The layout of the paths that choose none of their own.
    pub layout: Nested,
    /// The mapping lists all that gets a place here.
    pub is_closed: bool,
    /// It lies inside a value that a column holds whole.
    pub is_copy: bool,
    pub in_tree: InTree,
}

/// The part that a path has in a tree.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum InTree {
    No,
    /// It is the tree's elements, which have their children under this key.
    Node(Key),
    /// It is that array of children.
    Children,
}

/// How strong a claim a source has on its styled name.
fn claim_of(source: &str, styled: &str, case: Case) -> NameClaim {
    if styled == generated(source, case) {
        NameClaim::Verbatim
    } else {
        NameClaim::Styled
    }
}

impl Site {
    pub fn root(collection: &str, rows: u64, layout: Nested, is_closed: bool, case: Case) -> Self {
        let name = word(collection, case);
        Self {
            path: Path::default(),
            table: DraftId::ROOT,
            rows: Some(rows),
            claim: claim_of(collection, &name, case),
            field_name: name.clone(),
            column_name: name,
            table_suffix: generated("fields", case),
            level_name: generated("fields", case),
            owns_row: true,
            depth: 0,
            layout,
            is_closed,
            is_copy: false,
            in_tree: InTree::No,
        }
    }

    /// The site of a field of the subdocument here. That of a flattened one carries its name.
    pub fn field(&self, key: &Key, name: String, is_flattened: bool, case: Case) -> Self {
        let column_name = if is_flattened {
            join(&self.column_name, &name)
        } else {
            name.clone()
        };
        let has_children = matches!(&self.in_tree, InTree::Node(children) if children == key);
        Self {
            path: self.path.then(Step::Field(key.clone())),
            claim: claim_of(&key.lossy(), &column_name, case),
            table_suffix: column_name.clone(),
            column_name,
            // No mapping lists this name, so it must not depend on the field's siblings.
            level_name: word(&key.lossy(), case),
            field_name: name,
            owns_row: false,
            in_tree: if has_children {
                InTree::Children
            } else {
                InTree::No
            },
            ..*self
        }
    }

    /// The site of each row's value in the table of the array or map here.
    pub fn row(&self, step: Step, table: DraftId, rows: u64, case: Case) -> Self {
        let (table_suffix, name) = match step {
            Step::Elements => (generated("item", case), self.field_name.clone()),
            _ => (generated("value", case), generated("value", case)),
        };
        Self {
            path: self.path.then(step),
            table,
            rows: self.rows.and(Some(rows)),
            field_name: name.clone(),
            column_name: name,
            claim: NameClaim::Generated,
            level_name: join(&self.level_name, &table_suffix),
            table_suffix,
            owns_row: true,
            depth: self.depth + 1,
            in_tree: InTree::No,
            ..*self
        }
    }
}
