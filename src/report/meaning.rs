//! Says what a column holds, wherever that is more than the values at its path as they are.

use crate::document::Kind;
use crate::mapping::{Mask, PathRules};
use crate::plan::{Cell, CollectionSchema, Column, ColumnDraft, Purpose, Role, Source, Table};
use crate::plan::{Shredding, TREE_COLUMNS};
use crate::target::Type;

/// A table, with what tells the meaning of its columns.
pub struct TableContext<'a> {
    pub table: &'a Table,
    pub parent: Option<&'a Table>,
    pub schema: &'a CollectionSchema,
    pub shredding: &'a Shredding,
    pub masks: &'a PathRules<Mask>,
}

impl TableContext<'_> {
    /// What the column at `index` holds. Names stand in backticks.
    pub fn meaning(&self, index: usize) -> Option<String> {
        let column = &self.table.columns[index];
        if let Source::Cell(cell) | Source::RootKey(cell) = column.source
            && self.shredding.database == Some(cell)
        {
            return Some("the database that the document is from".into());
        }
        if let Some(parent) = self.parent
            && let Some(key) = parent.key.get(index)
        {
            return Some(format!("the `{key}` of its row in `{}`", parent.name));
        }
        let generated = match column.source {
            Source::Ordinal => "the document's number in its collection, from 0",
            Source::RootKey(_) => "its document's key",
            Source::Position(_) => self.position(),
            Source::Cell(cell) if self.table.role == Role::Overflow => self.of_overflow(cell)?,
            Source::Cell(cell) => {
                let draft = self.schema.columns.get(cell)?;
                match of_purpose(draft.purpose) {
                    Some(meaning) => meaning,
                    None => {
                        let mask = self.masks.along(&draft.path).last().copied().copied();
                        return of_values(column, draft, &self.shredding.cells[cell], mask);
                    }
                }
            }
        };
        Some(generated.into())
    }

    /// Whether its rows are the nodes of a tree, at all depths.
    pub fn is_tree(&self) -> bool {
        self.table.columns.iter().any(|column| {
            let Source::Cell(cell) = column.source else {
                return false;
            };
            let draft = self.schema.columns.get(cell);
            draft.is_some_and(|draft| matches!(draft.purpose, Purpose::OfTree(_)))
        })
    }

    fn position(&self) -> &'static str {
        match self.table.role {
            _ if self.is_tree() => "the node's number in its tree, from 0 in document order",
            Role::Map => "the entry's place in its map, from 0",
            Role::Overflow => "the value's number among its document's overflow, from 0",
            _ => "the element's place in its array, from 0",
        }
    }

    fn of_overflow(&self, cell: usize) -> Option<&'static str> {
        let route = self.shredding.overflow.as_ref()?;
        let meanings = [
            (route.part, "the piece of a long value, from 0"),
            (route.path, "where the value stood, as a JSON Pointer"),
            (route.reason, "why it fits no column"),
            (route.value, "the value, as canonical Extended JSON"),
        ];
        let found = meanings.into_iter().find(|(own, _)| *own == cell);
        found.map(|(_, meaning)| meaning)
    }
}

/// `None` for a column of its path's own values.
fn of_purpose(purpose: Purpose) -> Option<&'static str> {
    let [parent, depth, _] = TREE_COLUMNS;
    Some(match purpose {
        Purpose::Value => return None,
        Purpose::PairPart => "one of the pair's two numbers",
        Purpose::Subtype => "the binary's subtype",
        Purpose::Offset => "the minutes by which the date's text was ahead of UTC",
        Purpose::OfTree(name) if name == parent => "the number of the node above; NULL at the top",
        Purpose::OfTree(name) if name == depth => "the node's depth, from 0",
        Purpose::OfTree(_) => "the node's place in its own array, from 0",
        Purpose::MapKey => "the entry's key",
        Purpose::Count => "the array's length; NULL where there is no array",
        Purpose::MapCount => "the number of keys; NULL where there is no map",
        Purpose::IsArray => "true for an array, and false for a lone value",
        Purpose::Document => "the whole document, as canonical Extended JSON",
    })
}

fn of_values(
    column: &Column,
    draft: &ColumnDraft,
    cell: &Cell,
    mask: Option<Mask>,
) -> Option<String> {
    let mut remarks = Vec::new();
    match mask {
        Some(Mask::Hash) => remarks.push("masked with tokens".to_owned()),
        Some(Mask::Year) => remarks.push("cut to its year".to_owned()),
        Some(Mask::Off) | None => {}
    }
    if draft.choice.copy {
        remarks.push("a typed copy of some of the field's values".to_owned());
    } else if draft.choice.placeholders {
        remarks.push("the field's placeholders, such as blank text".to_owned());
    } else if matches!(column.shape.ty, Type::List { .. }) {
        remarks.push("the whole array, as a list".to_owned());
    }
    if !cell.parse.is_empty() {
        let spellings: Vec<_> = cell.parse.iter().map(|it| format!("`{it}`")).collect();
        remarks.push(format!("read as {}", spellings.join(" or ")));
    } else if cell.from.has(Kind::String) && !matches!(cell.ty, Type::String | Type::Json) {
        remarks.push("read from text".to_owned());
    }
    if cell.round {
        remarks.push("rounded".to_owned());
    }
    (!remarks.is_empty()).then(|| remarks.join(", "))
}
