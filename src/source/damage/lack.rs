//! What to do about a backup that is incomplete: fail, or with `--salvage` record it and go on.

use std::path::PathBuf;

use super::salvage::{Loss, Losses, Track};
use crate::error::{Error, Location, Result};

/// Something that a complete backup would have.
pub struct Lack {
    /// What messages call the file.
    pub path: PathBuf,
    /// Its path within its input.
    pub name: String,
    /// The rest of a sentence that starts with the file, with the remedy.
    pub problem: String,
}

impl Lack {
    /// For where there is nothing else to convert.
    pub fn error(&self) -> Error {
        self.error_with("")
    }

    fn error_with(&self, remedy: &str) -> Error {
        let location = Location {
            file: Some(self.path.clone()),
            ..Location::default()
        };
        let message = format!("{} {}{remedy}", self.path.display(), self.problem);
        Error::Damaged {
            message,
            location: Box::new(location),
        }
    }

    pub fn tolerate(&self, losses: Option<&Losses>) -> Result<()> {
        let Some(losses) = losses else {
            return Err(self.error_with(", or pass --salvage to convert the rest"));
        };
        let cause = format!("{} {}", self.name, self.problem);
        losses.record(&self.path, &self.name, Loss::at(Track::File, 0, &cause))
    }
}
