//! The public entry to verification, which gives it threads and a folder for temporary files.

use std::path::{Path, PathBuf};

use super::control::{Control, Phase};
use super::options::Limits;
use crate::error::Result;
use crate::transform::MaskKey;
use crate::verify::Verification;

/// Reads the tables in `out` back and compares them with `inputs`. With no inputs, it checks only
/// that the files have the sizes and digests that the manifest records.
///
/// # Errors
///
/// If the manifest or an input cannot be read. Differences are no error: see
/// [`Verification::passed`].
pub fn verify(
    out: &Path,
    inputs: &[PathBuf],
    limits: &Limits,
    control: &Control,
) -> Result<Verification> {
    verify_masked(out, inputs, None, limits, control)
}

/// As [`verify`], with the key of the output's masks. Without one it comes from the environment.
///
/// # Errors
///
/// As [`verify`], or if the key is not the one that the output was masked with.
pub fn verify_masked(
    out: &Path,
    inputs: &[PathBuf],
    key: Option<&MaskKey>,
    limits: &Limits,
    control: &Control,
) -> Result<Verification> {
    // An output that was carried here may well be read-only.
    let temp_dir = if tempfile::tempfile_in(out).is_ok() {
        out.into()
    } else {
        std::env::temp_dir()
    };
    let announce = |bytes| control.start(Phase::Reading, bytes);
    limits.run(&temp_dir, control, |resources| {
        crate::verify::verify(out, inputs, key, resources, announce)
    })
}
