//! The comment on each table and column, which says where in the documents its values come from.

use crate::mapping::qualified_name;
use crate::plan::{Column, Role, Source, Table};

/// Within what every database takes.
const MOST_LETTERS: usize = 500;

pub fn of_table(table: &Table) -> String {
    let collection = qualified_name(table.database.as_deref(), &table.collection);
    let mut text = format!("MongoDB collection {collection}");
    if !table.path.is_root() {
        text += &format!(", field {}", table.path);
    }
    match table.role {
        Role::More => text += ": further columns",
        Role::Overflow => text += ": values that fit no column",
        _ => {}
    }
    portable(&text)
}

pub fn of_column(table: &Table, column: &Column) -> String {
    portable(&match (&column.path, column.source) {
        (Some(path), Source::RootKey(_)) => format!("MongoDB field {path} of the document"),
        (Some(path), _) => format!("MongoDB field {path}"),
        (None, Source::Ordinal) => "Number of the document in its collection, from 0".into(),
        (None, Source::RootKey(_)) => "Key of the document".into(),
        (None, Source::Position(_)) => "Position in the array or map, from 0".into(),
        (None, _) => format!("Added by unbson to {}", table.name),
    })
}

/// MySQL's comments have no emoji, and sqlcmd expands `$(` even inside quotes.
fn portable(text: &str) -> String {
    let mut plain = String::new();
    for letter in text.replace("$(", "_(").chars().take(MOST_LETTERS) {
        let is_portable = !letter.is_control() && letter.len_utf16() == 1;
        plain.push(if is_portable { letter } else { '_' });
    }
    plain.trim_end().into()
}
