//! The references that were found at the start, followed through the edits.

use crate::document::Kinds;
use crate::error::{Error, Result};
use crate::mapping::Path;
use crate::pipeline::{Analysis, Control};
use crate::plan::{Column, Columns, OnDrift, Output, Plan, Reference, Source};
use crate::source::Resources;

pub struct KnownReferences(Vec<(Reference, [End; 2])>);

/// A column, by what no rename changes.
struct End {
    collection: usize,
    path: Path,
    kinds: Kinds,
}

impl KnownReferences {
    /// Finds none under a mapping that the data violates, which the page is there to mend.
    pub fn find(
        analysis: &mut Analysis,
        output: Output,
        resources: &Resources,
        control: &Control,
    ) -> Result<Self> {
        let related = analysis.schema(OnDrift::Overflow).and_then(|schema| {
            let plan = schema.fit(output)?;
            let relations = analysis.relate(&schema, &plan, resources, control)?;
            Ok((plan, relations))
        });
        let (plan, relations) = match related {
            Err(Error::Conflict(_) | Error::Violation { .. }) => return Ok(Self(Vec::new())),
            other => other?,
        };
        let with_ends = |found: &Reference| {
            Some((
                found.clone(),
                [End::of(&plan, &found.from)?, End::of(&plan, &found.to)?],
            ))
        };
        Ok(Self(
            relations.references.iter().filter_map(with_ends).collect(),
        ))
    }

    /// Those whose fields both have a column in `plan`.
    pub fn within(&self, plan: &Plan) -> Vec<Reference> {
        let moved = |(found, [from, to]): &(Reference, [End; 2])| {
            Some(Reference {
                from: from.within(plan)?,
                to: to.within(plan)?,
                ..found.clone()
            })
        };
        self.0.iter().filter_map(moved).collect()
    }
}

impl End {
    fn of(plan: &Plan, columns: &Columns) -> Option<Self> {
        let collection = plan
            .collections
            .partition_point(|fitted| fitted.tables.end <= columns.place);
        let column = plan.tables[columns.place]
            .columns
            .iter()
            .find(|column| columns.columns.contains(&column.name))?;
        Some(Self {
            collection,
            path: column.path.clone()?,
            kinds: kinds(plan, collection, column),
        })
    }

    fn within(&self, plan: &Plan) -> Option<Columns> {
        let is_it = |column: &&Column| {
            column.path.as_ref() == Some(&self.path)
                && kinds(plan, self.collection, column).overlaps(self.kinds)
        };
        plan.collections[self.collection]
            .tables
            .clone()
            .find_map(|place| {
                let table = &plan.tables[place];
                let columns = vec![table.columns.iter().find(is_it)?.name.clone()];
                Some(Columns {
                    place,
                    schema: table.schema.clone(),
                    table: table.name.clone(),
                    columns,
                })
            })
    }
}

fn kinds(plan: &Plan, collection: usize, column: &Column) -> Kinds {
    let cells = &plan.collections[collection].shredding.cells;
    if let Source::Cell(cell) = column.source {
        cells[cell].from
    } else {
        Kinds::NONE
    }
}
