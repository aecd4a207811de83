//! What reaches one collection's paths from beyond their own lines: patterns, drops and masks.

use serde::Serialize;

use super::draft::Draft;
use crate::mapping::{Drops, Field, Mask, Path, PathRules, Step};

pub struct AppliedPatterns {
    /// The most specific first.
    lines: Vec<PatternLine>,
    masks: PathRules<Mask>,
    drops: Drops,
}

struct PatternLine {
    entry: String,
    path: Path,
    field: Field,
    /// Where its drop or mask holds, which looks through arrays.
    protected: PathRules<()>,
}

/// A line of the mapping that has a say in a path, and that no edit here changes.
#[derive(Serialize)]
pub struct PatternRemark {
    entry: String,
    line: String,
    /// It drops or masks the path, and a more specific line takes that back.
    overruled: bool,
}

impl AppliedPatterns {
    pub fn new(draft: &Draft, place: usize) -> Self {
        let (choices, own_name) = (draft.choices(place), draft.entry_name(place));
        let own = choices.fields.iter().map(|it| (&own_name, it.0, it.1));
        let inherited = choices.inherited.iter();
        let mut lines = Vec::new();
        for (entry, path, field) in own.chain(inherited.map(|it| (&it.entry, &it.path, &it.field)))
        {
            if (*entry != own_name || path.is_pattern()) && *field != Field::default() {
                let rule = Vec::from_iter(field.protects().then(|| (path.clone(), ())));
                lines.push(PatternLine {
                    entry: entry.clone(),
                    path: path.clone(),
                    field: field.clone(),
                    protected: PathRules::new(&rule),
                });
            }
        }
        Self {
            lines,
            masks: PathRules::new(&choices.rules(|field| field.mask)),
            drops: Drops::new(&choices.dropped()),
        }
    }

    /// The mask that holds for a path, wherever it was chosen.
    pub fn mask(&self, path: &Path) -> Option<Mask> {
        let innermost = self.masks.along(path).last().copied().copied();
        innermost.filter(|mask| *mask != Mask::Off)
    }

    pub fn remarks(&self, path: &Path) -> Vec<PatternRemark> {
        let is_protected = self.drops.covers(path) || self.mask(path).is_some();
        let mut remarks = Vec::new();
        for line in &self.lines {
            let protects = line.protects(path);
            if protects || line.path.stands_for(path) {
                remarks.push(PatternRemark {
                    entry: line.entry.clone(),
                    line: line.field.to_line(&line.path),
                    overruled: protects && !is_protected,
                });
            }
        }
        remarks
    }

    /// Whether a pattern that stands for a path makes this choice.
    pub fn choose(&self, path: &Path, choice: impl Fn(&Field) -> bool) -> bool {
        let mut lines = self.lines.iter();
        lines.any(|line| line.path.stands_for(path) && choice(&line.field))
    }
}

impl PatternLine {
    /// Whether it protects this very path, rather than one above it.
    fn protects(&self, path: &Path) -> bool {
        match path.0.split_last() {
            None | Some((Step::Elements, _)) => false,
            Some((_, above)) => {
                let reached = |path: &Path| self.protected.along(path).len();
                reached(path) > reached(&Path(above.to_vec()))
            }
        }
    }
}
