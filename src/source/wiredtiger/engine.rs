//! The storage engine's own recovery: the metadata, the journal and the history, which together
//! give any tree of a folder.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use super::changes::Changes;
use super::checkpoint::{ASK_A_SERVER, Checkpoint, FileSettings};
use super::flaw::FolderFile;
use super::history::History;
use super::horizon::Horizon;
use super::journal::{self, JournalPosition, JournalWrite};
use super::later_writes::LaterWrites;
use super::recovered_tree::RecoveredTree;
use super::scan::{ALL_KEYS, TreeScan};
use super::settings::Settings;
use crate::error::{Error, Result};
use crate::source::damage::salvage::Losses;
use crate::source::recovered::DataFolder;
use crate::source::resources::Resources;
use crate::source::storage::file_range::FileRange;
use crate::source::storage::spool::Spool;

const TURTLE: &str = "WiredTiger.turtle";
const BACKUP: &str = "WiredTiger.backup";
const METADATA: &str = "WiredTiger.wt";
const HISTORY: &str = "WiredTigerHS.wt";
const JOURNAL: &str = "journal/WiredTigerLog.";
/// The newest version of WiredTiger that the tests have met, which is that of MongoDB 8.3.
const NEWEST_VERSION: (u64, u64) = (12, 0);

pub struct Engine<'a> {
    pub folder: &'a DataFolder,
    pub losses: Option<&'a Losses>,
    pub resources: &'a Resources,
    pub checkpoint: Checkpoint,
    /// When the checkpoint was written, in seconds since 1970.
    pub seconds: u64,
    /// How many writes to collections the journal has after it.
    pub later_writes: u64,
    pub has_journal: bool,
    journal: Arc<Changes>,
    history: Arc<History>,
    /// Stands for the files that are missing.
    empty: FileRange,
}

impl<'a> Engine<'a> {
    pub fn recover(
        folder: &'a DataFolder,
        losses: Option<&'a Losses>,
        resources: &'a Resources,
    ) -> Result<Self> {
        let mut engine = Self {
            folder,
            losses,
            resources,
            checkpoint: Checkpoint::default(),
            seconds: 0,
            later_writes: 0,
            has_journal: false,
            journal: Arc::new(Changes::new(resources)),
            history: Arc::new(History::new(None, resources)),
            empty: Spool::new(&resources.temp_dir, 0).append(&[])?,
        };
        engine.check_version()?;
        // A backup's list of checkpoints is older than the metadata beside it, and counts instead.
        let is_backup = folder.files.contains_key(BACKUP);
        let position = if is_backup {
            engine.read_backup()?
        } else {
            engine.read_metadata()?
        };
        if let Some(position) = position {
            engine.has_journal = true;
            engine.read_journal(position, is_backup)?;
        }
        if let Some(settings) = engine.checkpoint.files.get(HISTORY) {
            let tree = settings.tree(engine.file(HISTORY), engine.checkpoint.horizon(settings))?;
            engine.history = Arc::new(History::new(Some(tree), resources));
        }
        Ok(engine)
    }

    /// The file of this name, which need not exist.
    pub fn file(&self, name: &str) -> FolderFile {
        let found = self.folder.files.get(name).cloned();
        FolderFile {
            name: format!("{}/{name}", self.folder.name)
                .trim_start_matches('/')
                .into(),
            exists: found.is_some(),
            bytes: found.unwrap_or_else(|| self.absent(name)),
        }
    }

    /// An empty range that bears the name of a missing file.
    fn absent(&self, name: &str) -> FileRange {
        let mut empty = self.empty.clone();
        // The name comes from the input, and must not take the folder's place.
        empty.path = format!("{}/{name}", self.folder.path.display()).into();
        empty
    }

    /// The tree in the file of this name, unless the metadata lacks it.
    pub fn tree(&self, name: &str) -> Result<Option<RecoveredTree>> {
        let Some(settings) = self.checkpoint.files.get(name) else {
            return Ok(None);
        };
        // The journal repeats every write that came too late for the checkpoint.
        let horizon = if self.has_journal && settings.is_logged {
            Horizon::default()
        } else {
            self.checkpoint.horizon(settings)
        };
        self.tree_of(name, settings, horizon).map(Some)
    }

    fn tree_of(
        &self,
        name: &str,
        settings: &FileSettings,
        horizon: Horizon,
    ) -> Result<RecoveredTree> {
        Ok(RecoveredTree {
            id: settings.id,
            tree: settings.tree(self.file(name), horizon)?,
            has_dictionary: settings.has_dictionary,
            history: self.history.clone(),
            journal: self.journal.clone(),
        })
    }

