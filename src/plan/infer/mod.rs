//! Profile + mapping -> the schema. The mapping's choices come first, and the data decides the rest.

mod columns;
mod key;
mod native;
mod nested;
mod shapes;
mod types;

use std::sync::LazyLock;

use super::hints::{Hint, check_paths, unseen_drops};
use super::names::{generated, join, word};
use super::routes::{Cell, CellId};
use super::schema::{
    Claim, CollectionSchema, ColumnDraft, DraftId, Name, Purpose, Schema, TableDraft,
};
use super::tables::{Decision, Role};
use super::unused::absent_entries;
use crate::document::{Key, Kinds};
use crate::error::{Error, Result};
use crate::mapping::qualified_name;
use crate::mapping::{
    Case, CollectionMapping, Drops, Field, Line, Mapping, Nested, Path, SchemaOptions, Step,
};
use crate::profile::{Extremes, Flags, Node, Profile};
use crate::target::Type;
pub use shapes::looks_like_data;
pub(super) use shapes::map_evidence;

/// Past this many tables, the user is told what `flatten` would give.
const MANY_TABLES: usize = 20;

/// What is seen of a path that the mapping lists and no document has.
static UNSEEN: LazyLock<Node> = LazyLock::new(Node::default);

/// A collection with its profile.
#[derive(Debug, Clone, Default)]
pub struct Profiled {
    pub database: Option<String>,
    pub name: String,
    pub profile: Profile,
}

/// What becomes of data that a pinned collection has no place for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pins {
    /// It overflows.
    Hold,
    /// It gets tables and columns, and all earlier names and choices stay.
    Extend,
}

/// Makes every choice that does not depend on a target.
pub fn infer(
    collections: &[Profiled],
    mapping: Option<&Mapping>,
    options: &SchemaOptions,
    pins: Pins,
) -> Result<Schema> {
    mapping
        .iter()
        .try_for_each(|mapping| mapping.check_case(options.case))?;
    let absent = mapping
        .map(|mapping| absent_entries(mapping, collections))
        .transpose()?
        .unwrap_or_default();
    let no_entry = CollectionMapping::default();
    let mut schemas = Vec::new();
    for collection in collections {
        let entry = mapping
            .and_then(|mapping| mapping.entry(collection.database.as_deref(), &collection.name));
        let mut schema = Inference::run(
            collection,
            entry.map_or(&no_entry, |(_, entry)| entry),
            options,
            pins,
        )?;
        schema.unlisted = entry.is_none() && mapping.is_some_and(Mapping::is_pinned);
        schemas.push(schema);
    }
    let has_end_marker = collections
        .iter()
        .any(|found| found.profile.root.has_anywhere(Flags::BACKSLASH_LINE));
    let mut schema = Schema {
        options: options.clone(),
        collections: schemas,
        absent,
        mapped: mapping.is_some(),
        has_end_marker,
    };
    schema.settle_names(mapping.unwrap_or(&Mapping::default()))?;
    Ok(schema)
}

/// The state of inferring one collection.
struct Inference<'a> {
    options: &'a SchemaOptions,
    case: Case,
    pinned: bool,
    pins: Pins,
    key_paths: Vec<Path>,
    /// The bytes of the longest key that is a subdocument.
    longest_json_key: usize,
    schema: CollectionSchema,
}

/// A place in the documents, and in the tables.
#[derive(Debug, Clone)]
struct At {
    path: Path,
    table: DraftId,
    /// The rows of that table, or `u64::MAX` where counts cannot be trusted.
    rows: u64,
    /// The name for a column here, with the prefix of any flattened subdocuments.
    label: String,
    claim: Claim,
    /// The innermost field's name alone.
    leaf: String,
    /// What a table here adds to its parent's name.
    suffix: String,
    /// What an array or map here is called in the name of its position.
    level: String,
    /// The value is its row's whole content: an element, a map's value, or the root.
    owns_row: bool,
    /// The tables and flattened subdocuments above.
    depth: usize,
    /// For paths that choose no layout of their own.
    layout: Nested,
    /// The mapping lists all that gets a place here.
    closed: bool,
    /// Inside a value that a column holds whole.
    copy: bool,
}

