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

/// Where an entry stands: the number of its slice in the upper bits, and its offset there in these.
pub const OFFSET_BITS: u32 = 44;

/// One oplog of the input.
pub struct Oplog {
    /// Of its slices.
    pub paths: Vec<PathBuf>,
    /// The backup that it belongs to.
    pub origin: PathBuf,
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
        let slice = offset.map_or(0, |offset| offset >> OFFSET_BITS);
        let path = self
            .paths
            .get(slice as usize)
            .unwrap_or(&self.origin)
            .display();
        let entry = match offset {
            Some(offset) => format!(
                "the entry at offset {} of the oplog",
                offset % (1 << OFFSET_BITS)
            ),
            None => "the oplog".into(),
        };
        let on = match part {
            Some(part) => format!(" on {}", part.full_name().escape_debug()),
            None => String::new(),
        };
        Error::Input(format!(
            "{path}: {entry} cannot be replayed exactly{on}: {cause}; {REMEDY}"
        ))
    }
}
