//! WiredTiger's metadata: for each file its settings and root, and the checkpoint's moment.

use std::collections::HashMap;

use super::block::Address;
use super::changes::TreeId;
use super::flaw::FolderFile;
use super::horizon::{Horizon, Unfinished};
use super::journal::JournalPosition;
use super::packed::Unpacker;
use super::settings::Settings;
use super::tree::StoredTree;
use crate::error::Result;
use crate::words::printable;

/// What to do with files that only a server can read.
pub const ASK_A_SERVER: &str =
    "start mongod on a copy of the folder, and convert what mongodump writes";

/// The entries of the metadata that recovery needs.
#[derive(Default)]
pub struct Checkpoint {
    /// By file name. An index takes no part in recovery, so it is left out.
    pub files: HashMap<String, FileSettings>,
    /// Those whose key starts with `system:`, by the rest of it.
    system: HashMap<String, String>,
}

/// What the metadata says of one `.wt` file.
#[derive(Clone)]
pub struct FileSettings {
    pub id: TreeId,
    /// Whether the journal has its writes, if there is a journal.
    pub is_logged: bool,
    pub has_dictionary: bool,
    /// Where its checkpoint ends in the journal, if the server kept one.
    pub position: Option<JournalPosition>,
    /// When its checkpoint was written, in seconds since 1970.
    pub seconds: u64,
    /// The generation at which the server that wrote the checkpoint began to write pages.
    first_generation: u64,
    /// The bytes of a unit and the root, or else why the file cannot be read.
    layout: Result<(u64, Option<Address>), String>,
}

impl Checkpoint {
    /// Takes an entry, or its removal. Keys and values can end in a zero byte.
    pub fn set(&mut self, key: &[u8], value: Option<&[u8]>) -> Option<&FileSettings> {
        let text = |bytes| {
            String::from_utf8_lossy(bytes)
                .trim_end_matches('\0')
                .to_owned()
        };
        let (key, value) = (text(key), value.map(text));
        match (key.split_once(':')?, value) {
            (("system", name), value) => {
                _ = self.system.insert(name.into(), value.unwrap_or_default())
            }
            (("file", name), None) => _ = self.files.remove(name),
            (("file", name), Some(value)) if !is_index(name) => {
                self.files
                    .insert(name.into(), FileSettings::parse(Settings(&value)));
                return self.files.get(name);
            }
            _ => {}
        }
        None
    }

    /// The oplog timestamp that the collections of a replica set's member were written at.
    pub fn moment(&self) -> Option<u64> {
        let hex = self.system("checkpoint").get("checkpoint_timestamp").0;
        u64::from_str_radix(hex, 16).ok().filter(|time| *time > 0)
    }

    /// The edge of the checkpoint in a file whose writes the journal does not have.
    pub fn horizon(&self, file: &FileSettings) -> Horizon {
        let snapshot = self.system("checkpoint_snapshot");
        let from = snapshot.number("snapshot_max").filter(|from| *from > 0);
        let base = self.system("checkpoint_base_write_gen");
        let unfinished = from.zip(base.number("base_write_gen")).map(|(from, base)| {
            let listed = snapshot.get("snapshots").items();
            let mut running: Vec<u64> = listed.filter_map(|(id, _)| id.parse().ok()).collect();
            running.sort_unstable();
            Unfinished {
                from,
                running: running.into(),
                after_generation: base.max(file.first_generation),
            }
        });
        Horizon {
            time: self.moment(),
            unfinished,
        }
    }

    fn system(&self, name: &str) -> Settings<'_> {
        Settings(self.system.get(name).map_or("", String::as_str))
    }
}

/// Whether a server keeps an index under this name, with or without a folder for its indexes.
pub fn is_index(name: &str) -> bool {
    let mut parts = name.rsplit('/');
    let (base, folder) = (parts.next().unwrap_or_default(), parts.next());
    base.starts_with("index-") || (folder == Some("index") && !base.starts_with("collection-"))
}

impl FileSettings {
    pub fn parse(settings: Settings) -> Self {
        let checkpoints = settings.get("checkpoint").items();
        let newest = checkpoints.max_by_key(|(_, one)| one.number("order"));
        let newest = newest.map_or(Settings(""), |(_, newest)| newest);
        Self {
            id: TreeId(settings.number("id").unwrap_or(u64::MAX)),
            is_logged: !matches!(settings.get("log").get("enabled").0, "false" | "0"),
            has_dictionary: settings.number("dictionary").is_some_and(|size| size > 0),
            position: position(settings.get("checkpoint_lsn")),
            seconds: newest.number("time").unwrap_or(0),
            first_generation: newest.number("run_write_gen").unwrap_or(0),
            layout: layout(settings, newest),
        }
    }

    pub fn tree(&self, file: FolderFile, horizon: Horizon) -> Result<StoredTree> {
        let (unit, root) = self.layout.clone().map_err(|what| file.refusal(&what))?;
        Ok(StoredTree {
            file,
            unit,
            root,
            horizon,
        })
    }
}

/// A server without a journal records the highest position that there is.
fn position(pair: Settings) -> Option<JournalPosition> {
    let (file, offset) = pair.0.split_once(',')?;
    let (file, offset) = (file.parse().ok()?, offset.parse().ok()?);
    (file < u32::MAX.into()).then_some(JournalPosition { file, offset })
}

fn layout(settings: Settings, checkpoint: Settings) -> Result<(u64, Option<Address>), String> {
    const NEWEST_VERSION: u64 = 2;
    if !settings.get("encryption").get("name").is_none() {
        return Err(
            "it is encrypted at rest; start a server that has its keys on a copy of the folder, \
             and convert what mongodump writes"
                .into(),
        );
    }
    let compressor = settings.get("block_compressor");
    if !compressor.is_none() && !matches!(compressor.0, "snappy" | "zstd" | "zlib") {
        let name = printable(compressor.0);
        return Err(format!("its compressor {name} is unknown; {ASK_A_SERVER}"));
    }
    let unknown = || format!("it is of a newer format, or its metadata is damaged; {ASK_A_SERVER}");
    let unit = settings.size("allocation_size");
    let unit = unit.filter(|unit| *unit >= 512).ok_or_else(unknown)?;
    let cookie = const_hex::decode(checkpoint.get("addr").0).map_err(|_| unknown())?;
    match &cookie[..] {
        _ if settings.get("version").number("major") > Some(NEWEST_VERSION) => Err(unknown()),
        [] => Ok((unit, None)),
        [1, rest @ ..] => match Address::unpack(&mut Unpacker::new(rest)) {
            Ok(root) => Ok((unit, root)),
            Err(_) => Err(unknown()),
        },
        _ => Err(unknown()),
    }
}
