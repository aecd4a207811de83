//! Schema + target -> plan. All that the target cannot hold is settled here, so that a load never
//! finds out.

mod cells;
mod collection;
mod declarations;
mod key;
mod names;

use super::schema::InferredSchema;
use super::tables::{Plan, TableId, TargetPlan};
use crate::error::{Error, Result};
use crate::target::{Compression, Format, Target};
use cells::CellFitter;
pub use names::fitted_names;

/// A target, and the files that it is to load.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Output {
    pub target: Target,
    pub format: Format,
    pub compression: Compression,
}

impl Output {
    /// Fills in what the target loads best, and refuses what it cannot load.
    pub fn choose(
        target: Target,
        format: Option<Format>,
        compression: Option<Compression>,
    ) -> Result<Self> {
        let dialect = target.dialect();
        let has_codec =
            |format: Format| compression.is_none_or(|codec| format.codecs().contains(&codec));
        let best = dialect
            .formats()
            .iter()
            .copied()
            .find(|format| has_codec(*format))
            .unwrap_or(dialect.formats()[0]);
        let format = format.unwrap_or(best);
        let compression = compression.unwrap_or(format.codecs()[0]);
        if !dialect.formats().contains(&format) {
            return Err(Error::Usage(format!(
                "{target} cannot load {format}; leave out --format, and each target gets what it \
                 loads best"
            )));
        }
        if !has_codec(format) || !dialect.reads(format, compression) {
            let usable = format
                .codecs()
                .iter()
                .filter(|codec| dialect.reads(format, **codec))
                .map(ToString::to_string);
            let usable = usable.collect::<Vec<_>>().join(", ");
            return Err(Error::Usage(format!(
                "{target} cannot load {format} with --compression {compression}; choose from \
                 {usable}"
            )));
        }
        Ok(Self {
            target,
            format,
            compression,
        })
    }
}

impl InferredSchema {
    /// Fails where the mapping demands what this target or these tables cannot have.
    pub fn fit(&self, output: Output) -> Result<TargetPlan> {
        self.check_choices()?;
        self.collections
            .iter()
            .try_for_each(|collection| collection.check_key(output.target))?;
        Ok(self.fit_regardless(output))
    }

    /// For a mapping that is being edited.
    pub fn fit_regardless(&self, output: Output) -> TargetPlan {
        let Output {
            target,
            format,
            compression,
        } = output;
        let dialect = target.dialect();
        let fitter = CellFitter::new(target, format);
        let mut csv = (format == Format::Csv).then(|| dialect.csv());
        // Without the guard, PostgreSQL's files are those of MySQL too.
        csv.iter_mut()
            .for_each(|style| style.guard_end_marker &= self.has_end_marker);
        TargetPlan {
            target,
            format,
            compression,
            csv,
            plan: self.plan_with(&fitter),
        }
    }

    /// The tables with no database's limits on names, widths or values.
    pub fn portable_plan(&self) -> Plan {
        self.plan_with(&CellFitter::portable())
    }

    fn plan_with(&self, fitter: &CellFitter) -> Plan {
        let mut plan = Plan::default();
        let mut parents = Vec::new();
        for collection in &self.collections {
            collection::fit(self, collection, fitter, &mut plan, &mut parents);
        }
        plan.tables.shrink_to_fit();
        for (index, table) in plan.tables.iter_mut().enumerate() {
            table.id = TableId(index);
        }
        names::name_tables(fitter.dialect, &mut plan.tables, &parents);
        plan
    }
}
