//! The tables of one collection in one target: its key, its overflow table, and wide tables in
//! parts.

use super::cells::{CellFitter, can_overflow};
use super::names::fitted_names;
use crate::mapping::{Case, Path};
use crate::plan::case_style::{generated, join};
use crate::plan::decision::{Decision, Topic};
use crate::plan::namespace::Namespace;
use crate::plan::routes::{Cell, CellId, OverflowRoute, Shredding};
use crate::plan::schema::{CollectionSchema, InferredSchema, TableDraft};
use crate::plan::tables::{CollectionPlan, Column, Plan, Role, Source, Table, TableId};
use crate::target::{Named, RowCost, SIZES, Shape, Type};

/// Pieces of an overflowing value leave this much of a target's limit unused, for its loader's own
/// needs.
const PIECE_MARGIN: usize = 1024;

struct Fitting<'a> {
    schema: &'a CollectionSchema,
    fitter: &'a CellFitter,
    case: Case,
    shredding: Shredding,
    /// One for each cell of the schema.
    shapes: Vec<Shape>,
    key: Vec<CellId>,
    decisions: Vec<Decision>,
}

/// Adds a collection to the plan, and the index of each new table's parent to `parents`.
pub fn fit(
    all: &InferredSchema,
    schema: &CollectionSchema,
    fitter: &CellFitter,
    plan: &mut Plan,
    parents: &mut Vec<Option<usize>>,
) {
    let mut fitting = Fitting {
        schema,
        fitter,
        case: all.case(),
        shredding: Shredding::clone(&schema.shredding),
        shapes: Vec::new(),
        key: schema.key.clone(),
        decisions: Vec::new(),
    };
    fitting.fit_cells();
    fitting.fit_key();

    let root = plan.tables.len();
    let mut places = Vec::new();
    for (draft, cells) in schema.tables.iter().zip(schema.cells_by_table()) {
        let parent = draft.parent.map(|parent| places[parent.0]);
        // A wrapper's children belong to the table above it.
        places.push(
            parent
                .filter(|_| draft.row_set.is_none())
                .unwrap_or(plan.tables.len()),
        );
        let first = plan.tables.len();
        for (index, table) in fitting.tables(draft, cells).into_iter().enumerate() {
            parents.push(if index == 0 { parent } else { Some(first) });
            plan.tables.push(table);
        }
    }
    let mut cells = fitting.shredding.cells.iter().zip(&schema.columns);
    if schema.has_chosen_types
        || schema.may_repeat_keys
        || cells.any(|(cell, column)| can_overflow(cell, column))
    {
        parents.push(Some(root));
        plan.tables.push(fitting.overflow_table());
    }
    let Fitting {
        shredding,
        decisions,
        ..
    } = fitting;
    let cells = schema.shredding.cells.iter().zip(&schema.columns);
    let retyped =
        cells.filter(|(cell, column)| schema.pinned && fitter.newly_falls_back(cell, column));
    let mut shredding = shredding.into();
    all.parts.share_shredding(&mut shredding);
    for table in &mut plan.tables[root..] {
        all.parts.share_columns(&mut table.columns);
    }
    plan.collections.push(CollectionPlan {
        tables: root..plan.tables.len(),
        shredding,
        decisions,
        retyped: retyped.map(|(_, column)| column.path.clone()).collect(),
    });
}