    /// The major and minor version of WiredTiger that last wrote the folder, or else that made it.
    pub fn version(&self) -> Result<Option<(u64, u64)>> {
        let text = self.text(TURTLE)? + &self.text("WiredTiger")?;
        Ok(text.lines().find_map(|line| {
            let mut numbers = line.strip_prefix("WiredTiger ")?.split('.');
            Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
        }))
    }

    fn check_version(&self) -> Result<()> {
        match self.version()? {
            Some((major, minor)) if (major, minor) > NEWEST_VERSION => Err(self.refusal(&format!(
                "is of WiredTiger {major}.{minor}, a newer format than that of MongoDB 8.3, the \
                 last that unbson knows; {ASK_A_SERVER}"
            ))),
            _ => Ok(()),
        }
    }

    pub fn refusal(&self, what: &str) -> Error {
        Error::Input(format!(
            "the data folder {} {what}",
            self.folder.path.display()
        ))
    }

    /// Empty if the file is missing.
    fn text(&self, name: &str) -> Result<String> {
        let (range, mut bytes) = (self.file(name).bytes, Vec::new());
        range
            .reader()?
            .read_to_end(&mut bytes)
            .map_err(Error::io("read", &range.path))?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// Gives the place in the journal that the checkpoint reaches, if the server kept one.
    fn read_metadata(&mut self) -> Result<Option<JournalPosition>> {
        let turtle = self.text(TURTLE)?;
        let entry = entries(&turtle).find(|(key, _)| key.strip_prefix("file:") == Some(METADATA));
        let Some((_, settings)) = entry else {
            return Err(self.refusal(&format!(
                "has neither a whole {TURTLE} nor a {BACKUP}, which say where its data lies; get \
                 a good copy"
            )));
        };
        let settings = FileSettings::parse(Settings(settings));
        let tree = self.tree_of(METADATA, &settings, Horizon::default())?;
        let mut scan = TreeScan::new(&tree, ALL_KEYS, self.losses)?;
        while let Some(row) = scan.next_row()? {
            self.checkpoint.set(&row.key, Some(&row.value));
        }
        self.seconds = settings.seconds;
        Ok(settings.position)
    }

    /// As [`Self::read_metadata`].
    fn read_backup(&mut self) -> Result<Option<JournalPosition>> {
        for (key, value) in entries(&self.text(BACKUP)?) {
            self.checkpoint.set(key.as_bytes(), Some(value.as_bytes()));
        }
        let files = self.checkpoint.files.values();
        self.seconds = files.clone().map(|file| file.seconds).max().unwrap_or(0);
        Ok(files.filter_map(|file| file.position).max())
    }

    fn read_journal(&mut self, position: JournalPosition, is_backup: bool) -> Result<()> {
        let names = self.folder.files.keys();
        let files: BTreeMap<u64, FolderFile> = names
            .filter_map(|name| Some((name.strip_prefix(JOURNAL)?.parse().ok()?, self.file(name))))
            .collect();
        if !files.contains_key(&position.file) {
            let lock = self.folder.files.get("mongod.lock");
            let stopped_cleanly = !is_backup && lock.is_some_and(|lock| lock.len == 0);
            if stopped_cleanly && files.range(position.file..).next().is_none() {
                return Ok(());
            }
            return self.miss_journal(position, "the file is missing");
        }
        // A backup does not record where the checkpoint of all files began.
        let start = if is_backup {
            JournalPosition::default()
        } else {
            position
        };
        let mut later = LaterWrites::new(&mut self.checkpoint, is_backup, self.resources);
        let visit = |at, tree, write: JournalWrite| later.add(at, tree, write);
        let end = journal::read(&files, start, self.losses, self.resources, visit)?;
        self.later_writes = later.count;
        self.journal = Arc::new(later.into_changes());
        if end < position {
            self.miss_journal(position, "the file ends before the checkpoint")?;
        }
        Ok(())
    }

    fn miss_journal(&self, position: JournalPosition, cause: &str) -> Result<()> {
        let what = format!("{cause}, and with it any write since the checkpoint");
        let file = self.file(&format!("{JOURNAL}{:010}", position.file));
        file.tolerate(position.offset, &[], &what, self.losses)
    }
}

/// The turtle and the backup file have a key on one line, and its value on the next.
fn entries(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut lines = text.lines();
    std::iter::from_fn(move || lines.next().zip(lines.next()))
}
