//! Leaves out the overflow tables that got no rows.
//!
//! A plan has an overflow table wherever the profile cannot rule one out, and only pass 2 shows
//! whether it was needed.

use std::fs;
use std::path::Path;

use crate::error::{Error, Result};
use crate::plan::{InferredSchema, Table, TargetPlan};
use crate::sink::Outcome;

/// Takes such tables out of the plans and their outcomes, and deletes their folders below `root`.
pub(super) fn remove_empty_overflow(
    schema: &InferredSchema,
    plans: &mut [TargetPlan],
    outcomes: &mut [Outcome],
    root: &Path,
) -> Result<()> {
    for (plan, outcome) in plans.iter_mut().zip(outcomes) {
        let is_needless = |collection: usize, table: &Table| {
            schema.collections[collection].omits_if_empty(table) && outcome.table(table).rows == 0
        };
        let removed = plan.plan.remove_overflow_tables(is_needless);
        let mut removed = removed.into_iter().peekable();
        for (index, table) in std::mem::take(&mut outcome.tables).into_iter().enumerate() {
            if removed.next_if(|id| id.0 == index).is_none() {
                outcome.tables.push(table);
                continue;
            }
            // Targets that share the files all find them empty, and the first deletes them.
            let file = table.files.first().map(|file| root.join(&file.name));
            if let Some(folder) = file
                .as_deref()
                .and_then(Path::parent)
                .filter(|it| it.exists())
            {
                fs::remove_dir_all(folder).map_err(Error::io("remove", folder))?;
            }
        }
    }
    Ok(())
}