impl At {
    /// The place of a field of the subdocument here. A flattened one's fields carry its name.
    fn field(&self, key: &Key, flattened: bool, case: Case) -> Self {
        let (name, leaf) = (key.lossy(), word(&key.lossy(), case));
        let label = if flattened {
            join(&self.label, &leaf)
        } else {
            leaf.clone()
        };
        Self {
            path: self.path.then(Step::Field(key.clone())),
            claim: if label == generated(&name, case) {
                Claim::Verbatim
            } else {
                Claim::Styled
            },
            suffix: label.clone(),
            label,
            level: leaf.clone(),
            leaf,
            owns_row: false,
            ..*self
        }
    }

    /// The place of each row's value in the table of the array or map here.
    fn rows_of(&self, step: Step, table: DraftId, rows: u64, case: Case) -> Self {
        let suffix = generated(
            if step == Step::Elements {
                "item"
            } else {
                "value"
            },
            case,
        );
        let label = if step == Step::Elements {
            self.leaf.clone()
        } else {
            suffix.clone()
        };
        Self {
            path: self.path.then(step),
            table,
            rows: if self.rows == u64::MAX {
                u64::MAX
            } else {
                rows
            },
            leaf: label.clone(),
            label,
            claim: Claim::Generated,
            level: join(&self.level, &suffix),
            suffix,
            owns_row: true,
            depth: self.depth + 1,
            ..*self
        }
    }
}

impl<'a> Inference<'a> {
    fn run(
        collection: &Profiled,
        mapping: &CollectionMapping,
        options: &'a SchemaOptions,
        pins: Pins,
    ) -> Result<CollectionSchema> {
        let Profiled {
            database,
            name,
            profile,
        } = collection;
        mapping.validate()?;
        if !mapping.pinned && profile.root.instances > 0 {
            check_paths(
                mapping,
                &profile.root,
                &qualified_name(database.as_deref(), name),
            )?;
        }
        let (dropped, mut root) = (mapping.dropped(), std::borrow::Cow::Borrowed(&profile.root));
        let drops = Drops::new(&dropped);
        if !dropped.is_empty() {
            root.to_mut().remove(&drops);
        }
        let case = options.case.unwrap_or_default();
        let label = word(name, case);
        let at = At {
            path: Path::default(),
            table: 0,
            rows: root.instances,
            claim: if label == generated(name, case) {
                Claim::Verbatim
            } else {
                Claim::Styled
            },
            leaf: label.clone(),
            suffix: generated("fields", case),
            level: generated("fields", case),
            label,
            owns_row: true,
            depth: 0,
            layout: options.nested.unwrap_or_default(),
            closed: mapping.pinned && pins == Pins::Hold,
            copy: false,
        };
        let mut schema = CollectionSchema {
            database: database.clone(),
            name: name.clone(),
            drops,
            ..Default::default()
        };
        schema.pinned = mapping.pinned;
        schema.unsettled = (!mapping.pinned && root.instances == 0).then(|| mapping.clone());
        if root.instances > 0 {
            schema.unseen_drops = unseen_drops(mapping, &profile.root);
        }
        schema.shredding.dropped = dropped;
        schema.shredding.row_sets.push(0);
        schema.tables.push(TableDraft {
            parent: None,
            role: Role::Root,
            path: Path::default(),
            name: Name::new(&mapping.table, mapping.line, at.label.clone(), at.claim),
            row_set: Some(0),
            levels: Vec::new(),
            renamed_keys: mapping.keys.clone(),
            listed: mapping.pinned,
        });
        let (pinned, longest_json_key) = (mapping.pinned, profile.key.longest_json);
        let mut inference = Self {
            options,
            case,
            pinned,
            pins,
            key_paths: Vec::new(),
            longest_json_key,
            schema,
        };

        let hint = Hint::tree(mapping);
        inference.choose_key(mapping, &root, &profile.key, &hint)?;
        inference.schema.shredding.root = inference.root(&root, &hint, &at)?;
        inference.find_key_cells(mapping)?;
        if options.keep_document {
            inference.keep_document(&root, mapping, &at);
        }
        inference.mention_flatten();
        let mut schema = inference.schema;
        schema.idle = schema.idle_choices(mapping);
        schema.entries.extend(
            mapping
                .fields
                .iter()
                .filter(|(_, choice)| choice.drop)
                .map(|(p, c)| (p.clone(), c.clone())),
        );
        Ok(schema)
    }

