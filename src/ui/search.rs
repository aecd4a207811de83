//! Finds fields by their paths, or by the names of their columns and tables, in any collection.

use crate::mapping::qualified_name;
use crate::plan::{CollectionView, FieldView};

pub struct FieldSearch(String);

impl FieldSearch {
    /// `None` for a blank text.
    pub fn new(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        (!text.is_empty()).then_some(Self(text))
    }

    /// With a dot in the search, a field also goes by its collection's or table's name and its own.
    pub fn finds(&self, collection: &CollectionView, field: &FieldView) -> bool {
        let mut names = field.tables.clone();
        names.push(field.path.to_string());
        names.extend(field.columns.iter().map(|place| place.column.clone()));
        if self.0.contains('.') {
            let owner = qualified_name(collection.database.as_deref(), &collection.name);
            names.push(format!("{owner}.{}", field.path));
            for place in &field.columns {
                let table = qualified_name(collection.database.as_deref(), &place.table);
                names.push(format!("{table}.{}", place.column));
            }
        }
        names.iter().any(|it| it.to_lowercase().contains(&self.0))
    }
}
