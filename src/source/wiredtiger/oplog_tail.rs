//! The oplog entries that a member of a replica set replays when it starts.
//!
//! Such a server keeps only its oplog in the journal. Its collections stand at the checkpoint's
//! moment, and the entries after that bring them up to the last write. An entry's key is its
//! timestamp.

use std::collections::BTreeSet;
use std::ops::Bound;

use super::capped::Evictions;
use super::changes::KeyRange;
use super::checkpoint::ASK_A_SERVER;
use super::collections::{CatalogEntry, for_each_document, for_each_within};
use super::engine::Engine;
use super::packed::pack;
use super::recovered_tree::RecoveredTree;
use crate::document::{Value, tag};
use crate::error::Result;
use crate::source::oplog::command_of;
use crate::source::storage::file_range::FileRange;
use crate::source::storage::spool::Spool;

pub const OPLOG: &str = "local.oplog.rs";

/// What a member's own collections say of its recovery.
pub struct Member<'a> {
    pub engine: &'a Engine<'a>,
    pub catalog: &'a [CatalogEntry],
}

impl Member<'_> {
    /// The timestamp that the collections show, if the oplog goes on from there.
    pub fn moment(&self) -> Result<Option<u64>> {
        let (mut is_syncing, mut applied) = (false, None);
        self.for_each("local.replset.minvalid", |state| {
            is_syncing |= state.is_set("doingInitialSync");
            applied = time_of(state, "begin");
        })?;
        if is_syncing {
            return Err(self.engine.refusal(
                "is of a member that had not finished its initial sync, and lacks documents; take \
                 the backup from another member",
            ));
        }
        let moment = self.engine.checkpoint.moment().or(applied);
        let has_later_entries =
            |oplog: RecoveredTree| !oplog.journal.starting_at(oplog.id, &[]).is_empty();
        if moment.is_none() && self.tree(OPLOG)?.is_some_and(has_later_entries) {
            return Err(self.engine.refusal(&format!(
                "has writes since its checkpoint, but that has no timestamp to replay them from; \
                 {ASK_A_SERVER}"
            )));
        }
        Ok(moment)
    }

    /// The entries after `moment`, led by the earlier ones of transactions that were open then.
    pub fn oplog_tail(&self, moment: u64) -> Result<Option<FileRange>> {
        let Some(oplog) = self.tree(OPLOG)? else {
            return Ok(None);
        };
        let tail = (Bound::Excluded(pack(moment)), self.end()?);
        let mut ranges: Vec<KeyRange> = Vec::new();
        ranges.extend(
            self.open_parts(&oplog, moment, &tail)?
                .into_iter()
                .map(only),
        );
        ranges.push(tail);

        let spool = Spool::new(&self.engine.resources.temp_dir, 0);
        let (mut whole, mut pending) = (spool.append(&[])?, Vec::new());
        let mut evictions = self.evictions()?;
        for range in ranges {
            for_each_within(self.engine, &oplog, range, |entry| {
                let batch = match &mut evictions {
                    Some(evictions) => evictions.add_to(entry)?,
                    None => None,
                };
                pending.extend_from_slice(batch.as_ref().map_or(entry.bytes(), |it| it.as_bytes()));
                if pending.len() >= 1 << 20 {
                    whole.len += spool.append(&pending)?.len;
                    pending.clear();
                }
                Ok(())
            })?;
        }
        whole.len += spool.append(&pending)?.len;
        Ok((whole.len > 0).then_some(whole))
    }

    /// `None` if the oplog has them itself.
    fn evictions(&self) -> Result<Option<Evictions<'_>>> {
        let mut is_old = false;
        self.for_each("admin.system.version", |setting| {
            is_old |= setting.text_field("_id") == Some("featureCompatibilityVersion")
                && setting
                    .text_field("version")
                    .is_some_and(|version| version.starts_with("4."));
        })?;
        Ok(is_old.then(|| Evictions::new(self.engine, self.catalog)))
    }

    /// Writes commit in any order, so the oplog can have holes past the point that was noted.
    fn end(&self) -> Result<Bound<Vec<u8>>> {
        let mut point = None;
        self.for_each("local.replset.oplogTruncateAfterPoint", |noted| {
            point = timestamp(noted, "oplogTruncateAfterPoint");
        })?;
        // Before MongoDB 4.4, which has WiredTiger 10, the point is the first entry that is cut.
        let is_old = self.engine.version()?.is_some_and(|(major, _)| major < 10);
        Ok(match point {
            Some(point) if is_old => Bound::Excluded(pack(point)),
            Some(point) => Bound::Included(pack(point)),
            None => Bound::Unbounded,
        })
    }

    /// The timestamps of the entries up to `moment` whose writes were not committed by then. Each
    /// entry of a transaction names the one before it.
    fn open_parts(
        &self,
        oplog: &RecoveredTree,
        moment: u64,
        tail: &KeyRange,
    ) -> Result<BTreeSet<u64>> {
        let mut wanted = BTreeSet::new();
        // A transaction that the tail does not end can still commit in an oplog given beside it.
        self.for_each("config.transactions", |session| {
            if matches!(session.text_field("state"), Some("prepared" | "inProgress")) {
                wanted.extend(time_of(session, "lastWriteOpTime").filter(|time| *time <= moment));
            }
        })?;
        for_each_within(self.engine, oplog, tail.clone(), |entry| {
            if entry.text_field("op") == Some("c") {
                wanted.extend(time_of(entry, "prevOpTime").filter(|time| *time <= moment));
            }
            Ok(())
        })?;
        let mut parts = BTreeSet::new();
        while let Some(time) = wanted.pop_last() {
            for_each_within(self.engine, oplog, only(time), |entry| {
                let command = command_of(entry);
                if command.is_some_and(|it| it.is_set("partialTxn") || it.is_set("prepare")) {
                    parts.insert(time);
                    wanted.extend(time_of(entry, "prevOpTime").filter(|before| *before < time));
                }
                Ok(())
            })?;
        }
        Ok(parts)
    }

    fn for_each(&self, name: &str, visit: impl FnMut(Value)) -> Result<()> {
        match self.tree(name)? {
            Some(tree) => for_each_document(self.engine, &tree, visit),
            None => Ok(()),
        }
    }

    fn tree(&self, name: &str) -> Result<Option<RecoveredTree>> {
        match self
            .catalog
            .iter()
            .find(|entry| entry.part.full_name() == name)
        {
            Some(entry) => self.engine.tree(&entry.file),
            None => Ok(None),
        }
    }
}

fn only(time: u64) -> KeyRange {
    (Bound::Included(pack(time)), Bound::Included(pack(time)))
}

/// A timestamp of 0 stands for none.
fn timestamp(document: Value, key: &str) -> Option<u64> {
    let time = document.field(key, tag::TIMESTAMP)?.int() as u64;
    (time > 0).then_some(time)
}

/// The timestamp of a place in the oplog.
fn time_of(document: Value, key: &str) -> Option<u64> {
    timestamp(document.field(key, tag::DOCUMENT)?, "ts")
}
