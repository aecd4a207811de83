//! Whether a target can have a collection's key.

use std::collections::BTreeSet;

use super::cells::{CellFitter, can_overflow};
use crate::error::{Error, Result};
use crate::mapping::qualified_name;
use crate::plan::schema::CollectionSchema;
use crate::profile::Flags;
use crate::target::{Shape, Target, Type};

impl CollectionSchema {
    /// Why the target has the row number in place of the key, if it has.
    pub(super) fn key_problem(&self, target: Target) -> Option<&'static str> {
        // A mapping records this by target, so the format must not matter.
        let misfit = CellFitter::all(target).find_map(|fitter| self.key_misfit(&fitter));
        misfit.or(self
            .row_number_for
            .contains(&target)
            .then_some("the mapping lists this target in row_number_for"))
    }

    /// What is wrong, if the target cannot have a key that the mapping demands of it.
    pub fn key_conflict(&self, target: Target) -> Option<String> {
        self.key_demand
            .filter(|_| !self.row_number_for.contains(&target))?;
        Some(format!(
            "{target} cannot have this primary key, because {}",
            self.key_problem(target)?
        ))
    }

    pub(super) fn check_key(&self, target: Target) -> Result<()> {
        let Some((line, conflict)) = self.key_demand.zip(self.key_conflict(target)) else {
            return Ok(());
        };
        Err(Error::Conflict(format!(
            "{line}: in {}, {conflict}; choose another primary_key or [] for the row number, or let `_id` give way \
             with row_number_for = [\"{target}\"]",
            qualified_name(self.database.as_deref(), &self.name)
        )))
    }

    /// The targets in which the key may give way to the row number, and does.
    pub(in crate::plan) fn row_number_targets(&self) -> BTreeSet<Target> {
        let gives_way = |target: &Target| {
            self.key_problem(*target).is_some() && self.key_conflict(*target).is_none()
        };
        Target::all().iter().copied().filter(gives_way).collect()
    }

    pub(super) fn key_misfit(&self, fitter: &CellFitter) -> Option<&'static str> {
        let (mut parts, mut shapes) = (Vec::new(), Vec::new());
        for cell in &self.key {
            let (mut cell, column) = (self.shredding.cells[*cell].clone(), &self.columns[*cell]);
            shapes.push(fitter.fit(&mut cell, column).0);
            parts.push((cell, column));
        }
        let positions = self
            .tables
            .iter()
            .map(|table| table.levels.len())
            .max()
            .unwrap_or(0)
            .max(2);
        shapes.extend(vec![Shape::of(Type::INT32); positions]);
        shapes.iter_mut().for_each(|shape| shape.in_key = true);
        let longest = parts
            .iter()
            .filter_map(|(cell, column)| column.longest(&cell.ty))
            .max()
            .unwrap_or(0);
        let has_trailing_space = parts
            .iter()
            .any(|(_, column)| column.extremes.flags.has(Flags::TRAILING_SPACE));
        if parts
            .iter()
            .any(|(cell, column)| can_overflow(cell, column) && cell.length.is_none())
        {
            Some("some of its keys do not fit a column")
        } else if fitter.dialect.pads_keys() && has_trailing_space {
            Some("some of its keys end in a space, which comparisons here ignore")
        } else if fitter.dialect.pads_binary()
            && parts
                .iter()
                .any(|(_, column)| column.extremes.flags.may_differ_in_trailing_zeros())
        {
            Some("some of its keys end in a zero byte, which comparisons here ignore")
        } else if !self.key.is_empty() && !fitter.dialect.holds_key(&shapes, longest) {
            Some("its keys are too long for a primary key here, or of a type that cannot be one")
        } else {
            None
        }
    }
}
