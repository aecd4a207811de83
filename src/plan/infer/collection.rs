//! The state of inferring one collection, and the tables and cells that it adds up.

use foldhash::HashMap;

use super::site::Site;
use crate::document::Key;
use crate::error::Result;
use crate::mapping::{
    Case, CollectionMapping, Drops, Field, Line, MappingNode, Mixed, Nested, Path, SchemaOptions,
    Step,
};
use crate::plan::case_style::{generated, join};
use crate::plan::decision::Decision;
use crate::plan::routes::{Cell, CellId, RowSetId};
use crate::plan::rules::budget::{Instead, MAX_COLUMNS, MAX_TABLES, Weighed, over_budget};
use crate::plan::schema::{
    CollectionSchema, ColumnDraft, DraftId, KeyLevel, Name, NameClaim, Profiled, Purpose,
    TableDraft,
};
use crate::plan::tables::Role;
use crate::profile::Object;
use crate::target::Type;

/// One collection, with all that is given for it.
#[derive(Clone, Copy)]
pub(super) struct InferenceInput<'a> {
    pub found: &'a Profiled,
    /// Its profile without what is dropped, and with its repeats folded.
    pub root: &'a Object,
    pub mapping: &'a CollectionMapping,
    pub options: &'a SchemaOptions,
    /// The mapping lists all that gets a place.
    pub is_closed: bool,
}

/// The paths whose tables have given way to a column.
type OverBudget = HashMap<Path, Instead>;

pub(super) struct Inference<'a> {
    pub subject: InferenceInput<'a>,
    pub case: Case,
    pub mixed: Mixed,
    /// Empty where the key is the row number.
    pub key_paths: Vec<Path>,
    pub over_budget: &'a OverBudget,
    /// The collection would have more than [`MAX_COLUMNS`].
    pub is_crowded: bool,
    pub schema: CollectionSchema,
    /// One for each of the schema's tables.
    weights: Vec<Weighed<'static>>,
}

impl InferenceInput<'_> {
    /// Infers the tables and, if they or their columns are too many, does so again without those
    /// that must give way.
    pub fn infer(self) -> Result<CollectionSchema> {
        let none = OverBudget::default();
        let mut first = self.walk(&none, false)?;
        let is_crowded = first.schema.columns.len() > MAX_COLUMNS;
        if is_crowded {
            first = self.walk(&none, true)?;
        }
        let over_budget = first.tables_over_budget();
        if over_budget.is_empty() {
            return Ok(first.schema);
        }
        Ok(self.walk(&over_budget, is_crowded)?.schema)
    }
}

impl<'a> InferenceInput<'a> {
    fn walk(self, over_budget: &'a OverBudget, is_crowded: bool) -> Result<Inference<'a>> {
        let Self {
            found,
            root,
            mapping,
            options,
            is_closed,
        } = self;
        let case = options.case.unwrap_or_default();
        let layout = options.nested.unwrap_or_default();
        let site = Site::root(&found.name, root.instances, layout, is_closed, case);
        let dropped = mapping.dropped();
        let mut schema = CollectionSchema {
            database: found.database.clone(),
            name: found.name.clone(),
            union: found.union.clone(),
            drops: Drops::new(&dropped),
            pinned: mapping.pinned,
            has_chosen_types: mapping.pinned || mapping.fields.values().any(Field::narrows_values),
            ..Default::default()
        };
        schema.shredding.dropped = dropped;
        schema.shredding.row_sets.push(0);
        schema.rows.push(root.instances);
        schema.tables.push(TableDraft {
            parent: None,
            role: Role::Root,
            path: Path::default(),
            name: Name::new(
                &mapping.table,
                mapping.line,
                site.column_name.clone(),
                site.claim,
            )
            .avoiding_keywords(mapping.avoid_keywords),
            row_set: Some(0),
            levels: Vec::new(),
            renamed_keys: mapping.keys.clone(),
            listed: mapping.pinned,
        });
        let mut inference = Inference {
            subject: self,
            case,
            mixed: options.mixed.unwrap_or_default(),
            key_paths: Vec::new(),
            over_budget,
            is_crowded,
            schema,
            weights: vec![Weighed::default()],
        };

        let listed = MappingNode::new(mapping);
        inference.choose_key(&listed)?;
        inference.schema.shredding.root = inference.root(&listed, &site)?;
        inference.find_key_cells()?;
        if options.keep_document {
            inference.keep_document(&site);
        }
        Ok(inference)
    }
}

impl Inference<'_> {
    fn tables_over_budget(&self) -> OverBudget {
        let tables = &self.schema.tables;
        if tables.len() <= MAX_TABLES {
            return OverBudget::default();
        }
        let paths: Vec<_> = tables.iter().map(|table| table.path.to_string()).collect();
        let mut weights: Vec<Weighed> = self.weights.clone();
        for (weight, path) in weights.iter_mut().zip(&paths) {
            weight.path = path;
        }
        for column in &self.schema.columns {
            weights[column.table.0].cells += column.count;
        }
        let verdicts = tables.iter().zip(over_budget(&weights));
        let yielding = verdicts.filter_map(|(table, it)| Some((table.path.clone(), it?)));
        yielding.collect()
    }

