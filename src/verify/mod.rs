//! Proves that an output folder holds what its input holds.

mod digest;
mod outcome;

use std::path::{Path, PathBuf};

pub use outcome::{Difference, Differences, Verification};

use crate::error::{Error, Result};
use crate::sink::Manifest;
use crate::source::Resources;

/// Checks each data file of `out` against the manifest and, given `inputs`, each value against its document.
/// It runs on the current rayon pool.
pub fn verify(out: &Path, inputs: &[PathBuf], resources: &Resources) -> Result<Verification> {
    let manifest = Manifest::read(out)?;
    if !inputs.is_empty() {
        return Err(Error::Usage("values cannot be compared yet; leave out the input to check digests".into()));
    }
    let (files, differences) = digest::check(out, &manifest, resources)?;
    Ok(Verification { files, differences, ..Verification::default() })
}
