//! How documents become tables: the options, and a mapping if there is one.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Result;
use crate::mapping::{Mapping, SchemaOptions};
use crate::pipeline::{InputOptions, Tracking};
use crate::transform::MaskKey;

/// How documents become tables. The default makes no choice, as `convert` with no options does.
///
/// They are given before the dump is profiled, since what a mapping drops is never looked at.
#[derive(Debug, Clone, Default)]
pub struct Choices {
    /// These win over the mapping's own options.
    pub options: SchemaOptions,
    /// Whether the profile keeps a few values of each path, for [`crate::Profile::inspect`].
    pub sample_values: bool,
    /// The secret of the mapping's masks. Without one it comes from [`MaskKey::VARIABLE`].
    pub mask_key: Option<MaskKey>,
    pub(super) mapping: Option<Mapping>,
    pub(super) mapping_file: Option<PathBuf>,
    /// Only [`crate::convert`] tracks, since that has all options that later runs take over.
    pub(super) tracking: Option<Arc<Tracking>>,
}

impl Choices {
    /// With the mapping in this file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or is no valid mapping.
    pub fn from_file(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        Ok(Self {
            mapping: Some(Mapping::read(&path)?),
            mapping_file: Some(path),
            ..Self::default()
        })
    }

    /// With the mapping that this TOML spells.
    ///
    /// # Errors
    ///
    /// If it is no valid mapping.
    pub fn from_toml(text: &str) -> Result<Self> {
        Ok(Self {
            mapping: Some(Mapping::from_text(text, "the mapping")?),
            ..Self::default()
        })
    }
}

impl InputOptions {
    /// Its mapping, read from the file, and its options.
    ///
    /// # Errors
    ///
    /// As [`Choices::from_file`].
    pub fn choices(&self) -> Result<Choices> {
        let choices = self.mapping.as_ref().map(Choices::from_file).transpose()?;
        Ok(Choices {
            options: self.schema.clone(),
            mask_key: self.mask_key()?,
            ..choices.unwrap_or_default()
        })
    }
}
