//! Reads the entries of an oplog in turn, and files each write under its document.
//!
//! The writes of a transaction are held back until its commit, so one that never commits has no
//! effect.

use std::collections::{HashMap, HashSet};

use super::index::Effect;
use super::namespaces::Namespaces;
use super::refusal::Refusal;
use super::write_log::WriteLog;
use crate::document::{Value, tag};
use crate::error::Result;
use crate::source::part::BUCKETS;
use crate::source::storage::store::StoredAt;

/// Operations that change no document: no-ops, and a server's own bookkeeping.
const IDLE_OPERATIONS: [&[u8]; 6] = [b"n", b"db", b"ci", b"cu", b"cd", b"km"];

/// One oplog, as far as it has been read.
pub struct EntryReader<'a> {
    namespaces: Namespaces<'a>,
    write_log: &'a mut WriteLog,
    /// The entries of each transaction that has not committed, by its session and number.
    open: HashMap<Vec<u8>, Vec<StoredAt>>,
    count: u64,
}

impl<'a> EntryReader<'a> {
    pub fn new(namespaces: Namespaces<'a>, write_log: &'a mut WriteLog) -> Self {
        Self {
            namespaces,
            write_log,
            open: HashMap::new(),
            count: 0,
        }
    }

    /// Takes the next entry, which is valid BSON, and stands at `offset`.
    pub fn push(&mut self, entry: Value, offset: u64) -> Result<()> {
        self.count += 1;
        let Some(command) = command_of(entry) else {
            return self.apply(entry, offset);
        };
        match command.elements().flatten().next().map(|(name, _)| name) {
            Some(b"applyOps") if command.is_set("partialTxn") || command.is_set("prepare") => {
                let stored = self.write_log.keep(offset, entry.bytes())?;
                self.open
                    .entry(transaction(entry))
                    .or_default()
                    .push(stored);
            }
            Some(b"abortTransaction") => _ = self.open.remove(&transaction(entry)),
            Some(name @ (b"applyOps" | b"commitTransaction")) => {
                self.commit(&transaction(entry))?;
                if name == b"applyOps" {
                    self.apply(entry, offset)?;
                }
            }
            _ => self.apply(entry, offset)?,
        }
        Ok(())
    }

    /// After the last entry. Commits the open transactions that another shard has `committed`, and
    /// gives the number of entries.
    pub fn finish(mut self, committed: &HashSet<Vec<u8>>) -> Result<u64> {
        let open = self.open.keys().filter(|name| committed.contains(*name));
        let mut decided: Vec<Vec<u8>> = open.cloned().collect();
        decided.sort_by_key(|name| self.open[name][0].offset);
        for name in decided {
            self.commit(&name)?;
        }
        self.namespaces.finish();
        Ok(self.count)
    }

    /// Entries from before the oplog's start are of a transaction that ended before the dump began.
    fn commit(&mut self, transaction: &[u8]) -> Result<()> {
        for stored in self.open.remove(transaction).unwrap_or_default() {
            let (offset, entry) = self.write_log.read(stored)?;
            self.apply(Value::read(tag::DOCUMENT, &entry)?, offset)?;
        }
        Ok(())
    }

    /// `operation` is the entry at `offset`, or is part of its batch.
    fn apply(&mut self, operation: Value, offset: u64) -> Result<()> {
        let kind = operation.field("op", tag::STRING).map(Value::text);
        if kind.is_some_and(|kind| IDLE_OPERATIONS.contains(&kind)) {
            return Ok(());
        }
        let namespace = operation
            .field("ns", tag::STRING)
            .map(|text| String::from_utf8_lossy(text.text()));
        let (Some(kind), Some((database, name)), Some(body)) = (
            kind,
            namespace.as_ref().and_then(|text| text.split_once('.')),
            operation.field("o", tag::DOCUMENT),
        ) else {
            return Err(self.namespaces.error(
                offset,
                Refusal("it lacks an operation, a namespace or a document"),
            ));
        };
        let uuid = operation.uuid_field("ui");
        if kind == b"c" {
            let Some(batch) = body.field("applyOps", tag::ARRAY) else {
                return self.namespaces.command(database, uuid, body, offset);
            };
            for element in batch.elements() {
                self.apply(element?.1, offset)?;
            }
            return Ok(());
        }
        let Some(part) = self.namespaces.written(database, name, uuid) else {
            return Ok(());
        };
        if name.starts_with(BUCKETS) && self.namespaces.holds_measurements(part) {
            let cause = "it writes to buckets, but the tools dumped their measurements";
            self.namespaces.refuse(part, offset, Refusal(cause));
            return Ok(());
        }
        let is_whole = || matches!(body.get(b"_id"), Ok(Some(_)));
        let (effect, target) = match kind {
            b"i" => (Effect::Put, Some(body)),
            b"d" => (Effect::Delete, Some(body)),
            b"u" if is_whole() => (Effect::Put, operation.field("o2", tag::DOCUMENT)),
            b"u" => (Effect::Update, operation.field("o2", tag::DOCUMENT)),
            _ => {
                self.namespaces
                    .refuse(part, offset, Refusal("its operation is unknown"));
                return Ok(());
            }
        };
        match target.and_then(|target| target.get(b"_id").ok()?) {
            Some(id) => self.write_log.write(part, id, effect, offset, body)?,
            None => self
                .namespaces
                .refuse(part, offset, Refusal("it names no _id")),
        }
        Ok(())
    }
}

/// What an entry says, if it is a command.
pub fn command_of(entry: Value) -> Option<Value> {
    entry.text_field("op").filter(|kind| *kind == "c")?;
    entry.field("o", tag::DOCUMENT)
}

/// The prepared transaction that this entry commits, if it does.
pub fn committed_transaction(entry: Value) -> Option<Vec<u8>> {
    command_of(entry)?.get(b"commitTransaction").ok()??;
    Some(transaction(entry))
}

/// Empty for a batch outside any session, whose parts follow one another directly.
fn transaction(entry: Value) -> Vec<u8> {
    let session = entry.field("lsid", tag::DOCUMENT);
    let number = entry.get(b"txnNumber").ok().flatten();
    [session, number]
        .map(|value| value.map_or(&[][..], Value::bytes))
        .concat()
}