    fn keep_document(&mut self, site: &Site) {
        let InferenceInput { root, mapping, .. } = self.subject;
        let text = CollectionSchema::document_name(self.case);
        let given = mapping.keys.get(&text).cloned();
        let name = Name::new(&given, mapping.line, text, NameClaim::Generated);
        let cell = self.add_cell(site, Purpose::Document, name, Type::String);
        let column = &mut self.schema.columns[cell];
        column.extremes = root.document_extremes();
        // A mapping has no entry for it, and its type must not depend on the data.
        column.choice.size = Some(usize::MAX);
        self.schema.shredding.document = Some(cell);
    }

    /// Adds a table below the one at `site`. It has no rows until [`Self::give_rows`].
    pub fn add_table(
        &mut self,
        site: &Site,
        role: Role,
        name: Name,
        listed: &MappingNode,
    ) -> DraftId {
        let mut levels = self.schema.tables[site.table.0].levels.clone();
        if role != Role::Subdocument {
            levels.push(KeyLevel {
                name: site.level_name.clone(),
                is_tree: false,
            });
        }
        self.schema.tables.push(TableDraft {
            parent: Some(site.table),
            role,
            path: site.path.clone(),
            listed: listed.is_pinned && name.claim == NameClaim::Given,
            name: name.avoiding_keywords(listed.choice.avoid_keywords),
            row_set: None,
            levels,
            renamed_keys: listed.choice.keys.clone(),
        });
        self.weights.push(Weighed {
            parent: Some(site.table.0),
            is_optional: site.layout == Nested::Auto && listed.is_blank() && !site.path.is_root(),
            ..Weighed::default()
        });
        DraftId(self.schema.tables.len() - 1)
    }

    /// `rows` is how many the data will give it.
    pub fn give_rows(&mut self, table: DraftId, rows: u64) -> RowSetId {
        self.weights[table.0].cells = rows;
        self.schema.rows.push(rows);
        let (table, row_sets) = (
            &mut self.schema.tables[table.0],
            &mut self.schema.shredding.row_sets,
        );
        row_sets.push(table.levels.len());
        *table.row_set.insert(row_sets.len() - 1)
    }

    /// What the budget of tables knows of this one.
    pub fn weight(&mut self, table: DraftId) -> &mut Weighed<'static> {
        &mut self.weights[table.0]
    }

    pub fn add_cell(&mut self, site: &Site, purpose: Purpose, name: Name, ty: Type) -> CellId {
        self.schema.shredding.cells.push(Cell::of(ty));
        self.schema.columns.push(ColumnDraft {
            table: site.table,
            path: site.path.clone(),
            purpose,
            name,
            copy: site.is_copy,
            extremes: Default::default(),
            key_sample: Default::default(),
            gaps: Default::default(),
            count: 0,
            text_bytes: 0,
            all_convert: false,
            is_in_every_row: false,
            choice: Default::default(),
        });
        self.schema.columns.len() - 1
    }

    /// The name `<column>_<suffix>` of a column that unbson adds beside a field.
    pub fn beside(&self, site: &Site, suffix: &str, given: &Option<String>, line: Line) -> Name {
        let text = join(&site.column_name, &generated(suffix, self.case));
        Name::new(given, line, text, NameClaim::Generated)
    }

    /// The path's entry in the full mapping.
    pub fn entry(&mut self, path: &Path) -> &mut Field {
        self.schema.entries.entry(path.clone()).or_default()
    }

    /// Whether this field of the subdocuments at a path is dropped.
    pub fn is_dropped(&self, path: &Path, key: &Key) -> bool {
        let drops = &self.schema.drops;
        let has_drops = !self.schema.shredding.dropped.is_empty();
        has_drops && drops.covers(&path.then(Step::Field(key.clone())))
    }

    pub fn decide(&mut self, decision: Decision) {
        self.schema.decisions.push(decision);
    }
}
