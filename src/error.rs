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
    /// The input is incomplete, past a limit, or no backup at all.
    #[error("{0}")]
    Input(String),
    /// The data contradicts the mapping or an option, or the mapping contradicts itself.
    #[error("{0}")]
    Conflict(String),
    /// A file of the input is damaged.
    #[error("{message}")]
    Damaged {
        /// All that is known, with the remedy.
        message: String,
        /// The file, and the offset, line and field as far as they are known.
        location: Box<Location>,
    },
    /// A value has no place in the tables: it breaks a key or NOT NULL, or overflows in a strict
    /// run.
    #[error("{message}")]
    Violation {
        /// All that is known, with the remedy.
        message: String,
        /// The collection and the field, and the document if it is known.
        location: Box<Location>,
    },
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
    /// Invalid BSON met on the hot path. No caller gets this: reading the input again finds the
    /// place, and gives [`Error::Damaged`].
    #[doc(hidden)]
    #[error("invalid BSON")]
    Malformed,
}

/// Where a fault lies. What is not known is `None`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file or folder.
    pub file: Option<PathBuf>,
    /// Bytes from the start of the file's data, after any decompression.
    pub offset: Option<u64>,
    /// The line of a text file, from 1.
    pub line: Option<u64>,
    /// The collection, after its database and a dot if it has one.
    pub collection: Option<String>,
    /// The document's number in its collection, from 1.
    pub document: Option<u64>,
    /// The field, with dots between names.
    pub field: Option<String>,
}

impl Error {
    /// Where the fault lies, as far as that is known.
    pub fn location(&self) -> Location {
        match self {
            Self::Damaged { location, .. } | Self::Violation { location, .. } => {
                (**location).clone()
            }
            Self::Io { path, .. } => Location {
                file: Some(path.clone()),
                ..Location::default()
            },
            _ => Location::default(),
        }
    }

    pub(crate) fn arrow(error: arrow_schema::ArrowError) -> Self {
        Self::Input(format!("a column does not fit an Arrow array: {error}"))
    }

    /// Names the collection in one of whose documents the error arose.
    pub(crate) fn in_collection(mut self, name: String) -> Self {
        match &mut self {
            Self::Input(message) | Self::Conflict(message) => {
                *message = format!("{name}: {message}")
            }
            Self::Violation { message, location } => {
                *message = format!("{name}: {message}");
                location.collection = Some(name);
            }
            _ => {}
        }
        self
    }

    /// Names only the root's field of a damaged place, and none of the keys below it.
    pub(crate) fn with_outermost_field(mut self) -> Self {
        if let Self::Damaged { message, location } = &mut self
            && let Some(path) = &mut location.field
            && let Some(dot) = path.find('.')
        {
            *message =
                message.replace(&format!("field {path}"), &format!("field {}", &path[..dot]));
            path.truncate(dot);
        }
        self
    }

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
