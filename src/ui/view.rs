//! The answer to each request: all that the page shows.

use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::fields::{FieldRow, FieldTable, TableCell};
use super::file::FileState;
use super::preview::{Preview, preview};
use super::problems::{Problem, problems};
use super::search::FieldSearch;
use super::session::Session;
use crate::error::Result;
use crate::mapping::{Case, Nested, Path, TypeName};
use crate::plan::{Decision, Reference};
use crate::report::{TableOutline, outlines};
use crate::target::{Shape, Target, Type};

/// What the page is looking at.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Focus {
    /// A place in the collections.
    pub collection: usize,
    /// The name of one of its tables; its root, if there is none such.
    pub table: String,
    /// The DDL is that of all collections.
    pub all_ddl: bool,
    /// Only the fields that this finds are listed.
    pub search: String,
}

#[derive(Serialize)]
struct CollectionItem<'a> {
    database: Option<&'a str>,
    name: &'a str,
    documents: u64,
    tables: usize,
    edited: bool,
    errors: usize,
    warnings: usize,
    /// The fields that the search finds.
    found: usize,
}

/// What the diagram draws.
#[derive(Serialize)]
struct Outline<'a> {
    tables: Vec<CountedTable<'a>>,
    references: Vec<Reference>,
}

#[derive(Serialize)]
struct CountedTable<'a> {
    #[serde(flatten)]
    table: TableOutline<'a>,
    rows: u64,
}

#[derive(Serialize)]
struct PageView<'a> {
    target: Target,
    nested: Nested,
    case: Case,
    /// Each type that a column can be given, with this target's word for it.
    types: Vec<(TypeName, String)>,
    collections: Vec<CollectionItem<'a>>,
    /// The root table of the collection in focus.
    root: TableCell<'a>,
    fields: Vec<FieldRow<'a>>,
    /// Those that no row of `fields` shows.
    problems: Vec<&'a Problem>,
    decisions: &'a [Decision],
    /// The place of the table that `preview` shows.
    table: usize,
    preview: Preview,
    outline: Outline<'a>,
    ddl: String,
    file: String,
    command: String,
    file_state: FileState,
    has_unsaved_edits: bool,
    /// Why `convert` would refuse the first of the choices that do not apply.
    idle_choice: Option<&'a str>,
    /// The choices that the last edit took out of the mapping besides.
    lost_choices: Option<&'a str>,
    can_undo: bool,
    can_redo: bool,
    /// A dry run is under way, so the page should ask again.
    checking: bool,
    /// Why the request changed nothing.
    refusal: Option<String>,
}

impl Session {
    /// The view as JSON.
    pub(super) fn view(&self, focus: &Focus, refusal: Option<String>) -> Result<Vec<u8>> {
        let (draft, place) = (&self.draft, focus.collection);
        let (plan, options) = (&draft.plan, &draft.mapping.options);
        let problems: Vec<_> = (0..draft.views.len())
            .map(|place| problems(draft, &self.checks, place))
            .collect();
        let search = FieldSearch::new(&focus.search);
        let mut collections = Vec::new();
        for (place, (view, problems)) in draft.views.iter().zip(&problems).enumerate() {
            let is_found = |field: &&_| search.as_ref().is_some_and(|it| it.finds(view, field));
            collections.push(CollectionItem {
                database: view.database.as_deref(),
                name: &view.name,
                documents: view.documents,
                tables: draft.tables(place).len(),
                edited: draft.edited_entry(place).is_some_and(|entry| !entry.pinned),
                found: view.fields.iter().filter(is_found).count(),
                errors: problems.iter().filter(|problem| problem.fatal).count(),
                warnings: problems.iter().filter(|problem| !problem.fatal).count(),
            });
        }
        let (fitted, fields) = (&plan.collections[place], FieldTable::new(draft, place));
        let mut tables = draft.tables(place).iter();
        let table = tables.find(|table| table.name == focus.table);
        let table = table.map_or(fitted.tables.start, |table| table.id.0);
        let has_row = |path: &Path| draft.views[place].fields.iter().any(|it| it.path == *path);
        let view = PageView {
            target: plan.target,
            nested: options.nested.unwrap_or_default(),
            case: options.case.unwrap_or_default(),
            types: types(plan.target),
            collections,
            root: fields.root(),
            fields: fields.rows(&problems[place], search.as_ref()),
            problems: Vec::from_iter(problems[place].iter().filter(|it| !has_row(&it.path))),
            decisions: &draft.views[place].decisions,
            table,
            preview: preview(
                &self.heads[place],
                &fitted.shredding,
                draft.masked(place).as_ref(),
                &plan.tables[table],
                options.json_writer(),
            )?,
            outline: Outline::new(draft, self.references.within(plan)),
            ddl: self.ddl((!focus.all_ddl).then_some(place)),
            file: self.file.path().display().to_string(),
            command: self.command(),
            file_state: self.file_state(),
            has_unsaved_edits: self.has_unsaved_edits(),
            idle_choice: draft.idle_choice.as_deref(),
            lost_choices: self.lost_choices.as_deref(),
            can_undo: !self.history.undo.is_empty(),
            can_redo: !self.history.redo.is_empty(),
            checking: self.checks.is_busy(),
            refusal,
        };
        Ok(serde_json::to_vec(&view).expect("a view has only strings as keys"))
    }
}

impl<'a> Outline<'a> {
    fn new(draft: &'a Draft, references: Vec<Reference>) -> Self {
        let mut tables = Vec::new();
        for place in 0..draft.views.len() {
            let outlines = outlines(&draft.schema, &draft.plan, &draft.mapping, place);
            for (table, planned) in outlines.into_iter().zip(draft.tables(place)) {
                let rows = draft.rows(place, planned);
                tables.push(CountedTable { table, rows });
            }
        }
        Self { tables, references }
    }
}

fn types(target: Target) -> Vec<(TypeName, String)> {
    let spelled = |name: TypeName| {
        let ty = match &name {
            TypeName::Exactly(ty) => ty.clone(),
            TypeName::AnyDecimal => Type::Decimal {
                precision: 18,
                scale: 2,
            },
            TypeName::AnyInt | TypeName::Native => return None,
        };
        let sql = target.dialect().sql_type(&Shape::of(ty));
        // Digits and sizes come from the data.
        let varies = matches!(
            name,
            TypeName::AnyDecimal | TypeName::Exactly(Type::String | Type::Binary)
        );
        Some((
            name,
            sql.split_once('(')
                .filter(|_| varies)
                .map_or(sql.clone(), |(word, _)| word.into()),
        ))
    };
    TypeName::all().filter_map(spelled).collect()
}
