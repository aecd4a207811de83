//! A collection's mapping as a tree, to walk beside its profile.

use std::sync::LazyLock;

use indexmap::IndexMap;

use crate::document::{Kind, Kinds};
use crate::error::{Error, Result};
use crate::mapping::{CollectionMapping, Drops, Field, Nested, Path, Step, TypeName, suggestion};
use crate::profile::{Node, Object};
use crate::target::Type;

static NO_CHOICE: LazyLock<Field> = LazyLock::new(Field::default);
static NO_HINT: LazyLock<Hint> = LazyLock::new(Hint::default);

/// The user's choices at one path and below it. Dropped paths are not among them.
#[derive(Debug)]
pub struct Hint<'m> {
    pub choice: &'m Field,
    pub children: IndexMap<Step, Hint<'m>>,
}

impl Default for Hint<'_> {
    fn default() -> Self {
        Self {
            choice: &NO_CHOICE,
            children: IndexMap::new(),
        }
    }
}

impl<'m> Hint<'m> {
    pub fn tree(mapping: &'m CollectionMapping) -> Self {
        let mut root = Self::default();
        for (path, choice) in mapping.fields.iter().filter(|(_, choice)| !choice.drop) {
            path.0
                .iter()
                .fold(&mut root, |hint, step| {
                    hint.children.entry(step.clone()).or_default()
                })
                .choice = choice;
        }
        root.forget_unmade_parts();
        root
    }

    /// Where a native column has been given tables instead, the entries of its parts describe nothing.
    fn forget_unmade_parts(&mut self) {
        let was_native =
            self.choice.ty == Some(TypeName::Native) && self.held().overlaps(Kinds::NESTED);
        if was_native && matches!(self.named_layout(), Some(Nested::Tables | Nested::Flatten)) {
            self.children.clear();
        }
        self.children
            .values_mut()
            .for_each(Self::forget_unmade_parts);
    }

    pub fn child(&self, step: &Step) -> &Self {
        self.children.get(step).unwrap_or(&NO_HINT)
    }

    pub fn has(&self, step: &Step) -> bool {
        self.children.contains_key(step)
    }

    pub fn has_fields(&self) -> bool {
        self.children
            .keys()
            .any(|step| matches!(step, Step::Field(_)))
    }

    /// The columns that say which kinds they take.
    pub fn listed_columns(&self) -> impl Iterator<Item = (&'m Field, Kinds)> {
        [self.choice]
            .into_iter()
            .chain(&self.choice.also)
            .filter_map(|column| Some((column, column.from?)))
    }

    /// The kinds that listed columns take.
    pub fn held(&self) -> Kinds {
        self.listed_columns()
            .fold(Kinds::NONE, |held, (_, kinds)| held | kinds)
    }

    /// The entry's `layout`, unless it only marks the flattened subdocuments beside a column of arrays.
    pub fn named_layout(&self) -> Option<Nested> {
        let is_beside_arrays =
            self.held() & Kinds::NESTED == Kind::Array.into() && self.lists_object();
        self.choice
            .layout
            .filter(|layout| !(*layout == Nested::Flatten && is_beside_arrays))
    }

    /// The layout that the user asks for here, by name or through the type.
    pub fn layout(&self) -> Option<Nested> {
        self.named_layout()
            .or(match (&self.choice.ty, self.choice.from) {
                (Some(TypeName::Exactly(Type::Json)), None) => Some(Nested::Json),
                (Some(TypeName::Native), None) => Some(Nested::Native),
                _ if !self.choice.extract.is_empty() && !self.held().has(Kind::Document) => {
                    Some(Nested::Json)
                }
                _ => None,
            })
    }

    /// Whether it has choices that only a subdocument or map can have.
    pub fn lists_object(&self) -> bool {
        self.has_fields()
            || self.has(&Step::Values)
            || self.choice.map.is_some()
            || self.choice.object_table.is_some()
    }

    /// The nested kinds that it lists tables or columns for.
    pub fn structure(&self) -> Kinds {
        let choice = self.choice;
        let array =
            self.has(&Step::Elements) || choice.count_column.is_some() || !choice.pair.is_empty();
        let object = self.lists_object() || (choice.table.is_some() && !self.has(&Step::Elements));
        [(array, Kind::Array), (object, Kind::Document)]
            .into_iter()
            .filter(|(has, _)| *has)
            .map(|(_, kind)| kind)
            .collect()
    }

