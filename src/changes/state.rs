//! `tracked/state.json`: all that the next run needs of a tracked output, besides its mapping.
//!
//! This is a stored format. It changes only with [`State::FORMAT_VERSION`], and every earlier
//! version still opens. The manifest has this file's digest, and this file those of the ledgers'
//! blocks, so nothing is used that was damaged or that belongs to another output.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::layout::TrackedLayout;
use super::ledger::{Ledger, LedgerFile};
use crate::error::{Error, Location, Result};
use crate::mapping::{self, SchemaOptions};
use crate::sink::Manifest;
use crate::source::Selection;
use crate::target::{Compression, Format, Target};
use crate::transform::MaskChoices;

#[derive(Debug, Serialize, Deserialize)]
pub struct State {
    pub format_version: u32,
    pub terms: RunTerms,
    /// Sorted by database and name, and followed by those that the backup lacked.
    pub collections: Vec<TrackedCollection>,
    /// Each one once, however many targets and collections have it.
    pub layouts: Vec<TrackedLayout>,
}

/// The options that hold for every run of a chain. Those of the schema are in the mapping.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunTerms {
    pub targets: Vec<Target>,
    pub format: Option<Format>,
    pub compression: Option<Compression>,
    pub strict: bool,
    /// Under masks, its queries are sealed.
    pub selection: Selection,
    /// Tells whether a later run has the same key.
    pub masks: Option<MaskChoices>,
    /// The digest of the mapping that the first run was given.
    pub first_mapping: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TrackedCollection {
    pub database: Option<String>,
    pub name: String,
    /// The state of the last output that had the collection, unless that is this output.
    pub loaded_as: Option<String>,
    /// The databases that `--union` has joined in it, absent ones too.
    pub members: Vec<String>,
    /// Empty if any target keys it by row number. It then has no ledgers.
    pub key: Vec<mapping::Path>,
    pub options: SchemaOptions,
    /// For each target, an index into the state's layouts.
    pub layouts: BTreeMap<Target, usize>,
    /// The sum of the digests of the backup's documents.
    pub sum: u64,
    /// The documents of the backup.
    pub present: Ledger,
    /// Those of earlier backups, whose database or collection this one lacks.
    pub absent: Ledger,
    /// Only where the output has just the changes of the collection.
    pub transition: Option<Transition>,
}

/// What lets `verify` prove that the changes lead from the earlier documents to the present ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Transition {
    pub earlier_documents: u64,
    pub earlier_sum: u64,
    /// The sum that the absent documents had, where their digests have been taken away since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absent_sum: Option<u64>,
    pub written: Ledger,
    pub replaced: Ledger,
    pub deleted: Ledger,
}

/// The state of an output folder, with the file of its ledgers.
pub struct StoredState {
    /// What a database is marked with once it has loaded the output.
    pub id: String,
    pub state: State,
    pub file: LedgerFile,
}

impl State {
    pub const FOLDER: &str = "tracked";
    pub const FILE: &str = "tracked/state.json";
    pub const LEDGER_FILE: &str = "tracked/documents.bin";
    pub const FORMAT_VERSION: u32 = 1;
}

impl TrackedCollection {
    /// All documents that the database has rows of.
    pub fn documents(&self) -> Ledger {
        self.present.followed_by(&self.absent)
    }
}

impl StoredState {
    /// `None` if the output is not tracked.
    pub fn open(out: &Path, manifest: &Manifest) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct StateVersion {
            format_version: u32,
        }

        let Some(tracked) = &manifest.tracked else {
            return Ok(None);
        };
        let [path, ledger_path] = [State::FILE, State::LEDGER_FILE].map(|name| out.join(name));
        if let Some(missing) = [&path, &ledger_path].into_iter().find(|it| !it.exists()) {
            return Err(damaged(missing, "it is missing"));
        }
        let text = fs::read(&path).map_err(Error::io("read", &path))?;
        if let Ok(StateVersion { format_version }) = serde_json::from_slice(&text)
            && format_version > State::FORMAT_VERSION
        {
            return Err(Error::Input(format!(
                "{} has format version {format_version}; upgrade unbson",
                path.display()
            )));
        }
        if Manifest::mapping_digest(&text) != tracked.xxh128 {
            let problem = "it has changed since unbson wrote it, or belongs to another output";
            return Err(damaged(&path, problem));
        }
        let state =
            serde_json::from_slice(&text).map_err(|error| damaged(&path, &error.to_string()))?;
        Ok(Some(Self {
            id: tracked.state.clone(),
            state,
            file: LedgerFile::open(&ledger_path)?,
        }))
    }

    /// Reads every ledger, and fails if one is damaged.
    pub fn check(&self) -> Result<()> {
        for collection in &self.state.collections {
            self.file.check(&collection.documents())?;
            if let Some(transition) = &collection.transition {
                for ledger in [
                    &transition.written,
                    &transition.replaced,
                    &transition.deleted,
                ] {
                    self.file.check(ledger)?;
                }
            }
        }
        Ok(())
    }

    pub fn layout(&self, collection: &TrackedCollection, target: Target) -> &TrackedLayout {
        &self.state.layouts[collection.layouts[&target]]
    }
}

pub(super) fn damaged(file: &Path, problem: &str) -> Error {
    Error::Damaged {
        message: format!(
            "{} cannot be used: {problem}; restore it, or start anew: convert with --track, and \
             load with --replace",
            file.display()
        ),
        location: Box::new(Location {
            file: Some(file.into()),
            ..Location::default()
        }),
    }
}
