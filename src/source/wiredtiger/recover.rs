//! From the files of a data folder to its collections, its oplog's tail and its moment.

use std::sync::Arc;

use super::collections::{CATALOG, CatalogEntry, read_catalog, read_views};
use super::documents::TreeDocuments;
use super::engine::Engine;
use super::flaw::FolderFile;
use super::oplog_tail::{Member, OPLOG};
use crate::error::{Error, Result};
use crate::source::damage::salvage::Losses;
use crate::source::part::PartRole;
use crate::source::raw_chunk::{ChunkSource, ChunkTerms, RawChunk, RawChunks};
use crate::source::recovered::{DataFolder, Recovered, RecoveredPart};
use crate::source::resources::Resources;
use crate::source::timeline;
use crate::words::counted;

pub fn recover(
    folder: &DataFolder,
    losses: Option<&Losses>,
    resources: &Resources,
) -> Result<Recovered> {
    let engine = Engine::recover(folder, losses, resources)?;
    let catalog = read_catalog(&engine)?;
    let mut recovered = Recovered {
        collections: Vec::new(),
        views: Vec::new(),
        oplog: None,
        moment: None,
        notes: Vec::new(),
    };
    // A member that last ran as a standalone server has an oplog too, but has left it behind.
    if engine
        .checkpoint
        .files
        .get(CATALOG)
        .is_some_and(|file| !file.is_logged)
    {
        let member = Member {
            engine: &engine,
            catalog: &catalog,
        };
        recovered.moment = member.moment()?;
        if let Some(moment) = recovered.moment {
            recovered.oplog = member.oplog_tail(moment)?;
        }
    }
    for CatalogEntry {
        mut part,
        file: name,
    } in catalog
    {
        if part.full_name() == OPLOG {
            continue;
        }
        let file = engine.file(&name);
        // Without a journal, a drop removes the file at once, and the catalog's entry only later.
        if !engine.has_journal && !file.exists && !engine.checkpoint.files.contains_key(&name) {
            part.role = PartRole::Gone("the server was dropping it when it stopped");
        }
        let source: Arc<dyn ChunkSource> = match engine.tree(&name) {
            Ok(Some(tree)) => {
                if part.name == "system.views" {
                    recovered.views.extend(read_views(&engine, &tree)?);
                }
                Arc::new(TreeDocuments {
                    tree: Arc::new(tree),
                    series: part.series(),
                })
            }
            Ok(None) => Arc::new(UnreadableTree::Unlisted(file.clone())),
            Err(error) => Arc::new(UnreadableTree::Refused(error.to_string())),
        };
        recovered.collections.push(RecoveredPart {
            part,
            file: file.bytes,
            name,
            source,
        });
    }
    recovered.notes.push(note(&engine, &recovered));
    Ok(recovered)
}

fn note(engine: &Engine, recovered: &Recovered) -> String {
    let folder = match engine.folder.name.as_str() {
        "" => "the data folder".into(),
        name => format!("the data folder {name}"),
    };
    let time = match recovered.moment {
        Some(moment) => timeline::describe(moment),
        None => timeline::describe_second(engine.seconds as u32),
    };
    let mut note = format!("{folder} was read at its checkpoint of {time}");
    if recovered.moment.is_none() && engine.later_writes > 0 {
        let writes = counted(engine.later_writes, "write");
        note += &format!(", with the {writes} that its journal has since");
    }
    note
}

/// A collection that fails only if it is read, so that leaving it out is a remedy.
enum UnreadableTree {
    /// The catalog names a file that the metadata lacks.
    Unlisted(FolderFile),
    Refused(String),
}

impl ChunkSource for UnreadableTree {
    fn open<'a>(&'a self, terms: ChunkTerms<'a>) -> Result<Box<dyn RawChunks + 'a>> {
        match self {
            Self::Refused(message) => Err(Error::Input(message.clone())),
            Self::Unlisted(file) => {
                let what = "the catalog names this file, but the metadata has no checkpoint of it";
                file.tolerate(0, &[], what, terms.losses)?;
                Ok(Box::new(NoChunks))
            }
        }
    }
}

struct NoChunks;

impl RawChunks for NoChunks {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        Ok(None)
    }
}
