//! The one error type. Each message names what failed, where, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

/// The result of any fallible operation in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options cannot work, whatever the input holds.
    #[error("{0}")]
    Usage(String),
    /// The input is damaged, past a limit, or no backup at all.
    #[error("{0}")]
    Input(String),
    /// The data contradicts the mapping or an option, or the mapping contradicts itself.
    #[error("{0}")]
    Conflict(String),
    /// The operating system refused a read or a write.
    #[error("cannot {action} {}: {source}{}", path.display(), remedy(source))]
    Io {
        /// What was being done, as a verb.
        action: &'static str,
        /// The file or folder concerned.
        path: PathBuf,
        /// The system's own error.
        source: io::Error,
    },
    /// The run was cancelled.
    #[error("interrupted")]
    Interrupted,
    /// Invalid BSON met on the hot path. Reading an input turns this into an [`Error::Input`] with the place.
    #[error("invalid BSON")]
    Malformed,
}

impl Error {
    /// For `map_err`: attaches the action and the path to a system error.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io {
            action,
            path: path.to_owned(),
            source,
        }
    }
}

fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            "; free some space, or point -o and --temp-dir at a larger disk"
        }
        _ => "",
    }
}
