//! A collection's mapping as a tree, to walk beside its profile.

use std::sync::LazyLock;

use indexmap::IndexMap;

use super::model::{CollectionMapping, Field};
use super::options::Nested;
use super::path::Step;
use super::type_name::TypeName;
use crate::document::{Key, Kind, Kinds};
use crate::target::Type;

static NO_CHOICE: LazyLock<Field> = LazyLock::new(Field::default);
static UNLISTED: LazyLock<MappingNode> = LazyLock::new(MappingNode::default);

/// The user's choices at one path and below it. Dropped paths are not among them.
#[derive(Debug)]
pub struct MappingNode<'m> {
    pub choice: &'m Field,
    pub children: IndexMap<Step, MappingNode<'m>>,
    /// It is from a full mapping, where `plan` has written down what it inferred.
    pub is_pinned: bool,
    /// A field that it had a place for has been dropped since, so there is a subdocument here.
    has_lost_field: bool,
}

impl Default for MappingNode<'_> {
    fn default() -> Self {
        Self {
            choice: &NO_CHOICE,
            children: IndexMap::new(),
            is_pinned: false,
            has_lost_field: false,
        }
    }
}

impl<'m> MappingNode<'m> {
    pub fn new(mapping: &'m CollectionMapping) -> Self {
        Self::layered(&[mapping])
    }

