//! Joins the backups of a cluster's shards.
//!
//! A shard keeps documents for a while after they have moved to another, and these orphans can be
//! stale. Only the config server knows who owns what. With its backup, each shard gives just its
//! own documents; without, the shards are joined only if no `_id` is in two of them.

mod config;
mod hash;
pub(super) mod order;
mod ownership;
mod repeats;

pub use ownership::Ownership;

use super::oplog::Replay;
use super::passes::input_files::InputFiles;
use super::resources::Resources;
use crate::error::Result;

/// Gives who owns which documents, if the config server is among the inputs.
pub fn join(
    files: &mut InputFiles,
    replay: &mut Option<Replay>,
    collection_of_part: &[Option<usize>],
    resources: &Resources,
) -> Result<Option<Ownership>> {
    files.ahead(|files| match config::read(files, replay)? {
        Some(config) => Ownership::new(&config, files, collection_of_part).map(Some),
        None => repeats::refuse(files, replay, collection_of_part, resources).map(|()| None),
    })
}
