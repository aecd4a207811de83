//! A mapping, with all that the planner makes of it for one target.

use foldhash::HashMap;

use crate::document::Kind;
use crate::error::Result;
use crate::mapping::{CollectionMapping, Mapping, Path, Step};
use crate::plan::{
    CollectionView, InferredSchema, OnDrift, Output, Profiled, Role, Table, TargetPlan, infer,
};

pub struct Draft {
    pub mapping: Mapping,
    pub schema: InferredSchema,
    pub plan: TargetPlan,
    /// For each table, the number of rows that the profile gives it.
    pub row_counts: Vec<u64>,
    pub views: Vec<CollectionView>,
}

impl Draft {
    /// Plans as `convert --mapping` does.
    pub fn new(mapping: Mapping, profiles: &[Profiled], output: Output) -> Result<Self> {
        let schema = infer(
            profiles,
            Some(&mapping),
            &mapping.options,
            OnDrift::Overflow,
        )?;
        let mut cleaned = mapping.clone();
        schema.remove_stale_choices(&mut cleaned);
        if cleaned != mapping {
            return Self::new(cleaned, profiles, output);
        }
        let plan = schema.fit_regardless(output);
        let views = schema.describe(profiles, &plan);
        let mut row_counts = Vec::new();
        for (collection, view) in views.iter().enumerate() {
            count_rows(plan.tables_of(collection), view, &mut row_counts);
        }
        Ok(Self {
            mapping,
            schema,
            plan,
            row_counts,
            views,
        })
    }

    pub fn tables(&self, place: usize) -> &[Table] {
        self.plan.tables_of(place)
    }

    pub fn rows(&self, table: &Table) -> u64 {
        self.row_counts[table.id.0]
    }

    pub fn entry(&self, place: usize) -> Option<&CollectionMapping> {
        let view = &self.views[place];
        self.mapping
            .entry(view.database.as_deref(), &view.name)
            .map(|(_, entry)| entry)
    }

    /// The paths of the primary key; none for the row number.
    pub fn key(&self, place: usize) -> Vec<Path> {
        self.entry(place)
            .and_then(|entry| entry.primary_key.clone())
            .unwrap_or_else(|| {
                let columns = self.tables(place)[0].columns.iter();
                columns
                    .filter(|column| column.shape.in_key)
                    .filter_map(|column| column.path.clone())
                    .collect()
            })
    }
}

fn count_rows(tables: &[Table], view: &CollectionView, counts: &mut Vec<u64>) {
    let fields: HashMap<_, _> = view
        .fields
        .iter()
        .map(|field| (&field.path, field))
        .collect();
    let below = |table: &Table, step| {
        fields
            .get(&table.path.then(step))
            .map_or(0, |field| field.instances)
    };
    let mut rows = 0;
    for table in tables {
        rows = match table.role {
            Role::Root => view.documents,
            Role::Subdocument => fields
                .get(&table.path)
                .map_or(0, |field| field.count(Kind::Document.into())),
            Role::Array => below(table, Step::Elements),
            Role::Map => below(table, Step::Values),
            Role::More => rows,
            Role::Overflow => 0,
        };
        counts.push(rows);
    }
}