    /// Each path has the choices of the first entry that lists it.
    pub fn layered(entries: &[&'m CollectionMapping]) -> Self {
        let blank = || Self {
            is_pinned: entries.iter().any(|entry| entry.pinned),
            ..Self::default()
        };
        let mut root = blank();
        let fields = entries.iter().flat_map(|entry| &entry.fields);
        for (path, choice) in fields.filter(|(path, _)| !path.is_pattern()) {
            let lost_from = match path.0.split_last() {
                _ if choice.is_placed() => None,
                Some((Step::Field(_), above))
                    if root.is_pinned && choice.without_protection() != *NO_CHOICE =>
                {
                    Some(above)
                }
                _ => continue,
            };
            let mut node = &mut root;
            for step in lost_from.unwrap_or(&path.0) {
                node = node.children.entry(step.clone()).or_insert_with(blank);
            }
            if lost_from.is_some() {
                node.has_lost_field = true;
            } else if *node.choice == *NO_CHOICE {
                node.choice = choice;
            }
        }
        root.forget_unmade_parts();
        root
    }

    /// Where a native column has been given tables instead, the entries of its parts are void.
    fn forget_unmade_parts(&mut self) {
        let was_native =
            self.choice.ty == Some(TypeName::Native) && self.held().overlaps(Kinds::NESTED);
        if was_native && self.named_layout().is_some_and(Nested::makes_tables) {
            self.children.clear();
        }
        for child in self.children.values_mut() {
            child.forget_unmade_parts();
        }
    }

    pub fn child(&self, step: &Step) -> &Self {
        self.children.get(step).unwrap_or(&UNLISTED)
    }

    pub fn field(&self, key: &Key) -> &Self {
        if self.children.is_empty() {
            return &UNLISTED;
        }
        self.child(&Step::Field(key.clone()))
    }

    /// The entry of a key's values, which in a map is that of all its values.
    pub fn values_of(&self, key: &Key) -> &Self {
        let own = self.field(key);
        if own.is_blank() && self.choice.fields_table.is_none() {
            return self.child(&Step::Values);
        }
        own
    }

    /// The entry of the elements of its innermost arrays, or itself if it lists no array.
    pub fn elements(&self) -> &Self {
        self.children
            .get(&Step::Elements)
            .map_or(self, Self::elements)
    }

    pub fn has(&self, step: &Step) -> bool {
        self.children.contains_key(step)
    }

    /// The keys of the fields that it lists.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.children.keys().filter_map(|step| match step {
            Step::Field(key) => Some(key),
            _ => None,
        })
    }

    pub fn has_fields(&self) -> bool {
        self.keys().next().is_some()
    }

    /// Whether the mapping says nothing of this path, nor of any below it.
    pub fn is_blank(&self) -> bool {
        self.children.is_empty() && *self.choice == *NO_CHOICE
    }

    /// The columns that say which kinds they take.
    pub fn listed_columns(&self) -> impl Iterator<Item = (&'m Field, Kinds)> + use<'m> {
        let columns = [self.choice].into_iter().chain(&self.choice.also);
        columns.filter_map(|column| Some((column, column.from?)))
    }

    /// The kinds that listed columns take.
    pub fn held(&self) -> Kinds {
        let kinds = self.listed_columns().map(|(_, kinds)| kinds);
        kinds.fold(Kinds::NONE, |held, kinds| held | kinds)
    }

    /// The entry's `layout`, unless it only marks flattened subdocuments beside a column of arrays.
    pub fn named_layout(&self) -> Option<Nested> {
        let is_beside_arrays =
            self.held() & Kinds::NESTED == Kind::Array.into() && self.lists_object();
        match self.choice.layout {
            Some(Nested::Flatten) if is_beside_arrays => None,
            layout => layout,
        }
    }

    /// The layout that the user asks for here, by name or through the type.
    pub fn layout(&self) -> Option<Nested> {
        if let Some(layout) = self.named_layout() {
            return Some(layout);
        }
        match (self.choice.chosen_type(), self.choice.from) {
            (Some(TypeName::Exactly(Type::Json)), None) => Some(Nested::Json),
            (Some(TypeName::Native), None) => Some(Nested::Native),
            _ if !self.choice.extract.is_empty() && !self.held().has(Kind::Document) => {
                Some(Nested::Json)
            }
            _ => None,
        }
    }

    /// The layout here and below, given that of the path above.
    pub fn layout_within(&self, above: Nested) -> Nested {
        match self.layout() {
            // `plan` marks each subdocument that `auto` flattened, which decides nothing below it.
            Some(Nested::Flatten) if self.is_pinned && above == Nested::Auto => above,
            layout => layout.unwrap_or(above),
        }
    }

    /// Whether it has choices that only a subdocument or map can have.
    pub fn lists_object(&self) -> bool {
        let choice = self.choice;
        self.has_fields()
            || self.has_lost_field
            || self.has(&Step::Values)
            || choice.map.is_some()
            || choice.object_table.is_some()
            || choice.fields_table.is_some()
    }

    /// Whether its choices need to know the paths below it.
    pub fn lists_structure(&self) -> bool {
        let choice = self.choice;
        !self.children.is_empty()
            || self.lists_object()
            || choice.table.is_some()
            || choice.tree
            || !choice.extract.is_empty()
            || !choice.pair.is_empty()
    }

    /// The nested kinds that it lists tables or columns for.
    pub fn structure(&self) -> Kinds {
        let choice = self.choice;
        let has_rows = self.has(&Step::Elements) || choice.tree;
        let mut kinds = Kinds::NONE;
        if has_rows || choice.count_column.is_some() || !choice.pair.is_empty() {
            kinds = Kind::Array.into();
        }
        if self.lists_object() || (choice.table.is_some() && !has_rows) {
            kinds = kinds | Kind::Document.into();
        }
        kinds
    }

    /// Whether an edit asks for another shape than the one listed, which is then inferred afresh.
    pub fn is_reshaped(&self) -> bool {
        let has_other_layout = match self.named_layout() {
            Some(layout) if layout.makes_tables() => {
                self.held().overlaps(Kinds::NESTED) || !self.choice.pair.is_empty()
            }
            _ => self.layout().is_some(),
        };
        let has_other_keys = match self.choice.map {
            Some(true) => self.has_fields(),
            Some(false) => self.has(&Step::Values) && self.choice.fields_table.is_none(),
            None => false,
        };
        has_other_layout || has_other_keys
    }
}
