//! Whether a target can have a collection's key.

use std::collections::BTreeSet;

use super::cells::{CellFitter, can_overflow};
use crate::error::Result;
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
        let problem = format!(
            "{conflict}; choose another primary_key or [] for the row number, or let `_id` give \
             way with row_number_for = [\"{target}\"]"
        );
        Err(self.conflict(line, &problem))
    }

    /// The targets in which the key may give way to the row number, and does.
    pub(in crate::plan) fn row_number_targets(&self) -> BTreeSet<Target> {
        let gives_way = |target: &Target| {
            self.key_problem(*target).is_some() && self.key_conflict(*target).is_none()
        };
        Target::all().iter().copied().filter(gives_way).collect()
    }

    pub(super) fn key_misfit(&self, fitter: &CellFitter) -> Option<&'static str> {
        let (mut shapes, mut longest) = (Vec::new(), 0);
        let (mut overflows, mut ends_in_space, mut ends_in_zero) = (false, false, false);
        for cell in &self.key {
            let (mut cell, column) = (self.shredding.cells[*cell].clone(), &self.columns[*cell]);
            shapes.push(fitter.fit(&mut cell, column).0);
            longest = longest.max(column.longest(&cell.ty).unwrap_or(0));
            overflows |= can_overflow(&cell, column) && cell.length.is_none();
            ends_in_space |= column.extremes.flags.has(Flags::TRAILING_SPACE);
            ends_in_zero |= column.extremes.flags.may_differ_in_trailing_zeros();
        }
        // The overflow table adds two numbers to the key, and a child table one for each level.
        let levels = self.tables.iter().map(|table| table.levels.len());
        shapes.extend(vec![Shape::of(Type::INT32); levels.fold(2, usize::max)]);
        shapes.iter_mut().for_each(|shape| shape.in_key = true);
        if overflows {
            Some("some of its keys do not fit a column")
        } else if fitter.dialect.pads_keys() && ends_in_space {
            Some("some of its keys end in a space, which comparisons here ignore")
        } else if fitter.dialect.pads_binary() && ends_in_zero {
            Some("some of its keys end in a zero byte, which comparisons here ignore")
        } else if !self.key.is_empty() && !fitter.dialect.holds_key(&shapes, longest) {
            Some("its keys are too long for a primary key here, or of a type that cannot be one")
        } else {
            None
        }
    }
}
