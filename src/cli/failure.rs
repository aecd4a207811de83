//! A failure as `--json` reports it.

use serde_json::{Value, json};

use super::Status;
use crate::error::Error;

impl From<&Error> for Status {
    fn from(error: &Error) -> Self {
        match error {
            Error::Usage(_) => Self::WrongUsage,
            _ => Self::Failed,
        }
    }
}

pub fn to_json(error: &Error) -> Value {
    let code = match error {
        Error::Usage(_) => "usage",
        Error::Input(_) => "input",
        Error::Conflict(_) => "conflict",
        Error::Damaged { .. } | Error::Malformed => "damaged",
        Error::Violation { .. } => "violation",
        Error::Io { .. } => "io",
        Error::Interrupted => "interrupted",
    };
    let place = error.location();
    json!({
        "error": {
            "code": code,
            "message": error.to_string(),
            "file": place.file.as_ref().map(|path| path.to_string_lossy()),
            "offset": place.offset,
            "line": place.line,
            "collection": place.collection,
            "document": place.document,
            "field": place.field,
        }
    })
}
