//! The page's edits, as changes to a mapping.

use serde::Deserialize;

use super::draft::Draft;
use super::edit_targets::{EditTarget, PathLayout};
use super::editor::Editor;
use crate::error::{Error, Result};
use crate::mapping::{Case, Field, Mapping, Mask, Nested, Path, Spelling, TypeName};
use crate::plan::Profiled;

/// In each, `None` goes back to what is inferred.
#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Edit {
    /// `table` is the name of the table that it is, or is a column of.
    Rename {
        spot: EditTarget,
        table: String,
        name: Option<String>,
    },
    Type {
        spot: EditTarget,
        name: Option<String>,
    },
    /// A type as this target spells it.
    SqlType {
        spot: EditTarget,
        sql: Option<String>,
    },
    Length {
        spot: EditTarget,
        /// As typed; empty for none.
        length: String,
    },
    NotNull {
        spot: EditTarget,
        on: bool,
    },
    Round {
        spot: EditTarget,
        on: bool,
    },
    /// The further spellings that a column reads, as a mapping lists them.
    Parse {
        spot: EditTarget,
        spellings: Vec<String>,
    },
    /// One text column for all the scalar types of a path.
    Merge {
        path: Path,
    },
    /// The better type that the path is offered.
    Adopt {
        path: Path,
    },
    Key {
        path: Path,
        on: bool,
    },
    Keep {
        path: Path,
        on: bool,
    },
    Mask {
        path: Path,
        mask: Option<Mask>,
    },
    Layout {
        path: Path,
        layout: Option<PathLayout>,
    },
    Nested {
        nested: Nested,
    },
    Case {
        case: Case,
    },
    /// Takes out the choices that do not apply.
    Tidy,
}

impl Edit {
    /// Whether it is meant to change this key of this path. Any other choice that goes with it is a
    /// loss to tell of.
    pub fn is_about(&self, other: &Path, key: &str) -> bool {
        match self {
            Self::Layout { path, .. } => path == other && ["layout", "map"].contains(&key),
            Self::Type { spot, .. } => {
                spot.path == *other && ["type", "also", "pair"].contains(&key)
            }
            Self::Merge { path } | Self::Adopt { path } => {
                path == other && ["type", "also", "parse"].contains(&key)
            }
            Self::Keep { path, .. } | Self::Mask { path, .. } => {
                path.without_arrays() == other.without_arrays()
            }
            Self::Rename { spot, .. }
            | Self::SqlType { spot, .. }
            | Self::Length { spot, .. }
            | Self::NotNull { spot, .. }
            | Self::Parse { spot, .. }
            | Self::Round { spot, .. } => spot.path == *other,
            Self::Key { .. } | Self::Nested { .. } | Self::Case { .. } | Self::Tidy => false,
        }
    }

    /// The draft's mapping with this edit to the collection at `place`, and to no other.
    pub fn apply(self, draft: &Draft, place: usize, profiled: &Profiled) -> Result<Mapping> {
        let mut editor = Editor::new(draft, place, profiled);
        let mut options = draft.mapping.options.clone();
        match self {
            Self::Rename { spot, table, name } => editor.rename(&spot, &table, name)?,
            Self::Type { spot, name } => {
                let name = name.map(TypeName::try_from).transpose();
                editor.retype(&spot, name.map_err(Error::Conflict)?)?;
            }
            Self::SqlType { spot, sql } => {
                let (types, target) = (&mut editor.column(&spot)?.sql_type, draft.plan.target);
                match sql {
                    Some(sql) => types.insert(target, sql),
                    None => types.remove(&target),
                };
            }
            Self::Length { spot, length } => editor.column(&spot)?.length = parse_length(&length)?,
            Self::NotNull { spot, on } => {
                editor.column(&spot)?.not_null = editor.switch(&spot.path, on, Field::is_required);
            }
            Self::Round { spot, on } => {
                editor.column(&spot)?.round = editor.switch(&spot.path, on, Field::rounds);
            }
            Self::Parse { spot, spellings } => {
                let spellings: Result<_, _> =
                    spellings.into_iter().map(Spelling::try_from).collect();
                editor.set_spellings(&spot, spellings.map_err(Error::Conflict)?)?;
            }
            Self::Merge { path } => editor.merge(&path)?,
            Self::Adopt { path } => editor.adopt(&path)?,
            Self::Key { path, on } => editor.set_key(path, on),
            Self::Keep { path, on } => editor.keep(&path, on)?,
            Self::Mask { path, mask } => editor.mask(&path, mask),
            Self::Layout { path, layout } => editor.set_layout(&path, layout)?,
            Self::Nested { nested } => {
                options.nested = Some(nested).filter(|it| *it != Nested::default());
            }
            Self::Case { case } => {
                draft.mapping.check_case(Some(case))?;
                options.case = Some(case).filter(|it| *it != Case::default());
            }
            Self::Tidy => {}
        }
        Ok(Mapping {
            options,
            ..editor.mapping()
        })
    }
}

fn parse_length(text: &str) -> Result<Option<usize>> {
    let length = (!text.is_empty())
        .then(|| text.parse::<std::num::NonZeroUsize>())
        .transpose();
    length
        .map(|length| length.map(Into::into))
        .map_err(|_| Error::Conflict(format!("`{text}` is no length; give a number from 1")))
}
