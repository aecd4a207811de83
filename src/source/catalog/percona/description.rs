//! Reads `NAME.pbm.json`, which describes one backup, and chooses among several.

use serde_json::Value;

use crate::error::Result;
use crate::source::catalog::glance::read_metadata;
use crate::source::catalog::listing::{Listing, join};
use crate::source::metadata::Metadata;
use crate::source::part::{Catalog, InputFile};
use crate::source::timeline::{self, OplogMoment};

pub const DESCRIPTION: &str = ".pbm.json";

pub fn read_description(listing: &Listing, file: &InputFile) -> Result<Value> {
    match read_metadata(file)? {
        Ok(Metadata(description)) => Ok(description),
        Err(cause) => Err(listing
            .lack(&file.name, format!("is damaged: {cause}; get a good copy"))
            .error()),
    }
}

pub struct PerconaBackup {
    pub name: String,
    pub description: Value,
}

impl PerconaBackup {
    /// The moment that it shows.
    pub fn end(&self) -> Option<OplogMoment> {
        moment_of(&self.description["last_write_ts"])
    }

    /// Version 1 had only logical backups, and no word for them.
    pub fn kind(&self) -> &str {
        self.description["type"]
            .as_str()
            .filter(|kind| !kind.is_empty())
            .unwrap_or("logical")
    }

    pub fn is_done(&self) -> bool {
        self.description["status"] == "done"
    }

    /// Whether it was limited to some collections.
    fn is_selective(&self) -> bool {
        self.description["nss"]
            .as_array()
            .is_some_and(|names| !names.is_empty())
    }
}

/// Percona writes 0 or 1 as the seconds of a moment that is not set.
pub fn moment_of(stamp: &Value) -> Option<OplogMoment> {
    let half = |key: &str| u32::try_from(stamp[key].as_u64()?).ok();
    Some(timeline::moment(half("T")?, half("I")?)).filter(|moment| *moment >> 32 > 1)
}

/// The best of the backups: done, in time for `until`, full, and new, in that order.
pub fn choose<'b>(
    catalog: &mut Catalog,
    listing: &Listing,
    folder: &str,
    backups: &'b [PerconaBackup],
    until: Option<OplogMoment>,
) -> Result<&'b PerconaBackup> {
    let rank = |backup: &&PerconaBackup| {
        let is_in_time = until.is_none() || backup.end() <= until;
        (
            backup.is_done(),
            is_in_time,
            !backup.is_selective(),
            backup.end(),
        )
    };
    let chosen = backups
        .iter()
        .max_by_key(rank)
        .expect("a storage folder is known by a backup");
    for other in backups.iter().filter(|other| other.name != chosen.name) {
        catalog.skip(
            join(folder, &other.name),
            "another Percona backup; give its folder to read it",
        );
    }
    if !matches!(chosen.kind(), "logical" | "physical") {
        let problem = format!(
            "describes a Percona backup of the type {:?}, which is not read; give a logical or \
             physical one, or restore it with pbm and give the data folder",
            chosen.kind()
        );
        return Err(listing
            .lack(
                &join(folder, &format!("{}{DESCRIPTION}", chosen.name)),
                problem,
            )
            .error());
    }
    Ok(chosen)
}
