//! What the summary and the report say of masks: where they reached beyond their own fields.

use std::collections::BTreeSet;

use crate::mapping::PathRules;
use crate::plan::{Decision, Plan, Topic};
use crate::transform::{ForPass, Masks};

/// For one collection, once pass 2 has run.
pub(super) fn mask_decisions(masks: &Masks, plan: &Plan, collection: usize) -> Vec<Decision> {
    let Some(own) = masks.of(collection, ForPass::Shred) else {
        return Vec::new();
    };
    let tables = plan.tables_of(collection);
    let mut decisions = Vec::new();
    for column in tables[0].columns.iter().filter(|it| it.shape.in_key) {
        if let Some(path) = &column.path
            && own.has_unsought_values(path)
        {
            let what = "is a masked key with integers or short texts, which stay in clear \
                        elsewhere and so no longer join";
            let remedy = "give the fields that refer to it mask = \"hash\" too";
            decisions.push(Decision::new(Topic::Mask, path, what).or(remedy));
        }
    }

    // A copy's own path can have a map's keys in it, so the path of its column stands for it.
    let mut paths = Vec::new();
    for column in tables.iter().flat_map(|table| &table.columns) {
        let path = column.path.iter().filter(|path| !path.is_root());
        paths.extend(path.map(|path| (path.clone(), path)));
    }
    let columns = PathRules::new(&paths);
    let mut with_copies = BTreeSet::new();
    for copy in masks.paths_of_copies(collection) {
        with_copies.extend(columns.along(&copy).pop().copied());
    }
    for path in with_copies {
        let what = "has copies of masked values, or words of their shape, which are now tokens";
        let remedy = "report.html and --json list all such fields, and mask = false exempts one";
        decisions.push(Decision::new(Topic::Mask, path, what).or(remedy));
    }
    decisions
}
