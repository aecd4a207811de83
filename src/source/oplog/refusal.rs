//! An oplog of the input, and what to say of an entry that cannot be applied exactly.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::document::Malformed;
use crate::error::Error;
use crate::source::part::CollectionPart;

pub const REMEDY: &str = "pass --no-oplog to convert the collections as they were dumped";

/// Why an entry cannot be applied exactly.
#[derive(Debug, Clone, Copy)]
pub struct Refusal(pub &'static str);

impl From<Malformed> for Refusal {
    fn from(_: Malformed) -> Self {
        Self("it is not valid BSON")
    }
}

/// One oplog of the input.
pub struct Oplog {
    pub path: PathBuf,
    /// The parts that it applies to.
    pub parts: Vec<usize>,
    /// By part, the first entry that cannot be applied to it, with its offset.
    pub refusals: BTreeMap<usize, (Option<u64>, Refusal)>,
}

impl Oplog {
    pub fn error(
        &self,
        offset: Option<u64>,
        part: Option<&CollectionPart>,
        Refusal(cause): Refusal,
    ) -> Error {
        let entry = offset.map_or("the oplog".into(), |offset| {
            format!("the entry at offset {offset} of the oplog")
        });
        let on = part.map_or(String::new(), |part| {
            format!(" on {}", part.full_name().escape_debug())
        });
        Error::Input(format!(
            "{}: {entry} cannot be replayed exactly{on}: {cause}; {REMEDY}",
            self.path.display()
        ))
    }
}
