//! What a mapping drops from a collection.

use serde::{Deserialize, Serialize};

use super::path::Path;
use super::path_rules::{PathRules, RulesAt};

/// One `drop` of a mapping. Of several that fit a place, the first in their list holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum DropRule {
    Drop(Path),
    /// `drop = false`.
    Keep {
        keep: Path,
    },
}

impl DropRule {
    pub fn path(&self) -> &Path {
        match self {
            Self::Drop(path) | Self::Keep { keep: path } => path,
        }
    }

    pub fn dropped(&self) -> Option<&Path> {
        match self {
            Self::Drop(path) => Some(path),
            Self::Keep { .. } => None,
        }
    }
}

/// The drops of a collection, to walk beside a document.
#[derive(Debug, Clone, Default)]
pub struct Drops(PathRules<bool>);

/// What is dropped at and below one place.
pub type DropsAt<'d> = RulesAt<'d, bool>;

impl DropsAt<'_> {
    pub fn is_dropped(self) -> bool {
        self.rule() == Some(&true)
    }
}

impl Drops {
    pub fn new(rules: &[DropRule]) -> Self {
        let verdict = |rule: &DropRule| (rule.path().clone(), rule.dropped().is_some());
        Self(PathRules::new(&Vec::from_iter(rules.iter().map(verdict))))
    }

    pub fn root(&self) -> DropsAt<'_> {
        self.0.root()
    }

    /// Whether the path is dropped, or lies below one that is.
    pub fn covers(&self, path: &Path) -> bool {
        self.0.along(path).contains(&&true)
    }

    /// Whether the path lies below a dropped one. A profile has nothing of such a path.
    pub fn hides(&self, path: &Path) -> bool {
        let above = path.0.split_last().map(|(_, above)| Path(above.to_vec()));
        above.is_some_and(|above| self.covers(&above))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drop_within_an_array_holds_at_every_depth_of_its_tree() {
        let cases = [
            ("a[].x", "a.x", true),
            ("a[].x", "a[].a[].a[].x.y", true),
            ("a[].x", "a.b.x", false),
            ("a[].x", "a.a", false),
            ("a.x", "a[].x", true),
            ("a.x", "a[].a[].x", false),
            ("a[].*.x", "a.a.a.b.x", true),
            ("a[].b[].x", "a.a.b.b.x", true),
            ("a[]", "a", true),
            ("**.x", "x", true),
            ("**.x", "a[].*.b.x.y", true),
            ("**.x", "a.y", false),
            ("a.**.b.x", "a.b.b.x", true),
            ("a.**.b.x", "c.b.x", false),
        ];
        for (dropped, path, expected) in cases {
            let drops = Drops::new(&[DropRule::Drop(dropped.parse().unwrap())]);
            assert_eq!(
                drops.covers(&path.parse().unwrap()),
                expected,
                "{dropped} {path}"
            );
        }
    }
}
