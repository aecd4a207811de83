//! A mapping, with all that the planner makes of it for one target.

use foldhash::HashMap;

use crate::document::Kind;
use crate::error::Result;
use crate::mapping::{CollectionMapping, Mapping, Path, Step};
use crate::plan::{CollectionView, Output, Pins, Plan, Profiled, Role, Schema, Table, infer};

pub struct Draft {
    pub mapping: Mapping,
    pub schema: Schema,
    /// Its tables have the numbers of rows that the profile gives them.
    pub plan: Plan,
    pub views: Vec<CollectionView>,
}

impl Draft {
    /// Plans as `convert --mapping` does.
    pub fn new(mapping: Mapping, profiles: &[Profiled], output: Output) -> Result<Self> {
        let schema = infer(profiles, Some(&mapping), &mapping.options, Pins::Hold)?;
        let mut cleaned = mapping.clone();
        schema.remove_stale_choices(&mut cleaned);
        if cleaned != mapping {
            return Self::new(cleaned, profiles, output);
        }
        let mut plan = schema.fit_regardless(output);
        let views = schema.describe(profiles, &plan);
        for (fitted, view) in plan.collections.iter().zip(&views) {
            count_rows(&mut plan.tables[fitted.tables.clone()], view);
        }
        Ok(Self {
            mapping,
            schema,
            plan,
            views,
        })
    }

    pub fn tables(&self, place: usize) -> &[Table] {
        &self.plan.tables[self.plan.collections[place].tables.clone()]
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

fn count_rows(tables: &mut [Table], view: &CollectionView) {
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
        table.rows = rows;
    }
}
