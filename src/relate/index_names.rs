//! The names of views and indexes, which in some targets share one namespace with the tables.

use std::collections::BTreeMap;

use crate::mapping::Case;
use crate::plan::{Relations, TargetPlan, fitted_names, generated};
use crate::target::Named;

pub fn name(relations: &mut Relations, plan: &TargetPlan, case: Case) {
    let mut by_schema = BTreeMap::<_, Vec<_>>::new();
    for tree in &mut relations.trees {
        tree.view = format!("{}_{}", tree.nodes.table, generated("tree", case));
        by_schema
            .entry(&tree.nodes.schema)
            .or_default()
            .push(&mut tree.view);
    }
    for index in &mut relations.indexes {
        index.name = format!(
            "{}_{}_{}",
            index.on.table,
            index.on.columns.join("_"),
            generated("idx", case)
        );
        by_schema
            .entry(&index.on.schema)
            .or_default()
            .push(&mut index.name);
    }
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for table in &plan.tables {
        tables
            .entry(&table.schema)
            .or_default()
            .push(table.name.as_str());
    }
    for (schema, mut names) in by_schema {
        let tables = tables[schema].iter().copied();
        let fitted = fitted_names(
            plan.target.dialect(),
            Named::Table,
            tables.chain(names.iter().map(|name| name.as_str())),
        );
        for (name, fitted) in names.iter_mut().rev().zip(fitted.into_iter().rev()) {
            **name = fitted;
        }
    }
}