    /// Whether an edit asks for another shape than the one listed below it, which must then be inferred afresh.
    pub fn is_reshaped(&self) -> bool {
        let unlisted = match self.named_layout() {
            Some(Nested::Tables | Nested::Flatten) => {
                self.held().overlaps(Kinds::NESTED) || !self.choice.pair.is_empty()
            }
            Some(Nested::Json | Nested::Native) => true,
            None => self.layout().is_some(),
        };
        unlisted
            || self.choice.map.is_some_and(|map| {
                if map {
                    self.has_fields()
                } else {
                    self.has(&Step::Values)
                }
            })
    }
}

/// Refuses an entry for a path that no document has, which in a mapping written by hand is a typo.
pub fn check_paths(mapping: &CollectionMapping, root: &Object, collection: &str) -> Result<()> {
    let entries = mapping
        .fields
        .iter()
        .filter(|(_, choice)| !choice.optional)
        .flat_map(|(path, choice)| {
            let extracted = choice
                .extract
                .iter()
                .map(|below| Path([&path.0[..], &below.0].concat()));
            [path.clone()]
                .into_iter()
                .chain(extracted)
                .map(|path| (path, choice.line, choice.drop))
        });
    let keys = mapping
        .primary_key
        .iter()
        .flatten()
        .map(|path| (path.clone(), mapping.line, false));
    let drops = Drops::new(&mapping.dropped());
    for (path, line, through_arrays) in entries.chain(keys) {
        if !drops.hides(&path) && !object_has(root, &path.0, through_arrays) {
            let mut known = Vec::new();
            list_paths(root, &Path::default(), &mut known);
            let hint = suggestion(&path.to_string(), known.iter().map(String::as_str));
            let or = if through_arrays {
                " (optional = true drops a path that may be absent)"
            } else {
                ""
            };
            return Err(Error::Conflict(format!(
                "{line}: no document of {collection} has `{path}`{hint}{or}"
            )));
        }
    }
    Ok(())
}

/// In a full mapping, each is a typo or a field that this input lacks.
pub fn unseen_drops(mapping: &CollectionMapping, root: &Object) -> Vec<Path> {
    let expected = mapping
        .fields
        .iter()
        .filter(|(_, choice)| choice.drop && !choice.optional);
    let drops = Drops::new(&mapping.dropped());
    expected
        .map(|(path, _)| path.without_arrays())
        .filter(|path| !drops.hides(path) && !may_have(root, path))
        .collect()
}

/// Whether a document has this path, looking through arrays. A map of countless keys may have any.
pub fn may_have(root: &Object, path: &Path) -> bool {
    object_has(root, &path.0, true)
}

fn object_has(object: &Object, steps: &[Step], through_arrays: bool) -> bool {
    match steps {
        [Step::Field(key), rest @ ..] => object
            .field(&key.0)
            .is_some_and(|node| node_has(node, rest, through_arrays)),
        [Step::Values, rest @ ..] => node_has(&object.values(), rest, through_arrays),
        _ => false,
    }
}

fn node_has(node: &Node, steps: &[Step], through_arrays: bool) -> bool {
    let in_elements = |steps| {
        node.array
            .as_ref()
            .is_some_and(|array| node_has(&array.element, steps, through_arrays))
    };
    let in_object = |steps| {
        node.object
            .as_ref()
            .is_some_and(|object| object_has(object, steps, through_arrays))
    };
    match steps {
        [] => true,
        // A lone subdocument's fields are those of the elements.
        [Step::Elements, rest @ ..] => {
            in_elements(rest) || (node.array.is_some() && in_object(rest))
        }
        _ => in_object(steps) || (through_arrays && in_elements(steps)),
    }
}

fn list_paths(object: &Object, above: &Path, known: &mut Vec<String>) {
    let named = object
        .keys
        .keys()
        .iter()
        .map(|key| Step::Field(key.clone()))
        .zip(&object.fields);
    for (step, node) in named.chain(object.collapsed.iter().map(|values| (Step::Values, values))) {
        let mut place = Some((above.then(step), node));
        while let Some((path, node)) = place {
            known.push(path.to_string());
            node.object
                .iter()
                .for_each(|object| list_paths(object, &path, known));
            place = node
                .array
                .as_ref()
                .map(|array| (path.then(Step::Elements), &array.element));
        }
    }
}
