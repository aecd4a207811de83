//! References as one target has them, and whether each can be a foreign key there.

use foldhash::HashMap;

use super::confirm::Link;
use super::{ColumnsById, PlacedColumn};
use crate::plan::{Columns, Index, Reference, TargetPlan};
use crate::target::{ForeignKeys, Shape, Type};

/// MySQL makes an index for each, and takes 64 a table; BigQuery takes 64 foreign keys.
const MAX_FOREIGN_KEYS: usize = 50;

/// `indexes` are sorted by the place of their table.
pub fn fit(
    links: &[Link],
    indexes: &[Index],
    plan: &TargetPlan,
    columns_by_id: &ColumnsById,
) -> Vec<Reference> {
    let mut fitter = Fitter {
        plan,
        indexes,
        declared: HashMap::default(),
        retyped: HashMap::default(),
    };
    let reference = |link: &Link| {
        let from = columns_by_id.of(link.from);
        let to = columns_by_id.of(link.to);
        let verdict = fitter.foreign_key(link, from, to);
        Reference {
            from: from.alone(),
            to: to.alone(),
            within: from.database_columns(to),
            path: from.column.path.clone().unwrap_or_default(),
            kind: link.kind,
            cardinality: link.cardinality,
            values: link.values,
            orphans: link.orphans,
            no_foreign_key: verdict.clone().err(),
            retype: verdict.ok().flatten(),
        }
    };
    links.iter().map(reference).collect()
}

/// Whether the database, where it leads the key, can lead a foreign key too.
fn shares_database(from: PlacedColumn, to: PlacedColumn) -> bool {
    let sql_type = |end: PlacedColumn| end.database_column().map(|it| it.column.sql_type.clone());
    to.database.is_none() || sql_type(from) == sql_type(to)
}

struct Fitter<'a> {
    plan: &'a TargetPlan,
    indexes: &'a [Index],
    /// The foreign keys of each table so far.
    declared: HashMap<usize, usize>,
    /// The shapes that columns get, by their table's place and their name.
    retyped: HashMap<(usize, &'a str), &'a Shape>,
}

impl<'a> Fitter<'a> {
    /// The type that the column must get first, if any; or why it can be no foreign key.
    fn foreign_key(
        &mut self,
        link: &Link,
        from: PlacedColumn<'a>,
        to: PlacedColumn<'a>,
    ) -> Result<Option<String>, String> {
        let target = self.plan.target;
        let rules = target.dialect().foreign_keys();
        let orphans_matter = !rules.is_some_and(|rules| rules.with_orphans);
        let problem = match rules {
            _ if orphans_matter && link.orphans == 1 => "1 orphan".into(),
            _ if orphans_matter && link.orphans > 1 => format!("{} orphans", link.orphans),
            _ if link.partial => "other rows of the column refer to other collections".into(),
            _ if !to.is_key() => format!("{} is not its table's primary key", to.column.name),
            _ if !shares_database(from, to) => {
                "its table has no column of the database that matches the key's".into()
            }
            None => format!("{target} cannot add a foreign key to a table"),
            _ if !from.table.takes_foreign_keys(target) || !to.table.takes_foreign_keys(target) => {
                "a table's sql_clause rules it out".into()
            }
            Some(rules)
                if !rules.to_any_table
                    && (from.table_index == to.table_index
                        || from.table.schema != to.table.schema) =>
            {
                format!("{target} takes a foreign key only to another table of the same dataset")
            }
            _ if self.declared.get(&from.table_index) == Some(&MAX_FOREIGN_KEYS) => {
                format!("its table has {MAX_FOREIGN_KEYS} foreign keys already")
            }
            Some(rules) => {
                let retype = match self.are_alike(from, to, rules) {
                    true => None,
                    false if rules.retypes && self.retype(from, to) => {
                        Some(to.column.sql_type.clone())
                    }
                    false => {
                        return Err(format!(
                            "it is {}, and the key is {}",
                            from.column.sql_type, to.column.sql_type
                        ));
                    }
                };
                *self.declared.entry(from.table_index).or_default() += 1;
                return Ok(retype);
            }
        };
        Err(problem)
    }

    fn is_usual(&self, placed: PlacedColumn) -> bool {
        placed.column.has_usual_type(self.plan.target)
    }

    fn are_alike(&self, from: PlacedColumn, to: PlacedColumn, rules: ForeignKeys) -> bool {
        let types = (&from.column.shape.ty, &to.column.shape.ty);
        // A type of the user's can hold other values than were counted, or compare them otherwise.
        let are_usual = self.is_usual(from) && self.is_usual(to);
        let are_akin = matches!(
            types,
            (Type::Int { .. }, Type::Int { .. })
                | (Type::String | Type::ObjectId, Type::String | Type::ObjectId)
        );
        (from.column.sql_type == to.column.sql_type && (are_usual || types.0 == types.1))
            || (are_usual && rules.across_types && are_akin)
    }

    /// MySQL wants both columns of one type, and has most texts as LONGTEXT. With no orphans, the
    /// key's type holds every value. Says whether the column gets it.
    fn retype(&mut self, from: PlacedColumn<'a>, to: PlacedColumn<'a>) -> bool {
        let first = self
            .indexes
            .partition_point(|it| it.on.place < from.table_index);
        let indexed = self.indexes[first..].iter().map(|index| &index.on);
        let mut indexed = indexed.take_while(|on| on.place == from.table_index);
        let is_compound =
            |on: &Columns| on.columns.len() > 1 && on.columns.contains(&from.column.name);
        let is_possible = match (&from.column.shape.ty, &to.column.shape.ty) {
            (Type::Int { .. }, Type::Int { .. }) | (Type::Binary, Type::Binary) => true,
            (Type::String, Type::String | Type::ObjectId | Type::Uuid) => true,
            // The column grows, and its index might no longer fit.
            (Type::ObjectId | Type::Uuid, Type::String) => !indexed.any(is_compound),
            _ => false,
        };
        let dialect = self.plan.target.dialect();
        let shapes =
            from.table
                .columns
                .iter()
                .map(|column| match column.name == from.column.name {
                    true => &to.column.shape,
                    false => self
                        .retyped
                        .get(&(from.table_index, column.name.as_str()))
                        .copied()
                        .unwrap_or(&column.shape),
                });
        let has_room = |(unit, budget): (usize, usize)| {
            shapes
                .clone()
                .map(|shape| dialect.row_cost(shape)[unit])
                .sum::<usize>()
                <= budget
        };
        let is_retyped = is_possible
            && !from.column.shape.in_key
            && self.is_usual(from)
            && self.is_usual(to)
            && dialect.row_budget().into_iter().enumerate().all(has_room);
        if is_retyped {
            self.retyped
                .insert((from.table_index, &from.column.name), &to.column.shape);
        }
        is_retyped
    }
}