impl Fitting<'_> {
    fn fit_cells(&mut self) {
        for (cell, column) in self.shredding.cells.iter_mut().zip(&self.schema.columns) {
            let (shape, change) = self.fitter.fit(cell, column);
            self.shapes.push(shape);
            if let Some(what) = change {
                let decision = Decision::new(Topic::Target, &column.path, what);
                self.decisions
                    .push(decision.or("a mapping can set another type or layout"));
            }
        }
    }

    /// Falls back to the row number where this target cannot have the key.
    fn fit_key(&mut self) {
        let problem = match self.fitter.target {
            Some(target) => self.schema.key_problem(target),
            None => self.schema.key_misfit(self.fitter),
        };
        let Some(problem) = problem else {
            for cell in &self.key {
                self.shredding.cells[*cell].required = true;
            }
            return;
        };
        self.key.clear();
        let what = format!("is keyed by row number, because {problem}");
        let decision = Decision::new(Topic::RowNumber, &Path::default(), what);
        self.decisions
            .push(decision.or("primary_key in a mapping chooses another key"));
    }

    /// The table of a draft, followed by those that its columns continue in. A wrapper has none.
    fn tables(&mut self, draft: &TableDraft, mut cells: Vec<CellId>) -> Vec<Table> {
        if draft.row_set.is_none() {
            return Vec::new();
        }
        cells.retain(|cell| !self.key.contains(cell));
        let dialect = self.fitter.dialect;
        let add = |cost: RowCost, shape: &Shape| {
            let more = dialect.row_cost(shape);
            std::array::from_fn(|unit| cost[unit].saturating_add(more[unit]))
        };
        let key_cost = self
            .key_columns(draft)
            .iter()
            .fold([0; 3], |cost, column| add(cost, &column.shape));
        let (mut parts, mut cost) = (vec![Vec::new()], key_cost);
        for cell in self.schema.by_rank(&cells) {
            cost = add(cost, &self.shapes[cell]);
            let fits = cost
                .iter()
                .zip(dialect.row_budget())
                .all(|(cost, budget)| *cost <= budget);
            match parts.last_mut() {
                Some(part) if fits || part.is_empty() => part.push(cell),
                _ => {
                    parts.push(vec![cell]);
                    cost = add(key_cost, &self.shapes[cell]);
                }
            }
        }
        if parts.len() > 1 {
            let more = parts.len() - 1;
            let what = format!(
                "is too wide for one table, so its columns continue in {more} more, rarest last"
            );
            let decision = Decision::new(Topic::Target, &draft.path, what);
            self.decisions
                .push(decision.or("a mapping can drop columns, or rank them"));
        }
        let mut tables = Vec::new();
        let more = join(&draft.name.text, &generated("more", self.case));
        for (index, mut cells) in parts.into_iter().enumerate() {
            cells.sort_unstable();
            let columns = cells.iter().map(|cell| self.value_column(*cell)).collect();
            let (role, name) = match index {
                0 => (draft.role, draft.name.in_target(self.fitter.target)),
                1 => (Role::More, more.clone()),
                _ => (Role::More, format!("{more}_{index}")),
            };
            tables.push(self.table(draft, role, name, columns));
        }
        tables
    }

    fn overflow_table(&mut self) -> Table {
        let draft = self.schema.overflow_draft(self.case);
        let (part, largest) = (self.shredding.cells.len(), SIZES[SIZES.len() - 1]);
        let text_bytes = self.fitter.limits.text_bytes;
        self.shredding.overflow = Some(OverflowRoute {
            rows: self.shredding.row_sets.len(),
            part,
            path: part + 1,
            reason: part + 2,
            value: part + 3,
            piece_bytes: (text_bytes < largest).then(|| text_bytes - PIECE_MARGIN),
        });
        self.shredding.row_sets.push(1);
        let sizes = [
            ("part", None),
            ("path", Some(largest)),
            ("reason", Some(SIZES[0])),
            ("value", Some(largest)),
        ];
        let mut columns = Vec::new();
        for ((name, size), cell) in sizes.into_iter().zip(part..) {
            let shape = Shape {
                size,
                in_key: size.is_none(),
                ..Shape::of(size.map_or(Type::INT32, |_| Type::String))
            };
            self.shredding.cells.push(Cell::of(shape.ty.clone()));
            columns.push(self.column(generated(name, self.case), shape, Source::Cell(cell)));
        }
        self.table(&draft, Role::Overflow, draft.name.text.clone(), columns)
    }

    fn table(
        &self,
        draft: &TableDraft,
        role: Role,
        name: String,
        mut values: Vec<Column>,
    ) -> Table {
        let mut columns = self.key_columns(draft);
        let mut namespace = Namespace::default();
        let is_generated = |column: &Column| !matches!(column.source, Source::Cell(_));
        for column in values.iter().chain(&columns).filter(|it| !is_generated(it)) {
            namespace.claim(&column.name);
        }
        for column in columns.iter_mut().filter(|it| is_generated(it)) {
            column.name = namespace.claim_generated(&column.name);
        }
        columns.append(&mut values);
        let names = columns.iter().map(|column| column.name.as_str());
        let names = fitted_names(self.fitter.dialect, Named::Column, names);
        for (column, name) in columns.iter_mut().zip(names) {
            column.name = name;
        }
        Table {
            id: TableId::default(),
            database: self.schema.database.clone(),
            collection: self.schema.name.clone(),
            schema: self.schema.schema.clone(),
            name,
            parent: None,
            role,
            path: draft.path.clone(),
            key: columns
                .iter()
                .filter(|column| column.shape.in_key)
                .map(|column| column.name.clone())
                .collect(),
            columns: columns.into(),
            row_set: draft.row_set.unwrap_or_default(),
            sql_clause: match (role, self.fitter.target) {
                (Role::More | Role::Overflow, _) | (_, None) => None,
                (_, Some(target)) => self.schema.sql_clause(draft, target),
            },
        }
    }

    fn key_columns(&self, draft: &TableDraft) -> Vec<Column> {
        let own = self.key.iter().map(|cell| self.value_column(*cell));
        if draft.role == Role::Root && !self.key.is_empty() {
            return own.collect();
        }
        let in_key = |ty| Shape {
            in_key: true,
            ..Shape::of(ty)
        };
        let ordinal = self.key.is_empty().then(|| {
            self.column(
                String::new(),
                Shape {
                    ordinal: true,
                    ..in_key(Type::INT64)
                },
                Source::Ordinal,
            )
        });
        let inherited = own.zip(&self.key).map(|(column, cell)| Column {
            source: Source::RootKey(*cell),
            path: None,
            ..column
        });
        let positions = (0..draft.levels.len())
            .map(|level| self.column(String::new(), in_key(Type::INT32), Source::Position(level)));
        let columns = ordinal.into_iter().chain(inherited).chain(positions);
        columns
            .zip(self.schema.key_names(draft, &self.key, self.case))
            .map(|(column, name)| Column { name, ..column })
            .collect()
    }

    fn value_column(&self, cell: CellId) -> Column {
        let draft = &self.schema.columns[cell];
        let shape = Shape {
            in_key: self.key.contains(&cell),
            ..self.shapes[cell].clone()
        };
        let column = self.column(
            draft.name.in_target(self.fitter.target),
            shape,
            Source::Cell(cell),
        );
        let chosen_type = self
            .fitter
            .target
            .and_then(|target| draft.choice.sql_type.get(&target));
        Column {
            sql_type: chosen_type.cloned().unwrap_or(column.sql_type),
            not_null: self.shredding.cells[cell].required,
            path: Some(draft.path.clone()),
            ..column
        }
    }

    fn column(&self, name: String, shape: Shape, source: Source) -> Column {
        let sql_type = self.fitter.dialect.sql_type(&shape);
        Column {
            name,
            not_null: shape.in_key,
            shape,
            sql_type,
            path: None,
            source,
        }
    }
}