    /// Whether `plan` is fitting a full mapping to new data.
    fn is_updating(&self) -> bool {
        self.pinned && self.pins == Pins::Extend
    }

    fn keep_document(
        &mut self,
        root: &crate::profile::Object,
        mapping: &CollectionMapping,
        at: &At,
    ) {
        let text = CollectionSchema::document_name(self.case);
        let name = Name::new(
            &mapping.keys.get(&text).cloned(),
            mapping.line,
            text,
            Claim::Generated,
        );
        let cell = self.add_cell(at, Purpose::Document, name, Type::String);
        self.schema.columns[cell].extremes = root.document_extremes();
        // A mapping has no entry for it, and its type must not depend on the data.
        self.schema.columns[cell].choice.size = Some(usize::MAX);
        self.schema.shredding.document = Some(cell);
    }

    fn mention_flatten(&mut self) {
        let tables = || {
            self.schema
                .tables
                .iter()
                .filter(|table| table.row_set.is_some())
        };
        let (all, flat) = (
            tables().count(),
            tables()
                .filter(|table| table.role != Role::Subdocument)
                .count(),
        );
        if all > MANY_TABLES && flat < all {
            self.decide(
                &Path::default(),
                format!("gives {all} tables"),
                &format!("--nested flatten would give {flat}"),
            );
        }
    }

    /// Adds a table below the one at `at`. It has no rows until [`Self::give_rows`].
    fn add_table(&mut self, at: &At, role: Role, name: Name, choice: &Field) -> DraftId {
        let mut levels = self.schema.tables[at.table].levels.clone();
        levels.extend((role != Role::Subdocument).then(|| at.level.clone()));
        self.schema.tables.push(TableDraft {
            parent: Some(at.table),
            role,
            path: at.path.clone(),
            listed: self.pinned && name.claim == Claim::Given,
            name,
            row_set: None,
            levels,
            renamed_keys: choice.keys.clone(),
        });
        self.schema.tables.len() - 1
    }

    fn give_rows(&mut self, table: DraftId) -> usize {
        let (table, row_sets) = (
            &mut self.schema.tables[table],
            &mut self.schema.shredding.row_sets,
        );
        row_sets.push(table.levels.len());
        *table.row_set.insert(row_sets.len() - 1)
    }

    fn add_cell(&mut self, at: &At, purpose: Purpose, name: Name, ty: Type) -> CellId {
        let cell = Cell {
            ty,
            from: Kinds::NONE,
            subtype: None,
            limits: None,
            length: None,
            required: false,
        };
        self.schema.shredding.cells.push(cell);
        self.schema.columns.push(ColumnDraft {
            table: at.table,
            path: at.path.clone(),
            purpose,
            name,
            copy: at.copy,
            extremes: Extremes::default(),
            witnesses: Default::default(),
            gaps: Default::default(),
            count: 0,
            choice: Field::default(),
        });
        self.schema.columns.len() - 1
    }

    /// The name `<label>_<suffix>` of a column that unbson adds beside a field.
    fn beside(&self, at: &At, suffix: &str, given: &Option<String>, line: Line) -> Name {
        Name::new(
            given,
            line,
            join(&at.label, &generated(suffix, self.case)),
            Claim::Generated,
        )
    }

    /// The path's entry in the full mapping.
    fn entry(&mut self, path: &Path) -> &mut Field {
        self.schema.entries.entry(path.clone()).or_default()
    }

    fn decide(&mut self, path: &Path, what: String, otherwise: &str) {
        self.schema.decisions.push(Decision {
            path: path.clone(),
            what,
            otherwise: otherwise.into(),
        });
    }

    fn conflict(&self, line: Line, problem: String) -> Error {
        let collection = qualified_name(self.schema.database.as_deref(), &self.schema.name);
        Error::Conflict(format!("{line}: in {collection}, {problem}"))
    }
}
